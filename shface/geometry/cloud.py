"""Thinning a cloud of points, and describing its shape. Nothing here depends on which way is up."""

import numpy as np
from numba import njit
from numpy.typing import NDArray


def valid_points(points: NDArray) -> NDArray:
    """The rows of (n, 3) that were measured. Depth cameras mark a gap as (0, 0, 0)."""
    with np.errstate(invalid="ignore", over="ignore"):
        size = np.abs(points) @ np.ones(3, points.dtype)
    return points.compress((size > 0) & (size < 1e9), axis=0).astype(float, copy=False)


@njit(cache=True, nogil=True)
def thin(points: NDArray, cell_mm: float) -> NDArray:
    """The mean of the points in each occupied cube, so that equal areas count equally."""
    places = {-1: 0}  # the key -1 never occurs; it gives numba the types
    sums = np.zeros((len(points), 4))
    previous, place = -1, 0
    for i in range(len(points)):
        key = 0
        for axis in range(3):
            key = key << 20 | int(np.floor(points[i, axis] / cell_mm)) & 0xFFFFF
        if key != previous:
            if key not in places:
                places[key] = len(places) - 1
            previous, place = key, places[key]
        for axis in range(3):
            sums[place, axis] += points[i, axis]
        sums[place, 3] += 1
    return sums[: len(places) - 1, :3] / sums[: len(places) - 1, 3:]


def bumps(points: NDArray, reach_mm: float, most: int) -> tuple[NDArray, NDArray]:
    """The points that stand furthest out of the plane of their neighbours, and which way."""
    points = points[np.argsort(points[:, np.ptp(points, axis=0).argmax()], kind="stable")]
    counts, offsets, spreads = _neighbourhoods(points, reach_mm, np.ptp(points, axis=0).argmax())
    likely = (counts > 15) & (np.linalg.norm(offsets, axis=1) > reach_mm / 10)
    points, offsets = points[likely], offsets[likely]
    normals = np.linalg.eigh(spreads[likely])[1][..., 0]
    heights = -(offsets * normals).sum(axis=1)
    # A point on the scan's rim is far from its neighbours' mean too, but sideways.
    sideways = np.linalg.norm(offsets + heights[:, None] * normals, axis=1)
    prominence = np.abs(heights) - sideways / 2
    chosen: list[int] = []
    while len(chosen) < most and len(points) and prominence.max() > reach_mm / 20:
        chosen.append(best := prominence.argmax())
        prominence[((points - points[best]) ** 2).sum(axis=1) < (reach_mm / 3) ** 2] = 0
    return points[chosen], normals[chosen] * np.sign(heights[chosen, None])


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


@njit(cache=True, nogil=True, fastmath=True)
def _neighbourhoods(points: NDArray, reach: float, axis: int) -> tuple[NDArray, NDArray, NDArray]:
    """Count, mean offset and covariance of each point's neighbours; `axis` must be sorted."""
    counts, offsets = np.zeros(len(points)), np.zeros((len(points), 3))
    spreads = np.zeros((len(points), 3, 3))
    firsts = np.searchsorted(points[:, axis], points[:, axis] - reach)
    lasts = np.searchsorted(points[:, axis], points[:, axis] + reach, side="right")
    for i in range(len(points)):
        n = sx = sy = sz = xx = yy = zz = xy = xz = yz = 0.0
        for j in range(firsts[i], lasts[i]):
            x = points[j, 0] - points[i, 0]
            y = points[j, 1] - points[i, 1]
            z = points[j, 2] - points[i, 2]
            if x * x + y * y + z * z < reach * reach:
                n, sx, sy, sz = n + 1, sx + x, sy + y, sz + z
                xx, yy, zz = xx + x * x, yy + y * y, zz + z * z
                xy, xz, yz = xy + x * y, xz + x * z, yz + y * z
        counts[i], mean = n, (sx / n, sy / n, sz / n)
        products = ((xx, xy, xz), (xy, yy, yz), (xz, yz, zz))
        for a in range(3):
            offsets[i, a] = mean[a]
            for b in range(3):
                spreads[i, a, b] = products[a][b] / n - mean[a] * mean[b]
    return counts, offsets, spreads
