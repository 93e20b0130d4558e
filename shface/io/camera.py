"""The camera of a depth image: its intrinsics, and the size of a depth step."""

import json
from contextlib import suppress
from math import log
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from shface.errors import InputError, naming
from shface.io.read import ReadOptions
from shface.io.text import read_text
from shface.scan import Scan

SHARED_NAMES = ("intrinsics.json", "intrinsic.json", "camera_intrinsic.json")


def unprojected(depth: NDArray, path: Path, options: ReadOptions) -> Scan:
    """The depth image of a file, in the camera's frame: x right, y down, z away."""
    if options.intrinsics is not None:
        with naming(f"`intrinsics` {options.intrinsics}"):
            return Scan.from_depth(depth, *_numbers(options.intrinsics.split(",")))
    if not (files := companions(path)):
        raise InputError(
            "a depth image needs its camera's intrinsics; give `intrinsics` FX,FY,CX,CY, or "
            f"put fx, fy, cx and cy in {path.stem}.json or intrinsics.json beside it"
        )
    with naming(files[0].name):
        *pinhole, step_mm = _numbers(_from_json(read_text(files[0]), *depth.shape))
    # Fractions are no longer the camera's steps, whatever its file says of those.
    is_in_steps = depth.dtype.kind != "f" or np.array_equal(depth, depth.round(), equal_nan=True)
    return Scan.from_depth(depth, *[*pinhole, step_mm if is_in_steps else 1])


def companions(path: Path) -> list[Path]:
    """The intrinsics of this image, else of its folder, else of the folder above, if any."""
    folder = path.absolute().parent
    places = [path.with_suffix(".json"), path.with_suffix(".JSON")]
    places += [above / name for above in (folder, folder.parent) for name in SHARED_NAMES]
    return [*filter(Path.is_file, places)][:1]


def _from_json(text: str, rows: int, cols: int) -> list:
    try:
        camera = {key.lower(): value for key, value in json.loads(text).items()}
        if "intrinsic_matrix" in camera:
            pinhole = _from_matrix(np.array(camera["intrinsic_matrix"], float).reshape(3, 3))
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


def _from_matrix(matrix: NDArray) -> list:
    """OpenCV lists the matrix by rows and Open3D by columns. Its last row is always 0, 0, 1."""
    (fx, _, cx), (_, fy, cy), last = matrix.T if matrix[2, :2].any() else matrix
    if last.tolist() != [0, 0, 1]:
        raise ValueError("not the matrix of a camera")
    return [fx, fy, cx, cy]


def _numbers(values: list) -> list[float]:
    with suppress(ValueError, TypeError, OverflowError):
        if len(values) in (4, 5):
            return [float(value) for value in values]
    raise InputError("expected the numbers fx, fy, cx, cy, and perhaps mm per step")
