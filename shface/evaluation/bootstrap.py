"""95% intervals that resample people, as the probes of one person succeed or fail together."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

RESAMPLES, ENDS = 2000, (0.025, 0.975)


class Estimate(NamedTuple):
    """A measured value, and its 95% interval."""

    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})"


@lru_cache(maxsize=4)
def resamples(people: int) -> NDArray:
    """How often each person (columns) is drawn in each resample. Always the same draws."""
    chances = np.full(people, 1 / people)
    return np.random.default_rng(0).multinomial(people, chances, RESAMPLES).astype(float)


def estimates(outcomes: ArrayLike, mates: NDArray) -> list[Estimate]:
    """The mean of each column of `outcomes`, which has a row per probe."""
    people, person, probes = np.unique(mates, return_inverse=True, return_counts=True)
    outcomes = np.asarray(outcomes, float).reshape(len(mates), -1)
    totals = np.zeros((len(people), outcomes.shape[1]))
    np.add.at(totals, person, outcomes)
    draws = resamples(len(people))
    low, high = np.quantile(draws @ totals / (draws @ probes)[:, None], ENDS, axis=0)
    return [Estimate(*row) for row in np.c_[outcomes.mean(axis=0), low, high].tolist()]


def paired_difference(first: ArrayLike, second: ArrayLike, mates: NDArray) -> Estimate:
    """The lead of one method over another on the same probes. It "beats" it if `low` is over 0."""
    return estimates(np.subtract(first, second, dtype=float), mates)[0]
