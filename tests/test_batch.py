"""Work over a data set: cached by content, resumable, and the same on any number of cores."""

import importlib
import os
import stat
import struct
import threading
from itertools import islice

import numpy as np
import psutil
import pytest
from numpy.testing import assert_array_equal

from shface import InputError, Settings, encode, encode_dataset, load, map_scans
from shface.datasets.simulated import cohort
from shface.experiment import batch, cache
from shface.experiment.batch import Task, run_tasks
from shface.experiment.encoding import stacked, vector_task
from shface.experiment.workers import dismiss_workers
from shface.facemodel import fitted
from shface.thesis import MAPPINGS

CALLS = []


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SHFACE_CACHE_DIR", str(tmp_path / "cache"))
    CALLS.clear()
    (tmp_path / "scans" / "one").mkdir(parents=True)
    for value in (1, 2, 3):
        np.save(tmp_path / "scans" / "one" / f"{value}.npy", np.full((10, 10, 3), float(value)))
    return tmp_path / "scans"


def total(factor):
    def function(face):
        CALLS.append(factor)
        return float(face.scan.xyz.sum() * factor)

    return Task(function, f"total {factor}")


def totals(folder, factor=1):
    return [result for (result,) in run_tasks([total(factor)], load(folder).records)]


def test_only_what_changed_is_computed_again(folder, monkeypatch):
    assert totals(folder) == totals(folder) == [300, 600, 900] and len(CALLS) == 3
    np.save(folder / "one" / "2.npy", np.full((10, 10, 3), 5.0))
    assert totals(folder) == [300, 1500, 900] and len(CALLS) == 4
    both = list(run_tasks([total(1), total(2)], load(folder).records))
    assert both == [[300, 600], [1500, 3000], [900, 1800]] and len(CALLS) == 7
    monkeypatch.setattr(batch, "code_version", lambda: "another release")
    assert totals(folder) == [300, 1500, 900] and len(CALLS) == 10


def test_tasks_that_are_also_run_are_kept_for_later_and_run_once(folder):
    for _ in range(2):
        rows = run_tasks([total(1)], load(folder).records, also=[total(2), total(1)])
        assert list(rows) == [[300], [600], [900]] and CALLS == [1, 2] * 3
    assert totals(folder, 2) == [600, 1200, 1800] and len(CALLS) == 6


def test_an_interrupted_run_resumes(folder, monkeypatch):
    monkeypatch.setattr(batch, "SCANS_PER_BLOCK_PER_JOB", 2)
    assert list(islice(run_tasks([total(1)], load(folder).records, jobs=1), 1)) == [[300]]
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


@pytest.mark.parametrize("damage", ["garbage", "cut", "one number"])
def test_a_damaged_cache_is_mended(folder, damage):
    totals(folder)
    content = (database := cache.store_dir() / "cache.db").read_bytes()
    right, wrong = struct.pack(">d", 600), struct.pack(">d", 601)
    assert right in content
    changed = {
        "garbage": b"x" * 9999,
        "cut": content[:5000],
        "one number": content.replace(right, wrong),
    }
    database.write_bytes(changed[damage])
    assert totals(folder) == [300, 600, 900]
    CALLS.clear()
    assert totals(folder) == [300, 600, 900] and not CALLS


def test_a_cache_that_cannot_be_written_is_done_without(folder, monkeypatch):
    # Permissions would not stop a test that runs as root, but a file in the way does.
    monkeypatch.setenv("SHFACE_CACHE_DIR", str(folder / "one" / "1.npy" / "cache"))
    with pytest.warns(UserWarning, match="cannot be used") as warned:
        assert totals(folder) == [300, 600, 900]
    assert len(warned) == 1
    cache.clear()


def test_two_processes_give_what_one_does():
    def uncached(scan):
        return encode(scan, Settings(lmax=20))

    one, two = (encode_dataset(cohort(1), uncached, jobs=n) for n in (1, 2))
    assert np.isfinite(one.values).all()
    assert_array_equal(one.values, two.values)


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_function_gets_its_own_results_whatever_it_depends_on(folder, jobs):
    def scaled(factor):
        return lambda scan: [scan.xyz.mean() * factor * float((folder / "gain").read_text())]

    for factor, gain in [(1, 1), (2, 1), (2, 5)]:
        (folder / "gain").write_text(str(gain))
        values = encode_dataset(load(folder), scaled(factor), jobs=jobs).values
        assert_array_equal(values.ravel(), np.array([1, 2, 3]) * factor * gain)
    assert not cache.cache_dir().exists()


