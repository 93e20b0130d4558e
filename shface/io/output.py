"""Writing files whole or not at all, and tables that are safe to open in a spreadsheet."""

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
    with replacing(path) as file:
        file.write(csv_text(table).encode(errors="backslashreplace"))


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell
