"""Compiled code is kept wherever it can be, and runs where it cannot."""

import os
import subprocess
import sys

import numpy as np
import pytest

MODULE = """
from shface.runtime import compiled

@compiled()
def double(x):
    return 2 * x

print(double(21), sum(double.stats.cache_hits.values()))
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "module.py").write_text(MODULE)
    (tmp_path / "wall").touch()

    def run(home, cache):
        folders = {"HOME": home, "XDG_CACHE_HOME": home, "SHFACE_CACHE_DIR": cache}
        environment = os.environ | {name: str(tmp_path / to) for name, to in folders.items()}
        environment.pop("NUMBA_CACHE_DIR", None)
        command = [sys.executable, tmp_path / "module.py"]
        return subprocess.check_output(command, env=environment, text=True).split()

    return run


@pytest.mark.parametrize(
    "home, cache, hits",
    [("home", "wall/a", "1"), ("wall/a", "cache", "1"), ("wall/a", "wall/b", "0")],
)
def test_from_a_read_only_installation(run, tmp_path, home, cache, hits):
    # Permissions would not stop a test that runs as root, but a file in the way does.
    (tmp_path / "__pycache__").touch()
    assert [run(home, cache), run(home, cache)] == [["42", "0"], ["42", hits]]


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_damaged_compiled_code_is_made_again(run, tmp_path, pattern):
    run("home", "cache")
    (file,) = tmp_path.glob(f"__pycache__/{pattern}")
    file.write_bytes(file.read_bytes()[:40])
    assert [run("home", "cache"), run("home", "cache")] == [["42", "0"], ["42", "1"]]


def test_a_command_says_why_it_waits_the_first_time_only(tmp_path):
    np.save(tmp_path / "wall.npy", np.random.default_rng(0).random((200, 3)))
    command = [sys.executable, "-m", "shface", "landmarks", tmp_path / "wall.npy", "--units", "m"]
    options = {"env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, "capture_output": True}
    said = [subprocess.run(command, **options).stderr.count(b"compiling") for _ in range(2)]
    assert said == [1, 0]
