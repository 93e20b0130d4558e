"""From a data set to results. The command line and the book both call this."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields, replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shface.datasets.dataset import Dataset
from shface.errors import InputError
from shface.evaluation.trial import run_trial
from shface.experiment.copies import stacked_with_originals
from shface.experiment.encoding import Encoded, Encoder
from shface.experiment.plan import Entry, plan_entries, plan_splits, plan_trials
from shface.experiment.progress import Bar
from shface.experiment.results import Results
from shface.experiment.workers import dismiss_workers
from shface.matching.sharing import with_features
from shface.tuned.observation import SEEN_CELLS, Quality

# To score so many features, the memory of idle workers is worth more than their being ready.
LARGE_BYTES = 10**9


def evaluate(
    dataset: Dataset,
    settings: Encoder | Iterable[Encoder] | Mapping[str, Encoder],
    protocols: Iterable[str] | None = None,
    methods: Iterable[Any] | Mapping[str, Any] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> Results:
    """Encode every scan, and score each method under each protocol, on the same probes.

    Parameters
    ----------
    dataset
        From `load`. A scan that fails, or is a copy of another, is listed and counted as a miss.
    settings
        `Settings`, a function from a `Scan` to a vector, or a list or a dict of several.
    protocols
        Any of `T1` to `T4`; by default all that the data supports. A `role` column in the data
        replaces them with its own split, which is named `roles`.
    methods
        A list or a dict of methods' names and scikit-learn classifiers. Each runs on all the
        settings that it can read. By default a preset gets its own methods, and a function gets
        `nearest`. The discriminant methods need two gallery scans per person, so T1 omits them.
    jobs, scheduler, progress
        The number of processes, or a Dask scheduler's address; and whether to show progress bars.
    """
    if not isinstance(dataset, Dataset):
        raise InputError(f"expected a Dataset, as `load` gives; got {type(dataset).__name__}")
    entries, splits = plan_entries(settings, methods), plan_splits(dataset, protocols)
    pairs = plan_trials(splits, entries, warn=methods is not None)
    entries = {name: e for name, e in entries.items() if any((p, name) in pairs for p in splits)}
    tasks = {entry.reading: entry.task for entry in entries.values()}
    options: dict[str, Any] = {"jobs": jobs, "scheduler": scheduler, "progress": progress}
    stacks, originals = stacked_with_originals([*tasks.values()], dataset, **options)
    if sum(each.values.nbytes for each in stacks) > LARGE_BYTES:
        dismiss_workers()
    notes = {reading: _notes(each) for reading, each in zip(tasks, stacks, strict=True)}
    splits = {protocol: parts.with_copies(originals) for protocol, parts in splits.items()}
    sources, trials = [record.source for record in dataset.records], {}
    with Bar(desc="Scoring", total=len(pairs), unit="trial", disable=not progress) as bar:
        for reading in tasks:
            own = {
                (p, name): entries[name] for p, name in pairs if entries[name].reading == reading
            }
            for (protocol, name), classifier, rows in _inputs(own, stacks.pop(0), jobs):
                try:
                    trial = run_trial(classifier, rows, splits[protocol])
                except ValueError as error:
                    raise InputError(f"{name} cannot be scored in {protocol}: {error}") from error
                probes = tuple(sources[n] for n in trial.split.probes)
                trials[protocol, name] = replace(trial, sources=probes)
                del classifier  # it holds a copy of the gallery
                bar.update()
    in_order = {pair: trials[pair] for pair in pairs}
    return Results(
        dataset, entries, in_order, {name: notes[e.reading] for name, e in entries.items()}
    )


def _inputs(
    entries: Mapping[Any, Entry], encoded: Encoded, jobs: int | None
) -> Iterator[tuple[Any, Any, NDArray]]:
    """Each trial's classifier and rows. The `tuned` method is also given what each scan saw."""
    tuned = [key for key, entry in entries.items() if entry.needs.reads == "residual"]
    plain = ((key, entry.unfitted()) for key, entry in entries.items() if key not in tuned)
    both = np.c_[encoded.values, encoded.seen] if tuned else np.empty(0)
    first = ((key, entries[key].unfitted().set_params(n_jobs=jobs or -1), both) for key in tuned)
    return chain(first, with_features(plain, encoded.values, use_up=True))


def _notes(encoded: Encoded) -> pd.DataFrame:
    """A row per scan: its quality, if the preset measures that, and why it failed, if it did."""
    quality = (
        np.empty((len(encoded.values), 0)) if encoded.seen is None else encoded.seen[:, SEEN_CELLS:]
    )
    names = [field.name for field in fields(Quality)][: quality.shape[1]]
    table = pd.DataFrame(quality.astype(float).round(2), columns=names)
    return table.assign(failure=[encoded.failures.get(at, "") for at in table.index])
