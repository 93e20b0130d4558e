"""From a whole scan, saved any way up, to an upright window around the face."""

import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shface.errors import InputError
from shface.facemodel.fitted import FittedFace, fitted
from shface.runtime import in_place
from shface.scan import Scan
from shface.settings import Settings, Units, candidate_scales, unit_names
from shface.thesis.cropping import semi_axes_px
from shface.thesis.landmarks import face_axes, pixels_of, points_at

MARGIN_PX = 8
EYE_DISTANCE_MM = (50, 150)
# Least distance of the nose tip from the plane of the eye corners and the chin.
NOSE_RELIEF_MM = 8
_SIGNED_SWAPS = np.array(
    [
        np.eye(3)[list(order)] * signs
        for order in itertools.permutations(range(3))
        for signs in itertools.product((1, -1), repeat=3)
    ]
)
QUARTER_TURNS = _SIGNED_SWAPS[np.linalg.det(_SIGNED_SWAPS) > 0]


class Window(NamedTuple):
    """The part of a scan that the crop needs, in mm and with pixel landmarks.

    Its points are the scan's own `@ turn.T`.
    """

    scan: Scan
    turn: NDArray


def locate(source: Scan | FittedFace, settings: Settings) -> Window:
    """Find the landmarks if need be, and cut out an upright window around them.

    Axes are swapped by quarter turns only, so the head keeps the pose that it was scanned in.
    """
    face = fitted(source, settings.units)
    scan = face.view
    if scan.landmarks is None or settings.landmarks == "auto":
        points = face.landmarks
        pixels = pixels_of(scan.xyz, points)
    else:
        in_pixels = scan.landmarks.shape[1] == 2
        pixels = scan.landmarks if in_pixels else pixels_of(scan.xyz, scan.landmarks)
        points = points_at(scan.xyz, pixels, neighbours=9)
    mm_per_unit = _mm_per_unit(points, face.units)
    axes = face_axes(points)
    points_mm = points @ axes.T * mm_per_unit
    if points_mm[2, 2] - points_mm[3, 2] < NOSE_RELIEF_MM:
        raise InputError("no face at the landmarks: the surface has no nose; check the scan")
    if points_mm[0, 0] < points_mm[1, 0]:
        pixels = pixels[[1, 0, 2, 3]]

    xyz, pixels = _upright_image(scan.xyz, pixels)
    if settings.landmark_jitter_mm:
        # Seeded by the scan, so that each scan gets its own error, and the same one every time.
        rng = np.random.default_rng(np.abs(points_mm * 1000).astype(np.int64).ravel())
        px_per_mm = np.linalg.norm(pixels[0] - pixels[1]) / np.ptp(points_mm[:2, 0])
        pixels = pixels + rng.normal(0, settings.landmark_jitter_mm * px_per_mm, (4, 2))

    width, above, below = semi_axes_px(pixels, points_mm, settings)
    corners = np.vstack([pixels[:2].mean(axis=0) + [[-width, -above], [width, below]], pixels])
    left, top = np.maximum(corners.min(axis=0) - MARGIN_PX, 0).astype(int)
    right, bottom = (corners.max(axis=0) + MARGIN_PX).astype(int)
    window = xyz[top:bottom, left:right]
    turn = QUARTER_TURNS[(QUARTER_TURNS * axes).sum(axis=(1, 2)).argmax()] * mm_per_unit
    turned = _turned(window, turn, np.empty(window.shape))
    pixels = np.clip(pixels - [left, top], 0, np.array(window.shape[1::-1]) - 1)
    return Window(Scan(turned, pixels), turn)


@in_place()
def _turned(xyz: NDArray, turn: NDArray, turned: NDArray) -> NDArray:
    """`xyz @ turn.T`, in which a point with any coordinate that is not finite is all NaN."""
    for row in range(xyz.shape[0]):
        for col in range(xyz.shape[1]):
            x, y, z = xyz[row, col, 0], xyz[row, col, 1], xyz[row, col, 2]
            gap = (x - x) + (y - y) + (z - z)
            for axis in range(3):
                turned[row, col, axis] = (
                    x * turn[axis, 0] + y * turn[axis, 1] + z * turn[axis, 2] + gap
                )
    return turned


def _mm_per_unit(landmarks: NDArray, units: Units) -> float:
    distance = np.linalg.norm(landmarks[0] - landmarks[1])
    for scale in candidate_scales(units):
        if EYE_DISTANCE_MM[0] < distance * scale < EYE_DISTANCE_MM[1]:
            return scale
    raise InputError(
        f"the eye corners are {distance:.3g} apart, which fits no face in "
        f"{unit_names(units)}; correct the landmarks or set `units`"
    )


def _upright_image(xyz: NDArray, pixels: NDArray) -> tuple[NDArray, NDArray]:
    """Reorder rows and columns so that the chin is below and the left eye on the right."""
    down = pixels[3] - pixels[:2].mean(axis=0)
    if abs(down[0]) > abs(down[1]):
        xyz, pixels, down = xyz.swapaxes(0, 1), pixels[:, ::-1], down[::-1]
    if down[1] < 0:
        xyz, pixels = xyz[::-1], pixels * [1, -1] + [0, xyz.shape[0] - 1]
    if pixels[0, 0] < pixels[1, 0]:
        xyz, pixels = xyz[:, ::-1], pixels * [-1, 1] + [xyz.shape[1] - 1, 0]
    return xyz, pixels
