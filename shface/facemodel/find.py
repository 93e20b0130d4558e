"""Finding a face in a cloud of points: in any pose and unit, and in a whole room.

Heads are the round things. Each is turned to face the front, and then the template is fitted.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from shface.errors import InputError
from shface.facemodel.fit import Fit, around_face, fit_template
from shface.facemodel.misreading import likely_misreading
from shface.facemodel.search import (
    CLEAR_CERTAINTY,
    HEAD_CELL_MM,
    REACH_MM,
    Head,
    best_of,
    builtin_detector,
    find_heads,
    orient,
)
from shface.facemodel.template import Template
from shface.geometry.cloud import NEIGHBOURS, off_quadric_mm, robust_size, thin, within
from shface.scan import Lens
from shface.settings import Units, candidate_scales, unit_names

SMALLEST_SCENE_MM = 70
# Once one head has a face, things less than this share as round are passed over.
RIVAL_ROUNDNESS = 0.5
# Log odds, from a detector that has learnt from far more wrong poses than right ones.
LEAST_CERTAINTY, RIVAL_CERTAINTY, SUSPECT_CERTAINTY = -5.0, 0.0, 2.5
# Between the outer eye corners, in all but the youngest.
USUAL_EYES_MM = (75, 106)
SAME_FACE_MM = 120
# A face that has moved further than this since the last frame is looked for afresh.
FRAME_SHIFT_MM, FRAME_TURN_DEG = 20, 10
# A ball or an egg can reach a low certainty, but no face lies this close to one.
SMOOTHEST_FACE_MM = 1.2
CHECK_SCALE = (
    "face or, if the scale is arbitrary as in photogrammetry, give the mm per unit as `units`"
)
CHECK_CAMERA = "face, and check that the `intrinsics` and the depth step are the depth camera's"


@dataclass(frozen=True, eq=False)
class Pose(Fit):
    """Where a face is. Its own frame is in mm: nose tip near the origin, y up and z out.

    In that frame, `view` points to the sensor and `middle_mm` is the middle of the head.
    `certainty` is the log odds that this is a face the right way round, and `others` counts the
    faces further away.
    """

    mm_per_unit: float
    view: NDArray
    middle_mm: NDArray
    certainty: float
    others: int = 0

    def to_face(self, points: NDArray) -> NDArray:
        turned = points.reshape(-1, 3) @ (self.rotation.T * self.mm_per_unit)
        return (turned + self.shift_mm).reshape(points.shape)

    def to_scan(self, points_mm: NDArray) -> NDArray:
        return (points_mm - self.shift_mm) @ self.rotation / self.mm_per_unit

    @property
    def nose_mm(self) -> NDArray:
        """From the origin of the scan, which is the camera if there was one."""
        return -self.shift_mm @ self.rotation

    def fitted_to(self, points: NDArray, template: Template) -> Self:
        """The pose and shape that suit these points of the same face best."""
        return replace(self, **vars(fit_template(points * self.mm_per_unit, self, template)))


def find_face(points: NDArray, units: Units, lens: Lens | None = None) -> Pose:
    """The rough pose of the nearest face among `valid_points`; `InputError` if there is none.

    `lens` is that of the depth image which the points came from.
    """
    if not len(points):
        raise InputError("the scan is empty: it has no valid points")
    size, scales = robust_size(points), candidate_scales(units)
    tries = (_faces(points * scale, scale) for scale in scales if size * scale > SMALLEST_SCENE_MM)
    faces = next(filter(None, tries), [])
    certainty = max((face.certainty for face in faces), default=LEAST_CERTAINTY)
    # At a wrong scale, something nearly always passes for a doubtful face.
    if not faces or (certainty < SUSPECT_CERTAINTY and (lens or units == "auto")):
        read_as = faces[0].mm_per_unit if faces else None
        if misreading := likely_misreading(points, scales, lens, read_as, certainty):
            scale, cause = misreading
            if cause:
                is_named = units != "auto" and not lens
                raise InputError(
                    f"no face found in {unit_names(units)} as named: " * is_named + cause
                )
            faces = _faces(points * scale, scale)
    if not faces:
        raise InputError(
            f"no face found in {unit_names(units)} (the scan is {size:.3g} across); scan a whole "
            + (CHECK_CAMERA if lens else CHECK_SCALE)
        )
    nearest = min(faces, key=lambda face: np.linalg.norm(face.nose_mm))
    return replace(nearest, others=len(faces) - 1)


def follow_face(points: NDArray, last: Pose) -> Pose | None:
    """The rough pose in a camera's next frame, if a lone face is clearly near where it was."""
    points_mm, middle_mm = (
        points * last.mm_per_unit,
        (last.middle_mm - last.shift_mm) @ last.rotation,
    )
    near = within(points_mm, middle_mm, REACH_MM + 2 * HEAD_CELL_MM)
    if last.others or not (head := Head.around(middle_mm, thin(near, HEAD_CELL_MM))):
        return None
    start = np.c_[last.rotation, last.shift_mm][None]
    pose = _as_face(head, *best_of(head, start, builtin_detector()), last.mm_per_unit)
    if not pose or pose.certainty < CLEAR_CERTAINTY:
        return None
    turn_cosine = (np.vdot(pose.rotation, last.rotation) - 1) / 2
    is_near = np.linalg.norm(pose.nose_mm - last.nose_mm) < FRAME_SHIFT_MM
    return pose if is_near and turn_cosine > np.cos(np.radians(FRAME_TURN_DEG)) else None


