"""The GitHub workflow: it is valid, and its steps are those that `.ci/run` really runs."""

import re
import shutil
import subprocess

import pytest
import yaml

from book.builder.chapters import BOOK, ROOT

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


def test_it_caches_by_the_lock_and_publishes_what_the_builder_writes():
    options = {key: value for step in STEPS for key, value in step.get("with", {}).items()}
    assert (ROOT / options["cache-dependency-path"]).is_file()
    assert ROOT / options["path"] == BOOK / "_build" / "html"
