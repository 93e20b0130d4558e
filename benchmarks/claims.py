"""Judge the claims on other data and under other readings, by the notebooks' own code."""

import ast
import re
from collections.abc import Collection
from pathlib import Path
from types import ModuleType
from typing import Any

import joblib
import pandas as pd

from book.builder.causes import COLUMNS, DEFAULT, HOME, ICT, REAL
from book.builder.chapters import chapter_names
from book.chapter import STANDING_IN, Chapter
from book.claims import CLAIMS
from book.definitions import execute, statements
from book.markup import RECORD
from book.readings import SCAN_READINGS
from shface import Dataset, Settings
from shface.datasets.simulated import cohort

# The parameters that are set here, and the calls that only show something.
SKIPPED = re.compile(r"(chapter|seed) = |chapter\.(figure|table|say)\(")


class Jury(Chapter):
    """A chapter that shows nothing, and keeps what it would have recorded."""

    def __init__(self, dataset: Dataset, seed: int = 0, reading: str = DEFAULT) -> None:
        super().__init__(data=dataset.kind, lmax=Settings.lmax, seed=seed)
        self.dataset, self.settings = dataset, Settings(**SCAN_READINGS.get(reading, {}))
        self.verdicts: dict[str, dict[str, Any]] = {}

    def display(self, bundle: dict[str, Any]) -> None:
        if (record := bundle.get(RECORD, {})).get("kind") == "claim":
            self.verdicts[record["id"]] = record

    def judge(self, ids: Collection[str]) -> list[dict[str, Any]]:
        """Run each notebook as far as its last of these claims. Keep those about the data."""
        for name in chapter_names():
            code = {each: ast.unparse(each) for each in statements(name)}
            own = set(re.findall(r"\.claim\w*\('(C\d+)'", "\n".join(code.values()))) & set(ids)
            module = ModuleType(name)
            vars(module).update(chapter=self, seed=self.seed)
            for statement, text in code.items():
                if own - set(self.verdicts) and not SKIPPED.match(text):
                    execute(statement, module)
        return [
            record
            for record in (self.verdicts[id] for id in ids)
            if record["data"].startswith(self.label) and STANDING_IN not in record["data"]
        ]


def _rows(data: str, dataset: Dataset, seed: int, reading: str, ids: list[str]) -> pd.DataFrame:
    found = pd.DataFrame(Jury(dataset, seed, reading).judge(ids))
    print(f"judged {len(found)} claims on {data}, {reading}", flush=True)
    return found.assign(data=data, reading=reading)[COLUMNS]


def claims_elsewhere(model: Path, real: tuple[Dataset, Dataset]) -> pd.DataFrame:
    """Each claim about faces on each kind of data; then each reading, if it never holds."""
    kinds = {ICT: (cohort(model=model), 0)} | {HOME[n]: (cohort(seed=n), n) for n in HOME}
    kinds |= {name: (dataset, 0) for name, dataset in zip(REAL, real, strict=True)}
    ids = [id for id, claim in CLAIMS.items() if claim.kind == "any-faces" or id in ("C6", "C7")]
    parallel, rows = joblib.Parallel(-1), joblib.delayed(_rows)
    table = pd.concat(parallel(rows(name, *kind, DEFAULT, ids) for name, kind in kinds.items()))
    stubborn = [id for id in ids if "holds" not in set(table["verdict"][table["id"] == id])]
    retried = (rows(HOME[0], *kinds[HOME[0]], reading, stubborn) for reading in SCAN_READINGS)
    return pd.concat([table, *parallel(retried if stubborn else [])])
