"""Why a scan shows no clear face: one may appear at another scale, or through another lens."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from shface.facemodel.search import CLEAR_CERTAINTY, builtin_detector, find_heads, orient
from shface.geometry.cloud import robust_size
from shface.scan import Lens
from shface.settings import MM_PER_UNIT

MOST_POINTS = 15_000
# A face is found within a tenth of its size, so sizes are tried this far apart.
RUNG = 1.2
# From a face alone to a bust. Of a depth image, that is what lies within so many times its nearest.
SUBJECT_MM, SUBJECT_DEPTH, USUAL_DISTANCE_MM = (150, 900), 1.5, 700
# Changes of scale that prove nothing: people differ so much, and a depth image by its lens.
HUMAN_CHANGE, LENS_CHANGE = (0.8, 1.25), (0.6, 2.5)
# The focal length of a colour camera, over that of the depth camera beside it.
FOCAL_RATIOS = (0.7, 1, 1.28, 1.6, 2)
# A lens's axis meets the image within this share of its size from the middle.
OFF_CENTRE = 0.125
# How much more certain, in log odds, another reading must be.
MARGIN = 7


def likely_misreading(
    points: NDArray, scales: list[float], lens: Lens | None, read_as: float | None, certainty: float
) -> tuple[float, str] | None:
    """The mm per unit at which a face is far clearer than it was when `read_as`, if at any.

    With it comes the cause and the remedy, or nothing if it is simply another of the `scales`.
    """
    if lens:
        nearest = np.quantile(points[:: len(points) // 2000 + 1, 2], 0.02)
        points = points[points[:, 2] < SUBJECT_DEPTH * nearest]
    points = points[np.random.default_rng(0).random(len(points)) < MOST_POINTS / len(points)]
    if not (size := robust_size(points)) > 0:
        return None
    least, most = LENS_CHANGE if lens else HUMAN_CHANGE
    trials = [
        (np.eye(3) * scale, scale, "" if scale in scales else _wrong_scale(scale, lens))
        for scale in dict.fromkeys(_rungs(size, scales))
        if read_as is None or not least < scale / read_as < most
    ]
    if lens:
        scale = min(scales, key=lambda scale: _factor(scale * nearest, USUAL_DISTANCE_MM))
        trials += [(scale * change, scale, _wrong_lens(lens)) for change in _other_lenses(lens)]
    found = [_certainty(points @ change.T) for change, *_ in trials]
    if max(found, default=-np.inf) < max(CLEAR_CERTAINTY, certainty + MARGIN):
        return None
    return trials[np.argmax(found)][1:]


def _rungs(size: float, scales: list[float]) -> Iterator[float]:
    """Each mm per unit that makes the subject a plausible size; one of `scales` if that is near."""
    least, most = np.log(SUBJECT_MM) - np.log(size)
    for rung in np.exp(np.arange(least, most, np.log(RUNG))):
        yield next((scale for scale in scales if _factor(scale, rung) < RUNG), float(rung))


def _other_lenses(lens: Lens) -> Iterator[NDArray]:
    """Matrices that move the points to where another camera would have put them."""
    middle, centre = np.array([lens.cols, lens.rows]) / 2, np.array([lens.cx, lens.cy])
    is_centred = (abs(centre - middle) < 2 * OFF_CENTRE * middle).all()
    # A centre that is far off belongs to an image of another size.
    resized = 1 if is_centred else np.linalg.norm(centre) / np.linalg.norm(middle)
    shear = np.eye(3)
    shear[:2, 2] = 0 if is_centred else (centre - middle) / [lens.fx, lens.fy]
    for ratio in (resized * ratio for ratio in FOCAL_RATIOS):
        if ratio != 1:
            yield np.diag([ratio, ratio, 1]) @ shear


def _certainty(points_mm: NDArray) -> float:
    if not SUBJECT_MM[0] / RUNG < robust_size(points_mm) < SUBJECT_MM[1] * RUNG:
        return -np.inf
    heads = islice(find_heads(points_mm), 1)
    return max(
        (orient(head, builtin_detector(), effort=2)[1] for head, _ in heads), default=-np.inf
    )


def _factor(first: float, second: float) -> float:
    return max(first / second, second / first)


def _wrong_scale(scale: float, lens: Lens | None) -> str:
    if lens:
        return (
            f"the depth step is probably wrong: a face appears with steps of very roughly "
            f"{scale * lens.step_mm:.2g} mm; give the camera's own, often 0.25 or 0.1, as the "
            "fifth of the `intrinsics` or as depth_scale in their file"
        )
    inches = ", or `units` in for inches" * bool(_factor(scale, MM_PER_UNIT["in"]) < RUNG)
    return (
        f"the scale is the likely cause: a face appears at very roughly {scale:.2g} mm per unit, "
        "as if from photogrammetry; measure a length on the person, such as between the outer eye "
        f"corners, and give the true mm per unit as `units`{inches}"
    )


def _wrong_lens(lens: Lens) -> str:
    return (
        f"the intrinsics (fx {lens.fx:g}, centre {lens.cx:g}, {lens.cy:g}) distort the face, and "
        "are probably the colour camera's; give the `intrinsics` of the depth camera at "
        f"{lens.cols} by {lens.rows} pixels"
    )
