"""NumPy's `.npy`: a grid of points, a bare list of them, or a depth image."""

from pathlib import Path
from tokenize import TokenError

import numpy as np

from shface.errors import InputError
from shface.io import camera
from shface.io.frgc import INVALID
from shface.io.limits import DAMAGED, check_count
from shface.io.read import ReadOptions
from shface.scan import Scan

# With fewer columns, an array may as well be a list of points with their colours and normals.
NARROWEST_IMAGE = 16
companions = camera.companions


def read(path: Path, options: ReadOptions) -> Scan:
    """Read points of shape (rows, cols, 3) or (n, 3), or depths of shape (rows, cols)."""
    try:
        # Mapping checks the header against the file's size, allocates nothing and cannot unpickle.
        mapped = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, OverflowError, SyntaxError, TypeError, TokenError) as error:
        raise InputError(
            f"this is truncated, or is not a .npy array of plain numbers ({error}); {DAMAGED}"
        ) from error
    image = np.squeeze(mapped)
    is_image = image.ndim == 2 and min(image.shape) >= NARROWEST_IMAGE
    is_points = mapped.ndim in (2, 3) and mapped.shape[-1] == 3
    if not (is_image or is_points) or mapped.dtype.kind not in "iuf":
        raise InputError(
            f"the array is {mapped.dtype} of shape {mapped.shape}; save x, y, z numbers in the "
            "shape (rows, cols, 3) or (n, 3), or a depth image in the shape (rows, cols)"
        )
    if mapped.dtype.itemsize == 1:
        raise InputError("an array of bytes is a photograph or picture; save x, y, z or depths")
    check_count(mapped.size // (1 if is_image else 3))
    if mapped.offset + mapped.nbytes != path.stat().st_size:
        raise InputError(f"the header's shape {mapped.shape} disagrees with the body; {DAMAGED}")
    if is_image:
        return camera.unprojected(np.array(image), path, options)
    xyz = np.array(mapped, np.float32 if mapped.dtype == np.float32 else np.float64, order="C")
    x, y, z = np.moveaxis(xyz, -1, 0)
    xyz[~np.isfinite(x + y + z) | (z == INVALID)] = np.nan
    return Scan(xyz)
