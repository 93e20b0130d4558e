"""Each run's scores and verdicts, kept so that the next can be compared with them."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from book.builder import summary
from book.builder.chapters import DEFAULTS, Run
from book.builder.drift import REFERENCE
from book.builder.stamps import Stamp, audience, audiences, digest, versions
from shface.io.output import write_csv
from shface.plots import style

MOST_COMPARED = 4
SCORE_COLUMNS = ["measure", "method", "value", "low", "high"]


class Outcome(NamedTuple):
    """What a run was `made` with, its `scores` with their intervals, and its `verdicts` by id."""

    made: dict[str, Any]
    scores: pd.DataFrame
    verdicts: dict[str, str]


def description(this: Outcome, runs: list[Run], parameters: dict[str, Any]) -> dict[str, Any]:
    """The parameters, data and versions of a build. It names no path, as it is published."""
    return {
        "parameters": {key: parameters[key] for key in ("lmax", "seed", "people", "show_faces")},
        "data": {"name": this.made["data"], "digest": this.made["scans"]},
        "versions": versions(),
        "chapters": {
            run.name: {
                "made from": run.provenance["run"],
                "date": run.provenance["date"],
                "commit": run.notebook.metadata["commit"],
            }
            for run in runs
        },
    }


def outcome(runs: list[Run], wanted: dict[str, Stamp]) -> Outcome:
    """Of those runs that are as this build wants them."""
    runs = [run for run in runs if run.stamp == wanted[run.name]]
    shared = {key: value for stamp in wanted.values() for key, value in stamp.items()}
    made = {
        "Lmax": shared["lmax"],
        "seed": shared["seed"],
        "data": next((run.provenance["data"] for run in runs if "scans" in run.stamp), ""),
        "code": digest([], [(stamp["code"], stamp["notebook"]) for stamp in wanted.values()]),
        "scans": shared["scans"],
        "audience": audience(shared).removesuffix(".private"),
    }
    claims = summary.judged(runs)
    tables = {table.name: table.frame for run in runs for table in run.tables}
    return Outcome(made, _scores(tables), dict(zip(claims["id"], claims["verdict"], strict=True)))


def reference() -> Outcome:
    """The committed results of the default build."""
    tables = {path.stem: pd.read_csv(path) for path in REFERENCE.glob("*/*.csv")}
    verdicts = pd.concat(map(pd.read_csv, sorted(REFERENCE.glob("*/verdicts.csv"))))
    made = {"Lmax": DEFAULTS["lmax"], "seed": DEFAULTS["seed"], "data": "simulated faces"}
    return Outcome(made, _scores(tables), dict(verdicts.to_numpy()))


def keep(run: Outcome, folder: Path) -> None:
    if len(run.scores):
        own = folder / _key(run)
        write_csv(run.scores, own / "scores.csv")
        (own / "run.part").write_text(json.dumps({"made": run.made, "verdicts": run.verdicts}))
        (own / "run.part").replace(own / "run.json")


def earlier(run: Outcome, folder: Path, wanted: dict[str, Stamp]) -> list[Outcome]:
    """The latest other runs, of simulated people or of this build's own scans."""
    found = []
    for path in sorted(folder.glob("*/run.json"), key=lambda path: -path.stat().st_mtime_ns):
        kept = json.loads(path.read_text())
        if path.parent.name != _key(run) and kept["made"]["audience"] in audiences(wanted.values()):
            found.append(Outcome(scores=pd.read_csv(path.with_name("scores.csv")), **kept))
    return found[:MOST_COMPARED]


def _key(run: Outcome) -> str:
    return digest([], run.made)


def _scores(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    rows: list[tuple] = []
    if "cmc" in tables:
        first = tables["cmc"].query("rank == 1").itertuples()
        rows += [(f"{r.protocol} rank-1", r.method, r.score, r.low, r.high) for r in first]
    if "verification" in tables:
        rates = tables["verification"].itertuples()
        rows += [(f"{r.protocol} EER", r.method, r.eer, r.eer_low, r.eer_high) for r in rates]
    scores = pd.DataFrame(rows, columns=SCORE_COLUMNS)
    return scores.assign(method=scores["method"].map(style.label))
