"""The power spectrum: its size against Table 4.4, and what rotation does to it (thesis §4.4)."""

from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from book.chapter import Chapter, published
from book.studies.samples import NO_FACES
from shface.errors import InputError
from shface.experiment.batch import coefficient_values, map_scans
from shface.geometry.rigid import rotation_matrix
from shface.pipeline import COARSEST_GRID_DEGREE, registered_face
from shface.scan import Face, Scan
from shface.settings import Settings
from shface.sphere.coefficients import Coefficients, psd
from shface.sphere.transform import analyse, grid
from shface.thesis.mappings import map_face

AXES = ("nod (x)", "turn (y)", "tilt (z)")
ANGLES_DEG = (1, 2, 3, 5, 10)


def spectra(chapter: Chapter, settings: Settings) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The PSD, and c(0, 0) and c(2, 0), of every usable scan. The index is the person."""
    records, people, powers, zonal = chapter.dataset.records, [], [], []
    results = map_scans(coefficient_values, records, settings, scheduler=chapter.scheduler)
    for record, values in zip(records, results, strict=True):
        if not isinstance(values, InputError):
            people.append(record.subject)
            powers.append(psd(values.astype(float)))
            zonal.append(values[:7:6].astype(float))
    if not people:
        raise InputError(NO_FACES)
    return pd.DataFrame(powers, people), pd.DataFrame(zonal, people)


def against_table_4_4(powers: pd.DataFrame) -> pd.DataFrame:
    """Mean and SD at the degrees that the thesis lists. Its "variance" is an SD."""
    table = published("table_4_4_psd")
    mean, sd = (moment[table.l].to_numpy() for moment in (powers.mean(), powers.std(ddof=0)))
    return pd.DataFrame(
        {
            "degree": table.l,
            "mean": mean,
            "thesis mean": table["mean"],
            "ratio": mean / table["mean"],
            "SD": sd,
            "thesis SD": table.variance_printed,
        }
    )


def pair_distances(powers: pd.DataFrame) -> tuple[list[float], NDArray]:
    """Eq. 4.10 within each person's pairs of scans, and from each person to the next."""
    scans = [group.to_numpy() for _, group in powers.groupby(level=0, sort=False)]
    genuine = [abs(a - b).sum() for own in scans for a, b in combinations(own, 2)]
    return genuine, abs(np.diff([own[0] for own in scans], axis=0)).sum(axis=1)


def about_centre(coefficients: Coefficients, vector_deg: NDArray) -> Coefficients:
    """The whole surface after a rotation about the origin of the expansion."""
    # pyshtools has its pole along z, where the face's frame has y.
    x, y, z = vector_deg
    angles = Rotation.from_rotvec([-x, z, y], degrees=True).as_euler("ZYZ", degrees=True)
    return Coefficients.from_pyshtools(coefficients.to_pyshtools().rotate(*angles, body=True))


def about_nose(face: Face, vector_deg: NDArray, settings: Settings) -> Coefficients:
    """The expansion of a registered face that is turned about its nose tip before mapping."""
    turned = face.moved(rotation_matrix(np.radians(vector_deg)))
    nodes = grid(max(settings.lmax, COARSEST_GRID_DEGREE))
    return analyse(map_face(turned, settings, nodes).radius_cm, settings.lmax)


def largest_change(coefficients: Coefficients, rotations: int, seed: int) -> float:
    """The largest relative change of any degree's power, over random rotations."""
    vectors = Rotation.random(rotations, np.random.default_rng(seed)).as_rotvec(degrees=True)
    turned = np.array([about_centre(coefficients, vector).psd() for vector in vectors])
    return abs(turned / coefficients.psd() - 1).max()


def psd_shifts(scan: Scan, settings: Settings) -> NDArray:
    """Eq. 4.10 from a face to itself turned about the nose, for each axis and each angle."""
    face = registered_face(scan, settings)
    straight = about_nose(face, np.zeros(3), settings).psd()
    turned = [
        [about_nose(face, a * axis, settings).psd() for a in ANGLES_DEG] for axis in np.eye(3)
    ]
    return abs(np.array(turned) - straight).sum(axis=-1)


def explain_outliers(rows: pd.DataFrame) -> str:
    """Where the mean PSD is not within a factor of 3 of Table 4.4, and what sets it there."""
    causes = {
        (0, 11): "These broad terms measure how far the faces stand off the base, so they depend "
        "on the people and on our reading of the crop and its placement.",
        (12, 199): "Ripples this fine are set by the data: the scanner's noise and resolution, "
        "and how sharp the creases of the eyes and lips come out.",
    }
    paragraphs = []
    for (low, high), cause in causes.items():
        if len(band := rows[rows.degree.between(low, high)]):
            where = f"$l$ = {', '.join(map(str, band.degree))}"
            if len(band) > 6:
                where = f"{len(band)} of the listed degrees from {low} to {high}"
            ends = dict.fromkeys(f"{end:.2g}" for end in (band.ratio.min(), band.ratio.max()))
            paragraphs.append(f"At {where}, our mean is {' to '.join(ends)} times theirs. {cause}")
    return "\n\n".join(paragraphs)
