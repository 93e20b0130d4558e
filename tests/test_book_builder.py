"""The builder's parts, on runs made by hand, and the Makefile that calls it."""

import json
import os
import re
import subprocess
import tomllib
from collections import Counter

import nbformat
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import book.chapter
from book.builder import counterparts, drift, pages, summary, tables
from book.builder.chapters import BOOK, DEFAULTS, NOTEBOOKS, ROOT, Run, chapter_names, contents
from book.builder.site import ELSEWHERE
from book.chapter import Chapter
from book.claims import CLAIMS
from book.clauses import Clause, Verdict
from book.markup import plain
from book.plots.curves import curves
from book.words import highest
from shface import Dataset, InputError
from shface.datasets.files import FileRecord
from shface.matching.methods import METHODS
from shface.plots import style
from shface.plots.tables import to_html

AWKWARD = ["<b>x</b>", "*a* _b_ `c`", "[a](b)", "$x$", "a\n\n# b", "{{data}}", "R&D \\", "Zoë"]


@pytest.fixture
def run_of(monkeypatch):
    """The run of a one-cell notebook that does `write(chapter)`."""

    def run(write, name="primer", **stamp):
        outputs = []
        monkeypatch.setattr(
            book.chapter,
            "display",
            lambda data, raw: outputs.append(nbformat.v4.new_output("display_data", data)),
        )
        chapter = Chapter(data="simulated", people=2)
        write(chapter)
        chapter.finish()
        cells = [nbformat.v4.new_markdown_cell("# Title"), nbformat.v4.new_code_cell("pass")]
        cells[1].outputs = outputs
        metadata = {"stamp": stamp, "commit": "abc"}
        return Run(name, nbformat.v4.new_notebook(cells=cells, metadata=metadata))

    return run


def scores(score=0.5, tiny=1e-9, note="0.50 to 0.60", ms=1.0, passed=True, fast=True, name="t"):
    def write(chapter):
        frame = pd.DataFrame({"score": [score], "note": [note], "ms": [ms]})
        chapter.table(name, frame, "", tolerance=0.02, unchecked=["ms"])
        chapter.table("power", pd.DataFrame({"psd": [tiny]}), "")
        chapter.claim("C1", Verdict([Clause("it", passed, "over", 0)]))
        chapter.claim("C3", Verdict([Clause("it", fast, "over", 0)]))

    return write


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({}, None),
        ({"score": 0.524, "tiny": 1.009e-9, "note": "0.51 to 0.59"}, None),
        ({"ms": 99.0, "fast": False}, None),
        ({"score": 0.526}, "score in row 1 is '0.526', against '0.5'"),
        ({"score": float("nan")}, "score in row 1"),
        ({"tiny": 1.02e-9}, "psd in row 1"),
        ({"note": "0.50 to 0.70"}, "note in row 1"),
        ({"note": "0.50 or 0.60"}, "note in row 1"),
        ({"passed": False}, "'fails', against 'holds'"),
        ({"name": "u"}, "u has no reference.*t is no longer made"),
    ],
)
def test_drift_is_a_change_beyond_the_tolerance_in_anything_but_timings(
    run_of, tmp_path, change, complaint
):
    drift.renew(run_of(scores()), tmp_path / "reference")
    problems = drift.drift(run_of(scores(**change)), tmp_path / "scratch", tmp_path / "reference")
    assert re.search(complaint or "^$", " ".join(problems))


def test_a_books_tables_replace_only_a_books(run_of, tmp_path):
    runs = [run_of(scores(name="cmc"))]
    staged, results, listing = (tmp_path / name for name in ("staged", "results", "listing"))
    listing.write_text("old.csv")
    results.mkdir()
    for name in ("old.csv", "notes.txt"):
        (results / name).write_text("text")
    tables.stage(runs, summary.explained(runs), pd.DataFrame({"run": []}), {}, staged)
    tables.publish(staged, results, listing)
    assert {p.name for p in results.iterdir()} == {"notes.txt", *(p.name for p in staged.iterdir())}
    tables.check(staged, results)
    (results / "claims.csv").unlink()
    with pytest.raises(InputError, match="is not earlier output"):
        tables.check(staged, results)


def test_the_registry_has_40_claims_of_three_kinds():
    assert list(CLAIMS) == [f"C{n}" for n in range(1, 41)]
    kinds = Counter(claim.kind for claim in CLAIMS.values())
    assert kinds == {"mathematics": 8, "any-faces": 28, "frgc": 4}


