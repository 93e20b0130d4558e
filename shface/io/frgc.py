"""FRGC's `.abs` and `.abs.gz`: three header lines, then flags, X, Y and Z, a line each."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np
from isal import igzip, isal_zlib
from numpy.typing import NDArray

from shface.errors import InputError
from shface.io import decimals
from shface.io.limits import DAMAGED, check_bytes, check_grid
from shface.io.read import ReadOptions
from shface.runtime import in_place
from shface.scan import Scan

HEADER = re.compile(rb"\W*(\d{1,12})\s+rows\s+(\d{1,12})\s+columns\s+pixels[^\r\n]*", re.IGNORECASE)
INVALID = -999999.0
CHUNK_BYTES = 2**18  # stays in the processor's cache between unpacking and parsing
LONGEST_NUMBER = 64


def read(path: Path, options: ReadOptions) -> Scan:
    """Read a scan, packed or not: browsers unpack a download and keep its name."""
    with path.open("rb") as file:
        try:
            return _read_stream(igzip.open(file) if file.peek(2)[:2] == b"\x1f\x8b" else file)
        except (EOFError, igzip.BadGzipFile, isal_zlib.error) as error:  # type: ignore[misc]
            raise InputError(f"the gzip data is truncated or corrupt; {DAMAGED}") from error


def _read_stream(stream: IO[bytes]) -> Scan:
    start = stream.read(256)
    if not (header := HEADER.match(start)):
        raise InputError(f"the .abs header ('480 rows', '640 columns', ...) is missing; {DAMAGED}")
    rows, cols = int(header[1]), int(header[2])
    check_grid(rows, cols)
    valid, xyz = np.empty(rows * cols, np.bool_), np.empty((rows * cols, 3))
    count, expected = 0, 4 * rows * cols
    mismatch = f"the header's {rows} rows and {cols} columns need {expected:,} numbers"
    for numbers in _numbers(stream, start[header.end() :]):
        if count + len(numbers) > expected:
            raise InputError(f"{mismatch}, but the body has more; {DAMAGED}")
        flags = numbers[: max(rows * cols - count, 0)]
        if ((flags != 0) & (flags != 1)).any():
            raise InputError(f"{mismatch}, the first quarter 0 or 1, but it is not; {DAMAGED}")
        _place(numbers, count, valid, xyz)
        count += len(numbers)
    if count < expected:
        raise InputError(f"the file is truncated: {mismatch}, but it has {count:,}; {DAMAGED}")
    return Scan(xyz.reshape(rows, cols, 3))


def _numbers(stream: IO[bytes], text: bytes) -> Iterator[NDArray]:
    size = 0
    while chunk := stream.read(CHUNK_BYTES):
        size += len(chunk)
        check_bytes(size)
        text += chunk
        last = text[-LONGEST_NUMBER:]
        unfinished = b"" if last[-1:].isspace() else last.split()[-1]
        if len(unfinished) == LONGEST_NUMBER:
            raise InputError(f"something in the body is not a number; {DAMAGED}")
        yield decimals.parse(memoryview(text)[: len(text) - len(unfinished)])
        text = unfinished
    yield decimals.parse(text)


@in_place()
def _place(numbers: NDArray, count: int, valid: NDArray, xyz: NDArray) -> None:
    """Put the numbers that follow the first `count` where they belong."""
    for plane in range(4):
        first = plane * len(valid) - count
        for at in range(max(first, 0), min(first + len(valid), len(numbers))):
            number, pixel = numbers[np.uint64(at)], np.uint64(at - first)
            if plane == 0:
                valid[pixel] = number == 1
            elif valid[pixel] and abs(number) < -INVALID:
                xyz[pixel, plane - 1] = number
            elif valid[pixel] or plane == 1:
                valid[pixel] = False
                xyz[pixel, 0] = xyz[pixel, 1] = xyz[pixel, 2] = np.nan


def to_abs_gz(scan: Scan) -> bytes:
    """The content of an `.abs.gz` file for a scan in mm, to the nearest micrometre."""
    rows, cols, _ = scan.xyz.shape
    points = scan.xyz.reshape(-1, 3).T.astype(np.float64, order="C")
    valid = (abs(points) < -INVALID).all(axis=0)
    lines = [f"{rows} rows\n{cols} columns\npixels (flag X Y Z):".encode()]
    lines.append(decimals.format_fixed(np.where(valid, 1.0, 0.0), 0).tobytes())
    for axis in points:
        lines.append(decimals.format_fixed(np.where(valid, axis, INVALID), 3).tobytes())
    return igzip.compress(b"\n".join([*lines, b""]), mtime=0)
