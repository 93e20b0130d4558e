"""Imports run one way, in the order that the contributing page draws; and what editors see."""

import ast
import re
from importlib.util import resolve_name
from pathlib import Path

import pytest
from mypy import api as mypy

import shface

ROOT = Path(__file__).parents[1]
SOURCES = sorted((ROOT / "shface").rglob("*.py"))


def documented_order():
    page = (ROOT / "book" / "manual" / "contributing.md").read_text()
    lines = page.split("\nshface/\n")[1].split("\nbook/\n")[0].splitlines()
    return [name for line in lines for name in re.findall(r"\w+", line.strip().split("  ")[0])]


def wrong_imports(source, package):
    """What a module imports from below itself, from the book, or through the public names."""
    order, names = documented_order(), []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            home = resolve_name("." * node.level + (node.module or ""), package)
            names += [f"{home}.{alias.name}" for alias in node.names]
    allowed = {"__version__", *order[: order.index(package.split(".")[1]) + 1]}
    parts = [[*name.split("."), ""][:2] for name in names]
    return [part for top, part in parts if top in ("shface", "book") and part not in allowed]


def test_a_module_imports_only_from_those_above_it():
    for path in SOURCES:
        own = path.relative_to(ROOT).parts[1].removesuffix(".py")
        if not own.startswith("__"):
            assert wrong_imports(path.read_text(), f"shface.{own}") == [], path


@pytest.mark.parametrize(
    "line",
    [
        "from shface.thesis.face import Face",
        "from shface import thesis",
        "from shface import encode",
        "import shface.thesis",
        "import shface",
        "from ..thesis import crop",
        "def later():\n    from book.plots import faces",
    ],
)
def test_each_way_to_import_from_below_is_caught(line):
    assert wrong_imports(line, "shface.geometry")


def test_only_the_command_line_speaks_of_options_and_commands():
    for path in (path for path in SOURCES if "cli" not in path.parts):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Raise | ast.Return | ast.Assign | ast.With):
                assert not re.search(r"--[a-z]|`shface ", ast.unparse(node)), (path, node.lineno)


def test_type_checkers_see_the_public_names_and_no_others():
    uses = "".join(f"reveal_type(shface.{name})\n" for name in shface.__all__)
    options = ["--follow-imports=silent", "--ignore-missing-imports", "--config-file="]
    report, *_ = mypy.run([*options, "-c", f"import shface\n{uses}shface.encod"])
    assert report.count("Revealed type") == len(shface.__all__) and 'is "Any"' not in report
    assert report.count("error:") == 1 and 'no attribute "encod"' in report
    assert all(getattr(shface, name) for name in shface.__all__)
