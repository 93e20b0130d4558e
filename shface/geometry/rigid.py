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
    turn = (vector @ _GENERATORS).reshape(*vector.shape, 3)
    half = np.sqrt(np.vecdot(vector, vector) + 1e-40)[..., None, None] / 2
    sinc = np.sin(half) / half
    return np.eye(3) + sinc * np.cos(half) * turn + sinc**2 / 2 * turn @ turn


def cross(first: NDArray, second: NDArray) -> NDArray:
    """`np.cross` of one vector or of rows, without the checks that take most of its time."""
    (a, b, c), (x, y, z) = first.T, second.T
    return np.array([b * z - c * y, c * x - a * z, a * y - b * x]).T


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
    shares = np.full(len(source), 1 / len(source))
    source_mean, target_mean = shares @ source, shares @ target
    left, _, right = np.linalg.svd((target - target_mean).T @ (source - source_mean))
    rotation = left * [1, 1, np.linalg.det(left @ right)] @ right
    return rotation, target_mean - rotation @ source_mean


def stepped(rotation: NDArray, shift: NDArray, step: NDArray) -> tuple[NDArray, NDArray]:
    """Follow motions by small ones, each given as a rotation vector and then a shift."""
    turn = rotation_matrix(step[..., :3])
    return turn @ rotation, (turn @ shift[..., None])[..., 0] + step[..., 3:6]
