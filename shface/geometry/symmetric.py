"""Many symmetric 3 by 3 matrices at once, in closed form. LAPACK would be called once for each.

They are given as six rows: xx, yy, zz, xy, xz and yz.
"""

import numpy as np
from numpy.typing import NDArray

FIRST, SECOND = [0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]
WHOLE = np.array([[0, 3, 4], [3, 1, 5], [4, 5, 2]])


def eigenvalues(matrices: NDArray) -> NDArray:
    """Three rows, from least to greatest, by the trigonometric solution of the cubic."""
    mean = matrices[:3].mean(axis=0)
    (xx, yy, zz), (xy, xz, yz) = matrices[:3] - mean, matrices[3:]
    spread = np.sqrt((xx * xx + yy * yy + zz * zz) / 6 + (xy * xy + xz * xz + yz * yz) / 3)
    determinant = xx * (yy * zz - yz * yz) - xy * (xy * zz - xz * yz) + xz * (xy * yz - xz * yy)
    angle = np.arccos((determinant / (2 * spread * spread * spread + 1e-300)).clip(-1, 1)) / 3
    return mean + 2 * spread * np.cos(angle + np.c_[[2, 4, 0]] * np.pi / 3)


def least_axes(matrices: NDArray) -> NDArray:
    """Unit eigenvectors (n, 3) of the least eigenvalues."""
    (xx, yy, zz), (xy, xz, yz) = matrices[:3] - eigenvalues(matrices)[0], matrices[3:]
    # Each column of the adjugate lies along that axis, and the longest is the most precise.
    diagonal = np.array([yy * zz - yz * yz, xx * zz - xz * xz, xx * yy - xy * xy])
    a, b, c = xz * yz - xy * zz, xy * yz - xz * yy, xy * xz - xx * yz
    columns = np.array([[diagonal[0], a, b], [a, diagonal[1], c], [b, c, diagonal[2]]])
    axes = columns[diagonal.argmax(axis=0), :, np.arange(len(a))]
    lengths = np.sqrt(np.einsum("ij,ij->i", axes, axes))
    # Where the two least nearly tie, as for points on a line, the formula has no digits left.
    tied = np.flatnonzero(lengths <= 1e-4 * (xx + yy + zz) ** 2)
    whole = matrices[:, tied][WHOLE].T
    axes[tied], lengths[tied] = np.linalg.eigh(whole)[1][..., 0], 1
    return axes / lengths[:, None]
