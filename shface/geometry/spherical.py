"""Spherical coordinates. The pole is +y, and +z is at longitude 90 degrees."""

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from numpy.typing import NDArray

from shface.runtime import in_place, inlined

# Twice the arctangent of t, over t, as a polynomial in t squared: to 1e-13 for t from -1 to 1.
_SERIES = (
    Chebyshev.interpolate(lambda square: 2 * np.arctan(square**0.5) / square**0.5, 16, [0, 1])
    .convert(kind=Polynomial)
    .coef[::-1]
    .copy()
)


def directions(theta: NDArray, phi: NDArray) -> NDArray:
    """Unit vectors for each pair of a colatitude and a longitude."""
    theta, phi = np.meshgrid(theta, phi, indexing="ij")
    ring = np.sin(theta)
    return np.stack([-ring * np.cos(phi), np.cos(theta), ring * np.sin(phi)], axis=-1)


def spherical(points: NDArray, centre: NDArray) -> NDArray:
    """Radius, colatitude and longitude of points (n, 3) about a centre, as three rows.

    Longitude is 0 for a point that is missing, or not in front of the centre.
    """
    found = np.empty((3, len(points)))
    _convert(np.ascontiguousarray(points, float).ravel(), centre, *found)
    return found


@in_place(fastmath={"contract"})
def _convert(xyz: NDArray, centre: NDArray, radii: NDArray, theta: NDArray, phi: NDArray) -> None:
    left, up, out = centre[0], centre[1], centre[2]
    for i in range(len(radii)):
        x, y, z = xyz[3 * i] - left, xyz[3 * i + 1] - up, xyz[3 * i + 2] - out
        ring, radius = np.sqrt(x * x + z * z), np.sqrt(x * x + z * z + y * y)
        is_seen = (z > 1e-6) & (radius < np.inf)
        down, across = _angle(-y / (radius + ring)), _angle(x / (ring + z))
        radii[i] = radius if is_seen else 0.0
        theta[i] = np.pi / 2 + down if is_seen else 0.0
        phi[i] = np.pi / 2 + across if is_seen else 0.0


@inlined
def _angle(half_tangent: float) -> float:
    """On most processors NumPy's arctangent takes one number at a time, and this several."""
    total = 0.0
    for power in range(len(_SERIES)):
        total = total * (half_tangent * half_tangent) + _SERIES[power]
    return total * half_tangent
