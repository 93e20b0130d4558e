"""The `tuned` method as a scikit-learn estimator."""

import numpy as np
from numpy.typing import NDArray

from shface.matching.matcher import Matcher
from shface.matching.metric import Metric, Roster, builtin_metric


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
        self.metric_ = builtin_metric() if self.whiten else unchanged_metric()
        self.roster_ = Roster(self.metric_.embed(rows), owners, self.metric_, self.adapt)

    def _compare(self, rows: NDArray) -> NDArray:
        return self.roster_.scores(self.metric_.embed(rows))


def unchanged_metric() -> Metric:
    """One view, which is the coefficients as they are."""
    count = len(builtin_metric().projection)
    return Metric(np.eye(count, dtype=np.float32), np.array([count]))
