"""One scan under several settings. Reading or rendering it costs more than encoding it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from shface.datasets.dataset import Dataset, Record
from shface.datasets.simulated import SimulatedRecord
from shface.errors import InputError
from shface.experiment.batch import coefficient_values, map_scans
from shface.scan import Scan
from shface.settings import Settings
from shface.thesis.window import find_landmarks


def values_under(
    dataset: Dataset, group: Sequence[Settings], scheduler: str | None
) -> list[NDArray]:
    """For each of the settings, a row of coefficients per scan, NaN if it failed."""
    stacks = [np.full((len(dataset), (s.lmax + 1) ** 2), np.nan, np.float32) for s in group]
    results = map_scans(_encode_each, dataset.records, tuple(group), scheduler=scheduler)
    for row, result in enumerate(results):
        if not isinstance(result, InputError):
            for stack, values in zip(stacks, result, strict=True):
                stack[row] = values
    return stacks


def _encode_each(scan: Scan, group: Sequence[Settings]) -> list[NDArray | float]:
    # Finding the landmarks is the slowest step, and its result is the same for the whole group.
    marked = cache(lambda units: Scan(scan.xyz, find_landmarks(scan, units)))
    results: list[NDArray | float] = []
    for settings in group:
        try:
            given = scan.landmarks is not None and settings.landmarks == "given"
            source = scan if given else marked(settings.units)
            results.append(coefficient_values(source, settings.replace(landmarks="given")))
        except InputError:
            results.append(np.nan)
    return results


@dataclass(frozen=True)
class ExactlyMarked(Record):
    """A simulated scan with its true landmarks in place of the clicked ones."""

    clicked: SimulatedRecord

    def load(self) -> Scan:
        return Scan(self.clicked.load().xyz, self.clicked.true_landmarks())

    def digest(self) -> str:
        return f"exact {self.clicked.digest()}"


def with_best_landmarks(dataset: Dataset) -> Dataset:
    """The scans with true landmarks where they are known, which is only in simulation."""
    records = (
        ExactlyMarked(r.path, r.subject, r) if isinstance(r, SimulatedRecord) else r
        for r in dataset.records
    )
    return replace(dataset, records=tuple(records))
