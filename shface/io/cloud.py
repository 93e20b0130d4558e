"""`.xyz`: a point to a line, of which the first three numbers count."""

import io
import re
from pathlib import Path

import numpy as np

from shface.errors import InputError
from shface.io.limits import DAMAGED, check_count
from shface.io.read import ReadOptions
from shface.io.text import plain_lines
from shface.scan import Scan

NUMBER = rb"[-+]?(?:[\d.][\d.e+-]*+|nan)"
POINT = re.compile(rb"(?im)^[ \t]*+%b(?:[ \t,;]++%b){2}.*" % (NUMBER, NUMBER))
HEADER_BYTES = 2**16


def read(path: Path, options: ReadOptions) -> Scan:
    """Read the points that follow any heading."""
    text = plain_lines(path.read_bytes())
    if not (first := POINT.search(text, endpos=HEADER_BYTES)):
        raise InputError("no line holds x, y and z; save one point to a line, as plain text")
    check_count(text.count(b"\n"))
    # Where spaces or semicolons already part the numbers, a comma is a decimal mark.
    comma = b"." if re.match(rb"(\s*[^\s;]*[^\s;,][\s;]+){2}[^\s;]", first[0]) else b" "
    body = text[first.start() :].translate(bytes.maketrans(b",;", comma + b" "))
    try:
        points = np.loadtxt(io.BytesIO(body), ndmin=2)[:, :3]
    except ValueError as error:
        cause = str(error).partition(";")[0]
        raise InputError(f"the points are truncated or uneven ({cause}); {DAMAGED}") from error
    return Scan(points)
