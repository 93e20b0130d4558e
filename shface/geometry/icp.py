"""Iterative closest point (thesis Appendix A)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shface.errors import choose
from shface.geometry.nearest import Boxes
from shface.geometry.rigid import cross, kabsch, moved, stepped

MAX_POINTS, MAX_ITERATIONS, TOLERANCE_MM = 1500, 40, 1e-3
# Whether each variant measures to tangent planes, and whether it discounts outliers.
VARIANTS = {"icp": (False, False), "icp-plane": (True, False), "icp-robust": (True, True)}


class Alignment(NamedTuple):
    """`points @ rotation.T + shift_mm` lies on the target."""

    rotation: NDArray
    shift_mm: NDArray
    errors_mm: NDArray


def icp(points: NDArray, target: Boxes, normals: NDArray, variant: str = "icp") -> Alignment:
    """Align points with those of a nearby `target`, and record each iteration's RMS distance.

    `icp` minimises point-to-point distances with equal weights, as the thesis does;
    `icp-plane` distances to tangent planes; `icp-robust` those too, discounting outliers.
    All use an even sample of at most 1,500 points.
    """
    to_planes, is_robust = choose(VARIANTS, variant, "variant")
    points = points[:: -(-len(points) // MAX_POINTS)].astype(float, order="C")
    rotation, shift, nearest = np.eye(3), np.zeros(3), np.zeros(len(points), np.intp)
    errors: list[float] = []
    for _ in range(MAX_ITERATIONS):
        placed = moved(points, rotation, shift)
        nearest = target.nearest(placed, nearest)
        paired = target.points.take(nearest, axis=0)
        offsets = paired - placed
        errors.append(np.sqrt(np.vdot(offsets, offsets) / len(points)))
        if len(errors) > 1 and abs(errors[-2] - errors[-1]) < TOLERANCE_MM:
            break
        if not to_planes:
            rotation, shift = kabsch(points, paired)
            continue
        normal = normals.take(target.order[nearest], axis=0)
        gaps, weights = np.einsum("ij,ij->i", offsets, normal), np.ones(len(points))
        if is_robust:
            distances = np.sqrt(np.einsum("ij,ij->i", offsets, offsets))
            weights /= 1 + (distances / (2 * np.median(distances) + TOLERANCE_MM)) ** 2
        slopes = np.hstack([cross(placed, normal), normal]) * weights[:, None]
        rotation, shift = stepped(rotation, shift, np.linalg.lstsq(slopes, gaps * weights)[0])
    return Alignment(rotation, shift, np.array(errors))
