"""Lay out the pages of a set of runs, and compile them with Jupyter Book, aside."""

import gc
import re
import shutil
from contextlib import redirect_stderr, redirect_stdout
from importlib import import_module
from io import StringIO
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from book.builder import counterparts, summary
from book.builder.chapters import BOOK, NOTEBOOKS, ROOT, Run, contents
from book.builder.pages import chapter_page, with_note
from book.builder.runner import ChapterError
from book.builder.stamps import digest

ELSEWHERE = {"datasets": ROOT / "data" / "README.md"}
PRIVATE = (
    "<b>Private: built with SHOW_FACES=1.</b> This book may show real people's faces and names. "
    "Do not publish or share it."
)
STAMP = ".stamp"


def compile_site(
    runs: list[Run], claims: pd.DataFrame, values: dict[str, str], build: Path, show_faces: bool
) -> Path | None:
    """The folder of a new site, with the files of `build/tables`; None if `build/html` is the same.

    `values` fill the `{{name}}`s of the written pages.
    """
    source, output = build / "source", build / "sphinx"
    site, places = output / "_build" / "html", counterparts.places(runs)
    values = values | summary.substitutions(runs, claims) | counterparts.substitutions(places)
    pages = _pages(runs, claims, values)
    config = _config()
    config["sphinx"]["config"]["search_entries"] = counterparts.search_entries(places)
    if show_faces:
        config["sphinx"]["config"]["html_theme_options"]["announcement"] = PRIVATE
    inputs = [BOOK / "_toc.yml", BOOK / "references.bib"]
    inputs += [path for path in (BOOK / "_static").iterdir() if path.is_file()]
    downloads = {"results": [*build.glob("tables/*")], "notebooks": [*NOTEBOOKS.glob("*.ipynb")]}
    # The API reference and the manual's tables are read while compiling.
    read_later = [*ROOT.glob("shface/**/*.py"), *ROOT.glob("data/*.csv"), *BOOK.glob("builder/*")]
    made_from = digest(sum(downloads.values(), inputs + read_later), (pages, config))
    if (build / "html" / STAMP).exists() and (build / "html" / STAMP).read_text() == made_from:
        return None
    # The site starts empty, as an updated search index keeps the words of earlier pages.
    shutil.rmtree(site, ignore_errors=True)
    for path in inputs:
        _update(source / path.relative_to(BOOK), path.read_bytes())
    _update(source / "_config.yml", yaml.safe_dump(config).encode())
    for name, text in pages.items():
        _update(source / f"{name}.md", text.encode())
    print("compiling the book", flush=True)
    _compile(source, output)
    for folder, paths in downloads.items():
        for path in paths:
            _update(site / folder / path.name, path.read_bytes())
    (site / STAMP).write_text(made_from)
    return site


def load_compiler() -> None:
    """Import Sphinx and its extensions, which takes a while."""
    for name in ("jupyter_book.sphinx", *_config()["sphinx"]["config"]["extensions"]):
        import_module(name)


def _config() -> dict[str, Any]:
    return yaml.safe_load((BOOK / "_config.yml").read_text("utf-8"))


def _compile(source: Path, output: Path) -> None:
    from jupyter_book.cli.main import build

    arguments = [str(source), "--path-output", str(output), "-W", "--keep-going", "-q"]
    # Sphinx makes many objects that all stay in use, and this process is about to end.
    gc.disable()
    try:
        with redirect_stdout(StringIO()), redirect_stderr(complaints := StringIO()):
            build.main(arguments, standalone_mode=False)
    except (Exception, SystemExit) as error:
        shutil.rmtree(output, ignore_errors=True)  # Or the warnings would not come again.
        raise ChapterError(f"Jupyter Book failed:\n{complaints.getvalue() or error}") from error
    finally:
        gc.freeze()
        gc.enable()


def swap(new: Path, served: Path) -> None:
    """Move a new site in. Each file is replaced in one step, so none is ever missing."""
    files = [path.relative_to(new) for path in new.rglob("*") if path.is_file()]
    (served / STAMP).unlink(missing_ok=True)
    # What a page needs comes before the page, and the stamp only when all else is in place.
    for path in sorted(files, key=lambda path: (path.name == STAMP, path.suffix == ".html")):
        (served / path).parent.mkdir(parents=True, exist_ok=True)
        (new / path).replace(served / path)
    for path in set(served.rglob("*")) - {served / path for path in files}:
        if path.is_file():
            path.unlink()


def _pages(runs: list[Run], claims: pd.DataFrame, values: dict[str, str]) -> dict[str, str]:
    pages = {run.name: _linked_to_the_manual(chapter_page(run, claims)) for run in runs}
    for name, title in ({"index": ""} | contents()).items():
        if (path := ELSEWHERE.get(name, BOOK / f"{name}.md")).exists():
            pages[name] = re.sub(r"\{\{(\w+)\}\}", lambda m: values[m[1]], path.read_text("utf-8"))
        elif name not in pages:
            pages[name] = f"# {title}\n\nNot run yet: `make reproduce` runs every chapter.\n"
    notice = summary.mixed_notice(runs)
    return {name: with_note(_relinked(text), notice) for name, text in pages.items()}


def _linked_to_the_manual(page: str) -> str:
    """Jupyter cannot follow a link out of its folder, so a notebook only names such a page."""
    titles = contents()
    return re.sub(
        r"(?<=see)\s+`book/([\w/]+)\.md(#[\w-]+)?`",
        lambda found: f" [{titles[found[1]]}]({found[1]}.md{found[2] or ''})",
        page,
    )


def _relinked(page: str) -> str:
    """Links are written to work in the repository, whose folders the site merges."""
    page = page.replace("/data/README.md", "/book/datasets.md")
    page = re.sub(r"(\]\((?:\.\./)*)\.\./(?:book|notebooks)/", r"\1", page)
    return re.sub(r"(\]\([\w./]+)\.ipynb", r"\1.md", page)


def _update(path: Path, content: bytes) -> None:
    """An unchanged file keeps its date, so that Sphinx does not read it again."""
    if not path.exists() or path.read_bytes() != content:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
