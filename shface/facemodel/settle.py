"""Sliding a cloud onto the average head from many starts at once, and describing each result."""

from math import sqrt

import numpy as np
from numpy import uint32
from numpy.typing import NDArray

from shface.runtime import in_place, inlined

# The box around the head, from the nose tip, in which each cube knows its nearest bit of skin.
LOW_MM, CUBE_MM, CUBES = np.array([-120.0, -140, -250]), 4.0, (60, 78, 76)
# The columns of the table of skin: the plane, how far points may lie under and over it, how hard
# it pulls, its region, and the normal of a featureless head.
NORMAL, OFFSET, UNDER_MM, OVER_MM, PULL, REGION, BLUNT_NORMAL = 0, 3, 4, 5, 6, 7, 8
# Each region counts its points by their height over the skin, and by how well they face.
GAP_EDGES_MM, REGIONS = np.array([-20, -10, -5, -2, 2, 5, 10, 20, 40]), 48
COUNTS = len(GAP_EDGES_MM) + 3
_GAP_BINS = np.searchsorted(GAP_EDGES_MM, np.arange(-64, 64) + 0.5)
# Turning about the middle of the head keeps turns and shifts apart.
PIVOT_MM = np.array([0.0, 10, -60])
# Keeps a step small along directions that the points leave open: per rad^2, then per mm^2.
DAMPING = np.array([5, 5, 5, 0.002, 0.002, 0.002])


def settle(
    points: NDArray,
    normals: NDArray,
    motions: NDArray,
    skin: NDArray,
    nearest: NDArray,
    slack: NDArray,
) -> NDArray:
    """Improve each motion `[rotation | shift]` in place, by robust point-to-plane ICP.

    There is a pass for each `slack`, which multiplies the distances allowed. The last moves
    nothing, and gives the counts by which a motion is scored.
    """
    counts = np.zeros((len(motions), REGIONS * COUNTS), np.float32)
    cloud, systems = np.r_[points.T, normals.T].copy(), np.empty((len(motions), 6, 7))
    spare = [np.empty((rows, len(points))) for rows in (6, skin.shape[1], 7)]
    for left, each in zip(range(len(slack))[::-1], slack, strict=True):
        _pass(cloud, motions, skin, nearest, each, not left, counts, systems, *spare)
        if left:
            _move(motions, systems)
    return counts


@in_place(fastmath=True)
def _pass(
    cloud: NDArray,
    motions: NDArray,
    skin: NDArray,
    nearest: NDArray,
    slack: float,
    is_last: bool,
    counts: NDArray,
    systems: NDArray,
    placed: NDArray,
    paired: NDArray,
    terms: NDArray,
) -> None:
    """Fill in each motion's counts, or the upper triangle of its normal equations.

    Arrays have a column per point, so that a loop can work on several at once. It is one function,
    as numba would optimise each part twice, and the first command would wait for that.
    """
    for k in range(len(motions)):
        for row in range(6):
            axis, first = row % 3, row // 3 * 3
            a, b, c = motions[k, axis, 0], motions[k, axis, 1], motions[k, axis, 2]
            shift = 0.0 if first else motions[k, axis, 3]
            for i in range(cloud.shape[1]):
                turned = a * cloud[first, i] + b * cloud[first + 1, i] + c * cloud[first + 2, i]
                placed[row, i] = turned + shift

        # Keep the points in the box, each beside its bit of skin.
        count = 0
        for i in range(cloud.shape[1]):
            a = (placed[0, i] - LOW_MM[0]) / CUBE_MM
            b = (placed[1, i] - LOW_MM[1]) / CUBE_MM
            c = (placed[2, i] - LOW_MM[2]) / CUBE_MM
            if 0 <= a < CUBES[0] and 0 <= b < CUBES[1] and 0 <= c < CUBES[2]:
                at, to = nearest[uint32(a), uint32(b), uint32(c)], uint32(count)
                for row in range(6):
                    placed[row, to] = placed[row, i]
                for row in range(BLUNT_NORMAL + 3):
                    paired[row, to] = skin[at, row]
                count += 1

        if is_last:
            for i in range(count):
                (gap, _, near), start = _fit(placed, paired, i, slack), paired[REGION, i] * COUNTS
                height = uint32(0.0 if gap < -64 else 127.0 if gap > 63 else gap + 64)
                counts[k, uint32(start + _GAP_BINS[height])] += 1
                for column, normal in ((COUNTS - 2, NORMAL), (COUNTS - 1, BLUNT_NORMAL)):
                    facing = _dot(placed, 3, paired, normal, i) ** 8
                    counts[k, uint32(start + column)] += near * near * facing
            continue
        for i in range(count):
            gap, allowed, near = _fit(placed, paired, i, slack)
            root = sqrt(paired[PULL, i]) * near * _dot(placed, 3, paired, NORMAL, i) / allowed
            x, y = placed[0, i] - PIVOT_MM[0], placed[1, i] - PIVOT_MM[1]
            z = placed[2, i] - PIVOT_MM[2]
            nx, ny, nz = root * paired[0, i], root * paired[1, i], root * paired[2, i]
            terms[0, i], terms[1, i] = y * nz - z * ny, z * nx - x * nz
            terms[2, i], terms[6, i] = x * ny - y * nx, -gap * root
            terms[3, i], terms[4, i], terms[5, i] = nx, ny, nz
        for m in range(systems.shape[1]):
            for n in range(m, systems.shape[2]):
                total = 0.0
                for i in range(count):
                    total += terms[m, i] * terms[n, i]
                systems[k, m, n] = total


