"""A line figure as an SVG file. plotly's own export needs a browser, so Matplotlib draws it."""

from html import unescape
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import plotly.graph_objects as go
from matplotlib.figure import Figure

from shface.errors import InputError
from shface.io.output import check_replaceable, replacing

MARK = "drawn by shface"
SIZE_INCHES = (6.4, 4.4)
DASHES = {"dash": "--", "dot": ":", "dashdot": "-.", "longdash": (0, (8, 3))}
MARKERS = {"square": "s", "diamond": "D", "triangle-up": "^", "triangle-down": "v"}
MARKERS |= {"cross": "P", "x": "X", "pentagon": "p", "star": "*"}


def save_svg(figure: go.Figure, path: str | Path) -> None:
    """Save a figure of curves, such as `Results.plot` gives. Its text stays text."""
    if any(trace.type != "scatter" or trace.error_x.array is not None for trace in figure.data):
        raise InputError("only curves can be saved as SVG; for the rest, use plotly's write_image")
    check_replaceable(Path(path), MARK.encode())
    with matplotlib.rc_context({"svg.fonttype": "none", "text.parse_math": False}):
        drawing = Figure(SIZE_INCHES, layout="constrained")
        axes, layout = drawing.subplots(), figure.layout
        lines = [_draw(axes, trace) for trace in figure.data]
        for name, axis in {"x": layout.xaxis, "y": layout.yaxis}.items():
            axes.set(**_axis(name, axis))
        axes.set_title(unescape(layout.title.text or ""))
        axes.grid(alpha=0.3)
        names = [unescape(trace.name or "") for trace in figure.data]
        drawing.legend(lines, names, loc="outside right upper", frameon=False, fontsize="small")
        with replacing(path) as file:
            drawing.savefig(file, format="svg", metadata={"Creator": MARK, "Date": None})


def _draw(axes: Any, trace: go.Scatter) -> Any:
    symbol, mode = trace.marker.symbol or "circle", trace.mode or "lines+markers"
    return axes.plot(
        trace.x,
        trace.y,
        color=trace.line.color,
        linewidth=0.75 * (trace.line.width or 2),
        linestyle=DASHES.get(trace.line.dash, "-") if "lines" in mode else "",
        marker=MARKERS.get(symbol.removesuffix("-open"), "o") if "markers" in mode else "",
        fillstyle="none" if symbol.endswith("-open") else "full",
    )[0]


def _axis(name: str, axis: Any) -> dict[str, Any]:
    """Matplotlib's settings for one of plotly's axes."""
    is_log = axis.type == "log"
    settings = {
        "label": unescape(axis.title.text or ""),
        "scale": "log" if is_log else "linear",
        "ticks": axis.tickvals,
        "ticklabels": axis.ticktext,
        "lim": 10.0 ** np.array(axis.range) if is_log and axis.range else axis.range,
    }
    return {name + key: value for key, value in settings.items() if value is not None}
