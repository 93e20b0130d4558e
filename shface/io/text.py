"""Text files, as people save them."""

from codecs import BOM_UTF8
from pathlib import Path

from charset_normalizer import from_bytes

from shface.errors import InputError
from shface.io.limits import MAX_TEXT_BYTES, check_file


def read_text(path: Path) -> str:
    """Decode a manifest, a landmark file or camera intrinsics."""
    check_file(path, MAX_TEXT_BYTES)
    encodings = ["utf_8", "utf_16", "cp1252"]
    text = from_bytes(path.read_bytes(), cp_isolation=encodings, threshold=1).best()
    if text is None:
        raise InputError("this is not a text file; save it as plain text in UTF-8")
    return str(text)


def plain_lines(content: bytes) -> bytes:
    """Text of numbers with no byte-order mark, and with one way to end a line."""
    return content.removeprefix(BOM_UTF8).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
