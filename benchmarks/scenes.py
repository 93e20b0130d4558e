"""Simulated people in harder scenes than a cohort's: a phone's sweep, a room, and oddities."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from shface import Scan
from shface.datasets import covers
from shface.datasets.scanner import Camera, measure_coarsely
from shface.datasets.simulated import SimulatedRecord
from shface.geometry.rigid import rotation_matrix

PHONE = Camera((240, 320), 270.0, (400, 400))
PHONE_NOISE_MM, GAP_MM = 0.8, 65_000
ODDITIES = ("lenses", "smoothed", "12% too large", "12% too small")


def placed(
    record: SimulatedRecord, yaw_deg: float, roll_deg: float, eyes_mm: NDArray
) -> covers.Mesh:
    """A head, turned and then rolled, with its eyes at a place in front of the camera."""
    vertices, triangles = covers.joined(*record.head())
    turn = rotation_matrix(np.radians([0, 0, roll_deg])) @ rotation_matrix(
        np.radians([0, yaw_deg, 0])
    )
    return vertices @ turn.T + eyes_mm, triangles


def phone_frame(*heads: covers.Mesh, camera: Camera = PHONE, seed: int = 0) -> Scan:
    """Heads before a cluttered wall. What the phone cannot measure lies at a huge distance."""
    rng = np.random.default_rng(seed)
    wall = np.full(camera.shape, 2200.0) + np.arange(camera.shape[1])
    for row, col, height, width in rng.integers([0, 0, 10, 10], [*camera.shape, 70, 70], (14, 4)):
        wall[row : row + height, col : col + width] -= rng.uniform(50, 300)
    depth = np.fmin(camera.depth_mm(*covers.joined(*heads)), wall)
    measured = -measure_coarsely(camera, depth, PHONE_NOISE_MM, 1, rng)[..., 2]
    return Scan(camera.points(np.nan_to_num(measured, nan=GAP_MM)) * [1, -1, -1] / 1000)


def sweep(record: SimulatedRecord, frames: int) -> list[Scan]:
    """From ear to ear, with the head lying sideways in the frame. The middle one is frontal."""
    eyes_mm = np.array([0, 0, -PHONE.distances_mm[0]])
    yaws = np.linspace(-90, 90, frames)
    return [phone_frame(placed(record, yaw, 90, eyes_mm), seed=n) for n, yaw in enumerate(yaws)]


def room(record: SimulatedRecord, points: int) -> Scan:
    """The cloud of a furnished room of 5 by 2.6 by 4 m, with a scan of a person in it."""
    rng = np.random.default_rng(0)
    sizes = np.vstack([[5000, 2600, 4000], rng.uniform(300, 1000, (12, 3))])
    middles = np.vstack(
        [[0, 0, -1500], rng.uniform([-2000, -1000, -3300], [2000, -700, 0], (12, 3))]
    )
    areas = sizes * np.roll(sizes, 1, axis=1)
    box, side = np.divmod(rng.choice(areas.size, points, p=(areas / areas.sum()).ravel()), 3)
    unit = rng.uniform(-0.5, 0.5, (points, 3))
    unit[np.arange(points), (side + 1) % 3] = rng.choice([-0.5, 0.5], points)
    cloud = middles[box] + unit * sizes[box] + rng.normal(0, 1, unit.shape)
    return Scan(np.vstack([cloud, record.load().xyz[::3, ::3].reshape(-1, 3)]))


def odd(record: SimulatedRecord, oddity: str) -> Scan:
    """A scan with one of the `ODDITIES`."""
    xyz, eyes = record.load().xyz.astype(float), record.true_landmarks()[:2]
    if oddity == "smoothed":
        seen = np.isfinite(xyz)
        sums, counts = (
            ndimage.gaussian_filter(a, (7, 7, 0)) for a in (np.nan_to_num(xyz), 1.0 * seen)
        )
        return Scan(np.where(seen, sums / counts.clip(1e-9), np.nan))
    if oddity == "lenses":
        for x, y, z in eyes + 0.17 * (eyes[::-1] - eyes):
            behind = np.hypot((xyz[..., 0] - x) / 27, (xyz[..., 1] - y) / 19) < 1
            xyz[behind] *= (z + 20) / xyz[behind][:, 2:]
        return Scan(xyz)
    return Scan(xyz * {"12% too large": 1.12, "12% too small": 0.88}[oddity])
