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
from shface.settings import Units, check_units

PHOTOGRAPHS = (".jpg", ".jpeg", ".ppm", ".bmp", ".gif", ".webp", ".heic")
# What people give in place of a scan, and what to do about each.
NOT_READ = {
    PHOTOGRAPHS: "a photograph or picture holds no depth; give a 3D scan",
    (".wrl", ".wrz", ".vrml", ".x3d"): "VRML is not read; convert it to PLY, as MeshLab can",
    (".fbx", ".usdz", ".dae", ".3mf", ".e57"): "this format is not read; export PLY, OBJ or GLB",
    (".zip", ".7z", ".rar", ".tar", ".tgz", ".tar.gz"): (
        "an archive is not opened; unpack it, and give the scan or the folder that was in it"
    ),
}


@dataclass(frozen=True)
class ReadOptions:
    """What some files cannot say for themselves: see `read_scan`."""

    units: Units = "auto"
    intrinsics: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "units", check_units(self.units))


def read_scan(path: str | PathLike, units: Units = "auto", intrinsics: str | None = None) -> Scan:
    """Read a scan in any supported format, keeping the file's own frame and unit.

    No face is looked for yet. A mesh or cloud gives all its points, as (n, 3).

    Parameters
    ----------
    path
        The file. Its extension, in either case, gives the format.
    units
        `mm`, `cm`, `m`, `in` or the number of mm in a unit, which the scan remembers; or `auto`.
    intrinsics
        For a depth image, `"fx,fy,cx,cy"` in pixels, with an optional fifth number, the mm per
        depth step. By default they come from a JSON file beside the image.
    """
    with reading(path):
        file = Path(path)
        check_file(file)
        if advice := advice_on(file):
            raise InputError(advice)
        if (name := format_of(file)) is None:
            raise InputError(f"unknown kind of scan; the extensions read are {', '.join(FORMATS)}")
        options = ReadOptions(units, intrinsics)
        scan = import_module(f"shface.io.{name}").read(file, options)
        if options.units != "auto":
            scan.units = options.units
        return scan


def format_of(path: Path) -> str | None:
    """The module that reads a file of this name, if there is one."""
    name = path.name.lower()
    return next((module for suffix, module in FORMATS.items() if name.endswith(suffix)), None)


def advice_on(path: Path) -> str:
    """What to do with a well-known kind of file that is not read; empty for any other."""
    return next(
        (advice for ends, advice in NOT_READ.items() if path.name.lower().endswith(ends)), ""
    )


def files_read(path: Path) -> list[Path]:
    """A scan's file, and the landmarks, intrinsics or buffers beside it."""
    name = format_of(path)
    find = name and getattr(import_module(f"shface.io.{name}"), "companions", None)
    return [path, *(find(path) if find else [])]


@contextmanager
def reading(path: object) -> Iterator[None]:
    """Name the file in any `InputError`, and make one of any refusal by the system."""
    with naming(path):
        try:
            yield
        except OSError as error:
            raise InputError(f"cannot be read: {error.strerror or error}") from error
