"""A scan: a grid of points, a mesh or a cloud."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shface.errors import InputError
from shface.settings import Units, check_units

LANDMARKS = ("left_eye", "right_eye", "nose", "chin")
MAX_POINTS = 16_000_000
# A 16-bit camera marks a pixel that it could not measure with this, or with 0.
SATURATED_DEPTH = 65535
# A float image may mark it with the largest number there is.
FURTHEST_DEPTH = 1e9
# A focal length under this share of the image would be a field of view of over 160 degrees.
SHORTEST_FOCAL_LENGTH = 1 / 12
# In usual edges, how far a triangle may reach from the origin.
LONGEST_EDGE = 10


class Lens(NamedTuple):
    """How a depth image became points: its size and intrinsics in pixels, and its depth step."""

    rows: int
    cols: int
    fx: float
    fy: float
    cx: float
    cy: float
    step_mm: float


class Scan:
    """3D points, with or without landmarks.

    Parameters
    ----------
    xyz : array of shape (rows, cols, 3) or (n, 3)
        A range image, or the points of a mesh or cloud, with NaN or a depth camera's (0, 0, 0) in
        the gaps. The convention is mm, y up and z out of the face, but cm, metres and any
        rotation are recognised.
    landmarks : array of shape (4, 2) or (4, 3), optional
        The two outer eye corners in either order, the nose tip and the chin: as pixel
        (col, row), or as points in the frame of `xyz`.
    triangles : int array of shape (t, 3), optional
        For a mesh, rows of `xyz`.
    units
        `mm`, `cm`, `m`, `in` or the number of mm in a unit, if that of `xyz` is known.
    """

    lens: Lens | None = None

    def __init__(
        self,
        xyz: ArrayLike,
        landmarks: ArrayLike | None = None,
        triangles: ArrayLike | None = None,
        units: Units = "auto",
    ) -> None:
        self.xyz, self.units = _numbers(xyz, "a scan"), check_units(units)
        shape = self.xyz.shape
        if shape[-1:] != (3,) or not (len(shape) == 2 or len(shape) == 3 and min(shape) > 1):
            raise InputError(f"a scan must have the shape (rows, cols, 3) or (n, 3); got {shape}")
        if self.xyz.size > 3 * MAX_POINTS:
            raise InputError(f"the scan has over {MAX_POINTS:,} points; crop or subsample it")
        if self.is_grid and (self.xyz[..., 2] == 0).any():
            self.xyz = np.where(self.xyz.any(axis=2, keepdims=True), self.xyz, np.nan)
        self.landmarks = None if landmarks is None else self._checked_landmarks(landmarks)
        self.triangles = None if triangles is None else self._checked_triangles(triangles)

    @property
    def is_grid(self) -> bool:
        """Whether this is a range image. `shface.front_view` makes one of a mesh or cloud."""
        return self.xyz.ndim == 3

    @classmethod
    def from_points(cls, xyz: ArrayLike, triangles: ArrayLike | None = None) -> Self:
        """A cloud of shape (n, 3) or, with `triangles`, a mesh."""
        return cls(xyz, triangles=triangles)

    @classmethod
    def from_depth(
        cls, depth: ArrayLike, fx: float, fy: float, cx: float, cy: float, mm_per_step: float = 1.0
    ) -> Self:
        """A depth camera's image, in mm and in the camera's frame: x right, y down, z away.

        The focal lengths and the centre are in pixels. 0, 65535 and NaN are gaps.
        """
        steps = _numbers(depth, "a depth image")
        if steps.ndim != 2:
            raise InputError(f"a depth image must have the shape (rows, cols); got {steps.shape}")
        shortest = SHORTEST_FOCAL_LENGTH * max(steps.shape)
        camera = _numbers([fx, fy, cx, cy, mm_per_step], "the intrinsics")
        if not (np.isfinite(camera).all() and min(fx, fy) > shortest and mm_per_step > 0):
            raise InputError(
                "fx and fy must be focal lengths in pixels, and the depth step positive"
            )
        if (steps < 0).sum() > (steps > 0).sum():
            raise InputError("the depths are negative; give distances from the camera")
        measured = (steps > 0) & (steps != SATURATED_DEPTH) & (steps < FURTHEST_DEPTH)
        z = np.where(measured, steps, np.nan) * mm_per_step
        rows, cols = np.ogrid[: len(z), : z.shape[1]]
        scan = cls(np.dstack([(cols - cx) * z / fx, (rows - cy) * z / fy, z]))
        scan.lens = Lens(len(z), z.shape[1], *camera.tolist())
        return scan

    def _checked_landmarks(self, landmarks: ArrayLike) -> NDArray:
        marks, shape = _numbers(landmarks, "landmarks"), self.xyz.shape
        if marks.shape not in ((4, 2), (4, 3)) or not np.isfinite(marks).all():
            raise InputError(f"landmarks must be (4, 2) or (4, 3) finite numbers: {LANDMARKS}")
        if marks.shape[1] == 2 and not self.is_grid:
            raise InputError("a mesh or cloud has no pixels; give its landmarks a z, or give none")
        if marks.shape[1] == 2 and ((marks < -0.5) | (marks > shape[1::-1])).any():
            raise InputError(
                f"a landmark lies outside the {shape[0]} by {shape[1]} image; "
                "give pixels as (col, row)"
            )
        return marks

    def _checked_triangles(self, triangles: ArrayLike) -> NDArray | None:
        corners = np.asarray(triangles)
        if not corners.size:
            return None
        if self.is_grid or corners.dtype.kind not in "iu" or corners.shape[1:] != (3,):
            raise InputError("triangles must be whole numbers of shape (t, 3), for points (n, 3)")
        if not 0 <= corners.min() <= corners.max() < len(self.xyz):
            raise InputError("a triangle names a vertex that is not there")
        return _without_gaps(self.xyz, corners)


def _without_gaps(xyz: NDArray, triangles: NDArray) -> NDArray:
    """A depth camera's mesh has its gaps at the origin. A nose tip may be there too, but its
    triangles are no longer than the others.
    """
    at_origin = np.abs(xyz) @ np.ones(3) == 0
    if not at_origin.any() or (touching := at_origin[triangles].any(axis=1)).all():
        return triangles
    others = triangles[~touching][:: len(triangles) // 2000 + 1]
    edge = np.nanmedian(np.linalg.norm(xyz[others[:, 0]] - xyz[others[:, 1]], axis=1))
    is_far = np.linalg.norm(xyz, axis=1) > LONGEST_EDGE * edge
    return triangles[~(touching & is_far[triangles].any(axis=1))]


def _numbers(values: ArrayLike, what: str) -> NDArray:
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"{what} must be a regular array of numbers") from error
    if array.dtype.kind not in "iuf":
        raise InputError(f"{what} must hold real numbers; got {array.dtype}")
    return array if array.dtype == np.float32 else array.astype(np.float64, copy=False)
