"""The book's tables as files: written aside, and moved into `results` once the book is whole."""

import json
import shutil
from collections.abc import Collection
from pathlib import Path
from typing import Any

import pandas as pd

from book.builder.chapters import Run
from shface.io.output import check_replaceable, replacing, write_csv

CLAIM_COLUMNS = ["id", "claim", "criterion", "measured", "verdict", "data", "margin"]


def stage(
    runs: list[Run], claims: pd.DataFrame, changes: pd.DataFrame, made: Any, folder: Path
) -> None:
    """Write every table of the book, and what `made` it, into an emptied folder."""
    frames = {
        "claims": claims[CLAIM_COLUMNS],
        "causes": claims.loc[claims["cause"] != "", ["id", "claim", "cause", "evidence"]],
        "changes": changes,
    }
    shutil.rmtree(folder, ignore_errors=True)
    for name, frame in (frames | {t.name: t.frame for run in runs for t in run.tables}).items():
        write_csv(frame, folder / f"{name}.csv")
    (folder / "build.json").write_text(json.dumps(made, indent=2) + "\n")


def check(staged: Path, results: Path) -> None:
    """Refuse to overwrite tables that are not a book's, such as those of `shface evaluate`."""
    signature = ",".join(CLAIM_COLUMNS[:5]).encode()
    for path in sorted(staged.iterdir()):
        check_replaceable(results / path.name, signature, witness=results / "claims.csv")


def publish(staged: Path, results: Path, listing: Path) -> None:
    """Replace the last build's tables, which `listing` names, and nothing else in `results`."""
    # The claims vouch for the other tables, so they come first.
    names = sorted((path.name for path in staged.iterdir()), key=lambda name: name != "claims.csv")
    remove(results, listing, but=names)
    listing.write_text("\n".join(names))
    for name in names:
        with replacing(results / name) as file:
            file.write((staged / name).read_bytes())


def remove(results: Path, listing: Path, but: Collection[str] = ()) -> None:
    for name in set(listing.read_text().splitlines()) - set(but):
        (results / name).unlink(missing_ok=True)
