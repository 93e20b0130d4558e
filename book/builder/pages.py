"""Turn an executed notebook into a Markdown page.

Only the cells' source and the outputs that `Chapter` made are carried over. Printed text,
warnings and the injected parameters can hold paths, so they never reach the site.
"""

import json
from itertools import groupby
from typing import Any

import pandas as pd

from book.builder.chapters import Run
from book.markup import PLOTLY, RECORD, UNSEARCHED, box, download_link


def chapter_page(run: Run, claims: pd.DataFrame) -> str:
    """`claims` are the whole book's, as `summary.explained` gives them."""
    blocks: list[str] = []
    code: list[str] = []
    for cell in run.notebook.cells:
        tags = cell.metadata.get("tags", [])
        if cell.cell_type == "markdown":
            blocks.append(cell.source)
        elif "shown" in tags:
            blocks += [_folded("\n\n".join(code))] * bool(code) + [_fenced(cell.source)]
            blocks += _outputs([output.get("data", {}) for output in cell.outputs], run, claims)
            code = []
        elif "parameters" not in tags and "injected-parameters" not in tags:
            # Cells with no output join the next, so that fewer folds interrupt the text.
            code.append(cell.source)
            if shown := _outputs([output.get("data", {}) for output in cell.outputs], run, claims):
                blocks += [_folded("\n\n".join(code)), *shown]
                code = []
    note = (
        f"Made from {run.provenance['run']}. "
        f'<a href="notebooks/{run.name}.ipynb" download>Download the notebook</a>, or '
        f"[run it again](manual/running.md#parameters) with `make reproduce CHAPTER={run.name}`."
    )
    return with_note("\n\n".join(blocks), _unsearched("run", note))


def with_note(page: str, note: str) -> str:
    """The page with a note under its title."""
    title, _, rest = page.partition("\n")
    return f"{title}\n\n{note}\n{rest}\n"


def _unsearched(kind: str, markdown: str) -> str:
    return f":::{{container}} {kind} {UNSEARCHED}\n{markdown}\n:::\n"


def _fenced(code: str, kind: str = "shown") -> str:
    return f"````{{code-block}} python\n:class: {kind}\n\n{code}\n````"


def _folded(code: str) -> str:
    fenced = _fenced(code, UNSEARCHED)
    return f'<details class="code"><summary>code</summary>\n\n{fenced}\n\n</details>'


def _claim(record: dict[str, Any], claims: pd.DataFrame) -> str:
    """A claim's box, with what only the whole book knows: other data, and a failure's cause."""
    row, lines = claims[claims["id"] == record["id"]].iloc[0], []
    if signs := [f'<span class="on">{sign} {kind}</span>' for kind, sign in row.signs.items()]:
        lines.append(f"[*On other data:*](verdicts.md#on-other-data) {' '.join(signs)}")
    if row.cause:
        lines.append(f"[*Cause:*](verdicts.md#why-claims-fail) **{row.cause}**. {row.evidence}")
    text = "\n\n".join([record["text"], *lines])
    return box(f"claim {record['verdict']}", text, record["id"].lower())


def _outputs(bundles: list[dict[str, Any]], run: Run, claims: pd.DataFrame) -> list[str]:
    blocks = []
    for are_figures, group in groupby(bundles, lambda bundle: PLOTLY in bundle):
        if are_figures:
            blocks.append(figure_grid([bundle[PLOTLY] for bundle in group]))
            continue
        for bundle in group:
            record = bundle.get(RECORD, {})
            if record.get("kind") == "table":
                name = f"{record['name']}.csv"
                blocks.append(bundle["text/html"] + download_link(name, f"results/{name}"))
            elif record.get("kind") == "provenance":
                commit = f"**Commit:** {run.notebook.metadata['commit']}."
                blocks.append(_unsearched("provenance", f"{record['text']} {commit}"))
            elif record.get("kind") == "claim":
                blocks.append(_claim(record, claims))
            elif bundle.get("text/markdown"):
                blocks.append(bundle["text/markdown"])
    return blocks


def figure_grid(figures: list[dict[str, Any]]) -> str:
    """A grid that `book.js` draws into. The JSON is inline, so the book opens as files too."""
    panels = []
    for figure in figures:
        inert = json.dumps(figure, separators=(",", ":")).replace("<", "\\u003c")
        layout = figure["layout"]
        kind = "plot solid" if "scene" in layout else "plot"
        size = f"--height:{layout.get('height') or 380}px"
        if aspect := layout.get("meta", {}).get("aspect"):
            kind, size = "plot picture", f"{size};aspect-ratio:{aspect:.3f}"
        script = f'<script type="application/json">{inert}</script>'
        panels.append(f'<div class="{kind}" style="{size}">{script}</div>')
    return f'<div class="plots of-{len(panels)}">{"".join(panels)}</div>'
