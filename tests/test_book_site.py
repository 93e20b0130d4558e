"""Whole builds on five people's scans: privacy, repeatability, and every page in a browser."""

import base64
import csv
import json
import os
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect, sync_playwright

import shface
from book.builder.chapters import ROOT, chapter_names, contents
from book.claims import CLAIMS, VERDICTS
from shface.datasets.simulated import cohort
from shface.scan import LANDMARKS

LMAX = 10
# Each holds the word that is searched for, and the first is a formula and markup too.
NAMES = ["=zyzzy <i id=planted>*a*</i> $b$", "Zyzzy Two", "zyzzy3", "zyzzy4", "zyzzy5"]
PAGES = ["index", *contents()]
QUIET_CHROMIUM = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


def build(out, scans, *options, **environment):
    command = [sys.executable, "-m", "book.builder", "--out", out, "--data", scans, "--lmax", LMAX]
    result = subprocess.run(
        [str(part) for part in (*command, *options)],
        cwd=ROOT,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module")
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


@pytest.fixture(scope="module")
def book(scans, tmp_path_factory):
    out = tmp_path_factory.mktemp("zyzzy-book")
    build(out, scans)
    return out


def soup(path):
    return BeautifulSoup(path.read_text("utf-8"), "html.parser")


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
    for name in ("recognition", "verification", "baselines", "sensitivity", "beyond"):
        assert "No conclusion is drawn" in soup(book / "html" / f"{name}.html").text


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
    tables = [path for path in again.glob("results/*.csv") if path.name != "claims.csv"]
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


@pytest.fixture(scope="module")
def site(request):
    """The book that `SHFACE_TEST_BOOK` names, or else the small one."""
    named = os.environ.get("SHFACE_TEST_BOOK")
    return Path(named).resolve() if named else request.getfixturevalue("book") / "html"


def test_no_link_is_broken_and_no_page_is_over_5_mb(site):
    pages = {path: soup(path) for path in (site / f"{name}.html" for name in PAGES)}
    anchors = {path: {tag["id"] for tag in page.select("[id]")} for path, page in pages.items()}
    for path, page in pages.items():
        assert path.stat().st_size < 5_000_000, path.name
        for tag in page.select("[href], [src]"):
            url = urlsplit(tag.get("href") or tag.get("src"))
            if url.scheme:
                assert tag.name == "a", f"{path.name} loads {url.geturl()}"
                continue
            target = (path.parent / unquote(url.path)).resolve() if url.path else path
            assert target.is_file(), f"{path.name} links to {url.geturl()}"
            assert not url.fragment or url.fragment in anchors[target], (path.name, url.geturl())


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET_CHROMIUM)


@pytest.fixture(scope="module")
def address(site):
    handler = partial(SimpleHTTPRequestHandler, directory=site)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture
def page(browser, address):
    """A phone's screen. A console error, or a request beyond the book, fails the test."""
    page, faults = browser.new_page(viewport={"width": 390, "height": 844}), []

    def refuse(route):
        faults.append(f"requested {route.request.url}")
        route.abort()

    page.set_default_timeout(90_000)
    page.route(lambda url: not url.startswith(address), refuse)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", faults.append)
    yield page
    page.close()
    assert faults == []


def drawn(plot):
    plot.evaluate("plot => plot.scrollIntoView({behavior: 'instant', block: 'center'})")
    plot.and_(plot.page.locator(".drawn")).wait_for()
    return plot


@pytest.mark.parametrize("name", PAGES)
def test_a_page_draws_every_figure_and_equation_and_fits_a_phone(page, address, name):
    page.goto(f"{address}{name}.html")
    page.evaluate("window.MathJax?.startup?.promise")
    for plot in page.locator(".plot").all():
        marks = ".trace path, .trace image, .hm image, .imagelayer image, .im image, .scene canvas"
        assert drawn(plot).locator(f"{marks}, .gl-container canvas, .annotation").count()
    assert page.locator(".math:not(:has(mjx-container)), [data-mjx-error]").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_report_draws_offline_and_fits_a_phone(browser, scans, tmp_path):
    settings = {"<a href='x'>mine</a>": shface.Settings(lmax=LMAX), "tuned": "tuned"}
    shface.evaluate(shface.load(scans), settings, ["T1"]).save(tmp_path)
    page, faults = browser.new_page(viewport={"width": 390, "height": 844}, offline=True), []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", faults.append)
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator(".legendtext", has_text="sht-euc on <a href='x'>mine</a>")).to_have_count(3)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth") and faults == []
    assert "zyzzy" not in page.content().lower()


def test_the_slider_changes_the_face(page, address):
    page.goto(f"{address}bandwidth.html")
    plot = drawn(page.locator(".plot").first)
    face = plot.locator(".gl-container canvas").first
    before = face.screenshot()
    rail = plot.locator(".slider-rail-touch-rect")
    rail.click(position={"x": rail.bounding_box()["width"] - 5, "y": 10}, force=True)
    plot.get_by_text("Lmax 300").wait_for()
    assert face.screenshot() != before


def test_search_finds_a_chapter(page, address):
    page.goto(f"{address}search.html?q=hemisphere")
    result = page.locator("#search-results a[href^='mappings.html']").first
    assert "sphere" in result.text_content()


def test_the_menu_opens_on_a_phone_and_leads_to_a_chapter(page, address):
    page.goto(f"{address}index.html")
    page.locator(".primary-toggle:visible").click()
    page.locator(".bd-docs-nav").get_by_role("link", name="Verdicts").click()
    expect(page.locator(".verdicts tbody tr")).to_have_count(len(CLAIMS), timeout=90_000)
