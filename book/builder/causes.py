"""The same claims on other data, and the cause that the experiments give each failure."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any, NamedTuple

import pandas as pd

from book.builder.chapters import DEFAULTS, ROOT, Run
from book.readings import SCAN_READINGS
from book.words import listed
from shface.io.output import write_csv

TABLE = ROOT / "data" / "claims_elsewhere.csv"
REVIVED = ROOT / "data" / "reference" / "revived.csv"
COLUMNS = ["data", "reading", "id", "verdict", "margin", "measured"]
DEFAULT = "default"
HOME = {seed: f"seed {seed}" for seed in range(3)}
ICT, REAL = "ICT", ("RAP3DF V1", "RAP3DF V2")
KINDS = [*HOME.values(), ICT, *REAL]
SIGNS = {"holds": "✓", "fails": "✗"}
MARGIN_SIGNS = {"within noise": "?", "in part": "½"}
MOST_NAMED = 3


class Cause(NamedTuple):
    cause: str
    evidence: str


def elsewhere(runs: list[Run]) -> pd.DataFrame:
    """The committed verdicts, less any that this build has just made again."""
    table = pd.read_csv(TABLE, keep_default_na=False)
    shared = {key: DEFAULTS[key] for key in ("data", "lmax", "people")}
    is_usual = all(run.stamp.get(k, value) == value for run in runs for k, value in shared.items())
    seeds = {HOME.get(run.stamp.get("seed", 0)) for run in runs if is_usual}
    return table[~(table["data"].isin(seeds) & (table["reading"] == DEFAULT))]


def renew(runs: list[Run]) -> None:
    """Commit what revives each claim in the default build."""
    rows = [
        (id, record["change"])
        for run in runs
        for record in run.records("retrial")
        for id, passed in record["passed"].items()
        if passed
    ]
    write_csv(pd.DataFrame(rows, columns=["id", "change"]), REVIVED)


def revived() -> dict[str, list[str]]:
    return pd.read_csv(REVIVED).groupby("id")["change"].agg(list).to_dict()


def cause(
    claim: Mapping[str, Any],
    retrials: Iterable[dict],
    others: pd.DataFrame,
    usual: Sequence[str] = (),
) -> Cause:
    """Whatever makes a failed claim hold. If nothing does, and all was tried, that is the method.

    `retrials` are this build's, and `others` is the table of verdicts `elsewhere`. The `usual`
    changes are those that make the claim hold in the default build.
    """
    others = others[(others["id"] == claim["id"]) & others["verdict"].isin([*SIGNS])]
    on_data, by_reading = (others[(others["reading"] == DEFAULT) == own] for own in (True, False))
    # The table was made at Lmax 200, so at any other it changes two things at once.
    data = "the data" if claim["lmax"] == DEFAULTS["lmax"] else "the data or Lmax"
    tried = [(data, row.data, row.verdict == "holds") for row in on_data.itertuples()]
    tried += [("the reading", r.reading, r.verdict == "holds") for r in by_reading.itertuples()]
    tried += [
        (each["suspect"], each["change"], passed)
        for each in retrials
        if (passed := each["passed"].get(claim["id"])) is not None
    ]
    rescues: dict[str, dict[str, None]] = {}
    for suspect, change, passed in sorted(tried, key=lambda trial: trial[0]):
        if passed:
            rescues.setdefault(suspect, {})[change] = None
    if rescues:
        changes = "; ".join(_some([*each]) for each in rescues.values())
        return Cause(" or ".join(rescues), f"What makes it hold: {changes}.")
    if usual:
        text = f"Nothing revives it here. In the default build: {_some([*usual])}."
        return Cause("none known", text)
    kinds, changes_tried = set(on_data["data"]), {change for _, change, _ in tried}
    if ICT not in kinds or kinds.isdisjoint(REAL):
        return Cause("none known", "Nothing revives it, but not every kind of data could judge it.")
    if not changes_tried >= set(SCAN_READINGS):
        return Cause("none known", "Nothing revives it, but not every reading was tried.")
    if {claim["margin"], *on_data["margin"]} == {"within noise"}:
        return Cause("none known", "It fails everywhere, but always within noise.")
    names = listed(kind for kind in KINDS if kind in kinds)
    return Cause("the method", f"It fails under every reading that was run, and on {names}.")


def signs(id: str, others: pd.DataFrame) -> dict[str, str]:
    """A claim's verdict on each kind of data that could judge it, as a sign in HTML."""
    rows = others[(others["id"] == id) & (others["reading"] == DEFAULT)].set_index("data")
    return {kind: sign(rows.loc[kind]) for kind in KINDS if kind in rows.index}


def sign(claim: Mapping[str, Any]) -> str:
    verdict, margin = claim["verdict"], claim["margin"]
    words = escape(f"{verdict} {margin}: {claim['measured']}")
    mark = SIGNS.get(verdict, "–") + MARGIN_SIGNS.get(margin, "")
    return f'<span class="sign {verdict}" title="{words}">{mark}</span>'


def _some(changes: list[str]) -> str:
    more = len(changes) - MOST_NAMED
    return "; ".join(changes if more < 2 else [*changes[:MOST_NAMED], f"{more} more of that kind"])
