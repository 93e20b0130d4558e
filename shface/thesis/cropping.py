"""The two half ellipses that cut out the face (thesis §4.2.4)."""

import numpy as np
from numpy.typing import NDArray

from shface.errors import InputError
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
    width, above, below = semi_axes_px(scan.landmarks, landmarks, settings)
    centre_col, centre_row = scan.landmarks[:2].mean(axis=0)
    down = np.arange(scan.xyz.shape[0])[:, None] - centre_row
    across = np.arange(scan.xyz.shape[1]) - centre_col
    inside = (across / width) ** 2 < 1 - (down / np.where(down < 0, above, below)) ** 2
    out = face_axes(landmarks)[2]
    height = (scan.xyz.reshape(-1, 3) @ out).reshape(inside.shape)
    inside &= height > landmarks[2] @ out - settings.max_depth_mm
    if inside.sum() < FEWEST_POINTS:
        raise InputError("almost no surface lies between the landmarks; check them and the scan")
    return Face(np.where(np.repeat(inside[..., None], 3, axis=2), scan.xyz, np.nan), landmarks)
