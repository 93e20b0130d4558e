"""The thesis pipeline as a competent user would write it on SciPy and pyshtools.

It is the baseline that speed ratios are measured against. `marks` are the pixel (col, row)
of the image-left and image-right outer eye corners, the nose tip and the chin.
"""

import gzip
from pathlib import Path

import numpy as np
import pyshtools
from numpy.typing import NDArray
from scipy import interpolate, ndimage
from scipy.spatial.transform import Rotation


def read_abs(path: Path) -> NDArray:
    with (gzip.open if str(path).endswith(".gz") else open)(path, "rt") as f:
        shape = int(f.readline().split()[0]), int(f.readline().split()[0])
        f.readline()
        flag, *xyz = np.loadtxt(f).reshape(4, *shape)
    return np.where(flag[..., None] > 0, np.dstack(xyz), np.nan)


def fill(xyz: NDArray) -> NDArray:
    xyz = xyz.copy()
    for view in (xyz, xyz.swapaxes(0, 1)):
        for line in view:
            known = np.flatnonzero(np.isfinite(line[:, 2]))
            if len(known) > 1 and known[-1] - known[0] >= len(known):
                span = np.arange(known[0], known[-1])
                for axis in range(3):
                    line[span, axis] = np.interp(span, known, line[known, axis])
    return xyz


def clean(xyz: NDArray) -> NDArray:
    xyz = fill(xyz)
    z = np.nan_to_num(xyz[..., 2], nan=-1e4)
    xyz[abs(z - ndimage.median_filter(z, 3)) > 5] = np.nan
    xyz = fill(xyz)
    return (xyz[:-1, :-1] + xyz[1:, :-1] + xyz[:-1, 1:] + xyz[1:, 1:]) / 4


def register(xyz: NDArray, marks: NDArray, width: float = 0.65) -> tuple[NDArray, NDArray]:
    """Cropped points in the nose frame (mm), and the midpoint of the eye corners."""
    rows, cols = np.nonzero(np.isfinite(xyz[..., 2]))
    left, right, nose = (
        xyz[rows[i], cols[i]]
        for c, r in marks[:3]
        for i in [np.argmin((cols - c) ** 2 + (rows - r) ** 2)]
    )
    cx, cy = marks[:2].mean(0)
    ry = np.where(rows < cy, 80, marks[3, 1] - cy)
    inside = ((cols - cx) / (width * np.linalg.norm(marks[1] - marks[0]))) ** 2 + (
        (rows - cy) / ry
    ) ** 2 < 1
    points, eyes = xyz[rows[inside], cols[inside]] - nose, np.array([left, right]) - nose
    points = points[points[:, 2] > -90]  # neck, ears and strays lie this far behind the nose
    d = eyes[1] - eyes[0]
    turn = Rotation.from_euler(
        "zy", [-np.arctan2(d[1], d[0]), np.arctan2(d[2], np.hypot(d[0], d[1]))]
    )
    y, z = np.linalg.eigh(np.cov(turn.apply(points)[:, 1:].T))[1][:, -1]
    turn = Rotation.from_euler("x", -np.arctan(z / y)) * turn
    return turn.apply(points), turn.apply(eyes).mean(0)


def base_radius(theta: NDArray) -> NDArray:
    return np.hypot(12 * np.sin(theta), 15 * np.cos(theta))


def stitch(points: NDArray, anchor: NDArray, lmax: int = 200, band_deg: float = 5.0) -> NDArray:
    """Radius (cm) on a Driscoll-Healy grid: pole through the crown, face at longitude 90."""
    x, y, z = (points / 10).T
    z = z - anchor[2] / 10 + 12 * np.sqrt(1 - (anchor[1] / 150) ** 2)
    r = np.sqrt(x * x + y * y + z * z)
    n = 2 * lmax + 2
    theta, phi = np.meshgrid(np.arange(n) * np.pi / n, np.arange(2 * n) * np.pi / n, indexing="ij")
    face = interpolate.griddata(np.c_[np.arccos(y / r), np.arctan2(z, -x)], r, (theta, phi))
    weight = np.minimum(ndimage.distance_transform_edt(np.isfinite(face)) * 180 / n / band_deg, 1)
    return weight * np.nan_to_num(face) + (1 - weight) * base_radius(theta)


def encode(xyz: NDArray, marks: NDArray, lmax: int = 200) -> NDArray:
    return pyshtools.SHGrid.from_array(stitch(*register(clean(xyz), marks), lmax)).expand().coeffs
