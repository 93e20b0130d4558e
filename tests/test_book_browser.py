"""The built book as a reader meets it: on a phone and a laptop, in the dark and on paper."""

import os
import re
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import shface
from book.builder.chapters import ROOT, chapter_names
from book.claims import CLAIMS
from tests.books import LMAX, PAGES, soup

pytestmark = pytest.mark.xdist_group("book")
QUIET_CHROMIUM = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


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
def visit(browser, address):
    """Opens a page, by default on a phone. A console error or an outside request fails the test."""
    context, faults = [], []

    def refuse(route):
        faults.append(f"requested {route.request.url}")
        route.abort()

    def opened(name, width=390, **options):
        size = {"width": width, "height": 844}
        context.append(browser.new_context(viewport=size, has_touch=width < 500, **options))
        page = context[-1].new_page()
        page.set_default_timeout(90_000)
        page.route(lambda url: not url.startswith(address), refuse)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", faults.append)
        page.goto(address + (name if ".html" in name else f"{name}.html"))
        return page

    yield opened
    for each in context:
        each.close()
    assert faults == []


def drawn(plot):
    plot.evaluate("plot => plot.scrollIntoView({behavior: 'instant', block: 'center'})")
    plot.and_(plot.page.locator(".drawn")).wait_for()
    return plot


@pytest.mark.parametrize("name", PAGES)
def test_a_page_draws_every_figure_and_equation_and_fits_a_phone(visit, name):
    page = visit(name)
    page.evaluate("window.MathJax?.startup?.promise")
    for plot in page.locator(".plot").all():
        marks = ".trace path, .trace image, .hm image, .imagelayer image, .im image, .scene canvas"
        assert drawn(plot).locator(f"{marks}, .gl-container canvas, .annotation").count()
    assert page.locator(".math:not(:has(mjx-container)), [data-mjx-error]").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    # A table fits, or says that it can be swiped.
    past_edge = "all => all.filter(t => t.getBoundingClientRect().right > innerWidth).length"
    assert page.locator("article table:not(.wide > *)").evaluate_all(past_edge) == 0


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


def test_a_slider_takes_keys_and_stays_where_it_was_put(visit):
    page = visit("bandwidth")
    face = drawn(page.locator(".plot").first).locator("canvas").first
    before = face.screenshot()
    page.get_by_role("slider").first.press("Home")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".slider").first).to_have_text("Lmax 5")
    moved = face.screenshot()
    drawn(page.locator(".plot").last)
    assert before != moved == face.screenshot()
    expect(page.locator(".slider").first).to_have_text("Lmax 5")


def test_the_psd_stays_still_about_the_centre_and_moves_about_the_nose(visit):
    page, moves = visit("rotation"), []
    for n in (0, 1):
        plot = drawn(page.locator(".plot").nth(n))
        marks = [plot.locator(".barlayer .trace").last, plot.locator(".js-line").last]
        before = [mark.evaluate("mark => mark.outerHTML") for mark in marks]
        page.get_by_role("slider").nth(n).press("End")
        after = [mark.evaluate("mark => mark.outerHTML") for mark in marks]
        moves.append([a != b for a, b in zip(before, after, strict=True)])
    assert moves == [[True, False], [True, True]]


def scrolls(page, plot, gesture):
    """Whether a gesture over the figure moves the page."""
    box, start = drawn(plot).bounding_box(), page.evaluate("scrollY")
    middle = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
    if gesture == "mouse":
        page.mouse.move(**middle)
        page.mouse.wheel(0, 100)
    else:
        session = page.context.new_cdp_session(page)
        for step, kind in enumerate(["touchStart", *["touchMove"] * 5, "touchEnd"]):
            finger = [middle | {"y": middle["y"] - 20 * step}] * (kind != "touchEnd")
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": finger})
    # Scrolling is under way within a few frames.
    page.evaluate(
        "async () => { for (let n = 30; n--; ) await new Promise(requestAnimationFrame) }"
    )
    return page.evaluate("scrollY") > start


