"""Enrol, identify, verify, remove."""

import sqlite3
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shface.datasets.dataset import Record
from shface.errors import InputError
from shface.gallery.faces import SETTINGS, as_row, is_current, migrate, new_parts, stored_faces
from shface.gallery.samples import Sample, Scans, best_quality, faces_of, sample, samples
from shface.gallery.store import DAMAGED, ReadOnly, Store
from shface.io.archive import save_coefficients
from shface.pipeline import archive_row, failed_row
from shface.scan import Scan
from shface.settings import DEFAULT_FAR
from shface.sphere.coefficients import Coefficients
from shface.tuned.observation import Observation, Quality, observed
from shface.tuned.roster import SKETCH_MODES, Enrolled, Roster, recall, sketch, threshold

# One scan in another unit or format gives a sketch within this share of its length.
ROUNDING = 0.03
CANDIDATES = 5
LONGEST_NAME = 200


class Refused(InputError):
    """A scan that must not be enrolled, through no fault of the gallery."""


class _Loaded(NamedTuple):
    revision: object
    names: list[str]
    roster: Roster
    enrolled: Callable[[int], Enrolled]


@dataclass(frozen=True)
class Candidate:
    """An enrolled person's `name`, and a `score`: higher is more alike."""

    name: str
    score: float


@dataclass(frozen=True)
class Identification:
    """The `match`, or None; the best few `candidates`; and the `threshold` a match must exceed.

    `quality` is the probe's, and says whether there were other faces.
    """

    match: str | None
    candidates: list[Candidate]
    threshold: float
    quality: Quality


