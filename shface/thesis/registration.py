"""Bringing a cropped face into the common frame (thesis §4.2.5)."""

import numpy as np
from numpy.typing import NDArray

from shface.facemodel.find import find_face
from shface.facemodel.template import builtin_template
from shface.geometry.rigid import rotation_matrix
from shface.scan import Face
from shface.settings import Settings


def register(face: Face, settings: Settings) -> Face:
    """The face with its nose tip at the origin, y up and z out, by the chosen method."""
    nose = face.landmarks[2]
    if settings.registration == "geometric":
        level = _levelling(face.landmarks)
        rotation = rotation_matrix([-_pitch_rad(face, level, settings.pitch), 0, 0]) @ level
        return face.moved(rotation, -rotation @ nose)
    if settings.registration == "model":
        pose = find_face(face.points, "mm")
        return Face(pose.to_face(face.xyz), pose.landmarks_mm)

    from shface.thesis.icp import icp  # its k-d tree is slow to import

    rotation, shift_mm, _ = icp(face.points - nose, settings.registration)
    # Landmarks place the face on the sphere, so the average face's replace the clicked ones.
    aligned = face.moved(rotation, shift_mm - rotation @ nose)
    return Face(aligned.xyz, builtin_template().landmarks_mm)


def level_eyes(face: Face) -> Face:
    """Registration short of pitch: nose tip at the origin, and the eye line along x."""
    rotation = _levelling(face.landmarks)
    return face.moved(rotation, -rotation @ face.landmarks[2])


def _levelling(landmarks: NDArray) -> NDArray:
    x, y, z = landmarks[0] - landmarks[1]
    about_z = rotation_matrix([0, 0, -np.arctan2(y, x)])
    return rotation_matrix([0, np.arctan2(z, np.hypot(x, y)), 0]) @ about_z


def _pitch_rad(face: Face, level: NDArray, method: str) -> float:
    """How far the levelled face leans forward."""
    if method == "nose-angle":
        average = _nose_angle_rad(builtin_template().landmarks_mm)
        return _nose_angle_rad(face.landmarks @ level.T) - average
    points = face.points
    mean = np.ones(len(points)) @ points / len(points)
    covariance = level @ (points.T @ points / len(points) - np.outer(mean, mean)) @ level.T
    if method == "pca":
        covariance = covariance[1:, 1:]
    y, z = np.linalg.eigh(covariance)[1][-2:, -1]
    return np.arctan2(z * np.sign(y), abs(y))


def _nose_angle_rad(landmarks: NDArray) -> float:
    _, y, z = landmarks[:2].mean(axis=0) - landmarks[2]
    return np.arctan2(z, y)
