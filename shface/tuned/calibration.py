"""How far to trust a face, judged by how much of it the model leaves unexplained."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shface.errors import InputError
from shface.facemodel.template import builtin_template
from shface.settings import PRESETS
from shface.sphere.coefficients import Coefficients
from shface.tuned.evidence import weighted_modes
from shface.tuned.observation import SEEN_CELLS, Observation, Quality, packed

# The weighted squared error per cell that leaves trust as it is, and how far trust may move.
USUAL_MISFIT, TRUST_RANGE = 0.21, (0.5, 2.2)
# Bare coefficients start from this precision per mm squared and this noise, and may be far coarser.
BARE_PRECISION, BARE_NOISE_MM, BARE_TRUST_RANGE = 0.25, 1.0, (0.05, 2.2)


def calibrated(face: Observation, trust_range: tuple[float, float] = TRUST_RANGE) -> Observation:
    """The face, trusted more or less as the model leaves less or more of it unexplained.

    Points scatter alike whether or not a sensor's errors average out, but this tells them apart.
    """
    system, precision = weighted_modes(face)
    products = (system.T @ system).astype(float)
    weights = np.linalg.solve(products[:-1, :-1] + np.eye(len(products) - 1), products[:-1, -1])
    left = system @ np.append(weights, -1).astype(np.float32)
    cells = precision.sum() ** 2 / max(precision @ precision, 1e-12)
    gain = np.clip(USUAL_MISFIT * cells / max(left @ left, 1e-12), *trust_range)
    return Observation(
        face.values, np.r_[face.seen[:SEEN_CELLS] * np.float16(gain), face.seen[SEEN_CELLS:]]
    )


def observed(coefficients: Coefficients | ArrayLike) -> Observation:
    """An observation as it is, and bare coefficients as those of a complete, frontal scan."""
    is_bare = not isinstance(coefficients, Observation)
    face = Observation(np.asarray(coefficients), getattr(coefficients, "seen", _complete()))
    if face.lmax > (highest := PRESETS["tuned"]["lmax"]):
        raise InputError(
            f"the tuned method reads degrees up to {highest}, and would ignore the rest of these "
            f"{face.lmax}; encode with the tuned preset's own lmax"
        )
    if not np.isfinite(face.values).all():
        raise InputError("the coefficients are not finite; leave out the scans that failed")
    return calibrated(face, BARE_TRUST_RANGE) if is_bare else face


@cache
def _complete() -> NDArray:
    return packed(
        BARE_PRECISION * builtin_template().below_hair, Quality(0, 0, 1, BARE_NOISE_MM, 1, 0, 0)
    )
