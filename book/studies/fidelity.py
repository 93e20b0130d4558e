"""How well each mapping and each bandwidth give a face back (thesis §4.3 and §4.4)."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import ndimage

from book.studies.snr import representation_error_cm, snr_db
from shface.pipeline import registered_face
from shface.scan import Face, Scan
from shface.settings import Settings
from shface.sphere.coefficients import Coefficients
from shface.sphere.transform import analyse, grid, synthesise
from shface.thesis.mappings import MAPPINGS, Surface, map_face

# One grid serves every Lmax, so that their errors are measured at the same points.
GRID_DEGREE = 300
FINE_DEGREE = 512
DEGREES = (1, 5, 10, 20, 30, 50, 75, 100, 150, 200, 250, 300)
EDGE_DEG = 5
CHANGED = ((2, 0), (10, 5), (50, 25))


def expanded(
    face: Face, settings: Settings, degree: int = GRID_DEGREE
) -> tuple[Surface, Coefficients]:
    """The face on a grid, and all the coefficients which that grid supports."""
    surface = map_face(face, settings, grid(degree))
    return surface, analyse(surface.radius_cm)


def rebuilt(coefficients: Coefficients, lmax: int) -> NDArray:
    """The radius that degrees up to `lmax` give, on the grid that was `expanded`."""
    return synthesise(coefficients.truncate(lmax), grid(coefficients.lmax))


def gains_on_fine_grid(scan: Scan) -> NDArray:
    """What the SNR gains from Lmax 100 to 150 and from 200 to 300, well short of a grid's limit."""
    surface, coefficients = expanded(registered_face(scan, Settings()), Settings(), FINE_DEGREE)
    snr = np.array([snr_db(surface, rebuilt(coefficients, at)) for at in (100, 150, 200, 300)])
    return snr[1::2] - snr[::2]


def snr_at(scan: Scan, settings: Settings) -> float:
    """SNR in dB at the settings' Lmax, which may be at most `GRID_DEGREE`."""
    surface, coefficients = expanded(registered_face(scan, settings), settings)
    return snr_db(surface, rebuilt(coefficients, settings.lmax))


def from_edge_deg(surface: Surface) -> NDArray:
    """How far each node lies inside the edge of the cropped face."""
    rings, longitudes = surface.grid.shape
    return ndimage.distance_transform_edt(surface.inside, (180 / rings, 360 / longitudes))


def by_mapping_and_degree(scan: Scan, degrees: tuple[int, ...]) -> pd.DataFrame:
    """SNR, mean error, and the share of the squared error that is near the face's edge."""
    face, rows = registered_face(scan, Settings()), []
    for mapping in MAPPINGS:
        surface, coefficients = expanded(face, Settings(mapping=mapping))
        near_edge = from_edge_deg(surface)[surface.inside] <= EDGE_DEG
        for lmax in degrees:
            radius = rebuilt(coefficients, lmax)
            squared = (radius[surface.inside] - surface.radius_cm[surface.inside]) ** 2
            error_mm = 10 * representation_error_cm(surface, radius)
            at_edge = squared[near_edge].sum() / squared.sum()
            rows.append((mapping, lmax, snr_db(surface, radius), error_mm, at_edge))
    columns = ["mapping", "lmax", "snr_db", "error_mm", "error_at_edge"]
    return pd.DataFrame(rows, columns=columns).set_index(columns[:2])


class Fidelity:
    """The results of `by_mapping_and_degree` for a sample of people."""

    def __init__(self, frames: list[pd.DataFrame]) -> None:
        self.people = len(frames)
        self._all = pd.concat(frames)
        self.medians = self._all.groupby(["mapping", "lmax"], sort=False).median()

    def snr(self, mapping: str, lmax: int) -> NDArray:
        """Each person's SNR in dB."""
        return self._all.snr_db[self._all.index.isin([(mapping, lmax)])].to_numpy()

    def gain(self, this: tuple[str, int], over: tuple[str, int]) -> float:
        """The median over people of one (mapping, Lmax)'s SNR less another's, in dB."""
        return float(np.median(self.snr(*this) - self.snr(*over)))

    def curves(self, column: str, *mappings: str) -> dict[str, pd.Series]:
        return {name: self.medians[column][name] for name in mappings or MAPPINGS}


def degrees_with(lmax: int) -> tuple[int, ...]:
    return tuple(sorted({*DEGREES, lmax}))


def first_harmonic_ratios(scan: Scan) -> tuple[float, float]:
    """c(0, 0) of the partial mapping over the mean radius: by Eq. 4.1, and per patch area."""
    surface, coefficients = expanded(registered_face(scan, Settings()), Settings(mapping="partial"))
    areas = np.broadcast_to(surface.grid.weights[:, None], surface.grid.shape)
    ratio = coefficients[0, 0] / surface.radius_cm[surface.inside].mean()
    return ratio, ratio / areas[surface.radius_cm > 0].sum()


def change_from_one(coefficients: Coefficients, degree: int, order: int) -> NDArray:
    """What multiplying one coefficient by 100 adds to the radius."""
    values = np.zeros((degree + 1) ** 2)
    values[degree * (degree + 1) + order] = 99 * coefficients[degree, order]
    return synthesise(Coefficients(values), grid(coefficients.lmax))


def shares_moved(scan: Scan) -> list[float]:
    """For each of `CHANGED`, the share of the face that moves by over 1% of the peak change."""
    surface, coefficients = expanded(registered_face(scan, Settings()), Settings())
    changes = (abs(change_from_one(coefficients, *place)) for place in CHANGED)
    return [np.mean(change[surface.inside] > 0.01 * change.max()) for change in changes]


def zigzag(psd: NDArray) -> float:
    """The share of degrees 2 to 50 at which the slope of the log PSD changes sign."""
    rises = np.diff(psd[1:52]) > 0
    return float(np.mean(rises[1:] != rises[:-1]))


def zigzags(scan: Scan) -> list[float]:
    """`zigzag` of the symmetric mapping, and of the full one."""
    face = registered_face(scan, Settings())
    return [zigzag(expanded(face, Settings(mapping=m))[1].psd()) for m in ("symmetric", "full")]
