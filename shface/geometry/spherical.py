"""Spherical coordinates. The pole is +y, and +z is at longitude 90 degrees."""

import numpy as np
from numpy.typing import NDArray

from shface.runtime import in_place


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
    _radius_and_tangents(points, centre, found)
    np.arctan(found[1:], out=found[1:])  # NumPy's works on several numbers at once
    found[1:] += np.pi / 2
    return found


@in_place()
def _radius_and_tangents(points: NDArray, centre: NDArray, found: NDArray) -> None:
    for i in range(len(points)):
        x, y, z = points[i, 0] - centre[0], points[i, 1] - centre[1], points[i, 2] - centre[2]
        ring_squared = x * x + z * z
        is_seen = (z > 1e-6) & (ring_squared + y * y < np.inf)
        found[0, i] = np.sqrt(ring_squared + y * y) if is_seen else 0.0
        found[1, i] = -y / np.sqrt(ring_squared) if is_seen else -np.inf
        found[2, i] = x / z if is_seen else -np.inf
