"""The stages in order: from a scan to its coefficients."""

import numpy as np
import scipy
from numpy.typing import NDArray

from shface.facemodel.find import find_face, valid_points
from shface.facemodel.template import Template, builtin_template
from shface.geometry.raster import grid_triangles, rasterise
from shface.scan import Face, Scan
from shface.settings import Settings
from shface.sphere.coefficients import Coefficients
from shface.sphere.transform import analyse, grid
from shface.thesis.cleaning import clean
from shface.thesis.cropping import crop
from shface.thesis.mappings import map_face
from shface.thesis.registration import register
from shface.thesis.window import locate
from shface.tuned.residual import map_residual

# A coarser grid would not resolve the stitching band, so a lower Lmax is a truncation.
COARSEST_GRID_DEGREE = 100
# The depth image's top left pixel from the nose tip, its pixel size and its shape.
IMAGE_CORNER_MM, IMAGE_PIXEL_MM, IMAGE_SHAPE = (-55, 75), 2, (73, 56)


def encode(
    scan: Scan, settings: Settings | None = None, template: Template | None = None
) -> Coefficients:
    """Expand the face in a scan in spherical harmonics.

    Parameters
    ----------
    scan
        From `read_scan`, or `Scan(xyz, landmarks)`.
    settings
        By default the `tuned` preset.
    template
        The face template for `tuned`; by default the package's. A gallery passes its own.

    Raises
    ------
    InputError
        If the scan is empty or holds no face.
    """
    settings = settings or Settings.preset("tuned")
    nodes = grid(max(settings.lmax, COARSEST_GRID_DEGREE))
    if settings.mapping == "residual":
        template = template or builtin_template()
        points = valid_points(scan.xyz.reshape(-1, 3))
        pose = find_face(points, settings.units, template)
        surface = map_residual(pose.to_face(points), pose.weights, template, nodes)
    else:
        surface = map_face(registered_face(scan, settings), settings, nodes)
    return analyse(surface.radius_cm, settings.lmax)


def registered_face(scan: Scan, settings: Settings) -> Face:
    """The face, cleaned, cropped and registered, as the thesis's mappings take it."""
    return register(crop(clean(locate(scan, settings), settings), settings), settings)


def depth_image(scan: Scan, settings: Settings) -> NDArray:
    """The registered face's z in mm on a fixed grid, with gaps filled from the nearest pixel."""
    face = registered_face(scan, settings)
    x, y, z = np.ascontiguousarray(face.xyz.reshape(-1, 3).T)
    cols, rows = (
        (x - IMAGE_CORNER_MM[0]) / IMAGE_PIXEL_MM,
        (IMAGE_CORNER_MM[1] - y) / IMAGE_PIXEL_MM,
    )
    image = rasterise(cols, rows, z, grid_triangles(np.isfinite(face.xyz[..., 2])), IMAGE_SHAPE)
    nearest = scipy.ndimage.distance_transform_edt(
        np.isnan(image), return_distances=False, return_indices=True
    )
    return image[tuple(nearest)].astype(np.float32)
