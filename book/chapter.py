"""What a notebook calls to get its data and to show prose, figures, tables and verdicts.

Nothing here writes a file. Whatever the builder needs travels in the notebook's outputs, under
the media type `RECORD`, so a chapter runs the same way by itself in Jupyter.
"""

import json
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from functools import cached_property
from importlib.metadata import version
from inspect import cleandoc
from pathlib import Path
from typing import Any

import pandas as pd
import plotly.graph_objects as go
from IPython.display import display

from book.claims import CLAIMS
from book.clauses import Verdict
from book.fingerprint import fingerprint
from book.markup import MARKS, PLOTLY, RECORD, badge, box, slug
from shface.datasets.dataset import Dataset, Record
from shface.datasets.load import load
from shface.datasets.simulated import cohort
from shface.errors import InputError
from shface.experiment.batch import Task, map_scans
from shface.experiment.encoding import Encoded, stacked, vector_task
from shface.experiment.report import DATA_NAMES, FEWEST_TO_POOL
from shface.plots.tables import to_html
from shface.settings import Settings

THESIS = Path(__file__).parents[1] / "data" / "thesis"
# A claim about single scans is judged on the median over at least this many people.
ENOUGH_PEOPLE = 30
STANDING_IN = " in place of the data"
NO_CONCLUSION = "No conclusion is drawn"
# §5.1: the size of FRGC v1, and how many of its scans the thesis left out.
FRGC_SCANS, FRGC_PEOPLE, FRGC_REMOVED = 943, 275, 36
LIBRARIES = ("shface", "numpy", "scipy", "scikit-learn", "numba", "ducc0", "pyshtools", "plotly")


def published(name: str) -> pd.DataFrame:
    """A table of the thesis's own numbers, from `data/thesis`."""
    return pd.read_csv(THESIS / f"{name}.csv")


def coarse_tasks(settings: Sequence[Settings]) -> list[Task]:
    """While a face is in hand, it is also cached on the coarsest grid.

    That costs a first build a little, and spares a later one at any Lmax up to 100 from reading
    the scans again.
    """
    return [vector_task(each.replace(lmax=1)) for each in settings]


