"""Fitting the template to points: pose and shape together, by robust Gauss-Newton steps.

A point is paired with the template along its ray from the chart's centre, which needs no search.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from shface.facemodel import chart
from shface.facemodel.template import FACE_MIDDLE_MM, Template
from shface.geometry.cloud import thin, within
from shface.geometry.rigid import stepped

FACE_REACH_MM = 115.0
# Each stage: the cell to which points are thinned, the modes used, and each step's robust scale.
STAGES = ((7.0, 6, (3, 2, 2)), (7.0, 30, (2, 1.5)), (4.0, 120, (1.5, 2, 2.5)))
# Keeps a step small along directions that the points leave open: per rad^2, then per mm^2.
DAMPING = np.array([30, 30, 30, 0.01, 0.01, 0.01])
# What the template cannot explain is not independent from point to point, but over about this.
CORRELATION_MM2 = 30.0


@dataclass(frozen=True, eq=False)
class Fit:
    """`points @ rotation.T + shift_mm` lies on the template's face with these mode `weights`."""

    rotation: NDArray
    shift_mm: NDArray
    weights: NDArray


def agreement(gaps_mm: NDArray, scale_mm: float) -> NDArray:
    """A robust weight: 1 on the surface, and next to nothing for hair, hands and spikes."""
    return 1 / (1 + (gaps_mm / scale_mm) ** 2 / 4) ** 2


def around_face(points_mm: NDArray, fit: Fit) -> NDArray:
    """The points that are near enough to be on the face."""
    return within(points_mm, (FACE_MIDDLE_MM - fit.shift_mm) @ fit.rotation, FACE_REACH_MM)


def fit_template(points_mm: NDArray, fit: Fit, template: Template) -> Fit:
    """The most probable pose and mode weights, from a rough pose."""
    near, fit = around_face(points_mm, fit), Fit(fit.rotation, fit.shift_mm, np.zeros(0))
    for cell_mm, modes, scales_mm in STAGES:
        cloud = thin(near, cell_mm)
        # Weighting by area makes the prior count for as much at any resolution.
        window = template.below_hair * (cell_mm**2 / CORRELATION_MM2)
        fit = Fit(fit.rotation, fit.shift_mm, np.pad(fit.weights, (0, modes - len(fit.weights))))
        for scale_mm in scales_mm:
            fit = _step(cloud, fit, template, window, scale_mm)
    return fit


def _step(cloud: NDArray, fit: Fit, template: Template, window: NDArray, scale_mm: float) -> Fit:
    surface, moved = template.surface_mm(fit.weights), cloud @ fit.rotation.T + fit.shift_mm
    radius, rows, cols = chart.place(moved)
    cells = chart.nearest_cells(rows, cols)
    used = np.flatnonzero(window.take(cells))
    if not len(used):
        return fit
    heights, cells = (radius - chart.sample(surface, rows, cols))[used], cells[used]
    normals = chart.normals(surface).reshape(-1, 3)[cells]
    cosines = np.vecdot(normals, chart.DIRECTIONS.reshape(-1, 3)[cells])
    gaps, count = heights * cosines, len(fit.weights)
    roots = np.sqrt(window.take(cells) * agreement(gaps, scale_mm)) / scale_mm
    system = np.empty((len(used), 7 + count), np.float32)
    system[:, :3], system[:, 3:6], system[:, -1] = np.cross(moved[used], normals), normals, gaps
    system[:, 6:-1] = template.modes_by_cell[cells, :count] * -cosines.astype(np.float32)[:, None]
    system *= roots.astype(np.float32)[:, None]
    products = (system.T @ system).astype(float)
    prior, pull = np.diag(np.r_[DAMPING, np.ones(count)]), np.r_[np.zeros(6), fit.weights]
    step = -np.linalg.solve(products[:-1, :-1] + prior, products[:-1, -1] + pull)
    return Fit(*stepped(fit.rotation, fit.shift_mm, step), fit.weights + step[6:])
