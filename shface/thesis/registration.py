"""Bringing a cropped face into the common frame (thesis §4.2.5)."""

from functools import cache

import numpy as np
import scipy  # loads ndimage on first use
from numpy.typing import NDArray

from shface.facemodel import chart
from shface.facemodel.fit import Fit, fit_template
from shface.facemodel.template import builtin_template
from shface.geometry.icp import Alignment, icp
from shface.geometry.nearest import Boxes
from shface.geometry.rigid import kabsch, rotation_matrix
from shface.geometry.symmetric import WHOLE
from shface.runtime import in_place
from shface.settings import Settings
from shface.thesis.face import Face

# Point-to-point ICP sticks on a coarse target, so the average face is made this much denser.
UPSAMPLING = 3


def register(face: Face, settings: Settings) -> Face:
    """The face with its nose tip at the origin, y up and z out, by the chosen method."""
    nose = face.landmarks[2]
    if settings.registration == "geometric":
        level = levelling(face.landmarks)
        rotation = rotation_matrix([-_pitch_rad(face, level, settings.pitch), 0, 0]) @ level
        return face.moved(rotation, -rotation @ nose)
    if settings.registration == "model":
        template = builtin_template()
        fit = fit_template(
            face.points, Fit(*kabsch(face.landmarks, template.landmarks_mm), np.zeros(0)), template
        )
        return Face(face.moved(fit.rotation, fit.shift_mm).xyz, template.landmarks_of(fit.weights))
    rotation, shift_mm, _ = align_to_average(face.points - nose, settings.registration)
    # Landmarks place the face on the sphere, so the average face's replace the clicked ones.
    aligned = face.moved(rotation, shift_mm - rotation @ nose)
    return Face(aligned.xyz, builtin_template().landmarks_mm)


def align_to_average(points: NDArray, variant: str = "icp") -> Alignment:
    """ICP onto the average face, for points whose nose tip is near the origin (§4.2.5.1)."""
    return icp(points, *_average_face(), variant)


@cache
def _average_face() -> tuple[Boxes, NDArray]:
    template, zoom = builtin_template(), scipy.ndimage.zoom
    points = zoom(chart.points_mm(template.radius_mm), (UPSAMPLING, UPSAMPLING, 1), order=1)
    normals = zoom(chart.normals(template.radius_mm), (UPSAMPLING, UPSAMPLING, 1), order=1)
    on_face = zoom(template.window, UPSAMPLING, order=1) > 0
    return Boxes.of(points[on_face]), normals[on_face]


def levelling(landmarks: NDArray) -> NDArray:
    """The rotation, about z and then y, that lays the eye line along x."""
    x, y, z = landmarks[0] - landmarks[1]
    about_z = rotation_matrix([0, 0, -np.arctan2(y, x)])
    return rotation_matrix([0, np.arctan2(z, np.hypot(x, y)), 0]) @ about_z


def _pitch_rad(face: Face, level: NDArray, method: str) -> float:
    """How far the levelled face leans forward."""
    if method == "nose-angle":
        average = _nose_angle_rad(builtin_template().landmarks_mm)
        return _nose_angle_rad(face.landmarks @ level.T) - average
    covariance = level @ _covariance(face.xyz.reshape(-1, 3)) @ level.T
    if method == "pca":
        covariance = covariance[1:, 1:]
    y, z = np.linalg.eigh(covariance)[1][-2:, -1]
    return np.arctan2(z * np.sign(y), abs(y))


def _covariance(points: NDArray) -> NDArray:
    """Of the valid points."""
    count, *sums = _sums(points)
    mean, products = np.split(np.divide(sums, count), [3])
    return products[WHOLE] - np.outer(mean, mean)


@in_place()
def _sums(points: NDArray) -> tuple[float, ...]:
    count = sx = sy = sz = xx = yy = zz = xy = xz = yz = 0.0
    for i in range(len(points)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        if np.isfinite(z):
            count, sx, sy, sz = count + 1, sx + x, sy + y, sz + z
            xx, yy, zz = xx + x * x, yy + y * y, zz + z * z
            xy, xz, yz = xy + x * y, xz + x * z, yz + y * z
    return count, sx, sy, sz, xx, yy, zz, xy, xz, yz


def _nose_angle_rad(landmarks: NDArray) -> float:
    _, y, z = landmarks[:2].mean(axis=0) - landmarks[2]
    return np.arctan2(z, y)
