"""A 16-bit depth PNG, with the intrinsics of its camera."""

import json
import struct
from contextlib import suppress
from math import log
from pathlib import Path

import numpy as np
from PIL import Image

from shface.errors import InputError, naming
from shface.io.limits import DAMAGED, check_grid
from shface.io.read import ReadOptions
from shface.io.text import read_text
from shface.scan import Scan

HEADER = struct.Struct(">8s8xIIBB")  # signature, width, height, bits, colour type
SIGNATURE = b"\x89PNG\r\n\x1a\n"
GREY = 0


def read(path: Path, options: ReadOptions) -> Scan:
    """Read a scan in mm, in the camera's frame: x right, y down, z away."""
    signature, cols, rows, bits, colour = _header(path)
    if signature != SIGNATURE:
        raise InputError(f"this is not a PNG image, or it is truncated; {DAMAGED}")
    if is_picture(path):
        kind = f"an {bits}-bit picture" if colour == GREY else "a photograph or a colour picture"
        raise InputError(f"{kind} holds no usable depth; save the camera's 16-bit depth image")
    check_grid(rows, cols)
    camera = _camera(path, options.intrinsics, rows, cols)
    try:
        with Image.open(path) as image:
            image.verify()
        with Image.open(path) as image:
            steps = np.asarray(image)
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"the PNG is truncated or corrupt; {DAMAGED}") from error
    return Scan.from_depth(steps, *camera)


def is_picture(path: Path) -> bool:
    """Whether a file is a PNG of something other than depth, such as a mesh's texture."""
    signature, _, _, bits, colour = _header(path)
    return signature == SIGNATURE and (bits, colour) != (16, GREY)


def companion(path: Path) -> Path | None:
    """The intrinsics of this image, else of its folder, else of the folder above."""
    folder = path.absolute().parent
    places = [path.with_suffix(".json"), path.with_suffix(".JSON")]
    places += [folder / "intrinsics.json", folder.parent / "intrinsics.json"]
    return next(filter(Path.is_file, places), None)


def _header(path: Path) -> tuple[bytes, int, int, int, int]:
    with path.open("rb") as file:
        start = file.read(HEADER.size)
    return HEADER.unpack(start if len(start) == HEADER.size else bytes(HEADER.size))


def _camera(path: Path, intrinsics: str | None, rows: int, cols: int) -> list[float]:
    """fx, fy, cx, cy, and the mm per depth step."""
    if intrinsics is not None:
        with naming(f"`intrinsics` {intrinsics}"):
            return _numbers(intrinsics.split(","))
    if (file := companion(path)) is None:
        raise InputError(
            "a depth image needs its camera's intrinsics; give `intrinsics` FX,FY,CX,CY, or "
            f"put fx, fy, cx and cy in {path.stem}.json or intrinsics.json beside it"
        )
    with naming(file.name):
        return _numbers(_from_json(read_text(file), rows, cols))


def _from_json(text: str, rows: int, cols: int) -> list:
    try:
        camera = {key.lower(): value for key, value in json.loads(text).items()}
        if "intrinsic_matrix" in camera:  # Open3D's, column by column
            pinhole = [camera["intrinsic_matrix"][at] for at in (0, 4, 6, 7)]
        else:
            centre = ("ppx", "ppy") if "ppx" in camera else ("cx", "cy")
            pinhole = [camera[key] for key in ("fx", "fy", *centre)]
        size = int(camera.get("width", cols)), int(camera.get("height", rows))
        # Tools give metres per step, steps per metre or mm per step. Only one is near 1 mm.
        scale = float(camera.get("depth_scale", 1))
        step_mm = min(1000 * scale, 1000 / scale, scale, key=lambda mm: abs(log(mm)))
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        ArithmeticError,
        RecursionError,
    ) as error:
        raise InputError(
            'expected JSON like {"fx": 600, "fy": 600, "cx": 320, "cy": 240, "depth_scale": 0.001}'
        ) from error
    if size != (cols, rows):
        raise InputError(
            f"these intrinsics are for {size[0]} by {size[1]} pixels, but the image is "
            f"{cols} by {rows}; give those of the depth camera at this size"
        )
    return [*pinhole, step_mm]


def _numbers(values: list) -> list[float]:
    with suppress(ValueError, TypeError, OverflowError):
        if len(values) in (4, 5):
            return [float(value) for value in values]
    raise InputError("expected the numbers fx, fy, cx, cy, and perhaps mm per step")
