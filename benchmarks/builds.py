"""Building the book: cold, and then again after each kind of change."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.timing import Row, run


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
    for chapter in ("recognition", "sensitivity", "beyond"):
        for kept in scratch.glob(f"book/notebooks/{chapter}-*"):
            kept.unlink()
        yield (
            f"make reproduce CHAPTER={chapter}, scans cached",
            str(build("--chapter", chapter)),
            "20 s",
        )
