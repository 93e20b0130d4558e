"""Whose scan is whose, from how a folder is laid out."""

import re
from pathlib import Path

from shface.datasets.files import subfolder
from shface.datasets.names import name_key
from shface.errors import InputError

Labelled = list[tuple[str, Path]]

FRGC_NAME = re.compile(r"(\d+)d(\d+)\.abs(\.gz)?", re.IGNORECASE)
BOSPHORUS_NAME = re.compile(r"(bs\d+)_(.+)\.bnt", re.IGNORECASE)
# Folders that divide the scans into sets, and stand above the people. Enrolled sets come first.
SETS = {
    role: re.compile(rf"({names})([ _-]?(set|data|scans))?[ _-]?\d*", re.IGNORECASE)
    for role, names in {
        "gallery": "train(ing)?|gallery|enroll?(ed|ment)?|references?",
        "": "(session|sitting|visit|day|batch|fold|split)(?=[ _-]?\\d)",
        "probe": "test(ing)?|val(id(ation)?)?|dev|eval(uation)?|probes?|quer(y|ies)",
    }.items()
}
RAP3DF_NAME = "k1_box_xyz_depth.data"


def label(folder: Path, files: list[Path]) -> tuple[str, Labelled]:
    """The kind of layout, and each scan's person, with a person's scans in order."""
    for kind, layout in LAYOUTS.items():
        if labelled := layout(folder, files):
            return kind, labelled
    return "folders", []


def set_roles(folder: Path, labelled: Labelled) -> list[str]:
    """Each scan's role, if sets such as `train` and `test` give one to all, and share people."""
    sets = _sets(folder, [file for _, file in labelled])
    roles = [sets.get(subfolder(folder, file), "") for _, file in labelled]
    people: dict[str, set[str]] = {role: set() for role in SETS}
    for (person, _), role in zip(labelled, roles, strict=True):
        people[role].add(name_key(person))
    return roles if not people[""] and people["gallery"] & people["probe"] else []


def _sets(folder: Path, files: list[Path]) -> dict[str, str]:
    """The role of each subfolder, if most are named as sets are; else nothing."""
    names = {subfolder(folder, file) for file in files} - {""}
    found = {name: role for name in names for role in SETS if SETS[role].fullmatch(name)}
    return dict.fromkeys(names, "") | found if 2 * len(found) > max(len(names), 2) else {}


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
    """`<person>/**` or `<set>/<person>/**`, in the order of the sets and of the files' names."""
    if sets := _sets(folder, files):
        tops = {
            file: file.relative_to(folder).parts[0] for file in files if subfolder(folder, file)
        }
        order = sorted(tops, key=lambda file: [*SETS].index(sets[subfolder(folder, file)]))
        return [(name, file) for file in order if (name := subfolder(folder / tops[file], file))]
    labelled = [(person, file) for file in files if (person := subfolder(folder, file))]
    people = {person for person, _ in labelled}
    if len(people) == 1 and len({file.parent for _, file in labelled}) > 1:
        raise InputError(
            f"{folder}: its only subfolder, {people.pop()}, has subfolders of its own; if those "
            "are people give that folder, and if it is one person use a manifest"
        )
    return labelled


LAYOUTS = {"rap3df": _rap3df, "frgc": _frgc, "bosphorus": _bosphorus, "folders": _folder_per_person}
