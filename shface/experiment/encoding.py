"""The one way from a data set to rows of features: by settings, or by a user's function."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shface.datasets.dataset import Dataset
from shface.errors import InputError
from shface.experiment.batch import Task, run_tasks
from shface.facemodel.fitted import FittedFace
from shface.pipeline import encode, fullest
from shface.scan import Scan
from shface.settings import Settings, name_of
from shface.sphere.coefficients import Coefficients
from shface.thesis.steps import depth_image
from shface.tuned.observation import SEEN_SIZE, Observation

Encoder = Settings | Callable[[Scan], Any]


class Encoded(NamedTuple):
    """A row of `values` per scan, all NaN where it failed, and the reason by failed position.

    The `tuned` preset also has a row of what each scan has `seen`.
    """

    values: NDArray
    failures: dict[int, str]
    seen: NDArray | None = None


def encode_dataset(dataset: Dataset, settings: Encoder, **options: Any) -> Encoded:
    """Each scan's coefficients, or the vector that a function makes of it.

    The options are `jobs`, `scheduler` and `progress`, as for `evaluate`.
    """
    return stacked([vector_task(settings)], dataset, **options)[0]


def vector_task(encoder: Encoder) -> Task:
    """A scan's coefficients under some settings, or a function's vector."""
    if not isinstance(encoder, Settings):
        # A copy, as the function may change its scan, and other tasks share it.
        return Task(lambda face: _as_vector(encoder(deepcopy(face.scan)), encoder))
    task = _task("coefficients", partial(_coefficients, fullest(encoder)), fullest(encoder))
    count = (encoder.lmax + 1) ** 2
    return task._replace(finish=lambda found: replace(found, values=found.values[:count]))


def depth_task(settings: Settings) -> Task:
    """A scan's registered depth image, for the baselines."""
    # Lmax has no bearing on an image, so it must not split the cache.
    return _task(
        "depth", lambda face: depth_image(face, settings).ravel(), settings.replace(lmax=1)
    )


def _coefficients(settings: Settings, face: FittedFace) -> Coefficients:
    """In single precision, which is far finer than any scanner."""
    found = encode(face, settings)
    return replace(found, values=found.values.astype(np.float32))


def _task(kind: str, function: Callable, settings: Settings) -> Task:
    return Task(function, "" if callable(settings.mapping) else f"{kind} {settings}")


def stacked(tasks: Sequence[Task], dataset: Dataset, **options: Any) -> list[Encoded]:
    """Each task's vectors as one array. A task that fails on every scan raises `InputError`."""
    stacks: dict[int, NDArray] = {}
    seen: dict[int, NDArray] = defaultdict(lambda: np.full((len(dataset), SEEN_SIZE), np.nan, "f2"))
    failures: list[dict[int, str]] = [{} for _ in tasks]
    for row, results in enumerate(run_tasks(tasks, dataset.records, **options)):
        path = dataset.records[row].path
        for n, result in enumerate(results):
            if isinstance(result, InputError):
                failures[n][row] = str(result).removeprefix(f"{path}: ")
                continue
            if isinstance(result, Observation):
                seen[n][row] = result.seen
            result = np.asarray(result)
            if n not in stacks:
                stacks[n] = np.empty((len(dataset), len(result)), result.dtype)
            if len(result) != stacks[n].shape[1]:
                raise InputError(
                    f"{path}: gives {len(result):,} numbers, and earlier scans "
                    f"{stacks[n].shape[1]:,}; the function must return as many for every scan"
                )
            stacks[n][row] = result
    for n in set(range(len(tasks))) - set(stacks):
        first = f"{dataset.records[0].path}: {failures[n][0]}" if len(dataset) else "there are none"
        raise InputError(f"no scan is usable; {first}")
    for n, stack in stacks.items():
        stack[[*failures[n]]] = np.nan
    return [Encoded(stacks[n], failures[n], seen.get(n)) for n in range(len(tasks))]


def _as_vector(result: Any, function: object) -> NDArray:
    vector = np.asarray(result).ravel()
    if not vector.size or vector.dtype.kind not in "biuf":
        raise InputError(
            f"{name_of(function)} must return real numbers; got {type(result).__name__} of "
            f"{vector.size} {vector.dtype}"
        )
    if not np.isfinite(vector).all():
        raise InputError(
            f"{name_of(function)} returned NaN or infinity; fill or leave out the gaps"
        )
    # Always a copy, as the function may use its array again for the next scan.
    return vector.astype(np.float64)
