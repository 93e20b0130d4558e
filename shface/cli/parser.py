"""The commands and their options. Nothing slow is imported, so `--help` is immediate."""

from argparse import Action, ArgumentParser, ArgumentTypeError, RawDescriptionHelpFormatter
from collections.abc import Callable
from pathlib import Path
from textwrap import fill
from typing import Any

from shface import __version__
from shface.errors import InputError
from shface.evaluation import PROTOCOLS
from shface.io import FORMATS
from shface.matching.methods import METHODS
from shface.settings import DEFAULT_FAR, PRESETS, PROBES, Units, check_units

DATA = (
    "`simulated`, a manifest (CSV with path and subject), or a folder: FRGC, RAP3DF, Bosphorus, "
    f"or a subfolder per person. Scans may be {' '.join(FORMATS)}"
)
EXAMPLES = """examples:
  shface simulate faces --people 5
  shface evaluate faces --out results
  shface enroll people.db faces
  shface identify people.db visitor.ply

exit status: 0 done (also for "no match"), 1 rejected by verify or compare,
   2 bad input"""


def make_parser() -> ArgumentParser:
    """The parser. Each command sets `run` to its `module:function` in this package."""
    parser = ArgumentParser(
        "shface",
        description="3D face recognition with spherical harmonics.",
        epilog=EXAMPLES,
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"shface {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    _add_scan_commands(commands)
    _add_evaluate_command(commands)
    _add_recognition_commands(commands)
    _add_gallery_commands(commands)
    _add_cache_commands(commands)
    return parser


def _add_scan_commands(commands: Any) -> None:
    add = _command(
        commands,
        "simulate:simulate",
        "write simulated scans as .abs.gz, with manifest.csv",
        "simulate faces --people 20 --probes expression",
        "--jobs",
    )
    add("out", metavar="OUT", type=Path, help="the folder to write to")
    add("--people", metavar="N", type=_at_least(1), default=275, help="default: 275")
    add("--model", metavar="FILE.npz", type=Path, help="a face model, for the built-in one")
    add("--seed", metavar="S", type=_at_least(0), default=0, help="default: 0")
    add(
        "--probes",
        choices=PROBES,
        default="neutral",
        help="what each person's scans after the first are like (default: neutral)",
    )
    add("--no-landmarks", action="store_true", help="leave the landmarks out of the manifest")

    _command(
        commands,
        "data:check",
        "report what a data set holds, what is unusable, and why",
        "check faces",
        *["data", "--preset", *READING, "--jobs"],
    )
    _command(
        commands,
        "data:landmarks",
        "find the outer eye corners, nose tip and chin, in the file's frame and unit",
        "landmarks head.ply --json",
        *["scan", "--json", *READING],
    )
    add = _command(
        commands,
        "data:encode",
        "save the coefficients of every scan",
        "encode faces --out faces.npz --preset thesis --lmax 50",
        *["data", "--preset", "--lmax", *READING, "--jobs", "--scheduler"],
    )
    add("--out", metavar="FILE.npz", type=Path, required=True, help="the file to write")

    add = _command(
        commands,
        "data:rebuild",
        "save the face that a scan's coefficients describe, in the scan's frame and unit",
        "rebuild head.ply --preset thesis --lmax 30 --out face.ply",
        *["scan", "--preset", "--lmax", *READING],
    )
    add("--out", metavar="FILE", type=Path, required=True, help="a .ply, .obj, .stl or .glb")

    add = _command(
        commands,
        "data:inspect",
        "write a page that shows a scan, its fit and its quality, or why no face was found",
        "inspect head.ply --out page.html",
        *["scan", *READING],
    )
    add("--out", metavar="FILE.html", type=Path, required=True, help="the page to write")


def _add_evaluate_command(commands: Any) -> None:
    add = _command(
        commands,
        "evaluate:evaluate",
        "measure identification and verification rates, and write a report",
        "evaluate faces --out results --preset thesis --protocol T1 --method sht-euc",
        *["data", *READING, "--jobs", "--scheduler"],
    )
    add("--out", metavar="DIR", type=Path, required=True, help="the folder for the results")
    add(
        "--preset",
        action="append",
        choices=PRESETS,
        help="may be repeated (default: tuned, or that of the methods named)",
    )
    add(
        "--lmax",
        action="append",
        metavar="N",
        type=int,
        help="highest degree; may be repeated (default: the preset's)",
    )
    add(
        "--by",
        action="append",
        default=[],
        metavar="COLUMN",
        help="also give the scores for each value of a manifest's column; may be repeated",
    )
    add(
        "--protocol",
        action="append",
        type=str.upper,
        choices=PROTOCOLS,
        help="Tn enrols n scans per person; may be repeated (default: all that the data allows, "
        "or the split in a manifest's role column)",
    )
    add(
        "--method",
        action="append",
        type=str.lower,
        choices=METHODS,
        metavar="NAME",
        help=f"{', '.join(METHODS)}; may be repeated (default: those of the preset)",
    )


def _add_recognition_commands(commands: Any) -> None:
    add = _command(
        commands,
        "people:enroll",
        "add a data set, or scans of one person, to a gallery, which is made if need be",
        "enroll people.db faces\n  shface enroll people.db ada1.ply ada2.ply --name Ada",
        *["gallery", *READING, "--jobs"],
    )
    add("sources", metavar="DATA|SCAN", nargs="+", help=f"with --name, scans; else {DATA}")
    add("--name", help="the person whose scans these are")
    add("--force", action="store_true", help="trust the name over the face, as for twins")

    add = _command(
        commands,
        "people:identify",
        'name the person in each scan, or answer "no match"',
        "identify people.db visitor.ply --json",
        *["gallery", "--json", "--far", *READING, "--jobs"],
    )
    add("sources", metavar="SCAN", nargs="+", help="a scan, or a folder or manifest of them")
    add("--together", action="store_true", help="the scans are of one person: give one answer")

    add = _command(
        commands,
        "people:compare",
        "tell whether two scans show one person: exit status 0 the same, 1 not",
        "compare monday.ply friday.ply --json",
        *["--json", "--far", *READING],
    )
    add("first", metavar="A", help="a scan")
    add("second", metavar="B", help="another")

    add = _command(
        commands,
        "people:verify",
        "check that a scan shows the named person: exit status 0 accepted, 1 rejected",
        "verify people.db visitor.ply --name Ada",
        *["gallery", "scan", "--json", "--far", *READING],
    )
    add("--name", required=True, help="the person claimed")


def _add_gallery_commands(commands: Any) -> None:
    gallery = _subparser(
        commands, "gallery", "list, rename, merge, remove or export", "gallery list people.db"
    )
    actions = gallery.add_subparsers(title="actions", metavar="ACTION", required=True)
    _command(
        actions,
        "people:list_people",
        "print each name and its number of scans",
        "gallery list people.db",
        *["gallery", "--json"],
    )
    add = _command(
        actions,
        "people:rename",
        "give a person another name",
        "gallery rename people.db Ada Lovelace",
        "gallery",
    )
    add("name", metavar="NAME", help="the name now")
    add("new_name", metavar="NEW_NAME", help="a name that nobody else has")
    add = _command(
        actions,
        "people:merge",
        "put the scans of one person, who has several names, under one of them",
        "gallery merge people.db Lovelace --into Ada",
        "gallery",
    )
    add("names", metavar="NAME", nargs="+", help="a name that is to go")
    add("--into", metavar="NAME", required=True, help="the name that stays")
    add = _command(
        actions,
        "people:remove",
        "erase people from the file, and empty the scan cache",
        "gallery remove people.db Ada",
        "gallery",
    )
    add("names", metavar="NAME", nargs="+", help="a name, as `gallery list` prints it")
    add = _command(
        actions,
        "people:export",
        "save the names and coefficients",
        "gallery export people.db --out people.npz",
        "gallery",
    )
    add("--out", metavar="FILE.npz", type=Path, required=True, help="the file to write")


def _add_cache_commands(commands: Any) -> None:
    cache = _subparser(commands, "cache", "clear the scan cache", "cache clear")
    actions = cache.add_subparsers(title="actions", metavar="ACTION", required=True)
    _command(actions, "cache:clear", "delete every face that the scan cache holds", "cache clear")


def _command(commands: Any, run: str, summary: str, example: str, *shared: str) -> Callable:
    """Add the command that `example` starts with, and return its `add_argument`."""
    name = example.removeprefix("gallery ").removeprefix("cache ").split()[0]
    parser = _subparser(commands, name, summary, example)
    parser.set_defaults(run=run)
    parser.register("action", None, _Once)
    for option in shared:
        parser.add_argument(option, **SHARED[option])
    return parser.add_argument


def _subparser(commands: Any, name: str, summary: str, example: str) -> ArgumentParser:
    return commands.add_parser(
        name,
        help=summary,
        description=fill(f"{summary[0].upper()}{summary[1:]}."),
        epilog=f"example:\n  shface {example}",
        formatter_class=RawDescriptionHelpFormatter,
    )


class _Once(Action):
    """An option that takes one value. argparse would let a second silently replace the first."""

    def __call__(self, parser: Any, args: Any, value: Any, option: str | None = None) -> None:
        if vars(args).setdefault("given", {}).setdefault(self.dest, value) != value:
            parser.error(f"{option} is given twice, and this command takes one")
        setattr(args, self.dest, value)


def _at_least(least: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise ArgumentTypeError(f"must be a whole number, {least} or more; got {text!r}")
        return int(text)

    return whole_number


def _units(text: str) -> Units:
    try:
        return check_units(text)
    except InputError as error:
        raise ArgumentTypeError(str(error)) from error


READING = ("--units", "--intrinsics")
SHARED: dict[str, dict[str, Any]] = {
    "data": {"metavar": "DATA", "help": DATA},
    "scan": {"metavar": "SCAN", "help": f"a file: {' '.join(FORMATS)}"},
    "gallery": {"metavar": "GALLERY", "type": Path, "help": "the gallery's file"},
    "--json": {"action": "store_true", "help": "print JSON, one object to a line"},
    "--preset": {"choices": PRESETS, "default": "tuned", "help": "default: tuned"},
    "--lmax": {"metavar": "N", "type": int, "help": "highest degree (default: the preset's)"},
    "--units": {
        "metavar": "UNIT",
        "type": _units,
        "default": "auto",
        "help": "mm, cm, m, in, or the number of mm in a unit (default: whichever of mm, cm and m "
        "fits a face)",
    },
    "--intrinsics": {
        "metavar": "FX,FY,CX,CY[,MM]",
        "help": "a depth image's camera in pixels, and mm per depth step (default: from NAME.json "
        "or intrinsics.json beside it)",
    },
    "--far": {
        "metavar": "RATE",
        "type": float,
        "default": DEFAULT_FAR,
        "help": "the share of strangers that may be given a name (default: %(default)s)",
    },
    "--jobs": {"metavar": "N", "type": _at_least(1), "help": "processes (default: one per core)"},
    "--scheduler": {"metavar": "ADDRESS", "help": "run on the Dask scheduler at this address"},
}
