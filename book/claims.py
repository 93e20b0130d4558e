"""The thesis's 40 claims, each with the criterion fixed for it before the book was run."""

import csv
from dataclasses import dataclass
from pathlib import Path

# Each verdict as `claims.csv` spells it, and as a page does.
VERDICTS = {
    "holds": "holds",
    "fails": "fails",
    "needs-frgc": "needs FRGC v1",
    "not-enough-data": "not enough data",
}
# What the claims are about, in words that need no definition.
TOPICS = {
    "mathematics": "the mathematics",
    "mapping": "cleaning a face and putting it on the sphere",
    "alignment": "its way of aligning faces",
    "ranking": "its ranking of the ways to compare faces",
    "predictions": "its predictions",
    "scores": "its published scores",
}


@dataclass(frozen=True)
class Claim:
    """`kind` is `mathematics`, `any-faces` or `frgc`; `timed` is `yes` if a clock decides it."""

    id: str
    claim: str
    where: str
    criterion: str
    kind: str
    timed: str
    topic: str

    def verdict(self, passed: bool | None, on_frgc: bool) -> str:
        """The verdict on a measurement; `passed` is None where the data could not give one."""
        if self.kind == "frgc" and not on_frgc:
            return "needs-frgc"
        if passed is None:
            return "not-enough-data"
        return "holds" if passed else "fails"


_rows = csv.DictReader(Path(__file__).with_suffix(".csv").read_text("utf-8").splitlines())
CLAIMS = {row["id"]: Claim(**row) for row in _rows}
