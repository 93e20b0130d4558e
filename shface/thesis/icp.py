"""Iterative closest point onto the average face (thesis §4.2.5.1 and Appendix A)."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import KDTree

from shface.facemodel import chart
from shface.facemodel.template import builtin_template
from shface.geometry.rigid import kabsch, stepped

MAX_POINTS, MAX_ITERATIONS, TOLERANCE_MM = 1500, 40, 1e-3
UPSAMPLING = 3


class Alignment(NamedTuple):
    """`points @ rotation.T + shift_mm` lies on the average face."""

    rotation: NDArray
    shift_mm: NDArray
    errors_mm: NDArray


def icp(points: NDArray, variant: str = "icp") -> Alignment:
    """Align points whose nose tip is near the origin, and record each iteration's RMS distance.

    `icp` minimises point-to-point distances with equal weights, as the thesis does;
    `icp-plane` distances to tangent planes; `icp-robust` those too, discounting outliers.
    All use an even sample of at most 1,500 points.
    """
    tree, normals = _average_face()
    points = points[:: -(-len(points) // MAX_POINTS)]
    rotation, shift = np.eye(3), np.zeros(3)
    errors: list[float] = []
    for _ in range(MAX_ITERATIONS):
        moved = points @ rotation.T + shift
        distances, nearest = tree.query(moved)
        errors.append(np.sqrt(np.mean(distances**2)))
        if len(errors) > 1 and abs(errors[-2] - errors[-1]) < TOLERANCE_MM:
            break
        if variant == "icp":
            rotation, shift = kabsch(points, tree.data[nearest])
            continue
        normal = normals[nearest]
        gaps = ((tree.data[nearest] - moved) * normal).sum(axis=1)
        weights = np.ones(len(gaps))
        if variant == "icp-robust":
            weights /= 1 + (distances / (2 * np.median(distances) + TOLERANCE_MM)) ** 2
        slopes = np.hstack([np.cross(moved, normal), normal]) * weights[:, None]
        rotation, shift = stepped(rotation, shift, np.linalg.lstsq(slopes, gaps * weights)[0])
    return Alignment(rotation, shift, np.array(errors))


@cache
def _average_face() -> tuple[KDTree, NDArray]:
    """A dense cloud, as point-to-point ICP sticks on a coarse one, and its normals."""
    template = builtin_template()
    radius, zoom = template.radius_mm, (UPSAMPLING, UPSAMPLING, 1)
    points = ndimage.zoom(chart.points_mm(radius), zoom, order=1)
    normals = ndimage.zoom(chart.normals(radius), zoom, order=1)
    on_face = ndimage.zoom(template.window, UPSAMPLING, order=1) > 0
    return KDTree(points[on_face], compact_nodes=False, balanced_tree=False), normals[on_face]
