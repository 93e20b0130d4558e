"""`report.html`: one offline page of aggregates, which names no person and no file."""

from typing import Any

import jinja2
import pandas as pd
from plotly.offline import get_plotlyjs

from shface.evaluation.bootstrap import Estimate
from shface.experiment.encoding import Encoder
from shface.experiment.results import Results
from shface.plots.tables import to_html
from shface.settings import Settings, name_of

SIGNATURE = '<meta name="generator" content="shface evaluate">'
# An average over fewer people than this describes those people.
FEWEST_TO_POOL = 3
HEADINGS = {"rank1": "rank-1", "eer": "EER", "named_rightly": "named rightly", "lmax": "Lmax"}
DATA_NAMES = {
    "simulated": "simulated faces",
    "frgc": "scans in the FRGC layout",
    "rap3df": "RAP3DF scans",
    "rap3df-v2": "RAP3DF V2 scans",
    "bosphorus": "scans in the Bosphorus layout",
    "manifest": "scans listed in a manifest",
    "folders": "scans in a folder per person",
    "memory": "scans given as arrays",
}


def report_html(
    results: Results, run: dict[str, Any], comparisons: pd.DataFrame, breakdowns: pd.DataFrame
) -> str:
    """The page, from the results and the tables that are saved beside it."""
    summary, open_set, sections = results.summary, results.open_set, []
    for protocol, parts in {p: trial.split for (p, _), trial in results.trials.items()}.items():
        here = "protocol == @protocol"
        kinds = ["cmc", "roc", "det"] + ["open-set"] * bool(len(parts.strangers))
        by_column = breakdowns.query(here).groupby("column", sort=False)
        section = {
            "protocol": protocol,
            "split": parts,
            "summary": _shown(summary.query(here)),
            "comparisons": _shown(comparisons.query(here)),
            "open_set": _shown(open_set.query(here)),
            "figures": [results.plot(kind, protocol).to_json() for kind in kinds],
            "breakdowns": [_breakdown(column, rows) for column, rows in by_column],
        }
        sections.append(section)
    settings = {entry.settings: _acting(entry.encoder) for entry in results.entries.values()}
    return page(
        "report.html",
        signature=SIGNATURE,
        data=DATA_NAMES.get(results.dataset.kind, "scans"),
        run=run,
        people=len(set(results.dataset.subjects)),
        failed=results.failures["path"].nunique(),
        sections=sections,
        fewest=FEWEST_TO_POOL,
        settings=to_html(pd.DataFrame(settings).reset_index(names="")),
        methods=to_html(pd.DataFrame(run["methods"].items(), columns=["method", "estimator"])),
    )


def page(template: str, **values: Any) -> str:
    """A page that carries its own scripts. Its values stay text."""
    pages = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "pages"), autoescape=True)
    return pages.get_template(template).render(plotly=get_plotlyjs(), **values)


def _acting(encoder: Encoder) -> dict[str, str]:
    """The settings that had a part in the results."""
    if not isinstance(encoder, Settings):
        return {"function": name_of(encoder)}
    idle = encoder.without_effect()
    return {name: str(value) for name, value in encoder.to_dict().items() if name not in idle}


def _breakdown(column: str, rows: pd.DataFrame) -> dict[str, Any]:
    """Only groups of several people, as a column may hold names or paths."""
    pooled = rows[rows["people"] >= FEWEST_TO_POOL]
    hidden = rows["value"].nunique() - pooled["value"].nunique()
    return {"column": column, "table": _shown(pooled.drop(columns="column")), "hidden": hidden}


def _shown(table: pd.DataFrame) -> str:
    """A table for reading: each interval in one cell, and the features beside the method."""
    if table.empty:
        return ""
    for value, low in {"rank1": "low", "difference": "low", "eer": "eer_low"}.items():
        if value in table:
            ends = [low, low.replace("low", "high")]
            cells = [f"{Estimate(*row):.3f}" for row in table[[value, *ends]].to_numpy()]
            table = table.assign(**{value: cells}).drop(columns=ends)
    front = [name for name in ("value", "method", "settings") if name in table]
    table = table[[*front, *table.columns.drop([*front, "protocol"])]]
    return to_html(table.rename(columns=HEADINGS), {"far": "g"})