class Chapter:
    """One run of one notebook. It takes, by name, the parameters that the notebook declares."""

    def __init__(
        self,
        *,
        data: str | None = None,
        lmax: int | None = None,
        seed: int = 0,
        people: int | None = None,
        show_faces: bool = False,
        scheduler: str | None = None,
    ) -> None:
        self._started = time.monotonic()
        self._data, self._lmax, self._people = data, lmax, people
        self._show_faces = show_faces
        self._compared: set[str] = set()
        self.seed, self.scheduler = seed, scheduler
        self.settings = Settings() if lmax is None else Settings(lmax=lmax)

    @property
    def at_200(self) -> Settings:
        """The settings at the thesis's own Lmax, for whatever does not follow the book's."""
        return self.settings.replace(lmax=Settings.lmax)

    @cached_property
    def dataset(self) -> Dataset:
        """The reader's data. Unless `may_show_faces`, only aggregates of it may be shown."""
        dataset = load(self._data or "simulated", seed=self.seed, people=self._people)
        too_few = len(set(dataset.subjects)) < FEWEST_TO_POOL
        if too_few and dataset.kind != "simulated" and not self._show_faces:
            raise InputError(
                f"averages over fewer than {FEWEST_TO_POOL} people describe those people; "
                "use more, or allow that with SHOW_FACES=1"
            )
        return dataset

    @property
    def label(self) -> str:
        """The kind of data in a few words, without its path."""
        return DATA_NAMES[self.dataset.kind] if self._data else "formulas alone"

    @cached_property
    def is_frgc_v1(self) -> bool:
        """Whether the scans have FRGC's names and v1's counts, less any that the thesis removed."""
        counts = Counter(self.dataset.subjects)
        missing = FRGC_SCANS - len(self.dataset)
        return (
            self.dataset.kind == "frgc"
            and 0 <= missing <= FRGC_REMOVED
            and FRGC_PEOPLE - missing <= len(counts) <= FRGC_PEOPLE
        )

    @property
    def may_show_faces(self) -> bool:
        """Whether one person's surface, coefficients, name or path may appear."""
        return self._show_faces or self.dataset.kind == "simulated"

    @cached_property
    def showable(self) -> Dataset:
        """Scans for single-face figures: `dataset` if allowed, else a simulated cohort."""
        return self.dataset if self.may_show_faces else cohort(ENOUGH_PEOPLE, self.seed)

    @property
    def showable_label(self) -> str:
        """What to pass as `data=` with a figure or table of `showable` scans."""
        return DATA_NAMES[self.showable.kind] + STANDING_IN * (not self.may_show_faces)

    def encoded(self, dataset: Dataset, settings: Sequence[Settings]) -> list[Encoded]:
        """The coefficients under each of the settings."""
        tasks = [*map(vector_task, settings)]
        return stacked(tasks, dataset, scheduler=self.scheduler, also=coarse_tasks(settings))

    def measure(
        self, function: Callable, records: Sequence[Record], *args: Any, keep: bool = False
    ) -> list:
        """`function(scan, *args)` for each usable record.

        With `keep`, results are cached until the function, its arguments or its globals change.
        """
        key = fingerprint(function, args) if keep else ""
        results = map_scans(function, records, *args, key=key, scheduler=self.scheduler)
        return [result for result in results if not isinstance(result, InputError)]

    def say(self, markdown: str) -> None:
        """Prose with computed numbers. Pass users' text through `markup.plain` first."""
        self._show(cleandoc(markdown))

    def unsupported(self, reason: str) -> None:
        """Say that the data cannot support this section, and why."""
        self._show(box("notice", f"**Not with this data.** {cleandoc(reason)}"))

    def concludes(self, people: int) -> bool:
        """Whether so many people are enough for a conclusion. If not, the page says why."""
        if people < ENOUGH_PEOPLE:
            self.unsupported(f"{NO_CONCLUSION}: it takes {ENOUGH_PEOPLE} people, not {people}.")
        return people >= ENOUGH_PEOPLE

    def finding(self, markdown: str) -> None:
        """The chapter's answer in a sentence or two, repeated on the front page."""
        self._show(
            box("finding", cleandoc(markdown), "finding"), kind="finding", text=cleandoc(markdown)
        )

    def figure(
        self,
        figures: go.Figure | Sequence[go.Figure],
        caption: str,
        thesis: str = "",
        data: str | None = None,
    ) -> None:
        """One figure, or several side by side (stacked on a phone), above one caption.

        `thesis` names the counterpart, as in "Figure 4.6". The caption ends with the data that
        made it: `label` unless `data` says otherwise, and nothing if `data` is empty.
        """
        for figure in [figures] if isinstance(figures, go.Figure) else figures:
            self.display({PLOTLY: json.loads(figure.to_json())})
        self._caption("figure-caption", caption, thesis, data)

    def table(
        self,
        name: str,
        frame: pd.DataFrame,
        caption: str,
        thesis: str = "",
        data: str | None = None,
        *,
        shown: pd.DataFrame | None = None,
        formats: Mapping[str, str] | None = None,
        tolerance: float = 0.0,
        unchecked: Sequence[str] = (),
    ) -> None:
        """A captioned table, which the builder also saves as `results/<name>.csv`.

        The index is dropped. `shown` replaces `frame` on the page, for a digest of a long
        table. In the drift check a number may differ from the reference by 1% plus
        `tolerance`, and the columns in `unchecked` (timings) are left out.
        """
        self._caption("table-caption", caption, thesis, data)
        record = {
            "kind": "table",
            "name": name,
            "cells": json.dumps(frame.to_dict("split", index=False)),
            "tolerance": tolerance,
            "unchecked": list(unchecked),
        }
        html = to_html(frame if shown is None else shown, formats)
        self.display({"text/html": html, RECORD: record})

    def claim(self, id: str, found: Verdict, data: str | None = None) -> None:
        """Judge a claim, and show each of its clauses. Their words are plain text."""
        claim = CLAIMS[id]
        if claim.kind == "frgc" and not self.is_frgc_v1:
            found = Verdict(
                note=f"these {len(self.dataset)} scans of {len(set(self.dataset.subjects))} people "
                f"are not FRGC v1, which has {FRGC_SCANS} of {FRGC_PEOPLE} in its own layout"
            )
        verdict = claim.verdict(found.passed, claim.kind == "frgc" and self.is_frgc_v1)
        source = self.label if data is None else data
        marks = [MARKS[each.passed] if found.enough else "" for each in found.clauses]
        lines = [f"{mark}{each}" for mark, each in zip(marks, found.clauses, strict=True)]
        lines += [found.note] * bool(found.note)
        text = (
            f"{badge(verdict, found.margin)} **{id}. {claim.claim}** ({claim.where})\n\n"
            + "\\\n".join([f"*Passes if:* {claim.criterion}.", *lines, f"*Data:* {source}."])
        )
        record = {"id": id, "measured": found.measured, "verdict": verdict, "data": source}
        self._show(
            box(f"claim {verdict}", text, id.lower()),
            kind="claim",
            text=text,
            margin=found.margin,
            lines=lines,
            **record,
        )

    def retried(self, suspect: str, change: str, passed: Mapping[str, bool | None]) -> None:
        """Record whether claims pass after a `change`, as evidence for the causes of failures.

        The `suspect` that the change tests is `the reading`, `the data` or `an erratum`.
        """
        known = {id: bool(each) for id, each in passed.items() if each is not None}
        self._show("", kind="retrial", suspect=suspect, change=change, passed=known)

    def finish(self) -> None:
        """End the chapter with a note of what made it."""
        run = self.label
        if self._data:
            run += f" ({len(set(self.dataset.subjects))} people, {len(self.dataset)} scans)"
        record = {"data": run, "date": str(date.today())}
        if self._lmax:
            run += f", Lmax {self._lmax}"
        run += f", seed {self.seed}"
        seconds = time.monotonic() - self._started
        versions = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
        settings = ", ".join(f"{name}={value}" for name, value in self.settings.to_dict().items())
        text = (
            f"**Made from** {run}, in {seconds:.0f} s. Any timings are of {date.today()}.\\\n"
            f"**Settings**, unless the text says otherwise: {settings}.\\\n"
            f"**Versions:** {versions}."
        )
        on_frgc = bool(self._data) and self.is_frgc_v1
        self._show(
            box("provenance", text),
            kind="provenance",
            text=text,
            run=run,
            on_frgc=on_frgc,
            **record,
        )

    def _caption(self, kind: str, caption: str, thesis: str, data: str | None) -> None:
        source = self.label if data is None else data
        start = f"**Compare thesis {thesis}.** " if thesis else ""
        text = start + cleandoc(caption) + (f" *Data: {source}.*" if source else "")
        anchor = slug(thesis) if thesis not in self._compared else ""
        self._compared.add(thesis)
        self._show(box(kind, text, anchor), kind="caption", thesis=thesis)

    def _show(self, markdown: str, **record: Any) -> None:
        self.display({"text/markdown": markdown} | ({RECORD: record} if record else {}))

    def display(self, bundle: dict[str, Any]) -> None:
        """Put one output into the notebook."""
        display(bundle, raw=True)
