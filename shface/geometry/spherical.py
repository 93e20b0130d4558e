"""Spherical coordinates. The pole is +y, and +z is at longitude 90 degrees."""

import numpy as np
from numpy.typing import NDArray

from shface.runtime import compiled


def directions(theta: NDArray, phi: NDArray) -> NDArray:
    """Unit vectors for each pair of a colatitude and a longitude."""
    theta, phi = np.meshgrid(theta, phi, indexing="ij")
    ring = np.sin(theta)
    return np.stack([-ring * np.cos(phi), np.cos(theta), ring * np.sin(phi)], axis=-1)


@compiled()
def spherical(points: NDArray, centre: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """Radius, colatitude and longitude of points (n, 3) about a centre.

    Longitude is -1 for a point that is missing, or not in front of the centre.
    """
    count = len(points)
    radius, theta, phi = np.zeros(count), np.zeros(count), np.full(count, -1.0)
    for i in range(count):
        x, y, z = points[i, 0] - centre[0], points[i, 1] - centre[1], points[i, 2] - centre[2]
        ring_squared = x * x + z * z
        if z > 1e-6 and np.isfinite(ring_squared + y):
            radius[i] = np.sqrt(ring_squared + y * y)
            theta[i] = np.pi / 2 - np.arctan(y / np.sqrt(ring_squared))
            phi[i] = np.pi / 2 + np.arctan(x / z)
    return radius, theta, phi
