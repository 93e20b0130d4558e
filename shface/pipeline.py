"""From a scan to its coefficients, and back to a face, by either preset."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shface.errors import InputError
from shface.facemodel.fitted import FittedFace, fitted
from shface.facemodel.template import Template, builtin_template
from shface.geometry.raster import grid_triangles
from shface.runtime import one_thread
from shface.scan import Scan
from shface.settings import PRESETS, Settings
from shface.sphere.coefficients import Coefficients
from shface.sphere.transform import Grid, analyse, grid, synthesise
from shface.thesis.inverse import as_average_face, as_scanned
from shface.thesis.mappings import map_face
from shface.thesis.steps import registered_face
from shface.tuned.calibration import calibrated
from shface.tuned.mapping import map_residual, residual_points_mm
from shface.tuned.observation import SEEN_SIZE, Observation
from shface.tuned.observe import observe

if TYPE_CHECKING:
    from trimesh import Trimesh

# A coarser grid would not resolve the stitching band, so a lower Lmax is a truncation.
COARSEST_GRID_DEGREE = 100
# A mesh's vertices are then under 2 mm apart.
COARSEST_MESH_DEGREE = 200
# Over the whole sphere. Of the thesis's mappings the partial one has the least, about 1 cm.
LARGEST_MEAN_RESIDUAL_CM = 0.4


def encode(
    scan: Scan | FittedFace, settings: Settings | None = None, template: Template | None = None
) -> Coefficients:
    """Expand the face in a scan in spherical harmonics.

    The `tuned` preset gives an `Observation`: coefficients that also know what the scan saw.

    Parameters
    ----------
    scan
        From `read_scan`, or a `Scan` made from arrays.
    settings
        By default the `tuned` preset.
    template
        The template that finds the face and that `tuned` departs from; by default the package's.

    Raises
    ------
    InputError
        If the scan is empty or holds no face.
    """
    settings = settings or Settings.preset("tuned")
    with one_thread():
        return _expand(fitted(scan, settings.units, template), settings)


def fullest(settings: Settings) -> Settings:
    """The settings with the highest Lmax of whose coefficients these are a truncation."""
    shared = PRESETS["tuned"]["lmax"] if settings.is_tuned else COARSEST_GRID_DEGREE
    return settings.replace(lmax=max(settings.lmax, shared))


def _expand(face: FittedFace, settings: Settings) -> Coefficients:
    nodes = grid(max(settings.lmax, COARSEST_GRID_DEGREE))
    if settings.is_tuned:
        residual_mm, seen = observe(face)
        found = analyse(map_residual(residual_mm, nodes), fullest(settings).lmax)
        return Observation(
            found.truncate(settings.lmax).values, calibrated(Observation(found.values, seen)).seen
        )
    surface = map_face(registered_face(face, settings), settings, nodes)
    return analyse(surface.radius_cm, settings.lmax)


def to_mesh(coefficients: Coefficients | ArrayLike, settings: Settings | None = None) -> "Trimesh":
    """The face that coefficients describe, in mm: y up, z out, and the nose near the origin.

    `settings` are those that made them, by default `tuned`. Under one `Settings`, all meshes have
    the same triangles and corresponding vertices, so they can be averaged and subtracted.
    """
    settings = settings or Settings.preset("tuned")
    expansion = Coefficients(np.asarray(coefficients))
    if not np.isfinite(expansion.values).all():
        raise InputError("the coefficients are not finite, as those of a scan that failed are not")
    if expansion.lmax > settings.lmax:
        raise InputError(
            f"the coefficients reach degree {expansion.lmax}, and the settings {settings.lmax}; "
            "give the settings that made them"
        )
    is_residual = expansion[0, 0] < LARGEST_MEAN_RESIDUAL_CM
    if isinstance(settings.mapping, str) and is_residual != settings.is_tuned:
        raise InputError(
            "the coefficients are the other preset's; give the settings that made them"
        )
    nodes = _mesh_grid(settings)
    radius_cm = synthesise(expansion, nodes)
    if settings.is_tuned:
        return _mesh(residual_points_mm(radius_cm, builtin_template(), nodes))
    return _mesh(as_average_face(radius_cm, settings, nodes))


def rebuild(scan: Scan | FittedFace, settings: Settings | None = None) -> "Trimesh":
    """What a scan's coefficients keep of its face, as a mesh in the scan's own frame and unit."""
    settings = settings or Settings.preset("tuned")
    face, nodes = fitted(scan, settings.units), _mesh_grid(settings)
    radius_cm = synthesise(encode(face, settings), nodes)
    if settings.is_tuned:
        return _mesh(face.pose.to_scan(residual_points_mm(radius_cm, face.template, nodes)))
    return _mesh(as_scanned(radius_cm, face, settings, nodes))


def archive_row(coefficients: Coefficients) -> dict[str, Any]:
    """What an archive keeps of one scan."""
    seen = {"seen": coefficients.seen} if isinstance(coefficients, Observation) else {}
    return {"coefficients": coefficients.values, **seen}


def failed_row(settings: Settings) -> dict[str, Any]:
    """The same for a scan that failed."""
    seen = {"seen": np.full(SEEN_SIZE, np.nan, "<f2")} if settings.is_tuned else {}
    return {"coefficients": np.full((settings.lmax + 1) ** 2, np.nan, "<f4"), **seen}


def _mesh_grid(settings: Settings) -> Grid:
    return grid(max(settings.lmax, COARSEST_MESH_DEGREE))


def _mesh(points: NDArray) -> "Trimesh":
    from trimesh import Trimesh  # takes half a second

    used, corners = np.unique(grid_triangles(np.isfinite(points[..., 2])), return_inverse=True)
    if not len(used):
        raise InputError("the stitching band covers the whole face; narrow it, or widen the crop")
    return Trimesh(points.reshape(-1, 3)[used], corners.reshape(-1, 3), process=False)
