"""Fitting the template to points: pose and shape together, by robust Gauss-Newton steps.

A point is paired with the template along its ray from the chart's centre, which needs no search.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from shface.facemodel import chart
from shface.facemodel.template import FACE_MIDDLE_MM, Template
from shface.geometry.cloud import thin, within
from shface.geometry.rigid import cross, stepped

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
    normals, rays = (
        each.reshape(-1, 3).take(cells, axis=0)
        for each in (chart.normals(surface), chart.DIRECTIONS)
    )
    cosines = np.einsum("ij,ij->i", normals, rays)
    gaps, count = heights * cosines, len(fit.weights)
    roots = (np.sqrt(window.take(cells) * agreement(gaps, scale_mm)) / scale_mm)[:, None]
    system = np.empty((len(used), 7 + count), np.float32)
    system[:, :3] = cross(moved.take(used, axis=0), normals) * roots
    system[:, 3:6], system[:, -1:] = normals * roots, gaps[:, None] * roots
    slopes = (-cosines[:, None] * roots).astype(np.float32)
    np.multiply(template.modes_by_cell[cells, :count], slopes, out=system[:, 6:-1])
    products = (system.T @ system).astype(float)
    products[6:-1, -1] += fit.weights
    prior = np.diag(np.append(DAMPING, np.ones(count)))
    step = -np.linalg.solve(products[:-1, :-1] + prior, products[:-1, -1])
    return Fit(*stepped(fit.rotation, fit.shift_mm, step), fit.weights + step[6:])
