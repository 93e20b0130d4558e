"""What one scan says about who it shows, and how likely it is that two scans show one person.

A face is the average plus modes of identity, with standard normal weights. A scan adds modes of
its own: pose, expression and the sensor's distortions. Integrating those out leaves a Gaussian
likelihood of the identity weights, which is flat wherever the scan saw nothing.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from shface.facemodel import chart
from shface.facemodel.template import ASSETS, FACE_MIDDLE_MM, Arrays, Template, builtin_template
from shface.geometry.rigid import cross
from shface.tuned.mapping import to_chart
from shface.tuned.observation import (
    COVERED_RELIEF,
    SEEN_CELLS,
    SEEN_SHAPE,
    Observation,
    Quality,
    is_upper,
)

# Cells where the window is fainter than this are not compared.
FAINTEST_WINDOW = 0.15
# SDs: of a turn in radians, a shift in mm, a change of scale, and a sensor's blur.
TURN, SHIFT_MM, SCALE, BLUR = 0.1, 5.0, 0.01, 0.2
# The noise in a surface must not pass into the modes that are made from it.
NORMALS_BLUR_CELLS = 2.5
# A depth camera's error depends on the slope, by about this many times its noise.
SLOPE_BIAS = 12.0
# How fast shallower hollows by the nose make a mask likely, in log odds. A hand or a grimace may
# spoil the lower face of any scan, so the odds never fall below the second.
COVERED_GAIN, LEAST_COVERED_ODDS = 40, -8
# A head that is turned this far may be distorted beyond what its noise lets on.
TURNED_DEG = 20
# Over the nose tip, and under any spectacles.
LOWER_FACE_MM = 12
# The rim lies beyond this from the middle of the face, and the nose within these semi-axes.
RIM_MM, NOSE_MM = 52, (22, 32)


class Hypothesis(NamedTuple):
    """A way to explain a scan: how expressive it is, how far it is trusted, which `part` counts.

    `stray` is movement that the modes miss, as a share of how much each cell usually moves.
    """

    expression_sd: float
    trust: float
    stray: float = 0
    part: str = "whole"


NEUTRAL, DISTORTED, WARPED = (Hypothesis(0.15, trust) for trust in (1, 0.2, 0.07))
EXPRESSIVE, COVERED = Hypothesis(1.2, 1, stray=0.7), Hypothesis(0.5, 1, part="upper")
# A frown leaves the rim of the face still, and most other grimaces the nose. With their log odds.
GRIMACING = {Hypothesis(0.5, 1, part="rim"): -5.0, Hypothesis(0.3, 1, part="nose"): -2.0}


@dataclass(frozen=True, eq=False)
class Prior(Arrays):
    """Modes in mm, as (cells, modes), on the `cells` that `used_cells` gives."""

    identity: NDArray
    expression: NDArray
    distortion: NDArray

    @cached_property
    def movement_mm2(self) -> NDArray:
        """Each cell's variance under expression."""
        return np.square(self.expression, dtype=np.float32).sum(axis=1)

    @cached_property
    def columns(self) -> NDArray:
        return np.hstack([self.expression, self.distortion, self.identity]).astype(np.float32)


@cache
def builtin_prior() -> Prior:
    """The prior that ships with the package; `make template` rebuilds it."""
    return Prior.from_bytes((ASSETS / "prior.npz").read_bytes())


@cache
def used_cells(template: Template) -> NDArray:
    """The flat indices of the chart's cells that are compared."""
    coarse = np.arange(chart.SIZE**2).reshape(chart.SIZE, -1)[::2, ::2].ravel()
    return coarse[template.window.take(coarse) > FAINTEST_WINDOW]


class Evidence(NamedTuple):
    """The log likelihood of identity weights `w` is `vector @ w - w @ information @ w / 2`."""

    information: NDArray
    vector: NDArray

    def plus(self, other: Evidence) -> Evidence:
        """Two scans of one person."""
        return Evidence(self.information + other.information, self.vector + other.vector)

    def log_marginal(self) -> float:
        """The log of the likelihood, averaged over all faces."""
        lower = cholesky(self.information, plus=1)
        whitened = lapack.dtrtrs(lower, self.vector, lower=True)[0]
        return whitened @ whitened / 2 - np.log(lower.diagonal()).sum()

    def most_probable(self) -> NDArray:
        """The identity weights that explain the scan best."""
        return lapack.dpotrs(cholesky(self.information, plus=1), self.vector, lower=True)[0]

    def about(self, mean: NDArray) -> Evidence:
        """The evidence about how far the identity weights depart from `mean`."""
        return Evidence(self.information, self.vector - self.information @ mean)

    def scaled(self, sd: NDArray | float) -> Evidence:
        """The evidence about `u`, where the identity weights are `sd * u`."""
        return Evidence(self.information * np.outer(sd, sd), self.vector * sd)

    def blurred(self, sd: NDArray | float) -> Evidence:
        """The evidence about a face from which this one departs at random, by `sd` in each mode."""
        scales = np.broadcast_to(sd, self.vector.shape)
        root = cholesky(self.scaled(scales).information, plus=1)
        both = np.c_[self.information, self.vector]
        lost = lapack.dtrtrs(root, scales[:, None] * both, lower=True)[0]
        left = both - lost[:, :-1].T @ lost
        return Evidence(left[:, :-1], left[:, -1])


