"""Rebuild accuracy.csv and claims_elsewhere.csv, which hold aggregates only, from outside data."""

import argparse
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.claims import claims_elsewhere
from benchmarks.enrolment import enrolment_rows
from benchmarks.ict import repack
from benchmarks.open_set import (
    Row,
    observations,
    oddity_rows,
    open_set_rows,
    row,
    sweep_rows,
    view_rows,
)
from book.builder import causes
from shface import InputError, Settings, evaluate, find_landmarks, load, map_scans
from shface.datasets.dataset import Dataset
from shface.datasets.simulated import PROBES, SimulatedRecord, cohort
from shface.evaluation.bootstrap import ENDS, Estimate, estimates
from shface.evaluation.protocols import split
from shface.evaluation.trial import Trial
from shface.evaluation.verification import resampled_rocs
from shface.experiment.encoding import depth_task, stacked, vector_task
from shface.io.output import write_csv
from shface.matching.methods import BASELINES, THESIS

TABLE = Path(__file__).parents[1] / "data" / "accuracy.csv"
COLUMNS = ["table", "data", "measure", "method", "value", "low", "high", "count"]
ICT_PEOPLE, DEVELOPMENT_PEOPLE, V2_PEOPLE = 200, 31, 40
# Not the seed that the tuned preset was developed on, which is 5.
ICT_SEED = 0
IN_T1 = [name for name, each in (THESIS | BASELINES).items() if each.gallery_scans == 1]


def ict_cohort(model: Path, probes: str = "neutral") -> Dataset:
    """The first 200 people who have a probe, without landmarks."""
    everyone = cohort(2 * ICT_PEOPLE, ICT_SEED, model, probes, landmarks=False)
    counts = Counter(everyone.subjects)
    records = tuple(record for record in everyone.records if counts[record.subject] > 1)
    return replace(everyone, records=records).first_people(ICT_PEOPLE)


def contenders(dataset: Dataset) -> dict[str, Trial]:
    """`tuned`, the thesis's plainest and best methods, and the best depth-image baseline."""
    tuned, thesis = Settings.preset("tuned"), Settings()
    # One pass fills the cache for all, so each face is looked for once.
    stacked([vector_task(tuned), vector_task(thesis), depth_task(thesis)], dataset, progress=True)
    found = (
        evaluate(dataset, tuned, ["T1"]).trials | evaluate(dataset, thesis, ["T1"], IN_T1).trials
    )
    trials = {name: trial for (_, name), trial in found.items()}
    chosen = {"tuned": trials["tuned"], "thesis, sht-euc": trials["sht-euc"]}
    for label, names in (("best of thesis", THESIS), ("best baseline", BASELINES)):
        best = max((name for name in trials if name in names), key=lambda n: trials[n].hits.mean())
        if best != "sht-euc":
            chosen[f"{label}, {best}"] = trials[best]
    return chosen


def rank1_rows(data: str, trials: dict[str, Trial]) -> Iterator[Row]:
    for name, trial in trials.items():
        yield ("identification", data, "rank-1", name, *trial.rank1, len(trial.hits))


def verification_rows(data: str, trials: dict[str, Trial]) -> Iterator[Row]:
    for name, trial in trials.items():
        count, rocs = len(trial.hits), resampled_rocs(trial.scores, trial.split.mates)
        strict = trial.roc.vr_at(0.001), *np.quantile(rocs.vr_at(0.001), ENDS)
        yield ("verification", data, "EER", name, *trial.eer, count)
        yield ("verification", data, "verified at 0.1% FAR", name, *Estimate(*strict), count)


def attraction_row(data: str, trial: Trial) -> Row:
    """The share of the scored misses that go to the one person who gets most."""
    missed = ~trial.hits & np.isfinite(trial.scores.max(axis=1))
    chosen = trial.scores[missed].argmax(axis=1)
    to_one = chosen == np.bincount(chosen).argmax()
    return row("attraction", data, "misses to one person", to_one, trial.split.mates[missed])


