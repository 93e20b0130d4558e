"""`shface check`, `landmarks`, `encode`, `rebuild` and `inspect`."""

import json
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from shface.cli.console import BAD_INPUT, complain, counted, say, shows_progress
from shface.cli.options import chosen_settings, load_data
from shface.datasets.dataset import Dataset
from shface.datasets.files import visible_files
from shface.errors import InputError, naming
from shface.experiment.batch import run_tasks
from shface.experiment.encoding import vector_task
from shface.facemodel.fitted import find_landmarks
from shface.io.archive import save_coefficients
from shface.io.read import files_read, read_scan
from shface.pipeline import archive_row, failed_row
from shface.pipeline import rebuild as rebuilt
from shface.scan import LANDMARKS
from shface.settings import Settings
from shface.tuned.observation import Observation

IGNORED_SHOWN = 5
# In a larger data set, only the scans with something to remark on get a line.
QUALITIES_SHOWN = 20


def check(args: Namespace) -> int:
    """Encode every scan, which also fills the cache, and report."""
    dataset = load_data(args, args.data, unlabelled=True)
    scans_each = Counter(filter(None, dataset.subjects))
    people = counted(len(scans_each), "person", "people") if scans_each else "nobody named"
    say(f"{args.data}: {counted(len(dataset), 'scan')} of {people} (layout: {dataset.kind})")
    for scans, count in sorted(Counter(scans_each.values()).items()):
        say(f"  {counted(count, 'person', 'people')} with {counted(scans, 'scan')}")
    if dataset.has_roles:
        roles = Counter(role.lower() or "none" for role in dataset.column("role"))
        say("  roles: " + ", ".join(f"{count:,} {role}" for role, count in roles.items()))
    if dataset.kind != "simulated" and Path(args.data).is_dir():
        _report_ignored(Path(args.data).absolute(), dataset)
    usable, first_with = 0, dict[int, int]()
    results = _encoded(dataset, chosen_settings(args), args)
    for at, (record, result) in enumerate(zip(dataset.records, results, strict=True)):
        if isinstance(result, InputError):
            complain(result)
            continue
        usable += 1
        if isinstance(result, Observation):
            quality = result.quality
            if len(dataset) <= QUALITIES_SHOWN or quality.fault or quality.other_faces:
                fault = quality.fault and f"; too poor to enrol: {quality.fault}"
                say(f"{record.path}: {quality}{fault}")
        if (first := first_with.setdefault(hash(result.values.tobytes()), at)) != at:
            say(f"{record.path}: the same scan as {dataset.records[first].path}")
    say(f"{usable:,} usable, {len(dataset) - usable:,} unusable")
    return 0 if usable == len(dataset) else BAD_INPUT


def landmarks(args: Namespace) -> int:
    """Print the four points."""
    with naming(args.scan):
        found = find_landmarks(read_scan(args.scan, args.units, args.intrinsics), args.units)
    points = dict(zip(LANDMARKS, found.astype(float).round(6).tolist(), strict=True))
    if args.json:
        say(json.dumps(points))
    else:
        for name, point in points.items():
            say(name, *(f"{value:.5g}" for value in point))
    return 0


def encode(args: Namespace) -> int:
    """Stream every scan's coefficients to a file. A scan that fails gets a row of NaN."""
    settings, dataset = chosen_settings(args), load_data(args, args.data, unlabelled=True)
    failed = 0

    def rows() -> Iterator[dict]:
        nonlocal failed
        for record, result in zip(dataset.records, _encoded(dataset, settings, args), strict=True):
            labels = {"paths": record.path, "subjects": record.subject}
            if isinstance(result, InputError):
                complain(result)
                failed += 1
            yield labels if isinstance(result, InputError) else labels | archive_row(result)
        if failed == len(dataset):
            raise InputError(f"{args.data}: no scan is usable, so nothing was written")

    save_coefficients(
        args.out, settings, failed_row(settings) | {"paths": "", "subjects": ""}, rows()
    )
    say(f"{args.out}: {counted(len(dataset) - failed, 'scan')} encoded, {failed:,} failed")
    return BAD_INPUT if failed else 0


def rebuild(args: Namespace) -> int:
    """Write the face that a scan's coefficients describe."""
    from shface.io.export import save_mesh  # only this command waits for trimesh

    settings = chosen_settings(args)
    with naming(args.scan):
        mesh = rebuilt(read_scan(args.scan, args.units, args.intrinsics), settings)
    save_mesh(mesh, args.out)
    say(f"{args.out}: rebuilt by the {args.preset} preset at Lmax {settings.lmax}")
    return 0


def inspect(args: Namespace) -> int:
    """Write the page, also for a scan in which no face is found."""
    from shface.experiment import inspection  # only this command waits for plotly

    found = inspection.inspect(read_scan(args.scan, args.units, args.intrinsics), args.out)
    if isinstance(found, InputError):
        complain(f"{args.scan}: {found}; {args.out} shows the scan")
        return BAD_INPUT
    say(f"{args.out}: {found.quality}")
    return 0


def _encoded(dataset: Dataset, settings: Settings, args: Namespace) -> Iterator:
    options = args.jobs, getattr(args, "scheduler", None), shows_progress()
    return (result for (result,) in run_tasks([vector_task(settings)], dataset.records, *options))


def _report_ignored(folder: Path, dataset: Dataset) -> None:
    used = {file for record in dataset.records for file in files_read(Path(record.path))}
    ignored = [
        str(file.relative_to(folder))
        for file in visible_files(folder)
        if file not in used and file.name.lower() != "manifest.csv"
    ]
    if ignored:
        more = ", ..." if len(ignored) > IGNORED_SHOWN else ""
        say(
            f"  {counted(len(ignored), 'file')} ignored: {', '.join(ignored[:IGNORED_SHOWN])}{more}"
        )