def likely_hypotheses(quality: Quality) -> dict[Hypothesis, float]:
    """Each way in which a probe might be explained, with the log of its probability."""
    odds = dict.fromkeys([NEUTRAL, DISTORTED, EXPRESSIVE], 0.0)
    if np.hypot(quality.yaw_deg, quality.pitch_deg) > TURNED_DEG:
        odds[WARPED] = 0
    odds[COVERED] = max(COVERED_GAIN * (COVERED_RELIEF - quality.relief), LEAST_COVERED_ODDS)
    total = np.logaddexp.reduce([*odds.values()])
    return {each: odd - total for each, odd in odds.items()}


def explain(face: Observation, hypotheses: Iterable[Hypothesis]) -> list[Evidence]:
    """A scan's evidence under each hypothesis."""
    (system, precision), prior = weighted_modes(face), builtin_prior()
    first, last = (
        system.shape[1] - 1 - modes.shape[1] for modes in (prior.columns, prior.identity)
    )

    @cache
    def gram(stray: float, part: str) -> NDArray:
        weighted = system if part == "whole" else system[_parts()[part]]
        if stray:
            shares = 1 / (1 + precision * stray**2 * prior.movement_mm2)[_parts()[part]]
            weighted = weighted * np.sqrt(shares, dtype=np.float32)[:, None]
        return (weighted.T @ weighted).astype(float)

    found = []
    for expression_sd, trust, stray, part in hypotheses:
        products, scales = trust * gram(stray, part), np.ones(last)
        scales[first : first + prior.expression.shape[1]] = expression_sd
        root = cholesky(products[:last, :last], plus=scales**-2)
        explained = lapack.dtrtrs(root, products[:last, last:], lower=True)[0]
        left = products[last:, last:] - explained.T @ explained
        found.append(Evidence(left[:-1, :-1], left[:-1, -1]))
    return found


def weighted_modes(face: Observation) -> tuple[NDArray, NDArray]:
    """A row per cell, of every mode and last the face, weighted; and its precision."""
    template = builtin_template()
    cells = used_cells(template)
    residual = to_chart(face.values) / np.maximum(template.window, FAINTEST_WINDOW)
    own = _own_modes(
        template.radius_mm + chart.blur(residual, NORMALS_BLUR_CELLS), cells, face.quality
    )
    rows, cols = np.divmod(cells, chart.SIZE)
    precision = face.seen[:SEEN_CELLS].reshape(SEEN_SHAPE)[rows // 2, cols // 2].astype(np.float32)
    roots, shared = np.sqrt(precision)[:, None], builtin_prior().columns
    system = np.empty((len(cells), own.shape[1] + shared.shape[1] + 1), np.float32)
    system[:, : own.shape[1]], system[:, -1:] = own * roots, residual.take(cells)[:, None] * roots
    np.multiply(shared, roots, out=system[:, own.shape[1] : -1])
    return system, precision


@cache
def _parts() -> dict[str, NDArray]:
    """Which of the used cells each part of the face has."""
    template = builtin_template()
    x, y, _ = np.moveaxis(template.points_mm, -1, 0)
    parts = {
        "whole": np.isfinite(x),
        "upper": is_upper(template),
        "lower": y < LOWER_FACE_MM,
        "left": x > 0,
        "right": x < 0,
        "rim": np.hypot(x, y - FACE_MIDDLE_MM[1]) > RIM_MM,
        "nose": np.hypot(x / NOSE_MM[0], (y - LOWER_FACE_MM) / NOSE_MM[1]) < 1,
    }
    return {name: part.take(used_cells(template)) for name, part in parts.items()}


def _own_modes(surface_mm: NDArray, cells: NDArray, quality: Quality) -> NDArray:
    """How this very face's chart would change with its pose, its scale and its sensor."""
    normals, rays = (
        each.reshape(-1, 3)[cells] for each in (chart.normals(surface_mm), chart.DIRECTIONS)
    )
    points = chart.CENTRE_MM + surface_mm.take(cells)[:, None] * rays
    facing = (normals @ quality.view).clip(0, 1)
    biases = np.c_[facing, 2 * facing**2, 2 * facing**3, np.exp(-5 * facing) / 2]
    along_normal = np.c_[
        TURN * cross(points, normals), SHIFT_MM * normals, SLOPE_BIAS * quality.noise_mm * biases
    ]
    along_ray = [BLUR * (chart.blur(surface_mm, 1.5) - surface_mm), SCALE * surface_mm]
    slants = np.vecdot(normals, rays).clip(0.25)
    return np.column_stack(
        [along_normal / slants[:, None], *(mode.take(cells) for mode in along_ray)]
    )


def cholesky(matrix: NDArray, plus: NDArray | float) -> NDArray:
    """The lower root of a symmetric matrix with this added to its diagonal."""
    total = matrix.copy()
    total.reshape(-1)[:: len(total) + 1] += plus
    return lapack.dpotrf(total.T, lower=True, overwrite_a=True)[0]