@pytest.mark.parametrize(
    ("id", "passed", "on_frgc", "verdict"),
    [
        ("C9", True, False, "holds"),
        ("C9", False, False, "fails"),
        ("C9", None, False, "not-enough-data"),
        ("C38", True, False, "needs-frgc"),
        ("C38", False, True, "fails"),
    ],
)
def test_verdicts(id, passed, on_frgc, verdict):
    assert CLAIMS[id].verdict(passed, on_frgc) == verdict


@pytest.mark.parametrize(
    ("kind", "people", "scans", "expected"),
    [
        ("frgc", 275, 943, True),
        ("frgc", 270, 907, True),
        ("frgc", 275, 906, False),
        ("frgc", 200, 943, False),
        ("frgc", 466, 4007, False),
        ("manifest", 275, 943, False),
    ],
)
def test_only_the_counts_of_frgc_v1_are_judged_as_it(kind, people, scans, expected):
    chapter = Chapter(data="scans")
    records = (FileRecord(f"{n}.abs", str(n % people)) for n in range(scans))
    chapter.dataset = Dataset(kind, tuple(records))
    assert chapter.is_frgc_v1 == expected


def test_a_claim_or_table_used_twice_is_reported(run_of):
    problems = summary.inconsistencies([run_of(scores()), run_of(scores(name="u"), "data")])
    assert problems == [f"{name} appears 2 times" for name in ("C1", "C3", "power")]


def test_runs_are_mixed_only_where_a_shared_parameter_differs(run_of):
    first = run_of(scores(), seed=0, lmax=200)
    assert summary.mixed_notice([first, run_of(scores(), seed=0)]) == ""
    assert "differ in their Lmax." in summary.mixed_notice([first, run_of(scores(), lmax=50)])


def test_printed_text_and_injected_parameters_stay_off_the_page(run_of):
    run = run_of(lambda chapter: chapter.say("Said."))
    run.notebook.cells[1].outputs += [
        nbformat.v4.new_output("stream", text="secret", name="stderr"),
        nbformat.v4.new_output("execute_result", {"text/plain": "secret", "text/html": "secret"}),
    ]
    injected = nbformat.v4.new_code_cell("secret", metadata={"tags": ["injected-parameters"]})
    run.notebook.cells.insert(1, injected)
    page = pages.chapter_page(run, summary.explained([run]))
    assert "Said." in page and "secret" not in page


@pytest.mark.parametrize("name", AWKWARD)
def test_a_name_stays_text_in_prose_tables_and_figures(run_of, name):
    def parsed(markdown):
        return BeautifulSoup(MarkdownIt().render(markdown), "html.parser")

    prose = parsed(plain(name))
    assert prose.p.get_text() == name and not prose.p.find()
    cell = parsed(to_html(pd.DataFrame({"name": [name]}))).td
    assert cell.get_text().split() == name.split() and not cell.find()
    title = f"</script>{name}"
    run = run_of(lambda c: c.figure(style.figure(title=title), ""))
    page = pages.chapter_page(run, summary.explained([run]))
    assert json.loads(parsed(page).script.string)["layout"]["title"]["text"] == title


def test_each_method_has_a_colour_of_its_own():
    assert len(
        {look["line"]["color"] for look in style.looks(set(METHODS) - {"nearest"}).values()}
    ) + 1 == len(METHODS)


@pytest.mark.parametrize(
    ("second", "widths"),
    [([1, 2, 3], [6, 4, 2]), ([1, 2.001, 3], [6, 4, 2]), ([3, 0, 1], [4, 2, 2])],
)
def test_a_curve_that_another_would_cover_is_wider_than_it(second, widths):
    figure = curves([0, 1, 2], {"a": [1, 2, 3], "b": second, "c": [1, 2, 3]}, "x", "y")
    assert [trace.line.width or 2 for trace in figure.data] == widths


def test_a_tie_names_everyone_in_it():
    assert highest({"a": 0.3, "b": 0.1 + 0.2, "c": 0.2, "d": float("nan")}) == "a and b"
    assert highest(-pd.Series({"a": 0.3, "c": 0.2})) == "c"


@pytest.mark.parametrize("name", chapter_names())
def test_a_notebook_links_only_to_its_neighbours_and_names_pages_that_exist(name):
    text = "\n".join(cell.source for cell in nbformat.read(NOTEBOOKS / f"{name}.ipynb", 4).cells)
    for link in re.findall(r"\]\(([\w./#-]+\.(?:md|ipynb)[\w#-]*|#[\w-]+)\)", text):
        assert (NOTEBOOKS / link).is_file() and "/" not in link
    named = re.findall(r"`(book/[\w/]+\.md)", text)
    assert named == re.findall(r"see\s+`(book/[\w/]+\.md)", text)
    assert all((ROOT / page).is_file() for page in named)


