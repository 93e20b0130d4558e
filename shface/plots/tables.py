"""Tables for a page or a paper, through pandas. Every cell stays text."""

from collections.abc import Mapping
from functools import partial
from html import escape

import pandas as pd
from pandas.io.formats.style import Styler
from xxhash import xxh32_hexdigest

# A column with more characters than this in a cell may wrap.
LONG_CELL = 24


def to_latex(table: pd.DataFrame, decimals: int = 3) -> str:
    """A table of results as a LaTeX `tabular`, which needs the package `booktabs`."""
    styled = table.style.hide().format(precision=decimals, na_rep="--", escape="latex")
    return styled.format_index(escape="latex", axis="columns").to_latex(hrules=True)


def to_html(table: pd.DataFrame, formats: Mapping[str, str] | None = None) -> str:
    """A table that scrolls sideways on a phone. `formats` maps columns to format specs."""
    # Named by its content, so that the same table gives the same page.
    name = xxh32_hexdigest(table.to_csv().encode(errors="replace"))
    styled = Styler(table, uuid=name, cell_ids=False, table_attributes='class="results"')
    looks, styled = {}, styled.hide().format_index(escape="html", axis="columns")
    for name, values in table.items():
        text = partial(_text, spec=(formats or {}).get(str(name)))
        look = "white-space: nowrap"
        if pd.api.types.is_numeric_dtype(values):
            look += "; text-align: right"
        elif any(len(text(value)) > LONG_CELL for value in values):
            look = "min-width: 14rem"
        looks[name] = [
            {"selector": "td", "props": look},
            {"selector": "th", "props": look.replace("nowrap", "normal")},
        ]
        styled.format(text, subset=[name], na_rep="n/a")
    html = styled.set_table_styles(looks).to_html()
    # On one line, as a blank line would end the HTML within a page of Markdown.
    return f'<div class="scroll mathjax_ignore" tabindex="0">{" ".join(html.split())}</div>'


def _text(value: object, spec: str | None) -> str:
    if isinstance(value, float) and spec is None:
        spec = ".2e" if 0 < abs(value) < 1e-3 else ".3f" if abs(value) < 100 else ",.0f"
    return escape(format(value, spec or ""))
