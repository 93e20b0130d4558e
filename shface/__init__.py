"""3D face recognition with spherical harmonics."""

import lazy_loader

__version__ = "0.1.0"

# The stub lists the public names. Each is imported on first use, so `shface --help` is immediate.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
