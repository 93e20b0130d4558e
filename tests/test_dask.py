"""On a real scheduler with two workers on loopback, results equal the local run's."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import shface
from book.claims import CLAIMS
from shface.cli import main
from tests.test_book_builder import make

distributed = pytest.importorskip("distributed")
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def wait_until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.02)
    pytest.fail("the cluster did not get there in two minutes")


def tasks_done(client):
    """The number of tasks that each worker has finished, by its process id."""
    counts = client.run(lambda dask_worker: (os.getpid(), dask_worker.state.executed_count))
    return dict(counts.values())


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A client of the scheduler, and the worker processes, which run in a folder of their own."""
    folder = tmp_path_factory.mktemp("cluster")
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
            process = stack.enter_context(subprocess.Popen(command, cwd=folder))
            stack.callback(process.kill)
            return process

        file = folder / "scheduler.json"
        start("scheduler", "--port", "0", "--scheduler-file", file)
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        options = ["--nthreads", "1", "--no-nanny", "--local-directory", folder]
        workers = [start("worker", address, *options) for _ in range(2)]
        client = stack.enter_context(distributed.Client(address, set_as_default=False))
        client.wait_for_workers(2, timeout=120)
        yield client, workers


@pytest.fixture(scope="module")
def faces(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faces")
    assert main(["simulate", str(folder), "--people", "8"]) == 0
    return folder


def in_a_cold_cache(folder, monkeypatch):
    monkeypatch.setenv("SHFACE_CACHE_DIR", str(folder))


def test_evaluate_on_the_cluster_equals_the_local_run(cluster, faces, tmp_path, monkeypatch):
    client, _ = cluster
    monkeypatch.chdir(faces)
    for name, option in [("local", []), ("dask", ["--scheduler", client.scheduler.address])]:
        in_a_cold_cache(tmp_path / f"{name} cache", monkeypatch)
        assert main(["evaluate", ".", "--out", str(tmp_path / name), *option]) == 0
    assert min(tasks_done(client).values()) > 0
    for table in ("cmc.csv", "verification.csv", "failures.csv"):
        assert (tmp_path / "dask" / table).read_text() == (tmp_path / "local" / table).read_text()


def test_closures_and_mappings_run_on_the_cluster(cluster, faces):
    client, _ = cluster
    data, before = shface.load(faces, people=2), sum(tasks_done(client).values())

    def rows(step):
        return lambda scan: shface.depth_image(scan)[::step]

    flat = shface.Settings(lmax=9, mapping=lambda radius, *_: np.nan_to_num(radius, nan=12))
    ideas = {"half": rows(2), "third": rows(3), "flat": flat}
    local, remote = (
        shface.evaluate(data, ideas, ["T1"], ["nearest"], scheduler=address)
        for address in (None, client.scheduler.address)
    )
    assert sum(tasks_done(client).values()) > before
    for key, trial in local.trials.items():
        assert_array_equal(remote.trials[key].scores, trial.scores)


def test_make_builds_the_book_from_an_frgc_layout_on_the_cluster(cluster, faces, tmp_path):
    client, _ = cluster
    scans = shutil.copytree(faces, tmp_path / "frgc" / "Spring2003range")
    (scans / "manifest.csv").unlink()
    before, out = sum(tasks_done(client).values()), tmp_path / "book"
    variables = {"DATA": scans.parent, "SCHEDULER": client.scheduler.address, "OUT": out}
    made = make("reproduce", "LMAX=10", "PEOPLE=4", *(f"{k}={v}" for k, v in variables.items()))
    assert made.returncode == 0, made.stderr
    assert sum(tasks_done(client).values()) > before
    assert "scans in the FRGC layout" in (out / "html" / "index.html").read_text("utf-8")
    claims = pd.read_csv(out / "results" / "claims.csv").set_index("id")
    assert claims.index.tolist() == list(CLAIMS)
    assert set(claims.loc["C37":, "verdict"]) == {"needs-frgc"}
    assert "of 4 people are not FRGC v1" in claims.loc["C38", "measured"]


def test_encode_survives_a_worker_killed_midway(cluster, faces, tmp_path, monkeypatch):
    client, (victim, _) = cluster
    in_a_cold_cache(tmp_path / "local cache", monkeypatch)
    assert main(["encode", str(faces), "--out", str(tmp_path / "local.npz")]) == 0

    in_a_cold_cache(tmp_path / "dask cache", monkeypatch)
    before = tasks_done(client)[victim.pid]
    arguments = ["--out", tmp_path / "dask.npz", "--scheduler", client.scheduler.address]
    with subprocess.Popen([sys.executable, "-m", "shface", "encode", faces, *arguments]) as run:
        wait_until(lambda: tasks_done(client)[victim.pid] > before or run.poll() is not None)
        victim.kill()
        assert not (tmp_path / "dask.npz").exists(), "the run was over before the worker died"
    assert run.returncode == 0
    with np.load(tmp_path / "local.npz") as local, np.load(tmp_path / "dask.npz") as remote:
        assert np.isfinite(local["coefficients"]).all()
        assert_array_equal(remote["coefficients"], local["coefficients"])
