"""The mathematics of Appendices A to C, tried out: ICP, NMF and kernel PCA."""

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import NMF, PCA

from book.studies.bench import Verdict
from shface.geometry.rigid import rotation_matrix
from shface.matching.projections import principal_axes
from shface.scan import Face
from shface.thesis.icp import icp

TRIALS, TOLERANCE = 20, 1e-9


def factorise(
    table: NDArray, count: int, steps: int, seed: int
) -> tuple[NDArray, NDArray, NDArray]:
    """Multiplicative updates from a random start: weights, parts, and each step's RMS error."""
    random, table = np.random.default_rng(seed), table.astype(float)
    weights, parts = random.random((len(table), count)), random.random((count, table.shape[1]))
    step, errors = NMF(count, init="custom", solver="mu", max_iter=1, tol=0), []
    for _ in range(steps):
        weights, parts = step.fit_transform(table, W=weights, H=parts), step.components_
        errors.append(np.sqrt(np.mean((table - weights @ parts) ** 2)))
    return weights, parts, np.array(errors)


def midline(face: Face) -> NDArray:
    """The profile of a registered face: in each row of pixels, the point nearest x = 0."""
    across = np.nan_to_num(abs(face.xyz[..., 0]), nan=np.inf)
    nearest = face.xyz[np.arange(len(across)), across.argmin(axis=1)]
    return nearest[across.min(axis=1) < 2]


def appendices_hold(points: NDArray, seed: int) -> Verdict:
    """C8, with ICP started from random poses of one face's points."""
    random = np.random.default_rng(seed)
    worst = np.full(3, -np.inf)
    for trial in range(TRIALS):
        turn = rotation_matrix(random.normal(0, np.radians(10), 3))
        moved = random.permutation(points)[:500] @ turn.T + random.normal(0, 5, 3)
        table = random.random((15, 40))
        kernel = principal_axes(table, 8).fit_transform(table)
        plain = PCA(8, svd_solver="full").fit_transform(table)
        # An axis has no sign.
        kernel *= np.sign((kernel * plain).sum(axis=0))
        rises = np.diff(icp(moved).errors_mm), np.diff(factorise(table, 5, 30, trial)[2])
        worst = np.maximum(worst, [*map(np.max, rises), abs(kernel - plain).max()])
    icp_rise, nmf_rise, gap = worst.clip(0)
    measured = (
        f"the largest rise in error is {icp_rise:.1g} for ICP and {nmf_rise:.1g} for NMF; "
        f"kernel PCA differs from PCA by {gap:.0e}"
    )
    return Verdict(bool(worst.max() <= TOLERANCE), measured)
