"""What a gallery answers, and how scores become a name."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from shface.tuned.observation import Quality
from shface.tuned.roster import threshold

CANDIDATES = 5


@dataclass(frozen=True)
class Candidate:
    """An enrolled person's `name`, and a `score`: higher is more alike."""

    name: str
    score: float


@dataclass(frozen=True)
class Identification:
    """The `match`, or None; the best few `candidates`; and the `threshold` a match must exceed.

    `quality` is the probe's, and says whether there were other faces.
    """

    match: str | None
    candidates: list[Candidate]
    threshold: float
    quality: Quality


@dataclass(frozen=True)
class Verification:
    """Whether a claim was `accepted`, which is also its truth value, and the claim's `score`."""

    accepted: bool
    score: float
    threshold: float
    quality: Quality

    def __bool__(self) -> bool:
        return self.accepted


def decide(names: list[str], scores: NDArray, far: float, quality: Quality) -> Identification:
    """The best person is named only above the threshold, and never on a tie."""
    least = threshold(far, len(names))
    best = np.argpartition(-scores, min(CANDIDATES, len(scores)) - 1)[:CANDIDATES]
    first, *others = candidates = [
        Candidate(names[at], float(scores[at])) for at in best[np.argsort(-scores[best])]
    ]
    is_clear = first.score > max([least, *(other.score for other in others)])
    return Identification(first.name if is_clear else None, candidates, least, quality)
