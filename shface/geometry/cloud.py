"""Thinning a cloud of points, and describing its shape. Nothing here depends on which way is up."""

import numpy as np
import scipy  # loads spatial on first use
from numpy.typing import NDArray

from shface.geometry.symmetric import FIRST, SECOND, eigenvalues, least_axes
from shface.runtime import in_place

NEIGHBOURS = 9
# An odd number near 2 ** 64 over the golden ratio squared, which spreads near keys far apart.
SCRAMBLE = 0x61C8864680B583EB
# SDs of a flat patch, through it and across it, as shares of its cube.
FLAT_SD, WIDE_SD = 0.016, 0.15


def valid_points(points: NDArray) -> NDArray:
    """The rows of (n, 3) that were measured. Depth cameras mark a gap as (0, 0, 0)."""
    kept = np.empty((len(points), 3))
    return kept[: _keep_valid(points, kept)]


@in_place()
def _keep_valid(points: NDArray, kept: NDArray) -> int:
    count = 0
    for i in range(len(points)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        if 0 < abs(x) + abs(y) + abs(z) < 1e9:
            kept[count, 0], kept[count, 1], kept[count, 2] = x, y, z
            count += 1
    return count


def robust_size(points: NDArray) -> float:
    """The diagonal of the box around all but the outermost points."""
    few = np.sort(points[:: len(points) // 2000 + 1], axis=0)
    return float(np.linalg.norm(few[len(few) * 99 // 100] - few[len(few) // 100]))


def thin(points: NDArray, cell_mm: float) -> NDArray:
    """The mean of the points in each occupied cube, so that equal areas count equally."""
    return cells(points, cell_mm)[0]


def cells(points: NDArray, cell_mm: float) -> tuple[NDArray, NDArray]:
    """Each occupied cube's mean row, which may have more columns than x, y, z; and its count."""
    bits, room = 1 + len(points).bit_length(), len(points) + 1
    table = np.zeros(1 << bits, np.int32), np.empty(room, np.int64)
    means, counts = np.empty((room, points.shape[1])), np.empty(room)
    used = _average(
        np.ascontiguousarray(points, float), float(cell_mm), bits, *table, means, counts
    )
    return means[1 : used + 1].copy(), counts[1 : used + 1].copy()


@in_place()
def _average(
    points: NDArray,
    cell_mm: float,
    bits: int,
    places: NDArray,
    keys: NDArray,
    means: NDArray,
    counts: NDArray,
) -> int:
    """With a hash table of our own: numba's dict is slower, and takes seconds to compile."""
    used = 0
    for i in range(len(points)):
        key = 0
        for axis in range(3):
            key = key << 20 | int(np.floor(points[i, axis] / cell_mm)) & 0xFFFFF
        slot = (key * SCRAMBLE) >> (64 - bits) & len(places) - 1
        while places[slot] and keys[places[slot]] != key:
            slot = (slot + 1) & len(places) - 1
        if not places[slot]:
            used += 1
            places[slot], keys[used], counts[used] = used, key, 0
            for column in range(points.shape[1]):
                means[used, column] = 0
        place = np.uint64(places[slot])
        for column in range(points.shape[1]):
            means[place, column] += points[i, column]
        counts[place] += 1
    for row in range(1, used + 1):
        for column in range(points.shape[1]):
            means[row, column] /= counts[row]
    return used


def within(points: NDArray, centre: NDArray, reach: float) -> NDArray:
    """The rows of (n, 3) that lie nearer than `reach` to a centre."""
    kept = np.empty((len(points), 3))
    return kept[: _keep_within(points, np.array(centre, float), float(reach), kept)]


@in_place()
def _keep_within(points: NDArray, centre: NDArray, reach: float, kept: NDArray) -> int:
    count = 0
    for i in range(len(points)):
        square = 0.0
        for axis in range(3):
            kept[count, axis] = points[i, axis]
            square += (points[i, axis] - centre[axis]) * (points[i, axis] - centre[axis])
        count += square < reach * reach
    return count


def on_flats(points: NDArray, cube: float) -> NDArray:
    """Whether the points in each one's cube lie on a plane, and spread well across it."""
    corners = np.floor(points / cube)
    keys, offsets = corners @ [1, 2**16, 2**32], (points / cube - corners).T
    _, owners, counts = np.unique(keys, return_inverse=True, return_counts=True)
    columns = [*offsets, *(offsets[FIRST] * offsets[SECOND])]
    means = np.array([np.bincount(owners, each) for each in columns]) / counts
    thickness, width, _ = eigenvalues(means[3:] - means[FIRST] * means[SECOND])
    return ((counts >= NEIGHBOURS) & (thickness < FLAT_SD**2) & (width > WIDE_SD**2))[owners]


def surface_normals(points: NDArray, neighbours: int) -> NDArray:
    """The normal of the plane through each point's nearest neighbours, pointing either way."""
    near = points.T.take(scipy.spatial.KDTree(points).query(points, neighbours)[1].T, axis=1)
    near -= near.mean(axis=1, keepdims=True)
    pairs = zip(FIRST, SECOND, strict=True)
    return least_axes(np.array([np.einsum("ij,ij->j", near[a], near[b]) for a, b in pairs]))


def round_spots(points: NDArray, radius: float, most: int) -> tuple[NDArray, NDArray]:
    """The centres of whatever is roughly a ball of this radius, roundest first, and how round.

    Each point votes at that distance along its normal. A wall's votes in any one place come from
    one direction and a pillar's from two, so roundness counts those from the third.
    """
    normals = surface_normals(points, NEIGHBOURS)
    products = normals[:, FIRST] * normals[:, SECOND]
    votes = [np.c_[points + side * radius * normals, products] for side in (1, -1)]
    boxes, counts = cells(np.vstack(votes), radius / 4)
    tree, reach = scipy.spatial.KDTree(boxes[:, :3]), radius / 2
    shares = tree.sparse_distance_matrix(tree, reach, output_type="coo_matrix")
    shares.data = (1 - (shares.data / reach) ** 2) * counts[shares.col]
    totals = (shares @ boxes).T.copy()
    roundness = eigenvalues(totals[3:])[0]
    centres, left = totals[:3] / np.bincount(shares.row, shares.data), roundness.copy()
    chosen: list[np.intp] = []
    while len(chosen) < most and left.max() > 0:
        chosen.append(best := left.argmax())
        left[((centres - centres[:, best, None]) ** 2).sum(axis=0) < (1.6 * radius) ** 2] = 0
    return centres.T[chosen], roundness[chosen]


def off_quadric_mm(points_mm: NDArray) -> float:
    """Roughly, the RMS distance of points from the nearest ball, egg, cylinder or plane."""
    scale = points_mm.std(axis=0).max()
    padded = np.column_stack(
        [(points_mm - points_mm.mean(axis=0)) / scale, np.ones(len(points_mm))]
    )
    first, second = upper = np.triu_indices(4)
    terms, form = padded[:, first] * padded[:, second], np.zeros((4, 4))
    form[upper] = np.linalg.eigh(terms.T @ terms)[1][:, 0]
    slopes = (padded @ (form + form.T))[:, :3]
    return scale * np.sqrt(((terms @ form[upper]) ** 2).sum() / (slopes**2).sum())
