"""A text that changes with whatever a notebook's function computes from."""

import dis
import pickle
import sys
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import joblib
import pandas as pd
import sklearn

from shface.experiment.cache import code_version

ROOT = Path(__file__).parents[1]


class Unknowable(Exception):
    """It rests on a file of the reader's own, or on something that cannot be hashed."""


def fingerprint(*parts: Any) -> str:
    """Of functions and values: their code, every global that it names, and the project's source.

    Empty if that cannot be told. It knows nothing of files, clocks or chance.
    """
    try:
        return joblib.hash([_project(), _described(parts, set())])
    except Exception:  # pickling fails in any way at all
        return ""


def _described(value: Any, seen: set[FunctionType]) -> Any:
    if isinstance(value, list | tuple):
        return [_described(each, seen) for each in value]
    if isinstance(value, Mapping):
        return _described([*value.items()], seen)
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, _described(value.co_consts, seen)
    if isinstance(value, ModuleType):
        if not _is_versioned(value.__name__):
            raise Unknowable
        return value.__name__
    if _is_versioned(getattr(value, "__module__", type(value).__module__)):
        if b"__main__" in pickle.dumps(value):  # it holds a notebook's function, by name alone
            raise Unknowable
        return value
    if not isinstance(value, FunctionType):
        raise Unknowable
    if value in seen:
        return value.__name__
    seen.add(value)
    named = {n: value.__globals__[n] for n in _names(value.__code__) if n in value.__globals__}
    cells = [cell.cell_contents for cell in value.__closure__ or ()]
    defaults = value.__defaults__, value.__kwdefaults__
    return _described([value.__name__, value.__code__, named, cells, defaults], seen)


def _names(code: CodeType) -> list[str]:
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    own = (each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL")
    return [*own, *(name for each in inner for name in _names(each))]


def _is_versioned(module: str) -> bool:
    top, file = module.partition(".")[0], getattr(sys.modules.get(module), "__file__", "") or ""
    if module == "__main__":
        return False
    return top in ("shface", "book", *sys.stdlib_module_names) or "-packages" in file


@cache
def _project() -> str:
    files = sorted([*ROOT.glob("book/*.py"), *ROOT.glob("shface/**/*.py")])
    return joblib.hash(
        [
            code_version(),
            pd.__version__,
            sklearn.__version__,
            *(path.read_bytes() for path in files),
        ]
    )
