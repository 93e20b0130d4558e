"""The `tuned` method as a scikit-learn estimator, and a plain one on local patches."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from shface.facemodel import chart
from shface.matching.matcher import Matcher
from shface.matching.metric import Metric, Roster, builtin_metric
from shface.sphere.coefficients import Coefficients, lmax_of
from shface.sphere.transform import grid, synthesise

PATCH_RADIUS_DEG = 20
PATCH_COLATITUDES_DEG, PATCH_LONGITUDES_DEG = (55, 80, 105, 130), (40, 65, 90, 115, 140)


class TunedMatcher(Matcher):
    """Cosine scores between the coefficients of the `residual` mapping.

    Parameters
    ----------
    whiten
        Compare through the package's metric: six views of the face, each of which damps what
        expression, pose and noise change.
    adapt
        Centre and whiten by the gallery, and normalise each probe's scores against it.
    """

    def __init__(self, whiten: bool = True, adapt: bool = True) -> None:
        self.whiten = whiten
        self.adapt = adapt

    def _learn(self, rows: NDArray, owners: NDArray) -> None:
        self.metric_ = builtin_metric() if self.whiten else _unchanged()
        self.roster_ = Roster(self.metric_.embed(rows), owners, self.metric_, self.adapt)

    def _compare(self, rows: NDArray) -> NDArray:
        return self.roster_.scores(self.metric_.embed(rows))


class PatchMatcher(TunedMatcher):
    """Cosines between twenty overlapping patches of the residual, each without its own tilt."""

    def __init__(self) -> None:
        pass

    def _learn(self, rows: NDArray, owners: NDArray) -> None:
        self.metric_ = _patches()
        self.roster_ = Roster(self.metric_.embed(rows), owners, self.metric_, adapt=False)


def _unchanged() -> Metric:
    count = len(builtin_metric().projection)
    return Metric(np.eye(count, dtype=np.float32), np.array([count]))


@cache
def _patches() -> Metric:
    units = _unchanged().projection
    nodes = grid(lmax_of(units))
    directions = nodes.directions.reshape(-1, 3)
    harmonics = np.array([synthesise(Coefficients(unit), nodes).ravel() for unit in units], "f4")
    centres = chart.directions(np.radians(PATCH_COLATITUDES_DEG), np.radians(PATCH_LONGITUDES_DEG))
    views = []
    for centre in centres.reshape(-1, 3):
        inside = directions @ centre > np.cos(np.radians(PATCH_RADIUS_DEG))
        tilts = np.linalg.qr(directions[inside].astype(np.float32))[0]
        views.append(harmonics[:, inside] - harmonics[:, inside] @ tilts @ tilts.T)
    return Metric(np.hstack(views), np.array([view.shape[1] for view in views]))
