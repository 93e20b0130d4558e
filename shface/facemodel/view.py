"""A mesh or a cloud, seen from in front of its face, as a range scan."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from shface.errors import InputError
from shface.facemodel.find import Pose, find_face, valid_points
from shface.geometry.cloud import thin
from shface.geometry.raster import rasterise
from shface.scan import Scan

SAMPLES = 100_000
FEWEST_POINTS = 100
PIXEL_MM = 0.8
# The box that is kept, about the nose tip. Its back cuts off the far side of a whole head.
LOW_MM, HIGH_MM = np.array([-110, -130, -110]), np.array([110, 130, 60])
PROBE_RADIUS_MM = 0.5
LONGEST_EDGE_MM = 25.0


def view_mesh(vertices: NDArray, triangles: NDArray, units: str = "auto") -> Scan:
    """The front view of a mesh in any unit and orientation, in the mesh's own frame."""
    pose = find_face(_sample_surface(vertices, triangles), units)
    with np.errstate(all="ignore"):
        points = pose.to_face(vertices)
    # A triangle far behind would only be painted over, and one far in front would hide the face.
    is_near = (points[:, 2] > 2 * LOW_MM[2]) & (points[:, 2] < HIGH_MM[2])
    a, b, c = is_near[triangles].T
    return _render(points, triangles.compress(a & b & c, axis=0), pose)


def view_cloud(points: NDArray, units: str = "auto") -> Scan:
    """The front view of points with no triangles, in their own frame."""
    points = valid_points(points)
    if len(points) < FEWEST_POINTS:
        raise InputError(f"{len(points)} points are too few to hold a face; give a denser scan")
    pose = find_face(points, units)
    points = pose.to_face(points)
    points = _without_strays(thin(points[_in_box(points)], 1.5 * PIXEL_MM))
    triangles = _front_triangles(points)
    edges = points[triangles, :2] - points[np.roll(triangles, 1, axis=1), :2]
    short = np.linalg.norm(edges, axis=2).max(axis=1) < LONGEST_EDGE_MM
    return _render(points, triangles[short], pose)


def _sample_surface(vertices: NDArray, triangles: NDArray) -> NDArray:
    """Points spread evenly by area, however the mesh is divided."""
    areas = _areas(vertices, triangles)
    if not areas.any():
        raise InputError("the mesh has no surface, so no face; export it again")
    # A floor, or a spike to a stray vertex, must not take all the samples.
    large = np.quantile(areas[areas > 0], 0.9)
    area = np.cumsum(np.where(areas > 100 * large, large, areas))
    chosen = np.searchsorted(area, (np.arange(SAMPLES) + 0.5) * (area[-1] / SAMPLES))
    weights = np.random.default_rng(0).dirichlet(np.ones(3), SAMPLES)
    return np.einsum("ij,ijk->ik", weights, vertices[triangles[chosen]])


@njit(cache=True, nogil=True)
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


def _in_box(points: NDArray) -> NDArray:
    x, y, z = ((points > LOW_MM) & (points < HIGH_MM)).T
    return x & y & z


def _without_strays(points: NDArray) -> NDArray:
    """Drop the points that are much further from their neighbours than those are from theirs."""
    from scipy.spatial import KDTree

    apart_mm, near = KDTree(points).query(points, k=min(8, len(points)))
    spacing_mm = apart_mm.mean(axis=1)
    return points[spacing_mm <= 2 * np.median(spacing_mm[near], axis=1)]


def _front_triangles(points: NDArray) -> NDArray:
    """Join the points that a round probe can touch from the front: the skin, and not the teeth.

    Bending space by the probe's paraboloid makes those points the top of a convex hull.
    """
    from scipy.spatial import ConvexHull

    x, y, z = points.T
    hull = ConvexHull(np.column_stack([x, y, z - (x * x + y * y) / (2 * PROBE_RADIUS_MM)]))
    return hull.simplices[hull.equations[:, 2] > 0]


def _render(points: NDArray, triangles: NDArray, pose: Pose) -> Scan:
    x = np.arange(LOW_MM[0], HIGH_MM[0], PIXEL_MM)
    y = np.arange(HIGH_MM[1], LOW_MM[1], -PIXEL_MM)
    cols, rows = (points[:, 0] - x[0]) / PIXEL_MM, (y[0] - points[:, 1]) / PIXEL_MM
    corners = np.ascontiguousarray(triangles, np.int32)
    z = rasterise(cols, rows, points[:, 2].copy(), corners, (len(y), len(x)))
    xyz = np.dstack([*np.meshgrid(x, y), z])
    xyz[~(z > LOW_MM[2])] = np.nan
    return Scan(pose.to_scan(xyz.reshape(-1, 3)).reshape(xyz.shape))
