"""Sliding a cloud onto the average head from many starts at once, and describing each result."""

import numpy as np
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
    _settle(points, normals, motions, skin, nearest, slack, counts, np.empty((6, 7)), np.empty(7))
    return counts


@in_place(fastmath=True)
def _settle(
    points: NDArray,
    normals: NDArray,
    motions: NDArray,
    skin: NDArray,
    nearest: NDArray,
    slack: NDArray,
    counts: NDArray,
    system: NDArray,
    row: NDArray,
) -> None:
    for k in range(len(motions)):
        motion = motions[k]
        for step in range(len(slack)):
            system.fill(0)
            for i in range(len(points)):
                x, y, z = _turned(motion, points, i)
                x, y, z = x + motion[0, 3], y + motion[1, 3], z + motion[2, 3]
                a, b, c = (
                    (x - LOW_MM[0]) / CUBE_MM,
                    (y - LOW_MM[1]) / CUBE_MM,
                    (z - LOW_MM[2]) / CUBE_MM,
                )
                if not (0 <= a < CUBES[0] and 0 <= b < CUBES[1] and 0 <= c < CUBES[2]):
                    continue
                at, facing = nearest[int(a), int(b), int(c)], _turned(motion, normals, i)
                gap = _dot((x, y, z), skin, at, NORMAL) - skin[at, OFFSET]
                allowed = skin[at, UNDER_MM if gap < 0 else OVER_MM] * slack[step]
                near = 1 / (1 + gap * gap / (4 * allowed * allowed)) ** 2
                cosine = _dot(facing, skin, at, NORMAL)
                if step == len(slack) - 1:
                    first = int(skin[at, REGION]) * COUNTS
                    counts[k, first + _GAP_BINS[int(min(max(gap + 64, 0), 127))]] += 1
                    counts[k, first + COUNTS - 2] += near * cosine**8
                    counts[k, first + COUNTS - 1] += (
                        near * _dot(facing, skin, at, BLUNT_NORMAL) ** 8
                    )
                    continue
                x, y, z = x - PIVOT_MM[0], y - PIVOT_MM[1], z - PIVOT_MM[2]
                nx, ny, nz = skin[at, 0], skin[at, 1], skin[at, 2]
                row[0], row[1], row[2] = y * nz - z * ny, z * nx - x * nz, x * ny - y * nx
                row[3], row[4], row[5], row[6] = nx, ny, nz, -gap
                weight = skin[at, PULL] * near * (cosine / allowed) ** 2
                for m in range(6):
                    for n in range(m, 7):
                        system[m, n] += weight * row[m] * row[n]
            if step < len(slack) - 1:
                _move(motion, system)


@inlined
def _turned(motion: NDArray, vectors: NDArray, i: int) -> tuple[float, float, float]:
    vector = vectors[i, 0], vectors[i, 1], vectors[i, 2]
    return _dot(vector, motion, 0, 0), _dot(vector, motion, 1, 0), _dot(vector, motion, 2, 0)


@inlined
def _dot(vector: tuple, table: NDArray, row: int, first: int) -> float:
    x, y, z = vector
    return x * table[row, first] + y * table[row, first + 1] + z * table[row, first + 2]


@inlined
def _move(motion: NDArray, system: NDArray) -> None:
    """Solve the upper triangle of the normal equations: LAPACK's call costs more than the work."""
    for m in range(6):
        system[m, m] += DAMPING[m]
        for n in range(m + 1, 6):
            for column in range(n, 7):
                system[n, column] -= system[m, n] / system[m, m] * system[m, column]
    for m in range(5, -1, -1):
        for n in range(m + 1, 6):
            system[m, 6] -= system[m, n] * system[n, 6]
        system[m, 6] /= system[m, m]
    # Cayley's form of the turn, which stays a true rotation.
    gx, gy, gz = system[0, 6] / 2, system[1, 6] / 2, system[2, 6] / 2
    scale = 2 / (1 + gx * gx + gy * gy + gz * gz)
    for axis in range(3):
        motion[axis, 3] -= PIVOT_MM[axis]
    for n in range(4):
        x, y, z = motion[0, n], motion[1, n], motion[2, n]
        cx, cy, cz = gy * z - gz * y, gz * x - gx * z, gx * y - gy * x
        motion[0, n] += scale * (cx + gy * cz - gz * cy)
        motion[1, n] += scale * (cy + gz * cx - gx * cz)
        motion[2, n] += scale * (cz + gx * cy - gy * cx)
    for axis in range(3):
        motion[axis, 3] += PIVOT_MM[axis] + system[3 + axis, 6]
