"""How a face departs from the average one, and how well that was seen."""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from shface.facemodel import chart
from shface.facemodel.fit import agreement, around_face
from shface.facemodel.fitted import FittedFace
from shface.facemodel.template import Template
from shface.geometry.grids import smoothstep
from shface.tuned.observation import COVERED_RELIEF, Quality, is_upper, packed

SMOOTHING_CELLS = 0.7
# A point counts for less from this far off the fitted face, plus so many times the noise.
OUTLIER_MM, OUTLIER_NOISES, FURTHEST_MM = 2.5, 1.5, 20
# A patch counts for less from this far off, and so do the cells around it.
PATCH_MM, SURROUND_CELLS = 3.0, 2.5
# Neighbouring cells err together, so each is taken to be this much worse than it looks.
FLOOR_MM, NOISE_GAIN = 1.7, 1.8
# Noise lies along the line of sight, so a slope suffers only this share of its variance.
SLOPE_SHARE = 0.3
# A noisy sensor also distorts, and differently in profile than in a frontal enrolment.
TURNED_GAIN = 2.0
# Where the hollows beside the nose are measured: over its tip, and so far to each side.
NOSTRIL_HEIGHT_MM, CHEEK_CELLS = 5, 20
HAIRLINE_MM, HAIRLINE_FADE_MM = 80, 25
_TRIPLES = np.array([*combinations(range(CHEEK_CELLS), 3)]).T


def observe(face: FittedFace) -> tuple[NDArray, NDArray]:
    """A chart of the windowed departure from the average face in mm, and the scan's `seen` row.

    What was not seen is filled in from the fit, and given no precision.
    """
    template, pose = face.template, face.pose
    fitted = template.surface_mm(pose.weights)
    normals = chart.normals(fitted)
    slants = np.vecdot(normals, chart.DIRECTIONS).clip(0.25)
    near = around_face(face.points * pose.mm_per_unit, pose)
    radius, rows, cols = chart.place(near @ pose.rotation.T + pose.shift_mm)
    heights = radius - chart.sample(fitted, rows, cols)
    slant = chart.sample(slants, rows, cols)
    noise_mm = _noise_mm(heights, slant, rows, cols, template)
    weights = agreement(heights * slant, OUTLIER_MM + OUTLIER_NOISES * noise_mm) * (
        abs(heights) < FURTHEST_MM
    )
    counts, sums, anything = (
        chart.splat(v, rows, cols) for v in (weights, weights * heights, 1.0 * (heights > -15))
    )

    nearby = chart.blur(counts, 1.2)
    density = nearby / max(np.average(nearby, weights=nearby * template.window + 1e-12), 1e-9)
    on_skin = _on_skin(counts, sums * slants, anything)
    facing = (normals @ pose.view).clip(0, 1)
    variance = (NOISE_GAIN * noise_mm) ** 2 * (SLOPE_SHARE + (1 - SLOPE_SHARE) * facing**4)
    variance *= 1 + TURNED_GAIN * (1 - pose.view[2] ** 2)
    variance = FLOOR_MM**2 + variance / np.maximum(density, 0.03)
    hair = smoothstep((template.points_mm[..., 1] - HAIRLINE_MM) / HAIRLINE_FADE_MM)
    present = counts / np.maximum(nearby, 1e-9) * smoothstep(density / 0.05)
    precision = (
        np.sqrt(template.window) * present * on_skin * (1 - 0.95 * hair) * slants**2 / variance
    )

    measured = smoothstep(density / 0.2)
    detail = chart.blur(sums, SMOOTHING_CELLS) / np.maximum(
        chart.blur(counts, SMOOTHING_CELLS), 1e-9
    )
    residual = fitted - template.radius_mm + measured * detail
    (x, y, z), relief = pose.view, _relief(residual, template)
    bare = is_upper(template) if relief < COVERED_RELIEF else 1
    share = np.average(bare * measured * smoothstep(2 * on_skin), weights=template.below_hair)
    angles = np.degrees([np.arctan2(x, z), np.arcsin(y)])
    quality = Quality(angles[0], angles[1], share, noise_mm, relief, pose.certainty, pose.others)
    return template.window * residual, packed(precision, quality)


def _noise_mm(
    heights: NDArray, slant: NDArray, rows: NDArray, cols: NDArray, template: Template
) -> float:
    """The robust SD of points in the middle of the face about their neighbours' mean."""
    near = 1.0 * (abs(heights * slant) < 8)
    sums, counts = (chart.blur(chart.splat(v, rows, cols), 1.5) for v in (near * heights, near))
    errors = (heights - chart.sample(sums / np.maximum(counts, 1e-9), rows, cols)) * slant
    central = errors[near * chart.sample(template.core, rows, cols) > 0.3]
    return 1.48 * float(np.median(abs(central))) if len(central) else 8.0


def _on_skin(counts: NDArray, sums: NDArray, anything: NDArray) -> NDArray:
    """From 1 to 0, as a patch lies off the fitted face, or beside points that do, as by a hand."""
    counts_near, sums_near, anything_near = (chart.blur(v, 1.5) for v in (counts, sums, anything))
    fitting = agreement(sums_near / np.maximum(counts_near, 1e-9), PATCH_MM)
    fitting *= np.minimum(counts_near / np.maximum(0.8 * anything_near, 1e-6), 1) ** 2
    return fitting * chart.local_mean(fitting, anything, SURROUND_CELLS) ** 2


def _relief(residual_mm: NDArray, template: Template) -> float:
    """How deep the hollows beside the nose are, as a share of the average. Cloth bridges them."""
    middle = chart.SIZE // 2
    rows = np.flatnonzero(abs(template.points_mm[:, middle, 1] - NOSTRIL_HEIGHT_MM) < 9)
    reach = np.arange(CHEEK_CELLS)

    def hollow_mm(radius_mm: NDArray) -> float:
        band = chart.points_mm(radius_mm)[rows].mean(axis=0)[:, ::2]
        depths = []
        for side in (band[middle + reach], band[middle - 1 - reach] * [-1, 1]):
            # The most that any point lies under a chord between two others.
            (x, z), (a, b, c) = side.T, _TRIPLES
            depths.append((z[a] + (z[c] - z[a]) * (x[b] - x[a]) / (x[c] - x[a]) - z[b]).max())
        return max(depths)

    return hollow_mm(template.radius_mm + residual_mm) / hollow_mm(template.radius_mm)
