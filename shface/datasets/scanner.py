"""A simulated laser scanner, with the image size and the faults of FRGC's."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from shface.geometry.raster import rasterise

SHAPE = (480, 640)
# A pixel is 0.7 mm wide at 1.55 m.
FOCAL_PX = 2214.0
SENSOR_NOISE_MM, HAIR_NOISE_MM = 0.15, 1.5
NOISE_CORRELATION_PX = 4
STEEPEST_SLOPE = np.tan(np.radians(78))
SPIKE_SHARE, HAIR_DROPOUT = 3e-4, 0.35


def project(points: NDArray) -> NDArray:
    """Pixel (col, row) of points seen by a camera at the origin that looks along -z."""
    centre = (np.array(SHAPE[::-1]) - 1) / 2
    return centre + FOCAL_PX * points[:, :2] / points[:, 2:] * [-1, 1]


def distances_mm(vertices: NDArray, triangles: NDArray) -> NDArray:
    """The depth of the nearest surface at each pixel."""
    cols, rows = np.ascontiguousarray(project(vertices).T)
    # Under perspective it is the reciprocal of depth that is linear across a triangle.
    return 1 / rasterise(cols, rows, -1 / vertices[:, 2], triangles, SHAPE).astype(np.float32)


def measure(
    skin_mm: NDArray, hair_mm: NDArray, eyes_px: NDArray, noise_mm: float, rng: np.random.Generator
) -> NDArray:
    """Points as the scanner reports them, from true depths and the outer eye corners' pixels.

    `noise_mm` is the SD of correlated depth noise, on top of the sensor's own.
    """
    in_hair = np.isfinite(hair_mm) & ~(skin_mm < hair_mm)
    depth = np.where(in_hair, hair_mm, skin_mm)
    per_row, per_col = np.gradient(depth)
    pixel_mm = depth / np.float32(FOCAL_PX)
    depth[~(per_row**2 + per_col**2 < (np.float32(STEEPEST_SLOPE) * pixel_mm) ** 2)] = np.nan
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
            rng.standard_normal(SHAPE, np.float32), NOISE_CORRELATION_PX
        )
        depth += field * (noise_mm / field.std())

    down, across = ((np.arange(n, dtype=np.float32) - (n - 1) / 2) / FOCAL_PX for n in SHAPE)
    return np.stack([across * depth, -down[:, None] * depth, -depth], axis=-1)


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
            depth[rows.clip(0, SHAPE[0] - 1), cols.clip(0, SHAPE[1] - 1)] = np.nan
