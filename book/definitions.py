"""What one notebook defines, for another notebook or for a test, so that it is written once."""

import ast
import re
from pathlib import Path
from types import ModuleType

import nbformat
from IPython.core.inputtransformer2 import TransformerManager

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"


def definitions(name: str) -> ModuleType:
    """A notebook's imports, functions, classes and CAPITALS. None of its other code is run."""
    module = ModuleType(name)
    for statement in filter(_is_definition, statements(name)):
        execute(statement, module)
    return module


def statements(name: str) -> list[ast.stmt]:
    """All the code of a notebook."""
    return ast.parse(_code(name)).body


def execute(statement: ast.stmt, module: ModuleType) -> None:
    exec(compile(ast.Module([statement], []), f"{module.__name__}.ipynb", "exec"), vars(module))


def sources(name: str) -> set[Path]:
    """A notebook's file, and those of the notebooks that it takes definitions from."""
    others = re.findall(r'definitions\("(\w+)"\)', _code(name))
    return {NOTEBOOKS / f"{name}.ipynb"}.union(*map(sources, others))


def _code(name: str) -> str:
    cells = nbformat.read(NOTEBOOKS / f"{name}.ipynb", 4).cells
    to_python = TransformerManager().transform_cell  # a reader may have added %time
    return "\n".join(to_python(cell.source) for cell in cells if cell.cell_type == "code")


def _is_definition(node: ast.stmt) -> bool:
    if isinstance(node, ast.Assign):
        return ast.unparse(node.targets[0]).isupper()
    return isinstance(node, ast.Import | ast.ImportFrom | ast.FunctionDef | ast.ClassDef)
