"""Rates with their intervals, as lines or as dots."""

from typing import Any

import pandas as pd
import plotly.graph_objects as go

from shface.plots import style
from shface.plots.scores import RATE_RANGE


def sweep(table: pd.DataFrame, x: str, y: str, title: str = "", log: bool = False) -> go.Figure:
    """A line per `series`: its `value`, from `low` to `high`, against the column named `x`."""
    figure = style.figure(x, y, title, showlegend=table["series"].nunique() > 1)
    for rows, look in _series(table):
        figure.add_scatter(x=rows[x], y=rows["value"], error_y=_whiskers(rows), **look)
    figure.update_xaxes(type="log" if log else "linear", tickvals=table[x].unique())
    return style.unhide(figure.update_yaxes(range=RATE_RANGE, hoverformat=".3f"))


def intervals(table: pd.DataFrame, row: str, x: str, title: str = "", height: int = 0) -> go.Figure:
    """A line of the figure per value of the column `row`, with a dot and whiskers per `series`."""
    several = table["series"].nunique() > 1
    height = height or 130 + 22 * table[row].nunique() + 9 * len(table)
    figure = style.figure(x, "", title, height, scattermode="group", scattergap=0.4)
    for rows, look in _series(table):
        whiskers = _whiskers(rows)
        figure.add_scatter(
            x=rows["value"], y=rows[row], error_x=whiskers, mode="markers", orientation="h", **look
        )
    figure.update_xaxes(range=RATE_RANGE, hoverformat=".3f")
    return figure.update_yaxes(autorange="reversed").update_layout(showlegend=several)


def _series(table: pd.DataFrame) -> list[tuple[pd.DataFrame, dict[str, Any]]]:
    """Each series' rows and look. One that is named after a method takes that method's."""
    looks = style.looks(table["series"].unique())
    return [(rows, looks[name]) for name, rows in table.groupby("series", sort=False)]


def _whiskers(rows: pd.DataFrame) -> dict[str, Any]:
    above, below = rows["high"] - rows["value"], rows["value"] - rows["low"]
    return {"array": above, "arrayminus": below, "thickness": 1, "width": 0}