@pytest.mark.parametrize(("width", "gesture"), [(390, "touch"), (1200, "mouse")])
def test_the_page_scrolls_over_a_3d_figure_until_the_reader_takes_hold(visit, width, gesture):
    page = visit("bandwidth", width)
    plot = page.locator(".solid").first
    assert scrolls(page, plot, gesture)
    drawn(plot).tap() if gesture == "touch" else drawn(plot).click()
    assert not scrolls(page, plot, gesture)
    page.locator("h1:visible").tap() if gesture == "touch" else page.keyboard.press("Escape")
    assert scrolls(page, plot, gesture)


def found(page):
    page.get_by_text(re.compile("Search finished|did not match")).wait_for()
    return [link.get_attribute("href") for link in page.locator("ul.search a").all()]


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("4.23", "mappings.html#figures-4-21-to-4-25"),
        ("Table 4.2", "bandwidth.html#table-4-2"),
        ("Eq. 3.19", "primer.html#computing-them"),
        ("fig 3.19", "counterparts.html#figures"),
        ("hemisphere", "mappings.html"),
    ],
)
def test_a_phone_can_search_and_finds_the_right_place_first(visit, query, first):
    page = visit("index")
    page.locator(".search-button__button:visible").first.click()
    page.keyboard.type(f"{query}\n")
    assert found(page)[0].startswith(first)


@pytest.mark.parametrize("word", ["linspace", "crop_top_mm"])
def test_search_skips_folded_code_and_footers(visit, site, word):
    assert word in (site / "primer.html").read_text("utf-8")
    links = found(visit(f"search.html?q={word}"))
    assert not {link.partition(".")[0] for link in links} & set(chapter_names())


def lightness(element, style):
    colour = element.evaluate(f"element => getComputedStyle(element).{style}")
    return np.mean([int(part) for part in re.findall(r"\d+", colour)[:3]]) / 255


@pytest.mark.parametrize(
    ("system", "stored", "is_dark"),
    [("dark", "", True), ("light", "dark", True), ("light", "", False)],
)
def test_text_and_figures_follow_the_readers_theme(visit, address, system, stored, is_dark):
    origin = {"origin": address.rstrip("/"), "localStorage": [{"name": "mode", "value": stored}]}
    page = visit("primer", color_scheme=system, storage_state={"cookies": [], "origins": [origin]})
    tick = drawn(page.locator(".plot").first).locator(".xtick text").first
    inks = [lightness(tick, "fill"), lightness(page.locator(".claim p").first, "color")]
    assert abs(lightness(page.locator("body"), "backgroundColor") - (not is_dark)) < 0.2
    assert all(abs(ink - is_dark) < 0.3 for ink in inks)


def test_a_printed_page_has_its_figures_though_none_was_scrolled_to(visit):
    page = visit("data", 1200, color_scheme="dark")
    page.wait_for_function("!document.querySelector('.plot:not(.drawn)')")
    assert page.pdf().count(b"/SMask") >= page.locator(".plot").count() - 4  # grey maps are opaque
    assert page.evaluate("document.documentElement.dataset.theme") == "dark"
    pixel = "c => c.getContext('2d').getImageData(c.width / 2, c.height / 2, 1, 1).data[3]"
    assert page.locator(".solid .still").evaluate(pixel) == 255


def test_the_first_screen_says_what_held_and_the_findings_link_to_themselves(visit):
    page = visit("index")
    expect(page.get_by_text("What mostly held")).to_be_in_viewport()
    for box in page.locator(".claim").all():
        expect(box).to_be_in_viewport(ratio=1)
    assert page.locator(".findings a:not([href$='#finding'])").count() == 0


def test_each_chapter_offers_its_notebook(site):
    for name in chapter_names():
        note = soup(site / f"{name}.html").select_one(".run")
        offered = site / note.select_one("a[download]")["href"]
        assert offered.read_bytes() == (ROOT / "notebooks" / f"{name}.ipynb").read_bytes()
        assert f"make reproduce CHAPTER={name}" in note.text


def test_the_menu_opens_on_a_phone_and_leads_to_a_chapter(visit):
    page = visit("index")
    page.locator(".primary-toggle:visible").click()
    page.locator(".bd-docs-nav").get_by_role("link", name="Verdicts").click()
    expect(page.locator(".verdicts tbody tr")).to_have_count(len(CLAIMS), timeout=90_000)
