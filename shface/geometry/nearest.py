"""The nearest of a fixed set of points, given a guess. A good guess rules out most of the rest.

SciPy's `KDTree` takes no guess, and ICP, which always has one, would spend its time there.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from shface.runtime import in_place, inlined

# Points are sorted into 32 groups of 32 boxes.
HALVINGS = 5


class Boxes(NamedTuple):
    """`points` (n, 3) in the `order` in which they were given; the same by box, as (box, 3, m);
    and the least and greatest x, y, z of each box and group, as (..., 6, 32).
    """

    points: NDArray
    order: NDArray
    columns: NDArray
    box_ends: NDArray
    group_ends: NDArray

    @classmethod
    def of(cls, points: NDArray) -> Self:
        count = 2**HALVINGS
        # Repeating some points makes all boxes equally full.
        order = np.arange(-(-len(points) // count**2) * count**2)[None] % len(points)
        for _ in range(2 * HALVINGS):
            parts = points.T[:, order]
            widest = parts[np.ptp(parts, axis=2).argmax(axis=0), np.arange(len(order))]
            order = np.take_along_axis(order, widest.argsort(), 1).reshape(2 * len(order), -1)
        columns = points[order].mT.copy()
        boxes = np.c_[columns.min(axis=2), columns.max(axis=2)].reshape(count, count, 6)
        groups = np.c_[boxes[..., :3].min(axis=1), boxes[..., 3:].max(axis=1)]
        return cls(points[order.ravel()], order.ravel(), columns, boxes.mT.copy(), groups.T.copy())

    def nearest(self, queries: NDArray, guesses: NDArray) -> NDArray:
        """The row of `points` that is nearest to each query. The guesses are rows too."""
        found, ends = guesses.copy(), (self.box_ends, self.group_ends[None])
        spare = *np.empty((2, len(self.box_ends))), np.empty(self.columns.shape[2])
        _search(queries, found, self.points, self.columns, ends, spare)
        return found


@in_place(fastmath=True)
def _search(
    queries: NDArray, found: NDArray, points: NDArray, columns: NDArray, ends: tuple, spare: tuple
) -> None:
    (box_ends, group_ends), (to_groups, to_boxes, squares) = ends, spare
    count, size = len(box_ends), len(squares)
    for i in range(len(queries)):
        x, y, z = queries[i, 0], queries[i, 1], queries[i, 2]
        best, choice = 0.0, 0
        for at in (found[i], found[max(i - 1, 0)]):
            square = (points[at, 0] - x) ** 2 + (points[at, 1] - y) ** 2 + (points[at, 2] - z) ** 2
            if at == found[i] or square < best:
                best, choice = square, at
        _squares_to_boxes(x, y, z, group_ends, 0, to_groups)
        for group in range(count):
            if to_groups[group] >= best:
                continue
            _squares_to_boxes(x, y, z, box_ends, group, to_boxes)
            for box in range(group * count, (group + 1) * count):
                if to_boxes[box - group * count] >= best:
                    continue
                nearer = 0
                for k in range(size):
                    squares[k] = (columns[box, 0, k] - x) ** 2 + (columns[box, 1, k] - y) ** 2
                    squares[k] += (columns[box, 2, k] - z) ** 2
                    nearer += squares[k] < best
                for k in range(size if nearer else 0):
                    if squares[k] < best:
                        best, choice = squares[k], box * size + k
        found[i] = choice


@inlined
def _squares_to_boxes(x: float, y: float, z: float, ends: NDArray, row: int, out: NDArray) -> None:
    for k in range(len(out)):
        out[k] = (
            max(ends[row, 0, k] - x, x - ends[row, 3, k], 0.0) ** 2
            + max(ends[row, 1, k] - y, y - ends[row, 4, k], 0.0) ** 2
            + max(ends[row, 2, k] - z, z - ends[row, 5, k], 0.0) ** 2
        )
