"""Whose scan is whose, from how a folder is laid out."""

import re
from pathlib import Path

from shface.datasets.files import subfolder
from shface.errors import InputError

Labelled = list[tuple[str, Path]]

FRGC_NAME = re.compile(r"(\d+)d(\d+)\.abs(\.gz)?", re.IGNORECASE)
BOSPHORUS_NAME = re.compile(r"(bs\d+)_(.+)\.bnt", re.IGNORECASE)
RAP3DF_NAME = "k1_box_xyz_depth.data"


def label(folder: Path, files: list[Path]) -> tuple[str, Labelled]:
    """The kind of layout, and each scan's person, with a person's scans in order."""
    for kind, layout in LAYOUTS.items():
        if labelled := layout(folder, files):
            return kind, labelled
    return "folders", []


def _rap3df(folder: Path, files: list[Path]) -> Labelled:
    """`<person>/k1_box_xyz_depth.data` comes first, then `<person>/tests/*`."""
    if not any(file.name.lower() == RAP3DF_NAME for file in files):
        return []
    found = []
    for file in files:
        if file.name.lower().endswith(RAP3DF_NAME):
            is_later = file.parent.name.lower() == "tests"
            found.append((file.absolute().parents[is_later].name, is_later, file))
    return [(person, file) for person, _, file in sorted(found)]


def _frgc(folder: Path, files: list[Path]) -> Labelled:
    """`<person>d<number>.abs`, in the order of the numbers."""
    found = [(m[1], int(m[2]), f) for f in files if (m := FRGC_NAME.fullmatch(f.name))]
    return _unless_filed_by_person(folder, files, found)


def _bosphorus(folder: Path, files: list[Path]) -> Labelled:
    """`bs<person>_<kind>.bnt`, with the neutral scans first."""
    named = [(m, f) for f in files if (m := BOSPHORUS_NAME.fullmatch(f.name))]
    found = [(m[1].lower(), int(not m[2].upper().startswith("N_N")), f) for m, f in named]
    return _unless_filed_by_person(folder, files, found)


def _unless_filed_by_person(
    folder: Path, files: list[Path], found: list[tuple[str, int, Path]]
) -> Labelled:
    """Trust the names of files, unless the user has sorted them into named people's folders."""
    places = {(subfolder(folder, file), person) for person, _, file in found}
    subfolders = {place for place, _ in places}
    is_renamed = any(place.lower() != person for place, person in places)
    is_filed = "" not in subfolders and len(subfolders) == len(places) and is_renamed
    if is_filed or 2 * len(found) <= len(files):
        return []
    return [(person, file) for person, _, file in sorted(found)]


def _folder_per_person(folder: Path, files: list[Path]) -> Labelled:
    """`<person>/**`, in the order of the files' names."""
    labelled = [(person, file) for file in files if (person := subfolder(folder, file))]
    people = {person for person, _ in labelled}
    if len(people) == 1 and len({file.parent for _, file in labelled}) > 1:
        raise InputError(
            f"{folder}: its only subfolder, {people.pop()}, has subfolders of its own; if those "
            "are people give that folder, and if it is one person use a manifest"
        )
    return labelled


LAYOUTS = {"rap3df": _rap3df, "frgc": _frgc, "bosphorus": _bosphorus, "folders": _folder_per_person}
