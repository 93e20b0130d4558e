"""The owner-only, bounded store of results per scan."""

import os
import shutil
from functools import cache
from importlib.metadata import version
from pathlib import Path

import diskcache
import platformdirs
import xxhash

SIZE_LIMIT_BYTES = 4 * 2**30
# What cannot change the result for one scan; editing it keeps the cache.
DOWNSTREAM = ("cli", "evaluation", "experiment", "gallery", "matching", "plots")
NUMERICAL_LIBRARIES = ("ducc0", "numba", "numpy", "scipy", "trimesh")


def cache_dir() -> Path:
    """The user's cache folder for shface, unless SHFACE_CACHE_DIR names another."""
    return Path(os.environ.get("SHFACE_CACHE_DIR") or platformdirs.user_cache_dir("shface"))


def _store_dir() -> Path:
    # A folder of our own, so that `clear` is safe wherever SHFACE_CACHE_DIR points.
    return cache_dir() / "scan-results"


def open_cache() -> diskcache.Cache:
    """The store. The oldest results make room for new ones."""
    for folder in (cache_dir(), _store_dir()):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Results are biometric data, and are pickled: nobody else may read or write them.
    _store_dir().chmod(0o700)
    return diskcache.Cache(_store_dir(), size_limit=SIZE_LIMIT_BYTES)


def clear() -> None:
    """Delete every stored result."""
    if _store_dir().exists():
        shutil.rmtree(_store_dir())


@cache
def code_version() -> str:
    """A digest of the source, assets and libraries that a scan's result depends on."""
    package = Path(__file__).parents[1]
    digest = xxhash.xxh3_128(repr([version(name) for name in NUMERICAL_LIBRARIES]).encode())
    for path in sorted([*package.rglob("*.py"), *package.rglob("*.npz")]):
        if path.relative_to(package).parts[0].removesuffix(".py") not in DOWNSTREAM:
            digest.update(path.read_bytes())
    return digest.hexdigest()
