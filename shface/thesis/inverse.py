"""From a function on the sphere back to a face, as a grid of points with NaN off it."""

import numpy as np
from numpy.typing import NDArray

from shface.facemodel.fitted import FittedFace
from shface.facemodel.template import builtin_template
from shface.geometry.rigid import kabsch
from shface.settings import MM_PER_CM, Settings
from shface.sphere.transform import Grid
from shface.thesis.cleaning import clean
from shface.thesis.cropping import crop
from shface.thesis.mappings import base_radius_cm, centre_mm, from_edge_deg, map_face
from shface.thesis.registration import register
from shface.thesis.window import locate


def as_average_face(radius_cm: NDArray, settings: Settings, grid: Grid) -> NDArray:
    """The part that the crop keeps of the average face, placed as that face is.

    Coefficients say neither where their face ends nor how far it was slid along z.
    """
    landmarks = builtin_template().landmarks_mm
    eyes, chin = landmarks[:2], landmarks[3]
    base_mm = MM_PER_CM * base_radius_cm(grid.theta, settings.base)[:, None]
    x, y, z = np.moveaxis(grid.directions, -1, 0) * base_mm
    across = x / (settings.crop_width * np.ptp(eyes[:, 0]))
    up = y - eyes[:, 1].mean()
    up /= np.where(up > 0, settings.crop_top_mm, eyes[:, 1].mean() - chin[1])
    inside = (np.hypot(across, up) < 1) & (z > 0)
    return _points_mm(radius_cm, inside, settings, grid) + centre_mm(landmarks, settings)


def as_scanned(radius_cm: NDArray, scan: FittedFace, settings: Settings, grid: Grid) -> NDArray:
    """The part that the crop kept of this scan, in the scan's own frame and unit."""
    window = locate(scan, settings)
    cropped = crop(clean(window.scan, settings), settings)
    face = register(cropped, settings)
    points = _points_mm(radius_cm, map_face(face, settings, grid).inside, settings, grid)
    rotation, shift = kabsch(face.points - centre_mm(face.landmarks, settings), cropped.points)
    return (points @ rotation.T + shift) @ np.linalg.inv(window.turn).T


def _points_mm(radius_cm: NDArray, inside: NDArray, settings: Settings, grid: Grid) -> NDArray:
    # The stitching band is partly the base surface, so it is no likeness of anyone.
    if settings.mapping in ("full", "symmetric"):
        inside = from_edge_deg(inside, grid) >= settings.band_deg
    return np.where(inside, MM_PER_CM * radius_cm, np.nan)[..., None] * grid.directions
