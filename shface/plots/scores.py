"""Curves of recognition scores: CMC, ROC, DET and open-set. Methods may have any names."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from scipy.special import ndtri

from shface.evaluation.verification import Roc
from shface.plots import style

RATE_RANGE = (-0.02, 1.02)
LOG_TICKS = (0.001, 0.01, 0.1, 1)
DET_TICKS, DET_RANGE = (0.001, 0.01, 0.05, 0.2, 0.5, 0.8), (0.0003, 0.9)
MOST_CORNERS = 1000


def cmc(table: pd.DataFrame, title: str = "", zoom: bool = False) -> go.Figure:
    """A curve per trial in a table like `Results.cmc`: from 0 to 1, unless asked to `zoom`."""
    names = table["method"]
    for column, word in (("settings", " on "), ("protocol", " in ")):
        if column in table and table[column].nunique() > 1:
            names = names + word + table[column]
    figure = style.figure("Rank", "Probes identified", title, _height(names.nunique()))
    for name, look in style.looks(names.unique()).items():
        figure.add_scatter(x=table["rank"][names == name], y=table["score"][names == name], **look)
    figure.update_layout(showlegend=True).update_xaxes(tickvals=table["rank"].unique())
    return style.unhide(figure.update_yaxes(range=None if zoom else RATE_RANGE, hoverformat=".3f"))


def roc(curves: Mapping[str, Roc], title: str = "", log: bool = True) -> go.Figure:
    """A curve per method, and the line on which both errors are equal."""
    figure = style.figure("False accept rate", "Verification rate", title, _height(len(curves)))
    _add_curves(figure, curves, lambda far, vr: (far, vr), equal_errors=True)
    log_axis = {
        "type": "log",
        "range": (-3.5, 0),
        "tickvals": LOG_TICKS,
        "ticktext": _percent(LOG_TICKS),
    }
    figure.update_xaxes(log_axis if log else {"range": RATE_RANGE})
    return style.unhide(figure.update_yaxes(range=RATE_RANGE))


def det(curves: Mapping[str, Roc], title: str = "") -> go.Figure:
    """One error against the other, on axes that make a straight line of normal scores."""
    figure = style.figure(
        "False accept rate", "False reject rate", title, _height(len(curves)), hovermode=False
    )
    low, high = DET_RANGE
    # A rate of 0 or 1 lies at infinity, so it is drawn along the edge.
    _add_curves(
        figure, curves, lambda far, vr: ndtri(np.clip([far, 1 - vr], low, high)), equal_errors=True
    )
    axis = {
        "tickvals": ndtri(DET_TICKS),
        "ticktext": _percent(DET_TICKS),
        "range": (ndtri(low) - 0.05, ndtri(high) + 0.05),
    }
    return style.unhide(figure.update_xaxes(axis).update_yaxes(axis))


def open_set(curves: Mapping[str, Roc], title: str = "") -> go.Figure:
    """Probes given their own name, against strangers given any, as the threshold falls."""
    figure = style.figure(
        "Strangers given a name", "Probes named rightly", title, _height(len(curves))
    )
    _add_curves(figure, curves, lambda far, vr: (far, vr), equal_errors=False)
    return style.unhide(figure.update_xaxes(range=RATE_RANGE).update_yaxes(range=RATE_RANGE))


def _add_curves(
    figure: go.Figure, curves: Mapping[str, Roc], place: Callable, equal_errors: bool
) -> None:
    if equal_errors:
        far = np.geomspace(1e-4, 1, 60)
        x, y = place(far, 1 - far)
        dotted = {"color": style.GREY, "dash": "dot", "width": 1}
        figure.add_scatter(x=x, y=y, mode="lines", line=dotted, name="equal errors")
    for name, look in style.looks(curves).items():
        count = len(curves[name].far)
        kept = np.linspace(0, count - 1, min(count, MOST_CORNERS)).round().astype(int)
        x, y = place(curves[name].far[kept], curves[name].vr[kept])
        figure.add_scatter(x=x, y=y, mode="lines", **look)
    figure.update_layout(showlegend=True)


def _height(curves: int) -> int:
    """A long legend must not squeeze the plot."""
    return 420 + 20 * max(curves - 8, 0)


def _percent(rates: tuple[float, ...]) -> list[str]:
    return [f"{100 * rate:g}%" for rate in rates]
