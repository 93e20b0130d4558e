"""Real spherical harmonic coefficients, and the features made from them.

One convention throughout: 4-pi normalised, no Condon-Shortley phase, in cm. So c(0, 0) is the
mean radius, and the Euclidean distance between two faces is their RMS difference in radius.
"""

from dataclasses import dataclass
from functools import lru_cache
from math import isqrt
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from shface.errors import InputError

if TYPE_CHECKING:
    from pyshtools import SHCoeffs


@lru_cache(maxsize=8)
def degrees_and_orders(lmax: int) -> tuple[NDArray, NDArray]:
    """The l and m of each place in a flat vector of coefficients."""
    degrees = np.repeat(np.arange(lmax + 1), 2 * np.arange(lmax + 1) + 1)
    return degrees, np.arange(len(degrees)) - degrees * (degrees + 1)


def lmax_of(values: NDArray) -> int:
    """The highest degree in coefficients of shape (..., (lmax + 1) ** 2)."""
    count = values.shape[-1]
    if not count or isqrt(count) ** 2 != count:
        raise InputError(f"coefficients must number (lmax + 1) ** 2; got {count}")
    return isqrt(count) - 1


def psd(values: NDArray) -> NDArray:
    """Mean square of each degree's coefficients (Eq. 4.4), along the last axis."""
    bands = _bands(values)
    sums = np.stack([np.vecdot(band, band) for band in bands], axis=-1)
    return sums / (2 * np.arange(len(bands)) + 1)


def fold(values: NDArray) -> NDArray:
    """`|c(l, m)| + |c(l, -m)|` for m from 0 to l (Eq. 4.11), counting m = 0 once."""
    bands = _bands(values)
    folded = np.empty((*values.shape[:-1], len(bands) * (len(bands) + 1) // 2), values.dtype)
    for degree, band in enumerate(bands):
        sizes, start = abs(band), degree * (degree + 1) // 2
        sizes[..., degree + 1 :] += sizes[..., :degree][..., ::-1]
        folded[..., start : start + degree + 1] = sizes[..., degree:]
    return folded


def _bands(values: NDArray) -> list[NDArray]:
    """A view of each degree, so that a whole data set is never copied."""
    return [values[..., degree**2 : (degree + 1) ** 2] for degree in range(lmax_of(values) + 1)]


@dataclass(frozen=True, eq=False)
class Coefficients:
    """A surface's expansion. `values[l * l + l + m]` is c(l, m); m < 0 are the sine terms."""

    values: NDArray

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", np.asarray(self.values))
        if self.values.ndim != 1 or self.values.dtype.kind not in "iuf":
            raise InputError(
                f"coefficients must be one row of real numbers; got {self.values.dtype} of shape "
                f"{self.values.shape}"
            )
        lmax_of(self.values)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray:
        return np.array(self.values, dtype, copy=copy)

    @property
    def lmax(self) -> int:
        """The highest degree."""
        return lmax_of(self.values)

    def __getitem__(self, degree_and_order: tuple[int, int]) -> float:
        degree, order = degree_and_order
        if not abs(order) <= degree <= self.lmax:
            raise IndexError(f"no c({degree}, {order}) in an expansion to degree {self.lmax}")
        return float(self.values[degree * (degree + 1) + order])

    def truncate(self, lmax: int) -> Coefficients:
        """Degrees 0 to `lmax` alone."""
        if not 0 <= lmax <= self.lmax:
            raise InputError(f"lmax must be from 0 to {self.lmax}; got {lmax}")
        return Coefficients(self.values[: (lmax + 1) ** 2])

    def psd(self) -> NDArray:
        """Power spectral density at each degree (Eq. 4.4), in cm squared."""
        return psd(self.values)

    def to_pyshtools(self) -> "SHCoeffs":
        """The same expansion as a real, 4-pi normalised `pyshtools.SHCoeffs`."""
        from pyshtools import SHCoeffs  # takes seconds to import

        array = np.zeros((2, self.lmax + 1, self.lmax + 1))
        array[_pyshtools_places(self.lmax)] = self.values
        return SHCoeffs.from_array(array, normalization="4pi", csphase=1)

    @classmethod
    def from_pyshtools(cls, coefficients: "SHCoeffs") -> Self:
        """Convert a real `pyshtools.SHCoeffs` of any normalisation."""
        if coefficients.kind != "real":
            raise InputError("the coefficients are complex; first call their convert(kind='real')")
        array = coefficients.to_array(normalization="4pi", csphase=1, errors=False)
        return cls(array[_pyshtools_places(coefficients.lmax)])


def _pyshtools_places(lmax: int) -> tuple[NDArray, NDArray, NDArray]:
    degrees, orders = degrees_and_orders(lmax)
    return (orders < 0).astype(int), degrees, abs(orders)
