"""A mesh or a cloud, seen from in front of its face, as a range image."""

import numpy as np
from numpy.typing import NDArray

from shface.facemodel.find import Pose
from shface.geometry.cloud import thin
from shface.geometry.meshes import front_triangles, without_strays
from shface.geometry.raster import rasterise

PIXEL_MM = 0.8
# The box that is kept, about the nose tip. Its back cuts off the far side of a whole head.
LOW_MM, HIGH_MM = np.array([-110, -130, -110]), np.array([110, 130, 60])
# A probe this small follows the skin, and does not reach the teeth behind it.
PROBE_RADIUS_MM = 0.5
LONGEST_EDGE_MM = 25.0


def view_mesh(vertices: NDArray, triangles: NDArray, pose: Pose) -> NDArray:
    """The front view of a mesh, as a grid of points in the mesh's own frame and unit."""
    with np.errstate(all="ignore"):
        points = pose.to_face(vertices)
    # A triangle far behind would only be painted over, and one far in front would hide the face.
    is_near = (points[:, 2] > 2 * LOW_MM[2]) & (points[:, 2] < HIGH_MM[2])
    a, b, c = is_near[triangles].T
    return _render(points, triangles.compress(a & b & c, axis=0), pose)


def view_cloud(points: NDArray, pose: Pose) -> NDArray:
    """The same for points with no triangles."""
    points = pose.to_face(points)
    points = without_strays(thin(points[_in_box(points)], 1.5 * PIXEL_MM))
    triangles = front_triangles(points, PROBE_RADIUS_MM)
    edges = points[triangles, :2] - points[np.roll(triangles, 1, axis=1), :2]
    short = np.linalg.norm(edges, axis=2).max(axis=1) < LONGEST_EDGE_MM
    return _render(points, triangles[short], pose)


def _in_box(points: NDArray) -> NDArray:
    x, y, z = ((points > LOW_MM) & (points < HIGH_MM)).T
    return x & y & z


def _render(points: NDArray, triangles: NDArray, pose: Pose) -> NDArray:
    x = np.arange(LOW_MM[0], HIGH_MM[0], PIXEL_MM)
    y = np.arange(HIGH_MM[1], LOW_MM[1], -PIXEL_MM)
    cols, rows = (points[:, 0] - x[0]) / PIXEL_MM, (y[0] - points[:, 1]) / PIXEL_MM
    corners = np.ascontiguousarray(triangles, np.int32)
    z = rasterise(cols, rows, points[:, 2].copy(), corners, (len(y), len(x)))
    xyz = np.dstack([*np.meshgrid(x, y), z])
    xyz[~(z > LOW_MM[2])] = np.nan
    return pose.to_scan(xyz.reshape(-1, 3)).reshape(xyz.shape)
