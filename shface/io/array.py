"""NumPy's `.npy`: a grid of points, or a bare list of them."""

from math import prod
from pathlib import Path
from tokenize import TokenError

import numpy as np

from shface.errors import InputError
from shface.io.frgc import INVALID
from shface.io.limits import DAMAGED, check_count
from shface.io.read import ReadOptions
from shface.scan import Scan


def read(path: Path, options: ReadOptions) -> Scan:
    """Read an array of shape (rows, cols, 3) or (n, 3)."""
    try:
        # Mapping checks the header against the file's size, allocates nothing and cannot unpickle.
        mapped = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, OverflowError, SyntaxError, TypeError, TokenError) as error:
        raise InputError(
            f"this is truncated, or is not a .npy array of plain numbers ({error}); {DAMAGED}"
        ) from error
    if mapped.ndim not in (2, 3) or mapped.shape[-1] != 3 or mapped.dtype.kind not in "iuf":
        raise InputError(
            f"the array is {mapped.dtype} of shape {mapped.shape}; "
            "save x, y, z numbers in the shape (rows, cols, 3) or (n, 3)"
        )
    if mapped.dtype.itemsize == 1:
        raise InputError("an array of bytes is a photograph or picture; save x, y, z coordinates")
    check_count(prod(mapped.shape[:-1]))
    if mapped.offset + mapped.nbytes != path.stat().st_size:
        raise InputError(f"the header's shape {mapped.shape} disagrees with the body; {DAMAGED}")
    xyz = np.array(mapped, np.float32 if mapped.dtype == np.float32 else np.float64, order="C")
    x, y, z = np.moveaxis(xyz, -1, 0)
    xyz[~np.isfinite(x + y + z) | (z == INVALID)] = np.nan
    return Scan(xyz)
