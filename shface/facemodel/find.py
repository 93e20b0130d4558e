"""Finding a face in a cloud of points, in any rotation and unit.

Guesses are refined in turn, by fitting the template's shape, until one has a face's relief.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from shface.errors import InputError
from shface.facemodel import chart
from shface.facemodel.fit import Fit, agreement, improve_fit
from shface.facemodel.guess import guesses
from shface.facemodel.template import FACE_MIDDLE_MM, Template
from shface.geometry.cloud import off_quadric_mm, thin
from shface.settings import MM_PER_UNIT, candidate_units

MAX_SEARCH_POINTS = 500_000
SCENE_SIZE_MM = (70, 15_000)
FINE_CELL_MM, COARSE_CELL_MM = 3.0, 7.0
FACE_REACH_MM, ROUGH_MODES = 105.0, 20
# At each step of a fit, points much further than this from the surface are discounted.
ROUGH_SCALES_MM, FINE_SCALES_MM = (3, 2.5, 2), (3, 2, 2, 1.5, 1.5)
# The flattest faces have about this share of the average face's relief.
FLATTEST_RELIEF = 0.75
# Even a face in half profile fits over this share of the template.
LEAST_EXTENT = 0.65
SMOOTHEST_FACE_MM = 1.2
# Sharp scans of faces have a likeness near 0.85, coarse ones near 0.6, and a ball up to 0.38.
ODDNESS_PENALTY, LEAST_LIKENESS, CLEAR_LIKENESS = 0.001, 0.4, 0.52


@dataclass(frozen=True, eq=False)
class Pose(Fit):
    """Where a face is. Its own frame is in mm: nose tip near the origin, y up and z out."""

    mm_per_unit: float
    landmarks_mm: NDArray

    def to_face(self, points: NDArray) -> NDArray:
        turned = points.reshape(-1, 3) @ (self.rotation.T * self.mm_per_unit)
        return (turned + self.shift_mm).reshape(points.shape)

    def to_scan(self, points_mm: NDArray) -> NDArray:
        return (points_mm - self.shift_mm) @ self.rotation / self.mm_per_unit


def find_face(points: NDArray, units: str, template: Template) -> Pose:
    """The pose of the face among `valid_points`; `InputError` if there is none."""
    if not len(points):
        raise InputError("the scan is empty: it has no valid points")
    if len(points) > MAX_SEARCH_POINTS:
        points = points[np.random.default_rng(0).integers(len(points), size=MAX_SEARCH_POINTS)]
    few = np.sort(points[:: len(points) // 2000 + 1], axis=0)
    size = np.linalg.norm(few[len(few) * 99 // 100] - few[len(few) // 100])
    for unit in candidate_units(units):
        scale = MM_PER_UNIT[unit]
        if SCENE_SIZE_MM[0] < size * scale < SCENE_SIZE_MM[1]:
            cloud = thin(points * scale, FINE_CELL_MM)
            if fit := _search(cloud, template):
                return _pose(fit, scale, template)
    raise InputError(
        f"no face found in {' or '.join(candidate_units(units))} (the scan is {size:.3g} across); "
        "scan a face from the front, or name its unit with `units`"
    )


def refit(points: NDArray, pose: Pose, template: Template) -> Pose:
    """A pose that is known already, fitted to other points of the same face."""
    near = _around(thin(points * pose.mm_per_unit, FINE_CELL_MM), pose)
    fit = improve_fit(near, pose, template, FINE_CELL_MM**2, FINE_SCALES_MM[-2:])
    return _pose(fit, pose.mm_per_unit, template)


def _pose(fit: Fit, mm_per_unit: float, template: Template) -> Pose:
    marks = template.landmarks_mm + np.tensordot(fit.weights, template.landmark_modes_mm, 1)
    return Pose(fit.rotation, fit.shift_mm, fit.weights, mm_per_unit, marks)


def _search(cloud: NDArray, template: Template) -> Fit | None:
    coarse = thin(cloud, COARSE_CELL_MM)
    best, best_likeness = None, -np.inf
    for guess in guesses(coarse, template):
        start = guess.with_modes(ROUGH_MODES)
        fit = improve_fit(
            _around(coarse, start), start, template, COARSE_CELL_MM**2, ROUGH_SCALES_MM
        )
        if (likeness := _likeness(_around(cloud, fit), fit, template)) > best_likeness:
            best, best_likeness = fit, likeness
        if best_likeness > CLEAR_LIKENESS:
            break
    if best is None:
        return None
    near, start = _around(cloud, best), best.with_modes(len(template.modes_mm))
    fit = improve_fit(near, start, template, FINE_CELL_MM**2, FINE_SCALES_MM)
    if _likeness(near, fit, template) <= LEAST_LIKENESS:
        return None
    # The template bends enough to fit a small ball or egg, which must not pass for a face.
    return fit if off_quadric_mm(near) > SMOOTHEST_FACE_MM else None


def _around(cloud: NDArray, fit: Fit) -> NDArray:
    offsets = cloud + (fit.shift_mm - FACE_MIDDLE_MM) @ fit.rotation
    return cloud.compress(np.einsum("ij,ij->i", offsets, offsets) < FACE_REACH_MM**2, axis=0)


def _likeness(cloud: NDArray, fit: Fit, template: Template) -> float:
    """1 for the average face's relief; less for another, for unseen parts and for odd shapes."""
    radius, rows, cols = chart.place(fit.apply(cloud))
    gaps = radius - chart.sample(template.radius_mm, rows, cols)
    misfit = radius - chart.sample(template.surface_mm(fit.weights), rows, cols)
    near = np.abs(misfit) < 15
    central = near * chart.sample(template.core, rows, cols)
    tightness = central @ agreement(misfit, 3.0) / (central.sum() + 1e-9)
    counts = chart.splat(near * 1.0, rows, cols) * template.window
    departure = chart.splat(near * gaps, rows, cols) * template.window / np.maximum(counts, 1e-9)
    seen = template.core**2 * (chart.blur(counts, 1.0) > 0.1)
    average = template.relief_mm
    measured = average + chart.relief(departure, counts)
    # A correlation, but one that marks down relief too faint for a face.
    expected, found = (seen * average**2).sum(), (seen * measured**2).sum()
    overlap = (seen * measured * average).sum() / np.sqrt(
        expected * max(found, FLATTEST_RELIEF**2 * expected) + 1e-9
    )
    coverage = expected / (template.core**2 * average**2).sum()
    # A fold of neck or cloth can pass for a nose, but has no cheeks and brow around it.
    fitting = chart.blur(chart.splat(1.0 * (np.abs(misfit) < 4), rows, cols), 1.0) > 0.1
    extent = min(np.average(fitting, weights=template.below_hair) / LEAST_EXTENT, 1)
    oddness = ODDNESS_PENALTY * fit.weights @ fit.weights
    return overlap * np.sqrt(tightness * coverage) * extent - oddness
