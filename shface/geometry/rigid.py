"""Rotations, and the least-squares steps that every alignment here is made of."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shface.runtime import compiled

# Row i, as a 3 by 3 matrix, takes the cross product with axis i.
_GENERATORS = np.cross(np.eye(3), np.eye(3)[:, None]).reshape(3, 9)


def rotation_matrix(vector_rad: ArrayLike) -> NDArray:
    """Rodrigues' formula, for rotation vectors of shape (..., 3).

    SciPy's `Rotation` would add a third of a second of imports to each `shface identify`.
    """
    vector = np.asarray(vector_rad, float)
    cross = (vector @ _GENERATORS).reshape(*vector.shape, 3)
    turns = np.linalg.norm(vector, axis=-1)[..., None, None] / np.pi
    return np.eye(3) + np.sinc(turns) * cross + np.sinc(turns / 2) ** 2 / 2 * cross @ cross


@compiled()
def moved(points: NDArray, rotation: NDArray, shift: NDArray) -> NDArray:
    """`points @ rotation.T + shift`, which NumPy is slow at for rows of three."""
    result = np.empty((len(points), 3))
    for i in range(len(points)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        for n in range(3):
            result[i, n] = x * rotation[n, 0] + y * rotation[n, 1] + z * rotation[n, 2] + shift[n]
    return result


def kabsch(source: NDArray, target: NDArray) -> tuple[NDArray, NDArray]:
    """The rotation and shift that bring paired points closest. Never a reflection."""
    source_mean, target_mean = source.mean(axis=0), target.mean(axis=0)
    left, _, right = np.linalg.svd((target - target_mean).T @ (source - source_mean))
    rotation = left * [1, 1, np.linalg.det(left @ right)] @ right
    return rotation, target_mean - rotation @ source_mean


def stepped(rotation: NDArray, shift: NDArray, step: NDArray) -> tuple[NDArray, NDArray]:
    """Follow motions by small ones, each given as a rotation vector and then a shift."""
    turn = rotation_matrix(step[..., :3])
    return turn @ rotation, (turn @ shift[..., None])[..., 0] + step[..., 3:6]
