"""Scans that are copies of each other, whatever their names, formats, units or axes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy  # loads spatial on first use
from numpy.typing import NDArray

from shface.datasets.dataset import Dataset
from shface.experiment.batch import Task
from shface.experiment.encoding import Encoded, stacked
from shface.facemodel.fitted import FittedFace
from shface.geometry.cloud import valid_points

RANKS, EXTREMES, FEWEST_POINTS = 32, 16, 500
# As a share of a scan's size: more than a format's rounding, and far less than any sensor's noise.
ROUNDING = 1e-4


def stacked_with_originals(
    tasks: Sequence[Task], dataset: Dataset, **options: Any
) -> tuple[list[Encoded], list[int]]:
    """`stacked`, and for each scan the position of the first that is the same, often its own."""
    firsts: dict[str, int] = {}
    originals = [firsts.setdefault(record.source, at) for at, record in enumerate(dataset.records)]
    if dataset.kind == "simulated":
        return stacked(tasks, dataset, **options), originals
    key = f"fingerprint {RANKS} {EXTREMES}" * all(task.key for task in tasks)
    *encoded, prints = stacked([*tasks, Task(_fingerprint, key)], dataset, **options)
    rows = np.flatnonzero(np.isfinite(prints.values[:, 0]))
    tree = scipy.spatial.KDTree(prints.values[rows])
    for row in rows.tolist():
        if originals[row] == row:
            for alike in rows[tree.query_ball_point(prints.values[row], ROUNDING, p=np.inf)]:
                originals[alike] = min(originals[alike], row)
    return encoded, originals


def _fingerprint(face: FittedFace) -> NDArray:
    """Sorted distances from the points' middle, and their spreads, over the mean distance."""
    points = valid_points(face.scan.xyz.reshape(-1, 3))
    if not face.scan.is_grid:  # STL repeats a vertex for each of its triangles
        points = points[np.unique(points @ np.sqrt([1, 2, 3]), return_index=True)[1]]
    if len(points) < FEWEST_POINTS:
        return np.full(RANKS + 2 * EXTREMES + 3, np.nan)
    squares = (points - np.ones(len(points)) @ points / len(points)) ** 2
    distances = np.sqrt(np.sort(squares @ np.ones(3)))
    ranks = np.r_[:EXTREMES, np.linspace(0, len(points) - 1, RANKS).astype(int), -EXTREMES:0]
    spreads = np.sqrt(np.sort(np.ones(len(points)) @ squares / len(points)))
    return np.r_[distances[ranks], spreads] / max(distances.mean(), np.finfo(float).tiny)
