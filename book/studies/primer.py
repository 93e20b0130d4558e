"""The thesis's Chapter 3, written out as it stands and checked against other implementations."""

import time
import timeit
from collections.abc import Callable

import numpy as np
import pyshtools
from numpy.typing import NDArray
from shface.plots.faces import view

from shface.sphere.coefficients import Coefficients, degrees_and_orders
from shface.sphere.transform import Grid, analyse, grid, synthesise


def legendre(lmax: int, x: NDArray) -> NDArray:
    table = np.zeros((lmax + 1, lmax + 1, len(x)))  # [degree, order, ring]
    for n in range(lmax + 1):
        product = np.prod(1 - 1 / (2 * np.arange(1, n + 1)))
        table[n, n] = np.sqrt(product) * (-1) ** n * (1 - x**2) ** (n / 2)  # Eq. 3.18
    for n in range(1, lmax + 1):
        m = np.arange(n)[:, None]
        rise = x * (2 * n - 1) * table[n - 1, :n]
        fall = np.sqrt((n - 1) ** 2 - m**2) * table[n - 2, :n]  # 0 at m = n - 1: Eq. 3.19
        table[n, :n] = (rise - fall) / np.sqrt(n**2 - m**2)  # Eq. 3.20
    return table


def by_fft(values: NDArray, table: NDArray, areas: NDArray) -> NDArray:
    rings = np.fft.rfft(values)[:, : len(table)] * areas[:, None]  # Eq. 3.26
    return norms(len(table))[:, None] * np.einsum("lmi,im->lm", table, rings)  # Eq. 3.27


def norms(degrees: int) -> NDArray:
    return np.sqrt((2 * np.arange(degrees) + 1) / (4 * np.pi))


def by_direct_sum(values: NDArray, table: NDArray, areas: NDArray) -> NDArray:
    """Eq. 3.22: every harmonic times every cell."""
    phi = np.linspace(0, 2 * np.pi, values.shape[1], endpoint=False)
    weighted, sums = values * areas[:, None], np.zeros(table.shape[:2], complex)
    for m in range(len(table)):
        conjugates = table[m:, m, :, None] * np.exp(-1j * m * phi)
        sums[m:, m] = np.tensordot(conjugates, weighted)
    return norms(len(table))[:, None] * sums


def complex_harmonics(lmax: int, nodes: Grid) -> NDArray:
    """Eq. 3.7 on a grid, in the order of `Coefficients.values`."""
    degrees, orders = degrees_and_orders(lmax)
    table = legendre(lmax, np.cos(nodes.theta))[degrees, abs(orders)]
    factors = norms(lmax + 1)[degrees] * (-1.0) ** np.minimum(orders, 0)
    waves = np.exp(1j * orders[:, None] * nodes.phi)
    return factors[:, None, None] * table[:, :, None] * waves[:, None, :]


def real_harmonics(lmax: int, nodes: Grid) -> NDArray:
    """Eq. 3.11, likewise."""
    harmonics, orders = complex_harmonics(lmax, nodes), degrees_and_orders(lmax)[1][:, None, None]
    return np.where(orders < 0, harmonics.imag, harmonics.real) * np.where(orders, np.sqrt(2), 1)


def gram_error(lmax: int) -> float:
    """How far the inner products of the real harmonics are from the identity matrix."""
    nodes = grid(lmax)
    basis = real_harmonics(lmax, nodes) * np.sqrt(4 * np.pi * nodes.weights[:, None])
    flat = basis.reshape(len(basis), -1)
    return abs(flat @ flat.T - np.eye(len(flat))).max()


def closed_form_error() -> float:
    """The nine harmonics that §3.2 spells out, against the recursion."""
    nodes = grid(20)
    sin, cos = np.sin(nodes.theta)[:, None], np.cos(nodes.theta)[:, None]
    wave = np.exp(1j * nodes.phi)
    printed = [
        1 / 2 * np.sqrt(1 / np.pi),
        1 / 2 * np.sqrt(3 / (2 * np.pi)) * sin / wave,
        1 / 2 * np.sqrt(3 / np.pi) * cos,
        -1 / 2 * np.sqrt(3 / (2 * np.pi)) * sin * wave,
        1 / 4 * np.sqrt(15 / (2 * np.pi)) * sin**2 / wave**2,
        1 / 2 * np.sqrt(15 / (2 * np.pi)) * sin * cos / wave,
        1 / 4 * np.sqrt(5 / np.pi) * (3 * cos**2 - 1),
        -1 / 2 * np.sqrt(15 / (2 * np.pi)) * sin * cos * wave,
        1 / 4 * np.sqrt(15 / (2 * np.pi)) * sin**2 * wave**2,
    ]
    return max(abs(a - b).max() for a, b in zip(complex_harmonics(2, nodes), printed, strict=True))


