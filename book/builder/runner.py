"""Run the notebooks that are out of date, with papermill."""

import hashlib
import logging
import os
import subprocess
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import distributions
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import joblib
import nbformat
import papermill
from nbclient.exceptions import DeadKernelError
from traitlets.config import Config

from book.builder.chapters import BOOK, DEFAULTS, NOTEBOOKS, ROOT, Run, chapter_names
from book.definitions import sources
from shface.datasets.load import load
from shface.errors import InputError

# Each kernel holds a data set's coefficients, so memory limits their number before cores do.
KERNELS = 2
# Started first, so that no long chapter is left running alone at the end.
LONGEST = ("beyond", "sensitivity", "recognition", "baselines", "idea", "verification")


class ChapterError(RuntimeError):
    """A notebook, or the compilation of the pages, stopped with an error."""


def digest(files: Iterable[Path], *texts: object) -> str:
    """A short text that changes with the content of any file, or with any of `texts`."""
    total = hashlib.sha256(repr(texts).encode())
    for path in sorted(files):
        if path.is_file() and "__pycache__" not in path.parts:
            total.update(path.read_bytes())
    return total.hexdigest()[:16]


def run_chapters(names: list[str], parameters: dict[str, Any], folder: Path) -> list[Run]:
    """Bring the named chapters up to date, and return every run that `folder` then holds."""
    dataset = load(parameters["data"], seed=parameters["seed"], people=parameters["people"])
    scans = digest([], [(record.subject, record.digest()) for record in dataset.records])
    code = _code_digest()
    stamps = {name: _stamp(name, parameters, scans, code) for name in names}
    kept = _saved_runs(folder)
    for name, run in kept.items():
        # Real faces must not stay in a book that is rebuilt without asking for them.
        unwanted = run.provenance["private"] and not parameters["show_faces"]
        if unwanted or run.stamp != stamps.get(name, run.stamp):
            (folder / f"{name}.ipynb").unlink()
    stale = [name for name in names if not (folder / f"{name}.ipynb").exists()]
    stale.sort(key=lambda name: (*LONGEST, name).index(name))
    if stale:
        kernels = min(KERNELS, len(stale), joblib.cpu_count())
        cores_each = str(joblib.cpu_count() // kernels)
        for limit in ("LOKY_MAX_CPU_COUNT", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
            os.environ.setdefault(limit, cores_each)
        logging.getLogger("papermill").setLevel(logging.ERROR)
        with ThreadPoolExecutor(kernels) as pool:
            list(pool.map(lambda name: _execute(name, parameters, stamps[name], folder), stale))
    return list(_saved_runs(folder).values())


def _saved_runs(folder: Path) -> dict[str, Run]:
    paths = [folder / f"{name}.ipynb" for name in chapter_names()]
    return {path.stem: Run(path.stem, nbformat.read(path, 4)) for path in paths if path.exists()}


def _code_digest() -> str:
    """Covers all that a notebook can call or read, the scans aside."""
    files = [*BOOK.glob("*.py"), BOOK / "claims.csv", *(ROOT / "data").glob("*.csv")]
    for tree in (ROOT / "shface", BOOK / "plots", ROOT / "data" / "thesis"):
        files += tree.rglob("*")
    return digest(files, sorted({(found.name, found.version) for found in distributions()}))


def _declared(name: str, parameters: dict[str, Any]) -> dict[str, Any]:
    """The parameters that a notebook takes. Papermill would only warn of a misspelt one."""
    declared = papermill.inspect_notebook(NOTEBOOKS / f"{name}.ipynb")
    if unknown := set(declared) - set(DEFAULTS):
        raise InputError(f"{name}.ipynb: parameter {min(unknown)!r} is none of {list(DEFAULTS)}")
    return {key: parameters[key] for key in declared}


def _stamp(name: str, parameters: dict[str, Any], scans: str, code: str) -> dict[str, Any]:
    declared = _declared(name, parameters)
    declared.pop("scheduler", None)  # Where the work is done does not change its result.
    stamp = declared | {"code": code, "notebook": digest(sources(name))}
    return stamp | ({"scans": scans} if "data" in declared else {})


def _execute(name: str, parameters: dict[str, Any], stamp: dict[str, Any], folder: Path) -> None:
    _report(f"{name}: running")
    try:
        # Sockets in a private folder: over TCP, any local user could read the outputs.
        with TemporaryDirectory() as sockets:
            notebook = papermill.execute_notebook(
                NOTEBOOKS / f"{name}.ipynb",
                None,
                _declared(name, parameters),
                kernel_name="python3",
                progress_bar=False,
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
    notebook.metadata.update(stamp=stamp, commit=_commit())
    _report(f"{name}: done in {Run(name, notebook).provenance['seconds']:.0f} s")
    unfinished = folder / f"{name}.part"
    nbformat.write(notebook, unfinished)
    unfinished.replace(folder / f"{name}.ipynb")


def _report(line: str) -> None:
    print(f"{line}\n", end="", flush=True)  # One write, as two threads report.


def _commit() -> str:
    describe = ["git", "-C", str(ROOT), "describe", "--always", "--dirty= with local changes"]
    try:
        return subprocess.check_output(describe, text=True, stderr=subprocess.DEVNULL).strip()
    except (OSError, subprocess.CalledProcessError):
        return "unknown"
