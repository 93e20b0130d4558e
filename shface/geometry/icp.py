"""Iterative closest point (thesis Appendix A)."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shface.errors import choose
from shface.geometry.rigid import kabsch, stepped

if TYPE_CHECKING:
    from scipy.spatial import KDTree

MAX_POINTS, MAX_ITERATIONS, TOLERANCE_MM = 1500, 40, 1e-3
# Whether each variant measures to tangent planes, and whether it discounts outliers.
VARIANTS = {"icp": (False, False), "icp-plane": (True, False), "icp-robust": (True, True)}


class Alignment(NamedTuple):
    """`points @ rotation.T + shift_mm` lies on the target."""

    rotation: NDArray
    shift_mm: NDArray
    errors_mm: NDArray


def icp(points: NDArray, tree: "KDTree", normals: NDArray, variant: str = "icp") -> Alignment:
    """Align points with those of a nearby `tree`, and record each iteration's RMS distance.

    `icp` minimises point-to-point distances with equal weights, as the thesis does;
    `icp-plane` distances to tangent planes; `icp-robust` those too, discounting outliers.
    All use an even sample of at most 1,500 points.
    """
    to_planes, is_robust = choose(VARIANTS, variant, "variant")
    points = points[:: -(-len(points) // MAX_POINTS)]
    rotation, shift = np.eye(3), np.zeros(3)
    errors: list[float] = []
    for _ in range(MAX_ITERATIONS):
        moved = points @ rotation.T + shift
        distances, nearest = tree.query(moved)
        errors.append(np.sqrt(np.mean(distances**2)))
        if len(errors) > 1 and abs(errors[-2] - errors[-1]) < TOLERANCE_MM:
            break
        if not to_planes:
            rotation, shift = kabsch(points, tree.data[nearest])
            continue
        normal = normals[nearest]
        gaps = ((tree.data[nearest] - moved) * normal).sum(axis=1)
        weights = np.ones(len(gaps))
        if is_robust:
            weights /= 1 + (distances / (2 * np.median(distances) + TOLERANCE_MM)) ** 2
        slopes = np.hstack([np.cross(moved, normal), normal]) * weights[:, None]
        rotation, shift = stepped(rotation, shift, np.linalg.lstsq(slopes, gaps * weights)[0])
    return Alignment(rotation, shift, np.array(errors))
