"""A wheel and a git URL each give a working command in an empty environment."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip"]
NOT_PULLED_IN = {"jupyter-book", "sphinx", "papermill", "ipykernel", "dask", "pytest"}


def run(folder, *command):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if "the requirement hatchling" in done.stderr and "CI" not in os.environ:
        pytest.skip("pip cannot reach a package index")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree's package as a commit, without whatever git is told to ignore."""
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    folder = tmp_path_factory.mktemp("repository")
    shutil.copytree(ROOT / "shface", folder / "shface")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    run(folder, "git", "init")
    run(folder, "git", "add", ".")
    author = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    run(folder, "git", *author, "commit", "--no-gpg-sign", "--no-verify", "-m", "The package")
    return folder


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_command_works(repository, tmp_path, source):
    requirement = f"git+{repository.as_uri()}"
    if source == "wheel":
        run(tmp_path, *PIP, "wheel", "--no-deps", repository)
        (requirement,) = tmp_path.glob("shface-*.whl")
    run(tmp_path, sys.executable, "-m", "venv", "--without-pip", "empty")
    pip = [*PIP, "--python", tmp_path / "empty" / "bin" / "python"]
    run(tmp_path, *pip, "install", "--no-compile", requirement)
    installed = json.loads(run(tmp_path, *pip, "list", "--format", "json"))
    assert NOT_PULLED_IN.isdisjoint(each["name"].lower().replace("_", "-") for each in installed)

    shface = tmp_path / "empty" / "bin" / "shface"
    run(tmp_path, shface, "simulate", "faces", "--people", "3")
    run(tmp_path, shface, "evaluate", "faces", "--out", "results")
    assert "T1,tuned,1," in (tmp_path / "results" / "cmc.csv").read_text()
    assert "Protocol T1" in (tmp_path / "results" / "report.html").read_text()
    run(tmp_path, shface, "enroll", "people.db", "faces/00001d01.abs.gz", "--name", "Ada")
    answer = run(tmp_path, shface, "identify", "people.db", "faces/00001d02.abs.gz", "--json")
    assert json.loads(answer)["match"] == "Ada"
    shutil.rmtree(tmp_path / "empty")
