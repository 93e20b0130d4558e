"""Stored faces in today's encoding, whichever release stored them."""

import json
import sqlite3
from collections.abc import Iterator
from functools import cache

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_128_hexdigest

from shface import __version__
from shface.errors import InputError
from shface.facemodel.template import ASSETS, Template, builtin_template
from shface.gallery.store import DAMAGED, FORMAT_VERSION
from shface.pipeline import COARSEST_GRID_DEGREE
from shface.settings import Settings
from shface.sphere.transform import analyse, grid
from shface.tuned.calibration import observed
from shface.tuned.mapping import map_residual
from shface.tuned.observation import Observation
from shface.tuned.roster import SKETCH_VERSION, sketch

SETTINGS = Settings.preset("tuned")
# Windows that differ by this much move a face by under 0.1 mm.
SAME_WINDOW = 0.005


@cache
def new_parts() -> dict[str, bytes]:
    """The rows of the table `encoding`. `model` changes with whatever a sketch depends on."""
    template, prior = ((ASSETS / name).read_bytes() for name in ("template.npz", "prior.npz"))
    return {
        "release": __version__.encode(),
        "settings": json.dumps(SETTINGS.to_dict()).encode(),
        "template": template,
        "model": xxh3_128_hexdigest(template + prior, seed=SKETCH_VERSION).encode(),
    }


def is_current(db: sqlite3.Connection) -> bool:
    """Whether the stored coefficients and sketches can be used as they are."""
    return _part(db, "model") == new_parts()["model"]


def stored_faces(
    db: sqlite3.Connection, name: str | None = None
) -> Iterator[tuple[int, str, Observation]]:
    """The id, name and face of every scan, or of one person's."""
    offset = 0 if is_current(db) else _offset(_part(db, "template"))
    query = "SELECT id, name, coefficients.* FROM scans JOIN coefficients ON scan = id"
    rows = (
        db.execute(f"{query} ORDER BY id")
        if name is None
        else db.execute(f"{query} WHERE name = ?", [name])
    )
    for number, owner, _, content, *seen in rows:
        if len(content) != 4 * (SETTINGS.lmax + 1) ** 2:
            raise InputError(DAMAGED)
        values = np.frombuffer(content, "<f4") + offset
        # Format 1 kept no record of what a scan saw.
        yield (
            number,
            owner,
            observed(Observation(values, np.frombuffer(seen[0], "<f2")) if any(seen) else values),
        )


def as_row(face: Observation) -> tuple[bytes, bytes, bytes]:
    """The sketch, coefficients and `seen` of a face, as they are stored."""
    return (
        sketch(face).tobytes(),
        face.values.astype("<f4").tobytes(),
        face.seen.astype("<f2").tobytes(),
    )


def migrate(db: sqlite3.Connection) -> None:
    """Within one transaction, store every face again in today's format and encoding."""
    if is_current(db):  # another program was first
        return
    if db.execute("PRAGMA user_version").fetchone()[0] == 1:
        db.execute("ALTER TABLE coefficients ADD COLUMN seen BLOB")
    db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    for number, _, face in list(stored_faces(db)):
        embedding, *kept = as_row(face)
        db.execute("UPDATE scans SET embedding = ? WHERE id = ?", [embedding, number])
        db.execute("UPDATE coefficients SET content = ?, seen = ? WHERE scan = ?", [*kept, number])
    db.execute("DELETE FROM encoding")
    db.executemany("INSERT INTO encoding VALUES (?, ?)", new_parts().items())


@cache
def _offset(content: bytes) -> NDArray:
    """What turns departures from a stored template's face into departures from today's."""
    today = builtin_template()
    try:
        stored = Template.from_bytes(content)
        change_mm = today.window * (stored.radius_mm - today.radius_mm)
    except Exception as error:  # a damaged file fails in any way at all
        raise InputError(DAMAGED) from error
    if abs(stored.window - today.window).max() > SAME_WINDOW:
        raise InputError("the gallery has a template of another outline; use the code that made it")
    change = map_residual(change_mm, grid(COARSEST_GRID_DEGREE))
    return analyse(change, SETTINGS.lmax).values.astype("<f4")


def _part(db: sqlite3.Connection, name: str) -> bytes:
    return (db.execute("SELECT content FROM encoding WHERE part = ?", [name]).fetchone() or [b""])[
        0
    ]
