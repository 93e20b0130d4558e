"""Random people from the built-in face model, aligned and drawn on the chart."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from shface.datasets.simulated import expression_weights
from shface.facemodel import chart
from shface.facemodel.head import FaceModel, load_model
from shface.facemodel.template import FACE_MIDDLE_MM, core_window
from shface.geometry.grids import fill_from_nearest, smoothstep
from shface.geometry.raster import rasterise
from shface.geometry.rigid import kabsch, stepped

PEOPLE = 1200
# Real faces vary in ways that the model's sliders do not, so each head is also warped at random.
SLIDER_GAIN, STRETCH_SD, SWEEP_SD_PER_MM = 1.4, (0.05, 0.04, 0.1), 0.0012
WARPS = ((60.0, 2.0), (25.0, 1.2), (12.0, 0.6))  # reach and SD, in mm
ASYMMETRY, MIRROR = 0.25, np.array([-1, 1, 1])
# MakeHuman's faces are flatter than most, so they are deepened.
STRETCH_MEAN = (-0.02, 0.02, 0.15)
FACE_RADIUS_MM, FACE_FADE_MM, DEEPEST_MOUTH_MM = 94, 16, 10


class Faces(NamedTuple):
    """Each person's neutral chart and landmarks, and how one expression changes both."""

    radius_mm: NDArray
    landmarks_mm: NDArray
    change_mm: NDArray
    landmark_change_mm: NDArray


def random_field(
    vertices: NDArray, reach_mm: float, sd: float, rng: np.random.Generator
) -> NDArray:
    """Three smooth random numbers per vertex, nearly the same on the left and on the right."""
    waves = 24
    frequencies = rng.normal(0, 1 / reach_mm, (3, waves)).astype(np.float32)
    phases = rng.uniform(0, 2 * np.pi, waves).astype(np.float32)
    amplitudes = rng.normal(0, sd / np.sqrt(waves), (waves, 3)).astype(np.float32)
    here, there = (
        np.cos((vertices * side).astype(np.float32) @ frequencies + phases) @ amplitudes
        for side in (1, MIRROR)
    )
    return here + there + ASYMMETRY * (here - there)


def sideways(field: NDArray, vertices: NDArray) -> NDArray:
    """A field as displacements: its x points away from the midline on both sides."""
    return np.column_stack([field[:, 0] * np.tanh(vertices[:, 0] / 15), field[:, 1:]])


def warp(vertices: NDArray, rng: np.random.Generator) -> NDArray:
    shift = vertices * rng.normal(STRETCH_MEAN, STRETCH_SD)
    shift[:, 2] -= rng.normal(0, SWEEP_SD_PER_MM) * np.minimum(vertices[:, 0] ** 2, 80**2)
    return shift + sum(sideways(random_field(vertices, *size, rng), vertices) for size in WARPS)


def random_expression(model: FaceModel, rng: np.random.Generator) -> NDArray:
    """One of the simulator's, made stronger or weaker, and any few movements at all."""
    weights = expression_weights(model, rng.random() < 0.7, rng) * rng.uniform(0.7, 1.5)
    return weights + rng.uniform(0, 0.7, len(weights)) * (rng.random(len(weights)) < 0.06)


def on_chart(vertices: NDArray, model: FaceModel) -> NDArray:
    """The outermost radius in each cell; cells that see no surface take their neighbour's."""
    radius, rows, cols = chart.place(vertices)
    rows[radius == 0] = np.nan
    in_front = model.triangles.compress(np.isfinite(rows[model.triangles].sum(axis=1)), axis=0)
    image = fill_from_nearest(rasterise(cols, rows, radius, in_front, (chart.SIZE, chart.SIZE)))
    # Rays that slip between closed lips or eyelids find surfaces that no scanner sees.
    return np.maximum(image, ndimage.grey_closing(image, size=(2, 1)) - 1)


def face_window(radius_mm: NDArray) -> NDArray:
    reach_mm = np.linalg.norm(chart.points_mm(radius_mm) - FACE_MIDDLE_MM, axis=-1)
    return smoothstep((FACE_RADIUS_MM - reach_mm) / FACE_FADE_MM)


def rigid_modes(radius_mm: NDArray) -> NDArray:
    """How a chart changes per radian about each axis and per mm along it: (6, rows, cols)."""
    normal = chart.normals(radius_mm)
    along_normal = np.concatenate([np.cross(chart.points_mm(radius_mm), normal), normal], -1)
    return np.moveaxis(along_normal, -1, 0) / (normal * chart.DIRECTIONS).sum(axis=-1)


def training_faces(rng: np.random.Generator) -> Faces:
    model = load_model()
    still = np.zeros(len(model.expression))
    average = model.vertices(np.zeros(len(model.identity)), still)
    nose = average[model.landmarks[2]].copy()
    average = (average - nose) * np.add(1, STRETCH_MEAN)
    reference = on_chart(average, model)
    # Heads are aligned on the middle of the face, so that no mode can pass for a change of pose.
    root = np.sqrt(face_window(reference) * core_window(reference))
    to_step = np.linalg.pinv((rigid_modes(reference) * root).reshape(6, -1)) * root.reshape(-1, 1)
    middle = np.linalg.norm(average - FACE_MIDDLE_MM, axis=1) < 60
    charts, landmarks = [], []
    for _ in range(PEOPLE):
        identity = rng.normal(0, SLIDER_GAIN, len(model.identity))
        neutral = model.vertices(identity, still) - nose
        movement = model.vertices(identity, random_expression(model, rng)) - nose - neutral
        # No two people move alike, so the movement grows here and shrinks there.
        movement += movement * random_field(neutral, 20, 0.5, rng)
        movement += np.linalg.norm(movement, axis=1)[:, None] * sideways(
            random_field(neutral, 15, 0.3, rng), neutral
        )
        neutral += warp(neutral, rng)
        rotation, shift = kabsch(neutral[middle], average[middle])
        for _ in range(3):
            departure = on_chart(neutral @ rotation.T + shift, model) - reference
            rotation, shift = stepped(rotation, shift, -departure.ravel() @ to_step)
        heads = [head @ rotation.T + shift for head in (neutral, neutral + movement)]
        charts.append([on_chart(head, model) for head in heads])
        landmarks.append([head[model.landmarks] for head in heads])
    radius, marks = np.array(charts), np.array(landmarks)
    change = np.maximum(radius[:, 1] - radius[:, 0], -DEEPEST_MOUTH_MM)
    return Faces(radius[:, 0], marks[:, 0], change, marks[:, 1] - marks[:, 0])
