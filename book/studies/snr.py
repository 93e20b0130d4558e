"""How well a truncated expansion gives the face back (thesis §4.4.3)."""

import numpy as np
from numpy.typing import NDArray

from shface.thesis.mappings import Surface


def representation_error_cm(surface: Surface, reconstruction: NDArray) -> float:
    """Mean absolute difference in radius over the face (Eq. 4.2)."""
    return float(np.abs(reconstruction - surface.radius_cm)[surface.inside].mean())


def snr_db(surface: Surface, reconstruction: NDArray) -> float:
    """Power of the radius over power of the error, across the face (Eq. 4.6 to 4.8)."""
    original = surface.radius_cm[surface.inside]
    error = reconstruction[surface.inside] - original
    return float(10 * np.log10(np.sum(original**2) / np.sum(error**2)))
