"""What the package knows about faces: an average one, and how others depart from it."""

import io
from dataclasses import dataclass, fields
from functools import cache, cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from shface.facemodel import chart
from shface.geometry.grids import smoothstep

ASSETS = Path(__file__).parents[1] / "assets"
# From the nose tip.
FACE_MIDDLE_MM = np.array([0, 10, -12])


def core_window(radius_mm: NDArray) -> NDArray:
    """Weights on the nose, eyes and cheeks of a chart: hair and the jaw stay outside."""
    reach_mm = np.linalg.norm(chart.points_mm(radius_mm) - [0, 18, -12], axis=-1)
    return smoothstep((80 - reach_mm) / 45)


@dataclass(frozen=True, eq=False)
class Arrays:
    """Named arrays that are saved as the bytes of an `.npz` file, which holds no pickle."""

    def to_bytes(self) -> bytes:
        stream = io.BytesIO()
        np.savez_compressed(stream, **{f.name: getattr(self, f.name) for f in fields(self)})
        return stream.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        with np.load(io.BytesIO(content)) as file:
            return cls(**{f.name: file[f.name] for f in fields(cls)})


@dataclass(frozen=True, eq=False)
class Template(Arrays):
    """A linear model of the radius on the chart, learnt from the built-in face model alone.

    `modes_mm` is (k, rows, cols), for standard normal weights: first the modes of identity,
    then those of expression. `landmark_modes_mm` is (k, 4, 3). `window` falls from
    1 on the face to 0 at its edge.
    """

    radius_mm: NDArray
    window: NDArray
    modes_mm: NDArray
    landmarks_mm: NDArray
    landmark_modes_mm: NDArray

    @cached_property
    def modes_by_cell(self) -> NDArray:
        """The modes as (cells, k), ready for least squares."""
        return self._flat_modes.T.copy()

    @cached_property
    def _flat_modes(self) -> NDArray:
        return self.modes_mm.reshape(len(self.modes_mm), -1).astype(np.float32, order="C")

    @cached_property
    def points_mm(self) -> NDArray:
        return chart.points_mm(self.radius_mm)

    @cached_property
    def core(self) -> NDArray:
        return self.window * core_window(self.radius_mm)

    @cached_property
    def below_hair(self) -> NDArray:
        """The window, faded on the upper forehead, where a fringe would tilt the fit."""
        height_mm = self.points_mm[..., 1]
        return self.window * (1 - 0.9 * smoothstep((height_mm - 50) / 30))

    def landmarks_of(self, weights: NDArray) -> NDArray:
        """The landmarks of the face with these weights on all the modes."""
        return self.landmarks_mm + np.tensordot(weights, self.landmark_modes_mm, 1)

    def surface_mm(self, weights: NDArray) -> NDArray:
        """The radius of the face with these weights on the first modes."""
        change = weights.astype(np.float32) @ self._flat_modes[: len(weights)]
        return self.radius_mm + change.reshape(self.radius_mm.shape)


@cache
def builtin_template() -> Template:
    """The template that ships with the package; `make template` rebuilds it."""
    return Template.from_bytes((ASSETS / "template.npz").read_bytes())
