"""First guesses at where a face is: its nose on each bump, turned in several ways."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from shface.facemodel.fit import Fit, improve_guesses
from shface.facemodel.template import Template
from shface.geometry.cloud import bumps
from shface.geometry.rigid import rotation_matrix

GUESS_REACH_MM, GUESS_MODES, FINALISTS = 75.0, 6, 4
# For each round of guessing: points used, the robust scale of each step in mm, guesses kept.
STAGES = ((90, (8, 5), 70), (140, (4, 3), 24), (300, (3, 3, 2, 2), 24))
# A head and shoulders is fewer points than this; a larger scene gets more bumps.
BUST_POINTS, LARGEST_SCENE = 6000, 4


def guesses(cloud: NDArray, template: Template) -> Iterator[Fit]:
    """Likely poses in a thinned cloud, cheapest first, each worked out only when asked for."""
    scene = min(1 + len(cloud) // BUST_POINTS, LARGEST_SCENE)
    for reach_mm, most, turns in (
        (42.0, 24, _any_roll),
        (24.0, 160, _upright),
        (30.0, 60, _any_roll),
    ):
        noses, outwards = bumps(cloud, reach_mm, most * scene)
        if len(noses):
            yield from _best_guesses(cloud, noses, turns(outwards), template)


def _any_roll(outwards: NDArray) -> NDArray:
    """Eight ways up for a face that looks the way each bump points."""
    across = np.cross(np.eye(3)[np.abs(outwards).argmin(axis=1)], outwards)
    across /= np.linalg.norm(across, axis=1, keepdims=True)
    frames = np.stack([across, np.cross(outwards, across), outwards], axis=1)
    return rotation_matrix(np.outer(np.radians(range(0, 360, 45)), [0, 0, 1])) @ frames[:, None]


def _upright(outwards: NDArray) -> NDArray:
    """The usual way up, turned left or right: a half-hidden nose does not point outwards."""
    turns = rotation_matrix(np.outer(np.radians([-35, 0, 35]), [0, 1, 0]))
    return np.tile(turns, (len(outwards), 1, 1, 1))


def _best_guesses(
    cloud: NDArray, noses: NDArray, rotations: NDArray, template: Template
) -> list[Fit]:
    """The few distinct poses in which a roughly shaped face fits best."""
    # Far-away padding pairs with nothing, and gives every guess the same number of points.
    clouds = np.full((len(noses), STAGES[-1][0], 3), 1e6)
    cloud, counts = cloud[np.random.default_rng(0).permutation(len(cloud))], np.ones(len(noses))
    for i, nose in enumerate(noses):
        near = cloud[np.einsum("ij,ij->i", cloud - nose, cloud - nose) < GUESS_REACH_MM**2]
        clouds[i, : len(near)], counts[i] = near[: clouds.shape[1]], len(near)
    bump = np.repeat(np.arange(len(noses)), rotations.shape[1])
    rotations = rotations.reshape(-1, 3, 3)
    shifts = -(rotations @ noses[bump, :, None])[..., 0]
    fits = Fit(rotations, shifts, np.zeros((len(bump), GUESS_MODES)))
    for size, scales, kept in STAGES:
        fits, scores = improve_guesses(clouds[bump, :size], fits, template, scales)
        best = np.argsort(-scores * np.sqrt(np.maximum(counts[bump], size)))[:kept]
        fits, bump = fits[best], bump[best]

    places = (template.landmarks_mm - fits.shift_mm[:, None]) @ fits.rotation
    alike = np.abs(places[:, None] - places).max(axis=(2, 3)) < 12
    distinct = np.flatnonzero(~np.tril(alike, -1).any(axis=1))
    return [fits[i] for i in distinct[:FINALISTS]]
