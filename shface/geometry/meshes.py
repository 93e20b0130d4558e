"""From triangles to points, and from points to triangles."""

import numpy as np
from numpy.typing import NDArray

from shface.errors import InputError
from shface.runtime import compiled


def sample_surface(vertices: NDArray, triangles: NDArray, count: int) -> NDArray:
    """Points spread evenly by area, however the mesh is divided."""
    areas = _areas(vertices, triangles)
    if not areas.any():
        raise InputError("the mesh has no surface; export it again")
    # A floor, or a spike to a stray vertex, must not take all the samples.
    large = np.quantile(areas[areas > 0], 0.9)
    area = np.cumsum(np.where(areas > 100 * large, large, areas))
    chosen = np.searchsorted(area, (np.arange(count) + 0.5) * (area[-1] / count))
    weights = np.random.default_rng(0).dirichlet(np.ones(3), count)
    return np.einsum("ij,ijk->ik", weights, vertices[triangles[chosen]])


@compiled()
def _areas(vertices: NDArray, triangles: NDArray) -> NDArray:
    """Twice each triangle's area, and zero where a vertex is not a number."""
    areas = np.zeros(len(triangles))
    for at in range(len(triangles)):
        a, b, c = vertices[triangles[at, 0]], vertices[triangles[at, 1]], vertices[triangles[at, 2]]
        square = 0.0
        for i, j in ((0, 1), (1, 2), (2, 0)):
            square += ((b[i] - a[i]) * (c[j] - a[j]) - (b[j] - a[j]) * (c[i] - a[i])) ** 2
        if square < np.inf:
            areas[at] = np.sqrt(square)
    return areas


def without_strays(points: NDArray) -> NDArray:
    """Drop the points that are much further from their neighbours than those are from theirs."""
    from scipy.spatial import KDTree

    apart_mm, near = KDTree(points).query(points, k=min(8, len(points)))
    spacing_mm = apart_mm.mean(axis=1)
    return points[spacing_mm <= 2 * np.median(spacing_mm[near], axis=1)]


def front_triangles(points: NDArray, probe_radius: float) -> NDArray:
    """Join the points that a round probe can touch from +z, and none that they hide.

    Bending space by the probe's paraboloid makes those points the top of a convex hull.
    """
    from scipy.spatial import ConvexHull

    x, y, z = points.T
    hull = ConvexHull(np.column_stack([x, y, z - (x * x + y * y) / (2 * probe_radius)]))
    return hull.simplices[hull.equations[:, 2] > 0]
