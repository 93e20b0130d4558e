"""What is said of the book as a whole: the verdicts, the findings and whether runs are mixed."""

from collections import Counter
from html import escape

import pandas as pd

from book.builder.chapters import Run, chapter_names, contents
from book.claims import CLAIMS
from book.markup import badge, box

# The parts of a stamp that all chapters should share, and how a reader is told of each.
SHARED = {
    "scans": "data",
    "lmax": "Lmax",
    "seed": "seed",
    "show_faces": "choice of showing faces",
    "code": "version of the code",
}
TALLY = {
    "holds": "claims hold",
    "fails": "fail",
    "needs-frgc": "need FRGC v1",
    "not-enough-data": "need more data",
}


def judged(runs: list[Run]) -> pd.DataFrame:
    """One row per claim that has been judged, in the order of the registry."""
    rows = [
        vars(CLAIMS[record["id"]]) | record | {"chapter": run.name}
        for run in runs
        for record in run.records("claim")
    ]
    rows.sort(key=lambda row: list(CLAIMS).index(row["id"]))
    columns = ["id", "claim", "criterion", "measured", "verdict", "data", "margin"]
    return pd.DataFrame(rows, columns=[*columns, "lines", "where", "chapter"])


def inconsistencies(runs: list[Run]) -> list[str]:
    """Claims and table names used twice, and claims that a complete book leaves unjudged."""
    ids = Counter(judged(runs)["id"])
    names = Counter(record["name"] for run in runs for record in run.records("table"))
    problems = [f"{name} appears {n} times" for name, n in (ids + names).items() if n > 1]
    if len(runs) == len(chapter_names()) and (missing := [id for id in CLAIMS if id not in ids]):
        problems.append(f"no chapter judges {', '.join(missing)}")
    return problems


def mixed_notice(runs: list[Run]) -> str:
    """A warning for every page if the chapters were not all made alike; else nothing."""
    differing = [
        noun
        for key, noun in SHARED.items()
        if len({run.stamp[key] for run in runs if key in run.stamp}) > 1
    ]
    if not differing:
        return ""
    return box(
        "notice mixed",
        f"**This book mixes runs.** Its chapters differ in their {' and '.join(differing)}. "
        "Each says under its title what made it; `make reproduce` brings them into line.",
    )


def substitutions(runs: list[Run]) -> dict[str, str]:
    """Markdown for each `{{name}}` in the front page and the verdict page."""
    claims, titles = judged(runs), contents()
    findings = [
        f"- {record['text']} [{titles[run.name]} →]({run.name}.md)"
        for run in runs
        for record in run.records("finding")
    ]
    return {
        "data": _data(runs),
        "tally": _tally(claims),
        "findings": box("findings", "\n".join(line.replace("\n", " ") for line in findings)),
        "verdicts": _verdict_table(claims),
    }


def _data(runs: list[Run]) -> str:
    used = [run for run in runs if "data" in run.stamp]
    if not used:
        return "No chapter that uses scans has been run yet."
    fullest = [run for run in used if "lmax" in run.stamp] or used
    sources = dict.fromkeys(run.provenance["run"] for run in fullest)
    text = f"This copy was made from **{'; and from '.join(sources)}**."
    if any(not run.provenance["on_frgc"] for run in used):
        text += (
            " The thesis's own data, FRGC v1, is licensed to institutions only, so this tests its"
            " method and does not replicate its scores."
        )
    return text


def _tally(claims: pd.DataFrame) -> str:
    counts = Counter(claims["verdict"])
    tiles = [
        f'<a class="{verdict}" href="verdicts.html"><b>{counts[verdict]}</b> {words}</a>'
        for verdict, words in TALLY.items()
        if counts[verdict] or verdict in ("holds", "fails")
    ]
    if unjudged := len(set(CLAIMS) - set(claims["id"])):
        tiles.append(f'<a href="manual/running.html"><b>{unjudged}</b> not run yet</a>')
    margins = Counter(claims.loc[claims["verdict"] == "fails", "margin"])
    sure = (
        f"Of the failures, {margins['clear']} are clear, {margins['in part']} pass in part, and "
        f"{margins['within noise']} are [within noise](verdicts.md#how-a-claim-is-judged)."
    )
    return f'<div class="tally">{"".join(tiles)}</div>\n\n' + sure * bool(margins)


def _verdict_table(claims: pd.DataFrame) -> str:
    rows = [
        (
            f'<a href="{row.chapter}.html#{row.id.lower()}"><b>{row.id}.</b> '
            f"{escape(row.claim)}</a>"
            f"<small>{badge(row.verdict, row.margin)} {escape(row.where)}</small>",
            escape(row.criterion),
            "<br>".join(map(escape, row.lines)) + f"<small>{escape(row.data)}</small>",
        )
        for row in claims.itertuples()
    ]
    table = pd.DataFrame(rows, columns=["Claim and verdict", "Passes if", "Measured"])
    html = table.style.hide().to_html(exclude_styles=True)
    return " ".join(html.replace("<table", '<table class="verdicts"', 1).split())
