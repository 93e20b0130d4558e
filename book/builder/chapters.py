"""The book's chapters, and what one finished run of a chapter holds."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat
import pandas as pd
import yaml

from book.definitions import NOTEBOOKS
from book.markup import RECORD

ROOT = Path(__file__).parents[2]
BOOK = ROOT / "book"
DEFAULTS: dict[str, Any] = {
    "data": "simulated",
    "lmax": 200,
    "seed": 0,
    "people": None,
    "show_faces": False,
    "scheduler": None,
}


def contents() -> dict[str, str]:
    """Each page's name and short title, in reading order."""
    toc = yaml.safe_load((BOOK / "_toc.yml").read_text("utf-8"))
    return {page["file"]: page["title"] for part in toc["parts"] for page in part["chapters"]}


def chapter_names() -> list[str]:
    """The pages that are notebooks."""
    return [name for name in contents() if (NOTEBOOKS / f"{name}.ipynb").exists()]


@dataclass(frozen=True)
class Table:
    """A table of results, and how far it may drift from its reference."""

    name: str
    frame: pd.DataFrame
    tolerance: float = 0.0
    unchecked: tuple[str, ...] = ()


@dataclass(frozen=True)
class Run:
    """An executed notebook."""

    name: str
    notebook: nbformat.NotebookNode

    @property
    def stamp(self) -> dict[str, Any]:
        """Everything that went into the run: parameters, and digests of data and code."""
        return self.notebook.metadata["stamp"]

    @property
    def provenance(self) -> dict[str, Any]:
        """What `Chapter.finish` recorded."""
        return self.records("provenance")[0]

    @property
    def tables(self) -> list[Table]:
        return [
            Table(r["name"], pd.DataFrame(**json.loads(r["cells"])), r["tolerance"], r["unchecked"])
            for r in self.records("table")
        ]

    def records(self, kind: str) -> list[dict[str, Any]]:
        """What the chapter recorded of one kind, such as `table`, `claim` or `finding`."""
        outputs = [output for cell in self.notebook.cells for output in cell.get("outputs", [])]
        records = [output.get("data", {}).get(RECORD, {}) for output in outputs]
        return [record for record in records if record.get("kind") == kind]
