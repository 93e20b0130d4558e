"""Harmonics as closed surfaces, like the orbitals of a chemistry textbook."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from book.plots.faces import view
from shface.sphere import Grid, degrees_and_orders


def lobes(harmonics: Callable, lmax: int, degree: int) -> tuple[NDArray, NDArray]:
    """Each real harmonic as a closed surface of radius |Y|, at most 1, and its sign there."""
    theta, phi = np.linspace(0, np.pi, degree), np.linspace(0, 2 * np.pi, 2 * degree - 1)
    nodes = Grid(theta, phi, np.empty(0))
    values = harmonics(lmax, nodes)
    values /= abs(values).max(axis=(1, 2), keepdims=True)
    return abs(values)[..., None] * nodes.directions, np.sign(values)


def pyramid(harmonics: Callable, lmax: int) -> tuple[NDArray, NDArray]:
    """The lobes side by side in one grid of points, a row per degree and a column per order."""
    shapes, signs = lobes(harmonics, lmax, 61)
    degrees, orders = degrees_and_orders(lmax)
    places = 2.1 * np.stack([orders, lmax / 2 - degrees, 0 * orders], axis=1)
    placed = shapes @ view(30, 20).T + places[:, None, None]
    # A row of gaps keeps each surface apart from the next.
    apart = np.pad(placed, [(0, 0), (0, 1), (0, 0), (0, 0)], constant_values=np.nan)
    return np.concatenate(apart), np.concatenate(np.pad(signs, [(0, 0), (0, 1), (0, 0)]))
