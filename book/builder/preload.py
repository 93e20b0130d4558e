"""What most chapters would each spend seconds loading. The process that forks kernels runs it."""

import gc
import os
from contextlib import suppress
from importlib import import_module

MODULES = (
    *("book.bench", "book.definitions", "book.samples", "book.plots.faces", "book.plots.rates"),
    *("shface.matching.baselines", "shface.matching.sharing", "shface.matching.tuned"),
)

# A kernel would choose this, but only once it has started.
os.environ.setdefault("MPLBACKEND", "module://matplotlib_inline.backend_inline")
gc.disable()
with suppress(Exception):  # The chapter that needs it will report the fault.
    for name in MODULES:
        import_module(name)
    import_module("shface.plots.style").figure().to_json()
    import_module("numba.core.registry").cpu_target.target_context.refresh()
gc.freeze()
gc.enable()
