"""From the name of a data set to its records."""

import warnings
from dataclasses import replace
from os import PathLike
from pathlib import Path

from shface.datasets.dataset import Dataset
from shface.datasets.files import FileRecord, scan_files
from shface.datasets.folders import label, set_roles
from shface.datasets.names import name_key
from shface.datasets.rap3df_v2 import find_index, read_index
from shface.errors import InputError
from shface.io.read import ReadOptions, advice_on, format_of, reading
from shface.settings import Units


def load(
    data: str | PathLike,
    seed: int = 0,
    people: int | None = None,
    *,
    units: Units = "auto",
    intrinsics: str | None = None,
    unlabelled: bool = False,
) -> Dataset:
    """List the scans of a data set, without reading them.

    Parameters
    ----------
    data
        `simulated`; a manifest; or a folder that holds `manifest.csv`, is laid out as FRGC,
        RAP3DF V1 or V2 or Bosphorus, or has a subfolder per person.
    seed
        Seed of the simulated cohort.
    people
        Keep only so many people.
    units, intrinsics
        As for `read_scan`.
    unlabelled
        Also accept one scan, or a plain folder of them. Their subject is the empty string.
    """
    if people is not None and people < 1:
        raise InputError(f"people must be at least 1; got {people}")
    if data == "simulated":
        if (units, intrinsics) not in (("auto", None), ("mm", None)):
            raise InputError("simulated scans are points in mm; leave out `units` and `intrinsics`")
        from shface.datasets.simulated import cohort

        return cohort(seed=seed) if people is None else cohort(people, seed)
    if not str(data):
        raise InputError("the data set's name is empty; give a folder, a manifest or `simulated`")
    with reading(data):
        dataset = _from_disk(Path(data).expanduser(), ReadOptions(units, intrinsics), unlabelled)
    dataset = _spelt_one_way(dataset)
    if intrinsics and {"image", "array"}.isdisjoint(
        format_of(Path(r.path)) for r in dataset.records
    ):
        warnings.warn(f"{data}: has no depth image, so `intrinsics` is not used", stacklevel=2)
    return dataset if people is None else dataset.first_people(people)


def _spelt_one_way(dataset: Dataset) -> Dataset:
    """Each person's name as it was first spelt."""
    first: dict[str, str] = {}
    names = {name: first.setdefault(name_key(name), name) for name in dataset.subjects}
    if changed := [name for name in names if names[name] != name]:
        warnings.warn(
            f"{changed[0]!r} and {names[changed[0]]!r} are taken for one person", stacklevel=3
        )
    records = (replace(record, subject=names[record.subject]) for record in dataset.records)
    return replace(dataset, records=tuple(records)) if changed else dataset


def _from_disk(path: Path, options: ReadOptions, unlabelled: bool) -> Dataset:
    if not path.exists():
        raise InputError("no such file or folder; give a folder, a manifest or `simulated`")
    if path.is_dir():
        path = next((file for file in path.iterdir() if file.name.lower() == "manifest.csv"), path)
    if path.is_dir() and (index := find_index(path)):
        return Dataset("rap3df-v2", tuple(read_index(index, options)))
    if path.is_dir():
        files = scan_files(path)
        kind, labelled = label(path, files)
    elif format_of(path):
        kind, labelled, files = "folders", [], [path]
    elif advice := advice_on(path):
        raise InputError(advice)
    else:
        from shface.datasets.manifest import read_manifest  # one scan need not wait for Babel

        return Dataset("manifest", tuple(read_manifest(path, options)))
    if not (labelled or unlabelled):
        raise InputError(
            "nothing says whose scans these are; make a subfolder per person, or a manifest"
        )
    pairs = labelled or [("", file) for file in files]
    dataset = Dataset(kind, tuple(FileRecord(str(file), person, options) for person, file in pairs))
    roles = set_roles(path, labelled) if kind == "folders" else []
    return dataset.with_column("role", roles) if roles else dataset
