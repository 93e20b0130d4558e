"""The thesis's steps in order: from a scan to a registered face (§4.2)."""

import numpy as np
from numpy.typing import NDArray

from shface.facemodel.fitted import FittedFace, fitted
from shface.geometry.grids import fill_from_nearest
from shface.geometry.raster import grid_triangles, rasterise
from shface.scan import Scan
from shface.settings import CUTTING, Settings
from shface.thesis.cleaning import clean
from shface.thesis.cropping import crop
from shface.thesis.face import Face
from shface.thesis.registration import register
from shface.thesis.window import locate

# The depth image's top left pixel from the nose tip, its pixel size and its shape.
IMAGE_CORNER_MM, IMAGE_PIXEL_MM, IMAGE_SHAPE = (-55, 75), 2, (73, 56)


def registered_face(scan: Scan | FittedFace, settings: Settings | None = None) -> Face:
    """The face, cleaned, cropped and registered: by default as the thesis does it."""
    settings = settings or Settings()
    face = fitted(scan, settings.units)
    cut = tuple(getattr(settings, name) for name in ("landmarks", *CUTTING))
    placed = (*cut, settings.registration, settings.pitch)
    if cut not in face.shared:
        face.shared[cut] = crop(clean(locate(face, settings).scan, settings), settings)
    if placed not in face.shared:
        face.shared[placed] = register(face.shared[cut], settings)
    return face.shared[placed]


def depth_image(scan: Scan | FittedFace, settings: Settings | None = None) -> NDArray:
    """The registered face's z in mm, as 73 by 56 pixels of 2 mm. A gap takes the nearest value."""
    face = registered_face(scan, settings)
    x, y, z = np.ascontiguousarray(face.xyz.reshape(-1, 3).T)
    left, top = IMAGE_CORNER_MM
    cols, rows = (x - left) / IMAGE_PIXEL_MM, (top - y) / IMAGE_PIXEL_MM
    image = rasterise(cols, rows, z, grid_triangles(np.isfinite(face.xyz[..., 2])), IMAGE_SHAPE)
    return fill_from_nearest(image).astype(np.float32)
