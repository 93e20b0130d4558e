"""The `tuned` metric: for each view, the directions where people differ more than scans do.

Both covariances are the built-in model's, widened by smooth random fields, as no model knows
every face or every sensor. The sizes of those fields were chosen on development data, which the
manual's accuracy page names.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from scipy.spatial.distance import cdist

from scripts.training_faces import MIRROR, Faces, rigid_modes
from shface.facemodel import chart
from shface.facemodel.template import Template
from shface.geometry.grids import smoothstep
from shface.geometry.rigid import rotation_matrix
from shface.matching.metric import Metric
from shface.settings import MM_PER_CM, Settings
from shface.sphere.transform import analyse, grid
from shface.tuned.residual import on_grid

# The face covers a third of the sphere, so only about this many combinations of harmonics see it.
DIMENSIONS = 800
# Turns the chart's angles into lengths on a face.
CHART_RADIUS_MM = 80
# Misalignment, as the SD of a rotation in radians and of a shift in mm.
MISALIGNMENT = np.repeat([0.06, 3.0], 3)
EXCLUDED_SD_MM = 20


class View(NamedTuple):
    """An oval on each side of the face (x, y in mm), and how much a scan may change in it."""

    size: int
    expression_gain: float
    noise_mm: float
    centre_mm: tuple[float, float] = (0, 0)
    radii_mm: tuple[float, float] = (1000, 1000)
    outside: bool = False
    allows_fringe: bool = True


VIEWS = {
    "whole face": View(160, 0.6, 0.6),
    "whole face, under strong expression": View(160, 4.0, 0.25),
    "forehead, temples and cheeks": View(
        100, 0.6, 0.6, (0, -5), (42, 65), outside=True, allows_fringe=False
    ),
    "sides": View(80, 2.0, 0.3, (70, 10), (28, 90)),
    "eyes": View(70, 2.5, 0.35, (30, 38), (35, 20)),
    "nose": View(60, 0.6, 0.5, (0, 20), (24, 36)),
}


def rounded(values: NDArray, step: float) -> NDArray:
    """Half-precision multiples of a step, which compress well."""
    return (np.round(values / step) * step + 0.0).astype(np.float16)


def cell_responses(template: Template) -> tuple[NDArray, NDArray]:
    """The combinations of coefficients that see the face, and their response to 1 mm in a cell."""
    lmax, responses = Settings.preset("tuned").lmax, []
    for cell in np.flatnonzero(template.window):
        impulse = np.zeros_like(template.window)
        impulse.flat[cell] = template.window.flat[cell]
        responses.append(analyse(on_grid(impulse / MM_PER_CM, grid(100)), lmax).values)
    by_cell = np.array(responses)
    powers, combinations = linalg.eigh(by_cell.T @ by_cell)
    combinations = combinations[:, -DIMENSIONS:] / np.sqrt(powers[-1])
    return combinations, by_cell @ combinations


def slope_bias_mm(radius_mm: NDArray, rng: np.random.Generator) -> NDArray:
    """What a turn of the head changes, if a sensor's depth is off by some function of slope."""
    normals = chart.normals(radius_mm)
    turned = rotation_matrix(rng.normal(0, (0.25, 0.5, 0)))[2]
    facing = np.clip([normals @ turned, normals[..., 2]], 0, 1)
    shapes = np.array([facing, 2 * facing**2, 2 * facing**3, np.exp(-5 * facing) / 2])
    after, before = np.tensordot(rng.standard_normal(len(shapes)), shapes, 1)
    return (after - before) / (normals * chart.DIRECTIONS).sum(axis=-1).clip(0.3)


def fringe_mm(points_mm: NDArray, rng: np.random.Generator) -> NDArray:
    """Hair of some thickness, above a hairline of some height and slant."""
    hairline_mm = rng.uniform(65, 100) + rng.normal(0, 0.15) * points_mm[..., 0]
    return rng.uniform(3, 12) * smoothstep((points_mm[..., 1] - hairline_mm) / 10)


def learn_metric(faces: Faces, template: Template) -> Metric:
    on_face = template.window > 0
    combinations, responses = cell_responses(template)
    places = chart.DIRECTIONS[on_face] * CHART_RADIUS_MM
    to_cells, to_mirrored = (cdist(places, places * side, "sqeuclidean") for side in (1, MIRROR))

    def sampled(charts: NDArray) -> NDArray:
        rows = np.concatenate([charts, charts[..., ::-1]])[:, on_face] @ responses
        return rows.T @ rows / len(rows)

    def field(reach_mm: float, symmetry: float = 0, sd_mm: NDArray | float = 1) -> NDArray:
        direct, mirrored = (
            np.exp(-(d / reach_mm**2).clip(0, 60) / 2) for d in (to_cells, to_mirrored)
        )
        scaled = responses * np.reshape(sd_mm, (-1, 1))
        return scaled.T @ (direct + symmetry * mirrored) @ scaled / (1 + symmetry)

    between = 2.5**2 * sampled(faces.radius_mm - template.radius_mm)
    between += field(8, 1, 1.75) + field(3, 1, 0.3) + field(8, 0, 0.2)
    moving = np.sqrt((faces.change_mm**2).mean(axis=0))
    moving_mm = chart.blur(moving + moving[:, ::-1], 1.5)[on_face] / 4
    expression = sampled(faces.change_mm)
    other_expression = field(3, 0.8, 0.4 * moving_mm) + field(8, 0.8, 0.4 * moving_mm)
    noise = field(3) + 0.6**2 * np.eye(DIMENSIONS)
    rng = np.random.default_rng(0)
    noise += 5**2 * sampled(np.array([slope_bias_mm(face, rng) for face in faces.radius_mm]))
    always = 6 * sampled(rigid_modes(template.radius_mm) * MISALIGNMENT[:, None, None])
    always += field(50, 0, 0.4) + field(20, 0.8, 0.3 * moving_mm)

    points = chart.points_mm(template.radius_mm)
    fringe = sampled(np.array([fringe_mm(points, rng) for _ in range(300)]))

    x, y, _ = points[on_face].T
    projections = []
    for view in VIEWS.values():
        reach = np.linalg.norm((np.c_[abs(x), y] - view.centre_mm) / view.radii_mm, axis=1)
        inside = smoothstep(2.5 - 2 * reach)
        excluded = (
            responses * EXCLUDED_SD_MM * (inside if view.outside else 1 - inside)[:, None] ** 2
        )
        within = (
            always + excluded.T @ excluded + view.noise_mm**2 * noise + view.allows_fringe * fringe
        )
        within += view.expression_gain**2 * expression + view.expression_gain * other_expression
        ratios, axes = linalg.eigh(
            between, within, subset_by_index=(DIMENSIONS - view.size, DIMENSIONS - 1)
        )
        projection = combinations @ axes * np.sqrt(ratios / (1 + ratios))
        projections.append(projection / np.abs(projection).max())
    return Metric(
        rounded(np.hstack(projections), 2**-10), np.array([v.size for v in VIEWS.values()])
    )
