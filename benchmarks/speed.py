"""Measure speed beside the plain pipeline, and rewrite those rows of data/benchmark.csv."""

import argparse
import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd

from benchmarks import builds, scale, survey, targets
from shface.io.output import write_csv

TABLE = Path(__file__).parents[1] / "data" / "benchmark.csv"
SECTIONS: dict[str, Callable[[Path], Iterator[tuple]]] = {
    "targets": targets.measure,
    "scale": scale.measure,
    "survey": survey.measure,
    "book": builds.measure,
    "tests": builds.measure_tests,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=SECTIONS, action="append", help="a section to measure")
    for section in parser.parse_args().only or SECTIONS:
        rows = []
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["SHFACE_CACHE_DIR"] = scratch
            for row in SECTIONS[section](Path(scratch)):
                print(*row, sep=" | ", flush=True)
                rows.append((section, *row))
        columns = survey.COLUMNS if section == "survey" else ("work", "measured", "target")
        table = pd.DataFrame(rows, columns=["section", *columns])
        if TABLE.exists():
            table = pd.concat([pd.read_csv(TABLE).query("section != @section"), table])
        write_csv(table, TABLE)


if __name__ == "__main__":
    main()
