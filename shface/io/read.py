"""The one way in: from a file's name to its reader."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from os import PathLike
from pathlib import Path

from shface.errors import InputError, naming
from shface.io import FORMATS
from shface.io.limits import check_file
from shface.scan import Scan
from shface.settings import check_choice

PHOTOGRAPHS = (".jpg", ".jpeg", ".ppm", ".bmp", ".gif", ".webp", ".heic")


@dataclass(frozen=True)
class ReadOptions:
    """What some files cannot say for themselves: see `read_scan`."""

    units: str = "auto"
    intrinsics: str | None = None

    def __post_init__(self) -> None:
        check_choice("units", self.units)


def read_scan(path: str | PathLike, units: str = "auto", intrinsics: str | None = None) -> Scan:
    """Read a scan in any supported format, keeping the file's own frame and unit.

    No face is looked for yet. A mesh or cloud gives all its points, as (n, 3).

    Parameters
    ----------
    path
        The file. Its extension, in either case, gives the format.
    units
        `mm`, `cm`, `m` or `in`, which the scan then remembers; or `auto`.
    intrinsics
        For a depth PNG, `"fx,fy,cx,cy"` in pixels, with an optional fifth number, the mm per
        depth step. By default they come from a JSON file beside the image.
    """
    with reading(path):
        file = Path(path)
        check_file(file)
        if file.suffix.lower() in PHOTOGRAPHS:
            raise InputError("a photograph or picture holds no depth; give a 3D scan")
        if (name := format_of(file)) is None:
            raise InputError(f"unknown kind of scan; the extensions read are {', '.join(FORMATS)}")
        scan = import_module(f"shface.io.{name}").read(file, ReadOptions(units, intrinsics))
        scan.units = units
        return scan


def format_of(path: Path) -> str | None:
    """The module that reads a file of this name, if there is one."""
    name = path.name.lower()
    return next((module for suffix, module in FORMATS.items() if name.endswith(suffix)), None)


def files_read(path: Path) -> list[Path]:
    """A scan's file, and the landmarks or intrinsics beside it."""
    name = format_of(path)
    find = name and getattr(import_module(f"shface.io.{name}"), "companion", None)
    return [path, companion] if find and (companion := find(path)) else [path]


@contextmanager
def reading(path: object) -> Iterator[None]:
    """Name the file in any `InputError`, and make one of any refusal by the system."""
    with naming(path):
        try:
            yield
        except OSError as error:
            raise InputError(f"cannot be read: {error.strerror or error}") from error