def check_size(pose: Pose, template: Template, points: NDArray, lens: Lens | None) -> None:
    """Refuse a face of an unusual size, if another scale or lens shows it far more clearly."""
    left, right, *_ = template.landmarks_of(pose.weights)
    is_usual = USUAL_EYES_MM[0] < np.linalg.norm(left - right) < USUAL_EYES_MM[1]
    if is_usual or pose.certainty < SUSPECT_CERTAINTY:  # which `find_face` has looked into
        return
    scale = pose.mm_per_unit
    if misreading := likely_misreading(points, [scale], lens, scale, pose.certainty):
        raise InputError(f"{misreading[1]}. If the face really is this size, name its `units`")


def _faces(points_mm: NDArray, mm_per_unit: float) -> list[Pose]:
    faces: list[Pose] = []
    least_roundness = 0.0

    def is_wanted(roundness: float) -> bool:
        return roundness >= least_roundness

    for head, roundness in find_heads(points_mm, is_wanted):
        found = orient(head, builtin_detector(), effort=2 if faces else 3)
        if pose := _as_face(head, *found, mm_per_unit):
            faces.append(pose)
            least_roundness = max(least_roundness, RIVAL_ROUNDNESS * roundness)
    kept: list[Pose] = []
    for face in sorted(faces, key=lambda face: -face.certainty):
        is_new = all(np.linalg.norm(face.nose_mm - other.nose_mm) > SAME_FACE_MM for other in kept)
        if is_new and (not kept or face.certainty > RIVAL_CERTAINTY):
            kept.append(face)
    return kept


def _as_face(head: Head, motion: NDArray, certainty: float, mm_per_unit: float) -> Pose | None:
    rotation, shift_mm, sensor = motion[:, :3].copy(), motion[:, 3].copy(), head.towards_sensor()
    view = np.array([0.0, 0, 1]) if sensor is None else rotation @ sensor
    middle_mm = rotation @ head.centre + shift_mm
    pose = Pose(rotation, shift_mm, np.zeros(0), mm_per_unit, view, middle_mm, certainty)
    near = around_face(head.points, pose)
    is_face = certainty > LEAST_CERTAINTY and len(near) > NEIGHBOURS
    return pose if is_face and off_quadric_mm(near) > SMOOTHEST_FACE_MM else None
