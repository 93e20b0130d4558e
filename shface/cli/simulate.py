"""`shface simulate`."""

import csv
import io
from argparse import Namespace
from pathlib import Path

from xxhash import xxh3_128_hexdigest

from shface.cli.console import counted, say, shows_progress
from shface.datasets.manifest import LANDMARK_COLUMNS
from shface.datasets.simulated import cohort
from shface.errors import InputError
from shface.experiment.batch import map_scans
from shface.io.frgc import to_abs_gz
from shface.io.output import check_folder, check_replaceable, replacing
from shface.scan import Scan

MANIFEST = "manifest.csv"
# Lists each file written and its hash, so that a second run replaces these and nothing else.
RECEIPT = ".simulated"


def simulate(args: Namespace) -> int:
    """Write the scans, and last the manifest."""
    records = cohort(args.people, args.seed, args.model, args.probes, not args.no_landmarks).records
    names = [f"{record.path}.abs.gz" for record in records]
    _clear_earlier_run(args.out, [MANIFEST, *names])
    pixel_columns = [column for point in LANDMARK_COLUMNS for column in point[:2]]
    manifest = io.StringIO()
    table = csv.writer(manifest, lineterminator="\n")
    table.writerow(["path", "subject", *([] if args.no_landmarks else pixel_columns)])
    files = map_scans(_as_file, records, jobs=args.jobs, progress=shows_progress())
    for record, name, result in zip(records, names, files, strict=True):
        if isinstance(result, InputError):
            raise result
        content, pixels = result
        _write(args.out, name, content)
        table.writerow([name, record.subject, *pixels])
    _write(args.out, MANIFEST, manifest.getvalue().encode())
    people = counted(args.people, "simulated person", "simulated people")
    say(f"{args.out}: {counted(len(records), 'scan')} of {people}, listed in {MANIFEST}")
    return 0


def _as_file(scan: Scan) -> tuple[bytes, list[str]]:
    pixels = [] if scan.landmarks is None else [f"{value:g}" for value in scan.landmarks.flat]
    return to_abs_gz(scan), pixels


def _write(folder: Path, name: str, content: bytes) -> None:
    with replacing(folder / name) as file, (folder / RECEIPT).open("a") as receipt:
        file.write(content)
        receipt.write(_line(name, content))


def _line(name: str, content: bytes) -> str:
    return f"{name} {xxh3_128_hexdigest(content)}\n"


def _clear_earlier_run(folder: Path, names: list[str]) -> None:
    check_folder(folder)
    receipt = folder / RECEIPT
    listed = set(receipt.read_text().splitlines(keepends=True) if receipt.exists() else [])
    earlier, known = [], {*names, *(line.partition(" ")[0] for line in listed)}
    for file in (file for file in folder.glob("*") if file.name in known):
        line = _line(file.name, file.read_bytes())
        if file.name in names:
            check_replaceable(file, line.encode(), witness=receipt)
        earlier += [file] * (line in listed)
    for file in [*earlier, receipt]:
        file.unlink(missing_ok=True)
