"""Are these two the same person? No gallery is needed."""

from dataclasses import dataclass

import numpy as np

from shface.gallery.samples import Scans, best_quality, faces_of
from shface.runtime import one_thread
from shface.settings import DEFAULT_FAR, Units
from shface.tuned.observation import SEEN_CELLS, Quality
from shface.tuned.roster import Roster, recall, sketch, threshold


@dataclass(frozen=True)
class Comparison:
    """Whether two faces are the `same`, which is also its truth value; and both `qualities`."""

    same: bool
    score: float
    threshold: float
    qualities: tuple[Quality, Quality]

    def __bool__(self) -> bool:
        return self.same


def compare(
    first: Scans, second: Scans, far: float = DEFAULT_FAR, units: Units = "auto"
) -> Comparison:
    """Compare two scans, or two lists of scans that each show one person.

    `far` is the share of pairs of different people that may be called the same.
    """
    least, both = threshold(far, people=1), [faces_of(each, units) for each in (first, second)]
    # The better side stands as the enrolled one, so that the order does not matter.
    probe, known = sorted(
        both, key=lambda faces: sum(f.seen[:SEEN_CELLS].sum(dtype=float) for f in faces)
    )
    with one_thread():
        roster = Roster(np.array([sketch(face) for face in known]), np.zeros(len(known), int))
        score = float(roster.scores(probe, recall(lambda _: known))[0])
    return Comparison(score > least, score, least, (best_quality(both[0]), best_quality(both[1])))
