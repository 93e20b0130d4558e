"""A gallery's people in memory, ready for a search."""

import sqlite3
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from shface.errors import InputError
from shface.gallery.faces import is_current, stored_faces
from shface.gallery.store import DAMAGED
from shface.tuned.observation import Observation
from shface.tuned.roster import SKETCH_MODES, Roster, recall, sketch


class Index:
    """Everybody's `names`, and each scan's sketch and owner. Use it within a transaction."""

    def __init__(self, db: sqlite3.Connection) -> None:
        if is_current(db):
            rows = db.execute("SELECT name, embedding FROM scans").fetchall()
        else:
            rows = [(name, sketch(face).tobytes()) for _, name, face in stored_faces(db)]
        if any(len(embedding) != 4 * SKETCH_MODES for _, embedding in rows):
            raise InputError(DAMAGED)
        numbers: dict[str, int] = {}
        self.owners = np.array([numbers.setdefault(name, len(numbers)) for name, _ in rows], int)
        self.sketches = np.frombuffer(b"".join(row[1] for row in rows), "<f4").reshape(
            -1, SKETCH_MODES
        )
        self.names, self._db = list(numbers), db
        self._enrolled = recall(lambda person: self.faces_of(self.names[person]))

    def add(self, name: str, embedding: bytes) -> None:
        """Take in a scan that was just stored, which is far quicker than reading all again."""
        if name not in self.names:
            self.names = [*self.names, name]  # another thread may still hold the old list
        self.owners = np.append(self.owners, self.names.index(name))
        self.sketches = np.vstack([self.sketches, np.frombuffer(embedding, "<f4")])
        self._enrolled = recall(lambda person: self.faces_of(self.names[person]))
        vars(self).pop("_roster", None)

    def faces_of(self, name: str) -> list[Observation]:
        return [face for *_, face in stored_faces(self._db, name)]

    def scores(self, faces: Sequence[Observation]) -> NDArray:
        """A score for each of the `names`."""
        return self._roster.scores(faces, self._enrolled)

    @cached_property
    def _roster(self) -> Roster:
        return Roster(self.sketches, self.owners)
