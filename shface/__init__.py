"""3D face recognition with spherical harmonics."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Imported on first use, so that `shface --help` does not wait for NumPy and numba.
_HOMES = {
    "Coefficients": "sphere.coefficients",
    "Gallery": "gallery",
    "InputError": "errors",
    "Scan": "scan",
    "Settings": "settings",
    "encode": "pipeline",
    "evaluate": "experiment.run",
    "find_landmarks": "thesis.window",
    "load": "datasets.load",
    "read_scan": "io.read",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'shface' has no attribute {name!r}")
    return getattr(import_module(f"shface.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