@dataclass(frozen=True)
class Verification:
    """Whether a claim was `accepted`, which is also its truth value, and the claim's `score`."""

    accepted: bool
    score: float
    threshold: float
    quality: Quality

    def __bool__(self) -> bool:
        return self.accepted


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
        self._loaded: _Loaded | None = None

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

    def enroll(self, scan: Scan | Record, name: str, units: str = "auto") -> bool:
        """Add a scan of a person, durably. False means that this very scan was there already.

        A scan that is too poor to enrol is refused, with a word on how to take a better one.
        """
        return self._add(sample(scan, units), check_name(name))

    def enroll_all(
        self,
        records: Sequence[Record],
        units: str = "auto",
        jobs: int | None = None,
        progress: bool = False,
    ) -> Iterator[bool | InputError]:
        """Enrol records under their subjects, yielding each outcome once it is on disk.

        A scan that cannot be enrolled yields its error. A fault of the gallery is raised.
        """
        names = [check_name(record.subject) for record in records]
        outcomes = samples(records, units, jobs, progress)
        for record, name, found in zip(records, names, outcomes, strict=True):
            try:
                yield found if isinstance(found, InputError) else self._add(found, name)
            except Refused as error:
                yield InputError(f"{record.path}: {error}")

    def identify(
        self, scan: Scans, far: float = DEFAULT_FAR, units: str = "auto"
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
        units: str = "auto",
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
        faces = [observed(each) for each in (coefficients if is_several else [coefficients])]  # type: ignore[union-attr, arg-type]
        return _decide(*self._scores(faces), far, best_quality(faces))

    def verify(
        self, scan: Scans, name: str, far: float = DEFAULT_FAR, units: str = "auto"
    ) -> Verification:
        """Is this that person? Accepted exactly when `identify` would give that name."""
        self._check_ready(far)
        if (name := check_name(name)) not in self.people():
            raise InputError(f"{self._store.path}: {_unknown(name)}")
        names, scores = self._scores(faces := faces_of(scan, units))
        found = _decide(names, scores, far, best_quality(faces))
        score = float(dict(zip(names, scores, strict=True)).get(name, -np.inf))
        return Verification(found.match == name, score, found.threshold, found.quality)

    def remove(self, *names: str) -> int:
        """Erase all that the file holds of these people, and return the number of their scans.

        If any name is unknown, nobody is removed.
        """
        self._store.scrub(if_deleted=True)  # finishes a removal that was interrupted
        count = 0
        with self._store.transaction(write=True) as db:
            for name in dict.fromkeys(map(check_name, names)):
                if not (scans := db.execute("DELETE FROM scans WHERE name = ?", [name]).rowcount):
                    raise InputError(_unknown(name))
                count += scans
        self._loaded = None
        self._store.scrub()
        return count

    def export(self, path: str | PathLike) -> None:
        """Save every scan's `coefficients`, `seen` and `subjects` as `.npz`, as `encode` does."""
        with self._store.transaction() as db:
            rows = ({**archive_row(face), "subjects": name} for _, name, face in stored_faces(db))
            save_coefficients(Path(path), SETTINGS, {**failed_row(SETTINGS), "subjects": ""}, rows)

    def _add(self, found: Sample, name: str) -> bool:
        if fault := found.face.quality.fault:
            raise Refused(f"the scan is too poor to enrol: {fault}")
        embedding, *kept = as_row(found.face)
        with self._store.transaction(write=True) as db:
            migrate(db)
            related = "SELECT name, digest, embedding FROM scans WHERE digest = ? OR name = ?"
            owners = {
                owner
                for owner, digest, other in db.execute(related, [found.digest, name])
                if digest == found.digest or _is_same(other, embedding)
            }
            if not owners:
                row = [name, found.digest, embedding]
                scan = db.execute("INSERT INTO scans VALUES (NULL, ?, ?, ?)", row).lastrowid
                db.execute("INSERT INTO coefficients VALUES (?, ?, ?)", [scan, *kept])
        if others := owners - {name}:
            raise Refused(
                f"this scan is already enrolled as {others.pop()!r}; to rename, remove that person"
            )
        return not owners

    def _check_ready(self, far: float) -> None:
        """Refuse a bad rate or an empty gallery, before any scan is encoded."""
        threshold(far, people=1)
        self._upgrade()
        with self._store.transaction() as db:
            self._load(db)

    def _upgrade(self) -> None:
        """Migrate an earlier gallery. One that cannot be written is converted as it is read."""
        with self._store.transaction() as db:
            if self._loaded or is_current(db):
                return
        with suppress(ReadOnly), self._store.transaction(write=True) as db:
            migrate(db)

    def _scores(self, faces: Sequence[Observation]) -> tuple[list[str], NDArray]:
        self._upgrade()
        with self._store.transaction() as db:
            loaded = self._load(db)
            return loaded.names, loaded.roster.scores(faces, loaded.enrolled)

    def _load(self, db: sqlite3.Connection) -> _Loaded:
        """Everybody's sketches, read again only when the file has changed."""
        is_ready, revision = is_current(db), self._store.revision()
        if self._loaded and self._loaded.revision == revision:
            return self._loaded
        if is_ready:
            rows = db.execute("SELECT name, embedding FROM scans").fetchall()
        else:
            rows = [(name, sketch(face).tobytes()) for _, name, face in stored_faces(db)]
        if not rows:
            raise InputError("nobody is enrolled; enrol someone first")
        if any(len(embedding) != 4 * SKETCH_MODES for _, embedding in rows):
            raise InputError(DAMAGED)
        numbers: dict[str, int] = {}
        people = np.array([numbers.setdefault(name, len(numbers)) for name, _ in rows])
        sketches = np.frombuffer(b"".join(blob for _, blob in rows), "<f4").reshape(len(rows), -1)
        names = list(numbers)
        enrolled = recall(lambda n: [face for *_, face in stored_faces(db, names[n])])
        self._loaded = _Loaded(revision, names, Roster(sketches, people), enrolled)
        return self._loaded


def check_name(name: str) -> str:
    """A name as it is stored: trimmed, and with each accented letter spelt one way."""
    name = unicodedata.normalize("NFC", name.strip())
    unprintable = any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name)
    if unprintable or not 0 < len(name) <= LONGEST_NAME:
        raise InputError(f"a name must be 1 to {LONGEST_NAME} printable characters; got {name!r}")
    return name


def _decide(names: list[str], scores: NDArray, far: float, quality: Quality) -> Identification:
    least = threshold(far, len(names))
    best = np.argpartition(-scores, min(CANDIDATES, len(scores)) - 1)[:CANDIDATES]
    first, *others = candidates = [
        Candidate(names[at], float(scores[at])) for at in best[np.argsort(-scores[best])]
    ]
    is_clear = first.score > max([least, *(other.score for other in others)])
    return Identification(first.name if is_clear else None, candidates, least, quality)


def _is_same(stored: bytes, fresh: bytes) -> bool:
    first, second = (np.frombuffer(each, "<f4") for each in (stored, fresh))
    return bool(np.linalg.norm(first - second) <= ROUNDING * np.linalg.norm(first))


def _unknown(name: str) -> str:
    return f"nobody named {name!r} is enrolled; list the gallery's people to see who is"
