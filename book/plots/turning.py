"""A surface that turns under a slider, beside its coefficients and its spectrum."""

from collections.abc import Mapping

import numpy as np
import plotly.graph_objects as go

from book.plots.faces import picture, render, slider
from book.plots.surfaces import points_cm
from shface.plots import style
from shface.sphere.coefficients import Coefficients
from shface.sphere.transform import grid, synthesise

DEGREE, PSD_DEGREES = 6, np.arange(1, 21)
ORDERS = np.arange(-DEGREE, DEGREE + 1)


def turning(turns: Mapping[int, Coefficients], label: str) -> go.Figure:
    """`turns` maps angles in degrees, with 0 among them, to the turned surface."""
    bands = {turn: [each[DEGREE, int(m)] for m in ORDERS] for turn, each in turns.items()}
    powers = {turn: each.psd()[PSD_DEGREES] for turn, each in turns.items()}

    def traces(turn: int) -> list:
        lit = render(points_cm(synthesise(turns[turn], grid(150))), (0, 0), 15.5)
        image = picture(lit[:, 30:-30]).data[0]
        return [
            go.Bar(x=ORDERS, y=bands[turn], width=0.45, marker_color=style.BLUE),
            go.Scatter(x=PSD_DEGREES, y=powers[turn], line_color=style.BLUE, marker_size=5),
            image,
        ]

    bars, line, image = traces(0)
    on_bars, on_line = {"xaxis": "x2", "yaxis": "y2"}, {"xaxis": "x3", "yaxis": "y3"}
    figure = style.figure(height=540, showlegend=False, barmode="overlay", margin_t=8, margin_r=8)
    figure.add_bar(x=ORDERS, y=bands[0], marker_color=style.GREY, opacity=0.4, **on_bars)
    wide = {"color": style.GREY, "width": 8}
    figure.add_scatter(x=PSD_DEGREES, y=powers[0], mode="lines", line=wide, opacity=0.4, **on_line)
    figure.add_traces([bars.update(on_bars), line.update(on_line, mode="lines+markers"), image])
    figure.frames = [go.Frame(data=traces(t), traces=[2, 3, 4], name=f"{t}°") for t in turns]
    reach, logs = 1.1 * np.abs([*bands.values()]).max(), np.log10([*powers.values()])
    top = {"domain": (0.56, 1)}
    return figure.update_layout(
        xaxis={"visible": False, "domain": (0, 0.43)},
        yaxis={"visible": False, **top},
        xaxis2={"title": f"c({DEGREE}, m) in cm, by m", "domain": (0.6, 1), "anchor": "y2"},
        yaxis2={"range": (-reach, reach), "tickformat": "~g", "anchor": "x2", **top},
        xaxis3={"title": "Degree l", "anchor": "y3"},
        yaxis3={
            "title": "PSD (cm²)",
            "type": "log",
            "dtick": 1,
            "range": (logs.min() - 0.3, logs.max() + 0.3),
            "domain": (0, 0.42),
            "anchor": "x3",
        },
        sliders=[slider([f"{t}°" for t in turns], label, list(turns).index(0), above_px=50)],
    )
