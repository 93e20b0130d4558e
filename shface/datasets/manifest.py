"""A CSV file that lists scans and their people, as a spreadsheet saves it."""

import csv
import io
import os
import unicodedata
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from math import isfinite
from pathlib import Path

from babel.numbers import NumberFormatError, get_group_symbol, parse_decimal

from shface.datasets.dataset import column_name
from shface.datasets.files import FileRecord
from shface.errors import InputError, naming
from shface.io.read import ReadOptions, reading
from shface.io.text import read_text
from shface.scan import LANDMARKS

LANDMARK_COLUMNS = [[f"{point}_{axis}" for axis in "xyz"] for point in LANDMARKS]
SCAN_COLUMNS = {"path", "subject"}.union(*LANDMARK_COLUMNS)
# Both write thousands with their own mark, as in 1,380.5 and 1.380,5, or with any of these.
LOCALES, OTHER_GROUPING = ("en", "de"), " '’"
NO_NUMBER = ("", "-", "na", "n/a", "#n/a", "nan", "null", "none")
LINES_ABOVE_HEADER = 50


def read_manifest(path: Path, options: ReadOptions) -> list[FileRecord]:
    """The records of a manifest: in row order, or person by person if it gives an `order`."""
    records, orders = [], []
    with reading(path):
        delimiter, rows = _table(read_text(path))
        for line, row in rows:
            with naming(f"line {line}"):
                for column in ("path", "subject"):
                    if not row[column]:
                        raise InputError(f"the {column} is missing; fill it in or delete the row")
                subject = unicodedata.normalize("NFC", " ".join(row["subject"].split()))
                file, landmarks = _locate(path.parent, row["path"]), _landmarks(row, delimiter)
                others = {key: cell for key, cell in row.items() if key and key not in SCAN_COLUMNS}
                records.append(FileRecord(file, subject, options, landmarks, columns=others))
                orders.append(_number(row, "order", grouping=",."))
        if not records:
            raise InputError("there are no rows below the header; list a scan on each")
        if set(orders) == {None}:
            return records
        if None in orders:
            raise InputError(f"line {rows[orders.index(None)][0]}: the order is missing; give one")
    rank = {subject: at for at, subject in enumerate(dict.fromkeys(r.subject for r in records))}
    keys = [(rank[record.subject], order) for record, order in zip(records, orders, strict=True)]
    return [records[at] for at in sorted(range(len(records)), key=keys.__getitem__)]


def _table(text: str) -> tuple[str, list[tuple[int, dict[str, str]]]]:
    """The delimiter, and the number and named cells of each line below the header."""
    lines = io.StringIO(text, newline=None)
    header_line, delimiter, header = _header(lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows = []
    try:
        for cells in reader:
            cells, line = [cell.strip() for cell in cells], header_line + reader.line_num
            if any(cells[len(header) :]):
                raise InputError(
                    f"line {line} has more cells than the header; quote any that hold {delimiter!r}"
                )
            row = dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))
            if "\n" in row["path"] + row["subject"]:
                raise InputError(
                    f"line {line}: a path or subject runs on from the line above; close its "
                    f"quotation mark, or take out the line break"
                )
            if any(cells) and (row["path"].lower(), row["subject"].lower()) != ("path", "subject"):
                rows.append((line, row))
    except csv.Error as error:
        raise InputError(f"line {header_line + reader.line_num}: {error}; save it again") from error
    return delimiter, rows


def _header(lines: io.StringIO) -> tuple[int, str, list[str]]:
    for number, line in enumerate(islice(lines, LINES_ABOVE_HEADER), start=1):
        with suppress(csv.Error):
            delimiter = csv.Sniffer().sniff(line[:2000], ",;\t|").delimiter
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            header = [column_name(cell) for cell in cells]
            if "path" in header and "subject" in header:
                _check_columns(header)
                return number, delimiter, [_numbered(header, at) for at in range(len(header))]
    raise InputError(
        "no header row names the columns path and subject; give a manifest saved as CSV, "
        "a folder of scans, or `simulated`"
    )


def _numbered(header: list[str], at: int) -> str:
    """A second column of notes becomes `notes_2`."""
    earlier = header[:at].count(header[at])
    return f"{header[at]}_{earlier + 1}" if header[at] and earlier else header[at]


def _check_columns(header: list[str]) -> None:
    if twice := [
        name for name in sorted({*SCAN_COLUMNS, "order", "role"}) if header.count(name) > 1
    ]:
        raise InputError(f"two columns are named {twice[0]}; rename or delete one")
    wanted = [name for point in _landmark_columns(header) for name in point]
    missing = [name for name in wanted if name not in header]
    if 0 < len(missing) < len(wanted):
        raise InputError(f"the column {missing[0]} is missing; give all four landmarks or none")


def _landmark_columns(header: list[str]) -> list[list[str]]:
    has_depth = any(z in header for _, _, z in LANDMARK_COLUMNS)
    return [point[: 2 + has_depth] for point in LANDMARK_COLUMNS]


def _locate(folder: Path, written: str) -> str:
    """A file's path. macOS and Windows spell the same accented name with different characters."""
    written = written.replace("\\", "/")
    spellings = [written, *(unicodedata.normalize(form, written) for form in ("NFC", "NFD"))]
    paths = [str(folder / spelling) for spelling in dict.fromkeys(spellings)]
    return next(filter(os.path.exists, paths), paths[0])


def _landmarks(row: dict[str, str], delimiter: str) -> tuple[tuple[float, ...], ...] | None:
    """All four points, or None, so that they are found, when the row leaves any out."""
    grouping = "," if delimiter == "," else ""
    filled = [name for name in row if row[name].lower() not in NO_NUMBER]
    points = [[_number(row, c, grouping) for c in point] for point in _landmark_columns(filled)]
    if any(None in point for point in points):
        return None
    return tuple(tuple(value or 0.0 for value in point) for point in points)


def _number(row: dict[str, str], column: str, grouping: str) -> float | None:
    """A cell's value. `grouping` holds the marks that might part thousands in it."""
    cell = row.get(column, "")
    if cell.lower() in NO_NUMBER:
        return None
    readings = _readings(unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-"))
    if len(readings) > 1 and any(mark in cell for mark in grouping):
        raise InputError(f"{column} {cell!r} could mean thousands or decimals; write it plainly")
    if not readings:
        raise InputError(f"{column} must be a plain number; got {cell!r}")
    return min(readings, key=abs)


@lru_cache(maxsize=4096)
def _readings(text: str) -> set[float]:
    """Each value that the text has in some country."""
    values = set()
    for locale in LOCALES:
        spelt = text.translate(dict.fromkeys(map(ord, OTHER_GROUPING), get_group_symbol(locale)))
        with suppress(NumberFormatError, ArithmeticError, ValueError):
            values.add(float(parse_decimal(spelt, locale, strict=True)))
    return set(filter(isfinite, values))
