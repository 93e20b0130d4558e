"""The names in a gallery: which are allowed, and which stored one a spelling means."""

import sqlite3
import unicodedata
from collections.abc import Iterable

from shface.datasets.names import name_key
from shface.errors import InputError

LONGEST_NAME = 200


def check_name(name: str) -> str:
    """A name as it is stored: trimmed, and with each accented letter spelt one way."""
    name = unicodedata.normalize("NFC", name.strip())
    unprintable = any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name)
    if unprintable or len(name) > LONGEST_NAME or not name_key(name):
        raise InputError(f"a name must be 1 to {LONGEST_NAME} printable characters; got {name!r}")
    return name


def all_names(db: sqlite3.Connection) -> list[str]:
    return [name for (name,) in db.execute("SELECT DISTINCT name FROM scans")]


def spellings(stored: Iterable[str], name: str) -> list[str]:
    """The stored names that are this one. Release 0.1.0 could store several."""
    key = name_key(name)
    return sorted(each for each in stored if name_key(each) == key)


def stored_name(stored: Iterable[str], name: str) -> str | None:
    """The enrolled person whom a name means, if any. Among several, only an exact one counts."""
    found = spellings(stored, name := check_name(name))
    if name in found:
        return name
    if len(found) > 1:
        raise InputError(
            f"{name!r} could be {found[0]!r} or {found[1]!r}; choose one, or merge them"
        )
    return found[0] if found else None


def enrolled_name(db: sqlite3.Connection, name: str) -> str:
    """The same, for a person who must be there."""
    if (found := stored_name(all_names(db), name)) is None:
        raise InputError(
            f"nobody named {name!r} is enrolled; list the gallery's people to see who is"
        )
    return found
