"""Computed results as words, for sentences that must stay true whatever the numbers."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from shface.evaluation.bootstrap import Estimate


def compared(lead: Estimate) -> str:
    """A paired difference in words: "A is ... B"."""
    if lead.low > 0:
        return "ahead of"
    return "behind" if lead.high < 0 else "not distinguishable from"


def listed(words: Iterable[object], none: str = "none") -> str:
    """Words joined as in a sentence."""
    *others, last = [*map(str, words)] or [none]
    return f"{', '.join(others)} and {last}" if others else last


def highest(values: Mapping[Any, float]) -> str:
    """The name with the highest value, or all that share it."""
    top = np.nanmax([*dict(values).values()])
    return listed(name for name, value in values.items() if np.isclose(value, top, 1e-9, 0))
