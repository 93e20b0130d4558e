"""One offline page about one scan: its points, the fit, what was seen, or why no face was found."""

from pathlib import Path
from typing import cast

import numpy as np
import plotly.graph_objects as go
from numpy.typing import NDArray

from shface.errors import InputError
from shface.experiment.report import page
from shface.facemodel.fitted import fitted
from shface.geometry.cloud import valid_points
from shface.io.output import check_replaceable, write_text
from shface.pipeline import encode, rebuild
from shface.plots import style
from shface.scan import Scan
from shface.tuned.observation import SEEN_CELLS, SEEN_SHAPE, Observation

SIGNATURE = '<meta name="generator" content="shface inspect">'
MOST_POINTS, SHOWN_AROUND_MM = 30_000, 220


def inspect(scan: Scan, path: str | Path) -> Observation | InputError:
    """Write the page, which shows the person's face. Gives the observation, or the error."""
    check_replaceable(Path(path), SIGNATURE.encode())
    face, points = fitted(scan), valid_points(scan.xyz.reshape(-1, 3))
    try:
        found = cast(Observation, encode(face))
    except InputError as error:
        figures = {"The scan, in its own frame and unit.": _cloud(points)}
        _write(path, figures, error=str(error).replace("`", ""))
        return error
    points, mesh = face.pose.to_face(points), rebuild(face)
    around = points[np.linalg.norm(points, axis=1) < SHOWN_AROUND_MM]
    (x, y, z), (i, j, k) = face.pose.to_face(mesh.vertices).T.astype("f4"), mesh.faces.T
    precision = found.seen[:SEEN_CELLS].reshape(SEEN_SHAPE).astype(float)
    seen = style.figure(
        xaxis_visible=False, yaxis={"visible": False, "autorange": "reversed", "scaleanchor": "x"}
    )
    figures = {
        "The scan around the face, turned to the front. Drag to turn it.": _cloud(around),
        "The face that its coefficients describe, with a few of the points. What was not seen is "
        "a guess.": _cloud(around[::8]).add_mesh3d(x=x, y=y, z=z, i=i, j=j, k=k, color="#e4d7c6"),
        "How much each part of the face counts, as seen from the front. Dark parts were hidden, "
        "covered or out of view, and are not compared.": seen.add_heatmap(
            z=np.sqrt(precision), colorscale="Cividis", showscale=False, hoverinfo="skip"
        ),
    }
    _write(path, figures, quality=found.quality)
    return found


def _cloud(points: NDArray) -> go.Figure:
    x, y, z = points[:: len(points) // MOST_POINTS + 1].T.astype("f4")
    camera = {"eye": {"x": 0.4, "y": 0.1, "z": 1.7}, "up": {"x": 0, "y": 1, "z": 0}}
    hidden = dict.fromkeys(["xaxis", "yaxis", "zaxis"], {"visible": False})
    figure = style.figure(
        scene={"aspectmode": "data", "camera": camera, "dragmode": "orbit", **hidden}
    )
    marker = {"size": 1.5, "color": z, "colorscale": "Viridis"}
    return figure.add_scatter3d(x=x, y=y, z=z, mode="markers", marker=marker, hoverinfo="skip")


def _write(path: str | Path, figures: dict[str, go.Figure], **findings: object) -> None:
    drawn = {caption: figure.to_json() for caption, figure in figures.items()}
    write_text(page("inspection.html", signature=SIGNATURE, figures=drawn, **findings), path)
