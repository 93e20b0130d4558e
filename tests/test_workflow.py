"""The GitHub workflow: it is valid, and its steps are those that `.ci/run` really runs."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from book.builder.chapters import ROOT

WORKFLOW = ROOT / ".github" / "workflows" / "book.yml"
STEPS = yaml.safe_load(WORKFLOW.read_text())["jobs"]["build"]["steps"]


def test_actionlint_accepts_it():
    if not (actionlint := shutil.which("actionlint")):
        pytest.skip("actionlint is not installed")
    done = subprocess.run([actionlint, WORKFLOW], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_its_commands_are_those_of_the_projects_own_check():
    commands = [
        " ".join([*(f"{name}={value}" for name, value in step.get("env", {}).items()), step["run"]])
        for step in STEPS
        if "run" in step
    ]
    assert commands == re.findall(r"(?m)^(?:\w+=\S+ )*make .*", (ROOT / ".ci" / "run").read_text())


def test_the_files_that_it_names_are_there_once_the_book_is_built():
    options = {key: value for step in STEPS for key, value in step.get("with", {}).items()}
    assert (ROOT / options["cache-dependency-path"]).is_file()
    if not (built := os.environ.get("SHFACE_TEST_BOOK")):
        pytest.skip("SHFACE_TEST_BOOK does not name the built book")
    assert (ROOT / options["path"] / "index.html").samefile(Path(built, "index.html"))
