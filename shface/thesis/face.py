"""A face, cut out of its scan."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shface.geometry.rigid import moved


@dataclass(frozen=True, eq=False)
class Face:
    """The part of a scan that holds the face, in mm, with y up and z out of the face.

    `xyz` is (rows, cols, 3) with NaN outside the face; `landmarks` is (4, 3), in the order of
    `LANDMARKS`. Left and right are the person's own, so the left eye has the larger x.
    """

    xyz: NDArray
    landmarks: NDArray

    @property
    def points(self) -> NDArray:
        """The valid points, as (n, 3)."""
        flat = self.xyz.reshape(-1, 3)
        return flat.compress(np.isfinite(flat[:, 2]), axis=0)

    def moved(self, rotation: NDArray, shift_mm: ArrayLike = 0.0) -> Face:
        """The face turned about the origin by a 3 by 3 matrix, then shifted."""
        motion = np.ascontiguousarray(rotation, float), np.full(3, shift_mm, float)
        xyz = moved(self.xyz.reshape(-1, 3), *motion).reshape(self.xyz.shape)
        return Face(xyz, moved(self.landmarks, *motion))
