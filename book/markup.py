"""Small pieces of HTML and Markdown that look the same in Jupyter and in the built book."""

import re

from book.claims import VERDICTS

# Media types of a notebook's outputs: what the builder reads back, and a figure.
RECORD = "application/vnd.shface+json"
PLOTLY = "application/vnd.plotly.v1+json"
# The class of whatever search should not find: folded code, and notes that every chapter has.
UNSEARCHED = "unsearched"
# Before a clause, by whether it passed.
MARKS = {True: "✓ ", False: "✗ "}


def plain(text: object) -> str:
    """A user's text, such as a name, made inert for Markdown, HTML and plotly labels."""
    return re.sub(r"[^\w ]|_", lambda found: f"&#{ord(found[0])};", str(text))


def box(kind: str, markdown: str, anchor: str = "") -> str:
    """Markdown inside a block that the style sheet knows as `kind`."""
    target = f' id="{anchor}"' if anchor else ""
    return f'<div class="{kind}"{target}>\n\n{markdown}\n\n</div>\n'


def slug(title: str) -> str:
    """The anchor of a heading or a caption."""
    return "-".join(re.findall(r"[a-z0-9]+", title.lower()))


def badge(verdict: str, margin: str) -> str:
    words = VERDICTS[verdict] + f": {margin}" * bool(margin)
    return f'<span class="verdict {verdict}">{words}</span>'


def download_link(name: str, url: str) -> str:
    return f'<p class="download"><a href="{url}" download>{name}</a></p>'
