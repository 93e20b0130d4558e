"""Work over a data set: cached by content, resumable, and the same on any number of cores."""

import stat
from itertools import islice

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from shface import InputError, Settings, load
from shface.datasets.simulated import cohort
from shface.experiment import batch, cache
from shface.experiment.batch import encode_dataset, map_scans

CALLS = []


def total(scan, factor):
    CALLS.append(factor)
    return float(scan.xyz.sum() * factor)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SHFACE_CACHE_DIR", str(tmp_path / "cache"))
    CALLS.clear()
    (tmp_path / "scans" / "one").mkdir(parents=True)
    for value in (1, 2, 3):
        np.save(tmp_path / "scans" / "one" / f"{value}.npy", np.full((10, 10, 3), float(value)))
    return tmp_path / "scans"


def totals(folder, factor=1):
    return list(map_scans(total, load(folder).records, factor))


def test_only_what_changed_is_computed_again(folder, monkeypatch):
    assert totals(folder) == totals(folder) == [300, 600, 900] and len(CALLS) == 3
    np.save(folder / "one" / "2.npy", np.full((10, 10, 3), 5.0))
    assert totals(folder) == [300, 1500, 900] and len(CALLS) == 4
    assert totals(folder, 2) == [600, 3000, 1800] and len(CALLS) == 7
    monkeypatch.setattr(batch, "code_version", lambda: "another release")
    assert totals(folder) == [300, 1500, 900] and len(CALLS) == 10


def test_an_interrupted_run_resumes(folder, monkeypatch):
    monkeypatch.setattr(batch, "SCANS_PER_BLOCK_PER_JOB", 2)
    assert list(islice(map_scans(total, load(folder).records, 1, jobs=1), 1)) == [300]
    assert len(CALLS) == 2
    assert totals(folder) == [300, 600, 900] and len(CALLS) == 3


def test_a_bad_scan_is_named_and_the_rest_go_on(folder):
    (folder / "one" / "2.npy").write_bytes(b"")
    first, bad, last = totals(folder)
    assert (first, last) == (300, 900)
    assert isinstance(bad, InputError) and "2.npy" in str(bad)


def test_the_cache_is_private_and_clearing_it_spares_other_files(folder):
    totals(folder)
    (store,) = cache.cache_dir().iterdir()
    assert stat.S_IMODE(store.stat().st_mode) == 0o700
    (cache.cache_dir() / "notes.txt").touch()
    cache.clear()
    assert [path.name for path in cache.cache_dir().iterdir()] == ["notes.txt"]


def test_two_processes_give_what_one_does(monkeypatch):
    monkeypatch.setattr(batch, "FEWEST_FOR_WORKERS", 0)
    one, two = (encode_dataset(cohort(1), Settings(lmax=20), jobs=n, cache=False) for n in (1, 2))
    assert np.isfinite(one.values).all()
    assert_array_equal(one.values, two.values)
