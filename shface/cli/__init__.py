"""The `shface` command. A command's module is imported only once its arguments are parsed."""

import atexit
import gc
import os
import signal
import sys
import warnings
from collections.abc import Callable, Sequence
from pkgutil import resolve_name

from shface.cli.console import BAD_INPUT, complain
from shface.cli.parser import make_parser
from shface.errors import InputError

COMPILING = "compiling for this processor; that takes some seconds, and is kept for next time"


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    args = make_parser().parse_args(argv)
    if not args.run.startswith("evaluate"):  # only scoring has matrices large enough to share out
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Unwinding, rather than dying, removes half-written files and stops the workers.
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: complain(f"warning: {message}")
            load = _load_as_program if argv is None else resolve_name
            return load(f"shface.cli.{args.run}")(args)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (InputError, OSError) as error:
        complain(error)
        return BAD_INPUT
    except KeyboardInterrupt:
        complain("interrupted; what was finished is kept")
        return 130
    finally:
        signal.signal(signal.SIGTERM, before)


def _load_as_program(command: str) -> Callable[..., int]:
    """Import a command, with the changes that only suit a process of its own."""
    # Libraries make many objects and no garbage: searching them is a fifth of a short run.
    gc.disable()
    function = resolve_name(command)
    gc.freeze()
    gc.enable()
    atexit.register(gc.freeze)
    if runtime := sys.modules.get("shface.runtime"):
        runtime.COMPILE_LISTENERS.append(lambda: complain(COMPILING))
    return function