def landmark_rows(data: str, dataset: Dataset) -> Iterator[Row]:
    """Median error over each person's first probe, with the order statistics around it."""
    people = split(dataset.subjects, "T1")
    firsts = people.probes[np.unique(people.mates, return_index=True)[1]]
    records = [cast(SimulatedRecord, dataset.records[i]) for i in firsts]
    errors = np.full((len(records), 4), np.inf)
    for i, found in enumerate(map_scans(find_landmarks, records, progress=True)):
        if not isinstance(found, InputError):
            errors[i] = np.linalg.norm(found - records[i].true_landmarks(), axis=1)
    margin = 0.98 / np.sqrt(len(records))
    for name, columns in (("eye corner", [0, 1]), ("nose tip", [2]), ("chin", [3])):
        median = Estimate(*np.quantile(errors[:, columns], [0.5, 0.5 - margin, 0.5 + margin]))
        yield ("landmarks", data, f"{name}, median error in mm", "both", *median, len(records))
    lost = estimates(errors[:, 2] > 15, firsts)[0]
    yield ("landmarks", data, "faces lost, or 15 mm off", "both", *lost, len(records))


def ict_rows(model: Path) -> Iterator[Row]:
    for probes in PROBES:
        data, dataset = f"ICT, {probes}", ict_cohort(model, probes)
        trials = contenders(dataset)
        yield from rank1_rows(data, trials)
        if probes in ("neutral", "expression", "pose", "noisy"):
            yield from landmark_rows(data, dataset)
        if probes == "neutral":
            yield from verification_rows(data, trials)
            firsts = [
                cast(SimulatedRecord, dataset.records[n]) for n in trials["tuned"].split.gallery
            ]
            yield from oddity_rows("ICT", firsts)
            yield from sweep_rows("ICT, a phone", firsts)
        if probes in ("neutral", "expression", "kinect"):
            yield from enrolment_rows(data, dataset)
        if probes in ("neutral", "kinect"):
            yield from open_set_rows(data, dataset, ICT_PEOPLE // 2, [100])


def rap3df_rows(dataset: Dataset) -> Iterator[Row]:
    trials = contenders(dataset)
    development = trials["tuned"].split.mates < DEVELOPMENT_PEOPLE
    for name, probes in (("untouched half", ~development), ("development half", development)):
        halves = {method: trial.part(probes) for method, trial in trials.items()}
        yield from rank1_rows(f"RAP3DF V1, {name}", halves)
    yield from rank1_rows("RAP3DF V1, all", trials)
    yield from verification_rows("RAP3DF V1, all", trials)
    yield from open_set_rows("RAP3DF V1", dataset, DEVELOPMENT_PEOPLE, [1, 5, 9, 31])
    yield from enrolment_rows("RAP3DF V1", dataset)
    yield attraction_row("RAP3DF V1", trials["tuned"])


def rap3df_v2_rows(dataset: Dataset) -> Iterator[Row]:
    trials, data = contenders(dataset), f"RAP3DF V2, first {V2_PEOPLE}"
    yield from rank1_rows(data, trials)
    poses = np.array(dataset.column("pose"))[trials["tuned"].split.probes]
    for pose in ("left", "right", "up", "down", "burned"):
        yield from rank1_rows(f"RAP3DF V2, {pose}", {"tuned": trials["tuned"].part(poses == pose)})
    lost = np.array([face is None for face in observations(dataset)])
    yield row("landmarks", data, "no face found", lost, np.array(dataset.subjects))
    yield from view_rows("V2", dataset)
    yield from enrolment_rows("RAP3DF V2", dataset)
    yield attraction_row("RAP3DF V2", trials["tuned"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rap3df", type=Path, required=True, help="the RAP3DF V1 folder")
    parser.add_argument("--rap3df-v2", type=Path, required=True, help="its rap3df_data_02 folder")
    parser.add_argument("--ict", type=Path, required=True, help="FaceXModel, or a model.npz")
    parser.add_argument("--only", choices=["accuracy", "claims"], help="rebuild just one table")
    arguments = parser.parse_args()
    try:
        real, turned = load(arguments.rap3df), load(arguments.rap3df_v2, people=V2_PEOPLE)
        with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
            model = arguments.ict / "model.npz" if arguments.ict.is_dir() else arguments.ict
            if not model.exists():
                repack(arguments.ict, model := Path(scratch, "model.npz"))
            if arguments.only != "claims":
                rows = [*rap3df_rows(real), *rap3df_v2_rows(turned), *ict_rows(model)]
                table = pd.DataFrame(rows, columns=COLUMNS).round(4)
                write_csv(table, TABLE)
                print(table.to_string(index=False))
            if arguments.only != "accuracy":
                write_csv(claims_elsewhere(model, (real, turned)), causes.TABLE)
    except InputError as error:
        parser.exit(2, f"{error}\n")


if __name__ == "__main__":
    main()
