"""Rebuild data/accuracy.csv, which holds aggregates only, from RAP3DF and ICT-FaceKit."""

import argparse
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from benchmarks.ict import repack
from shface import InputError, Settings, encode_dataset, evaluate, find_landmarks, load, map_scans
from shface.datasets.dataset import Dataset
from shface.datasets.simulated import PROBES, SimulatedRecord, cohort
from shface.evaluation.bootstrap import ENDS, Estimate, estimates
from shface.evaluation.protocols import split
from shface.evaluation.trial import Trial
from shface.evaluation.verification import resampled_rocs
from shface.io.output import write_csv
from shface.matching.methods import BASELINES, THESIS
from shface.matching.metric import Roster, builtin_metric
from shface.settings import DEFAULT_FAR

TABLE = Path(__file__).parents[1] / "data" / "accuracy.csv"
COLUMNS = ["table", "data", "measure", "method", "value", "low", "high", "count"]
ICT_PEOPLE, DEVELOPMENT_PEOPLE = 200, 31
# Not the seed that the tuned preset was developed on, which is 5.
ICT_SEED = 0
IN_T1 = [name for name, row in (THESIS | BASELINES).items() if row.gallery_scans == 1]
Row = tuple[str, str, str, str, float, float, float, int]


def ict_cohort(model: Path, probes: str = "neutral") -> Dataset:
    """The first 200 people who have a probe, without landmarks."""
    everyone = cohort(2 * ICT_PEOPLE, ICT_SEED, model, probes, landmarks=False)
    counts = Counter(everyone.subjects)
    records = tuple(record for record in everyone.records if counts[record.subject] > 1)
    return replace(everyone, records=records).first_people(ICT_PEOPLE)


def contenders(dataset: Dataset) -> dict[str, Trial]:
    """`tuned`, the thesis's plainest and best methods, and the best depth-image baseline."""
    found = evaluate(dataset, Settings.preset("tuned"), ["T1"], progress=True).trials
    found |= evaluate(dataset, Settings(), ["T1"], IN_T1, progress=True).trials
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
        strict = trial.roc.vr_at(0.001), *np.quantile([curve.vr_at(0.001) for curve in rocs], ENDS)
        yield ("verification", data, "EER", name, *trial.eer, count)
        yield ("verification", data, "verified at 0.1% FAR", name, *Estimate(*strict), count)


def open_set_rows(data: str, dataset: Dataset, enrolled: int) -> Iterator[Row]:
    """Enrol the first scans of the first people together, then of each of them alone."""
    metric, people = builtin_metric(), split(dataset.subjects, "T1")
    embeddings = metric.embed(encode_dataset(dataset, Settings.preset("tuned")).values)
    person = np.empty(len(dataset), int)
    person[people.gallery], person[people.probes] = people.owners, people.mates
    usable = people.gallery[np.isfinite(embeddings[people.gallery, 0]) & (people.owners < enrolled)]

    def named(gallery: NDArray) -> NDArray:
        roster = Roster(embeddings[gallery], person[gallery], metric)
        scores = np.nan_to_num(roster.scores(embeddings))
        accepted = scores.max(axis=1) > roster.threshold(DEFAULT_FAR)
        return np.where(accepted, person[gallery][scores.argmax(axis=1)], -1)

    probes, strangers = people.probes[people.mates < enrolled], np.flatnonzero(person >= enrolled)
    alone = np.array([named(usable[[i]]) for i in range(len(usable))])
    for gallery, names in ((f"{enrolled} enrolled", named(usable)[None]), ("1 enrolled", alone)):
        outcomes = {
            "enrolled and named": ((names == person).any(axis=0), probes),
            "stranger but named": ((names >= 0).mean(axis=0), strangers),
        }
        for measure, (outcome, scans) in outcomes.items():
            share = estimates(outcome[scans], person[scans])[0]
            yield ("open set", f"{data}, {gallery}", measure, "tuned", *share, len(scans))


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
        yield from landmark_rows(data, dataset)
        if probes == "neutral":
            yield from verification_rows(data, trials)
            yield from open_set_rows("ICT", dataset, ICT_PEOPLE // 2)


def rap3df_rows(dataset: Dataset) -> Iterator[Row]:
    trials = contenders(dataset)
    development = trials["tuned"].split.mates < DEVELOPMENT_PEOPLE
    for name, probes in (("untouched half", ~development), ("development half", development)):
        halves = {method: trial.part(probes) for method, trial in trials.items()}
        yield from rank1_rows(f"RAP3DF, {name}", halves)
    yield from rank1_rows("RAP3DF, all", trials)
    yield from verification_rows("RAP3DF, all", trials)
    yield from open_set_rows("RAP3DF", dataset, DEVELOPMENT_PEOPLE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rap3df", type=Path, required=True, help="the RAP3DF V1 folder")
    parser.add_argument("--ict", type=Path, required=True, help="FaceXModel, or a model.npz")
    arguments = parser.parse_args()
    try:
        real = load(arguments.rap3df)
        with tempfile.TemporaryDirectory() as scratch:
            model = arguments.ict / "model.npz" if arguments.ict.is_dir() else arguments.ict
            if not model.exists():
                repack(arguments.ict, model := Path(scratch, "model.npz"))
            rows = [*ict_rows(model), *rap3df_rows(real)]
    except InputError as error:
        parser.exit(2, f"{error}\n")
    table = pd.DataFrame(rows, columns=COLUMNS).round(4)
    write_csv(table, TABLE)
    print(table.to_string(index=False))


if __name__ == "__main__":
    main()
