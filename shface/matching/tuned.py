"""The `tuned` method as a scikit-learn estimator."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from numpy.typing import NDArray

from shface.matching.features import whole_degrees
from shface.matching.matcher import Matcher
from shface.runtime import one_thread
from shface.tuned.calibration import observed
from shface.tuned.observation import SEEN_SIZE, Observation
from shface.tuned.roster import Roster, recall, sketch

# Starting a process costs about as much as scoring this many probes.
FEWEST_PER_JOB = 200


class TunedMatcher(Matcher):
    """The log likelihood ratio of one person against two, from coefficients of the `tuned` preset.

    Parameters
    ----------
    seen
        Whether each row goes on with its scan's `seen`, as `evaluate` gives it. If not, the
        coefficients are taken for those of a complete, frontal scan.
    n_jobs
        The number of processes that share out many scans, as in scikit-learn. Scores are the same.
    """

    def __init__(self, seen: bool = False, n_jobs: int | None = None) -> None:
        self.seen = seen
        self.n_jobs = n_jobs

    def _learn(self, rows: NDArray, owners: NDArray) -> None:
        self.faces_, self.owners_ = self._faces(rows.copy()), owners
        self.roster_ = Roster(self._shared_out(_sketches, self.faces_), owners)

    def _compare(self, rows: NDArray) -> NDArray:
        return self._shared_out(self._scores, self._faces(rows))

    def _scores(self, probes: list[Observation]) -> NDArray:
        enrolled = recall(lambda n: [self.faces_[at] for at in np.flatnonzero(self.owners_ == n)])
        with one_thread():
            return np.array([self.roster_.scores([face], enrolled) for face in probes])

    def _faces(self, rows: NDArray) -> list[Observation]:
        if self.seen:
            return [observed(Observation(row[:-SEEN_SIZE], row[-SEEN_SIZE:])) for row in rows]
        with one_thread():
            return [observed(row) for row in whole_degrees(rows)]

    def _shared_out(self, function: Callable, faces: list[Observation]) -> NDArray:
        """In long runs, as neighbouring probes mostly recall the same people."""
        jobs = max(min(effective_n_jobs(self.n_jobs), len(faces) // FEWEST_PER_JOB), 1)
        ends = np.linspace(0, len(faces), jobs + 1).astype(int)
        return np.vstack(Parallel(jobs)(delayed(function)(faces[a:b]) for a, b in pairwise(ends)))


def _sketches(faces: list[Observation]) -> NDArray:
    with one_thread():
        return np.array([sketch(face) for face in faces])
