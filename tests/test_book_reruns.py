"""What one build keeps for the next, and what it may never pass on."""

import os
import socket
import subprocess
import sys
from dataclasses import replace
from urllib.request import urlopen

import nbformat
import pandas as pd
import pytest

from book import bench
from book.builder import changes, history, progress, site, stamps
from book.builder.chapters import DEFAULTS, ROOT, Run
from book.builder.shelf import KEPT_PER_CHAPTER, Shelf
from book.chapter import Chapter
from shface import Settings
from shface.datasets.simulated import cohort
from shface.experiment.cache import Store
from tests.test_book_builder import make

SIMULATED = {"data": "simulated", "scans": "s", "lmax": 200, "show_faces": False}
REAL = SIMULATED | {"data": "/scans", "scans": "r"}


def shelf(folder, stamp, put=False):
    found = Shelf(folder, {"data": stamp})
    if put:
        found.put(Run("data", nbformat.v4.new_notebook(metadata={"stamp": stamp})))
    return found


@pytest.mark.parametrize(
    ("kept", "wanted", "is_shown"),
    [
        (SIMULATED, SIMULATED | {"lmax": 30}, True),
        (SIMULATED, REAL, True),
        (REAL, REAL | {"lmax": 30}, True),
        (REAL, REAL | {"show_faces": True}, True),
        (REAL, SIMULATED, False),
        (REAL, REAL | {"scans": "other"}, False),
        (REAL | {"show_faces": True}, REAL, False),
    ],
)
def test_a_chapter_of_another_run_stands_in_unless_it_is_of_other_people(
    tmp_path, kept, wanted, is_shown
):
    shelf(tmp_path, kept, put=True)
    assert [run.stamp for run in shelf(tmp_path, wanted).runs()] == [kept] * is_shown


def test_tidying_keeps_the_latest_runs_but_no_faces_that_were_not_asked_for(tmp_path):
    kept = [shelf(tmp_path, SIMULATED | {"lmax": n}, put=True) for n in range(KEPT_PER_CHAPTER + 1)]
    for age, each in enumerate(kept):
        os.utime(each.path("data"), (1000 - age, 1000 - age))
    kept[0].tidy()
    assert [each.path("data").exists() for each in kept] == [True] * KEPT_PER_CHAPTER + [False]
    private = shelf(tmp_path, REAL | {"show_faces": True}, put=True)
    private.tidy()
    assert private.path("data").exists()
    kept[0].tidy()
    assert not private.path("data").exists()


def test_only_a_library_that_shface_computes_with_makes_a_chapter_stale(tmp_path, monkeypatch):
    before = stamps.stamps(DEFAULTS)
    monkeypatch.syspath_prepend(tmp_path)
    for name, is_stale in {"jupyterlab": False, "scipy": True}.items():
        (folder := tmp_path / f"{name}-99.dist-info").mkdir()
        (folder / "METADATA").write_text(f"Name: {name}\nVersion: 99\n")
        os.utime(tmp_path, (len(name), len(name)))  # or the folder's old listing is used
        assert (stamps.stamps(DEFAULTS) != before) == is_stale


def test_scores_are_kept_until_the_scans_the_settings_or_the_methods_change(tmp_path, monkeypatch):
    monkeypatch.setenv("SHFACE_CACHE_DIR", str(tmp_path))
    calls, evaluate = [], bench.evaluate
    monkeypatch.setattr(bench, "evaluate", lambda *a, **k: calls.append(1) or evaluate(*a, **k))

    def scored(seed=0, lmax=5, protocol="T1", method="sht-euc", name=str):
        people = bench.subset(cohort(3, seed), 3, 3)
        records = tuple(replace(r, subject=name(r.subject)) for r in people.records)
        scans = bench.Bench(Chapter(data="simulated"), replace(people, records=records))
        (trial,) = scans.evaluate(Settings(lmax=lmax), [protocol], [method]).trials.values()
        return trial.scores.tolist()

    assert scored() == scored() and len(calls) == 1
    for change in ({"seed": 1}, {"lmax": 6}, {"protocol": "T2"}, {"method": "psd-euc"}):
        assert scored(**change) != scored()
    scored(name="renamed {}".format)
    assert len(calls) == 6