def test_two_mappings_of_one_name_get_their_own_results():
    def scaled(factor):
        return Settings(lmax=4, mapping=lambda *given: factor * MAPPINGS["full"](*given))

    plain = encode_dataset(cohort(1), Settings(lmax=4)).values
    for factor in (1, 2):
        assert_array_equal(encode_dataset(cohort(1), scaled(factor)).values, factor * plain)


def test_workers_see_a_users_module_as_it_is_now(folder, tmp_path, monkeypatch):
    (tmp_path / "my_idea.py").write_text(
        "import functools\nGAIN = 1\n"
        "@functools.cache\ndef gain(): return GAIN\n"
        "def feature(scan): return scan.xyz.mean() * gain()\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("my_idea")
    for gain in (1, 7):
        module.GAIN = gain
        assert list(map_scans(module.feature, load(folder).records, jobs=2)) == [
            gain,
            2 * gain,
            3 * gain,
        ]


def test_what_cannot_be_sent_to_a_worker_is_explained(folder):
    lock = threading.Lock()
    with pytest.raises(InputError, match="`jobs` to 1"):
        encode_dataset(load(folder), lambda scan: [lock.locked()], jobs=2)
    assert not encode_dataset(load(folder), lambda scan: [lock.locked()], jobs=1).values.any()


def test_a_function_may_change_its_scan_and_reuse_its_array(folder):
    reused = np.zeros(1)

    def spoiler(scan):
        reused[0], scan.xyz[:] = scan.xyz.mean(), 0
        return reused

    for encoded in stacked([vector_task(spoiler)] * 2, load(folder)):
        assert encoded.values.ravel().tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda scan: None, "must return real numbers; got NoneType"),
        (lambda scan: [1j], "must return real numbers"),
        (lambda scan: [], "must return real numbers"),
        (lambda scan: [1, np.nan], "no scan is usable.*returned NaN"),
        (lambda scan: np.ones(int(scan.xyz.mean())), "2.npy: gives 2 numbers, and earlier scans 1"),
    ],
)
def test_a_function_that_gives_no_vector_is_told_so(folder, function, cause):
    with pytest.raises(InputError, match=cause):
        encode_dataset(load(folder), function)


def test_a_fault_in_a_function_is_no_miss_and_names_the_scan(folder):
    with pytest.raises(ZeroDivisionError, match="2.npy"):
        encode_dataset(load(folder), lambda scan: 1 / int(scan.xyz.mean() - 2))


@pytest.mark.parametrize("landmarks", [True, False])
def test_several_settings_share_one_search_and_give_what_each_does_alone(
    folder, monkeypatch, landmarks
):
    dataset = cohort(2, landmarks=landmarks)
    dataset = type(dataset)("simulated", dataset.records[-2:])
    auto = Settings(lmax=9, landmarks="auto", landmark_jitter_mm=1)
    group = [Settings(lmax=9), auto, auto.replace(registration="icp"), Settings.preset("tuned")]
    alone = [[encode(r.load(), each).values for r in dataset.records] for each in group]
    find = fitted.find_face
    monkeypatch.setattr(fitted, "find_face", lambda *given: CALLS.append(1) or find(*given))
    together = stacked([vector_task(each) for each in group], dataset)
    assert len(CALLS) == 2
    for expected, encoded in zip(alone, together, strict=True):
        assert_array_equal(encoded.values, np.float32(expected))


@pytest.mark.parametrize(("preset", "highest"), [("thesis", 100), ("tuned", 48)])
def test_one_encoding_serves_every_lmax_on_its_grid(monkeypatch, preset, highest):
    dataset = cohort(1, seed=11)
    stacked([vector_task(Settings.preset(preset, lmax=5))], dataset)
    scan = dataset.records[0].load()
    monkeypatch.delattr(type(dataset.records[0]), "_sit")
    group = [Settings.preset(preset, lmax=lmax) for lmax in (highest, 20)]
    for settings, found in zip(group, stacked([*map(vector_task, group)], dataset), strict=True):
        np.testing.assert_allclose(found.values[0], encode(scan, settings).values, 1e-6, 1e-12)


def test_work_goes_on_after_the_workers_were_dismissed(folder):
    def process_ids():
        return set(map_scans(lambda _: os.getpid(), load(folder).records, jobs=2))

    before = process_ids()
    dismiss_workers()
    assert not any(map(psutil.pid_exists, before)) and process_ids().isdisjoint(before)
