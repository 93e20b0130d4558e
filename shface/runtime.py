"""How numerical code runs: compiled once and kept where that is possible, and on one thread."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import platformdirs
from numba import config, njit
from numba.core.caching import FunctionCache
from numba.extending import register_jitable
from threadpoolctl import ThreadpoolController

# Each is called once, when code is first about to be compiled.
COMPILE_LISTENERS: list[Callable[[], None]] = []


def cache_dir() -> Path:
    """The user's cache folder for shface, unless SHFACE_CACHE_DIR names another."""
    return Path(os.environ.get("SHFACE_CACHE_DIR") or platformdirs.user_cache_dir("shface"))


def compiled(**options: Any) -> Callable[[Callable], Callable]:
    """`numba.njit` with a cache. numba's own `cache=True` fails if that is damaged or read-only."""
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}

    def compile_on_first_call(function: Callable) -> Callable:
        dispatcher, usual = njit(**options)(function), config.CACHE_DIR  # type: ignore[attr-defined]
        # numba tries the installation and then the home folder, or first a folder that is named.
        for folder in (usual, str(cache_dir() / "compiled")):
            config.CACHE_DIR = folder  # type: ignore[attr-defined]
            with suppress(RuntimeError):
                dispatcher._cache = _ForgivingCache(function)
                break
        config.CACHE_DIR = usual  # type: ignore[attr-defined]
        return dispatcher

    return compile_on_first_call


# For a function that makes no array. numba then counts no references, which can take most of a
# loop's time, and compiles sooner.
in_place = partial(compiled, _nrt=False)
# For a helper that only compiled functions call. It takes on their `fastmath`.
inlined = register_jitable(forceinline=True, error_model="numpy", _nrt=False)


class _ForgivingCache(FunctionCache):
    def load_overload(self, *args: Any) -> Any:
        try:
            found = super().load_overload(*args)
        except Exception:  # a damaged file fails in any way at all
            with suppress(OSError):
                self.flush()
            found = None
        while found is None and COMPILE_LISTENERS:
            COMPILE_LISTENERS.pop()()
        return found

    def save_overload(self, *args: Any) -> None:
        with suppress(Exception):
            super().save_overload(*args)


def one_thread() -> AbstractContextManager:
    """Our matrices are too small to share out, and threads would sum them in another order."""
    return _libraries().limit(limits=1)


@cache
def _libraries() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (only libraries that are loaded can be found)

    return ThreadpoolController()
