"""Comparing `tuned` coefficients: fixed linear maps, then scores that adapt to the gallery."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

from shface.errors import InputError
from shface.facemodel.template import ASSETS, Arrays

# The gallery's mean and spread count for as much as the package's at this many scans.
PRIOR_SCANS = 10
# Only directions in which the gallery varies this many times more than on average are damped.
WHITENING_FLOOR = 2.0
# Until the gallery says otherwise, a stranger's cosine is taken to be this large (RMS).
PRIOR_COSINE, PRIOR_PEOPLE = 0.3, 3
# Fewer people than this cannot stand in for strangers.
FEWEST_TO_CALIBRATE, ENOUGH_TO_CALIBRATE = 10, 200
# A cautious mean and SD of a stranger's score against one person, and its growth with more.
LONE_MEAN, LONE_SD, GROWTH_POWER = 0.75, 0.45, 0.2
# The SD of the logarithm of strangers' best scores, and how many people's worth that guess is.
PRIOR_LOG_SD, PRIOR_STRANGERS = 0.19, 30


@dataclass(frozen=True, eq=False)
class Metric(Arrays):
    """Several views of a face, each a linear map that damps what changes between scans.

    The columns of `projection` are the views side by side, and `view_sizes` their widths.
    """

    projection: NDArray
    view_sizes: NDArray

    @cached_property
    def _matrix(self) -> NDArray:
        return self.projection.astype(np.float32)

    def embed(self, values: NDArray) -> NDArray:
        """Map coefficients (n, k). Those of a lower Lmax than the metric's use what they have."""
        if (count := values.shape[-1]) > len(self.projection):
            raise InputError(
                f"the tuned method reads {len(self.projection):,} coefficients, and would ignore "
                f"the rest of these {count:,}; encode with the tuned preset's own lmax"
            )
        return values @ self._matrix[:count]

    def views(self, embeddings: NDArray) -> list[NDArray]:
        return np.split(embeddings, np.cumsum(self.view_sizes)[:-1], axis=-1)


@cache
def builtin_metric() -> Metric:
    """The metric that ships with the package; `make template` rebuilds it."""
    return Metric.from_bytes((ASSETS / "metric.npz").read_bytes())


class _View:
    """One view of the gallery, centred and partly whitened by the gallery itself."""

    def __init__(self, scans: NDArray, people: NDArray, adapt: bool) -> None:
        self.centre, self.whitening = np.zeros_like(scans[0]), None
        if adapt:
            self.centre = scans.sum(axis=0) / np.float32(len(scans) + PRIOR_SCANS)
            centred = scans - self.centre
            variances, axes = np.linalg.eigh(centred.T @ centred)
            trusted = variances * (len(scans) / (len(scans) + PRIOR_SCANS))
            self.whitening = axes / np.sqrt(trusted + WHITENING_FLOOR * variances.mean() + 1e-12)
        order = np.argsort(people, kind="stable")
        firsts = np.flatnonzero(np.diff(people[order], prepend=-1))
        self.people = _unit(np.add.reduceat(self._directions(scans[order]), firsts))

    def _directions(self, scans: NDArray) -> NDArray:
        centred = scans - self.centre
        return _unit(centred if self.whitening is None else centred @ self.whitening)

    def cosines(self, probes: NDArray) -> NDArray:
        return self._directions(probes) @ self.people.T


def _unit(vectors: NDArray) -> NDArray:
    return vectors / np.sqrt(np.einsum("ij,ij->i", vectors, vectors) + 1e-30)[:, None]


class Roster:
    """Enrolled people, ready to be compared with probes. It never learns from a probe.

    Parameters
    ----------
    embeddings : array of shape (scans, d)
        From `metric.embed`.
    people : int array of shape (scans,)
        Whose each scan is. Scores come in the order of these numbers.
    adapt
        Whether to centre, whiten and normalise by the gallery.
    """

    def __init__(
        self, embeddings: NDArray, people: NDArray, metric: Metric, adapt: bool = True
    ) -> None:
        self._embeddings, self._people = embeddings, people
        self._metric, self._adapt = metric, adapt
        self._views = [_View(view, people, adapt) for view in metric.views(embeddings)]

    def scores(self, embeddings: NDArray) -> NDArray:
        """How far each person stands out for each probe, of shape (probes, people).

        Each view's cosine is divided by the probe's typical cosine with everybody else. Their
        root mean square lets the views that an expression has spared speak loudest.
        """
        total = np.zeros((len(embeddings), len(self._views[0].people)), np.float32)
        for view, probes in zip(self._views, self._metric.views(embeddings), strict=True):
            cosines = view.cosines(probes)
            if self._adapt:
                squares = cosines**2
                others = (
                    squares.sum(axis=1, keepdims=True) + PRIOR_PEOPLE * PRIOR_COSINE**2 - squares
                )
                cosines *= np.sqrt((total.shape[1] - 1 + PRIOR_PEOPLE) / others)
            total += np.maximum(cosines, 0) ** 2
        return np.sqrt(total / len(self._views))

    def threshold(self, far: float) -> float:
        """The score that a stranger's best candidate exceeds with probability about `far`.

        Enrolled people are held out in turn and searched for among the rest, as strangers. A
        log-normal curve through their best scores gives the threshold, which Student's t widens
        for a small gallery. Under ten people, a fixed and cautious curve is used instead.
        """
        if not 0 < far < 1:
            raise InputError(f"far must be a fraction between 0 and 1, such as 0.01; got {far}")
        if (count := len(self._views[0].people)) < FEWEST_TO_CALIBRATE:
            return float(max(LONE_MEAN - LONE_SD * ndtri(far), 0) * count**GROWTH_POWER)
        logs = self._log_stranger_scores
        freedom = len(logs) - 1 + PRIOR_STRANGERS
        variance = (len(logs) * logs.var() + PRIOR_STRANGERS * PRIOR_LOG_SD**2) / freedom
        spread = np.sqrt(variance * (1 + 1 / len(logs)))
        return float(np.exp(logs.mean() - spread * stdtrit(freedom, far)))

    @cached_property
    def _log_stranger_scores(self) -> NDArray:
        """Each held-out person's best score among the others, from their first scan."""
        _, firsts, numbers = np.unique(self._people, return_index=True, return_inverse=True)
        folds = max(FEWEST_TO_CALIBRATE, len(firsts) // ENOUGH_TO_CALIBRATE)
        best: list[float] = []
        for fold in range(folds):
            kept = numbers % folds != fold
            rest = Roster(self._embeddings[kept], numbers[kept], self._metric, self._adapt)
            best.extend(rest.scores(self._embeddings[firsts[fold::folds]]).max(axis=1))
            if len(best) >= ENOUGH_TO_CALIBRATE:
                break
        return np.log(np.maximum(best, 0.1))