def recursion_error(lmax: int) -> float:
    """The recursion against pyshtools, whose Schmidt functions are √2 larger for m above 0."""
    x = np.cos(grid(lmax).theta)
    degrees, orders = np.tril_indices(lmax + 1)
    theirs = np.array([pyshtools.legendre.PlmSchmidt(lmax, at, csphase=-1) for at in x])
    ours = legendre(lmax, x)[degrees, orders].T * np.where(orders, np.sqrt(2), 1)
    return abs(ours - theirs).max()


def random_function(lmax: int, seed: int) -> Coefficients:
    return Coefficients(np.random.default_rng(seed).standard_normal((lmax + 1) ** 2))


def compare_forms(lmax: int, seed: int) -> tuple[float, float, dict[str, float]]:
    """The FFT form's largest difference from the direct sum and from pyshtools, and times in ms."""
    nodes, function = grid(lmax), random_function(lmax, seed)
    values = synthesise(function, nodes)
    inputs = values, legendre(lmax, np.cos(nodes.theta)), 4 * np.pi * nodes.weights
    theirs = function.to_pyshtools().convert(kind="complex", normalization="ortho", csphase=-1)
    fast = by_fft(*inputs)
    forms: dict[str, Callable] = {
        "direct": lambda: by_direct_sum(*inputs),
        "fft": lambda: by_fft(*inputs),
    }
    times_ms = {
        name: 1000 * min(timeit.repeat(form, timer=time.process_time, number=3, repeat=3)) / 3
        for name, form in forms.items()
    }
    return abs(fast - by_direct_sum(*inputs)).max(), abs(fast - theirs.coeffs[0]).max(), times_ms


def round_trip_error(lmax: int, seed: int) -> float:
    """Relative error of a random function after the package's analysis and synthesis."""
    values = synthesise(random_function(lmax, seed), grid(lmax))
    return abs(synthesise(analyse(values), grid(lmax)) - values).max() / abs(values).max()


def bump_expansion(x: NDArray, terms: int) -> tuple[NDArray, NDArray]:
    """A curve like a face's profile, and its terms in Legendre polynomials, one per row."""

    def curve(at: NDArray) -> NDArray:
        return 1 - 0.5 * at**2 + 0.6 * np.exp(-(((at + 0.15) / 0.25) ** 2))

    nodes, weights = np.polynomial.legendre.leggauss(100)
    sizes = legendre(terms - 1, nodes)[:, 0] @ (weights * curve(nodes)) * (np.arange(terms) + 0.5)
    return curve(x), sizes[:, None] * legendre(terms - 1, x)[:, 0]


def lobes(lmax: int, degree: int) -> tuple[NDArray, NDArray]:
    """Each real harmonic as a closed surface of radius |Y|, at most 1, and its sign there."""
    theta, phi = np.linspace(0, np.pi, degree), np.linspace(0, 2 * np.pi, 2 * degree - 1)
    nodes = Grid(theta, phi, np.empty(0))
    values = real_harmonics(lmax, nodes)
    values /= abs(values).max(axis=(1, 2), keepdims=True)
    return abs(values)[..., None] * nodes.directions, np.sign(values)


def pyramid(lmax: int) -> tuple[NDArray, NDArray]:
    """The lobes side by side in one grid of points, a row per degree and a column per order."""
    shapes, signs = lobes(lmax, 61)
    degrees, orders = degrees_and_orders(lmax)
    places = 2.1 * np.stack([orders, lmax / 2 - degrees, 0 * orders], axis=1)
    placed = shapes @ view(30, 20).T + places[:, None, None]
    # A row of gaps keeps each surface apart from the next.
    apart = np.pad(placed, [(0, 0), (0, 1), (0, 0), (0, 0)], constant_values=np.nan)
    return np.concatenate(apart), np.concatenate(np.pad(signs, [(0, 0), (0, 1), (0, 0)]))
