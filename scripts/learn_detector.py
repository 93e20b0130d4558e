"""Learn shface/assets/detector.npz: the average head, and how a right pose differs from a wrong."""

from dataclasses import replace

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray
from scipy.spatial import KDTree
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression

from scripts.training_faces import STRETCH_MEAN
from scripts.training_scans import training_scan
from shface.experiment.workers import one_thread_each
from shface.facemodel import settle
from shface.facemodel.head import load_model
from shface.facemodel.search import Detector, find_heads, refine, starts_for
from shface.facemodel.template import FACE_MIDDLE_MM
from shface.geometry.cloud import thin
from shface.geometry.grids import smoothstep
from shface.geometry.raster import rasterise
from shface.geometry.rigid import kabsch, rotation_matrix

# Each round searches new scans with the detector so far, and learns from its mistakes.
ROUND_ENDS, FACELESS_EVERY = (300, 900, 2600), 6
# A pose is right if the eyes and nose are within the first, and wrong if one is beyond the second.
RIGHT_MM, WRONG_MM = 18, 28
# Before any learning: points on the skin and facing its way are good, and points under it bad.
FIRST_WEIGHTS = (-1, -0.8, -0.3, 0, 0.2, 0, -0.2, -0.3, -0.3, 0, 1.5, -0.7)
REGULARISATION = 1e-3
NECK_END_MM = -125


def average_head() -> tuple[NDArray, NDArray, NDArray]:
    """Points on the skin that can be seen from outside, their normals, and the landmarks."""
    model = load_model()
    head = model.vertices(np.zeros(len(model.identity)), np.zeros(len(model.expression)))
    head = (head - head[model.landmarks[2]]) * np.add(1, STRETCH_MEAN)
    middle, (rows, cols), seen = np.array([0, 10, -100]), np.mgrid[:220, :220], []
    for yaw, pitch in np.radians([(y, p) for y in range(0, 360, 45) for p in (-45, 0, 45)]):
        turn = rotation_matrix([pitch, 0, 0]) @ rotation_matrix([0, yaw, 0])
        x, y, z = ((head - middle) @ turn.T).T.copy()
        depth = rasterise(110 + x / 2, 110 - y / 2, z, model.triangles, rows.shape)
        down, across = np.gradient(depth, 2)
        normals = _unit(np.dstack([-across, down, np.ones_like(depth)]))
        points, facing = np.dstack([2 * cols - 220, 220 - 2 * rows, depth]), normals[..., 2] > 0.5
        seen.append(np.c_[points[facing] @ turn + middle, normals[facing] @ turn])
    skin = thin(np.vstack(seen), 4.0)
    skin = skin[skin[:, 1] > NECK_END_MM]
    return skin[:, :3], _smoothed(skin[:, :3], skin[:, 3:], 6), head[model.landmarks]


def untrained(points: NDArray, normals: NDArray) -> Detector:
    x, y, z = points.T
    reach = np.linalg.norm(points - FACE_MIDDLE_MM, axis=1)
    face = smoothstep((100 - reach) / 30) * (1 - smoothstep((y - 60) / 30))
    core, neck = smoothstep((70 - reach) / 40), smoothstep((-y - 70) / 20) * (1 - face)
    hair = np.maximum(smoothstep((y - 55) / 30), smoothstep((-z - 100) / 30))
    under_mm = 7 - 3.5 * face + 4 * neck
    # Left and right share their regions, which are smallest on the face.
    regions = KMeans(settle.REGIONS, n_init=1, random_state=0).fit_predict(
        np.c_[abs(x), y, z], sample_weight=0.05 + face + 6 * core
    )
    plane = np.c_[normals, np.vecdot(points, normals)]
    allowed = np.c_[under_mm, under_mm + 10 * hair, 0.25 + 0.75 * face + core]
    skin = np.c_[plane, allowed, regions, _smoothed(points, normals, 32)]
    cubes = (np.indices(settle.CUBES).transpose(1, 2, 3, 0) + 0.5) * settle.CUBE_MM + settle.LOW_MM
    nearest = KDTree(points).query(cubes)[1].astype(np.uint16)
    weights = np.tile(np.array(FIRST_WEIGHTS, np.float32), settle.REGIONS)
    return Detector(skin.astype(np.float16), nearest, weights, np.zeros(()))


def examples(seed: int, detector: Detector, marks: NDArray) -> tuple[NDArray, NDArray]:
    """The counts of the best few poses of one scan, and how far off each pose is."""
    points, truth = training_scan(seed, with_face=seed % FACELESS_EVERY > 0)
    head, _ = next(find_heads(points), (None, 0))
    if head is None or not len(starts := starts_for(head).reshape(-1, 3, 4)):
        return np.empty((0, len(detector.weights))), np.empty(0)
    found = [refine(head, starts, detector)]
    if truth is not None:
        found.append(refine(head, np.c_[kabsch(truth, marks)][None].copy(), detector))
    motions, counts = map(np.concatenate, zip(*found, strict=True))
    placed = (marks[:3] - motions[:, None, :, 3]) @ motions[..., :3]
    distinct = ~np.tril(abs(placed[:, None] - placed).max(axis=(2, 3)) < 5, -1).any(axis=1)
    errors = np.linalg.norm(placed - (np.inf if truth is None else truth[:3]), axis=2).max(axis=1)
    return counts[distinct], errors[distinct]


def learn_detector() -> Detector:
    points, normals, marks = average_head()
    with one_thread_each():
        detector, seen = untrained(points, normals), list[tuple[NDArray, NDArray]]()
        for end in ROUND_ENDS:
            seen += Parallel(-1)(
                delayed(examples)(n, detector, marks) for n in range(len(seen), end)
            )
            counts, errors = map(np.concatenate, zip(*seen, strict=True))
            clear = (errors < RIGHT_MM) | (errors > WRONG_MM)
            model = LogisticRegression(C=REGULARISATION, solver="newton-cholesky")
            model.fit(counts[clear].astype(float), errors[clear] < RIGHT_MM)
            weights, intercept = model.coef_[0].round(5), model.intercept_[0].round(3)
            detector = replace(detector, weights=weights.astype(np.float32), intercept=intercept)
    return detector


def _smoothed(points: NDArray, normals: NDArray, reach_mm: float) -> NDArray:
    around = KDTree(points).query_ball_point(points, reach_mm, return_sorted=True)
    return _unit(np.array([normals[near].mean(axis=0) for near in around]))


def _unit(vectors: NDArray) -> NDArray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
