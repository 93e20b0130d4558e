"""Portraits of a scan at each step of the thesis's preprocessing."""

import numpy as np
import plotly.graph_objects as go
from numpy.typing import NDArray
from scipy import ndimage

from book.plots import faces
from shface import Scan, Settings
from shface.geometry.rigid import rotation_matrix
from shface.plots import style
from shface.thesis import Face, clean, crop, fill_gaps, locate, register, remove_spikes, smooth
from shface.thesis.registration import levelling


def cleaning_portraits(scan: Scan) -> list[go.Figure]:
    raw = locate(scan, Settings()).scan
    filled = fill_gaps(raw.xyz)
    despiked = remove_spikes(filled, Settings().spike_mm)
    centre = crop(clean(raw, Settings()), Settings()).landmarks[:3].mean(axis=0) - [0, 10, 0]
    gaps = np.isnan(raw.xyz[..., 2])
    spikes = ndimage.binary_dilation(abs(despiked - filled)[..., 2] > 1, iterations=4)
    steps = {
        "As scanned": (raw.xyz, None),
        "Gaps filled": (filled, gaps * 1.0 - spikes),
        "Spikes removed": (despiked, spikes * -1.0),
        "Smoothed": (smooth(despiked), None),
    }
    view = faces.view(20)
    return [
        faces.portrait(xyz, name, centre, 55, view, tint) for name, (xyz, tint) in steps.items()
    ]


def crop_portraits(scan: Scan, outline: NDArray) -> list[go.Figure]:
    cleaned = clean(locate(scan, Settings()).scan, Settings())
    face = crop(cleaned, Settings())
    marks, centre = face.landmarks, face.landmarks.mean(axis=0) + [0, 5, -10]
    dots = np.insert(marks, [1, 2, 3], np.nan, axis=0)
    triangle = {style.RED: marks[[0, 1, 2, 0]]}
    return [
        faces.portrait(cleaned.xyz, "Landmarks", centre, 90, lines={style.RED: dots}),
        faces.portrait(cleaned.xyz, "Two half ellipses", centre, 90, tint=0.7 * outline),
        faces.portrait(face.xyz, "Cropped", centre, 90),
        faces.portrait(face.xyz, "The triangle", centre, 90, faces.view(35), lines=triangle),
    ]


def registration_portraits(face: Face, turn_deg: tuple[float, float, float]) -> list[go.Figure]:
    """A registered face is turned askew about its nose, and registered again."""
    askew = face.moved(rotation_matrix(np.radians(turn_deg)))
    level = askew.moved(levelling(askew.landmarks))
    steps = [
        ("Nose at the origin", askew, 0),
        ("Eyes levelled", level, 0),
        ("From the side", level, 90),
        ("Pitch corrected", register(askew, Settings()), 90),
    ]
    figures = []
    for title, step, turn in steps:
        line = _principal_axis(step.points) if turn else step.landmarks[[0, 1, 2, 0]]
        view, lines = faces.view(turn), {style.RED: line}
        figures.append(faces.portrait(step.xyz, title, (0, 0, -25), 88, view, lines=lines))
    return figures


def _principal_axis(points: NDArray) -> NDArray:
    direction = np.linalg.eigh(np.cov(points[:, 1:].T))[1][:, -1]
    return points.mean(axis=0) + np.outer([-80, 80], [0, *direction])


def midline(face: Face) -> NDArray:
    """The profile of a registered face: in each row of pixels, the point nearest x = 0."""
    across = np.nan_to_num(abs(face.xyz[..., 0]), nan=np.inf)
    nearest = face.xyz[np.arange(len(across)), across.argmin(axis=1)]
    return nearest[across.min(axis=1) < 2]
