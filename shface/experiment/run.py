"""From a data set to tables of results. The command line and the book both call this."""

import dataclasses
import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from shface.datasets.dataset import Dataset
from shface.errors import InputError
from shface.evaluation import PROTOCOLS
from shface.evaluation.protocols import split, supported
from shface.evaluation.trial import Trial, run_trial
from shface.experiment.batch import Encoded, encode_dataset
from shface.io.output import replacing, write_csv
from shface.matching.methods import default_methods, make_matcher, method
from shface.pipeline import depth_image
from shface.settings import Settings

RUN_FILE = "run.json"
OUTPUTS = ("cmc.csv", "cmc_intervals.csv", "verification.csv", "failures.csv", "scores.npz")
LIBRARIES = ("shface", "numpy", "scipy", "scikit-learn", "numba", "ducc0")

Trials = dict[tuple[str, str], Trial]


@dataclass(frozen=True, eq=False)
class Results:
    """What `evaluate` found.

    `trials` maps (protocol, method) to its scores, and `failures` has the `path` and `reason` of
    each scan that could not be processed.
    """

    dataset: Dataset
    settings: Settings
    trials: Trials
    failures: pd.DataFrame

    @property
    def cmc(self) -> pd.DataFrame:
        """The `score` at ranks 1 to 10, the number of `probes`, and a 95% interval."""
        return cmc_table(self.trials)

    @property
    def verification(self) -> pd.DataFrame:
        """The equal error rate, and the verification rate at 0.1% false accepts."""
        return verification_table(self.trials)

    def save(self, folder: str | Path) -> None:
        """Write the tables, the score matrices, and the settings and versions that made them.

        In `scores.npz`, `T1_sht-euc` has a row per path in `T1_probes` and a column per name in
        `T1_people`, and `T1_mates` holds each probe's own column.
        """
        folder = Path(folder)
        check_output_folder(folder)
        run = {
            "data": {"kind": self.dataset.kind, "scans": len(self.dataset)},
            "settings": dataclasses.asdict(self.settings),
            "versions": {name: version(name) for name in LIBRARIES},
        }
        with replacing(folder / RUN_FILE) as file:
            file.write(json.dumps(run, indent=2).encode())
        write_csv(self.cmc.drop(columns=["low", "high"]), folder / "cmc.csv")
        write_csv(self.cmc, folder / "cmc_intervals.csv")
        write_csv(self.verification, folder / "verification.csv")
        write_csv(self.failures, folder / "failures.csv")
        arrays: dict[str, Any] = {}
        for (protocol, name), trial in self.trials.items():
            arrays |= {
                f"{protocol}_{name}": trial.scores,
                f"{protocol}_probes": [self.dataset.records[n].path for n in trial.split.probes],
                f"{protocol}_people": trial.split.people,
                f"{protocol}_mates": trial.split.mates,
            }
        with replacing(folder / "scores.npz") as file:
            np.savez(file, **arrays)


def cmc_table(trials: Trials) -> pd.DataFrame:
    """A row per protocol, method and rank."""
    rows = [
        (*key, rank, point.value, len(trial.scores), point.low, point.high)
        for key, trial in trials.items()
        for rank, point in enumerate(trial.cmc, 1)
    ]
    columns = ["protocol", "method", "rank", "score", "probes", "low", "high"]
    return pd.DataFrame(rows, columns=columns)


def verification_table(trials: Trials) -> pd.DataFrame:
    """A row per protocol and method."""
    rows = [(*key, trial.roc.eer, trial.roc.vr_at(0.001)) for key, trial in trials.items()]
    return pd.DataFrame(rows, columns=["protocol", "method", "eer", "vr_at_far_0.001"])


def check_output_folder(folder: str | Path) -> None:
    """Refuse a folder in which saving would overwrite anything but earlier results."""
    folder = Path(folder)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file; name a folder for the results")
    try:
        json.loads((folder / RUN_FILE).read_bytes())["versions"]["shface"]
    except (OSError, ValueError, LookupError, TypeError):
        for name in (RUN_FILE, *OUTPUTS):
            if (folder / name).exists():
                raise InputError(
                    f"{folder / name}: is not from an earlier evaluation and would be "
                    "overwritten; choose another folder"
                ) from None


def evaluate(
    dataset: Dataset,
    settings: Settings,
    protocols: Sequence[str] | None = None,
    methods: Sequence[str] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> Results:
    """Encode every scan, and score each method under each protocol.

    Parameters
    ----------
    dataset, settings
        The scans, and how to encode them. A scan that fails is listed and counted as a miss.
    protocols
        Any of `T1` to `T4`; by default all that the data supports.
    methods
        By default those of the preset. The discriminant methods need two gallery scans per
        person, so they are left out of T1.
    jobs, scheduler, progress
        The number of processes, a Dask scheduler's address, and whether to show progress bars.
    """
    subjects = dataset.subjects
    splits = {name: split(subjects, name) for name in protocols or supported(subjects) or ["T1"]}
    pairs = plan(splits, methods or default_methods(settings))
    encoders = {name: _encoder(name, settings) for _, name in pairs}
    options: dict[str, Any] = {"jobs": jobs, "scheduler": scheduler, "progress": progress}
    encoded = {run: run(dataset, settings, **options) for run in dict.fromkeys(encoders.values())}
    trials = {}
    for protocol, name in tqdm(pairs, "Scoring", unit="trial", disable=not progress):
        features = encoded[encoders[name]].values
        trials[protocol, name] = run_trial(make_matcher(name), features, splits[protocol])
    failures = {path: reason for each in encoded.values() for path, reason in each.failures}
    return Results(
        dataset, settings, trials, pd.DataFrame(failures.items(), columns=["path", "reason"])
    )


def plan(protocols: Iterable[str], methods: Sequence[str]) -> list[tuple[str, str]]:
    """The (protocol, method) pairs that have enough gallery scans per person."""
    pairs = [
        (protocol, name)
        for protocol in protocols
        for name in dict.fromkeys(methods)
        if PROTOCOLS[protocol] >= method(name).gallery_scans
    ]
    if not pairs:
        raise InputError(
            f"{methods[0]} needs two gallery scans per person, and T1 has one; "
            "choose another method, or T2 with three or more scans per person"
        )
    return pairs


def depth_images(dataset: Dataset, settings: Settings, **options: Any) -> Encoded:
    """Each scan's registered depth image as a flat row, for the baselines."""
    # Lmax has no bearing on an image, so it must not split the cache.
    return encode_dataset(dataset, settings.replace(lmax=1), function=depth_image, **options)


def _encoder(name: str, settings: Settings) -> Callable[..., Encoded]:
    """What turns a data set into the features that a method reads."""
    reads = method(name).reads
    if reads == "residual" and settings.mapping != "residual":
        raise InputError(f"the method {name} reads the residual mapping; use the tuned preset")
    return depth_images if reads == "depth" else encode_dataset
