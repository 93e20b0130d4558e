"""The real spherical harmonic transform and its inverse, on a Gauss-Legendre grid."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import ducc0
import numpy as np
from numpy.typing import NDArray

from shface.errors import InputError
from shface.geometry.spherical import directions
from shface.sphere.coefficients import Coefficients, degrees_and_orders


@dataclass(frozen=True, eq=False)
class Grid:
    """Rings of colatitude `theta` by longitudes `phi`; each cell of a ring has its `weights`.

    `geometry` is ducc's name for the spacing of the rings.
    """

    theta: NDArray
    phi: NDArray
    weights: NDArray
    geometry: str = "GL"

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.theta), len(self.phi)

    @property
    def steps_deg(self) -> tuple[float, float]:
        """How far apart the rings are, and the longitudes."""
        return 180 / (len(self.theta) + 0.5), 360 / len(self.phi)

    @cached_property
    def directions(self) -> NDArray:
        """Unit vectors, with y at the pole, of shape (rings, longitudes, 3)."""
        return directions(self.theta, self.phi)

    @cached_property
    def zonal_weights(self) -> NDArray:
        """What a ring of ones (rows) adds to the orthonormal term of order 0 of each degree."""
        polynomials = np.polynomial.legendre.legvander(np.cos(self.theta), len(self.theta) - 1)
        norms = np.sqrt(4 * np.pi * (2 * np.arange(len(self.theta)) + 1))
        return polynomials * norms * (len(self.phi) * self.weights[:, None])


def grid(degree: int) -> Grid:
    """A grid on which the transform is exact up to `degree`. Its weights sum to 1."""
    return _grid_like(degree + 1, 2 * ducc0.fft.good_size(degree + 1, True))


@lru_cache(maxsize=8)
def _grid_like(rings: int, longitudes: int) -> Grid:
    return Grid(
        theta=ducc0.misc.GL_thetas(rings),
        phi=np.arange(longitudes) * (2 * np.pi / longitudes),
        weights=ducc0.misc.GL_weights(rings, longitudes) / (4 * np.pi),
    )


def analyse(values: NDArray, lmax: int | None = None) -> Coefficients:
    """Expand values on a `grid` up to `lmax`, by default the grid's degree (Eq. 3.10)."""
    degree = len(values) - 1
    lmax = degree if lmax is None else lmax
    if not 0 <= lmax <= degree:
        raise InputError(f"lmax must be from 0 to the grid's degree, {degree}; got {lmax}")
    nodes, values = _grid_like(*np.shape(values)), np.asarray(values, float)
    # Most rings never meet a face. A constant one adds only to order 0, which is a small product.
    varies, level = np.flatnonzero((values != values[:, :1]).any(axis=1)), values[:, 0].copy()
    level[varies] = 0
    complex_terms = np.zeros((lmax + 1) * (lmax + 2) // 2, complex)
    if count := len(varies):
        longitudes = np.full(count, len(nodes.phi), np.uint64)
        complex_terms = ducc0.sht.adjoint_synthesis(
            map=(values[varies] * (4 * np.pi * nodes.weights[varies, None])).reshape(1, -1),
            theta=nodes.theta[varies],
            nphi=longitudes,
            phi0=np.zeros(count),
            ringstart=np.cumsum(longitudes) - longitudes,
            spin=0,
            lmax=lmax,
        )[0]
    complex_terms[: lmax + 1] += level @ nodes.zonal_weights[:, : lmax + 1]
    return from_ducc(complex_terms, lmax)


def synthesise(coefficients: Coefficients, grid: Grid) -> NDArray:
    """The expansion's values on a grid of any degree (Eq. 3.9)."""
    rings, longitudes = grid.shape
    return ducc0.sht.synthesis_2d(
        alm=to_ducc(coefficients)[None],
        spin=0,
        lmax=coefficients.lmax,
        geometry=grid.geometry,
        ntheta=rings,
        nphi=longitudes,
        phi0=grid.phi[0],
    )[0]


def to_ducc(coefficients: Coefficients) -> NDArray:
    """The same expansion as ducc's complex orthonormal terms."""
    lmax = coefficients.lmax
    places, factors = _real_terms(lmax)
    complex_terms = np.zeros((lmax + 1) * (lmax + 2) // 2, complex)
    complex_terms.view(float)[places] = coefficients.values / factors
    return complex_terms


def from_ducc(complex_terms: NDArray, lmax: int) -> Coefficients:
    """The reverse of `to_ducc`."""
    places, factors = _real_terms(lmax)
    return Coefficients(complex_terms.view(float).take(places) * factors)


@lru_cache(maxsize=32)
def _real_terms(lmax: int) -> tuple[NDArray, NDArray]:
    """Where each real coefficient lies among ducc's complex orthonormal ones, and its factor."""
    degrees, orders = degrees_and_orders(lmax)
    m, sine = abs(orders), orders < 0
    places = 2 * (m * (2 * lmax + 1 - m) // 2 + degrees) + sine
    factors = np.where(m > 0, np.sqrt(2), 1) * (-1.0) ** (m + sine) / np.sqrt(4 * np.pi)
    return places, factors
