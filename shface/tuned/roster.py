"""Scores: the log of how much likelier two sets of scans are of one person than of two."""

from collections.abc import Callable, Sequence
from functools import lru_cache, reduce

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas

from shface.errors import InputError
from shface.tuned.evidence import (
    COVERED,
    DISTORTED,
    EXPRESSIVE,
    GRIMACING,
    NEUTRAL,
    Evidence,
    Hypothesis,
    cholesky,
    explain,
    likely_hypotheses,
)
from shface.tuned.observation import COVERED_RELIEF, Observation

# A probe's evidence under each hypothesis, with the log odds of that.
Ways = dict[Hypothesis, tuple[Evidence, float]]

# Up to so many people are compared exactly. They are picked by a matrix product over the first
# modes, in which an enrolled face is taken to be known to within this SD.
SHORTLIST, SKETCH_MODES, SKETCH_SD = 6, 80, 0.4
# The quick score is not out by this much.
HOPELESS_NATS = 20
SHORTLISTING = (DISTORTED, EXPRESSIVE, COVERED)
# Raised with any change to the code that moves a sketch, so that galleries make theirs again.
SKETCH_VERSION = 2
# A scan with more noise tells too little from the nose or the rim alone.
SHARP_MM = 1.0
# Under this rough score, a probe is nobody with a calm face.
CALM_MATCH = 25
REMEMBERED_PEOPLE = 512
# One sensor repeats its errors, so any number of scans counts for no more than this many.
INDEPENDENT_SCANS = 3
# Two people may share an oddity, such as spectacles or a wrong scale, of this SD in every mode.
ODDITY_SD = 2.4
# A score loses this share of what such an oddity would explain, and all of it beyond so much.
ODD_SHARE, USUAL_ODDITY_NATS = 0.25, 8
# Smoothing leaves the first modes and shrinks the rest. Two scans that both lack detail agree on it
# for nothing, beyond these log odds.
COARSE_MODES, SMOOTHED_SD, BLAND_ODDS = 20, 0.5, 5
# A part of the face may rank people, but names one only by this much more.
PART_DOUBT = 6
# Faces vary about the gallery's own mean, towards which the average face counts as so many people.
PRIOR_PEOPLE = 4
# The prior is only roughly that of real faces, and its errors add up over all that two scans
# measure. So a score loses this share of their shared information beyond so much.
DOUBT, TRUSTED_NATS = 0.32, 10
# Against one person, a stranger scores over `STRANGER_SCORE + TAIL * t` with probability exp(-t).
STRANGER_SCORE, TAIL = -9.4, 2.6
# The rival in each score takes up part of a gallery's growth. Past the size at which that was
# measured on real people, it is not relied on.
GROWTH, MEASURED_PEOPLE = 1.0, 31
# In development, no two scans of one person scored under this on every half of the face.
UNLIKE_SCORE = -6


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


def differ_everywhere(first: Observation, second: Observation) -> bool:
    """Whether two scans are surely of two people. A hand or a grimace leaves some half alike."""
    halves = [DISTORTED._replace(part=part) for part in ("upper", "lower", "left", "right")]
    pairs = zip(explain(first, halves), explain(second, halves), strict=True)
    return all(_ratios([a], [b]).item() < UNLIKE_SCORE for a, b in pairs)


