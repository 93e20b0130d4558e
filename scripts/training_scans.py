"""Hard scans of built-in people: turned, hairy, covered, and seen by all kinds of sensor."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from scripts.training_faces import SLIDER_GAIN, random_expression, random_field, warp
from shface.datasets import covers
from shface.datasets.scanner import Camera
from shface.facemodel.head import load_model
from shface.geometry.cloud import valid_points
from shface.geometry.grids import smoothstep
from shface.geometry.meshes import sample_surface
from shface.geometry.rigid import rotation_matrix

DISTANCE_MM, FIELD_MM = 900, (460, 380)
# The share that are whole meshes, with a back, eyeballs and the inside of a mouth.
WHOLE_SHARE = 0.15
# From the nose tip.
SKULL_MM, NECK_MM = np.array([0, 30, -100]), np.array([0, -70, -130])


def training_scan(seed: int, with_face: bool) -> tuple[NDArray, NDArray | None]:
    """Points, and where the landmarks are. With no face, it is the back of a head, or lumps."""
    rng, model = np.random.default_rng(seed), load_model()
    expression = random_expression(model, rng) * (rng.random() < 0.4)
    skin = model.vertices(rng.normal(0, SLIDER_GAIN, len(model.identity)), expression)
    skin -= skin[model.landmarks[2]]
    skin = (skin + rng.uniform(0, 1.3) * warp(skin, rng)) * rng.normal(1, 0.04)
    landmarks, (_, y, z) = skin[model.landmarks], skin.T
    on_body = smoothstep(
        (-y - 70 + 0.4 * np.minimum(z + 110, 0) - 0.6 * np.maximum(z + 110, 0)) / 70 + 0.4
    )
    meshes = [(_with_hair_and_clothes(skin, on_body, rng), model.triangles)]
    if (luck := rng.random()) < 0.24:
        meshes.append((covers.hand if luck < 0.16 else covers.surgical_mask)(skin, landmarks, rng))
    vertices, triangles = covers.joined(*meshes)

    yaw_deg = rng.uniform(-95, 95) if rng.random() < 0.7 else rng.normal(0, 20)
    if is_back := not with_face and rng.random() < 0.5:
        yaw_deg = rng.uniform(135, 225)
    elif not with_face:
        rays = (vertices - SKULL_MM) / np.linalg.norm(vertices - SKULL_MM, axis=1)[:, None]
        lumps = random_field(
            vertices + 50, rng.uniform(10, 50), max(rng.uniform(-0.04, 0.08), 0), rng
        )
        vertices = SKULL_MM + rays * (1 + lumps[:, :1]) * rng.uniform(55, 115, 3)
    nod = rotation_matrix(np.radians([rng.normal(0, 20), 0, rng.normal(0, 8)]))
    turn = rotation_matrix(np.radians([0, yaw_deg, 0])) @ nod
    # The shoulders follow the head only part of the way.
    torso = rotation_matrix(np.radians([0, yaw_deg - np.clip(yaw_deg, -70, 70) * rng.random(), 0]))
    follows = np.pad(on_body, (0, len(vertices) - len(skin)))[:, None]
    vertices = (1 - follows) * ((vertices - NECK_MM) @ turn.T) + follows * (
        (vertices - NECK_MM) @ torso.T
    )
    place = [0, -30, -DISTANCE_MM]
    if rng.random() < WHOLE_SHARE and (with_face or not is_back):
        points = sample_surface(vertices + place, triangles, 100_000)
    else:
        points = _sensed(vertices + place, triangles, rng)
    return points, (landmarks - NECK_MM) @ turn.T + place if with_face else None


def _with_hair_and_clothes(skin: NDArray, on_body: NDArray, rng: np.random.Generator) -> NDArray:
    x, y, z = skin.T
    fringe = y - rng.uniform(70, 125) - rng.normal(0, 0.2) * x
    behind = np.minimum(-z - rng.uniform(65, 130), y - rng.uniform(-140, 50))
    beard = np.minimum(-y - 40 - 0.6 * np.maximum(z, -70), z + 110) * (rng.random() < 0.25)
    thickness = max(rng.uniform(-5, 35), 0) * smoothstep(np.maximum(fringe, behind) / 30)
    thickness += rng.uniform(3, 12) * smoothstep(beard / 15) + rng.uniform(0, 14) * on_body
    thickness *= 1 + random_field(skin + 50, rng.uniform(6, 25), 0.3, rng)[:, 0]
    outward = (skin - SKULL_MM) * np.c_[np.ones(len(y)), 1 - on_body, np.ones(len(y))]
    return skin + thickness[:, None] * outward / np.linalg.norm(outward, axis=1)[:, None]


def _sensed(vertices: NDArray, triangles: NDArray, rng: np.random.Generator) -> NDArray:
    pixel_mm = rng.uniform(1.5, 3.5)
    rows, cols = (np.array(FIELD_MM) * rng.uniform(0.65, 1, 2) / pixel_mm).astype(int)
    camera = Camera((rows, cols), DISTANCE_MM / pixel_mm, (DISTANCE_MM, DISTANCE_MM))
    depth = camera.depth_mm(vertices, triangles)
    if rng.random() < 0.6:
        seen, blur = np.isfinite(depth), rng.uniform(0.3, 1.3)
        sums, counts = (
            ndimage.gaussian_filter(a, blur) for a in (np.nan_to_num(depth), 1.0 * seen)
        )
        depth = np.where(seen, sums / np.maximum(counts, 1e-9), np.nan)
        # A time-of-flight camera errs most where the surface is steep.
        slope = np.nan_to_num(np.hypot(*np.gradient(depth)) / pixel_mm, nan=4).clip(0, 4)
        depth += (
            rng.normal(0, rng.uniform(0.3, 2), depth.shape) * (1 + slope)
            + rng.uniform(0, 3) * slope
        )
        step_mm = rng.choice([1, 4, 8])
        depth = np.round(depth / step_mm) * step_mm
    else:
        depth = camera.without_steep_parts(depth)
    return valid_points(camera.points(depth).reshape(-1, 3))
