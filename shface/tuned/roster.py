"""Scores: the log of how much likelier two sets of scans are of one person than of two."""

from collections.abc import Callable, Sequence
from functools import lru_cache, reduce

import numpy as np
from numpy.typing import NDArray

from shface.errors import InputError
from shface.tuned.evidence import COVERED, NEUTRAL, Evidence, explain, likely_hypotheses
from shface.tuned.observation import COVERED_RELIEF, Observation

# A person's evidence, and its log marginal.
Enrolled = tuple[Evidence, float]

# So many people are compared exactly. They are picked by a matrix product over the first modes,
# in which an enrolled face is taken to be known to within this SD.
SHORTLIST, SKETCH_MODES, SKETCH_SD = 6, 80, 0.4
REMEMBERED_PEOPLE = 512
# One sensor repeats its errors, so any number of scans counts for no more than this many.
INDEPENDENT_SCANS = 3
# Two people may share an oddity, such as spectacles or a wrong scale, of this SD in every mode.
ODDITY_SD = 1.7
# The prior is only roughly that of real faces, and its errors add up over all that two scans
# measure. So a score loses this share of their shared information beyond so much.
DOUBT, TRUSTED_NATS = 0.62, 31
# Against one person, a stranger scores over `STRANGER_SCORE + TAIL * t` with probability exp(-t).
STRANGER_SCORE, TAIL = -8.9, 2.6
# The rival in each score takes up part of a gallery's growth. Past the size at which that was
# measured on real people, it is not relied on.
GROWTH, MEASURED_PEOPLE = 1.4, 31


def sketch(face: Observation) -> NDArray:
    """The few numbers by which an enrolled scan is shortlisted."""
    return _as_enrolled([face]).most_probable()[:SKETCH_MODES].astype("<f4")


def threshold(far: float, people: int) -> float:
    """The score that a stranger's best candidate exceeds with probability about `far`."""
    if not 0 < far < 1:
        raise InputError(f"far must be a fraction between 0 and 1, such as 0.01; got {far}")
    measured = min(people, MEASURED_PEOPLE)
    return float(
        STRANGER_SCORE + GROWTH * np.log(measured) + TAIL * np.log(people / measured / far)
    )


class Roster:
    """Enrolled people, ready to be compared with probes. It learns nothing from either.

    Parameters
    ----------
    sketches : array of shape (scans, SKETCH_MODES)
        From `sketch`.
    people : int array of shape (scans,)
        Whose each scan is, counting from 0.
    """

    def __init__(self, sketches: NDArray, people: NDArray) -> None:
        sums = np.zeros((people.max() + 1, SKETCH_MODES), np.float32)
        np.add.at(sums, people, sketches)
        self._sketches = sums / np.bincount(people).astype(np.float32)[:, None]

    def scores(self, probe: Sequence[Observation], enrolled: Callable[[int], Enrolled]) -> NDArray:
        """Each person's score for one or more scans of one face. `enrolled` is from `recall`."""
        explained, logs = _as_probe(probe)
        rough = np.logaddexp.reduce(
            [self._rough(e) + log for e, log in zip(explained, logs, strict=True)]
        )
        listed = np.argsort(-rough, kind="stable")[:SHORTLIST].tolist()
        people, alone = [enrolled(n) for n in listed], [each.log_marginal() for each in explained]
        ratios = (
            np.array(
                [
                    [each.plus(known).log_marginal() - own for known, own in people]
                    for each in explained
                ]
            )
            - np.c_[alone]
        )
        exact = np.logaddexp.reduce(ratios + np.c_[logs])
        # The rest keep their rough order, on the shortlist's scale and behind it.
        scores = rough + min(np.median(exact - rough[listed]), exact.min() - rough[listed[-1]])
        scores[listed] = exact
        way, best = np.unravel_index((ratios + np.c_[logs]).argmax(), ratios.shape)
        with_oddity = (
            _ratio_with_oddity(explained[way], people[best][0]) - alone[way] - people[best][1]
        )
        scores -= max(ratios[way, best] - with_oddity, 0)
        # The alternative to a person is a stranger, or else their best rival.
        second, first = np.sort(np.r_[-np.inf, scores[listed]])[-2:]
        scores -= np.logaddexp(0, np.where(scores == first, second, first))
        return scores - DOUBT * max(_shared_nats(explained[way], people[best][0]) - TRUSTED_NATS, 0)

    def _rough(self, probe: Evidence) -> NDArray:
        """The log ratio, if each person's face were their sketch, give or take a fixed doubt."""
        doubt = np.where(np.arange(len(probe.vector)) < SKETCH_MODES, SKETCH_SD, 1)
        information, vector = probe.blurred(doubt)
        curvature = information[:SKETCH_MODES, :SKETCH_MODES].astype(np.float32)
        slopes = vector[:SKETCH_MODES].astype(np.float32) - self._sketches @ curvature / 2
        return np.vecdot(self._sketches, slopes) + (
            probe.scaled(doubt).log_marginal() - probe.log_marginal()
        )


def recall(scans_of: Callable[[int], Sequence[Observation]]) -> Callable[[int], Enrolled]:
    """Works out a person's evidence when they are first shortlisted, and remembers it."""

    @lru_cache(REMEMBERED_PEOPLE)
    def enrolled(person: int) -> Enrolled:
        evidence = _as_enrolled(scans_of(person))
        return evidence, evidence.log_marginal()

    return enrolled


def _as_enrolled(faces: Sequence[Observation]) -> Evidence:
    ways = [COVERED if face.quality.relief < COVERED_RELIEF else NEUTRAL for face in faces]
    return _together([explain(face, [way])[0] for face, way in zip(faces, ways, strict=True)])


def _as_probe(faces: Sequence[Observation]) -> tuple[list[Evidence], list[float]]:
    """The evidence under each hypothesis that suits the scans' median relief, and its log odds."""
    typical = sorted(faces, key=lambda face: face.quality.relief)[len(faces) // 2]
    ways = likely_hypotheses(typical.quality)
    explained = zip(*(explain(face, ways) for face in faces), strict=True)
    return [_together(each) for each in explained], list(ways.values())


def _together(scans: Sequence[Evidence]) -> Evidence:
    information, vector = reduce(Evidence.plus, scans)
    share = min(1, INDEPENDENT_SCANS / len(scans))
    return Evidence(share * information, share * vector)


def _shared_nats(first: Evidence, second: Evidence) -> float:
    """How much two scans could tell about each other: the ratio if both were the average face."""
    a, b = (each._replace(vector=0 * each.vector) for each in (first, second))
    return a.plus(b).log_marginal() - a.log_marginal() - b.log_marginal()


def _ratio_with_oddity(first: Evidence, second: Evidence) -> float:
    """The ratio, short of each scan's own marginal, if both faces may be odd in the same way.

    Then it is no sign of one person that both are far from the average: only their likeness is.
    """
    one = first.plus(second).scaled(np.hypot(1, ODDITY_SD))
    two = first.blurred(1).plus(second.blurred(1)).scaled(ODDITY_SD)
    return one.log_marginal() - two.log_marginal()
