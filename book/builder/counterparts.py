"""Where each of the thesis's figures, tables and equations has its place in this book."""

import re
from typing import NamedTuple

import pandas as pd

from book.builder.chapters import BOOK, Run, contents
from book.markup import slug

KINDS = {"Figure": ("fig.", "fig"), "Table": (), "Equation": ("eq.", "eq")}
NUMBERS = re.compile(r"([\dA-D])\.(\d+)(?: to \1\.(\d+))?")


class Place(NamedTuple):
    """An item of the thesis. With no `page`, the book leaves it out."""

    kind: str
    number: str
    shows: str
    page: str
    anchor: str


def items(text: str) -> list[tuple[str, str]]:
    """Each kind and number in words like "Figures 4.19 and 4.21 to 4.25"."""
    return [
        (kind, f"{chapter}.{number}")
        for kind in KINDS
        if text.startswith(kind)
        for chapter, first, last in NUMBERS.findall(text)
        for number in range(int(first), int(last or first) + 1)
    ]


def places(runs: list[Run]) -> list[Place]:
    """Every item: at the first caption that names it in its chapter, or else under a heading."""
    captions = {
        (run.name, *item): slug(record["thesis"])
        for run in runs
        for record in reversed(run.records("caption"))
        for item in items(record["thesis"])
    }
    ran, found = {run.name for run in runs}, []
    for row in pd.read_csv(BOOK / "counterparts.csv", keep_default_na=False).itertuples():
        heading = slug(row.heading) * (row.page in ran)
        for item in items(row.items):
            anchor = captions.get((row.page, *item), heading)
            found.append(Place(*item, row.shows, row.page, anchor))
    return found


def search_entries(found: list[Place]) -> dict[str, list[list[str]]]:
    """For each page, the queries that should lead to it, each with an anchor."""
    entries: dict[str, list[list[str]]] = {}
    for kind, number, _, page, anchor in found:
        queries = [number, *(f"{word} {number}" for word in (kind, *KINDS[kind]))]
        own = entries.setdefault(page or "counterparts", [])
        own += [[query.lower(), anchor if page else f"{kind.lower()}s"] for query in queries]
    return entries


def substitutions(found: list[Place]) -> dict[str, str]:
    """A table for each kind. Items that share a description and a place share a row."""
    titles, tables = contents(), {}
    for kind, own in pd.DataFrame(found).groupby("kind"):
        lines = [f"| {kind} | Subject | Here |", "| --- | --- | --- |"]
        for (shows, page, anchor), rows in own.groupby(["shows", "page", "anchor"], sort=False):
            link = f'<a href="{page}.html#{anchor}">{titles[page]}</a>' if page else "left out"
            lines.append(f"| {', '.join(rows['number'])} | {shows} | {link} |")
        tables[f"{kind.lower()}s"] = "\n".join(lines)
    return tables
