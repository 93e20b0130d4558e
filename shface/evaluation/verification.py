"""Is this who they claim to be? The ROC, and the error rates read from it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shface.evaluation.bootstrap import resamples
from shface.evaluation.identification import ranks

# Past this many genuine scores, an interval is read from a sample of them as thresholds.
MOST_THRESHOLDS = 400


class Roc(NamedTuple):
    """The corners of a ROC curve, from the strictest threshold to the laxest.

    `far` is the share of impostor claims accepted, and `vr` the share of genuine ones. With a row
    of each per curve, it is several curves, and each rate is an array.
    """

    far: NDArray
    vr: NDArray

    @property
    def eer(self) -> Any:
        """The rate at which both errors are equal, interpolated between thresholds."""
        excess = self.far - (1 - self.vr)
        after = (excess <= 0).sum(axis=-1, keepdims=True)
        sides = np.concatenate([after - 1, after], axis=-1).clip(0, excess.shape[-1] - 1)
        (low, high), (first, second) = (
            np.take_along_axis(each, sides, axis=-1).T for each in (excess, self.far)
        )
        return _plain(first - low * (second - first) / np.where(high > low, high - low, 1))

    def vr_at(self, far: float) -> Any:
        """The best verification rate of any threshold that stays within `far`."""
        return _plain(self.vr.max(axis=-1, where=self.far <= far, initial=0))


def _plain(rates: NDArray) -> Any:
    return rates if np.ndim(rates) else float(rates)


# Then nothing shows that any impostor would be stopped.
NOTHING_COMPARED = Roc(np.ones(1), np.zeros(1))


def genuine_and_impostor(scores: NDArray, mates: NDArray) -> tuple[NDArray, NDArray]:
    """Pool a score matrix. A comparison never made is a genuine claim lost, not a fraud stopped."""
    own = np.arange(scores.shape[1]) == mates[:, None]
    return scores[own], scores[~own & (scores != -np.inf)]


def roc(genuine: NDArray, impostor: NDArray) -> Roc:
    """Sweep the threshold. A NaN is always rejected if genuine, and always accepted if not."""
    if not len(impostor):
        return NOTHING_COMPARED
    false, true = _accepted(genuine, impostor, np.unique(genuine[genuine > -np.inf])[::-1])
    return Roc(false / len(impostor), true / len(genuine))


def open_set_roc(scores: NDArray, mates: NDArray, stranger_scores: NDArray) -> Roc:
    """As `far`, the share of strangers given a name; as `vr`, that of probes given their own."""
    own = np.where(ranks(scores, mates) == 1, scores[np.arange(len(mates)), mates], -np.inf)
    best = stranger_scores.max(axis=1)
    return roc(own, best[best != -np.inf])


def resampled_rocs(scores: NDArray, mates: NDArray) -> Roc:
    """A curve for each resample of the people who have probes, for intervals."""
    own = scores[np.arange(len(mates)), mates]
    thresholds = np.unique(own[own > -np.inf])
    if len(thresholds) > MOST_THRESHOLDS:
        # Closest together among the lowest genuine scores, where a small EER lies.
        places = np.linspace(0, 1, MOST_THRESHOLDS) ** 2 * (len(thresholds) - 1)
        thresholds = np.unique(thresholds[places.round().astype(int)])
    people, probes = np.unique(mates, return_counts=True)
    claims = (genuine_and_impostor(scores[mates == n], mates[mates == n]) for n in people)
    counts = np.array([_accepted(*each, thresholds[::-1]) for each in claims], float)
    draws = resamples(len(people))
    false, true = draws @ counts[:, 0], draws @ counts[:, 1] / (draws @ probes)[:, None]
    compared = false[:, -1:]  # with none, a curve is `NOTHING_COMPARED`
    return Roc(np.where(compared, false / compared.clip(1), 1), np.where(compared, true, 0))


def _accepted(genuine: NDArray, impostor: NDArray, thresholds: NDArray) -> tuple[NDArray, NDArray]:
    """The numbers of false and of true accepts, at each corner of the curve."""

    def passing(scores: NDArray) -> NDArray:
        """How many scores are over each threshold, then how many reach it. NaN sorts highest."""
        ordered = np.sort(scores)
        below = [np.searchsorted(ordered, thresholds, side) for side in ("right", "left")]
        return len(ordered) - np.column_stack(below).ravel()

    scored = genuine[genuine > -np.inf]
    return (
        np.concatenate([[np.isnan(impostor).sum()], passing(impostor), [len(impostor)]]),
        np.concatenate([[0], passing(scored), [len(scored)]]),
    )
