"""Work over a whole data set: parallel, cached, streaming, and unfazed by a bad scan."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from shface.datasets.dataset import Dataset, Record
from shface.errors import InputError, naming
from shface.experiment.cache import code_version, open_cache
from shface.pipeline import encode
from shface.scan import Scan
from shface.settings import Settings

# Results wait in memory only until their block is handed on.
SCANS_PER_BLOCK_PER_JOB = 64
# Starting worker processes costs about as much as this many scans.
FEWEST_FOR_WORKERS = 48
SCHEDULER_TIMEOUT_S = 10


class Encoded(NamedTuple):
    """A row per record, all NaN where it failed, and the (path, reason) of each failure."""

    values: NDArray
    failures: list[tuple[str, str]]


def map_scans(
    function: Callable[..., Any],
    records: Sequence[Record],
    *args: Any,
    jobs: int | None = None,
    scheduler: str | None = None,
    cache: bool = True,
    progress: bool = False,
) -> Iterator[Any]:
    """Yield `function(record.load(), *args)` for each record in order, or its `InputError`.

    `function` must be importable. Its file's source, `args` and the scan key the cache.
    `jobs` defaults to all cores; `scheduler` is the address of a Dask scheduler to use instead.
    """
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be 1 or more; got {jobs}")
    job_digest = _job_digest(function, args) if cache else ""
    # Arrays here are small, so threads within a process only get in each other's way.
    backend: dict[str, Any] = {"backend": "loky", "inner_max_num_threads": 1}
    with ExitStack() as stack:
        store = stack.enter_context(open_cache()) if cache else {}
        bar = stack.enter_context(tqdm(total=len(records), unit="scan", disable=not progress))
        if scheduler:
            jobs, backend = _connect(scheduler, stack)
        jobs = jobs or joblib.cpu_count()
        size = SCANS_PER_BLOCK_PER_JOB * jobs
        for start in range(0, len(records), size):
            block = records[start : start + size]
            keys = [job_digest + record.digest() if cache else "" for record in block]
            results = [store.get(key) for key in keys]
            missing = [i for i, result in enumerate(results) if result is None]
            bar.update(len(block) - len(missing))
            alone = not scheduler and len(records) < FEWEST_FOR_WORKERS
            with joblib.parallel_config(**backend), threadpool_limits(1):
                parallel = joblib.Parallel(1 if alone else jobs, return_as="generator")
                fresh = parallel(
                    joblib.delayed(_attempt)(function, block[i], args) for i in missing
                )
                for i, result in zip(missing, fresh, strict=True):
                    results[i] = result
                    # A failure may be passing (a permission, a full disk), so it is not kept.
                    if cache and not isinstance(result, InputError):
                        store[keys[i]] = result
                    bar.update()
            yield from results


def _job_digest(function: Callable[..., Any], args: tuple) -> str:
    source = Path(inspect.getfile(function)).read_bytes()
    return joblib.hash((function.__qualname__, source, args, code_version()))


def _attempt(function: Callable[..., Any], record: Record, args: tuple) -> Any:
    try:
        with naming(record.path):
            return function(record.load(), *args)
    except InputError as error:
        # A fresh error has no traceback, which would keep the whole scan alive.
        return InputError(str(error))


def _connect(scheduler: str, stack: ExitStack) -> tuple[int, dict[str, Any]]:
    """A Dask cluster's number of threads, and the joblib settings that send work to it."""
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("--scheduler needs Dask: install shface with its [dask] extra") from error
    try:
        client = stack.enter_context(Client(scheduler, timeout=SCHEDULER_TIMEOUT_S))
        client.wait_for_workers(1, timeout=SCHEDULER_TIMEOUT_S)
    except (OSError, ValueError) as error:
        raise InputError(f"{scheduler}: no Dask scheduler with a worker answers here") from error
    # With one job, joblib would stay in this process.
    return max(sum(client.nthreads().values()), 2), {"backend": "dask", "client": client}


def coefficient_values(scan: Scan, settings: Settings) -> NDArray:
    """A scan's coefficients in single precision, which is far finer than any scanner."""
    return encode(scan, settings).values.astype(np.float32)


def encode_dataset(
    dataset: Dataset,
    settings: Settings,
    function: Callable[[Scan, Settings], NDArray] = coefficient_values,
    **options: Any,
) -> Encoded:
    """Stack `function`'s result for every scan. The options are those of `map_scans`."""
    values = None
    failures = []
    results = map_scans(function, dataset.records, settings, **options)
    for row, (record, result) in enumerate(zip(dataset.records, results, strict=True)):
        if isinstance(result, InputError):
            failures.append((record.path, str(result).removeprefix(f"{record.path}: ")))
            continue
        if values is None:
            values = np.full((len(dataset), result.size), np.nan, np.float32)
        values[row] = result.ravel()
    if values is None:
        values = np.full((len(dataset), (settings.lmax + 1) ** 2), np.nan, np.float32)
    return Encoded(values, failures)
