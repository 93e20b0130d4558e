"""Ways to turn a registered face into a function on the sphere (thesis §4.3)."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import MappingProxyType

import numpy as np
from numpy.typing import NDArray

from shface.errors import InputError, choose
from shface.geometry.grids import distance_from_edge, fill_from_nearest, smoothstep
from shface.geometry.raster import grid_triangles, rasterise
from shface.geometry.spherical import spherical
from shface.settings import MM_PER_CM, Settings, name_of
from shface.sphere.transform import Grid
from shface.thesis.face import Face

BASE_WIDTH_CM, BASE_HEIGHT_CM = 12.0, 15.0


@dataclass(frozen=True, eq=False)
class Surface:
    """A radius at each node of a grid, and which nodes are `inside` the face."""

    radius_cm: NDArray
    inside: NDArray
    grid: Grid


def map_face(face: Face, settings: Settings, grid: Grid) -> Surface:
    """Apply the mapping that the settings name, or the function that they hold."""
    chosen = settings.mapping
    mapping = chosen if callable(chosen) else choose(MAPPINGS, chosen, "map_face's mapping")
    radius = _resample(face, settings, grid)
    inside = np.isfinite(radius)
    if not inside.any():
        raise InputError("the cropped face covers no part of the sphere; check the landmarks")
    mapped = np.asarray(mapping(radius, inside.copy(), settings, grid), float)
    if mapped.shape != grid.shape or not np.isfinite(mapped).all():
        raise InputError(
            f"the mapping {name_of(chosen)} must return a finite radius at each of the grid's "
            f"{grid.shape} nodes, also where the face is not"
        )
    return Surface(mapped, inside, grid)


def base_radius_cm(theta: NDArray, base: str = "thesis") -> NDArray:
    """The 15 by 12 cm surface that carries the face.

    The thesis calls it an ellipsoid, but its Table 4.2 fits the `thesis` form far better.
    """
    if base == "ellipsoid":
        return 1 / np.hypot(np.sin(theta) / BASE_WIDTH_CM, np.cos(theta) / BASE_HEIGHT_CM)
    return np.hypot(BASE_WIDTH_CM * np.sin(theta), BASE_HEIGHT_CM * np.cos(theta))


def centre_mm(landmarks: NDArray, settings: Settings) -> NDArray:
    """The sphere's centre, such that the settings' `anchor` lies on the base."""
    x, y, z = landmarks[: 3 if settings.anchor == "centroid" else 2].mean(axis=0) / MM_PER_CM
    depth = BASE_WIDTH_CM
    for _ in range(4):
        radius = base_radius_cm(np.arctan2(np.hypot(x, depth), y), settings.base)
        depth = np.sqrt(max(radius**2 - x**2 - y**2, 1))
    return np.array([0, 0, (z - depth) * MM_PER_CM])


def from_edge_deg(inside: NDArray, grid: Grid) -> NDArray:
    """How far each node lies inside the face's edge."""
    box, distance = _extent(inside, margin=1), np.zeros(inside.shape)
    distance[box] = distance_from_edge(inside[box], grid.steps_deg)
    # The edge lies on average half a step short of the nearest node outside.
    return distance - min(grid.steps_deg) / 2


def _resample(face: Face, settings: Settings, grid: Grid) -> NDArray:
    """The face's radius at each node, and NaN off it."""
    radius, theta, phi = spherical(face.xyz.reshape(-1, 3), centre_mm(face.landmarks, settings))
    # Points behind the centre are left out, so that no triangle wraps around the sphere.
    triangles = grid_triangles((phi > 0).reshape(face.xyz.shape[:2]))
    # Gauss-Legendre rings are evenly spaced, to a thousandth of a ring, away from the poles.
    rows = theta * ((len(grid.theta) + 0.5) / np.pi) - 0.75
    return rasterise(phi / grid.phi[1], rows, radius / MM_PER_CM, triangles, grid.shape)


def _extent(inside: NDArray, margin: int = 0) -> tuple[slice, slice]:
    rows, cols = (
        slice(max(used.argmax() - margin, 0), len(used) - used[::-1].argmax() + margin)
        for used in (inside.max(axis=1), inside.max(axis=0))
    )
    return rows, cols


def _partial(radius: NDArray, inside: NDArray, settings: Settings, grid: Grid) -> NDArray:
    """The face's box, filled along each row from the nearest value; zero elsewhere."""
    box, mapped = _extent(inside), np.zeros(grid.shape)
    mapped[box] = fill_from_nearest(radius[box], steps=(1e6, 1))
    return mapped


def _hemisphere(
    radius: NDArray, inside: NDArray, settings: Settings, grid: Grid, rim_cm: float | None = None
) -> NDArray:
    """The front half, easing from the face's edge to `rim_cm`, or its mean radius; zero behind."""
    front, mapped = np.s_[:, : len(grid.phi) // 2 + 1], np.zeros(grid.shape)
    from_face_deg = distance_from_edge(~inside[front], grid.steps_deg)
    nearest = fill_from_nearest(radius[front], grid.steps_deg)
    to_rim_deg = np.degrees(np.arcsin(grid.directions[front][..., 2].clip(0, 1)))
    weight = 1 - from_face_deg / np.maximum(from_face_deg + to_rim_deg, 1e-9)
    mapped[front] = weight * nearest + (1 - weight) * (rim_cm or radius[inside].mean())
    return mapped


def _full(radius: NDArray, inside: NDArray, settings: Settings, grid: Grid) -> NDArray:
    """The base surface, with the face stitched in across a band inside its edge."""
    base = base_radius_cm(grid.theta, settings.base)[:, None]
    box, mapped = _extent(inside, margin=1), np.repeat(base, len(grid.phi), axis=1)
    weight = np.clip(from_edge_deg(inside[box], grid) / settings.band_deg, 0, 1)
    if settings.stitch == "cubic":
        weight = smoothstep(weight)
    mapped[box] += np.where(inside[box], weight * (radius[box] - mapped[box]), 0)
    return mapped


def _symmetric(radius: NDArray, inside: NDArray, settings: Settings, grid: Grid) -> NDArray:
    """The full mapping, with its front half mirrored onto the back."""
    mapped, half = _full(radius, inside, settings, grid), len(grid.phi) // 2
    mapped[:, half + 1 :] = mapped[:, half - 1 : 0 : -1]
    return mapped


# Read-only, as results are cached by these names.
MAPPINGS: Mapping[str, Callable[[NDArray, NDArray, Settings, Grid], NDArray]] = MappingProxyType(
    {
        "partial": _partial,
        "hemisphere": _hemisphere,
        "full": _full,
        "symmetric": _symmetric,
    }
)
