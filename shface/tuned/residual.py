"""The `tuned` mapping: how a face departs from the average one, with its hidden parts filled."""

import numpy as np
from numpy.typing import NDArray

from shface.facemodel import chart
from shface.facemodel.fit import agreement
from shface.facemodel.fitted import FittedFace
from shface.facemodel.template import Template
from shface.geometry.grids import smoothstep
from shface.settings import MM_PER_CM
from shface.sphere.transform import Grid

OUTLIER_MM, SMOOTHING_CELLS = 3.0, 0.7
# Where the window is fainter than this, undoing it would magnify the ripples of truncation.
FAINTEST_WINDOW = 0.6


def _detail(points: NDArray, fitted_mm: NDArray) -> tuple[NDArray, NDArray]:
    """What the fitted surface leaves unexplained in each cell, and how well the cell is seen."""
    radius, rows, cols = chart.place(points)
    gaps = radius - chart.sample(fitted_mm, rows, cols)
    weights = agreement(gaps, OUTLIER_MM) * (np.abs(gaps) < 5 * OUTLIER_MM)
    counts, sums = (
        chart.blur(chart.splat(v, rows, cols), SMOOTHING_CELLS) for v in (weights, weights * gaps)
    )
    typical = (counts**2).sum() / max(counts.sum(), 1e-9)
    return sums / np.maximum(counts, 1e-9), smoothstep(counts / max(0.25 * typical, 1e-9))


def map_residual(face: FittedFace, grid: Grid) -> NDArray:
    """The face's departure from the average one, in cm, at each node."""
    template, pose = face.template, face.pose
    fitted = template.surface_mm(pose.weights)
    detail, seen = _detail(pose.to_face(face.points), fitted)
    return on_grid(
        template.window * (fitted - template.radius_mm + seen * detail) / MM_PER_CM, grid
    )


def residual_points_mm(residual_cm: NDArray, template: Template, grid: Grid) -> NDArray:
    """The face with this residual, as a grid of points in its own frame, with NaN off it."""
    window = on_grid(template.window, grid)
    window[window < FAINTEST_WINDOW] = np.nan
    radius_mm = on_grid(template.radius_mm, grid) + MM_PER_CM * residual_cm / window
    return chart.CENTRE_MM + radius_mm[..., None] * grid.directions


def on_grid(cells: NDArray, grid: Grid) -> NDArray:
    """Resample a chart onto the sphere, with zero behind."""
    rows, cols = np.meshgrid(grid.theta, grid.phi, indexing="ij")
    rows, cols = (angles.ravel() / chart.STEP_RAD - 0.5 for angles in (rows, cols))
    return chart.sample(cells, rows, cols).reshape(grid.shape)
