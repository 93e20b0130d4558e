"""One matcher under one protocol: fit on the gallery alone, then score the probes."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shface.errors import InputError
from shface.evaluation.bootstrap import ENDS, Estimate, estimates, paired_difference
from shface.evaluation.identification import found_by_rank, ranks
from shface.evaluation.protocols import Split
from shface.evaluation.verification import (
    Roc,
    genuine_and_impostor,
    open_set_roc,
    resampled_rocs,
    roc,
)
from shface.matching.matcher import Matcher, few_scans_each, similarity

# Feature values per block of probes: 80 MB in single precision.
BLOCK_VALUES = 20_000_000


@dataclass(frozen=True, eq=False)
class Trial:
    """A score matrix, with a row per probe and a column per person of its split.

    `stranger_scores` has a row per stranger. `sources` tells which scan each probe is.
    """

    split: Split
    scores: NDArray
    stranger_scores: NDArray | None = None
    sources: tuple[str, ...] = ()

    @cached_property
    def hits(self) -> NDArray:
        """Whether each probe's own person comes first."""
        return ranks(self.scores, self.split.mates) == 1

    @cached_property
    def cmc(self) -> list[Estimate]:
        """The share of probes identified by ranks 1 to 10, with intervals."""
        return estimates(found_by_rank(self.scores, self.split.mates), self.split.mates)

    @property
    def rank1(self) -> Estimate:
        """The first point of the CMC."""
        return self.cmc[0]

    @cached_property
    def roc(self) -> Roc:
        """The ROC of all probe and person pairs, pooled."""
        return roc(*genuine_and_impostor(self.scores, self.split.mates))

    @cached_property
    def eer(self) -> Estimate:
        """The equal error rate, with its interval."""
        rates = resampled_rocs(self.scores, self.split.mates).eer
        return Estimate(self.roc.eer, *np.quantile(rates, ENDS).tolist())

    @cached_property
    def open_set(self) -> Roc:
        """Probes named rightly (`vr`) against strangers given a name (`far`)."""
        if self.stranger_scores is None:
            raise InputError("open-set rates need strangers: probes of people with no gallery scan")
        return open_set_roc(self.scores, self.split.mates, self.stranger_scores)

    def part(self, kept: NDArray) -> Trial:
        """The same gallery, with the probes for which `kept` is true."""
        split = replace(self.split, probes=self.split.probes[kept], mates=self.split.mates[kept])
        sources = tuple(compress(self.sources, kept))
        return replace(self, split=split, scores=self.scores[kept], sources=sources)

    def lead_over(self, other: Trial) -> Estimate:
        """The difference in rank-1 from another trial on the same probes, with its interval."""
        ours, theirs = (each.sources or each.split.probes.tolist() for each in (self, other))
        if ours != theirs:
            raise InputError(
                "a paired comparison needs the same probes in the same order, and these differ; "
                "evaluate both on one data set, under one protocol"
            )
        return paired_difference(self.hits, other.hits, self.split.mates)


def run_trial(classifier: Any, features: NDArray, split: Split) -> Trial:
    """Fit a classifier and score the probes. `features` has a row per scan, NaN if it failed.

    A failed probe is a miss. So is a copy of another scan, and every probe of a person with a
    failed gallery scan.
    """
    failed = np.isnan(features[:, 0])
    lost, probes = failed[split.gallery], np.r_[split.probes, split.strangers]
    usable = ~failed[probes]
    usable[: len(split.mates)] &= ~np.isin(split.mates, split.owners[lost])
    usable[: len(split.mates)] &= ~np.isin(split.probes, [*split.copies])
    scorable, enrolled = np.flatnonzero(usable), np.unique(split.owners[~lost])
    # Probabilities can differ by less than single precision tells apart.
    precision = np.float32 if isinstance(classifier, Matcher) else np.float64
    scores = np.full((len(probes), len(split.people)), -np.inf, precision)
    if len(enrolled) < 2:  # nothing to learn, and most classifiers would refuse
        scores[np.ix_(scorable, enrolled)] = 0
    elif len(scorable):
        with few_scans_each():
            classifier.fit(features[split.gallery[~lost]], split.owners[~lost])
        step = max(1, BLOCK_VALUES // features.shape[1])
        for block in np.split(scorable, range(step, len(scorable), step)):
            scores[np.ix_(block, enrolled)] = similarity(classifier, features[probes[block]])
    known, strangers = np.split(scores, [len(split.probes)])
    return Trial(split, known, strangers if len(strangers) else None)
