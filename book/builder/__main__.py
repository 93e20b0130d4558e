"""Build the book. `make reproduce` calls this with its variables as options."""

import argparse
import os
import shutil
import signal
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from book.builder import causes, changes, drift, history, site, summary, tables
from book.builder.chapters import BOOK, DEFAULTS, ROOT, Run, chapter_names
from book.builder.runner import ChapterError, run_chapters
from book.builder.shelf import Shelf
from book.builder.stamps import stamps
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
    add("--clean", action="store_true", help="delete the build; without --out, the cache too")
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
    build.mkdir(parents=True, exist_ok=True)
    (build / MARKER).touch()
    for private in ("notebooks", "runs"):  # These outlast the book that they were made for.
        (build / private).mkdir(exist_ok=True)
        (build / private).chmod(0o700)


def _drifted(runs: list[Run]) -> list[str]:
    with TemporaryDirectory() as scratch:
        problems = [line for run in runs for line in drift.drift(run, Path(scratch))]
    return problems + ["if the change is meant, renew the references: make reference"] * bool(
        problems
    )


def _publish(
    runs: list[Run], shelf: Shelf, parameters: dict[str, Any], build: Path, results: Path
) -> None:
    """Make the whole book aside, and only then replace the last one."""
    claims, this = summary.explained(runs), history.outcome(runs, shelf.wanted)
    earlier = history.earlier(this, build / "runs", shelf.wanted)
    compared = changes.named(this, history.reference(), earlier)
    made = history.description(this, runs, parameters)
    tables.stage(runs, claims, changes.all_scores(compared), made, build / "tables")
    tables.check(build / "tables", results)
    values = changes.substitutions(compared)
    new = site.compile_site(runs, claims, values, build, parameters["show_faces"])
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # What is left takes a moment.
    if new:
        site.swap(new, build / "html")
    tables.publish(build / "tables", results, build / MARKER)
    history.keep(this, build / "runs")
    shelf.tidy()


def _build(options: argparse.Namespace, build: Path, results: Path) -> list[str]:
    """Build the book, and return what is wrong with it."""
    parameters = {key: getattr(options, key) for key in DEFAULTS}
    parameters["show_faces"] = bool(options.show_faces)
    stated = (f"{key.upper()}={getattr(options, key)}" for key in (*DEFAULTS, "chapter"))
    words = " ".join(text for text in stated if not text.endswith(("=None", "=False")))
    print(f"building with {words}", flush=True)
    Settings(lmax=options.lmax)
    is_default = parameters | {"scheduler": None} == DEFAULTS
    if options.renew and not is_default:
        raise InputError("the references belong to the default build; renew with no parameters")
    if options.show_faces:
        os.umask(0o077)  # The pages will hold biometric data.
        build.chmod(0o700)
    names = [options.chapter] if options.chapter else chapter_names()
    shelf = Shelf(build / "notebooks", stamps(parameters))
    run_chapters(names, parameters, shelf, meanwhile=site.load_compiler)
    runs = shelf.runs()
    checked = [run for run in runs if is_default and run.name in names]
    for run in checked if options.renew else []:
        drift.renew(run)
    if options.renew and len(checked) == len(chapter_names()):
        causes.renew(runs)
    _publish(runs, shelf, parameters, build, results)
    print(f"the book is at {build / 'html' / 'index.html'}, and its tables in {results}")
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
            tables.remove(results, build / MARKER)
            for made in ("html", "notebooks", "runs", "source", "sphinx", "tables"):
                shutil.rmtree(build / made, ignore_errors=True)
            if not options.out:  # Every build shares the cache.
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
