"""The recognition experiment run again with one thing changed, and its claims judged again."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, cpu_count, delayed, parallel_config
from numpy.typing import NDArray

from book.studies import pairs, ranking
from book.studies.bench import Bench, Verdict
from book.studies.encodings import values_under, with_best_landmarks
from shface.datasets.dataset import Dataset
from shface.evaluation.trial import Trial, run_trial
from shface.experiment.run import cmc_table, plan, verification_table
from shface.matching.features import FEATURES
from shface.matching.methods import THESIS, make_matcher

Readings = Mapping[str, Mapping[str, Any]]

# The panel's coefficients are in memory under this many settings at once.
TOGETHER = 5
LANDMARK_ERRORS_MM = (0, 0.5, 1, 2, 4)
PCA_3D, NOSE_ANGLE = "R7 pitch by 3D PCA", "R7 fixed nose angle"
NARROW_BAND, WIDE_BAND = "R12 2.5° band", "R12 10° band"
SCAN_READINGS: Readings = {
    "R5 wide crop": {"crop_width": 1.0},
    "R6 keep deep points": {"max_depth_mm": 10_000},
    PCA_3D: {"pitch": "pca-3d"},
    NOSE_ANGLE: {"pitch": "nose-angle"},
    "R10 true ellipsoid": {"base": "ellipsoid"},
    NARROW_BAND: {"band_deg": 2.5},
    WIDE_BAND: {"band_deg": 10},
    "R12 cubic band": {"stitch": "cubic"},
}


def _both(family: str, **parameters: Any) -> Readings:
    return {f"sht-{family}": parameters, f"psd-{family}": parameters}


MATCHER_READINGS: Mapping[str, Readings] = {
    "R19 L1 distance": {"sht-euc": {"metric": "manhattan"}},
    "R20 L2 distance": {"psd-euc": {"metric": "euclidean"}},
    "R20 log PSD": {"psd-euc": {"features": "log-psd"}},
    "R20 without l = 0": {"psd-euc": {"features": "psd-from-1"}},
    "R21 PCA whitening": _both("maha", whitening="pca"),
    "R21 l up to 30": {"sht-maha": {"features": "sht-to-30"}},
    "R22 signed coefficients": dict.fromkeys(["sht-lda", "sht-svm"], {"features": "sht"}),
    "R23 Fisherface axes": _both("lda", projection="fisherface"),
    "R23 nearest mean": _both("lda", classifier="nearest-mean"),
    "R23 one-vs-all": _both("lda", classifier="one-vs-all"),
    "R24 linear kernel": _both("svm", kernel="linear"),
    "R24 C = 100": _both("svm", C=100),
    "R24 one-vs-one": _both("svm", one_vs_one=True),
}


@dataclass(frozen=True, eq=False)
class Outcome:
    """One run of the eight methods: their trials, and the evidence for C21 and C31."""

    bench: Bench
    trials: dict[tuple[str, str], Trial]
    closest: dict[str, float]
    pair: Verdict

    def score(self, method: str = "sht-euc") -> Trial:
        """A method's trial in the protocol that claims are measured in."""
        return self.trials[self.bench.protocol, method]

    @cached_property
    def passed(self) -> dict[str, bool | None]:
        """Each claim about these methods: None where the data is too small."""
        cmc = cmc_table(self.trials)
        judged: dict[str, tuple[Verdict, Sequence[str]]] = {
            "C21": (pairs.same_person_is_closer(self.closest), ["T1"]),
            **{id: ranking.judge(id, cmc) for id in ranking.CLAIMS},
            "C31": (self.pair, ["T2"]),
            "C32": (ranking.eers_are_in_order(verification_table(self.trials)), ["T4"]),
        }
        enough = self.bench.enough
        return {id: each.passed if enough(needs) else None for id, (each, needs) in judged.items()}

    def changes_from(self, other: "Outcome") -> str:
        """The verdicts that differ from another run's, in words."""
        flips = [
            f"{id} {'holds' if passed else 'fails'}"
            for id, passed in self.passed.items()
            if {passed, other.passed[id]} == {True, False}
        ]
        return ", ".join(flips) or "none"


class Study(NamedTuple):
    """The `whole` data by default, and every run on its panel."""

    whole: Outcome
    default: Outcome
    by_error: dict[float, Outcome]
    by_scan: dict[str, Outcome]
    by_matcher: dict[str, Outcome]


