"""Clocks: for a function on one core, and for a whole command with its workers."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

ROOT = Path(__file__).parents[1]
# The work, what was measured, and its target if it has one.
Row = tuple[str, str, str]


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int

    def __str__(self) -> str:
        return f"{duration(self.seconds)}, {self.peak_bytes / 1e9:.2f} GB"


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def timed[Result](function: Callable[..., Result], *arguments: Any) -> tuple[Result, float]:
    """A function's result, and its seconds."""
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def side_by_side(inputs: Iterable[Any], *functions: Callable[[Any], Any]) -> list[float]:
    """Each function's median seconds on one thread, taking turns so that both meet any noise."""
    with threadpool_limits(1):
        seconds = [timed(function, item)[1] for item in inputs for function in functions]
    # The first round loads compiled code.
    return np.median(np.reshape(seconds, (-1, len(functions)))[1:], axis=0).tolist()


def run(module: str, *arguments: object, cache: Path, **variables: str) -> Cost:
    """Run `python -m module`, and watch the memory of it and all its children."""
    command = [sys.executable, "-m", module, *map(str, arguments)]
    environment = os.environ | variables | {"SHFACE_CACHE_DIR": str(cache)}
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(command, cwd=ROOT, env=environment, stdout=subprocess.DEVNULL)
    while True:
        with suppress(psutil.TimeoutExpired):
            status = process.wait(timeout=0.25)
            break
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
    if status:
        raise subprocess.CalledProcessError(status, command)
    return Cost(time.perf_counter() - start, peak)
