"""The owner-only, bounded store of results per scan. It is never a reason to fail."""

import io
import pickle
import shutil
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

import diskcache
import xxhash

from shface.runtime import cache_dir

SIZE_LIMIT_BYTES = 4 * 2**30
CHECKSUM_BYTES = 16
# What cannot change the result for one scan; editing it keeps the cache.
DOWNSTREAM = ("cli", "evaluation", "experiment", "gallery", "matching", "plots")
NUMERICAL_LIBRARIES = ("ducc0", "numba", "numpy", "scipy", "trimesh")


def store_dir() -> Path:
    """A folder of our own, so that `clear` is safe wherever SHFACE_CACHE_DIR points."""
    return cache_dir() / "scan-results"


class Store:
    """Results by key; the oldest make room for new ones.

    A store that fails is started afresh, and if that fails too, work goes on without it.
    """

    def __enter__(self) -> Self:
        self._disk: diskcache.Cache | None = None
        self._failures = 0
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    def get(self, key: str) -> Any:
        """The result, or None if it is missing or damaged."""
        kept = self._try(lambda disk: disk.get(key))
        if isinstance(kept, bytes):
            content = memoryview(kept)[CHECKSUM_BYTES:]
            if kept[:CHECKSUM_BYTES] == _checksum(key, content):
                return pickle.loads(content)
        return None

    def has(self, key: str) -> bool:
        return bool(self._try(lambda disk: key in disk))

    def put(self, key: str, result: Any) -> None:
        content = pickle.dumps(result, pickle.HIGHEST_PROTOCOL)
        content = _checksum(key, content) + content
        # What gets a file of its own goes as a stream: bytes would be written a line at a time.
        is_file = len(content) >= diskcache.DEFAULT_SETTINGS["disk_min_file_size"]
        self._try(
            lambda disk: disk.set(key, io.BytesIO(content) if is_file else content, read=is_file)
        )

    def _try(self, action: Callable[[diskcache.Cache], Any]) -> Any:
        while self._failures < 2:
            try:
                if self._disk is None:
                    self._disk = _opened()
                return action(self._disk)
            except Exception as error:  # a damaged store fails in any way at all
                self._close()
                self._failures += 1
                if self._failures == 1:
                    shutil.rmtree(store_dir(), ignore_errors=True)
                else:
                    problem = f"the scan cache in {cache_dir()} cannot be used ({error})"
                    warnings.warn(f"{problem}, so nothing is kept for next time", stacklevel=2)
        return None

    def _close(self) -> None:
        disk, self._disk = self._disk, None
        if disk is not None:
            disk.close()


def clear() -> None:
    """Delete every stored result. Raises `OSError` if some must stay."""
    with suppress(FileNotFoundError, NotADirectoryError):
        if any(store_dir().iterdir()):
            store_dir().chmod(0o700)
            shutil.rmtree(store_dir())


def _opened() -> diskcache.Cache:
    for folder in (cache_dir(), store_dir()):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Results are biometric data, and are pickled: nobody else may read or write them.
    store_dir().chmod(0o700)
    return diskcache.Cache(store_dir(), size_limit=SIZE_LIMIT_BYTES)


def _checksum(key: str, content: bytes | memoryview) -> bytes:
    return xxhash.xxh3_128_digest(content, seed=xxhash.xxh64_intdigest(ascii(key).encode()))


@cache
def code_version() -> str:
    """A digest of the source, assets and libraries that a scan's result depends on."""
    package = Path(__file__).parents[1]
    digest = xxhash.xxh3_128(repr([version(name) for name in NUMERICAL_LIBRARIES]).encode())
    for path in sorted([*package.rglob("*.py"), *package.rglob("*.npz")]):
        if path.relative_to(package).parts[0].removesuffix(".py") not in DOWNSTREAM:
            digest.update(path.read_bytes())
    return digest.hexdigest()
