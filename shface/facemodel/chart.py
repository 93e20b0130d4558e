"""The chart on which the template describes faces.

It is an even grid over the front half of a sphere centred behind the nose, with its pole at the
crown. A face is a radius in each cell.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from shface.geometry.spherical import directions, spherical
from shface.runtime import in_place

SIZE = 96
STEP_RAD = np.pi / SIZE
ANGLES_RAD = (np.arange(SIZE) + 0.5) * STEP_RAD
# From the nose tip.
CENTRE_MM = np.array([0.0, 10.0, -90.0])


DIRECTIONS = directions(ANGLES_RAD, ANGLES_RAD)


def place(points: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """Radius, row and column on the chart of points in the face's frame."""
    radius, theta, phi = spherical(points, CENTRE_MM)
    return radius, theta / STEP_RAD - 0.5, phi / STEP_RAD - 0.5


def sample(image: NDArray, rows: NDArray, cols: NDArray) -> NDArray:
    """Interpolate a chart's cells bilinearly; zero off the chart."""
    return _sample(image, rows, cols, np.zeros(len(rows)))


@in_place()
def _sample(image: NDArray, rows: NDArray, cols: NDArray, values: NDArray) -> NDArray:
    for i in range(len(rows)):
        if 0 <= rows[i] < SIZE - 1 and 0 <= cols[i] < SIZE - 1:
            row, col = int(rows[i]), int(cols[i])
            down, across = rows[i] - row, cols[i] - col
            upper = image[row, col] + across * (image[row, col + 1] - image[row, col])
            lower = image[row + 1, col] + across * (image[row + 1, col + 1] - image[row + 1, col])
            values[i] = upper + down * (lower - upper)
    return values


def splat(values: NDArray, rows: NDArray, cols: NDArray) -> NDArray:
    """Share each value among the four cells around it: the adjoint of `sample`."""
    return _splat(values, rows, cols, np.zeros((SIZE, SIZE)))


@in_place()
def _splat(values: NDArray, rows: NDArray, cols: NDArray, image: NDArray) -> NDArray:
    for i in range(len(rows)):
        if 0 <= rows[i] < SIZE - 1 and 0 <= cols[i] < SIZE - 1:
            row, col = int(rows[i]), int(cols[i])
            down, across = rows[i] - row, cols[i] - col
            for step, share in ((0, 1 - down), (1, down)):
                image[row + step, col] += values[i] * share * (1 - across)
                image[row + step, col + 1] += values[i] * share * across
    return image


def points_mm(radius_mm: NDArray) -> NDArray:
    """The surface of a chart, as points in the face's frame."""
    return CENTRE_MM + radius_mm[..., None] * DIRECTIONS


def normals(radius_mm: NDArray) -> NDArray:
    """Outward unit normals of a chart's surface, by central differences."""
    return _normals(radius_mm, np.sin(ANGLES_RAD), np.cos(ANGLES_RAD), DIRECTIONS.copy())


@in_place(fastmath=True)
def _normals(radius_mm: NDArray, sines: NDArray, cosines: NDArray, normal: NDArray) -> NDArray:
    for row in range(1, SIZE - 1):
        for col in range(1, SIZE - 1):
            run = 2 * STEP_RAD * radius_mm[row, col]
            down = (radius_mm[row + 1, col] - radius_mm[row - 1, col]) / run
            across = (radius_mm[row, col + 1] - radius_mm[row, col - 1]) / (run * sines[row])
            scale = 1 / np.sqrt(1 + down * down + across * across)
            outward = sines[row] - down * cosines[row]
            normal[row, col, 0] = (-outward * cosines[col] - across * sines[col]) * scale
            normal[row, col, 1] = (cosines[row] + down * sines[row]) * scale
            normal[row, col, 2] = (outward * sines[col] - across * cosines[col]) * scale
    return normal


def nearest_cells(rows: NDArray, cols: NDArray) -> NDArray:
    """The flat index of the cell nearest to each place."""
    row, col = (np.array([rows, cols]) + 0.5).astype(np.intp).clip(0, SIZE - 1)
    return row * SIZE + col


def blur(image: NDArray, sd_cells: float) -> NDArray:
    """Gaussian blur of a chart, taken to be zero beyond its edges."""
    return _gaussian(sd_cells) @ image @ _gaussian(sd_cells)


@cache
def _gaussian(sd_cells: float) -> NDArray:
    kernel = np.exp(-0.5 * ((ANGLES_RAD[:, None] - ANGLES_RAD) / (sd_cells * STEP_RAD)) ** 2)
    kernel[kernel < 1e-12] = 0
    return kernel / kernel[SIZE // 2].sum()


def local_mean(image: NDArray, weights: NDArray, sd_cells: float) -> NDArray:
    """A blur that uses each cell only as far as its weight says."""
    return blur(image * weights, sd_cells) / np.maximum(blur(weights, sd_cells), 1e-9)
