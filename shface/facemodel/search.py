"""Where the heads are, and which way each faces: its nose is tried everywhere, in every roll."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shface.facemodel.settle import settle
from shface.facemodel.template import ASSETS, Arrays
from shface.geometry.cloud import (
    NEIGHBOURS,
    cells,
    on_flats,
    round_spots,
    surface_normals,
    thin,
    within,
)
from shface.geometry.rigid import cross, rotation_matrix

HEAD_CELL_MM, SCENE_CELL_MM, HEAD_RADIUS_MM = 7.0, 14.0, 75.0
# Past so many cells, walls are left out, and then heads are looked for on a grid twice as coarse.
BUST_CELLS, ROOM_CELLS = 1500, 100_000
WALL_CUBES_MM = (140, 100, 83, 70)
# Heads have a roundness of 8 to 25.
MOST_HEADS, LEAST_ROUNDNESS = 24, 1.0
# From the middle of the head: what is kept, what is surely head, and where a nose may be.
REACH_MM, HEAD_MM, NOSE_MM = 165, 135, (60, 140)
NOSE_SPACING_MM, ROLL_STEP_DEG = 22, 36
# The nose lies this far below straight ahead, as seen from the middle of the head.
NOSE_DIP_DEG = 12
# Each round: the points used, the slack of each pass, and how many starts go on.
ROUNDS = ((70, (3, 2, 1.5, 1.3), 250), (200, (1.5, 1.2, 1, 1, 1), 50), (700, (1, 1, 1, 1, 1), 50))
# The most prominent few places are tried first, which settles most frontal scans.
LIKELY_NOSES, CLEAR_CERTAINTY = 10, 4.0
# While the best pose is less certain than this, the nose may lie so far behind a hand.
DOUBTFUL_CERTAINTY, COVER_MM = 1.0, 25
FEWEST_POINTS, NORMAL_NEIGHBOURS = 60, 14
# All round a head, the normals cancel, and tell of no direction.
LEAST_MEAN_NORMAL = 0.35


@dataclass(frozen=True, eq=False)
class Detector(Arrays):
    """The average head, and a logistic model of whether a cloud lies on it the right way round."""

    skin: NDArray
    nearest: NDArray
    weights: NDArray
    intercept: NDArray

    @cached_property
    def table(self) -> NDArray:
        return self.skin.astype(np.float32)


@cache
def builtin_detector() -> Detector:
    """The detector that ships with the package; `make template` rebuilds it."""
    return Detector.from_bytes((ASSETS / "detector.npz").read_bytes())


class Head(NamedTuple):
    """A head's points in random order, their outward normals, and its middle."""

    points: NDArray
    normals: NDArray
    centre: NDArray

    @classmethod
    def around(cls, centre: NDArray, cloud: NDArray) -> Head | None:
        points = within(cloud, centre, REACH_MM)
        if len(points) < FEWEST_POINTS:
            return None
        points = points[np.random.default_rng(0).permutation(len(points))]
        normals = surface_normals(points, NORMAL_NEIGHBOURS)
        return cls(points, normals * np.sign(np.vecdot(normals, points - centre))[:, None], centre)

    @property
    def distances_mm(self) -> NDArray:
        return np.linalg.norm(self.points - self.centre, axis=1)

    def towards_sensor(self) -> NDArray | None:
        """The normals of all that one camera sees of a closed surface add up to its direction."""
        mean = self.normals[self.distances_mm < HEAD_MM].mean(axis=0)
        return mean / size if (size := np.linalg.norm(mean)) > LEAST_MEAN_NORMAL else None


