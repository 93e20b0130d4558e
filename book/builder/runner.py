"""Run the notebooks that are out of date, with papermill."""

import logging
import os
import re
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from tempfile import TemporaryDirectory
from typing import Any

import joblib
import papermill
from nbclient.exceptions import DeadKernelError
from traitlets.config import Config

from book.builder import kernels
from book.builder.chapters import NOTEBOOKS, ROOT, Run
from book.builder.progress import Progress, typical_s
from book.builder.shelf import Shelf
from book.builder.stamps import declared
from shface.errors import InputError

# Each kernel holds a data set's coefficients, so memory limits their number before cores do.
KERNELS = 2


class ChapterError(RuntimeError):
    """A notebook, or the compilation of the pages, stopped with an error."""


def run_chapters(
    names: list[str], parameters: dict[str, Any], shelf: Shelf, meanwhile: Callable[[], object]
) -> None:
    """Run those of the named chapters that are not on the shelf, and put them there."""
    stale = sorted((n for n in names if not shelf.path(n).exists()), key=typical_s, reverse=True)
    if not stale:
        return
    at_once = min(KERNELS, len(stale), joblib.cpu_count())
    cores_each = str(joblib.cpu_count() // at_once)
    for limit in ("LOKY_MAX_CPU_COUNT", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(limit, cores_each)
    logging.getLogger("papermill").setLevel(logging.ERROR)
    progress = Progress(stale, at_once)
    with progress.reporting(), ThreadPoolExecutor(at_once) as pool:
        finished = pool.map(lambda name: _execute(name, parameters, shelf, progress), stale)
        meanwhile()
        list(finished)


def _execute(name: str, parameters: dict[str, Any], shelf: Shelf, progress: Progress) -> None:
    def note_section(cell: Any, cell_index: int) -> None:
        if cell.cell_type == "markdown" and (found := re.findall(r"^##+ (.*)", cell.source, re.M)):
            progress.sections[name] = found[-1]

    progress.start(name)
    try:
        # Sockets in a private folder: over TCP, any local user could read the outputs.
        with TemporaryDirectory() as sockets:
            notebook = papermill.execute_notebook(
                NOTEBOOKS / f"{name}.ipynb",
                None,
                declared(name, parameters),
                kernel_name="python3",
                kernel_manager_class=kernels.Manager,
                progress_bar=False,
                on_cell_start=note_section,
                request_save_on_cell_execute=False,
                config=Config(KernelManager={"transport": "ipc", "ip": f"{sockets}/kernel"}),
                extra_arguments=["--IPKernelApp.log_level=CRITICAL"],
            )
    except papermill.PapermillExecutionError as error:
        if error.ename == InputError.__name__:
            raise InputError(f"{name}: {error.evalue}") from error
        print(error, file=sys.stderr)
        raise ChapterError(f"{name}.ipynb stopped with {error.ename}: {error.evalue}") from error
    except DeadKernelError as error:
        raise ChapterError(f"{name}: its kernel died, perhaps for want of memory") from error
    notebook.metadata.update(stamp=shelf.wanted[name], commit=_commit())
    shelf.put(Run(name, notebook))
    progress.finish(name)


def _commit() -> str:
    describe = ["git", "-C", str(ROOT), "describe", "--always", "--dirty= with local changes"]
    try:
        return subprocess.check_output(describe, text=True, stderr=subprocess.DEVNULL).strip()
    except OSError, subprocess.CalledProcessError:
        return "unknown"
