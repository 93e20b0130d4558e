"""Labelled scans that are read only when asked for."""

import pickle
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
from xxhash import xxh3_128

from shface.errors import InputError
from shface.scan import Scan


@dataclass(frozen=True)
class Record(ABC):
    """One scan of one person. It can be sent to another process.

    `columns` holds whatever else its row of a manifest says, such as its `role` or pose.
    """

    path: str
    subject: str
    columns: dict[str, str] = field(default_factory=dict, kw_only=True, hash=False)

    @property
    def source(self) -> str:
        """Text that is the same for two records of one scan, however it is read or marked."""
        return self.path

    @abstractmethod
    def load(self) -> Scan:
        """Read or render the scan."""

    @abstractmethod
    def digest(self) -> str:
        """Text that changes whenever `load` would give something else."""


@dataclass(frozen=True)
class MemoryRecord(Record):
    """A scan that is already in memory."""

    scan: Scan

    @property
    def source(self) -> str:
        return xxh3_128(np.ascontiguousarray(self.scan.xyz).data).hexdigest()

    def load(self) -> Scan:
        return self.scan

    def digest(self) -> str:
        return xxh3_128(pickle.dumps(vars(self.scan))).hexdigest()


def column_name(heading: str) -> str:
    """A heading in lower case, with its words joined by underscores."""
    return "_".join(re.findall(r"[^\W_]+", heading.lower()))


@dataclass(frozen=True)
class Dataset:
    """Records, each person's in the order they were acquired.

    `kind` is `simulated`, `frgc`, `rap3df`, `rap3df-v2`,
    `bosphorus`, `manifest`, `folders` or `memory`.
    """

    kind: str
    records: tuple[Record, ...]

    @classmethod
    def from_scans(cls, scans: Iterable[Scan], subjects: Iterable[object]) -> Dataset:
        """Scans that are in memory, and whose each is. Their paths are their positions."""
        scans, names = list(scans), [str(subject) for subject in subjects]
        if len(scans) != len(names) or not all(isinstance(scan, Scan) for scan in scans):
            raise InputError(f"give one Scan for each of the {len(names)} subjects")
        paths = map(str, range(len(scans)))
        return cls("memory", tuple(map(MemoryRecord, paths, names, scans, strict=True)))

    def __len__(self) -> int:
        return len(self.records)

    @property
    def subjects(self) -> list[str]:
        """The person in each record."""
        return [record.subject for record in self.records]

    def column(self, name: str) -> list[str]:
        """Each record's `subject`, or its cell in another column of the manifest."""
        known = ["subject", *dict.fromkeys(key for r in self.records for key in r.columns)]
        if (key := column_name(name)) not in known:
            raise InputError(f"the data has no column {name!r}; it has {', '.join(known)}")
        return (
            [record.columns.get(key, "") for record in self.records]
            if key != "subject"
            else self.subjects
        )

    @property
    def has_roles(self) -> bool:
        """Whether a `role` column divides the scans into gallery and probes."""
        return any(record.columns.get("role") for record in self.records)

    def with_column(self, name: str, cells: Iterable[object]) -> Dataset:
        """A copy with a cell per record in this column, as if a manifest had it."""
        if len(texts := [str(cell) for cell in cells]) != len(self):
            raise InputError(f"{name} needs a cell for each of {len(self)} scans; got {len(texts)}")
        records = (
            replace(record, columns=record.columns | {column_name(name): text})
            for record, text in zip(self.records, texts, strict=True)
        )
        return replace(self, records=tuple(records))

    def first_people(self, count: int) -> Dataset:
        """All scans of the first `count` people."""
        kept = set(list(dict.fromkeys(self.subjects))[:count])
        return replace(self, records=tuple(r for r in self.records if r.subject in kept))
