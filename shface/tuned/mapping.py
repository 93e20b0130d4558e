"""Between a chart of the face's residual, and the sphere on which it is expanded."""

import numpy as np
from numpy.typing import NDArray

from shface.facemodel import chart
from shface.facemodel.template import Template
from shface.settings import MM_PER_CM
from shface.sphere.coefficients import Coefficients
from shface.sphere.transform import Grid, synthesise

# The chart's cells, continued round the back of the sphere.
CHART_GRID = Grid(
    chart.ANGLES_RAD, np.r_[chart.ANGLES_RAD, chart.ANGLES_RAD + np.pi], np.empty(0), "F1"
)
# Where the window is fainter than this, undoing it would show the ripples of truncation.
FAINTEST_WINDOW = 0.6


def to_chart(values: NDArray) -> NDArray:
    """The windowed residual in mm, from its coefficients."""
    return MM_PER_CM * synthesise(Coefficients(values), CHART_GRID)[:, : chart.SIZE]


def map_residual(residual_mm: NDArray, grid: Grid) -> NDArray:
    """A chart in mm as a function on the sphere, in cm."""
    return on_grid(residual_mm / MM_PER_CM, grid)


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
