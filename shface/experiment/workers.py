"""Where work runs: in this process, on the machine's cores, or on a Dask cluster."""

import io
import pickle
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any
from uuid import uuid4

import cloudpickle
import joblib
import numpy as np
from joblib.externals.loky import get_reusable_executor
from numpy.typing import NDArray

from shface.errors import InputError
from shface.runtime import one_thread

SCHEDULER_TIMEOUT_S = 10


@contextmanager
def one_thread_each(client: Any = None) -> Iterator[None]:
    """Send joblib's work to local processes, or to a Dask client."""
    local = {"backend": "loky", "inner_max_num_threads": 1}
    config = {"backend": "dask", "client": client} if client else local
    with joblib.parallel_config(**config), one_thread():
        yield


def dismiss_workers() -> None:
    """End the local processes, which would otherwise wait five minutes for more work."""
    get_reusable_executor(reuse=True).shutdown()


def connect(scheduler: str, stack: ExitStack) -> tuple[Any, int]:
    """A client of a Dask cluster, which closes with the stack, and the number of jobs it runs."""
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("`scheduler` needs Dask: install shface with its [dask] extra") from error
    try:
        client = stack.enter_context(Client(scheduler, timeout=SCHEDULER_TIMEOUT_S))
        client.wait_for_workers(1, timeout=SCHEDULER_TIMEOUT_S)
    except (OSError, ValueError) as error:
        raise InputError(f"{scheduler}: no Dask scheduler with a worker answers here") from error
    # With one job, joblib would stay in this process.
    return client, max(sum(client.nthreads().values()), 2)


@dataclass(frozen=True)
class Parcel:
    """Functions, packed once for all scans, and unpacked once by each worker."""

    content: NDArray = field(compare=False)
    label: str = field(default_factory=lambda: uuid4().hex)


def pack(functions: object) -> Parcel:
    """Pack functions with all that they use from notebooks and the user's own modules.

    A worker that imported such a module would miss what was reloaded or set in it since.
    """
    registered = cloudpickle.list_registry_pickle_by_value()
    own = [m for name, m in [*sys.modules.items()] if name not in registered and _is_own(name)]
    stream = io.BytesIO()
    with ExitStack() as stack:
        for module in own:
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            _Pickler(stream).dump(functions)
        except (pickle.PicklingError, TypeError, ValueError) as error:
            raise InputError(
                f"the function uses something that cannot be sent to a worker ({error}); "
                "make that inside the function, or set `jobs` to 1"
            ) from error
    return Parcel(np.frombuffer(stream.getvalue(), np.uint8))


@lru_cache(maxsize=1)
def unpack(parcel: Parcel) -> Any:
    """What was packed."""
    return pickle.loads(parcel.content.data)


def _is_own(name: str) -> bool:
    """Whether a module is a Python file that is neither installed nor part of shface."""
    spec = getattr(sys.modules.get(name), "__spec__", None)
    file, top = getattr(spec, "origin", None) or "", name.partition(".")[0]
    is_library = top == "shface" or top in sys.stdlib_module_names or "-packages" in file
    return file.endswith(".py") and getattr(spec, "name", "") == name and not is_library


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        # cloudpickle would send a memoised function by name, which a worker cannot look up.
        if isinstance(obj, type(unpack)) and (
            obj.__module__ == "__main__" or _is_own(obj.__module__)
        ):
            return cache, (obj.__wrapped__,)
        return super().reducer_override(obj)
