"""Lay out the pages and tables of a set of runs, and compile them with Jupyter Book."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

from book.builder import summary
from book.builder.chapters import BOOK, ROOT, Run, contents
from book.builder.pages import chapter_page, with_note
from book.builder.runner import ChapterError, digest
from shface.io.output import check_replaceable, write_csv

CLAIM_COLUMNS = ["id", "claim", "criterion", "measured", "verdict", "data", "margin"]
ELSEWHERE = {"datasets": ROOT / "data" / "README.md"}
PRIVATE = (
    "<b>Private: built with SHOW_FACES=1.</b> This book may show real people's faces and names. "
    "Do not publish or share it."
)


def check_tables(runs: list[Run], folder: Path) -> None:
    """Refuse to overwrite tables that are not a book's, such as those of `shface evaluate`."""
    for name in ["claims", *(table.name for run in runs for table in run.tables)]:
        signature = ",".join(CLAIM_COLUMNS[:5]).encode()
        check_replaceable(folder / f"{name}.csv", signature, witness=folder / "claims.csv")


def save_tables(runs: list[Run], folder: Path) -> list[Path]:
    """Write every table of the book, and return the files."""
    frames = {"claims.csv": summary.judged(runs)[CLAIM_COLUMNS]}  # it vouches for the rest
    frames |= {f"{table.name}.csv": table.frame for run in runs for table in run.tables}
    for name, frame in frames.items():
        write_csv(frame, folder / name)
    return [folder / name for name in frames]


def compile_site(runs: list[Run], tables: list[Path], build: Path, show_faces: bool) -> None:
    """Write `build/html`, unless it was already made from the same pages."""
    source, output, stamp = build / "source", build / "sphinx", build / "html.stamp"
    pages, config = _pages(runs), yaml.safe_load((BOOK / "_config.yml").read_text("utf-8"))
    if show_faces:
        config["sphinx"]["config"]["html_theme_options"]["announcement"] = PRIVATE
    inputs = [BOOK / "_toc.yml", BOOK / "references.bib"]
    inputs += [path for path in (BOOK / "_static").iterdir() if path.is_file()]
    # The API reference and the manual's tables are read while compiling.
    read_later = [*ROOT.glob("shface/**/*.py"), *ROOT.glob("data/*.csv"), *BOOK.glob("builder/*")]
    made_from = digest(inputs + read_later + tables, (pages, config))
    if (build / "html").exists() and stamp.exists() and stamp.read_text() == made_from:
        return
    # The site starts empty, as an updated search index keeps the words of earlier pages.
    shutil.rmtree(build / "html", ignore_errors=True)
    shutil.rmtree(output / "_build" / "html", ignore_errors=True)
    for path in inputs:
        _update(source / path.relative_to(BOOK), path.read_bytes())
    _update(source / "_config.yml", yaml.safe_dump(config).encode())
    for name, text in pages.items():
        _update(source / f"{name}.md", text.encode())
    print("compiling the book", flush=True)
    command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build"]
    command += [str(source), "--path-output", str(output), "-W", "--keep-going", "-q"]
    compiled = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    if compiled.returncode:
        shutil.rmtree(output, ignore_errors=True)  # Or the warnings would not come again.
        raise ChapterError(f"Jupyter Book failed:\n{compiled.stderr}")
    for table in tables:
        _update(output / "_build" / "html" / "results" / table.name, table.read_bytes())
    (output / "_build" / "html").rename(build / "html")
    stamp.write_text(made_from)


def _pages(runs: list[Run]) -> dict[str, str]:
    pages = {run.name: chapter_page(run) for run in runs}
    values = summary.substitutions(runs)
    for name, title in ({"index": ""} | contents()).items():
        if (path := ELSEWHERE.get(name, BOOK / f"{name}.md")).exists():
            pages[name] = re.sub(r"\{\{(\w+)\}\}", lambda m: values[m[1]], path.read_text("utf-8"))
        elif name not in pages:
            pages[name] = f"# {title}\n\nNot run yet: `make reproduce` runs every chapter.\n"
    notice = summary.mixed_notice(runs)
    return {name: with_note(_relinked(text), notice) for name, text in pages.items()}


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
