"""Measure speed beside the plain pipeline, and rewrite those rows of data/benchmark.csv."""

import argparse
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks import builds, scale, survey, targets
from shface.io.output import write_csv

TABLE = Path(__file__).parents[1] / "data" / "benchmark.csv"
SECTIONS = {"targets": targets, "scale": scale, "survey": survey, "book": builds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=SECTIONS, action="append", help="a section to measure")
    for section in parser.parse_args().only or SECTIONS:
        rows = []
        with tempfile.TemporaryDirectory() as scratch:
            for row in SECTIONS[section].measure(Path(scratch)):
                print(*row, sep=" | ", flush=True)
                rows.append((section, *row))
        columns = getattr(SECTIONS[section], "COLUMNS", ("work", "measured", "target"))
        table = pd.DataFrame(rows, columns=["section", *columns])
        if TABLE.exists():
            table = pd.concat([pd.read_csv(TABLE).query("section != @section"), table])
        write_csv(table, TABLE)


if __name__ == "__main__":
    main()
