"""Simulated sensors: a laser scanner with the faults of FRGC's, and a coarse depth camera."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from shface.geometry.raster import rasterise
from shface.runtime import compiled


class Camera(NamedTuple):
    """A pinhole at the origin that looks along -z, and how far away people sit."""

    shape: tuple[int, int]
    focal_px: float
    distances_mm: tuple[float, float]

    def project(self, points: NDArray) -> NDArray:
        """Pixel (col, row) of each point."""
        (x, y, z), (row, col) = points.T, (np.array(self.shape) - 1) / 2
        return np.array([col - self.focal_px * x / z, row + self.focal_px * y / z]).T

    def depth_mm(self, vertices: NDArray, triangles: NDArray) -> NDArray:
        """The depth of the nearest surface at each pixel."""
        cols, rows = self.project(vertices).T
        # Under perspective it is the reciprocal of depth that is linear across a triangle.
        image = rasterise(cols, rows, -1 / vertices[:, 2], triangles, self.shape)
        return 1 / image.astype(np.float32)

    def points(self, depth_mm: NDArray) -> NDArray:
        down, across = (
            (np.arange(n, dtype=np.float32) - (n - 1) / 2) / self.focal_px for n in self.shape
        )
        return _along_rays(depth_mm, down, across)

    def without_steep_parts(self, depth_mm: NDArray) -> NDArray:
        """A surface seen nearly edge on returns too little light."""
        return _without_slopes(depth_mm, np.float32(STEEPEST_SLOPE), np.float32(self.focal_px))


@compiled()
def _without_slopes(depth: NDArray, slope: float, focal_px: float) -> NDArray:
    """By the differences of `np.gradient`: central ones, but for the edges."""
    kept, (rows, cols) = depth.copy(), depth.shape
    for row in range(rows):
        for col in range(cols):
            if np.isnan(depth[row, col]):
                continue
            down = depth[min(row + 1, rows - 1), col] - depth[max(row - 1, 0), col]
            across = depth[row, min(col + 1, cols - 1)] - depth[row, max(col - 1, 0)]
            down = down / np.float32(2) if 0 < row < rows - 1 else down
            across = across / np.float32(2) if 0 < col < cols - 1 else across
            steepest = slope * (depth[row, col] / focal_px)
            if not down * down + across * across < steepest * steepest:
                kept[row, col] = np.nan
    return kept


@compiled()
def _along_rays(depth_mm: NDArray, down: NDArray, across: NDArray) -> NDArray:
    points = np.empty((*depth_mm.shape, 3), depth_mm.dtype)
    for row in range(len(down)):
        for col in range(len(across)):
            depth = depth_mm[row, col]
            points[row, col, 0], points[row, col, 1] = across[col] * depth, -down[row] * depth
            points[row, col, 2] = -depth
    return points


# A pixel is 0.7 mm wide on the face for the laser, and 3 mm for the Kinect.
LASER = Camera((480, 640), 2214.0, (1450, 1650))
KINECT = Camera((150, 120), 365.0, (1050, 1150))
KINECT_NOISE_MM, KINECT_STEP_MM = 1.2, 4
SENSOR_NOISE_MM, HAIR_NOISE_MM = 0.15, 1.5
NOISE_CORRELATION_PX = 4
STEEPEST_SLOPE = np.tan(np.radians(78))
SPIKE_SHARE, HAIR_DROPOUT = 3e-4, 0.35


def measure_coarsely(
    camera: Camera, depth_mm: NDArray, noise_mm: float, step_mm: float, rng: np.random.Generator
) -> NDArray:
    """Points as a depth camera reports them: with noise in each pixel, and in whole steps."""
    noisy = camera.without_steep_parts(depth_mm) + rng.normal(0, noise_mm, camera.shape)
    return camera.points(np.round(noisy / step_mm) * step_mm)


def measure(
    skin_mm: NDArray, hair_mm: NDArray, eyes_px: NDArray, noise_mm: float, rng: np.random.Generator
) -> NDArray:
    """Points as the laser reports them, from true depths and the outer eye corners' pixels.

    `noise_mm` is the SD of correlated depth noise, on top of the sensor's own.
    """
    in_hair = np.isfinite(hair_mm) & ~(skin_mm < hair_mm)
    depth = LASER.without_steep_parts(np.where(in_hair, hair_mm, skin_mm))
    _drop_eyes_and_brows(depth, eyes_px, rng)

    seen = np.flatnonzero(np.isfinite(depth))
    hairy = in_hair.ravel()[seen]
    error = rng.standard_normal(len(seen), np.float32)
    error *= np.where(hairy, np.float32(HAIR_NOISE_MM), np.float32(SENSOR_NOISE_MM))
    error[hairy & (rng.random(len(seen), np.float32) < HAIR_DROPOUT)] = np.nan
    spikes = rng.choice(len(seen), int(SPIKE_SHARE * len(seen)))
    error[spikes] += rng.choice([-1, 1], len(spikes)) * rng.uniform(6, 40, len(spikes))
    depth.ravel()[seen] += error
    if noise_mm:
        field = ndimage.gaussian_filter(
            rng.standard_normal(depth.shape, np.float32), NOISE_CORRELATION_PX
        )
        depth += field * (noise_mm / field.std())
    return LASER.points(depth)


def _drop_eyes_and_brows(depth: NDArray, eyes_px: NDArray, rng: np.random.Generator) -> None:
    """Pupils and eyebrows return too little light to be measured."""
    span = np.linalg.norm(eyes_px[0] - eyes_px[1])
    for centre in eyes_px + 0.15 * (eyes_px[::-1] - eyes_px):
        for rise, width, height, dropout in ((0, 0.05, 0.035, 1), (0.2, 0.16, 0.03, 0.6)):
            radii = span * np.array([width, height]) * rng.uniform(0.4, 1.3)
            reach = int(radii.max()) + 1
            offsets = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1).T
            lost = offsets[((offsets / radii) ** 2).sum(axis=1) < 1]
            lost = lost[rng.random(len(lost)) < dropout]
            cols, rows = (centre - [0, rise * span] + lost).astype(int).T
            depth[rows.clip(0, depth.shape[0] - 1), cols.clip(0, depth.shape[1] - 1)] = np.nan
