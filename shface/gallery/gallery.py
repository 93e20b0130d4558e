"""Enrol, identify, verify, remove."""

import sqlite3
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shface.datasets.dataset import Record
from shface.errors import InputError, naming
from shface.gallery.encoding import Encoding, Sample, is_same, new_parts, sample, stored_settings
from shface.gallery.store import DAMAGED, Store
from shface.io.archive import save_coefficients
from shface.matching.metric import Roster
from shface.scan import Scan
from shface.settings import DEFAULT_FAR
from shface.sphere.coefficients import Coefficients

CANDIDATES = 5
LONGEST_NAME = 200


class AlreadyEnrolled(InputError):
    """One scan cannot be two people."""


@dataclass(frozen=True)
class Candidate:
    """An enrolled person's `name`, and a `score`: higher is more alike."""

    name: str
    score: float


@dataclass(frozen=True)
class Identification:
    """The `match`, or None; the best few `candidates`; and the `threshold` a match must exceed."""

    match: str | None
    candidates: list[Candidate]
    threshold: float


@dataclass(frozen=True)
class Verification:
    """Whether a claim was `accepted`, which is also its truth value, and the claim's `score`."""

    accepted: bool
    score: float
    threshold: float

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
        self._loaded: tuple[object, list[str], Roster] | None = None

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
        """Add a scan of a person, durably. False means that this very scan was there already."""
        return self._add(self._sample(scan, units), check_name(name))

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
        samples = self._samples(records, units, jobs, progress)
        for record, name, found in zip(records, names, samples, strict=True):
            try:
                yield found if isinstance(found, InputError) else self._add(found, name)
            except AlreadyEnrolled as error:
                yield InputError(f"{record.path}: {error}")

    def identify(
        self, scan: Scan | Record, far: float = DEFAULT_FAR, units: str = "auto"
    ) -> Identification:
        """Who is this? `far` is the share of strangers that may be given a name."""
        return self.search(self._sample(scan, units).coefficients, far)

    def identify_all(
        self,
        records: Sequence[Record],
        far: float = DEFAULT_FAR,
        units: str = "auto",
        jobs: int | None = None,
        progress: bool = False,
    ) -> Iterator[Identification | InputError]:
        """Identify records in order. A scan that cannot be used yields its error."""
        self._prepared(far)  # refuses a bad rate or an empty gallery before any encoding
        for found in self._samples(records, units, jobs, progress):
            yield found if isinstance(found, InputError) else self.search(found.coefficients, far)

    def search(self, coefficients: ArrayLike, far: float = DEFAULT_FAR) -> Identification:
        """`identify` for coefficients in this gallery's own encoding, as `export` saves them."""
        names, roster, threshold = self._prepared(far)
        return _decide(
            names, self._scores(roster, Coefficients(np.asarray(coefficients)).values), threshold
        )

    def verify(
        self, scan: Scan | Record, name: str, far: float = DEFAULT_FAR, units: str = "auto"
    ) -> Verification:
        """Is this that person? Accepted exactly when `identify` would give that name."""
        name, (names, roster, threshold) = check_name(name), self._prepared(far)
        if name not in names:
            raise InputError(f"{self._store.path}: {_unknown(name)}")
        scores = self._scores(roster, self._sample(scan, units).coefficients)
        accepted = _decide(names, scores, threshold).match == name
        return Verification(accepted, float(scores[names.index(name)]), threshold)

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
        """Save every scan's `coefficients` and `subjects`, and the `settings`, as `.npz`."""
        with self._store.transaction() as db:
            joined = "FROM scans JOIN coefficients ON scan = id"
            (count,) = db.execute(f"SELECT count(*) {joined}").fetchone()
            rows = (
                (np.frombuffer(content, "<f4"), {"subjects": name})
                for name, content in db.execute(f"SELECT name, content {joined} ORDER BY id")
            )
            save_coefficients(Path(path), stored_settings(_parts(db)), count, rows)

    @cached_property
    def _encoding(self) -> Encoding:
        with self._store.transaction() as db:
            parts = _parts(db)
        with naming(self._store.path):
            return Encoding.from_parts(parts)

    def _sample(self, scan: Scan | Record, units: str) -> Sample:
        settings, template = self._encoding.settings.replace(units=units), self._encoding.template
        if isinstance(scan, Scan):
            return sample(scan, settings, template)
        with naming(scan.path):
            return sample(scan.load(), settings, template)

    def _samples(
        self, records: Sequence[Record], units: str, jobs: int | None, progress: bool
    ) -> Iterator[Sample | InputError]:
        arguments = self._encoding.settings.replace(units=units), self._encoding.template
        if len(records) == 1:  # the usual question need not wait for joblib to load
            try:
                return iter([self._sample(records[0], units)])
            except InputError as error:
                return iter([error])
        from shface.experiment.batch import map_scans

        return map_scans(sample, records, *arguments, jobs=jobs, progress=progress)

    def _add(self, found: Sample, name: str) -> bool:
        embedding = self._encoding.embed(found.coefficients)
        with self._store.transaction(write=True) as db:
            related = "SELECT name, digest, embedding FROM scans WHERE digest = ? OR name = ?"
            owners = {
                owner
                for owner, digest, other in db.execute(related, [found.digest, name])
                if digest == found.digest or is_same(np.frombuffer(other, "<f4"), embedding)
            }
            if not owners:
                row = [name, found.digest, embedding.tobytes()]
                scan = db.execute("INSERT INTO scans VALUES (NULL, ?, ?, ?)", row).lastrowid
                content = found.coefficients.tobytes()
                db.execute("INSERT INTO coefficients VALUES (?, ?)", [scan, content])
        if others := owners - {name}:
            raise AlreadyEnrolled(
                f"this scan is already enrolled as {others.pop()!r}; to rename, remove that person"
            )
        return not owners

    def _prepared(self, far: float) -> tuple[list[str], Roster, float]:
        if not 0 < far < 1:
            raise InputError(f"far must be a fraction between 0 and 1, such as 0.01; got {far}")
        names, roster = self._roster()
        return names, roster, float(roster.threshold(far))

    def _roster(self) -> tuple[list[str], Roster]:
        """Everybody's embeddings, read again only when the file has changed."""
        metric = self._encoding.metric
        with self._store.transaction() as db:
            revision, loaded = self._store.revision(), self._loaded
            if loaded is None or loaded[0] != revision:
                rows = db.execute("SELECT name, embedding FROM scans").fetchall()
                if not rows:
                    raise InputError("nobody is enrolled; enrol someone first")
                if len({len(embedding) for _, embedding in rows}) > 1:
                    raise InputError(DAMAGED)
                names: dict[str, int] = {}
                people = np.array([names.setdefault(name, len(names)) for name, _ in rows])
                embeddings = np.frombuffer(b"".join(blob for _, blob in rows), "<f4")
                roster = Roster(embeddings.reshape(len(rows), -1), people, metric)
                loaded = self._loaded = revision, list(names), roster
        return loaded[1:]

    def _scores(self, roster: Roster, coefficients: NDArray) -> NDArray:
        return roster.scores(self._encoding.embed(coefficients)[None])[0]


def check_name(name: str) -> str:
    """A name as it is stored: trimmed, and with each accented letter spelt one way."""
    name = unicodedata.normalize("NFC", name.strip())
    unprintable = any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name)
    if unprintable or not 0 < len(name) <= LONGEST_NAME:
        raise InputError(f"a name must be 1 to {LONGEST_NAME} printable characters; got {name!r}")
    return name


def _decide(names: list[str], scores: NDArray, threshold: float) -> Identification:
    best = np.argpartition(-scores, min(CANDIDATES, len(scores)) - 1)[:CANDIDATES]
    first, *others = candidates = [
        Candidate(names[at], float(scores[at])) for at in best[np.argsort(-scores[best])]
    ]
    is_clear = first.score > max([threshold, *(other.score for other in others)])
    return Identification(first.name if is_clear else None, candidates, threshold)


def _parts(db: sqlite3.Connection) -> dict[str, bytes]:
    return dict(db.execute("SELECT part, content FROM encoding"))


def _unknown(name: str) -> str:
    return f"nobody named {name!r} is enrolled; list the gallery's people to see who is"
