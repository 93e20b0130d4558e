"""What a classifier sees of a face's coefficients."""

from collections.abc import Callable
from math import isqrt

import numpy as np
from numpy.typing import NDArray

from shface.sphere.coefficients import fold, psd


def whole_degrees(rows: NDArray) -> NDArray:
    """An estimator must take rows of any length, so a last degree that is cut short gets zeros."""
    missing = (isqrt(rows.shape[1] - 1) + 1) ** 2 - rows.shape[1]
    return np.pad(rows, [(0, 0), (0, missing)]) if missing else rows


def _to_degree_30(rows: NDArray) -> NDArray:
    return rows[:, : 31**2]


def _folded(rows: NDArray) -> NDArray:
    return fold(whole_degrees(rows))


def _power(rows: NDArray) -> NDArray:
    return psd(whole_degrees(rows)).astype(np.float64)


def _power_from_degree_1(rows: NDArray) -> NDArray:
    return _power(rows)[:, 1:]


def _log_power(rows: NDArray) -> NDArray:
    return np.log(_power(rows) + np.finfo(np.float32).tiny)


FEATURES: dict[str, Callable[[NDArray], NDArray]] = {
    "sht": np.asarray,
    "sht-to-30": _to_degree_30,
    "folded": _folded,
    "psd": _power,
    "psd-from-1": _power_from_degree_1,
    "log-psd": _log_power,
}
