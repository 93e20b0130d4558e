"""Gap filling, spike removal and smoothing (thesis §4.2.1 and §4.2.2)."""

import numpy as np
from numpy.typing import NDArray

from shface.runtime import compiled, inlined
from shface.scan import Scan
from shface.settings import Settings

FAR_BEHIND_MM = -1e9


def clean(scan: Scan, settings: Settings) -> Scan:
    """Fill gaps, remove spikes and smooth a located scan. Its pixel landmarks follow."""
    assert scan.landmarks is not None
    xyz = _despiked(fill_gaps(scan.xyz, settings.fill), settings.spike_mm, settings.fill)
    if settings.smoothing == "none":
        return Scan(xyz, scan.landmarks)
    xyz = smooth(xyz)
    # A smoothed pixel sits at the centre of the four that made it.
    return Scan(xyz, np.clip(scan.landmarks - 0.5, 0, np.array(xyz.shape[1::-1]) - 1))


def fill_gaps(xyz: NDArray, fill: str = "rows") -> NDArray:
    """Interpolate linearly between valid pixels: rows first, or the mean of both orders."""
    return _filled(xyz.astype(np.float64, order="C"), fill)


def remove_spikes(xyz: NDArray, spike_mm: float, fill: str = "rows") -> NDArray:
    """Delete points too far from the median depth of their 3 by 3 pixels, and refill them."""
    return _despiked(xyz.astype(np.float64, order="C"), spike_mm, fill)


@compiled()
def smooth(xyz: NDArray) -> NDArray:
    """Average each 2 by 2 block; its four pixels are equally far from its centre."""
    blocks = np.empty((xyz.shape[0] - 1, xyz.shape[1] - 1, 3))
    for row in range(len(blocks)):
        above, below, means = xyz[row].ravel(), xyz[row + 1].ravel(), blocks[row].ravel()
        for at in range(len(means)):
            means[at] = ((above[at] + below[at]) + (above[at + 3] + below[at + 3])) / 4
    return blocks


def _despiked(xyz: NDArray, spike_mm: float, fill: str) -> NDArray:
    """Like `_filled`, this overwrites its points."""
    deviation = _deviation_from_median(_padded_depth(xyz))
    # A coarse sensor's depth steps are not spikes, so stay above what is common in this scan.
    common = deviation[::3, ::3][np.isfinite(xyz[::3, ::3, 2])]
    common = np.sort(common[common < -FAR_BEHIND_MM / 2])
    threshold = max(spike_mm, 2.5 * common[len(common) * 9 // 10]) if len(common) else spike_mm
    xyz.reshape(-1, 3)[np.flatnonzero(deviation > threshold)] = np.nan
    return _filled(xyz, fill)


def _filled(xyz: NDArray, fill: str) -> NDArray:
    other = fill_gaps(xyz.swapaxes(0, 1)).swapaxes(0, 1) if fill == "bilinear" else None
    _fill_rows_then_columns(xyz)
    # A pixel that only one order reaches takes that one's value.
    return xyz if other is None else np.add(np.fmin(xyz, other), np.fmax(xyz, other), order="C") / 2


@compiled()
def _fill_rows_then_columns(xyz: NDArray) -> None:
    """Both passes go through the pixels in the order of memory."""
    rows, cols = xyz.shape[:2]
    flat, lasts = xyz.reshape(-1, 3), np.empty(cols, np.int64)
    for step in (1, cols):
        lasts[:] = -1
        for row in range(rows):
            last = -1
            for col in range(cols):
                if np.isnan(xyz[row, col, 2]):
                    continue
                end = row * cols + col
                start = last if step == 1 else lasts[col]
                last = lasts[col] = end
                if start < 0 or end - start == step:
                    continue
                span = (end - start) // step
                for back in range(1, span):
                    for axis in range(3):
                        change = flat[start, axis] - flat[end, axis]
                        flat[end - back * step, axis] = flat[end, axis] + change * back / span


@compiled()
def _padded_depth(xyz: NDArray) -> NDArray:
    rows, cols = xyz.shape[:2]
    padded = np.empty((rows + 2, cols + 2))
    for row in range(rows + 2):
        for col in range(cols + 2):
            depth = xyz[min(max(row - 1, 0), rows - 1), min(max(col - 1, 0), cols - 1), 2]
            padded[row, col] = depth if depth > FAR_BEHIND_MM else FAR_BEHIND_MM
    return padded


@compiled(fastmath=True)
def _deviation_from_median(padded: NDArray) -> NDArray:
    rows, cols = padded.shape[0] - 2, padded.shape[1] - 2
    deviation = np.empty((rows, cols))
    low, middle, high = np.empty(cols + 2), np.empty(cols + 2), np.empty(cols + 2)
    for row in range(rows):
        # With each column of three sorted, the median of nine needs no branch.
        for col in range(cols + 2):
            a, b, c = padded[row, col], padded[row + 1, col], padded[row + 2, col]
            low[col], middle[col], high[col] = min(a, b, c), _median(a, b, c), max(a, b, c)
        for col in range(cols):
            median = _median(
                max(low[col], low[col + 1], low[col + 2]),
                _median(middle[col], middle[col + 1], middle[col + 2]),
                min(high[col], high[col + 1], high[col + 2]),
            )
            deviation[row, col] = abs(padded[row + 1, col + 1] - median)
    return deviation


@inlined
def _median(a: float, b: float, c: float) -> float:
    return max(min(a, b), min(max(a, b), c))
