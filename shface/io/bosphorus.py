"""The Bosphorus database's `.bnt`, with the landmarks of the `.lm3` beside it."""

import struct
from itertools import pairwise
from pathlib import Path

import numpy as np

from shface.errors import InputError, naming
from shface.io.limits import DAMAGED, check_grid
from shface.io.read import ReadOptions
from shface.io.text import read_text
from shface.scan import Scan

HEADER = struct.Struct("<HHdH")  # rows, columns, the z of invalid points, length of a name
LABELS = ("outer left eye corner", "outer right eye corner", "nose tip", "chin middle")


def read(path: Path, options: ReadOptions) -> Scan:
    """Read a scan, top row first. It has landmarks when the `.lm3` lists all four."""
    with path.open("rb") as file:
        try:
            rows, cols, z_invalid, name_bytes = HEADER.unpack(file.read(HEADER.size))
            (count,) = struct.unpack(f"<{name_bytes}xI", file.read(name_bytes + 4))
        except struct.error as error:
            raise InputError(f"the .bnt header is truncated; {DAMAGED}") from error
        check_grid(rows, cols)
        held = (path.stat().st_size - file.tell()) / 8
        if not count == held == 5 * rows * cols:
            raise InputError(
                f"the file is truncated, or its header ({rows} rows, {cols} columns, {count:,} "
                f"numbers) disagrees with its body ({held:,.0f} numbers); {DAMAGED}"
            )
        planes = np.fromfile(file, "<f8", 3 * rows * cols).reshape(3, rows, cols)
    xyz = np.dstack(list(planes[:, ::-1]))
    xyz[(xyz[..., 2] == z_invalid) | ~np.isfinite(xyz).all(axis=2)] = np.nan
    files = companions(path)
    return Scan(xyz, _read_landmarks(files[0]) if files else None)


def companions(path: Path) -> list[Path]:
    """The landmark file of a scan, if it has one."""
    return [*filter(Path.is_file, map(path.with_suffix, (".lm3", ".LM3")))][:1]


def _read_landmarks(path: Path) -> list[list[float]] | None:
    with naming(path.name):
        lines = [" ".join(line.lower().split()) for line in read_text(path).splitlines()]
        following = dict(pairwise([*filter(None, lines), ""]))
        if not all(label in following for label in LABELS):
            return None
        try:
            points = (following[label].split() for label in LABELS)
            return [[float(x), float(y), float(z)] for x, y, z in points]
        except ValueError as error:
            raise InputError(
                "a label is not followed by a line of x y z; mend the file, or remove it to "
                "have the landmarks found"
            ) from error
