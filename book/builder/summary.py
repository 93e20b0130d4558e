"""What is said of the book as a whole: the verdicts, the findings and whether runs are mixed."""

from collections import Counter
from html import escape
from typing import Any

import pandas as pd

from book.builder import causes
from book.builder.chapters import DEFAULTS, Run, chapter_names, contents
from book.claims import CLAIMS, TOPICS
from book.markup import badge, box, slug
from book.words import listed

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
        vars(CLAIMS[record["id"]])
        | record
        | {"chapter": run.name, "lmax": run.stamp.get("lmax", DEFAULTS["lmax"])}
        for run in runs
        for record in run.records("claim")
    ]
    rows.sort(key=lambda row: list(CLAIMS).index(row["id"]))
    columns = ["id", "claim", "criterion", "measured", "verdict", "data", "margin"]
    return pd.DataFrame(rows, columns=[*columns, "lines", "where", "chapter", "topic", "lmax"])


def explained(runs: list[Run]) -> pd.DataFrame:
    """The same, with each claim's `signs` on other data, and a failure's `cause` and `evidence`."""
    claims, others, revived = judged(runs), causes.elsewhere(runs), causes.revived()
    alike = {run.name: [other for other in runs if not _differing([run, other])] for run in runs}
    found = [
        causes.cause(row, _retrials(alike[row["chapter"]]), others, revived.get(row["id"], []))
        if row["verdict"] == "fails"
        else causes.Cause("", "")
        for row in claims.to_dict("records")
    ]
    claims["signs"] = [causes.signs(id, others) for id in claims["id"]]
    usual = others[others["reading"] == causes.DEFAULT]
    claims["fails_elsewhere"] = claims["id"].isin(usual["id"][usual["verdict"] == "fails"])
    return claims.join(pd.DataFrame(found, columns=causes.Cause._fields))


def _retrials(runs: list[Run]) -> list[dict]:
    return [record for run in runs for record in run.records("retrial")]


def _differing(runs: list[Run]) -> list[str]:
    return [
        noun
        for key, noun in SHARED.items()
        if len({run.stamp[key] for run in runs if key in run.stamp}) > 1
    ]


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
    if not (differing := _differing(runs)):
        return ""
    return box(
        "notice mixed",
        f"**This book mixes runs.** Its chapters differ in their {' and '.join(differing)}. "
        "Each says under its title what made it; `make reproduce` brings them into line.",
    )


def substitutions(runs: list[Run], claims: pd.DataFrame) -> dict[str, str]:
    """Markdown for each `{{name}}` in the front page and the verdict page."""
    titles = contents()
    findings = [
        f'- {record["text"]} <a href="{run.name}.html#finding">{titles[run.name]} →</a>'
        for run in runs
        for record in run.records("finding")
    ]
    return {
        "data": _data(runs),
        "outcome": _outcome(claims),
        "tally": _tally(claims),
        "findings": box("findings", "\n".join(line.replace("\n", " ") for line in findings))
        if findings
        else "No chapter has been run on enough people for a finding.",
        "elsewhere": _grid(claims),
        "causes": _cause_table(claims),
        "verdicts": "\n\n".join(
            f"### {words.capitalize()}\n\n{_verdict_table(claims[claims['topic'] == topic])}"
            for topic, words in TOPICS.items()
        ),
    }


def _outcome(claims: pd.DataFrame) -> str:
    """Of the topics that were mostly judged, those in which most claims hold, then the others."""
    groups: dict[bool, list[str]] = {True: [], False: []}
    for topic, words in TOPICS.items():
        counts = Counter(claims["verdict"][claims["topic"] == topic])
        held, total = counts["holds"], counts["holds"] + counts["fails"]
        if 2 * total > sum(claim.topic == topic for claim in CLAIMS.values()):
            link = f"[{words}](verdicts.md#{slug(words)})"
            groups[2 * held > total].append(f"{link} ({held} of {total} hold)")
    heads = {True: ("holds", "What mostly held"), False: ("fails", "What did not")}
    return "\n".join(
        box(f"claim {heads[held][0]}", f"**{heads[held][1]}:** {listed(topics)}.")
        for held, topics in groups.items()
        if topics
    )


