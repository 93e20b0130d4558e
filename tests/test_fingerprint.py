"""A chapter's cached measurement must change with anything that could change its result."""

import sys
from types import ModuleType

import pytest

from book.chapter import Chapter
from book.fingerprint import fingerprint

CELL = """
import numpy as np
from functools import partial
lmax = 3
def inner(x, power=2):
    return x**power * lmax
def outer(scan):
    return [inner(np.float32(n)) for n in (1, 2)]
"""


def defined(monkeypatch, cell):
    monkeypatch.setitem(sys.modules, "__main__", notebook := ModuleType("__main__"))
    exec(cell, vars(notebook))
    return notebook.outer


@pytest.mark.parametrize(
    ("old", "new"), [("= 3", "= 4"), ("=2", "=3"), ("* l", "+ l"), ("(1,", "(0,"), ("32", "64")]
)
def test_an_edit_to_a_helper_or_a_global_is_noticed(monkeypatch, old, new):
    cells = CELL, "\n\nother = 1" + CELL, CELL.replace(old, new)
    first, moved, edited = (fingerprint(defined(monkeypatch, cell)) for cell in cells)
    assert first == moved != edited and first and edited


@pytest.mark.parametrize(
    "value", ["partial(inner)", "__import__('tests.savers').savers", "(n for n in [1])"]
)
def test_what_cannot_be_told_is_not_cached(monkeypatch, value):
    assert fingerprint(defined(monkeypatch, f"{CELL}\nlmax = {value}")) == ""


def test_a_kept_measurement_reads_no_scan_again_unless_an_argument_changes(monkeypatch):
    chapter = Chapter(data="simulated", people=1)
    records, rows = chapter.dataset.records[:1], lambda scan, times: times * len(scan.xyz)
    assert chapter.measure(rows, records, 2, keep=True) == [960]
    assert chapter.measure(rows, records, 3, keep=True) == [1440]
    monkeypatch.delattr(type(records[0]), "_sit")
    assert chapter.measure(rows, records, 2, keep=True) == [960]
    with pytest.raises(AttributeError):
        chapter.measure(rows, records, 2)
