"""The `tuned` method as a scikit-learn estimator."""

import numpy as np
from numpy.typing import NDArray

from shface.matching.features import whole_degrees
from shface.matching.matcher import Matcher
from shface.runtime import one_thread
from shface.tuned.calibration import observed
from shface.tuned.observation import SEEN_SIZE, Observation
from shface.tuned.roster import Roster, recall, sketch


class TunedMatcher(Matcher):
    """The log likelihood ratio of one person against two, from coefficients of the `tuned` preset.

    Parameters
    ----------
    seen
        Whether each row goes on with its scan's `seen`, as `evaluate` gives it. If not, the
        coefficients are taken for those of a complete, frontal scan.
    """

    def __init__(self, seen: bool = False) -> None:
        self.seen = seen

    def _learn(self, rows: NDArray, owners: NDArray) -> None:
        with one_thread():
            self.faces_, self.owners_ = self._faces(rows.copy()), owners
            self.roster_ = Roster(np.array([sketch(face) for face in self.faces_]), owners)

    def _compare(self, rows: NDArray) -> NDArray:
        enrolled = recall(lambda n: [self.faces_[at] for at in np.flatnonzero(self.owners_ == n)])
        with one_thread():
            return np.array([self.roster_.scores([face], enrolled) for face in self._faces(rows)])

    def _faces(self, rows: NDArray) -> list[Observation]:
        if not self.seen:
            return [observed(row) for row in whole_degrees(rows)]
        return [observed(Observation(row[:-SEEN_SIZE], row[-SEEN_SIZE:])) for row in rows]
