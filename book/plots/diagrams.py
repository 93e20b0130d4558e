"""Figures that show a matcher at work: confusions, spectra, a discriminant axis and ICP."""

from collections.abc import Mapping, Sequence

import numpy as np
import plotly.graph_objects as go
from numpy.typing import NDArray

from shface.plots import style

PAIR_LOOKS = ((style.BLUE, "solid", "circle"), (style.ORANGE, "dot", "diamond"))


def confusion(counts: NDArray) -> go.Figure:
    """A confusion matrix as dots, since it is mostly empty. A dot's area grows with its count."""
    figure = style.figure("Named as person number", "Probe of person number", height=480)
    hits = np.diag(np.diag(counts))
    for name, cells, colour in (
        ("named rightly", hits, style.SKY),
        ("mistaken", counts - hits, style.RED),
    ):
        rows, columns = np.nonzero(cells)
        figure.add_scatter(
            x=columns + 1,
            y=rows + 1,
            text=cells[rows, columns],
            mode="markers",
            marker={"color": colour, "size": 5 * np.sqrt(cells[rows, columns]), "line_width": 0},
            name=name,
            hovertemplate="%{y} as %{x}: %{text}<extra></extra>",
        )
    figure.update_layout(legend_itemsizing="constant").update_xaxes(constrain="domain")
    return figure.update_yaxes(autorange="reversed", scaleanchor="x", constrain="domain")


def pair_spectra(spectra: Sequence[NDArray]) -> go.Figure:
    """The PSD of every scan of two people, from degree 1."""
    figure = style.figure("Degree l", "PSD (cm²)", xaxis_type="log", yaxis_type="log")
    for name, scans, (colour, dash, _) in zip("AB", spectra, PAIR_LOOKS, strict=True):
        for number, power in enumerate(scans):
            figure.add_scatter(
                x=np.arange(1, len(power)),
                y=power[1:],
                mode="lines" if len(power) > 2 else "markers",
                line={"color": colour, "dash": dash, "width": 1.2},
                name=f"Person {name}",
                legendgroup=name,
                showlegend=not number,
            )
    return figure.update_xaxes(tickvals=[1, 2, 5, 10, 20, 50, 100, 200, 500])


def pair_axis(rows: Mapping[str, tuple[NDArray, NDArray]]) -> go.Figure:
    """Rows of scans along a discriminant axis: their positions, and who each is (0 or 1)."""
    figure = style.figure("LDA axis (boundary at 0)", height=360)
    for level, (positions, who) in enumerate(rows.values()):
        for person, (colour, _, symbol) in enumerate(PAIR_LOOKS):
            own = positions[who == person]
            figure.add_scatter(
                x=own,
                y=level + np.linspace(-0.35, 0.35, len(own) + 2)[1:-1],
                mode="markers",
                marker={"color": colour, "symbol": symbol, "size": 9},
                name=f"Person {'AB'[person]}",
                legendgroup=person,
                showlegend=not level,
            )
    figure.add_vline(0, line={"color": style.GREY, "dash": "dot", "width": 1})
    return figure.update_yaxes(
        autorange="reversed", tickvals=np.arange(len(rows)), ticktext=[*rows]
    )


def profiles(curves: Mapping[str, NDArray]) -> go.Figure:
    """Face profiles, each (n, 3) in mm, seen from the side."""
    figure = style.figure("z (mm)", "y (mm)")
    for (name, points), colour, dash in zip(
        curves.items(),
        (style.GREY, style.ORANGE, style.BLUE),
        ("solid", "dot", "dash"),
        strict=True,
    ):
        line = {"color": colour, "dash": dash}
        figure.add_scatter(x=points[:, 2], y=points[:, 1], mode="lines", name=name, line=line)
    return figure.update_yaxes(scaleanchor="x")


def convergence(errors: NDArray, y: str) -> go.Figure:
    """An iterative method's error at each step."""
    figure = style.figure("Iteration", y)
    figure.add_scatter(y=errors, mode="lines+markers", marker={"size": 4})
    return figure.update_yaxes(rangemode="tozero")