class Roster:
    """Enrolled people, ready to be compared with probes. It learns nothing from the probes.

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
        self._mean = self._sketches.sum(axis=0, dtype=float) / (len(sums) + PRIOR_PEOPLE)

    def scores(self, probe: Sequence[Observation], enrolled: Callable[[int], Evidence]) -> NDArray:
        """Each person's score for one or more scans of one face. `enrolled` is from `recall`."""
        ways, rough = self._explained(probe)
        listed = _shortlist(rough)
        people, (explained, logs) = [enrolled(n) for n in listed], zip(*ways.values(), strict=True)
        ratios = _ratios(explained, people)
        exact = np.logaddexp.reduce(weighted := ratios + np.c_[logs - np.logaddexp.reduce(logs)])
        # The rest keep their rough order, on the shortlist's scale and behind it.
        scores = rough + min(np.median(exact - rough[listed]), exact.min() - rough[listed[-1]])
        scores[listed] = exact
        way, best = at = np.unravel_index(weighted.argmax(), weighted.shape)
        scores += self._sober_ratio(explained[way], people[best]) - ratios[at]
        scores -= PART_DOUBT * ([*ways][way] in GRIMACING)
        # The alternative to a person is a stranger, or else their best rival.
        second, first = np.sort(np.r_[-np.inf, scores[listed]])[-2:]
        scores -= np.logaddexp(0, np.where(scores == first, second, first))
        return scores - DOUBT * max(_shared_nats(explained[way], people[best]) - TRUSTED_NATS, 0)

    def _explained(self, probe: Sequence[Observation]) -> tuple[Ways, NDArray]:
        """The ways to explain a probe that suit its scans, and each person's rough score."""
        typical = sorted(probe, key=lambda face: face.quality.relief)[len(probe) // 2].quality
        ways = _as_probe(probe, likely_hypotheses(typical))
        rough = {each: self._rough(*ways[each]) for each in SHORTLISTING}
        if typical.noise_mm < SHARP_MM and rough[DISTORTED].max() < CALM_MATCH:
            ways |= _as_probe(probe, GRIMACING)
            rough |= {each: self._rough(*ways[each]) for each in GRIMACING}
        return ways, np.logaddexp.reduce([*rough.values()])

    def _sober_ratio(self, first: Evidence, second: Evidence) -> float:
        """The ratio, without what both faces share with the whole gallery, or by an oddity."""
        bland = max(min(_blandness(first), _blandness(second)) - BLAND_ODDS, 0)
        mean = np.pad(self._mean, (0, len(first.vector) - SKETCH_MODES))
        first, second = first.about(mean), second.about(mean)
        together = first.plus(second).log_marginal()
        odd = max(together - _with_oddity(first, second), 0)
        ratio = together - first.log_marginal() - second.log_marginal()
        return ratio - bland - max(ODD_SHARE * odd, odd - USUAL_ODDITY_NATS)

    def _rough(self, probe: Evidence, log_odds: float) -> NDArray:
        """The log ratio, if each person's face were their sketch, give or take a fixed doubt."""
        doubt = np.where(np.arange(len(probe.vector)) < SKETCH_MODES, SKETCH_SD, 1)
        information, vector = probe.blurred(doubt)
        # Through a triangular root, the product costs half as much.
        root = cholesky(information[:SKETCH_MODES, :SKETCH_MODES], plus=1e-6)
        whitened = blas.strmm(1, root, self._sketches.T, lower=True, trans_a=True)
        linear = self._sketches @ vector[:SKETCH_MODES].astype(np.float32)
        quadratic = np.einsum("ij,ij->j", whitened, whitened)
        constant = probe.scaled(doubt).log_marginal() - probe.log_marginal() + log_odds
        return linear - quadratic / 2 + constant


def recall(scans_of: Callable[[int], Sequence[Observation]]) -> Callable[[int], Evidence]:
    """Works out a person's evidence when they are first shortlisted, and remembers it."""
    return lru_cache(REMEMBERED_PEOPLE)(lambda person: _as_enrolled(scans_of(person)))


def _shortlist(rough: NDArray) -> list[int]:
    """The likeliest people, best first: two, and more as long as they are in the running."""
    least = np.partition(rough, -(count := min(SHORTLIST, len(rough))))[-count]
    best = sorted(np.flatnonzero(rough >= least).tolist(), key=lambda n: -rough[n])[:count]
    return best[:2] + [n for n in best[2:] if rough[n] > rough[best[0]] - HOPELESS_NATS]


def _as_enrolled(faces: Sequence[Observation]) -> Evidence:
    ways = [COVERED if face.quality.relief < COVERED_RELIEF else NEUTRAL for face in faces]
    scans = (explain(face, [way])[0] for face, way in zip(faces, ways, strict=True))
    return _discounted(reduce(Evidence.plus, scans), len(faces))


def _as_probe(faces: Sequence[Observation], odds: dict[Hypothesis, float]) -> Ways:
    totals = explain(faces[0], odds)
    for face in faces[1:]:  # summed as they come, as a film has hundreds
        totals = [*map(Evidence.plus, totals, explain(face, odds), strict=True)]
    found = zip(odds.items(), totals, strict=True)
    return {way: (_discounted(total, len(faces)), log_odds) for (way, log_odds), total in found}


def _ratios(first: Sequence[Evidence], second: Sequence[Evidence]) -> NDArray:
    """The log likelihood ratio of one person against two, for each of the first with each other."""
    alone = np.add.outer(*([each.log_marginal() for each in side] for side in (first, second)))
    return np.array([[a.plus(b).log_marginal() for b in second] for a in first]) - alone


def _discounted(total: Evidence, scans: int) -> Evidence:
    share = min(1, INDEPENDENT_SCANS / scans)
    return Evidence(share * total.information, share * total.vector)


def _shared_nats(first: Evidence, second: Evidence) -> float:
    """How much two scans could tell about each other: the ratio if both were the average face."""
    return _ratios(*([each._replace(vector=0 * each.vector)] for each in (first, second))).item()


def _blandness(face: Evidence) -> float:
    """The log of how much better a scan is explained if its detail has been smoothed away."""
    sd = np.where(np.arange(len(face.vector)) < COARSE_MODES, 1, SMOOTHED_SD)
    return face.scaled(sd).log_marginal() - face.log_marginal()


def _with_oddity(first: Evidence, second: Evidence) -> float:
    """The ratio, short of each scan's own marginal, if both faces may be odd in the same way.

    Then it is no sign of one person that both are far from the average: only their likeness is.
    """
    one = first.plus(second).scaled(np.hypot(1, ODDITY_SD))
    two = first.blurred(1).plus(second.blurred(1)).scaled(ODDITY_SD)
    return one.log_marginal() - two.log_marginal()
