"""Thinning a cloud of points, and describing its shape. Nothing here depends on which way is up."""

import numpy as np
import scipy  # loads spatial on first use
from numpy.typing import NDArray

from shface.runtime import compiled

NEIGHBOURS = 9
# An odd number near 2 ** 64 over the golden ratio squared, which spreads near keys far apart.
SCRAMBLE = 0x61C8864680B583EB
# SDs of a flat patch, through it and across it, as shares of its cube.
FLAT_SD, WIDE_SD = 0.016, 0.15


def valid_points(points: NDArray) -> NDArray:
    """The rows of (n, 3) that were measured. Depth cameras mark a gap as (0, 0, 0)."""
    with np.errstate(invalid="ignore", over="ignore"):
        size = np.abs(points) @ np.ones(3, points.dtype)
    return points.compress((size > 0) & (size < 1e9), axis=0).astype(float, copy=False)


def robust_size(points: NDArray) -> float:
    """The diagonal of the box around all but the outermost points."""
    few = np.sort(points[:: len(points) // 2000 + 1], axis=0)
    return float(np.linalg.norm(few[len(few) * 99 // 100] - few[len(few) // 100]))


def thin(points: NDArray, cell_mm: float) -> NDArray:
    """The mean of the points in each occupied cube, so that equal areas count equally."""
    return cells(points, cell_mm)[0]


@compiled()
def cells(points: NDArray, cell_mm: float) -> tuple[NDArray, NDArray]:
    """Each occupied cube's mean row, which may have more columns than x, y, z; and its count."""
    # A hash table of our own: numba's dict takes three times as long, and seconds to compile.
    bits = 1 + int(np.log2(len(points) + 1) + 1)
    places, keys = np.zeros(1 << bits, np.int32), np.empty(len(points) + 1, np.int64)
    sums, count = np.empty((len(points) + 1, points.shape[1] + 1)), 0
    for i in range(len(points)):
        key = 0
        for axis in range(3):
            key = key << 20 | int(np.floor(points[i, axis] / cell_mm)) & 0xFFFFF
        slot = (key * SCRAMBLE) >> (64 - bits) & len(places) - 1
        while places[slot] and keys[places[slot]] != key:
            slot = (slot + 1) & len(places) - 1
        if not places[slot]:
            count += 1
            places[slot], keys[count] = count, key
            for column in range(sums.shape[1]):
                sums[count, column] = 0
        for column in range(points.shape[1]):
            sums[places[slot], column] += points[i, column]
        sums[places[slot], -1] += 1
    means, counts = np.empty((count, points.shape[1])), np.empty(count)
    for place in range(count):
        counts[place] = sums[place + 1, -1]
        for column in range(points.shape[1]):
            means[place, column] = sums[place + 1, column] / counts[place]
    return means, counts


@compiled()
def within(points: NDArray, centre: NDArray, reach: float) -> NDArray:
    """The rows of (n, 3) that lie nearer than `reach` to a centre."""
    kept, count = np.empty((len(points), 3)), 0
    for i in range(len(points)):
        square = 0.0
        for axis in range(3):
            kept[count, axis] = points[i, axis]
            square += (points[i, axis] - centre[axis]) ** 2
        count += square < reach**2
    return kept[:count]


def on_flats(points: NDArray, cube: float) -> NDArray:
    """Whether the points in each one's cube lie on a plane, and spread well across it."""
    corners = np.floor(points / cube)
    keys, offsets = corners @ [1, 2**16, 2**32], points / cube - corners
    _, owners, counts = np.unique(keys, return_inverse=True, return_counts=True)
    full = np.flatnonzero(counts >= NEIGHBOURS)
    columns = [*offsets.T, *(a * b for a in offsets.T for b in offsets.T)]
    means = np.transpose([np.bincount(owners, each)[full] / counts[full] for each in columns])
    centres, products = means[:, :3], means[:, 3:].reshape(-1, 3, 3)
    thickness, width, _ = np.linalg.eigvalsh(products - centres[:, :, None] * centres[:, None]).T
    return np.isin(owners, full[(thickness < FLAT_SD**2) & (width > WIDE_SD**2)])


def surface_normals(points: NDArray, neighbours: int) -> NDArray:
    """The normal of the plane through each point's nearest neighbours, pointing either way."""
    near = points[scipy.spatial.KDTree(points).query(points, neighbours)[1]]
    near -= near.mean(axis=1, keepdims=True)
    return np.linalg.eigh(near.mT @ near)[1][..., 0].copy()


def round_spots(points: NDArray, radius: float, most: int) -> tuple[NDArray, NDArray]:
    """The centres of whatever is roughly a ball of this radius, roundest first, and how round.

    Each point votes at that distance along its normal. A wall's votes in any one place come from
    one direction and a pillar's from two, so roundness counts those from the third.
    """
    normals = surface_normals(points, NEIGHBOURS)
    products = (normals[:, :, None] * normals[:, None]).reshape(-1, 9)
    votes = [np.c_[points + side * radius * normals, products] for side in (1, -1)]
    boxes, counts = cells(np.vstack(votes), radius / 4)
    tree, reach = scipy.spatial.KDTree(boxes[:, :3]), radius / 2
    shares = tree.sparse_distance_matrix(tree, reach, output_type="coo_matrix")
    shares.data = (1 - (shares.data / reach) ** 2) * counts[shares.col]
    totals = shares @ boxes
    roundness = np.linalg.eigvalsh(totals[:, 3:].reshape(-1, 3, 3))[:, 0]
    centres, left = totals[:, :3] / np.asarray(shares.sum(axis=1)), roundness.copy()
    chosen: list[np.intp] = []
    while len(chosen) < most and left.max() > 0:
        chosen.append(best := left.argmax())
        left[np.linalg.norm(centres - centres[best], axis=1) < 1.6 * radius] = 0
    return centres[chosen], roundness[chosen]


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
