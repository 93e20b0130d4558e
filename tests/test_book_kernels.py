"""Kernels that are forked from one process behave as those that start afresh."""

import json
import subprocess
import sys
import time

import nbformat
import psutil
import pytest

from book.builder.chapters import ROOT

RUN = """
import pathlib, sys
from book.builder import runner, shelf
runner.NOTEBOOKS = folder = pathlib.Path(sys.argv[1])
runner.declared = lambda *_: {}
names = sys.argv[2:]
runner.run_chapters(names, {}, shelf.Shelf(folder, dict.fromkeys(names, {})), lambda: None)
"""
WITH_WORKERS = """
import json, os, joblib, shface.runtime
seen = hasattr(shface.runtime, "left_behind")
shface.runtime.left_behind = True
workers = joblib.Parallel(2)(joblib.delayed(os.getpid)() for _ in range(4))
with open({log!r}, "a") as file:
    print(json.dumps([seen, os.getpid(), os.getppid(), *workers]), file=file)
"""


def builder(folder, **sources):
    for name, source in sources.items():
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)])
        notebook.metadata.kernelspec = {"name": "python3", "display_name": "", "language": "python"}
        nbformat.write(notebook, folder / f"{name}.ipynb")
    command = [sys.executable, "-c", RUN, folder, *sources]
    return subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, text=True)


def assert_all_end(process_ids):
    def is_running(process_id):
        try:
            return psutil.Process(process_id).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    for _ in range(600):
        if not any(map(is_running, process_ids)):
            return
        time.sleep(0.1)
    pytest.fail(f"still running: {[*filter(is_running, process_ids)]}")


def test_chapters_share_nothing_and_leave_no_process(tmp_path):
    source = WITH_WORKERS.format(log=str(log := tmp_path / "log"))
    with builder(tmp_path, a=source, b=source, c=source) as run:
        assert run.wait() == 0, run.stderr.read()
    rows = [json.loads(line) for line in log.read_text().splitlines()]
    assert [row[0] for row in rows] == [False] * 3 and len({row[1] for row in rows}) == 3
    assert_all_end([process for row in rows for process in row[1:]])


def test_a_kernel_that_dies_is_reported(tmp_path):
    with builder(tmp_path, a="import os; os.kill(os.getpid(), 9)") as run:
        assert "a: its kernel died" in run.stderr.read()


def test_a_kernel_ends_with_a_builder_that_is_killed(tmp_path):
    source = f"""import multiprocessing, os, pathlib, time
pathlib.Path({str(tmp_path / "kernel")!r}).write_text(str(os.getpid()))
os.kill(multiprocessing.parent_process().pid, 9)
time.sleep(600)"""
    with builder(tmp_path, a=source) as run:
        assert run.wait() == -9
    assert_all_end([int((tmp_path / "kernel").read_text())])
