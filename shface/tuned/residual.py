"""The `tuned` mapping: how a face departs from the average one, with its hidden parts filled."""

import numpy as np
from numpy.typing import NDArray

from shface.facemodel import chart
from shface.facemodel.fit import agreement
from shface.facemodel.template import Template
from shface.sphere.transform import Grid
from shface.thesis.mappings import MM_PER_CM, Surface

OUTLIER_MM, SMOOTHING_CELLS = 3.0, 0.7


def _detail(points: NDArray, fitted_mm: NDArray) -> tuple[NDArray, NDArray]:
    """What the fitted surface leaves unexplained in each cell, and how well the cell is seen."""
    radius, rows, cols = chart.place(points)
    gaps = radius - chart.sample(fitted_mm, rows, cols)
    weights = agreement(gaps, OUTLIER_MM) * (np.abs(gaps) < 5 * OUTLIER_MM)
    counts, sums = (
        chart.blur(chart.splat(v, rows, cols), SMOOTHING_CELLS) for v in (weights, weights * gaps)
    )
    typical = (counts**2).sum() / max(counts.sum(), 1e-9)
    return sums / np.maximum(counts, 1e-9), chart.smoothstep(counts / max(0.25 * typical, 1e-9))


def map_residual(points: NDArray, weights: NDArray, template: Template, grid: Grid) -> Surface:
    """Map points in the face's frame, given the weights of the template's modes that fit them."""
    fitted = template.surface_mm(weights)
    detail, seen = _detail(points, fitted)
    return on_grid(template.window * (fitted - template.radius_mm + seen * detail), grid)


def on_grid(residual_mm: NDArray, grid: Grid) -> Surface:
    """Resample a chart onto the sphere, with zero behind."""
    rows, cols = np.meshgrid(grid.theta, grid.phi, indexing="ij")
    rows, cols = (angles.ravel() / chart.STEP_RAD - 0.5 for angles in (rows, cols))
    radius_cm = chart.sample(residual_mm / MM_PER_CM, rows, cols).reshape(grid.shape)
    return Surface(radius_cm, radius_cm != 0, grid)
