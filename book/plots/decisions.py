"""Scores beside the threshold that turns them into names."""

from collections.abc import Mapping

import numpy as np
import plotly.graph_objects as go
from numpy.typing import NDArray

from shface.plots import style

BINS = 30


def best_scores(groups: Mapping[str, NDArray], threshold: float) -> go.Figure:
    """A histogram per group of probes. The page gets the counts alone, and no probe's score."""
    edges = np.histogram_bin_edges(np.concatenate([*groups.values(), [threshold]]), BINS)
    figure = style.figure("Score of the best candidate", "Probes", barmode="overlay", bargap=0.05)
    for (name, scores), colour, pattern in zip(
        groups.items(), style.PALETTE, ("", "/"), strict=False
    ):
        figure.add_bar(
            x=(edges[1:] + edges[:-1]) / 2,
            y=np.histogram(scores, edges)[0],
            name=name,
            opacity=0.8,
            marker={"color": colour, "pattern_shape": pattern},
        )
    line = {"color": style.INK, "dash": "dash", "width": 1.5}
    return figure.add_vline(threshold, line=line, annotation_text="threshold")
