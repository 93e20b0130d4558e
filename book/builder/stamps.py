"""What a chapter's result depends on, and so whether it has to run again."""

import hashlib
from collections.abc import Iterable
from importlib.metadata import requires, version
from pathlib import Path
from typing import Any

import papermill
from packaging.requirements import Requirement

from book.builder.chapters import BOOK, DEFAULTS, NOTEBOOKS, ROOT, chapter_names
from book.definitions import sources
from shface.datasets.load import load
from shface.errors import InputError

Stamp = dict[str, Any]


def digest(files: Iterable[Path], *texts: object) -> str:
    """A short text that changes with the content of any file, or with any of `texts`."""
    total = hashlib.sha256(repr(texts).encode())
    for path in sorted(files):
        if path.is_file() and "__pycache__" not in path.parts:
            total.update(path.read_bytes())
    return total.hexdigest()[:16]


def versions() -> dict[str, str]:
    """Of shface and the libraries that it computes with, and of nothing else that is installed."""
    needed = (Requirement(text) for text in requires("shface") or [])
    return {name: version(name) for name in ["shface", *(r.name for r in needed if not r.marker)]}


def stamps(parameters: dict[str, Any]) -> dict[str, Stamp]:
    """For each chapter: its parameters, and digests of its notebook, the code and the scans."""
    dataset = load(parameters["data"], seed=parameters["seed"], people=parameters["people"])
    scans = digest([], [(r.subject, r.digest(), r.columns) for r in dataset.records])
    files = [*BOOK.glob("*.py"), BOOK / "claims.csv", ROOT / "data" / "readings.csv"]
    for tree in (ROOT / "shface", BOOK / "plots", ROOT / "data" / "thesis"):
        files += tree.rglob("*")
    code, found = digest(files, versions()), {}
    for name in chapter_names():
        stamp = declared(name, parameters) | {"code": code, "notebook": digest(sources(name))}
        stamp.pop("scheduler", None)  # Where the work is done does not change its result.
        found[name] = stamp | ({"scans": scans} if "data" in stamp else {})
    return found


def declared(name: str, parameters: dict[str, Any]) -> dict[str, Any]:
    """The parameters that a notebook takes. Papermill would only warn of a misspelt one."""
    taken = papermill.inspect_notebook(NOTEBOOKS / f"{name}.ipynb")
    if unknown := set(taken) - set(DEFAULTS):
        raise InputError(f"{name}.ipynb: parameter {min(unknown)!r} is none of {list(DEFAULTS)}")
    return {key: parameters[key] for key in taken}


def audience(stamp: Stamp) -> str:
    """Which builds may use a run: `any`, or only those of the same real scans, shown alike."""
    if stamp.get("data", "simulated") == "simulated":
        return "any"
    return stamp["scans"] + ".private" * bool(stamp.get("show_faces"))


def audiences(wanted: Iterable[Stamp]) -> set[str]:
    """All that a build with these stamps belongs to."""
    own = set(map(audience, wanted))
    return {"any", *own, *(name.removesuffix(".private") for name in own)}
