"""Values on a grid: filling its gaps, and fading them out."""

import numpy as np
import scipy  # loads ndimage on first use, which spares the tuned preset the wait
from numpy.typing import NDArray


def fill_from_nearest(image: NDArray, steps: tuple[float, float] = (1, 1)) -> NDArray:
    """Give each NaN the value of the nearest other cell. Rows and columns are `steps` apart."""
    nearest = scipy.ndimage.distance_transform_edt(
        np.isnan(image), sampling=steps, return_distances=False, return_indices=True
    )
    return image[tuple(nearest)]


def distance_from_edge(inside: NDArray, steps: tuple[float, float]) -> NDArray:
    """How far each cell of a region is from the nearest cell that is not in it."""
    return scipy.ndimage.distance_transform_edt(inside, sampling=steps)


def smoothstep(x: NDArray) -> NDArray:
    """Rises from 0 to 1 as x does, with no slope at either end."""
    x = np.clip(x, 0, 1)
    return x * x * (3 - 2 * x)
