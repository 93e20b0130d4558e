"""Building the book: cold, and then again after each kind of change. And the tests."""

import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import diskcache

from benchmarks.timing import ROOT, Row, duration, run, timed
from book.bench import KEPT_SCORES
from book.builder.chapters import chapter_names
from shface.experiment.cache import store_dir


def measure(scratch: Path) -> Iterator[Row]:
    # Cold includes compiling: numba gets an empty cache too.
    build = partial(
        run,
        *("book.builder", "--out", scratch / "book"),
        cache=scratch / "cache",
        NUMBA_CACHE_DIR=str(scratch / "numba"),
    )
    yield "make reproduce, cold", str(build()), "180 s, 3 GB"
    yield "make reproduce, nothing changed", str(build()), "5 s"
    yield "make reproduce LMAX=100", str(build("--lmax", 100)), "45 s"
    yield "make reproduce LMAX=150", str(build("--lmax", 150)), ""
    for chapter in chapter_names():
        _forget(chapter, scratch)
        cost = build("--chapter", chapter)
        yield f"make reproduce CHAPTER={chapter}, scans cached", str(cost), "20 s"


def _forget(chapter: str, scratch: Path) -> None:
    """Drop a chapter's runs and all scores, so that only what was made of single scans is kept."""
    for kept in scratch.glob(f"book/notebooks/{chapter}-*"):
        kept.unlink()
    with diskcache.Cache(scratch / "cache" / store_dir().name) as store:
        for key in [key for key in store if key.startswith(KEPT_SCORES)]:
            del store[key]


def measure_tests(scratch: Path) -> Iterator[Row]:
    """With the outside data and the book that `SHFACE_TEST_DATA` and `SHFACE_TEST_BOOK` name."""
    _, seconds = timed(partial(subprocess.run, ["make", "test"], cwd=ROOT, check=True))
    yield "make test", duration(seconds), "240 s"
