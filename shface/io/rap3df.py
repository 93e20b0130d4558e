"""RAP3DF V1's `*k1_box_xyz_depth.data`: one byte of each of a Kinect's float32 depths."""

from pathlib import Path

import numpy as np

from shface.errors import InputError
from shface.io.limits import DAMAGED
from shface.io.read import ReadOptions
from shface.scan import Scan

ROWS, COLS = 149, 119
FOCAL_PIXELS = 365


def read(path: Path, options: ReadOptions) -> Scan:
    """Read a scan in mm, with y up and z towards the camera."""
    if (size := path.stat().st_size) != 2 * ROWS * COLS:
        raise InputError(
            f"a RAP3DF V1 depth file has {2 * ROWS * COLS:,} bytes, and this has {size:,}: "
            f"it is truncated or of another kind; {DAMAGED}"
        )
    byte = np.fromfile(path, "<u2").reshape(ROWS, COLS).astype(np.float64)
    if byte.max() > 255:
        raise InputError("this is not RAP3DF depth; give a file named *k1_box_xyz_depth.data")
    depth_mm = np.select([byte == 0, byte < 128], [np.nan, 514 + 4 * byte], 8 * byte + 4)
    scan = Scan.from_depth(depth_mm, FOCAL_PIXELS, FOCAL_PIXELS, COLS // 2, ROWS // 2)
    return Scan(scan.xyz * [1, -1, -1], units="mm")
