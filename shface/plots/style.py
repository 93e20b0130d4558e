"""The one look of every figure: a colour-blind safe palette and a layout that fits a phone."""

from collections.abc import Iterable
from html import escape
from itertools import cycle
from typing import Any

import numpy as np
import plotly.graph_objects as go
from numpy.typing import NDArray

from shface.matching.methods import THESIS

INK, GREY, GRID = "#22303c", "#7a8793", "#e6eaee"
# Okabe and Ito's palette, for series that are not methods.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY = PALETTE = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#d55e00",
    "#cc79a7",
    "#56b4e9",
)
DASHES = ("solid", "dash", "dot", "dashdot")
SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross", "x")

# A PSD method is a lighter, dashed twin of its SHT method; the baselines use Tol's muted
# palette. Dash and marker differ too, so that colour never carries a distinction alone.
METHODS = {
    "sht-euc": (BLUE, "solid", "circle"),
    "sht-maha": (RED, "solid", "square"),
    "sht-lda": (GREEN, "solid", "diamond"),
    "sht-svm": ("#a8508a", "solid", "triangle-up"),
    "psd-euc": (SKY, "dash", "circle-open"),
    "psd-maha": (ORANGE, "dash", "square-open"),
    "psd-lda": ("#62c9a9", "dash", "diamond-open"),
    "psd-svm": ("#dd9cc2", "dash", "triangle-up-open"),
    "eigenface": ("#332288", "dashdot", "cross"),
    "fisherface": ("#117733", "dashdot", "x"),
    "ica": ("#999933", "dashdot", "triangle-down"),
    "nmf": ("#cc6677", "dashdot", "pentagon"),
    "kernel-pca": ("#882255", "longdash", "cross-open"),
    "kernel-fisher": ("#777777", "longdash", "x-open"),
    "tuned": ("#000000", "solid", "star"),
}
# As a share of the plot's height: about the width of a line.
TOO_CLOSE = 0.006
WIDEST_LINE = 16

_AXIS = {
    "gridcolor": GRID,
    "linecolor": GREY,
    "zeroline": False,
    "ticks": "outside",
    "tickcolor": GREY,
    "automargin": True,
    "exponentformat": "power",
    "minorloglabels": "complete",
    "title": {"standoff": 8, "font": {"size": 13}},
}
TEMPLATE = go.layout.Template(
    layout={
        "font": {"family": "system-ui, sans-serif", "size": 13, "color": INK},
        "title": {"font": {"size": 14}, "x": 0.5, "y": 1, "yanchor": "top", "pad": {"t": 8}},
        "colorway": PALETTE,
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "margin": {"l": 8, "r": 18, "t": 32, "b": 8},
        "legend": {"orientation": "h", "x": 0, "y": 0, "yref": "container", "yanchor": "bottom"},
        "xaxis": _AXIS,
        "yaxis": _AXIS,
    }
)


def figure(
    x: str = "", y: str = "", title: str = "", height: int = 380, **layout: Any
) -> go.Figure:
    """An empty figure in the book's style, with axis titles `x` and `y` that give their units."""
    empty = go.Figure(layout={"template": TEMPLATE, "height": height, "title": {"text": title}})
    return empty.update_layout(xaxis_title=x, yaxis_title=y, **layout)


def looks(names: Iterable[str]) -> dict[str, dict[str, Any]]:
    """For each series, keywords for `add_scatter` that give it its name, line and marker.

    A method of the package looks the same everywhere. Any other name gets a look that is free.
    """
    names = list(names)
    taken = {METHODS[name][0] for name in names if name in METHODS}
    colours = [*(shade for shade in PALETTE if shade not in taken), INK]
    dashes = (dash for dash in cycle(DASHES) for _ in colours)
    free = zip(cycle(colours), dashes, cycle(SYMBOLS))
    found = {}
    for name in names:
        shade, dash, symbol = METHODS.get(name) or next(free)
        found[name] = {
            "name": escape(label(name), quote=False),  # plotly would follow links in it
            "line": {"color": shade, "dash": dash, "width": 2},
            "marker": {"color": shade, "symbol": symbol, "size": 7},
        }
    return found


def label(name: str) -> str:
    """A series' name as legends print it: the thesis's methods are in capitals."""
    return name.upper() if name in THESIS else str(name)


def unhide(figure: go.Figure) -> go.Figure:
    """Widen each curve that a later one would cover, so that it shows on both sides of that one."""
    lines = [trace for trace in figure.data if "lines" in (trace.mode or "lines") and trace.name]
    axes = [(figure.layout[f"{a}axis"], [np.asarray(t[a], float) for t in lines]) for a in "xy"]
    xs, ys = (_as_drawn(axis, values) for axis, values in axes)
    along = np.linspace(0, 1, 50)
    heights = np.array([np.interp(along, *xy, np.nan, np.nan) for xy in zip(xs, ys, strict=True)])
    widths = np.full(len(lines), 2)
    for n in reversed(range(len(lines))):
        covers = np.mean(abs(heights[n + 1 :] - heights[n]) < TOO_CLOSE, axis=1) > 0.2
        if covers.any():
            widths[n] = width = min(int(widths[n + 1 :][covers].max()) + 2, WIDEST_LINE)
            lines[n].line.width, lines[n].marker.size = width, width + 5
    return figure


def _as_drawn(axis: Any, values: list[NDArray]) -> list[NDArray]:
    """Each series as a share of the axis's length."""
    if axis.type == "log":
        values = [np.log10(each.clip(1e-30)) for each in values]
    low, high = axis.range or [end(np.concatenate(values)) for end in (np.nanmin, np.nanmax)]
    return [(each - low) / (high - low or 1) for each in values]
