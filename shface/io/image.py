"""A depth image: a 16-bit PNG, or a TIFF of integers or floats."""

import logging
import struct
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from tifffile import COMPRESSION, PREDICTOR, TiffFile

from shface.errors import InputError
from shface.io.camera import companions, unprojected
from shface.io.limits import check_grid, parsing
from shface.io.read import ReadOptions
from shface.scan import Scan

__all__ = ["companions", "is_picture", "read"]

PNG_HEADER = struct.Struct(">8s8xIIBB")  # signature, width, height, bits, colour type
PNG_SIGNATURE, PNG_GREY = b"\x89PNG\r\n\x1a\n", 0
PLAIN_COMPRESSIONS = (COMPRESSION.NONE, COMPRESSION.DEFLATE, COMPRESSION.ADOBE_DEFLATE)
# A damaged file gets one refusal, not a line for each of its tags.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def read(path: Path, options: ReadOptions) -> Scan:
    """Read a scan in the camera's frame."""
    with parsing(_kind(path)):
        rows, cols, picture = _header(path)
        if picture:
            raise InputError(
                f"{picture} holds no usable depth; save the camera's 16-bit depth image"
            )
        check_grid(rows, cols)
        depth = _pixels(path).reshape(rows, cols)  # or the header was false
    return unprojected(depth, path, options)


def is_picture(path: Path) -> bool:
    """Whether a file is an image of something other than depth, such as a mesh's texture."""
    try:
        with parsing(_kind(path)):
            return bool(_header(path)[2])
    except InputError:
        return False


def _kind(path: Path) -> str:
    return "PNG" if path.name.lower().endswith(".png") else "TIFF"


def _header(path: Path) -> tuple[int, int, str]:
    """The rows and columns, and what the image is if it is not depth."""
    if _kind(path) == "PNG":
        with path.open("rb") as file:
            signature, cols, rows, bits, colour = PNG_HEADER.unpack(file.read(PNG_HEADER.size))
        if signature != PNG_SIGNATURE:
            raise ValueError("it has another signature")
        is_grey = colour == PNG_GREY
    else:
        with TiffFile(path) as tiff:
            page = tiff.pages.first
            if len(frames := tiff.series[0]) > 1:
                raise InputError(f"the TIFF has {len(frames)} frames; save one to a file")
        rows, cols, bits = page.imagelength, page.imagewidth, page.bitspersample
        is_grey = page.samplesperpixel == 1
    if not is_grey:
        return rows, cols, "a photograph or a colour picture"
    return rows, cols, f"an {bits}-bit picture" if bits <= 8 else ""


def _pixels(path: Path) -> NDArray:
    if _kind(path) == "TIFF":
        # Pillow reads no 64-bit floats, and tifffile no LZW, which OpenCV writes.
        with TiffFile(path) as tiff:
            page = tiff.pages.first
            if page.compression in PLAIN_COMPRESSIONS and page.predictor != PREDICTOR.FLOATINGPOINT:
                return page.asarray()
    with Image.open(path) as image:
        image.verify()
    with Image.open(path) as image:
        return np.asarray(image)