def _data(runs: list[Run]) -> str:
    used = [run for run in runs if "data" in run.stamp]
    if not used:
        return "No chapter that uses scans has been run yet."
    fullest = [run for run in used if "lmax" in run.stamp] or used
    sources = dict.fromkeys(run.provenance["run"] for run in fullest)
    text = f"This copy was made from **{'; and from '.join(sources)}**."
    if any(not run.provenance["on_frgc"] for run in used):
        text += (
            " The thesis's own scans, the data set FRGC v1, are licensed to institutions only, so"
            " this tests its method and does not replicate its scores."
        )
    return text


def _tally(claims: pd.DataFrame) -> str:
    counts = Counter(claims["verdict"])
    tiles = [
        f'<a class="{verdict}" href="verdicts.html#the-claims"><b>{counts[verdict]}</b> {words}</a>'
        for verdict, words in TALLY.items()
        if counts[verdict] or verdict in ("holds", "fails")
    ]
    if unjudged := len(set(CLAIMS) - set(claims["id"])):
        tiles.append(f'<a href="manual/running.html"><b>{unjudged}</b> not run yet</a>')
    margins = Counter(claims.loc[claims["verdict"] == "fails", "margin"])
    fragile = (claims["fails_elsewhere"] & (claims["verdict"] == "holds")).sum()
    held = f"Of those that hold, [other data](verdicts.md#on-other-data) overturns {fragile}. "
    failed = (
        f"The failures [by margin](verdicts.md#how-a-claim-is-judged): {margins['clear']} clear, "
        f"{margins['in part']} in part, and {margins['within noise']} within noise. "
        f"We can [blame the method](verdicts.md#why-claims-fail) for "
        f"{(claims['cause'] == 'the method').sum() or 'none'}."
    )
    text = held * bool(fragile) + failed * bool(margins)
    return f'<div class="tally">{"".join(tiles)}</div>\n\n{text}'


def _link(claim: Any) -> str:
    target = f"{claim.chapter}.html#{claim.id.lower()}"
    return f'<a href="{target}"><b>{claim.id}.</b> {escape(claim.claim)}</a>'


def _html(table: pd.DataFrame, kind: str) -> str:
    """Cells that are already HTML, on one line."""
    html = table.style.hide().to_html(exclude_styles=True)
    return " ".join(html.replace("<table", f'<table class="{kind}"', 1).split())


def _verdict_table(claims: pd.DataFrame) -> str:
    rows = [
        (
            f"{_link(row)}<small>{badge(row.verdict, row.margin)} {escape(row.where)}</small>",
            escape(row.criterion),
            "<br>".join(map(escape, row.lines)) + f"<small>{escape(row.data)}</small>",
        )
        for row in claims.itertuples()
    ]
    table = pd.DataFrame(rows, columns=["Claim and verdict", "Passes if", "Measured"])
    return _html(table, "verdicts") if rows else "Not run yet."


def _grid(claims: pd.DataFrame) -> str:
    rows = [
        {"Claim": _link(row), "this build": causes.sign(row._asdict()), **row.signs}
        for row in claims.itertuples()
        if row.signs
    ]
    table = pd.DataFrame(rows, columns=["Claim", "this build", *causes.KINDS])
    return _html(table.dropna(axis=1, how="all").fillna("–"), "signs") if rows else "Not run yet."


def _cause_table(claims: pd.DataFrame) -> str:
    rows = [
        (_link(row), f"<b>{row.cause}</b>", escape(row.evidence))
        for row in claims.itertuples()
        if row.cause
    ]
    table = pd.DataFrame(rows, columns=["Claim", "Cause", "Evidence"])
    return _html(table, "causes") if rows else "No claim that was judged fails."
