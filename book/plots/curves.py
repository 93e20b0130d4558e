"""Line charts of anything but recognition scores."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike, NDArray

from shface.plots import style


def curves(
    along: ArrayLike, series: Mapping[str, ArrayLike], x: str, y: str, **layout: Any
) -> go.Figure:
    """One line per series, told apart by colour and by dash."""
    figure = style.figure(x, y, hovermode="x unified", **layout)
    for n, (name, values) in enumerate(series.items()):
        colour, dash = (each[n % len(each)] for each in (style.PALETTE, style.DASHES))
        line = {"color": colour, "dash": dash}
        figure.add_scatter(x=along, y=values, name=name, mode="lines", line=line)
    return style.unhide(figure)


def spectra(series: Mapping[str, NDArray], **layout: Any) -> go.Figure:
    """Power spectral densities of equal length, on a logarithmic scale."""
    degrees = np.arange(len(next(iter(series.values()))))
    return curves(degrees, series, "Degree l", "PSD (cm²)", yaxis_type="log", **layout)


def with_marks(figure: go.Figure, x: ArrayLike, y: ArrayLike, name: str) -> go.Figure:
    """The chart with the thesis's published values on it."""
    marker = {"color": style.INK, "symbol": "circle-open", "size": 6}
    return figure.add_scatter(x=x, y=y, name=name, mode="markers", marker=marker)


def coefficient_triangle(degrees: NDArray, orders: NDArray, values: NDArray) -> go.Figure:
    """The size of each coefficient, by order and degree."""
    lmax = degrees.max()
    sizes = np.full((lmax + 1, 2 * lmax + 1), np.nan, np.float32)
    sizes[degrees, orders + lmax] = np.log10(abs(values).clip(1e-7))
    figure = style.figure("Order m", "Degree l", yaxis_autorange="reversed")
    return figure.add_heatmap(
        z=sizes,
        x0=-lmax,
        zmax=0,
        zmin=-7,
        colorscale="Cividis",
        colorbar={"title": {"text": "log₁₀ |c| (cm)", "side": "right"}, "thickness": 12},
        hoverongaps=False,
        hovertemplate="l %{y}, m %{x}: %{z:.1f}<extra></extra>",
    )
