"""What a file may hold. Readers check a header against these before they allocate."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from shface.errors import InputError
from shface.scan import MAX_POINTS

MAX_FILE_BYTES = 512 * 2**20
MAX_TEXT_BYTES = 64 * 2**20
DAMAGED = "copy or export the file again"
TRUNCATED = f"the file is truncated, or its header disagrees with its body; {DAMAGED}"


@contextmanager
def parsing(kind: str) -> Iterator[None]:
    """Around another library's parser, which fails on a damaged file in any way at all."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError, PermissionError:
        raise
    except Exception as error:
        detail = " ".join(str(error).split())[:80]
        raise InputError(
            f"this is truncated, or is not a valid {kind} file ({detail}); {DAMAGED}"
        ) from error


def check_file(path: Path, max_bytes: int = MAX_FILE_BYTES) -> None:
    """Refuse anything but an ordinary file that is neither empty nor too large."""
    if not path.exists():
        raise InputError("no such file; check the path")
    if not path.is_file():
        raise InputError("this is a folder or a device; name a file")
    if not (size := path.stat().st_size):
        raise InputError(f"the file is empty; {DAMAGED}")
    check_bytes(size, max_bytes)


def check_bytes(size: int, max_bytes: int = MAX_FILE_BYTES) -> None:
    """Refuse a file, or the content of a compressed one, that is too large."""
    if size > max_bytes:
        raise InputError(f"the content is over the limit of {max_bytes >> 20} MiB; reduce it")


def check_count(count: int, what: str = "points") -> None:
    """Refuse more points or triangles than any real scan has."""
    if count > MAX_POINTS:
        raise InputError(
            f"{count:,} {what} are over the limit of {MAX_POINTS:,}; crop or subsample the scan"
        )


def check_grid(rows: int, cols: int) -> None:
    """Refuse the size of a range image that is too small or too large."""
    if min(rows, cols) < 2:
        raise InputError(f"the header gives {rows} rows and {cols} columns; {DAMAGED}")
    check_count(rows * cols)
