"""Functions on the sphere as shapes to draw, in cm."""

import numpy as np
import plotly.graph_objects as go
from numpy.typing import NDArray
from scipy import ndimage

from book.plots import faces
from shface.sphere.transform import grid
from shface.thesis.mappings import Surface


def points_cm(radius_cm: NDArray, step: int = 1) -> NDArray:
    """Every `step`th node of a whole surface, closed at the seam and at the poles."""
    points = radius_cm[..., None] * grid(len(radius_cm) - 1).directions
    points = np.pad(points[::step, ::step], [(0, 0), (0, 1), (0, 0)], mode="wrap")
    poles = np.broadcast_to(points[[0, -1]].mean(axis=1, keepdims=True), (2, *points.shape[1:]))
    return np.vstack([poles[:1], points, poles[1:]])


def whole(
    radius_cm: NDArray, title: str, turn_deg: float = 50, tint: NDArray | None = None
) -> go.Figure:
    """A portrait of the whole surface."""
    reach, view = max(15.5, 1.03 * abs(radius_cm).max()), faces.view(turn_deg, 5)
    closed = None if tint is None else np.pad(tint, [(1, 1), (0, 1)], mode="edge")
    return faces.portrait(points_cm(radius_cm), title, (0, 0, 0), reach, view, closed)


def patch_cm(radius_cm: NDArray, surface: Surface, margin: int = 0) -> NDArray:
    """The points that lie on the face of `surface`, or within `margin` nodes of it."""
    near = ndimage.distance_transform_edt(~surface.inside) <= margin
    return np.where(near[..., None], radius_cm[..., None] * surface.grid.directions, np.nan)


def close_up(
    radius_cm: NDArray, surface: Surface, title: str, margin: int = 0, tint: NDArray | None = None
) -> go.Figure:
    """A portrait of the face's part of the sphere."""
    points = patch_cm(radius_cm, surface, margin)
    low, high = np.nanmin(points, axis=(0, 1)), np.nanmax(points, axis=(0, 1))
    reach = 0.54 * (high - low).max()
    return faces.portrait(points, title, (low + high) / 2, reach, faces.view(25), tint)
