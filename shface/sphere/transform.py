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


@lru_cache(maxsize=8)
def grid(degree: int) -> Grid:
    """A grid on which the transform is exact up to `degree`. Its weights sum to 1."""
    longitudes = 2 * ducc0.fft.good_size(degree + 1, True)
    return Grid(
        theta=ducc0.misc.GL_thetas(degree + 1),
        phi=np.arange(longitudes) * (2 * np.pi / longitudes),
        weights=ducc0.misc.GL_weights(degree + 1, longitudes) / (4 * np.pi),
    )


def analyse(values: NDArray, lmax: int | None = None) -> Coefficients:
    """Expand values on a `grid` up to `lmax`, by default the grid's degree (Eq. 3.10)."""
    degree = len(values) - 1
    lmax = degree if lmax is None else lmax
    if not 0 <= lmax <= degree:
        raise InputError(f"lmax must be from 0 to the grid's degree, {degree}; got {lmax}")
    complex_terms = ducc0.sht.analysis_2d(
        map=np.asarray(values, float)[None], spin=0, lmax=lmax, geometry="GL"
    )
    return from_ducc(complex_terms[0], lmax)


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
