"""What registration costs, and how far ICP can turn a face back."""

import time

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from book.studies.bench import Bench, subset
from shface.evaluation.bootstrap import estimates
from shface.geometry.rigid import rotation_matrix
from shface.pipeline import registered_face
from shface.scan import Scan
from shface.settings import Settings
from shface.thesis.cleaning import clean
from shface.thesis.cropping import crop
from shface.thesis.icp import icp
from shface.thesis.registration import register
from shface.thesis.window import locate

VARIANTS = {"icp": "point to point", "icp-plane": "point to plane", "icp-robust": "robust"}
ANGLE = "Starting error (degrees)"
ANGLES_DEG = (15, 30, 45, 60, 90)
AXES = {
    "About one axis": np.eye(3),
    "About all three axes": np.array([[1, 1, 1], [-1, 1, -1]]) / np.sqrt(3),
}
TURNED_PEOPLE, TURNED_POINTS, RECOVERED_DEG = 10, 400, 5


def registration_ms(scan: Scan) -> list[float]:
    """Processor time to register one cropped face: geometrically, then by plain ICP."""
    settings = Settings()
    face, times = crop(clean(locate(scan, settings), settings), settings), []
    for each in (settings, settings.replace(registration="icp")):
        start = time.thread_time()
        register(face, each)
        times.append(1000 * (time.thread_time() - start))
    return times


def angle_deg(rotation: NDArray) -> float:
    """How far a rotation matrix turns."""
    return float(np.degrees(np.arccos(np.clip((np.trace(rotation) - 1) / 2, -1, 1))))


def recovered(scan: Scan) -> dict[tuple[str, int, str], float]:
    """By axes, angle and variant: how often ICP ends where it does from the registered pose."""
    points = registered_face(scan, Settings()).points
    points = points[:: -(-len(points) // TURNED_POINTS)]
    shares = {}
    for variant, name in VARIANTS.items():
        home = icp(points, variant).rotation
        for kind, axes in AXES.items():
            for angle in ANGLES_DEG:
                turns = rotation_matrix(axes * np.radians(angle))
                ends = [icp(points @ turn.T, variant).rotation @ turn for turn in turns]
                back = [angle_deg(end @ home.T) < RECOVERED_DEG for end in ends]
                shares[kind, angle, name] = float(np.mean(back))
    return shares


def recovery(bench: Bench) -> pd.DataFrame:
    """`recovered` over one scan each of a few people, with intervals; empty if none is usable."""
    shares = bench.chapter.measure(recovered, subset(bench.dataset, TURNED_PEOPLE, 1).records)
    if not shares:
        return pd.DataFrame()
    found = estimates([list(each.values()) for each in shares], np.arange(len(shares)))
    cells = [(*key, *estimate) for key, estimate in zip(shares[0], found, strict=True)]
    return pd.DataFrame(cells, columns=["axes", ANGLE, "series", "value", "low", "high"])
