"""Every bash and Python block of the README and the manual runs, page by page and in order.

Commands that would install or build everything again are only checked here: `make` is a dry run,
and the installers must name files that exist. tests/test_install.py does real installs.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from shface.cli import main
from tests.savers import save_rap3df_cohort

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "data" / "README.md", *sorted(ROOT.glob("book/manual/*.md"))]
LANGUAGES = ("bash", "python")
STAND_INS = r"""
set -eo pipefail
make() { command make --dry-run --directory "$CHECKOUT" "$@" >/dev/null; }
names_real_files() {
  for word; do
    case $word in .|.[/[]*|*.yml|*.lock|*.txt) test -e "$CHECKOUT/${word%%[*}";; esac
  done
}
pip() { names_real_files "$@"; source .venv/bin/activate; }
micromamba() { names_real_files "$@"; }
git() { test "$1" = clone; mkdir -p "$(basename "${!#}" .git)"; }
python() { if [ "$1 $2" = "-m pip" ]; then pip "$@"; else command python "$@"; fi; }
"""


def blocks(page):
    fences = [token for token in MarkdownIt().parse(page.read_text()) if token.type == "fence"]
    return [(fence.info.strip(), fence.content) for fence in fences]


def as_script(runnable):
    """One shell for a page's bash blocks. Each Python block follows the page's earlier ones."""
    script, python = [STAND_INS], ""
    for at, (language, code) in enumerate(runnable):
        if language == "bash":
            script.append(code)
            continue
        python += code
        if [language for language, _ in runnable[at + 1 : at + 2]] != ["python"]:
            script.append(f"\"$PYTHON\" - <<'END_OF_BLOCKS'\n{python}END_OF_BLOCKS")
    return "\n".join(script)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A home folder whose `data` holds simulated scans, laid out as the outside data sets."""
    home = tmp_path_factory.mktemp("home")
    frgc = home / "data" / "frgc" / "Spring2003range"
    assert main(["simulate", str(frgc), "--people", "3"]) == 0
    (frgc / "manifest.csv").unlink()
    save_rap3df_cohort(home / "data" / "rap3df", people=3)
    (home / "data" / "ICT-FaceKit").mkdir()
    return home


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_blocks_of_a_page_run(page, home, tmp_path):
    assert not {"sh", "shell", "py", ""} & {language for language, _ in blocks(page)}
    runnable = [block for block in blocks(page) if block[0] in LANGUAGES]
    # As after the README's set-up, `shface` is on the path only once a page has put it there.
    commands = str(Path(sys.executable).parent)
    (tmp_path / ".venv" / "bin").mkdir(parents=True)
    (tmp_path / ".venv" / "bin" / "activate").write_text(f'PATH={shlex.quote(commands)}:"$PATH"')
    path = [folder for folder in os.get_exec_path() if not Path(folder, "shface").is_file()]
    environment = os.environ | {
        "HOME": str(home),
        "CHECKOUT": str(ROOT),
        "PYTHONPATH": str(ROOT),
        "MAKEFLAGS": "",
        "PATH": os.pathsep.join(path),
        "PYTHON": sys.executable,
    }
    command = [shutil.which("bash"), "-c", as_script(runnable)]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_files_that_a_page_links_to_exist(page):
    links = re.findall(r"\]\(([^)#:\s]+)[)#]", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
