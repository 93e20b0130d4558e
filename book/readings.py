"""Other readings of the thesis: as changes to the settings, and to finished coefficients."""

from collections.abc import Callable, Sequence
from typing import Any

import ducc0
import numpy as np
from numpy.typing import NDArray

from shface.settings import Settings
from shface.sphere.coefficients import Coefficients
from shface.sphere.transform import Grid, from_ducc, synthesise, to_ducc

SCAN_READINGS: dict[str, dict[str, Any]] = {
    "R1 bilinear filling": {"fill": "bilinear"},
    "R2 spikes from 2 mm": {"spike_mm": 2},
    "R2 spikes from 10 mm": {"spike_mm": 10},
    "R3 no smoothing": {"smoothing": "none"},
    "R5 wide crop": {"crop_width": 1.0},
    "R6 keep deep points": {"max_depth_mm": 10_000},
    "R7 pitch by 3D PCA": {"pitch": "pca-3d"},
    "R7 fixed nose angle": {"pitch": "nose-angle"},
    "R10 true ellipsoid": {"base": "ellipsoid"},
    "R11 centroid": {"anchor": "centroid"},
    "R12 2.5° band": {"band_deg": 2.5},
    "R12 10° band": {"band_deg": 10},
    "R12 cubic band": {"stitch": "cubic"},
}


def varied(settings: Settings, **changes: Any) -> Settings:
    """`replace`, which also drops any reading that the changes leave without effect."""
    idle = Settings(**changes).without_effect()
    return settings.replace(**{name: getattr(Settings, name) for name in idle} | changes)


def shuffled(subjects: Sequence[str], seed: int) -> NDArray:
    """An order of the scans in which each place keeps its person."""
    order, random = np.empty(len(subjects), int), np.random.default_rng(seed).random(len(subjects))
    order[np.argsort(subjects, kind="stable")] = np.lexsort([random, np.array(subjects)])
    return order


def pole_through_nose(found: Coefficients) -> Coefficients:
    """The same surface, with the pole where the face looks."""
    turned = ducc0.sht.rotate_alm(to_ducc(found), found.lmax, -np.pi / 2, -np.pi / 2, 0)
    return from_ducc(turned, found.lmax)


def by_riemann_sum(found: Coefficients) -> Coefficients:
    """The same surface, expanded again by Eq. 3.22 on evenly spaced rings."""
    count = 2 * (found.lmax + 1)
    theta, phi = (np.arange(count) + 0.5) * np.pi / count, np.arange(count) * 2 * np.pi / count
    areas = np.sin(theta) * 2 * (np.pi / count) ** 2
    weighted = synthesise(found, Grid(theta, phi, areas / (4 * np.pi), "F1")) * areas[:, None]
    sums = ducc0.sht.adjoint_synthesis_2d(
        map=weighted[None], spin=0, lmax=found.lmax, geometry="F1"
    )
    return from_ducc(sums[0], found.lmax)


COEFFICIENT_READINGS: dict[str, Callable[[Coefficients], Coefficients]] = {
    "R9 pole through the nose": pole_through_nose,
    "R13 Riemann sum": by_riemann_sum,
    "R14 one degree fewer": lambda found: found.truncate(found.lmax - 1),
}
