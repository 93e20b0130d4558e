"""The two half ellipses that cut out the face (thesis §4.2.4)."""

import numpy as np
from numpy.typing import NDArray

from shface.errors import InputError
from shface.runtime import compiled
from shface.scan import Scan
from shface.settings import Settings
from shface.thesis.face import Face
from shface.thesis.landmarks import face_axes, points_at

FEWEST_POINTS = 100


def semi_axes_px(pixels: NDArray, points_mm: NDArray, settings: Settings) -> NDArray:
    """The crop's reach from the eye midpoint: sideways, upwards and downwards."""
    down_px = pixels[3] - pixels[:2].mean(axis=0)
    down_mm = points_mm[3] - points_mm[:2].mean(axis=0)
    px_per_mm = np.linalg.norm(down_px) / np.linalg.norm(down_mm[:2])
    width = settings.crop_width * np.linalg.norm(pixels[0] - pixels[1])
    return np.maximum([width, settings.crop_top_mm * px_per_mm, down_px[1]], 1)


def crop(scan: Scan, settings: Settings) -> Face:
    """Keep what is inside the ellipses and not far behind the nose, of a located scan."""
    assert scan.landmarks is not None
    landmarks = points_at(scan.xyz, scan.landmarks)
    semi_axes = semi_axes_px(scan.landmarks, landmarks, settings)
    out = face_axes(landmarks)[2]
    floor_mm = landmarks[2] @ out - settings.max_depth_mm
    xyz, count = _cut_out(scan.xyz, scan.landmarks[:2].mean(axis=0), semi_axes, out, floor_mm)
    if count < FEWEST_POINTS:
        raise InputError("almost no surface lies between the landmarks; check them and the scan")
    return Face(xyz, landmarks)


@compiled()
def _cut_out(
    xyz: NDArray, centre_px: NDArray, semi_axes: NDArray, out: NDArray, floor_mm: float
) -> tuple[NDArray, int]:
    kept, count = np.empty(xyz.shape), 0
    for row in range(xyz.shape[0]):
        down = row - centre_px[1]
        room = 1 - (down / semi_axes[1 if down < 0 else 2]) ** 2
        for col in range(xyz.shape[1]):
            height = xyz[row, col, 0] * out[0] + xyz[row, col, 1] * out[1]
            height += xyz[row, col, 2] * out[2]
            is_inside = ((col - centre_px[0]) / semi_axes[0]) ** 2 < room and height > floor_mm
            count += is_inside
            for axis in range(3):
                kept[row, col, axis] = xyz[row, col, axis] if is_inside else np.nan
    return kept, count
