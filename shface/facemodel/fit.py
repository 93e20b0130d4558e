"""Fitting the template to points: pose and shape together, by robust Gauss-Newton steps.

A point is paired with the template along its ray from the chart's centre, which needs no search.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import NDArray

from shface.facemodel import chart
from shface.facemodel.template import Template
from shface.geometry.rigid import stepped

# Keeps a step small along directions that the points leave open: per rad^2, then per mm^2.
DAMPING = np.array([30, 30, 30, 0.01, 0.01, 0.01])
# What the template cannot explain is not independent from point to point, but over about this.
CORRELATION_MM2 = 30.0


@dataclass(frozen=True, eq=False)
class Fit:
    """`points @ rotation.T + shift_mm` lies on the template's face with these mode `weights`.

    With a leading axis on all three, it is a stack of fits.
    """

    rotation: NDArray
    shift_mm: NDArray
    weights: NDArray

    def __getitem__(self, index: int | NDArray | None) -> "Fit":
        return Fit(self.rotation[index], self.shift_mm[index], self.weights[index])

    def with_modes(self, count: int) -> "Fit":
        """The same fit, free to use more of the template's modes."""
        weights = np.zeros((*self.weights.shape[:-1], count))
        weights[..., : self.weights.shape[-1]] = self.weights
        return Fit(self.rotation, self.shift_mm, weights)

    def apply(self, points: NDArray) -> NDArray:
        return points @ np.ascontiguousarray(self.rotation.mT) + self.shift_mm[..., None, :]


@njit(cache=True, nogil=True)
def agreement(gaps_mm: NDArray, scale_mm: float) -> NDArray:
    """A robust weight: 1 on the surface, and next to nothing for hair, hands and spikes."""
    return 1 / (1 + (gaps_mm / scale_mm) ** 2 / 4) ** 2


def improve_guesses(
    clouds: NDArray, guesses: Fit, template: Template, scales_mm: Iterable[float]
) -> tuple[Fit, NDArray]:
    """Improve and score a stack of fits, a step per scale; `clouds` is (guesses, n, 3).

    The few modes used are smooth, so the average face's normals serve throughout.
    """
    for scale in scales_mm:
        guesses, gaps, cells = _step(
            clouds, guesses, template, template.radius_mm, guesses.weights, template.core, scale
        )
    # A skull or a shoulder fits a face's broad shape too, so relief counts for most.
    fitting, smooth = agreement(gaps, 1.5), agreement(gaps + template.relief_mm.take(cells), 1.5)
    # Points well behind the face may be the inside of a mouth, so they do not count against it.
    merit = fitting - 0.4 * (gaps > -6) + 3 * (fitting - smooth)
    return guesses, (template.core.take(cells) * merit).sum(axis=1)


def improve_fit(
    points: NDArray, fit: Fit, template: Template, area_mm2: float, scales_mm: Iterable[float]
) -> Fit:
    """The most probable pose and mode weights, a step per scale.

    Each point stands for `area_mm2` of surface, so the prior weighs the same at any resolution.
    """
    window = template.below_hair * (area_mm2 / CORRELATION_MM2)
    for scale in scales_mm:
        surface, none = template.surface_mm(fit.weights), np.zeros((1, len(fit.weights)))
        fit = _step(points[None], fit[None], template, surface, none, window, scale)[0][0]
    return fit


def _step(
    clouds: NDArray,
    fits: Fit,
    template: Template,
    surface_mm: NDArray,
    bends: NDArray,
    window: NDArray,
    scale_mm: float,
) -> tuple[Fit, NDArray, NDArray]:
    """One step towards `surface_mm` plus the modes weighted by `bends`; also gaps and cells."""
    moved = fits.apply(clouds)
    radius, rows, cols = chart.place(moved.reshape(-1, 3))
    heights = radius - chart.sample(surface_mm, rows, cols)
    cells = chart.nearest_cells(rows, cols).reshape(clouds.shape[:2])
    system, gaps = _linearise(
        moved,
        heights.reshape(cells.shape),
        cells,
        chart.normals(surface_mm).reshape(-1, 3),
        chart.DIRECTIONS.reshape(-1, 3),
        window.ravel(),
        template.modes_by_cell,
        bends.astype(np.float32),
        float(scale_mm),
    )
    products = system.mT @ system
    prior = np.diag(np.concatenate([DAMPING, np.ones(bends.shape[1])]))
    gradient = products[:, :-1, -1:].astype(float)
    gradient[:, 6:, 0] += fits.weights
    step = -np.linalg.solve(products[:, :-1, :-1] + prior, gradient)[..., 0]
    return (
        Fit(*stepped(fits.rotation, fits.shift_mm, step), fits.weights + step[:, 6:]),
        gaps,
        cells,
    )


@njit(cache=True, nogil=True, fastmath=True)
def _linearise(
    points: NDArray,
    heights: NDArray,
    cells: NDArray,
    normals: NDArray,
    directions: NDArray,
    window: NDArray,
    modes: NDArray,
    bends: NDArray,
    scale: float,
) -> tuple[NDArray, NDArray]:
    """A weighted row per point: how its gap changes with rotation, shift and modes; the gap."""
    count = bends.shape[1]
    system = np.zeros((*cells.shape, 7 + count), np.float32)
    gaps = np.zeros(cells.shape)
    for fit in range(cells.shape[0]):
        for i in range(cells.shape[1]):
            cell = cells[fit, i]
            if window[cell] == 0:
                continue
            x, y, z = points[fit, i, 0], points[fit, i, 1], points[fit, i, 2]
            nx, ny, nz = normals[cell, 0], normals[cell, 1], normals[cell, 2]
            cosine = nx * directions[cell, 0] + ny * directions[cell, 1] + nz * directions[cell, 2]
            bend = np.float32(0)
            for k in range(count):
                bend += modes[cell, k] * bends[fit, k]
            gap = gaps[fit, i] = (heights[fit, i] - bend) * cosine
            root = np.sqrt(window[cell] * agreement(gap, scale)) / scale
            motion = (y * nz - z * ny, z * nx - x * nz, x * ny - y * nx, nx, ny, nz)
            for k in range(6):
                system[fit, i, k] = root * motion[k]
            along_ray = np.float32(-root * cosine)
            for k in range(count):
                system[fit, i, 6 + k] = along_ray * modes[cell, k]
            system[fit, i, 6 + count] = root * gap
    return system, gaps
