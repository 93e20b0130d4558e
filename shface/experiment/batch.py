"""Work over a whole data set: parallel, cached, streaming, and unfazed by a bad scan."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import joblib

from shface.datasets.dataset import Record
from shface.errors import InputError, naming
from shface.experiment.cache import Store, code_version
from shface.experiment.progress import Bar
from shface.experiment.workers import Parcel, connect, one_thread_each, pack, unpack
from shface.facemodel.fitted import FittedFace, fitted

# Results wait in memory only until their block is handed on.
SCANS_PER_BLOCK_PER_JOB = 64
# Starting worker processes costs about as much as this many scans.
FEWEST_FOR_WORKERS = 48


class Task(NamedTuple):
    """Something to compute for each scan.

    It is cached only under a `key`, which must say all that decides the result but the scan and
    shface's own code. No key can say that of a user's function, so those have none. Tasks with
    one key share a result, and each may `finish` it in its own way.
    """

    function: Callable[[FittedFace], Any]
    key: str = ""
    finish: Callable[[Any], Any] = lambda result: result


def map_scans(
    function: Callable[..., Any],
    records: Sequence[Record],
    *args: Any,
    key: str = "",
    **options: Any,
) -> Iterator[Any]:
    """Yield `function(scan, *args)` for each record in order, or its `InputError`.

    Nothing is cached without a `Task`'s `key`. The options are `jobs`, `scheduler` and
    `progress`, as for `evaluate`.
    """
    task = Task(lambda face: function(face.scan, *args), key)
    return (result for (result,) in run_tasks([task], records, **options))


def map_runs(
    function: Callable[[Sequence[Record]], list],
    records: Sequence[Record],
    length: int,
    jobs: int | None = None,
    progress: bool = False,
) -> list:
    """A result per record, from a function that takes `length` consecutive ones at a time."""
    runs = (records[start : start + length] for start in range(0, len(records), length))
    with one_thread_each():
        parallel = joblib.Parallel(_job_count(jobs, None, records), return_as="generator")
        results = chain.from_iterable(parallel(map(joblib.delayed(function), runs)))
        return list(Bar(results, total=len(records), unit="scan", disable=not progress))


def run_tasks(
    tasks: Sequence[Task],
    records: Sequence[Record],
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
    also: Sequence[Task] = (),
) -> Iterator[list[Any]]:
    """For each record in order, yield each task's result or `InputError`. A scan is read once.

    The tasks that are run `also` are only cached, for later.
    """
    names = [task.key or n for n, task in enumerate(tasks)]
    distinct = dict(zip(names, tasks, strict=True))
    later = {task.key: task for task in also if task.key and task.key not in distinct}
    for row in _results(
        [*distinct.values()], [*later.values()], records, jobs, scheduler, progress
    ):
        found = dict(zip(distinct, row, strict=False))
        yield [
            found[name] if isinstance(found[name], InputError) else task.finish(found[name])
            for name, task in zip(names, tasks, strict=True)
        ]


def _results(
    wanted: list[Task],
    later: list[Task],
    records: Sequence[Record],
    jobs: int | None,
    scheduler: str | None,
    progress: bool,
) -> Iterator[list[Any]]:
    jobs = _job_count(jobs, scheduler, records)
    tasks = wanted + later
    is_cached = any(task.key for task in tasks)
    with ExitStack() as stack:
        store = stack.enter_context(Store())
        bar = stack.enter_context(Bar(total=len(records), unit="scan", disable=not progress))
        client, jobs = connect(scheduler, stack) if scheduler else (None, jobs)
        lookups = [store.get] * len(wanted) + [lambda key: store.has(key) or None] * len(later)
        functions = [task.function for task in tasks]
        attempt = joblib.delayed(
            partial(_attempt, functions) if jobs == 1 else partial(_unpacked, pack(functions))
        )
        size = SCANS_PER_BLOCK_PER_JOB * jobs
        for start in range(0, len(records), size):
            block = records[start : start + size]
            scans = [code_version() + record.digest() if is_cached else "" for record in block]
            keys = [[task.key and scan + task.key for task in tasks] for scan in scans]
            rows = [
                [look(key) if key else None for look, key in zip(lookups, row, strict=True)]
                for row in keys
            ]
            gaps = {
                i: [n for n, kept in enumerate(row) if kept is None] for i, row in enumerate(rows)
            }
            gaps = {i: missing for i, missing in gaps.items() if missing}
            bar.update(len(block) - len(gaps))
            with one_thread_each(client):
                parallel = joblib.Parallel(jobs, return_as="generator")
                fresh = parallel(attempt(block[i], missing) for i, missing in gaps.items())
                for i, results in zip(gaps, fresh, strict=True):
                    for n, result in zip(gaps[i], results, strict=True):
                        rows[i][n] = result
                        # A failure may be passing (a permission, a full disk), so it is not kept.
                        if keys[i][n] and not isinstance(result, InputError):
                            store.put(keys[i][n], result)
                    bar.update()
            yield from rows


def _job_count(jobs: int | None, scheduler: str | None, records: Sequence[Record]) -> int:
    if jobs is not None and (jobs < 1 or scheduler):
        raise InputError(f"`jobs` must be 1 or more, and left out with `scheduler`; got {jobs}")
    return jobs or (joblib.cpu_count() if len(records) >= FEWEST_FOR_WORKERS else 1)


def _unpacked(parcel: Parcel, record: Record, wanted: list[int]) -> list[Any]:
    return _attempt(unpack(parcel), record, wanted)


def _attempt(functions: Sequence[Callable], record: Record, wanted: list[int]) -> list[Any]:
    face = _result(lambda: fitted(record.load()), record)
    if isinstance(face, InputError):
        return [face] * len(wanted)
    return [_result(partial(functions[n], face), record) for n in wanted]


def _result(work: Callable[[], Any], record: Record) -> Any:
    try:
        with naming(record.path):
            return work()
    except InputError as error:
        # A fresh error has no traceback, which would keep the whole scan alive.
        return InputError(str(error))
    except Exception as error:
        error.add_note(f"This happened on the scan {record.path}.")
        raise