def test_the_index_has_each_figure_table_and_equation_once():
    last = {
        "Figure": {1: 6, 2: 9, 3: 20, 4: 47, 5: 9, "A": 1, "B": 1, "D": 2},
        "Table": {4: 6, 5: 6},
        "Equation": {2: 22, 3: 31, 4: 11, "A": 1, "B": 7, "C": 16, "D": 1},
    }
    assert [place[:2] for place in counterparts.places([])] == [
        (kind, f"{chapter}.{number + 1}")
        for kind in last
        for chapter, count in last[kind].items()
        for number in range(count)
    ]


def test_the_contents_list_every_page_and_nothing_else():
    written = {str(path.relative_to(BOOK))[:-3] for path in BOOK.glob("manual/*.md")}
    written |= {path.stem for path in [*BOOK.glob("*.md"), *NOTEBOOKS.glob("*.ipynb")]}
    assert {"index", *contents()} == written | set(ELSEWHERE)


@pytest.mark.parametrize("name", chapter_names())
def test_a_notebook_is_stored_without_outputs_and_with_the_default_parameters(name):
    cells = nbformat.read(NOTEBOOKS / f"{name}.ipynb", 4).cells
    assert not any(cell.get("outputs") for cell in cells)
    [source] = [cell.source for cell in cells if "parameters" in cell.metadata.get("tags", [])]
    declared = {}
    exec(source, {}, declared)
    assert declared.items() <= DEFAULTS.items()


def test_the_lock_pins_every_dependency_and_names_no_address():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    lock = (ROOT / "requirements.lock").read_text()
    pins = dict(re.findall(r"^(\S+)==(\S+)", lock, re.MULTILINE))
    for text in sum(project["optional-dependencies"].values(), project["dependencies"]):
        wanted = Requirement(text)
        assert pins[canonicalize_name(wanted.name)] in wanted.specifier
    assert "://" not in lock


def make(*arguments, **environment):
    if not (ROOT / ".venv" / "installed").exists():
        pytest.skip("make would first have to set up .venv")
    command = ["make", "--no-print-directory", "--old-file=.venv/installed", *arguments]
    environment = os.environ | {"MAKEFLAGS": ""} | environment
    return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)


def test_a_path_reaches_the_builder_as_typed(tmp_path):
    data = tmp_path / 'it\'s "$HOME" $(info made) `echo run`; #1'
    result = make("reproduce", f"DATA={data}", f"OUT={tmp_path / 'a book'}")
    assert result.returncode == 2 and f"{data}: no such file" in result.stderr
    assert result.stdout == f"building with DATA={data} LMAX=200 SEED=0\n"


@pytest.mark.parametrize(
    ("variable", "message"),
    [
        ("LMAX=0", "lmax must be a whole number from 1 to 512; got 0"),
        ("LMX=50", "no variable is named LMX"),
        ("CHAPTER=primmer", "choose from 'primer'"),
        ("SHOW_FACES=no", "--show-faces"),
    ],
)
def test_a_bad_variable_is_named(tmp_path, variable, message):
    result = make("reproduce", variable, f"OUT={tmp_path}")
    assert result.returncode == 2 and message in result.stderr and "Traceback" not in result.stderr


def test_of_the_environment_only_lmax_is_a_parameter(tmp_path):
    usual = {"LMAX": "0", "DATA": "elsewhere", "SEED": "3"}
    assert make("reproduce", f"OUT={tmp_path}", **usual).stdout.split() == [
        *("building", "with", "DATA=simulated", "LMAX=0", "SEED=0")
    ]
    assert "LMAX=-1 " in make("reproduce", f"OUT={tmp_path}", "LMAX=-1", **usual).stdout
    assert "--show-faces" not in make("--dry-run", "reproduce", SHOW_FACES="1").stdout
    assert "--show-faces" in make("--dry-run", "reproduce", "SHOW_FACES=1").stdout


@pytest.mark.parametrize("target", ["reproduce", "clean"])
def test_a_folder_of_other_files_is_left_alone(tmp_path, target):
    (tmp_path / "html").mkdir()
    result = make(target, f"OUT={tmp_path}")
    assert "would be overwritten" in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["html"]


def test_references_are_renewed_from_the_default_build_only(tmp_path):
    assert "renew with no parameters" in make("reference", "LMAX=50", f"OUT={tmp_path}").stderr
