"""The page that compares this run with the reference, and with earlier runs."""

import json

import pandas as pd

from book.builder.history import Outcome
from book.builder.pages import figure_grid
from book.claims import CLAIMS
from book.markup import box
from book.plots.rates import intervals
from shface.evaluation.bootstrap import Estimate
from shface.plots.tables import to_html

THIS = "this run"


def named(this: Outcome, reference: Outcome, earlier: list[Outcome]) -> dict[str, Outcome]:
    """The runs, with each earlier one named by how it differs from this."""
    runs = {THIS: this, "reference": reference}
    for number, run in enumerate(earlier, 1):
        words = {key: f"{key} {run.made[key]}" for key in ("Lmax", "seed")}
        words |= {"data": "other data", "code": "other code"}
        differing = [text for key, text in words.items() if run.made[key] != this.made[key]]
        runs[f"{number}: {', '.join(differing) or 'other data'}"] = run
    return runs


def all_scores(runs: dict[str, Outcome]) -> pd.DataFrame:
    return pd.concat({name: run.scores for name, run in runs.items()}, names=["run"]).reset_index(0)


def substitutions(runs: dict[str, Outcome]) -> dict[str, str]:
    """Markdown for each `{{name}}` in the page."""
    lines = (
        f"- **{name}**: {run.made['data'] or 'no scans'}, Lmax {run.made['Lmax']}, "
        f"seed {run.made['seed']}"
        for name, run in runs.items()
    )
    flips = (_flips(runs[THIS], name, run) for name, run in runs.items() if name != THIS)
    return {"runs": "\n".join(lines), "scores": _scores(runs), "flips": "\n\n".join(flips)}


def _scores(runs: dict[str, Outcome]) -> str:
    measures = list(runs[THIS].scores["measure"].unique())
    if not measures:
        return "This run has no scores yet: `make reproduce` runs every chapter."
    scores, drawn = all_scores(runs), "T2 rank-1" if "T2 rank-1" in measures else measures[0]
    dots = scores[scores["measure"] == drawn].rename(columns={"run": "series"})
    blocks = [
        figure_grid([json.loads(intervals(dots, "method", drawn).to_json())]),
        box("figure-caption", f"{drawn} in each run, with 95% intervals."),
    ]
    ends = zip(scores["value"], scores["low"], scores["high"], strict=True)
    scores["cell"] = [f"{Estimate(*each):.2f}" for each in ends]
    last_eer = [measure for measure in measures if measure.endswith("EER")][-1:]
    for measure in [*(m for m in measures if m.endswith("rank-1")), *last_eer]:
        rows = scores[scores["measure"] == measure]
        grid = rows.pivot(index="method", columns="run", values="cell")
        grid = grid.loc[rows["method"].unique(), rows["run"].unique()]
        table = grid.rename_axis(columns=None).reset_index()
        blocks += [box("table-caption", f"**{measure}**"), to_html(table)]
    return "\n\n".join(blocks)


def _flips(this: Outcome, name: str, other: Outcome) -> str:
    pairs = {id: {verdict, other.verdicts.get(id)} for id, verdict in this.verdicts.items()}
    both = [id for id, pair in pairs.items() if pair <= {"holds", "fails"}]
    lines = [
        f"- {id}, “{CLAIMS[id].claim}”, **{this.verdicts[id]}** here "
        f"and {other.verdicts[id]} there."
        for id in both
        if len(pairs[id]) == 2
    ]
    count = f"Of the {len(both)} claims that both judged, {len(lines) or 'none'} flipped."
    return "\n".join([f"**Against “{name}”.** {count}\n", *lines])
