"""What the commands print."""

import re
import sys
from typing import TextIO

REJECTED, BAD_INPUT = 1, 2
CLEAR_LINE = "\r\x1b[K"
PARAMETER = re.compile("`(units|intrinsics|scheduler|jobs|lmax|protocol|force)s?`")
CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f]")


def say(*fields: object) -> None:
    """Print a line of results, with tabs between the fields."""
    _write("\t".join(map(str, fields)), sys.stdout)


def complain(problem: object) -> None:
    """Print a line about a problem, with each parameter that it names spelt as its option."""
    _write(f"shface: {PARAMETER.sub(lambda found: f'--{found[1]}', str(problem))}", sys.stderr)


def counted(count: int, one: str, many: str = "") -> str:
    """As in `1 scan`, `2 scans`."""
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def shows_progress() -> bool:
    """Progress bars are for a terminal, and would clutter a log."""
    return sys.stderr.isatty()


def _write(line: str, stream: TextIO) -> None:
    """A file's name stays on its line and cannot steer the terminal."""
    line = CONTROL.sub(lambda found: ascii(found[0])[1:-1], line)
    encoding = stream.encoding or "utf-8"
    if shows_progress():
        print(CLEAR_LINE, end="", file=sys.stderr, flush=True)  # the bar draws itself again
    print(line.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
