"""A Sphinx extension: the `datatable` directive, what search finds, and scripts from packages."""

import shutil
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import pandas as pd
from docutils import nodes
from docutils.parsers.rst.directives import unchanged_required
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.builders.html import StandaloneHTMLBuilder
from sphinx.util.docutils import SphinxDirective

from book.builder.chapters import ROOT
from book.markup import UNSEARCHED, download_link
from shface.plots.tables import to_html

# No script is fetched from the network, and none is committed.
SCRIPTS = {
    "plotly": "plotly/package_data/plotly.min.js",
    "sphinx-mathjax-offline": "sphinx-mathjax-offline/static/mathjax/tex-svg-full.js",
}


class DataTable(SphinxDirective):
    """A committed CSV as a table with a download link. The body is its caption."""

    required_arguments = 1
    has_content = True
    option_spec = {"columns": unchanged_required, "where": unchanged_required}

    def run(self) -> list[nodes.Node]:
        path = ROOT / self.arguments[0]
        self.env.note_dependency(str(path))
        frame = pd.read_csv(path)
        if "where" in self.options:
            frame = frame.query(self.options["where"])
        if "columns" in self.options:
            frame = frame[[name.strip() for name in self.options["columns"].split(",")]]
        url = "../" * self.env.docname.count("/") + f"_static/{path.name}"
        caption = nodes.container("", *self.parse_content_to_nodes(), classes=["table-caption"])
        html = to_html(frame) + download_link(path.name, url)
        return [caption, nodes.raw("", html, format="html")]


class Builder(StandaloneHTMLBuilder):
    """Its search skips what is marked so, and knows the thesis's numbers."""

    def index_page(self, pagename: str, doctree: nodes.document, title: str) -> None:
        searched = doctree.deepcopy()
        for node in [*searched.findall(nodes.Element)]:
            if UNSEARCHED in node["classes"]:
                node.parent.remove(node)
        own = self.config.search_entries.get(pagename, [])
        searched += addnodes.index(entries=[("single", *each, "main", None) for each in own])
        super().index_page(pagename, searched, title)


def _add_plotly(app: Sphinx, page: str, template: str, context: dict, tree: Any) -> None:
    if '<div class="plots' in context.get("body", ""):
        app.add_js_file("plotly.min.js", defer="defer")


def _copy_files(app: Sphinx, error: Exception | None) -> None:
    scripts = [Path(str(distribution(name).locate_file(file))) for name, file in SCRIPTS.items()]
    for path in [*scripts, *ROOT.glob("data/*.csv")] if error is None else []:
        shutil.copyfile(path, app.outdir / "_static" / path.name)


def setup(app: Sphinx) -> dict[str, bool]:
    app.add_builder(Builder, override=True)
    app.add_config_value("search_entries", {}, "")
    app.add_directive("datatable", DataTable)
    app.connect("html-page-context", _add_plotly)
    app.connect("build-finished", _copy_files)
    return {"parallel_read_safe": True}
