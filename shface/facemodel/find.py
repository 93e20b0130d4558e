"""Finding a face in a cloud of points: in any pose and unit, and in a whole room.

Heads are the round things. Each is turned to face the front, and then the template is fitted.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from shface.errors import InputError
from shface.facemodel.fit import Fit, around_face, fit_template
from shface.facemodel.search import Head, builtin_detector, orient
from shface.facemodel.template import Template
from shface.geometry.cloud import NEIGHBOURS, cells, off_quadric_mm, round_spots, thin
from shface.settings import MM_PER_UNIT, candidate_units

SMALLEST_SCENE_MM = 70
HEAD_CELL_MM, SCENE_CELL_MM, HEAD_RADIUS_MM = 7.0, 14.0, 75.0
# Past this many cells, a scene is searched for heads on a grid twice as coarse.
ROOM_CELLS = 50_000
# Heads have a roundness of 8 to 25. Once one has a face, far less round things are passed over.
MOST_HEADS, LEAST_ROUNDNESS, RIVAL_ROUNDNESS = 24, 1.0, 0.5
# Log odds, from a detector that has learnt from far more wrong poses than right ones.
LEAST_CERTAINTY, RIVAL_CERTAINTY = -5.0, 0.0
SAME_FACE_MM = 120
# A ball or an egg can reach a low certainty, but no face lies this close to one.
SMOOTHEST_FACE_MM = 1.2


@dataclass(frozen=True, eq=False)
class Pose(Fit):
    """Where a face is. Its own frame is in mm: nose tip near the origin, y up and z out.

    In that frame, `view` points to the sensor. `certainty` is the log odds that this is a face
    the right way round, and `others` counts the faces further away.
    """

    mm_per_unit: float
    view: NDArray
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


def find_face(points: NDArray, units: str) -> Pose:
    """The rough pose of the nearest face among `valid_points`; `InputError` if there is none."""
    if not len(points):
        raise InputError("the scan is empty: it has no valid points")
    few = np.sort(points[:: len(points) // 2000 + 1], axis=0)
    size = np.linalg.norm(few[len(few) * 99 // 100] - few[len(few) // 100])

    def faces_in(unit: str) -> list[Pose]:
        scale = MM_PER_UNIT[unit]
        return _faces(points * scale, scale) if size * scale > SMALLEST_SCENE_MM else []

    def is_sure(faces: list[Pose]) -> bool:
        return any(face.certainty > RIVAL_CERTAINTY for face in faces)

    for faces in filter(None, map(faces_in, candidate_units(units))):
        # Inches are never guessed, but read as another unit they can pass for a doubtful face.
        if units == "auto" and not is_sure(faces) and is_sure(faces_in("in")):
            break
        nearest = min(faces, key=lambda face: np.linalg.norm(face.nose_mm))
        return replace(nearest, others=len(faces) - 1)
    raise InputError(
        f"no face found in {' or '.join(candidate_units(units))} (the scan is {size:.3g} across); "
        "scan a whole face, or name its unit with `units`"
    )


def find_heads(points_mm: NDArray) -> Iterator[tuple[Head, float]]:
    """Whatever might be a head, roundest first, with its roundness."""
    cloud = thin(points_mm, HEAD_CELL_MM)
    scene, counts = cells(cloud, SCENE_CELL_MM)
    # Stray points, and gaps that a camera stores as huge distances, are alone in their cells.
    scene, area = scene[counts > 1], 1
    if len(scene) > ROOM_CELLS:
        scene, area = thin(scene, 2 * SCENE_CELL_MM), 4
    if len(scene) < NEIGHBOURS:
        return
    centres, roundness = round_spots(scene, HEAD_RADIUS_MM, MOST_HEADS)
    for centre, each in zip(centres, area * roundness, strict=True):
        if each > LEAST_ROUNDNESS and (head := Head.around(centre, cloud)):
            yield head, each


def _faces(points_mm: NDArray, mm_per_unit: float) -> list[Pose]:
    faces: list[Pose] = []
    least_roundness = 0.0
    for head, roundness in find_heads(points_mm):
        if roundness < least_roundness:
            break
        motion, certainty = orient(head, builtin_detector(), persist=not faces)
        rotation, sensor = motion[:, :3].copy(), head.towards_sensor()
        view = np.array([0.0, 0, 1]) if sensor is None else rotation @ sensor
        pose = Pose(rotation, motion[:, 3].copy(), np.zeros(0), mm_per_unit, view, certainty)
        near = around_face(head.points, pose)
        if (
            certainty > LEAST_CERTAINTY
            and len(near) > NEIGHBOURS
            and off_quadric_mm(near) > SMOOTHEST_FACE_MM
        ):
            faces.append(pose)
            least_roundness = max(least_roundness, RIVAL_ROUNDNESS * roundness)
    kept: list[Pose] = []
    for face in sorted(faces, key=lambda face: -face.certainty):
        is_new = all(np.linalg.norm(face.nose_mm - other.nose_mm) > SAME_FACE_MM for other in kept)
        if is_new and (not kept or face.certainty > RIVAL_CERTAINTY):
            kept.append(face)
    return kept
