"""The `tuned` prior: how people differ, and how one person's scans do.

Both start from the built-in model, widened by smooth random fields, as no model knows every face
or every sensor. The fields' sizes were chosen on the development data that the manual names.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from scipy.spatial.distance import cdist

from scripts.training_faces import MIRROR, Faces
from shface.facemodel import chart
from shface.facemodel.template import Template
from shface.tuned.evidence import Prior, used_cells

IDENTITY_MODES, EXPRESSION_MODES, DISTORTION_MODES = 120, 50, 16
# Turns the chart's angles into lengths on a face.
CHART_RADIUS_MM = 80
IDENTITY_GAIN, OTHER_EXPRESSION_GAIN = 0.62, 0.4
# Random fields, each as its reach in mm, its symmetry from 0 to 1, and its SD in mm.
IDENTITY_FIELDS = ((20, 1, 1.0), (8, 1, 0.65), (4, 1, 0.15), (8, 0, 0.15))
DISTORTION_FIELDS = ((50, 0, 0.2), (20, 0, 0.1))
MODE_STEP_MM = 2**-11


def rounded(values: NDArray, step: float) -> NDArray:
    """Half-precision multiples of a step, which compress well."""
    return (np.round(values / step) * step + 0.0).astype(np.float16)


def learn_prior(faces: Faces, template: Template) -> Prior:
    cells = used_cells(template)
    places = chart.DIRECTIONS.reshape(-1, 3)[cells] * CHART_RADIUS_MM
    direct, mirrored = (cdist(places, places * side, "sqeuclidean") for side in (1, MIRROR))

    def sampled(charts: NDArray) -> NDArray:
        rows = np.concatenate([charts, charts[..., ::-1]]).reshape(2 * len(charts), -1)[:, cells]
        return rows.T @ rows / len(rows)

    def field(reach_mm: float, symmetry: float, sd_mm: NDArray | float) -> NDArray:
        near, across = (np.exp(-squares / (2 * reach_mm**2)) for squares in (direct, mirrored))
        return (near + symmetry * across) / (1 + symmetry) * np.outer(sd_mm, sd_mm)

    def modes(covariance: NDArray, count: int) -> NDArray:
        root = np.sqrt(template.window.take(cells))[:, None]
        sizes, axes = linalg.eigh(
            covariance * root * root.T, subset_by_index=(len(cells) - count, len(cells) - 1)
        )
        signs = np.sign(np.arange(len(cells)) ** 0.5 @ axes)  # which an eigenvector leaves open
        return rounded((axes * signs * np.sqrt(sizes) / root)[:, ::-1], MODE_STEP_MM)

    identity = IDENTITY_GAIN**2 * sampled(faces.radius_mm - template.radius_mm)
    moving = np.sqrt((faces.change_mm**2).mean(axis=0))
    moving_mm = OTHER_EXPRESSION_GAIN * chart.blur(moving + moving[:, ::-1], 1.5).take(cells) / 4
    expression = sampled(faces.change_mm) + field(8, 0.8, moving_mm) + field(20, 0.8, moving_mm)
    return Prior(
        modes(identity + sum(field(*each) for each in IDENTITY_FIELDS), IDENTITY_MODES),
        modes(expression, EXPRESSION_MODES),
        modes(np.sum([field(*each) for each in DISTORTION_FIELDS], axis=0), DISTORTION_MODES),
    )