def find_heads(
    points_mm: NDArray, is_wanted: Callable[[float], bool] = bool
) -> Iterator[tuple[Head, float]]:
    """Whatever might be a head, roundest first, with its roundness, as long as that `is_wanted`."""
    cloud = thin(points_mm, HEAD_CELL_MM)
    scene, counts = cells(cloud, SCENE_CELL_MM)
    # The corners of a room are as round as a head, until their walls are taken away.
    for cube_mm in WALL_CUBES_MM if len(scene) > BUST_CELLS else ():
        is_kept = ~on_flats(scene, cube_mm)
        scene, counts = scene[is_kept], counts[is_kept]
    # Stray points, and gaps that a camera stores as huge distances, are alone in their cells.
    scene, area = scene[counts > 1], 1
    if len(scene) > ROOM_CELLS:
        scene, area = thin(scene, 2 * SCENE_CELL_MM), 4
    if len(scene) < NEIGHBOURS:
        return
    centres, roundness = round_spots(scene, HEAD_RADIUS_MM, MOST_HEADS)
    for centre, each in zip(centres, area * roundness, strict=True):
        if each > LEAST_ROUNDNESS and is_wanted(each) and (head := Head.around(centre, cloud)):
            yield head, each


def orient(head: Head, detector: Detector, effort: int) -> tuple[NDArray, float]:
    """The best motion `[rotation | shift]` onto the average head, and its log odds.

    An `effort` of 1 tries the likely noses; 2, if need be, the others; and 3 hidden ones too.
    """
    starts, best = starts_for(head), (np.eye(3, 4), -np.inf)
    hidden = starts.copy()
    hidden[..., 2, 3] += COVER_MM
    for some, narrowing, enough in (
        (starts[:LIKELY_NOSES], 8, np.inf),
        (starts[LIKELY_NOSES:], 1, CLEAR_CERTAINTY),
        (hidden, 1, DOUBTFUL_CERTAINTY),
    )[:effort]:
        if len(some) and best[1] < enough:
            found = best_of(head, some.reshape(-1, 3, 4), detector, narrowing)
            best = max(best, found, key=lambda each: each[1])
    return best


def best_of(
    head: Head, starts: NDArray, detector: Detector, narrowing: int = 1
) -> tuple[NDArray, float]:
    """The likeliest motion that any of these starts leads to, and its log odds."""
    motions, counts = refine(head, starts, detector, narrowing)
    odds = counts @ detector.weights + detector.intercept
    return motions[odds.argmax()], float(odds.max())


def starts_for(head: Head) -> NDArray:
    """Motions of shape (noses, rolls, 3, 4), with the nose that stands out furthest first."""
    distances, (least, most) = head.distances_mm, NOSE_MM
    order = np.argsort(-distances)
    order = order[(least < distances[order]) & (distances[order] < most)]
    boxes = np.floor(head.points[order] / NOSE_SPACING_MM) @ [1, 1e3, 1e6]
    noses = head.points[order][np.sort(np.unique(boxes, return_index=True)[1])]
    ahead = (noses - head.centre) / np.linalg.norm(noses - head.centre, axis=1, keepdims=True)
    across = cross(np.eye(3)[abs(ahead).argmin(axis=1)], ahead)
    across /= np.linalg.norm(across, axis=1, keepdims=True)
    rolls = rotation_matrix(np.outer(np.radians(range(0, 360, ROLL_STEP_DEG)), [0, 0, 1]))
    frames = np.stack([across, cross(ahead, across), ahead], axis=1)[:, None]
    rotations = rotation_matrix(np.radians([NOSE_DIP_DEG, 0, 0])) @ rolls @ frames
    return np.concatenate([rotations, -rotations @ noses[:, None, :, None]], axis=-1)


def refine(
    head: Head, motions: NDArray, detector: Detector, narrowing: int = 1
) -> tuple[NDArray, NDArray]:
    """The motions that outlast each round, and their counts, as if of all the head's points."""
    for number, (size, slack, kept) in enumerate(ROUNDS):
        # The first round has few points, and spends none on the shoulders.
        usable = head.distances_mm < (REACH_MM if number else HEAD_MM)
        points, normals = head.points[usable][:size], head.normals[usable][:size]
        counts = settle(
            points, normals, motions, detector.table, detector.nearest, np.array(slack, float)
        )
        best = np.argsort(-(counts @ detector.weights))[: kept // narrowing]
        motions, counts = motions[best], counts[best] * np.float32(usable.sum() / len(points))
    return motions, counts
