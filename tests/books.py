"""A whole book of five people's scans, built once for the tests that read it."""

import csv
import os
import subprocess
import sys

import numpy as np
import pytest
from bs4 import BeautifulSoup

from book.builder.chapters import ROOT, contents
from shface.datasets.simulated import cohort
from shface.scan import LANDMARKS

LMAX = 10
# Each holds the word that is searched for, and the first is a formula and markup too.
NAMES = ["=zyzzy <i id=planted>*a*</i> $b$", "Zyzzy Two", "zyzzy3", "zyzzy4", "zyzzy5"]
PAGES = ["index", *contents()]


def command(out, scans, *options):
    parts = [sys.executable, "-m", "book.builder", "--out", out, "--data", scans, "--lmax", LMAX]
    return [str(part) for part in (*parts, *options)]


def build(out, scans, *options, **environment):
    result = subprocess.run(
        command(out, scans, *options),
        cwd=ROOT,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="session")
def scans(tmp_path_factory):
    """A manifest of people from another seed than the book's own, with one file that is empty."""
    folder = tmp_path_factory.mktemp("zyzzy-scans")
    marks = [f"{mark}_{axis}" for mark in LANDMARKS for axis in "xy"]
    rows = [["path", "subject", *marks]]
    for n, record in enumerate(cohort(len(NAMES), seed=7).records):
        scan = record.load()
        np.save(folder / f"zyzzy{n}.npy", scan.xyz)
        rows.append([f"zyzzy{n}.npy", NAMES[record.person], *scan.landmarks.ravel()])
    (folder / "zyzzy-empty.npy").touch()
    with (folder / "manifest.csv").open("w", newline="") as file:
        csv.writer(file).writerows([*rows, ["zyzzy-empty.npy", *rows[-1][1:]]])
    return folder


@pytest.fixture(scope="session")
def book(scans, tmp_path_factory):
    out = tmp_path_factory.mktemp("zyzzy-book")
    build(out, scans)
    return out


def soup(path):
    return BeautifulSoup(path.read_text("utf-8"), "html.parser")
