"""Going between landmarks as pixels and as points, and the frame that they define."""

import numpy as np
from numpy.typing import NDArray

from shface.errors import InputError
from shface.geometry.rigid import cross
from shface.runtime import in_place


def points_at(xyz: NDArray, pixels: NDArray, neighbours: int = 1) -> NDArray:
    """The point at each (col, row): the median of its nearest valid `neighbours`."""
    points = []
    for col, row in pixels:
        for reach in (2, 8, 32):
            top, left = max(int(row) - reach, 0), max(int(col) - reach, 0)
            patch = xyz[top : int(row) + reach + 1, left : int(col) + reach + 1]
            rows, cols = np.nonzero(np.isfinite(patch).all(axis=-1))
            if len(rows) >= neighbours:
                break
        else:
            raise InputError(
                f"the scan has no surface near the landmark at pixel ({col:.0f}, {row:.0f}); "
                "correct the landmarks or leave them out"
            )
        distances = (rows + top - row) ** 2 + (cols + left - col) ** 2
        nearest = np.argsort(distances, kind="stable")[:neighbours]
        points.append(np.sort(patch[rows[nearest], cols[nearest]], axis=0)[neighbours // 2])
    return np.array(points, float)


def pixels_of(xyz: NDArray, points: NDArray) -> NDArray:
    """The (col, row) of the grid point nearest to each point."""
    flat, nearest = xyz.reshape(-1, 3), np.zeros(len(points), np.intp)
    squares = np.full(len(points), np.inf)
    _find_nearest(flat, np.array(points, float), nearest, squares)
    if not np.isfinite(squares).all():
        raise InputError("the scan has no valid points")
    return np.column_stack(np.divmod(nearest, xyz.shape[1])[::-1]) * 1.0


@in_place()
def _find_nearest(points: NDArray, targets: NDArray, nearest: NDArray, squares: NDArray) -> None:
    for i in range(len(points)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        for n in range(len(targets) if np.isfinite(z) else 0):
            square = (x - targets[n, 0]) ** 2 + (y - targets[n, 1]) ** 2 + (z - targets[n, 2]) ** 2
            if square < squares[n]:
                nearest[n], squares[n] = i, square


def face_axes(landmarks: NDArray) -> NDArray:
    """Rows x, y, z of a right-handed frame: y from chin to eyes, z on the nose's side."""
    eye, other_eye, nose, chin = landmarks
    across, up = eye - other_eye, (eye + other_eye) / 2 - chin
    out = cross(across, up)
    if not np.linalg.norm(out) > 0:
        raise InputError("the eye corners and the chin lie on one line; correct the landmarks")
    if out @ (nose - chin) < 0:
        across, out = -across, -out
    axes = np.array([across, cross(out, across), out])
    return axes / np.linalg.norm(axes, axis=1, keepdims=True)
