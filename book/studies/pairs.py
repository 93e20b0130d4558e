"""A few faces at a time: distances within sets of four, and the pair that is confused most."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import NDArray
from sklearn.model_selection import LeaveOneOut

from book.plots import faces
from book.studies.bench import Bench, Verdict
from shface.evaluation.identification import confusions
from shface.evaluation.protocols import Split
from shface.evaluation.trial import Trial
from shface.evaluation.verification import genuine_and_impostor
from shface.matching.methods import make_matcher
from shface.pipeline import registered_face

# The three distances that the thesis tabulates, and their tables.
TABLES = {"sht-euc": "4.1", "sht-maha": "4.3", "psd-euc": "4.5"}
RANDOM_SETS = 2000


def scans_of(split: Split, person: int) -> NDArray:
    """A person's scans, as positions in the data set."""
    return np.r_[split.gallery[split.owners == person], split.probes[split.mates == person]]


def sets_of_four(split: Split) -> NDArray:
    """Random sets as in Figure 4.43: two scans of one person, then one each of two others."""
    random = np.random.default_rng(0)
    scans, who = np.r_[split.gallery, split.probes], np.r_[split.owners, split.mates]
    counts = np.bincount(who)
    scans, starts = scans[np.argsort(who, kind="stable")], np.cumsum(counts) - counts
    people = random.random((RANDOM_SETS, len(counts))).argsort()[:, [0, 0, 1, 2]]
    chosen = random.integers(counts[people])
    own = counts[people[:, 0]]
    chosen[:, 1] = (chosen[:, 0] + random.integers(1, own)) % own
    return scans[starts[people] + chosen]


def all_distances(matcher: Any, values: NDArray, split: Split) -> NDArray:
    """Between every two scans, with the gallery's statistics; NaN where either failed."""
    usable = ~np.isnan(values[:, 0])
    enrolled = usable[split.gallery]
    distances = np.full((len(values),) * 2, np.nan)
    if enrolled.sum() > 1:
        matcher.fit(values[split.gallery[enrolled]], split.owners[enrolled])
        if matcher.informed_:
            distances[np.ix_(usable, usable)] = matcher.distances(values[usable])
    return distances


def closest_share(matcher: Any, values: NDArray, split: Split) -> float:
    """The share of sets in which the genuine pair is closer than each of the other five."""
    sets, (first, second) = sets_of_four(split), np.triu_indices(4, 1)
    six = all_distances(matcher, values, split)[sets[:, first], sets[:, second]]
    return float(np.mean(six[:, 0] < six[:, 1:].min(axis=1)))


def four_faces(bench: Bench) -> tuple[NDArray, dict[str, NDArray]]:
    """Usable scans of the first three people, as in Figure 4.43, and their distance tables."""
    values, split = bench.values(), bench.splits["T1"]
    own = (scans_of(split, person) for person in range(len(split.people)))
    one, two, three = [scans for scans in own if not np.isnan(values[scans[:2], 0]).any()][:3]
    four = np.r_[one[:2], two[0], three[0]]
    gallery = split.gallery[~np.isnan(values[split.gallery, 0])]
    fitted = {name: make_matcher(name).fit(values[gallery], gallery) for name in TABLES}
    return four, {name: matcher.distances(values[four]) for name, matcher in fitted.items()}


def portraits(bench: Bench, scans: Mapping[str, int]) -> list[go.Figure]:
    """Registered faces, by title and position in the data set."""
    records, settings = bench.dataset.records, bench.chapter.settings
    return [
        faces.portrait(
            registered_face(records[at].load(), settings).xyz,
            title,
            centre=(0, 10, -20),
            reach=90,
            rotation=faces.view(turn_deg=20),
        )
        for title, at in scans.items()
    ]


def confusion_counts(trial: Trial, far: float) -> pd.DataFrame:
    """Genuine and impostor claims accepted and rejected, at the best threshold within `far`."""
    claims = np.array([len(each) for each in genuine_and_impostor(trial.scores, trial.split.mates)])
    allowed = trial.roc.far[trial.roc.far <= far].max(initial=0)
    accepted = (claims * [trial.roc.vr_at(far), allowed]).round().astype(int)
    counts = pd.DataFrame([accepted, claims - accepted], columns=["genuine", "impostor"])
    return counts.set_axis(["accepted", "rejected"]).reset_index(names="claim")


def same_person_is_closer(shares: dict[str, float]) -> Verdict:
    measured = ", ".join(f"{share:.0%} by {name.upper()}" for name, share in shares.items())
    return Verdict(min(shares.values()) >= 0.8, f"the genuine pair is closest in {measured}")


def most_confused(trial: Trial) -> tuple[tuple[int, int], int]:
    """The two people most often taken for each other, and how often. Ties go to the nearer pair."""
    mates, people = trial.split.mates, len(trial.split.people)
    counts, nearest = confusions(trial.scores, mates), np.full((people, people), -np.inf)
    np.maximum.at(nearest, mates, trial.scores)
    first, second = np.triu_indices(people, 1)
    both_ways = (counts + counts.T)[first, second]
    best = np.lexsort([np.maximum(nearest, nearest.T)[first, second], both_ways])[-1]
    return (first[best], second[best]), int(both_ways[best])


def scans_of_pair(trial: Trial, values: NDArray) -> tuple[NDArray, NDArray]:
    """The usable scans of the most confused pair, and who is in each (0 or 1)."""
    scans = [scans_of(trial.split, person) for person in most_confused(trial)[0]]
    who, both = np.repeat([0, 1], list(map(len, scans))), np.concatenate(scans)
    usable = ~np.isnan(values[both, 0])
    return both[usable], who[usable]


def positions(matcher: Any, rows: NDArray, who: NDArray, scans: NDArray) -> NDArray:
    """Where `scans` fall on an axis fitted to `rows`, in units of the rows' mean margin."""
    scale = np.abs(matcher.fit(rows, who).decision_function(rows)[:, -1]).mean()
    return matcher.decision_function(scans)[:, -1] / (scale or 1)


def left_out_positions(matcher: Any, rows: NDArray, who: NDArray) -> NDArray:
    """Each scan's position on the axis fitted to all the others."""
    folds = LeaveOneOut().split(rows)
    return np.concatenate([positions(matcher, rows[a], who[a], rows[b]) for a, b in folds])


def wrong_side(at: NDArray, who: NDArray) -> int:
    """How many scans are not on their own side of the boundary."""
    return int(np.sum(at * (2 * who - 1) <= 0))


def lda_separates(matcher: Any, values: NDArray, trial: Trial) -> Verdict:
    times = most_confused(trial)[1]
    if not times:
        return Verdict(None, "SHT-EUC confused nobody")
    scans, who = scans_of_pair(trial, values)
    if np.bincount(who, minlength=2).min() < 3:
        return Verdict(None, "the most confused pair has under three usable scans each")
    errors = wrong_side(left_out_positions(matcher, values[scans], who), who)
    measured = (
        f"SHT-EUC confuses the pair in {times} of their probes, and leave-one-out LDA "
        f"misplaces {errors} of their {len(scans)} scans"
    )
    return Verdict(errors == 0, measured)