@inlined
def _fit(placed: NDArray, paired: NDArray, i: int, slack: float) -> tuple[float, float, float]:
    """A point's height over the skin, what is allowed there, and the root of its robust weight."""
    gap = _dot(placed, 0, paired, NORMAL, i) - paired[OFFSET, i]
    under, over = paired[UNDER_MM, i], paired[OVER_MM, i]
    allowed = (under if gap < 0 else over) * slack
    return gap, allowed, 4 * allowed * allowed / (4 * allowed * allowed + gap * gap)


@inlined
def _dot(first: NDArray, a: int, second: NDArray, b: int, i: int) -> float:
    total = first[a, i] * second[b, i] + first[a + 1, i] * second[b + 1, i]
    return total + first[a + 2, i] * second[b + 2, i]


@in_place(fastmath=True)
def _move(motions: NDArray, systems: NDArray) -> None:
    """Solve the normal equations, and take the step. LAPACK's call costs more than the work."""
    size = systems.shape[1]
    for k in range(len(motions)):
        for m in range(size):
            systems[k, m, m] += DAMPING[m]
            for n in range(m + 1, size):
                share = systems[k, m, n] / systems[k, m, m]
                for column in range(n, size + 1):
                    systems[k, n, column] -= share * systems[k, m, column]
        for m in range(size - 1, -1, -1):
            for n in range(m + 1, size):
                systems[k, m, 6] -= systems[k, m, n] * systems[k, n, 6]
            systems[k, m, 6] /= systems[k, m, m]
        # Cayley's form of the turn, which stays a true rotation.
        gx, gy, gz = systems[k, 0, 6] / 2, systems[k, 1, 6] / 2, systems[k, 2, 6] / 2
        scale = 2 / (1 + gx * gx + gy * gy + gz * gz)
        for axis in range(3):
            motions[k, axis, 3] -= PIVOT_MM[axis]
        for n in range(4):
            x, y, z = motions[k, 0, n], motions[k, 1, n], motions[k, 2, n]
            cx, cy, cz = gy * z - gz * y, gz * x - gx * z, gx * y - gy * x
            motions[k, 0, n] += scale * (cx + gy * cz - gz * cy)
            motions[k, 1, n] += scale * (cy + gz * cx - gx * cz)
            motions[k, 2, n] += scale * (cz + gx * cy - gy * cx)
        for axis in range(3):
            motions[k, axis, 3] += PIVOT_MM[axis] + systems[k, 3 + axis, 6]
