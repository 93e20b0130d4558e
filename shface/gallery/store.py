"""The gallery's SQLite file: its layout, its transactions and its failures."""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from shface.errors import InputError, naming

APPLICATION_ID = int.from_bytes(b"SHFG")
FORMAT_VERSION = 2
WAIT_SECONDS = 60
# Coefficients have a table of their own, so that a search reads only the embeddings.
SCHEMA = f"""
    PRAGMA application_id = {APPLICATION_ID};
    PRAGMA user_version = {FORMAT_VERSION};
    CREATE TABLE encoding (part TEXT PRIMARY KEY, content BLOB NOT NULL);
    CREATE TABLE scans (
        id INTEGER PRIMARY KEY,
        name TEXT NOT NULL,
        digest TEXT NOT NULL UNIQUE,
        embedding BLOB NOT NULL
    );
    CREATE INDEX scans_by_name ON scans (name);
    CREATE TABLE coefficients (
        scan INTEGER PRIMARY KEY REFERENCES scans ON DELETE CASCADE,
        content BLOB NOT NULL,
        seen BLOB
    )
"""
# The default rollback journal, unlike a write-ahead log, leaves no faces in a second file.
PRAGMAS = """
    PRAGMA synchronous = EXTRA;
    PRAGMA fullfsync = ON;
    PRAGMA secure_delete = ON;
    PRAGMA temp_store = MEMORY;
    PRAGMA foreign_keys = ON;
"""
NOT_A_GALLERY = "this is not a gallery, and was left untouched; name a gallery or a new file"
DAMAGED = "the gallery is damaged; restore a backup, or enrol again into a new file"
CAUSES = {
    sqlite3.SQLITE_NOTADB: NOT_A_GALLERY,
    sqlite3.SQLITE_BUSY: f"another program has held the gallery for {WAIT_SECONDS} s; try again",
    sqlite3.SQLITE_FULL: "the disk is full; free some space and run the command again",
    sqlite3.SQLITE_IOERR: "the disk failed or is full; free some space and run the command again",
    sqlite3.SQLITE_READONLY: "the gallery or its folder is read-only; check the permissions",
    sqlite3.SQLITE_CANTOPEN: "the gallery cannot be opened; check the path and the permissions",
}


class ReadOnly(InputError):
    """The file cannot be changed."""


class Store:
    """An open gallery file. Given `new_encoding`, it makes the file if that is missing or empty."""

    def __init__(self, path: Path, new_encoding: Callable[[], dict[str, bytes]] | None) -> None:
        self.path = path
        self._lock = threading.RLock()
        with self._explained():
            if new_encoding:
                path.parent.mkdir(parents=True, exist_ok=True)
                with suppress(FileExistsError):
                    path.touch(0o600, exist_ok=False)
            if not path.is_file():
                missing = "no such gallery; check the path, or enrol someone to make it"
                raise InputError(NOT_A_GALLERY if path.exists() else missing)
            self._db = sqlite3.connect(
                f"{path.absolute().as_uri()}?mode=rw",
                timeout=WAIT_SECONDS,
                uri=True,
                isolation_level=None,
                check_same_thread=False,
            )
            try:
                self._db.executescript(PRAGMAS)
                if new_encoding and not self._pragma("application_id"):
                    self._create_if_empty(new_encoding)
                self._check_format()
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        """Let go of the file."""
        self._db.close()

    @contextmanager
    def transaction(self, write: bool = False) -> Iterator[sqlite3.Connection]:
        """One consistent view, or changes that are all on disk when the block ends, or none."""
        with self._lock, self._explained(), self._db:
            self._db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield self._db

    def revision(self) -> tuple[int, int]:
        """A value that changes whenever this or any other program changes the file."""
        with self._lock, self._explained():
            return self._pragma("data_version"), self._db.total_changes

    def scrub(self, if_deleted: bool = False) -> None:
        """Rewrite the file: SQLite zeroes a deleted row, but not copies left by moving it."""
        with self._lock, self._explained():
            if not if_deleted or self._pragma("freelist_count"):
                self._db.execute("VACUUM")

    def _create_if_empty(self, new_encoding: Callable[[], dict[str, bytes]]) -> None:
        if self.path.stat().st_size:
            return
        parts = new_encoding()
        with self.transaction(write=True) as db:
            if self.path.stat().st_size:  # another writer was first
                return
            self.path.chmod(0o600)
            for statement in SCHEMA.split(";"):
                db.execute(statement)
            db.executemany("INSERT INTO encoding VALUES (?, ?)", parts.items())

    def _check_format(self) -> None:
        if self._pragma("application_id") != APPLICATION_ID:
            raise InputError(NOT_A_GALLERY)
        if (version := self._pragma("user_version")) > FORMAT_VERSION:
            raise InputError(f"the gallery has format {version}, too new to read; upgrade shface")

    def _pragma(self, name: str) -> int:
        return self._db.execute(f"PRAGMA {name}").fetchone()[0]

    @contextmanager
    def _explained(self) -> Iterator[None]:
        with naming(self.path):
            try:
                yield
            except sqlite3.ProgrammingError:
                raise
            except sqlite3.DatabaseError as error:
                code = getattr(error, "sqlite_errorcode", 0) & 0xFF
                kind = ReadOnly if code == sqlite3.SQLITE_READONLY else InputError
                raise kind(CAUSES.get(code, f"{DAMAGED} ({error})")) from error
            except OSError as error:
                raise InputError(f"{CAUSES[sqlite3.SQLITE_CANTOPEN]} ({error.strerror})") from error
