"""A criterion as clauses, each a measurement against a threshold; and how sure its verdict is.

A measurement that has resamples is an array: its own value first, and then theirs.
"""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shface.evaluation.bootstrap import ENDS, RESAMPLES, Estimate, resamples

RELATIONS = {
    "over": operator.gt,
    "at least": operator.ge,
    "under": operator.lt,
    "at most": operator.le,
}
WORDS = {True: "holds", False: "fails", None: "not judged"}
# Values are rounded, so that 0.9 - 0.8 reaches 0.1.
FIGURES = 9


@dataclass(frozen=True)
class Clause:
    """`what` was `measured`, and must stand in a `relation` to the `threshold`.

    Besides the `RELATIONS`, there are `within`, which takes two thresholds, and `clearly over`,
    which the whole interval must be.
    """

    what: str
    measured: Any
    relation: str
    threshold: Any
    spec: str = ".3f"

    @property
    def estimate(self) -> Estimate:
        """The value and its 95% interval, whose ends are NaN if it has no resamples."""
        if isinstance(self.measured, Estimate):
            return self.measured
        values = np.atleast_1d(self.measured).astype(float)
        known = values[1:][np.isfinite(values[1:])]
        return Estimate(values[0], *(np.quantile(known, ENDS) if len(known) else [np.nan] * 2))

    @property
    def passed(self) -> bool:
        value, low, _ = self.estimate
        return self._admits(low if self.relation == "clearly over" else value)

    @property
    def is_within_noise(self) -> bool:
        """Whether the interval holds both values that would pass and values that would not."""
        _, low, high = self.estimate
        tried = [low, high, np.clip(np.mean(self.threshold), low, high)]
        return len(set(map(self._admits, tried))) == 2

    def __str__(self) -> str:
        estimate = self.estimate
        shown = format(estimate if np.isfinite(estimate.low) else estimate.value, self.spec)
        limits = " to ".join(format(each, self.spec) for each in np.atleast_1d(self.threshold))
        return f"{self.what} is {shown}, and must be {self.relation} {limits}"

    def _admits(self, value: float) -> bool:
        value = float(f"{value:.{FIGURES}g}")
        if self.relation == "within":
            return bool(self.threshold[0] <= value <= self.threshold[1])
        return bool(RELATIONS[self.relation.removeprefix("clearly ")](value, self.threshold))


@dataclass(frozen=True)
class Verdict:
    """A claim's clauses, and a `note` on them. With no clause, or not `enough` data, it is open."""

    clauses: Sequence[Clause] = ()
    note: str = ""
    enough: bool = True

    @property
    def passed(self) -> bool | None:
        return all(each.passed for each in self.clauses) if self.clauses and self.enough else None

    @property
    def margin(self) -> str:
        """`clear`, `within noise` or `in part`; nothing if it is open."""
        if self.passed is None:
            return ""
        failed = [each for each in self.clauses if not each.passed]
        # One doubtful clause makes a pass doubtful, and one sure clause makes a failure sure.
        if (all if failed else any)(each.is_within_noise for each in failed or self.clauses):
            return "within noise"
        return "in part" if 0 < len(failed) < len(self.clauses) else "clear"

    @property
    def measured(self) -> str:
        return "; ".join(filter(None, [*map(str, self.clauses), self.note]))


def with_intervals(criterion: Callable[[Any], Verdict], found: Any, resampled: Sequence) -> Verdict:
    """The verdict on what was `found`, with each clause measured again on every resample."""
    verdict = criterion(found)
    others = [clauses for each in resampled if (clauses := criterion(each).clauses)]
    clauses = [
        replace(clause, measured=[clause.measured, *(other[n].measured for other in others)])
        for n, clause in enumerate(verdict.clauses)
    ]
    return replace(verdict, clauses=clauses)


def redrawn(values: ArrayLike) -> NDArray:
    """One value per person as a row, above the same for each resample of those people."""
    count = np.shape(values)[0]
    draws = np.random.default_rng(0).integers(count, size=(RESAMPLES, count))
    return np.asarray(values)[np.vstack([np.arange(count), draws])]


def median(values: ArrayLike) -> NDArray:
    """The median of one value per person, with its resamples."""
    return np.median(redrawn(values), axis=1)


def scan_weights(subjects: ArrayLike) -> NDArray:
    """How often each scan counts: a row of ones, and a row for each resample of the people."""
    people, person = np.unique(subjects, return_inverse=True)
    return np.vstack([np.ones(len(people)), resamples(len(people))])[:, person]
