"""Functions on the sphere, and their harmonics. Nothing here knows of faces."""

from shface.sphere.coefficients import degrees_and_orders, fold, psd
from shface.sphere.transform import Grid, analyse, grid, synthesise

__all__ = ["Grid", "analyse", "degrees_and_orders", "fold", "grid", "psd", "synthesise"]
