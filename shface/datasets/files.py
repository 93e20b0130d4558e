"""A record that is a file on disk, and the search for such files."""

import hashlib
import os
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from xxhash import xxh3_128

from shface.datasets.dataset import Record
from shface.errors import InputError, naming
from shface.io import FORMATS
from shface.io.limits import check_file
from shface.io.read import ReadOptions, advice_on, files_read, format_of, read_scan, reading
from shface.scan import Scan

# RAP3DF's infrared images have the extension and the size of its depth files.
INFRARED = re.compile(r"(ir_.*|.*_ir)\.data", re.IGNORECASE)
SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found")


@dataclass(frozen=True)
class FileRecord(Record):
    """A scan in a file. Its `path` is absolute, as a worker may run in another folder."""

    options: ReadOptions = ReadOptions()
    landmarks: tuple[tuple[float, ...], ...] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "path", str(Path(self.path).absolute()))

    def load(self) -> Scan:
        """Read the scan. A manifest's landmarks replace the file's own."""
        scan = read_scan(self.path, self.options.units, self.options.intrinsics)
        if self.landmarks is None:
            return scan
        with naming(self.path):
            marked = Scan(scan.xyz, self.landmarks, scan.triangles, scan.units)
        marked.lens = scan.lens
        return marked

    def digest(self) -> str:
        """A hash of the content, and of all else that decides how it is read."""
        path = Path(self.path)
        parts = [repr((format_of(path), self.options, self.landmarks))]
        try:
            with reading(path):
                for source in files_read(path):
                    check_file(source)
                    with source.open("rb") as file:
                        parts.append(hashlib.file_digest(file, xxh3_128).hexdigest())  # type: ignore[arg-type]
        except InputError as error:
            parts.append(ascii(error))
        return " ".join(parts)


def visible_files(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Every file under a folder but hidden ones, with `scan2` before `scan10`."""
    if (real := folder.resolve()) in above:  # a link back to a folder that holds it
        return
    with reading(folder):
        entries = sorted(os.scandir(folder), key=lambda entry: _by_number(entry.name))
    for entry in entries:
        if entry.name.startswith(".") or entry.name in SYSTEM_FOLDERS:
            continue
        if entry.is_dir():
            yield from visible_files(Path(entry), (*above, real))
        else:
            yield Path(entry)


def scan_files(folder: Path) -> list[Path]:
    """The scans under a folder, without the textures, infrared and unpacked copies beside them."""
    everything = list(visible_files(folder))
    files = [file for file in everything if format_of(file)]
    files = [file for file in files if not INFRARED.fullmatch(file.name)]
    names = {str(file).lower() for file in files}
    files = [file for file in files if f"{file}.gz".lower() not in names]
    pictures = set(filter(_is_picture, files))
    # Pictures with no scan near them were meant as scans: they stay, to be refused by name.
    near_scans = {subfolder(folder, file) for file in files if file not in pictures}
    files = [
        file
        for file in files
        if file not in pictures or near_scans.isdisjoint(["", subfolder(folder, file)])
    ]
    if not files:
        hints = (f"{file.name}: {advice_on(file)}" for file in everything if advice_on(file))
        hint = next(hints, f"the formats are {', '.join(FORMATS)}")
        raise InputError(f"{folder}: no scans were found; {hint}")
    return files


def subfolder(folder: Path, file: Path) -> str:
    """The name of the child of `folder` that holds a file, or "" if it lies in `folder` itself."""
    top, *below = file.relative_to(folder).parts
    return unicodedata.normalize("NFC", top) if below else ""


def _is_picture(file: Path) -> bool:
    if format_of(file) != "image" or not (file.is_file() and os.access(file, os.R_OK)):
        return False
    from shface.io.image import is_picture

    return is_picture(file)


def _by_number(name: str) -> tuple[list, str]:
    stem, _, _ = name.casefold().rpartition(".") if "." in name else (name.casefold(), "", "")
    parts = re.split(r"(\d+)", stem)
    return [int(part) if at % 2 else part for at, part in enumerate(parts)], name
