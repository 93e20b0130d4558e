"""Compare the default build's tables with the reference results in `data/reference`."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd

from book.builder.chapters import ROOT, Run, Table
from book.claims import CLAIMS
from shface.io.output import write_csv

REFERENCE = ROOT / "data" / "reference"
# Another CPU or BLAS rounds differently. Each table adds its own absolute tolerance to this.
RELATIVE_TOLERANCE = 0.01
NUMBER = re.compile(r"(-?\d+(?:\.\d+)?(?:e[-+]?\d+)?)")


def renew(run: Run, reference: Path = REFERENCE) -> None:
    """Make the run's tables the reference for its chapter."""
    folder = reference / run.name
    shutil.rmtree(folder, ignore_errors=True)
    for table in _checked(run):
        write_csv(table.frame, folder / f"{table.name}.csv")


def drift(run: Run, scratch: Path, reference: Path = REFERENCE) -> list[str]:
    """A line for each table of the run that has left its reference."""
    # Both sides go through the same writer and reader, so that only values can differ.
    renew(run, scratch)
    tolerances = {table.name: table.tolerance for table in _checked(run)}
    new, old = (_read(folder / run.name) for folder in (scratch, reference))
    problems = [f"{name} has no reference" for name in new if name not in old]
    problems += [f"{name} is no longer made" for name in old if name not in new]
    for name in (name for name in new if name in old):
        if change := _first_change(new[name], old[name], tolerances[name]):
            problems.append(f"{name} drifted: {change}")
    return [f"{run.name}: table {problem}" for problem in problems]


def _checked(run: Run) -> list[Table]:
    """The run's tables and verdicts, less whatever depends on a clock."""
    tables = [Table(t.name, t.frame.drop(columns=t.unchecked), t.tolerance) for t in run.tables]
    if claims := [claim for claim in run.records("claim") if CLAIMS[claim["id"]].timed == "no"]:
        tables.append(Table("verdicts", pd.DataFrame(claims)[["id", "verdict"]]))
    return tables


def _read(folder: Path) -> dict[str, pd.DataFrame]:
    paths = sorted(folder.glob("*.csv"))
    return {path.stem: pd.read_csv(path, dtype=str, keep_default_na=False) for path in paths}


def _first_change(new: pd.DataFrame, old: pd.DataFrame, tolerance: float) -> str:
    if list(new) != list(old) or len(new) != len(old):
        return f"{len(new)} rows of {list(new)}, against {len(old)} rows of {list(old)}"
    for column in new:
        for row, (now, before) in enumerate(zip(new[column], old[column], strict=True), 1):
            if now != before and not _close(now, before, tolerance):
                return f"{column} in row {row} is {now!r}, against {before!r}"
    return ""


def _close(now: str, before: str, tolerance: float) -> bool:
    """The same words, and the numbers between them within tolerance."""
    new, old = NUMBER.split(now), NUMBER.split(before)
    return new[::2] == old[::2] and np.allclose(
        np.array(new[1::2], float), np.array(old[1::2], float), RELATIVE_TOLERANCE, tolerance
    )