def study(bench: Bench) -> Study:
    """Every run. Landmark errors are added to the true landmarks, if the scans are simulated."""
    panel, settings, scheduler = bench.panel, bench.chapter.settings, bench.chapter.scheduler
    whole, values = run(bench, bench.values()), panel.values()
    default = run(panel, values)

    def each(keys: Iterable, arguments: Iterable[tuple]) -> dict:
        # A worker per core already fills the machine; threads on top would only spin.
        with parallel_config("loky", inner_max_num_threads=1):
            outcomes = Parallel(min(cpu_count(), TOGETHER), batch_size=1)(
                delayed(run)(panel, *each) for each in arguments
            )
        return dict(zip(keys, outcomes, strict=True))

    def encoded(dataset: Dataset, changes: Mapping[Any, Mapping[str, Any]]) -> dict:
        outcomes: dict[Any, Outcome] = {}
        for keys in np.array_split(np.array(list(changes)), -(-len(changes) // TOGETHER)):
            group = [settings.replace(**changes[key]) for key in keys.tolist()]
            outcomes |= each(keys.tolist(), zip(values_under(dataset, group, scheduler)))
        return outcomes

    errors = {mm: {"landmark_jitter_mm": mm} for mm in LANDMARK_ERRORS_MM}
    possible = {
        name: (values, readings, default)
        for name, readings in MATCHER_READINGS.items()
        if any((panel.protocol, method) in default.trials for method in readings)
    }
    by_error = encoded(with_best_landmarks(panel.dataset), errors)
    by_scan = encoded(panel.dataset, SCAN_READINGS)
    return Study(whole, default, by_error, by_scan, each(possible, possible.values()))


def run(
    bench: Bench, values: NDArray, readings: Readings | None = None, default: Outcome | None = None
) -> Outcome:
    """Run all eight methods, or only those with other `readings` and take the rest as `default`."""
    changed = readings or dict.fromkeys(THESIS, {})
    extracted = cache(lambda features: FEATURES[features](values))

    def ready(name: str) -> tuple[Any, NDArray]:
        """A matcher and its input, with the features extracted once for all trials."""
        matcher = make_matcher(name, **changed.get(name, {}))
        features = extracted(matcher.features)
        return matcher.set_params(features="sht"), features

    trials = (default.trials if default else {}) | {
        (protocol, name): run_trial(*ready(name), bench.splits[protocol])
        for protocol, name in plan(bench.splits, list(changed))
    }
    closest = (default.closest if default else {}) | {
        name: pairs.closest_share(*ready(name), bench.splits["T1"])
        for name in pairs.TABLES
        if name in changed
    }
    pair = pairs.lda_separates(*ready("sht-lda"), trials[bench.protocol, "sht-euc"])
    return Outcome(bench, trials, closest, pair)


def best_together(default: Outcome, by_matcher: Mapping[str, Outcome]) -> Outcome:
    """Each method under whichever of its readings scores best: a choice made with hindsight."""
    runs = [default, *by_matcher.values()]
    best = {
        method: max(runs, key=lambda outcome: outcome.score(method).hits.mean())
        for _, method in default.trials
    }
    trials = {key: best[key[1]].trials[key] for key in default.trials}
    closest = {method: best[method].closest[method] for method in default.closest}
    return Outcome(default.bench, trials, closest, best.get("sht-lda", default).pair)


def differences(default: Outcome, runs: Mapping[str, Outcome]) -> pd.DataFrame:
    """What each reading does to the rank-1 of the methods that it is about, and to the verdicts."""
    rows = [
        (
            name,
            method.upper(),
            *outcome.score(method).lead_over(default.score(method)),
            outcome.changes_from(default),
        )
        for name, outcome in runs.items()
        for method in MATCHER_READINGS.get(name, ["sht-euc"])
        if (default.bench.protocol, method) in default.trials
    ]
    columns = ["reading", "method", "change", "low", "high", "verdicts that change"]
    return pd.DataFrame(rows, columns=columns)


def causes(
    whole: Outcome,
    default: Outcome,
    readings: Mapping[str, Outcome],
    sweep: Mapping[float, Outcome],
) -> pd.DataFrame:
    """For each claim that fails on the whole data: whatever makes it hold on the panel."""
    rows = []
    for id in (id for id, passed in whole.passed.items() if passed is False):
        by_reading = [name for name, outcome in readings.items() if outcome.passed[id]]
        by_data = [f"{mm:g} mm" for mm, outcome in sweep.items() if outcome.passed[id]]
        rescues = by_reading + [f"landmark error {', '.join(by_data)}"] * bool(by_data)
        blamed = ["our reading"] * bool(by_reading) + ["the data"] * bool(by_data)
        if default.passed[id]:
            blamed, rescues = ["the data"], ["the panel in place of everybody"]
        rows.append(
            (id, " or ".join(blamed) or "the method", "; ".join(rescues) or "none of the changes")
        )
    return pd.DataFrame(rows, columns=["claim", "cause", "holds with"])
