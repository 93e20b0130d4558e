"""Build the book. `make reproduce` calls this with its variables as options."""

import argparse
import os
import shutil
import signal
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from book.builder import drift, site, summary
from book.builder.chapters import BOOK, DEFAULTS, ROOT, Run, chapter_names
from book.builder.runner import ChapterError, run_chapters
from shface.errors import InputError
from shface.experiment import cache
from shface.io.output import check_folder, check_replaceable
from shface.settings import Settings

# Marks a folder as the builder's, in which it may replace and delete.
MARKER = ".shface-book"


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m book.builder", description=__doc__)
    add = parser.add_argument
    add("--data", type=_data, help="simulated, a manifest or a folder of scans")
    add("--lmax", type=int, help="highest degree, 1 to 512")
    add("--seed", type=int, help="seed of the simulated cohort and of every random draw")
    add("--people", type=int, help="use only the first so many people")
    add("--show-faces", type=int, choices=(0, 1), help="1 shows real people's faces and names")
    add("--scheduler", help="address of a Dask scheduler")
    add("--chapter", choices=chapter_names(), help="run this chapter only")
    add("--out", type=_folder, help="build into OUT/html and OUT/results")
    add("--renew", action="store_true", help="make this build's tables the reference results")
    add("--clean", action="store_true", help="delete the build and empty the scan cache")
    parser.set_defaults(**DEFAULTS)
    return parser


def _folder(text: str) -> Path:
    return Path(text).expanduser().absolute()


def _data(text: str) -> str:
    return text if text == "simulated" else str(_folder(text))


def _adopt(build: Path) -> None:
    check_folder(build)
    for path in build.glob("*"):
        check_replaceable(path, b"", witness=build / MARKER)
    (build / "notebooks").mkdir(parents=True, exist_ok=True)
    (build / MARKER).touch()


def _remove_tables(build: Path, results: Path) -> None:
    """Remove the tables of the last build, and nothing else that `results` may hold."""
    for name in (build / MARKER).read_text().splitlines():
        (results / name).unlink(missing_ok=True)


def _drifted(runs: list[Run]) -> list[str]:
    with TemporaryDirectory() as scratch:
        problems = [line for run in runs for line in drift.drift(run, Path(scratch))]
    return problems + ["if the change is meant, renew the references: make reference"] * bool(
        problems
    )


def _build(options: argparse.Namespace, build: Path, results: Path) -> list[str]:
    """Build the book, and return what is wrong with it."""
    parameters = {key: getattr(options, key) for key in DEFAULTS}
    parameters["show_faces"] = bool(options.show_faces)
    Settings(lmax=options.lmax)
    is_default = parameters | {"scheduler": None} == DEFAULTS
    if options.renew and not is_default:
        raise InputError("the references belong to the default build; renew with no parameters")
    if options.show_faces:
        os.umask(0o077)  # The pages will hold biometric data.
        build.chmod(0o700)
    names = [options.chapter] if options.chapter else chapter_names()
    runs = run_chapters(names, parameters, build / "notebooks")
    site.check_tables(runs, results)
    _remove_tables(build, results)
    tables = site.save_tables(runs, results)
    (build / MARKER).write_text("\n".join(table.name for table in tables))
    site.compile_site(runs, tables, build, parameters["show_faces"])
    print(f"the book is at {build / 'html' / 'index.html'}, and its tables in {results}")
    checked = [run for run in runs if is_default and run.name in names]
    for run in checked if options.renew else []:
        drift.renew(run)
    return summary.inconsistencies(runs) + _drifted(checked)


def main() -> int:
    options = _parser().parse_args()
    # Ctrl-C stops at once, not after the running chapters. Their kernels end with this process.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    build = options.out or BOOK / "_build"
    results = (options.out or ROOT) / "results"
    try:
        _adopt(build)
        if options.clean:
            _remove_tables(build, results)
            for made in ("html", "notebooks", "source", "sphinx"):
                shutil.rmtree(build / made, ignore_errors=True)
            cache.clear()
            return 0
        problems = _build(options, build, results)
    except (InputError, ChapterError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    for problem in problems:
        print(f"error: {problem}", file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
