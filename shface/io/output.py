"""Writing files: whole or not at all, never over a user's own, and safe in a spreadsheet."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING

from shface.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

# A spreadsheet runs a cell that starts like a formula, unless it is a plain number.
FORMULA = re.compile(r"\s*[=+\-@](?!\d+(\.\d+)?\Z)")

# A file's own signature stands within this many bytes of its start or its end.
SIGNED_WITHIN = 1024


def check_replaceable(path: Path, signature: bytes, witness: Path | None = None) -> None:
    """The one rule: a file is replaced only if it is empty, or is earlier output of the same kind.

    Such output has its `signature` in it or, where it has no room for one, in a `witness` file.
    """
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return
    if (witness or path).is_file():
        with (witness or path).open("rb") as file:
            content = file.read(-1 if witness else SIGNED_WITHIN)
            file.seek(max(file.seek(0, os.SEEK_END) - SIGNED_WITHIN, 0))
            if signature in content + file.read():
                return
    raise InputError(
        f"{path}: is not earlier output of this kind, and would be overwritten; "
        "choose another name or folder"
    )


def check_folder(folder: Path) -> None:
    """Refuse a file in the place of a folder for output."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file; name a folder")


@contextmanager
def replacing(path: str | Path) -> Iterator[IO[bytes]]:
    """A binary file, for its owner only, that takes the place of `path` once it is complete."""
    path = Path(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".shface-") as scratch:
            draft = Path(scratch) / "draft"
            draft.touch(mode=0o600)
            with draft.open("wb") as file:
                yield file
            draft.replace(path)
    except OSError as error:
        raise InputError(
            f"{path}: cannot be written ({error.strerror}); choose another place"
        ) from error


def csv_text(table: "pd.DataFrame") -> str:
    """The table without its index. Text that looks like a formula gets a leading apostrophe."""
    safe = table.astype(object).map(_inert).rename(columns=_inert)
    # With this line end, a cell that holds either of its characters is quoted.
    return safe.to_csv(index=False, lineterminator="\r\n")


def write_csv(table: "pd.DataFrame", path: str | Path) -> None:
    """Write `csv_text(table)` as UTF-8."""
    write_text(csv_text(table), path)


def write_text(text: str, path: str | Path) -> None:
    """Write text as UTF-8, even if it holds a file's name that is not."""
    with replacing(path) as file:
        file.write(text.encode(errors="backslashreplace"))


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell
