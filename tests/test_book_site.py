"""Whole builds on five people's scans: privacy, repeatability, and what a re-run keeps."""

import base64
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import shface
from book.builder.chapters import ROOT, chapter_names
from book.claims import CLAIMS, VERDICTS
from tests.books import LMAX, NAMES, PAGES, build, command, soup

pytestmark = pytest.mark.xdist_group("book")


def mentions(book, word):
    files = [path for top in ("html", "results") for path in (book / top).rglob("*.*")]
    return [path.name for path in files if word.encode() in path.read_bytes().lower()]


def arrays_in(value):
    if isinstance(value, dict) and "bdata" in value:
        yield np.frombuffer(base64.b64decode(value["bdata"]), value["dtype"])
    elif isinstance(value, list) and all(isinstance(item, int | float) for item in value):
        yield np.array(value)
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from arrays_in(item)


def recognisable(book, scans):
    """The scans whose coefficients or spectrum stand in a figure or a table of the book."""
    figures = [s for page in book.glob("html/*.html") for s in soup(page).select(".plot script")]
    arrays = [array for figure in figures for array in arrays_in(json.loads(figure.string))]
    tables = [pd.read_csv(path) for path in book.glob("html/results/*.csv")]
    arrays += [table.select_dtypes("number").to_numpy(float).ravel() for table in tables]
    published = np.unique(np.concatenate(arrays, dtype=float))
    found = []
    for record in shface.load(scans).records[:-1]:
        coefficients = shface.encode(record.load(), shface.Settings(lmax=LMAX))
        values = coefficients.values
        for secret in (values, coefficients.psd(), np.log10(abs(values))):
            margin = 3e-7 * abs(secret)
            below, above = np.searchsorted(published, [secret - margin, secret + margin])
            if np.mean(above > below) > 0.8:
                found.append(Path(record.path).name)
    return found


def test_outside_data_leaves_no_name_path_or_coefficients(book, scans):
    assert mentions(book, "zyzzy") == []
    assert mentions(book, str(ROOT).lower() + "/") == []
    assert recognisable(book, scans) == []


def test_every_claim_is_judged_and_five_people_are_too_few_for_some(book):
    claims = pd.read_csv(book / "results" / "claims.csv")
    assert list(claims) == ["id", "claim", "criterion", "measured", "verdict", "data", "margin"]
    assert list(claims.id) == list(CLAIMS) and set(claims.verdict) <= set(VERDICTS)
    verdicts = claims.set_index("id").verdict
    assert list(verdicts[["C1", "C12", "C38"]]) == ["holds", "not-enough-data", "needs-frgc"]
    assert list(claims.margin.isna()) == list(~claims.verdict.isin(["holds", "fails"]))
    for name in set(chapter_names()) - {"primer"}:
        assert "No conclusion is drawn" in soup(book / "html" / f"{name}.html").text


def test_a_simulated_face_is_labelled_wherever_it_stands_in(book):
    for name in ("data", "mappings", "bandwidth", "rotation", "recognition", "verification"):
        captions = soup(book / "html" / f"{name}.html").select(".figure-caption, .table-caption")
        simulated = [each.text for each in captions if "simulated" in each.text]
        assert simulated and all("in place of the data" in text for text in simulated)


def test_the_results_say_what_made_them(book):
    made = json.loads((book / "results" / "build.json").read_text())
    assert made["parameters"]["lmax"] == LMAX and made["versions"]["numpy"] == np.__version__
    assert "5 people" in made["data"]["name"] and list(made["chapters"]) == chapter_names()


def test_each_chapter_says_what_made_it(book):
    for name in chapter_names():
        page = soup(book / "html" / f"{name}.html")
        assert "Commit" in page.select_one(".provenance").text and not page.select(".mixed")
    assert f"Lmax {LMAX}," in soup(book / "html" / "rotation.html").select_one(".run").text


def test_an_unchanged_book_is_not_built_again(book, scans):
    before = (book / "html" / "index.html").stat().st_mtime_ns
    assert "running" not in build(book, scans)
    assert (book / "html" / "index.html").stat().st_mtime_ns == before


def test_one_seed_gives_the_same_tables_without_the_cache(book, scans, tmp_path):
    again = tmp_path / "book"
    build(again, scans, "--chapter", "recognition", SHFACE_CACHE_DIR=str(tmp_path / "cache"))
    of_the_whole_book = ("claims", "causes", "changes")
    tables = [path for path in again.glob("results/*.csv") if path.stem not in of_the_whole_book]
    assert "cmc.csv" in [table.name for table in tables]
    for table in tables:
        assert table.read_bytes() == (book / "results" / table.name).read_bytes()


def test_shown_faces_keep_names_as_text_and_go_with_the_next_build(book, scans, tmp_path):
    shown = shutil.copytree(book, tmp_path / "book")
    build(shown, scans, "--chapter", "bandwidth", "--show-faces", "1")
    page = soup(shown / "html" / "bandwidth.html")
    assert f"a scan of {NAMES[0]}." in page.select_one(".figure-caption").text
    assert not page.select("#planted")
    assert "mixes runs" in soup(shown / "html" / "index.html").select_one(".mixed").text
    pages = [*shown.glob("html/*.html"), *shown.glob("html/manual/*.html")]
    assert len(pages) > len(PAGES) and all(
        "SHOW_FACES=1.</b>" in p.read_text("utf-8") for p in pages
    )
    assert shown.stat().st_mode & 0o077 == 0
    # This also shows that the searches above can find something.
    assert "bandwidth.html" in mentions(shown, "zyzzy")
    assert set(recognisable(shown, scans)) == {"zyzzy0.npy"}
    build(shown, scans, "--chapter", "primer")
    assert mentions(shown, "zyzzy") == mentions(shown, "show_faces=1.</b>") == []


def test_an_interrupted_or_refused_build_leaves_the_book_and_its_chapters(book, scans, tmp_path):
    again = shutil.copytree(book, tmp_path / "book")
    files = [path for top in ("html", "results") for path in (again / top).rglob("*.*")]
    before = [path.read_bytes() for path in files]
    other = ("--lmax", LMAX + 1, "--chapter", "recognition")
    options = {"cwd": ROOT, "stdout": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(command(again, scans, *other), **options) as builder:
        assert "compiling the book\n" in iter(builder.stdout.readline, "")
        os.killpg(builder.pid, signal.SIGINT)
    assert subprocess.run(command(again, scans, "--people", 2), **options).returncode == 2
    assert [path.read_bytes() for path in files] == before
    assert "running" not in build(again, scans, *other)
    page = soup(again / "html" / "changes.html")
    assert {"this run", "reference", f"1: Lmax {LMAX}"} <= {th.text for th in page.select("th")}
    # A build of other people takes neither the chapters nor the scores of these.
    assert mentions(again, "scans listed in a manifest")
    assert "running" not in build(again, "simulated", "--chapter", "primer")
    assert mentions(again, "scans listed in a manifest") == []
