"""The one triangle rasteriser: for the simulated scanner, for meshes and for the sphere."""

import numpy as np
from numpy.typing import NDArray

from shface.runtime import compiled

# Lets a pixel that lies exactly on a shared edge belong to both triangles, not to neither.
EDGE_SLACK = 1e-9


@compiled()
def rasterise(
    cols: NDArray, rows: NDArray, values: NDArray, triangles: NDArray, shape: tuple[int, int]
) -> NDArray:
    """Interpolate vertex values linearly at pixel centres; the largest wins, NaN where none.

    `cols`, `rows` and `values` hold one number per vertex, and `triangles` is (n, 3) indices.
    """
    image = np.full(shape, -np.inf)
    for t in range(len(triangles)):
        a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        top = max(np.ceil(min(rows[a], rows[b], rows[c]) - EDGE_SLACK), 0.0)
        bottom = min(max(rows[a], rows[b], rows[c]) + EDGE_SLACK, shape[0] - 1.0)
        if not top <= bottom:
            continue
        left = max(np.ceil(min(cols[a], cols[b], cols[c]) - EDGE_SLACK), 0.0)
        right = min(max(cols[a], cols[b], cols[c]) + EDGE_SLACK, shape[1] - 1.0)
        bx, by, cx, cy = cols[b] - cols[a], rows[b] - rows[a], cols[c] - cols[a], rows[c] - rows[a]
        area = bx * cy - cx * by
        if not (left <= right and abs(area) > 0):
            continue
        scale, x0, y0 = 1 / area, cols[a], rows[a]
        first, to_b, to_c = values[a], values[b] - values[a], values[c] - values[a]
        for row in range(np.uint32(top), np.uint32(bottom + 1)):
            for col in range(np.uint32(left), np.uint32(right + 1)):
                x, y = col - x0, row - y0
                u, v = (x * cy - cx * y) * scale, (bx * y - x * by) * scale
                value = first + u * to_b + v * to_c
                # No branch here: which pixels are inside is too irregular to predict.
                inside = min(u, v, 1 - u - v) >= -EDGE_SLACK
                image[row, col] = max(image[row, col], value if inside else -np.inf)
    for row in range(shape[0]):
        for col in range(shape[1]):
            if image[row, col] == -np.inf:
                image[row, col] = np.nan
    return image


@compiled()
def grid_triangles(valid: NDArray) -> NDArray:
    """A range image is already a mesh: two triangles per cell, as flat pixel indices.

    All wind anticlockwise, when the first row is at the top and the first column on the left.
    """
    height, width = valid.shape
    triangles = np.empty((2 * valid.sum(), 3), np.int32)
    count = 0
    for row in range(height - 1):
        for col in range(width - 1):
            if valid[row, col + 1] and valid[row + 1, col]:
                at = row * width + col
                for step in range(2):
                    if valid[row + step, col + step]:
                        triangles[count, 0] = at + step * (width + 1)
                        triangles[count, 2 - step] = at + 1
                        triangles[count, 1 + step] = at + width
                        count += 1
    return triangles[:count]
