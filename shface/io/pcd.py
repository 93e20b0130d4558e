"""The Point Cloud Library's `.pcd`: as text, binary or compressed."""

import io
import re
from pathlib import Path

import numpy as np
from pypcd4 import MetaData, PointCloud

from shface.errors import InputError
from shface.io.limits import TRUNCATED, check_bytes, check_count, parsing
from shface.io.read import ReadOptions
from shface.io.text import plain_lines
from shface.scan import Scan

LAST_OF_HEADER = re.compile(rb"(?m)^DATA[ \t]+(\w+)[ \t\r]*\n")
# Each number in a point becomes a field of an array, before any point is read.
MOST_NUMBERS, HEADER_BYTES = 4096, 2**16


def read(path: Path, options: ReadOptions) -> Scan:
    """Read a cloud or, if it is organised in rows, a range image."""
    content = path.read_bytes()
    if re.search(rb"DATA\s+ascii", content[:HEADER_BYTES]):
        content = plain_lines(content)
    with parsing("PCD"):
        if not (last := LAST_OF_HEADER.search(content)):
            raise ValueError("it has no DATA line")
        lines = content[: last.end()].decode("ascii", "ignore").splitlines()
        header, body = MetaData.parse_header(lines), content[last.end() :]
        check_count(header.points)
        check_bytes(int(np.dot(header.size, header.count)) * header.points)
        if sum(header.count) > MOST_NUMBERS or not {"x", "y", "z"} <= set(header.fields):
            raise InputError("the points must have the fields x, y and z, and not thousands more")
        if last[1] == b"ascii":  # pypcd4 takes only single spaces
            fields = np.loadtxt(io.BytesIO(body), header.build_dtype(), ndmin=1)
        else:
            check_bytes(int.from_bytes(body[4:8], "little") * (last[1] != b"binary"))
            fields = PointCloud.from_fileobj(io.BytesIO(content)).pc_data  # type: ignore[arg-type]
    if len(fields) != header.points:
        raise InputError(TRUNCATED)
    xyz = np.column_stack([fields[axis] for axis in "xyz"]).astype(float)
    xyz[~np.isfinite(xyz).all(axis=1)] = np.nan
    is_grid = min(header.width, header.height) > 1 and header.width * header.height == len(xyz)
    return Scan(xyz.reshape(header.height, header.width, 3) if is_grid else xyz)