def outcome(score=0.5, verdict="holds", **made):
    usual = {"Lmax": 200, "seed": 0, "data": "d", "code": "c", "audience": "any"}
    row = ("T2 rank-1", "SHT-EUC", score, score - 0.1, score + 0.1)
    verdicts = {"C1": "holds", "C24": verdict}
    return history.Outcome(
        usual | made, pd.DataFrame([row], columns=history.SCORE_COLUMNS), verdicts
    )


def test_a_run_is_compared_with_simulated_ones_and_with_those_of_its_own_scans(tmp_path):
    runs = [outcome(), outcome(Lmax=30), outcome(Lmax=40, audience="r"), outcome(audience="x")]
    for run in runs:
        history.keep(run, tmp_path)
    for stamp, expected in ((SIMULATED, {30}), (REAL, {30, 40})):
        earlier = history.earlier(runs[0], tmp_path, {"data": stamp})
        assert {run.made["Lmax"] for run in earlier} == expected


def test_the_page_of_changes_has_the_flips_and_the_intervals():
    earlier = [outcome(0.25, "fails", Lmax=30), outcome(verdict="not-enough-data", seed=1)]
    page = changes.substitutions(changes.named(outcome(), outcome(), earlier))
    same, flipped, unjudged = page["flips"].split("**Against")[1:]
    assert "2 claims that both judged, none" in same and "1 claims" in unjudged
    assert "1: Lmax 30" in flipped and "C24" in flipped and "**holds** here and fails" in flipped
    assert "0.25 (0.15 to 0.35)" in page["scores"] and "0.50 (0.40 to 0.60)" in page["scores"]


def test_a_swap_leaves_no_file_missing_at_any_step_and_none_of_the_old(tmp_path, monkeypatch):
    old, new = tmp_path / "old", tmp_path / "new"
    for folder, own in ((old, "gone.html"), (new, "deep/added.js")):
        for name in ("index.html", "a.css", site.STAMP, own):
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(folder.name)
    replace, seen = os.replace, []

    def watched(*paths):
        seen.append([(old / name).exists() for name in ("index.html", "a.css", site.STAMP)])
        replace(*paths)

    monkeypatch.setattr(os, "replace", watched)
    site.swap(new, old)
    assert seen == [[True, True, False]] * 4
    assert [path.read_text() for path in old.rglob("*.*")] == ["new"] * 4


def test_the_time_left_follows_the_pace_so_far(monkeypatch):
    monkeypatch.setattr(progress, "TYPICAL_S", {"a": 108, "b": 108})
    monkeypatch.setattr(progress.time, "monotonic", iter([0, 228, 228, 228 + 16]).__next__)
    running = progress.Progress(["a", "b"], kernels=1)
    running.start("a"), running.finish("a"), running.start("b")
    running.sections["b"] = "Crop"
    # At half speed b takes 216 s, of which 200 are left, and compiling adds 7.
    assert running.line() == "  1 of 2 done, about 3 min left: b (Crop)"


def test_cleaning_one_build_leaves_the_cache_of_the_others(tmp_path):
    with Store() as store:
        store.put("kept", 1)
    assert make("clean", f"OUT={tmp_path}").returncode == 0
    with Store() as store:
        assert store.get("kept") == 1


def test_serve_finds_a_free_port_and_the_home_folder(tmp_path):
    (tmp_path / "x" / "html").mkdir(parents=True)
    assert "no book in" in make("serve", "OUT=~/x", HOME=str(tmp_path)).stderr
    (tmp_path / "x" / "html" / "index.html").write_text("the book")
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        refused = make("serve", "OUT=~/x", f"PORT={port}", HOME=str(tmp_path))
        assert f"port {port} cannot be used" in refused.stderr and "Traceback" not in refused.stderr
        code = f"from book import serve; serve.USUAL_PORT = {port}; serve.main()"
        command = [sys.executable, "-c", code, "--out", tmp_path / "x"]
        with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert urlopen(server.stdout.readline().split()[4]).read() == b"the book"
            finally:
                server.kill()
