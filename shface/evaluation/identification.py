"""Who is this? The rank of the right answer, and the cumulative match characteristic (CMC)."""

import numpy as np
from numpy.typing import NDArray

TOP_RANKS = np.arange(1, 11)


def ranks(scores: NDArray, mates: NDArray) -> NDArray:
    """Each probe's rank for its own person, whose column is in `mates`.

    A tie or a NaN rival takes the better place. A probe with no score for its own person is
    never found: its rank is infinite.
    """
    own = scores[np.arange(len(mates)), mates]
    return np.where(own > -np.inf, (~(scores < own[:, None])).sum(axis=1), np.inf)


def found_by_rank(scores: NDArray, mates: NDArray) -> NDArray:
    """Whether each probe is identified by ranks 1 to 10. The mean over probes is the CMC."""
    return ranks(scores, mates)[:, None] <= TOP_RANKS


def rivals(scores: NDArray, mates: NDArray) -> NDArray:
    """The column of each probe's best candidate other than its own person."""
    return np.where(np.arange(scores.shape[1]) == mates[:, None], -np.inf, scores).argmax(axis=1)
