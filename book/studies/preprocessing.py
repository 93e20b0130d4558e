"""The data set's counts, and each step from a scan to a registered face (thesis §4.1, §4.2)."""

from collections import Counter

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import NDArray
from scipy import ndimage

from book.chapter import published
from book.plots import faces
from shface.datasets.dataset import Dataset
from shface.geometry.rigid import rotation_matrix
from shface.plots import style
from shface.scan import Face, Scan
from shface.settings import Settings
from shface.thesis.cleaning import clean, fill_gaps, remove_spikes, smooth
from shface.thesis.cropping import crop
from shface.thesis.registration import level_eyes, register
from shface.thesis.window import locate

SPIKES, SPIKE_MM = 50, 10


def scan_counts(dataset: Dataset) -> pd.DataFrame:
    """How many people have each number of scans, here and in Table 5.1."""
    counts = {
        "people here": pd.Series(Counter(Counter(dataset.subjects).values())),
        "people in the thesis": published("database").set_index("images_per_person").persons,
    }
    frame = pd.DataFrame(counts).fillna(0).astype(int).sort_index()
    return frame.rename_axis("scans per person").reset_index()


def protocol_sizes(dataset: Dataset) -> pd.DataFrame:
    """People, gallery scans and probes of each protocol, here and in Table 5.2."""
    counts, rows = np.array(list(Counter(dataset.subjects).values())), []
    for thesis in published("protocols").itertuples():
        enrolled = thesis.train_per_person
        kept = counts[counts > enrolled]
        here = len(kept), enrolled * len(kept), (kept - enrolled).sum()
        rows.append((thesis.protocol, *here, *thesis[3:]))
    names = ["people", "gallery scans", "probes"]
    return pd.DataFrame(rows, columns=["protocol", *names, *(f"thesis {name}" for name in names)])


def surplus_scans(dataset: Dataset) -> int | None:
    """How many scans must go to leave exactly Table 5.1; None if no removal does."""
    table = published("database")
    wanted = np.repeat(table.images_per_person.to_numpy(), table.persons)[::-1]
    counts = np.sort(list(Counter(dataset.subjects).values()))[::-1]
    if len(counts) < len(wanted) or (counts[: len(wanted)] < wanted).any():
        return None
    return int(counts.sum() - wanted.sum())


def ellipse(scan: Scan) -> NDArray:
    """The pixels inside the crop's outline, whether or not they hold a point."""
    gapless = np.where(np.isnan(scan.xyz), np.nanmean(scan.xyz, axis=(0, 1)), scan.xyz)
    face = crop(Scan(gapless, scan.landmarks), Settings(max_depth_mm=10_000))
    return np.isfinite(face.xyz[..., 2])


def cleaning(scan: Scan, seed: int) -> dict[str, float]:
    """Gaps in the crop before and after cleaning, and the fate of spikes added to the scan."""
    raw = locate(scan, Settings())
    cleaned = clean(raw, Settings())
    inside = ellipse(cleaned)
    rng = np.random.default_rng(seed)
    # A smoothed pixel (row, col) is made of the raw ones from there to (row + 1, col + 1).
    candidates = np.argwhere(inside & np.isfinite(raw.xyz[:-1, :-1, 2] + cleaned.xyz[..., 2]))
    rows, cols = rng.choice(candidates, SPIKES, replace=False).T
    spiked = raw.xyz.copy()
    spiked[rows, cols, 2] += rng.choice([-SPIKE_MM, SPIKE_MM], SPIKES)
    left_mm = abs(clean(Scan(spiked, raw.landmarks), Settings()).xyz - cleaned.xyz)[..., 2]
    worst_mm = np.nanmax([left_mm[rows - i, cols - j] for i in (0, 1) for j in (0, 1)], axis=0)
    return {
        "gaps_before": np.isnan(raw.xyz[:-1, :-1, 2][inside]).mean(),
        "gaps_after": np.isnan(cleaned.xyz[..., 2][inside]).mean(),
        "spikes_mended": np.mean(worst_mm <= 1),
    }


def cleaning_portraits(scan: Scan) -> list[go.Figure]:
    raw = locate(scan, Settings())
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


def crop_portraits(scan: Scan) -> list[go.Figure]:
    cleaned = clean(locate(scan, Settings()), Settings())
    face = crop(cleaned, Settings())
    marks, centre = face.landmarks, face.landmarks.mean(axis=0) + [0, 5, -10]
    dots = np.insert(marks, [1, 2, 3], np.nan, axis=0)
    triangle = {style.RED: marks[[0, 1, 2, 0]]}
    return [
        faces.portrait(cleaned.xyz, "Landmarks", centre, 90, lines={style.RED: dots}),
        faces.portrait(cleaned.xyz, "Two half ellipses", centre, 90, tint=0.7 * ellipse(cleaned)),
        faces.portrait(face.xyz, "Cropped", centre, 90),
        faces.portrait(face.xyz, "The triangle", centre, 90, faces.view(35), lines=triangle),
    ]


def registration_portraits(face: Face, turn_deg: tuple[float, float, float]) -> list[go.Figure]:
    """A registered face is turned askew about its nose, and registered again."""
    askew = face.moved(rotation_matrix(np.radians(turn_deg)))
    level = level_eyes(askew)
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
