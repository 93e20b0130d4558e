"""Enrol, identify, verify, remove."""

import sqlite3
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shface.datasets.dataset import Record
from shface.errors import InputError
from shface.gallery.admission import Refused, holders, objection
from shface.gallery.answers import Identification, Verification, decide
from shface.gallery.faces import SETTINGS, as_row, is_current, migrate, new_parts, stored_faces
from shface.gallery.index import Index
from shface.gallery.names import all_names, check_name, enrolled_name, spellings, stored_name
from shface.gallery.samples import Sample, Scans, best_quality, faces_of, sample, samples
from shface.gallery.store import ReadOnly, Store
from shface.io.archive import save_coefficients
from shface.pipeline import archive_row, failed_row
from shface.runtime import one_thread
from shface.scan import Scan
from shface.settings import DEFAULT_FAR, Units
from shface.sphere.coefficients import Coefficients
from shface.tuned.calibration import observed
from shface.tuned.observation import Observation
from shface.tuned.roster import threshold


class Gallery:
    """Enrolled people in one SQLite file. Threads and processes may use it at the same time.

    Parameters
    ----------
    path
        The gallery's file.
    create
        Make the file, for its owner only, if it is missing or empty.
    """

    def __init__(self, path: str | PathLike, create: bool = False) -> None:
        self._store = Store(Path(path), new_parts if create else None)
        self._loaded: tuple[object, Index] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of the file. Every change is already on disk."""
        self._store.close()

    def people(self) -> dict[str, int]:
        """The number of scans of each person."""
        with self._store.transaction() as db:
            return dict(db.execute("SELECT name, count(*) FROM scans GROUP BY name ORDER BY name"))

    def enroll(
        self, scan: Scan | Record, name: str, units: Units = "auto", force: bool = False
    ) -> bool:
        """Add a scan of a person, durably. False means that this very scan was there already.

        A scan that is too poor to enrol is refused, with a word on how to take a better one. So,
        unless by `force`, is one that clearly shows another person than the name says.
        """
        return self._add(sample(scan, units), check_name(name), force)

    def enroll_all(
        self,
        records: Sequence[Record],
        units: Units = "auto",
        jobs: int | None = None,
        progress: bool = False,
        force: bool = False,
    ) -> Iterator[bool | InputError]:
        """Enrol records under their subjects, yielding each outcome once it is on disk.

        A scan that cannot be enrolled yields its error. A fault of the gallery is raised.
        """
        names = [check_name(record.subject) for record in records]
        outcomes = samples(records, units, jobs, progress)
        for record, name, found in zip(records, names, outcomes, strict=True):
            try:
                yield found if isinstance(found, InputError) else self._add(found, name, force)
            except Refused as error:
                yield InputError(f"{record.path}: {error}")

    def identify(
        self, scan: Scans, far: float = DEFAULT_FAR, units: Units = "auto"
    ) -> Identification:
        """Who is this? `far` is the share of strangers that may be given a name.

        A list of scans is taken for one person, and gets one answer from all that are usable.
        """
        self._check_ready(far)
        return self.search(faces_of(scan, units), far)

    def identify_all(
        self,
        records: Sequence[Record],
        far: float = DEFAULT_FAR,
        units: Units = "auto",
        jobs: int | None = None,
        progress: bool = False,
    ) -> Iterator[Identification | InputError]:
        """Identify records in order. A scan that cannot be used yields its error."""
        self._check_ready(far)
        for found in samples(records, units, jobs, progress):
            yield found if isinstance(found, InputError) else self.search(found.face, far)

    def search(
        self, coefficients: Coefficients | ArrayLike | list[Observation], far: float = DEFAULT_FAR
    ) -> Identification:
        """`identify` for what `encode` gives, or a list of such. Bare coefficients, as in a row
        that `export` saves, are taken for those of a complete scan.
        """
        is_several = isinstance(coefficients, list) and all(
            isinstance(c, Coefficients) for c in coefficients
        )
        with one_thread():
            faces = [observed(each) for each in (coefficients if is_several else [coefficients])]  # type: ignore[union-attr, arg-type]
        return decide(*self._scores(faces), far, best_quality(faces))

    def verify(
        self, scan: Scans, name: str, far: float = DEFAULT_FAR, units: Units = "auto"
    ) -> Verification:
        """Is this that person? Accepted exactly when `identify` would give that name."""
        self._check_ready(far)
        with self._store.transaction() as db:
            name = enrolled_name(db, name)
        names, scores = self._scores(faces := faces_of(scan, units))
        found = decide(names, scores, far, best_quality(faces))
        score = float(dict(zip(names, scores, strict=True)).get(name, -np.inf))
        return Verification(found.match == name, score, found.threshold, found.quality)

    def rename(self, name: str, new_name: str) -> None:
        """Give a person another name or spelling, which nobody else may have."""
        with self._store.transaction(write=True) as db:
            name, new_name = enrolled_name(db, name), check_name(new_name)
            if taken := [each for each in spellings(all_names(db), new_name) if each != name]:
                raise InputError(
                    f"{taken[0]!r} is enrolled too; if they are one person, merge them"
                )
            db.execute("UPDATE scans SET name = ? WHERE name = ?", [new_name, name])
        self._store.scrub()

    def merge(self, *names: str, into: str) -> int:
        """Give these people's scans to another, who is the same person, and return their number."""
        with self._store.transaction(write=True) as db:
            into = enrolled_name(db, into)
            moves = [(into, name) for name in {enrolled_name(db, each) for each in names} - {into}]
            if not moves:
                raise InputError(f"{into!r} is one person already; name someone else to merge")
            count = db.executemany("UPDATE scans SET name = ? WHERE name = ?", moves).rowcount
        self._store.scrub()
        return count

    def remove(self, *names: str, clear_cache: bool = True) -> int:
        """Erase all that the file holds of these people, and return the number of their scans.

        If any name is unknown, nobody is removed. The scan cache does not know whose faces it
        holds, so all of it is emptied.
        """
        self._store.scrub(if_deleted=True)  # finishes a removal that was interrupted
        with self._store.transaction(write=True) as db:
            people = [[name] for name in {enrolled_name(db, each) for each in names}]
            count = db.executemany("DELETE FROM scans WHERE name = ?", people).rowcount
            if clear_cache:  # first, as once the names are gone this could not be run again
                _clear_cache()
        self._loaded = None
        self._store.scrub()
        return max(count, 0)

    def export(self, path: str | PathLike) -> None:
        """Save every scan's `coefficients`, `seen` and `subjects` as `.npz`, as `encode` does."""
        with self._store.transaction() as db:
            rows = ({**archive_row(face), "subjects": name} for _, name, face in stored_faces(db))
            save_coefficients(Path(path), SETTINGS, {**failed_row(SETTINGS), "subjects": ""}, rows)

    def _add(self, found: Sample, name: str, force: bool = False) -> bool:
        if fault := found.face.quality.fault:
            raise Refused(f"the scan is too poor to enrol: {fault}")
        with self._transaction(write=True) as db:
            embedding, *kept = as_row(found.face)
            migrate(db)
            index = self._index(db)
            name = stored_name(index.names, name) or name
            query = db.execute("SELECT name FROM scans WHERE digest = ?", [found.digest])
            exact, alike = [owner for (owner,) in query], holders(index, embedding)
            if name in exact + alike:
                return False
            if others := exact or ([] if force else alike):
                fault = (
                    f"this scan is already enrolled as {others[0]!r}; use that name, or rename them"
                )
            elif not force:
                fault = objection(index, found.face, name)
            if not fault:
                row = [name, found.digest, embedding]
                scan = db.execute("INSERT INTO scans VALUES (NULL, ?, ?, ?)", row).lastrowid
                db.execute("INSERT INTO coefficients VALUES (?, ?, ?)", [scan, *kept])
                self._loaded = None  # until the commit has succeeded
                index.add(name, embedding)
                revision = self._store.revision()
        if fault:
            raise Refused(fault)
        self._loaded = revision, index
        return True

    def _check_ready(self, far: float) -> None:
        """Refuse a bad rate or an empty gallery, before any scan is encoded."""
        threshold(far, people=1)
        with self._searching():
            pass

    def _scores(self, faces: Sequence[Observation]) -> tuple[list[str], NDArray]:
        with self._searching() as index:
            return index.names, index.scores(faces)

    @contextmanager
    def _searching(self) -> Iterator[Index]:
        """An earlier gallery is migrated first or, if it cannot be written, converted as read."""
        with self._store.transaction() as db:
            is_ready = self._loaded or is_current(db)
        if not is_ready:
            with suppress(ReadOnly), self._transaction(write=True) as db:
                migrate(db)
        with self._transaction() as db:
            if not (index := self._index(db)).names:
                raise InputError("nobody is enrolled; enrol someone first")
            yield index

    @contextmanager
    def _transaction(self, write: bool = False) -> Iterator[sqlite3.Connection]:
        with self._store.transaction(write) as db, one_thread():
            yield db

    def _index(self, db: sqlite3.Connection) -> Index:
        """Read again only when the file has changed."""
        is_current(db)  # a transaction sees other programs' changes only from its first read
        revision = self._store.revision()
        if not self._loaded or self._loaded[0] != revision:
            self._loaded = revision, Index(db)
        return self._loaded[1]


def _clear_cache() -> None:
    from shface.experiment import cache  # a search need not wait for it to load

    try:
        cache.clear()
    except OSError as error:
        problem = f"the scan cache may still hold their faces ({error.strerror})"
        warnings.warn(f"{problem}; delete {cache.store_dir()}", stacklevel=3)
