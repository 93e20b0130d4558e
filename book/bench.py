"""The scans that the chapters on recognition score, and the trials that they run on them."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd
from joblib import cpu_count
from numpy.typing import NDArray

from book.chapter import (
    DATA_NAMES,
    ENOUGH_PEOPLE,
    NO_CONCLUSION,
    STANDING_IN,
    Chapter,
    coarse_tasks,
)
from book.clauses import Verdict
from book.fingerprint import fingerprint
from book.readings import shuffled, varied
from shface.datasets.dataset import Dataset, Record
from shface.datasets.simulated import SimulatedRecord, cohort
from shface.evaluation import PROTOCOLS
from shface.evaluation.bootstrap import Estimate
from shface.evaluation.protocols import Split, split, supported
from shface.evaluation.trial import Trial, run_trial
from shface.experiment import Results, evaluate
from shface.experiment.batch import Task, run_tasks
from shface.experiment.cache import Store
from shface.experiment.copies import stacked_with_originals
from shface.experiment.encoding import depth_task, vector_task
from shface.matching.matcher import few_scans_each
from shface.matching.methods import BASELINES, METHODS, make_matcher
from shface.plots import style
from shface.runtime import one_thread
from shface.scan import Scan
from shface.settings import Settings

# The fixed subset, for experiments that encode every scan afresh many times over.
PANEL_PEOPLE, PANEL_SCANS = 60, 5
# In the drift check, rounding may move this many probes across a near tie.
DRIFTING_PROBES = 3
# Each holds the coefficients of a panel several times over.
MOST_THREADS = 4
# How the keys of whole evaluations start, in the scan cache.
KEPT_SCORES = "scores"
# A pass over the scans may take every core or a cluster, so threads take turns at it.
_ONE_PASS = Lock()


@dataclass(frozen=True, eq=False)
class Bench:
    """People with two or more scans. A `stand_in` for the reader's data judges no claim."""

    chapter: Chapter
    dataset: Dataset
    stand_in: bool = False

    @classmethod
    def of(cls, chapter: Chapter) -> Bench:
        """The chapter's data or, with a notice, simulated people if it has too few repeat scans."""
        dataset = chapter.dataset
        if dataset.has_roles:
            chapter.say(
                """This chapter follows the thesis's protocols, so it sets the manifest's roles
                aside. [Try your own idea](idea.ipynb) and `shface evaluate` use them."""
            )
            dataset = dataset.with_column("role", [""] * len(dataset))
        if len(distinct := without_copies(dataset, chapter)) < len(dataset):
            chapter.say(f"Left out, as copies of other scans: {len(dataset) - len(distinct)}.")
        bench = cls(chapter, repeaters(distinct))
        if bench.people >= 3:
            return bench
        chapter.unsupported(
            "Fewer than three people have a second scan, so this chapter shows simulated people "
            "and judges no claim about the data."
        )
        return bench.simulated

    @cached_property
    def simulated(self) -> Bench:
        """A few simulated people."""
        return Bench(self.chapter, repeaters(cohort(ENOUGH_PEOPLE, self.chapter.seed)), True)

    @property
    def showable(self) -> Bench:
        """Scans that may be drawn, with at least three people of whom no scan failed."""
        if self.chapter.may_show_faces:
            failed = np.compress(np.isnan(self.values()[:, 0]), self.dataset.subjects)
            if self.people - len(set(failed)) >= 3:
                return self
        return self.simulated

    @cached_property
    def panel(self) -> Bench:
        """The first people to have the most scans, up to `PANEL_SCANS`, with those scans."""
        return replace(self, dataset=subset(self.dataset, PANEL_PEOPLE, PANEL_SCANS))

    @property
    def people(self) -> int:
        return len(set(self.dataset.subjects))

    @property
    def label(self) -> str:
        """The data, for a caption."""
        name = DATA_NAMES[self.dataset.kind] + STANDING_IN * self.stand_in
        return f"{name}, {len(self.dataset)} scans of {self.people} people"

    @cached_property
    def splits(self) -> dict[str, Split]:
        """Each protocol that the data supports."""
        subjects = self.dataset.subjects
        return {protocol: split(subjects, protocol) for protocol in supported(subjects)}

    @property
    def protocol(self) -> str:
        """T2, in which a claim's "score" is measured, or T1 if the data allows no more."""
        return "T2" if "T2" in self.splits else "T1"

    def tolerance(self, *protocols: str) -> float:
        """How far a rate may drift: by default, in the protocol with the fewest probes."""
        return DRIFTING_PROBES / min(len(self.splits[p].probes) for p in protocols or self.splits)

    def values(self, settings: Settings | None = None) -> NDArray:
        """A row of coefficients per scan, NaN if it failed."""
        return self.values_under([settings or self.chapter.settings])[0]

    def values_under(self, settings: Iterable[Settings]) -> list[NDArray]:
        """The same for each of several settings, in one pass over the scans."""
        with _ONE_PASS:
            return [each.values for each in self.chapter.encoded(self.dataset, [*settings])]

    def prepare(self, settings: Sequence[Settings], also: Iterable[Task] = ()) -> None:
        """Cache the coefficients in one pass over the scans, and load none of them."""
        tasks = [*map(vector_task, settings), *coarse_tasks(settings), *also]
        list(run_tasks([], self.dataset.records, scheduler=self.chapter.scheduler, also=tasks))

    def evaluate(
        self,
        settings: Settings | Mapping[Any, Settings] | None = None,
        protocols: Sequence[str] | None = None,
        methods: Sequence[str] | Mapping[str, Any] | None = None,
    ) -> Results:
        """`shface.evaluate` on these scans, by default with the chapter's settings.

        The scores are kept, for another chapter or for a build at another Lmax.
        """
        settings, scheduler = settings or self.chapter.settings, self.chapter.scheduler
        scans = [(r.path, r.subject, r.columns, r.digest()) for r in self.dataset.records]
        key = fingerprint(self.dataset.kind, repr(scans), settings, protocols, methods)
        with Store() as store:
            if key and (kept := store.get(f"{KEPT_SCORES} {key}")):
                return kept
            each = [*settings.values()] if isinstance(settings, Mapping) else [settings]
            needs_depth = not BASELINES.keys().isdisjoint(methods or ())
            self.prepare(each, map(depth_task, each * needs_depth))
            results = evaluate(self.dataset, settings, protocols, methods, scheduler=scheduler)
            # A failure may be passing, as in the cache of single scans.
            if key and results.failures.empty:
                store.put(f"{KEPT_SCORES} {key}", results)
            return results

    def varied(self, *changes: dict[str, Any]) -> list[NDArray]:
        """`values` with each of these changes to the chapter's settings."""
        return self.values_under(varied(self.chapter.settings, **each) for each in changes)

    def score(self, values: NDArray, **changes: Any) -> Trial:
        """SHT-EUC in `protocol`, with any changes to the matcher."""
        return run_trial(make_matcher("sht-euc", **changes), values, self.splits[self.protocol])

    def enough(self, needs: Iterable[str]) -> bool:
        """Whether each of these protocols has the people to judge a claim by."""
        return not self.stand_in and all(
            protocol in self.splits and len(self.splits[protocol].people) >= ENOUGH_PEOPLE
            for protocol in needs
        )

    def concludes(self, protocol: str) -> bool:
        """Whether a conclusion may be drawn from this protocol. If not, the page says why."""
        if not (is_enough := self.enough([protocol])):
            self.chapter.unsupported(f"{NO_CONCLUSION}: {self._lack([protocol])}.")
        return is_enough

    def claim(self, id: str, verdict: Verdict, needs: Sequence[str] = ("T2",)) -> None:
        """Record a verdict, if the protocols that it `needs` have the people."""
        if not self.enough(needs):
            verdict = Verdict(verdict.clauses, self._lack(needs), enough=False)
        self.chapter.claim(id, verdict, self.label)

    def claim_by_score(self, id: str, criterion: Callable[[Callable], Verdict]) -> None:
        """Judge `criterion(score)` and, if it fails, again under the other readings of a score."""
        self.claim(id, verdict := criterion(self.score))
        order = shuffled(self.dataset.subjects, self.chapter.seed)
        others: dict[str, Callable] = {
            "R19 L1 distance": lambda values: self.score(values, metric="manhattan"),
            "R25 a random order": lambda values: self.score(values[order]),
        }
        for name, score in others.items() if self.enough(["T2"]) and not verdict.passed else ():
            self.chapter.retried("the reading", name, {id: criterion(score).passed})

    def _lack(self, needs: Sequence[str]) -> str:
        last = max(needs, key=list(PROTOCOLS).index)
        have = (
            len(self.splits[last].people) if last in self.splits and not self.stand_in else "none"
        )
        return f"it takes {ENOUGH_PEOPLE} of the data's people in {last}, and there are {have}"


def each_of(things: Mapping[Any, Any], function: Callable) -> dict:
    """The function's result for each thing, by its key, with a thread on each core."""
    with one_thread(), few_scans_each(), ThreadPoolExecutor(min(cpu_count(), MOST_THREADS)) as pool:
        return dict(zip(things, pool.map(function, things.values()), strict=True))


def subset(dataset: Dataset, people: int, scans: int) -> Dataset:
    """The first `scans` scans of the first `people` people to have that many, or nearest to it."""
    counts = Counter(dataset.subjects)
    chosen = set(sorted(counts, key=lambda person: -min(counts[person], scans))[:people])
    seen: Counter[str] = Counter()
    records = []
    for record in dataset.records:
        seen[record.subject] += 1
        if record.subject in chosen and seen[record.subject] <= scans:
            records.append(record)
    return replace(dataset, records=tuple(records))


def without_copies(dataset: Dataset, chapter: Chapter) -> Dataset:
    """Each scan once: a copy would match its original perfectly."""
    if dataset.kind == "simulated":
        return dataset
    # The coefficients are wanted next, so each file is read once.
    tasks = [vector_task(chapter.settings)]
    _, originals = stacked_with_originals(tasks, dataset, scheduler=chapter.scheduler)
    kept = (record for at, record in enumerate(dataset.records) if originals[at] == at)
    return replace(dataset, records=tuple(kept))


def repeaters(dataset: Dataset) -> Dataset:
    """The people with more than one scan: no protocol uses the others."""
    counts = Counter(dataset.subjects)
    return replace(dataset, records=tuple(r for r in dataset.records if counts[r.subject] > 1))


@dataclass(frozen=True)
class ExactlyMarked(Record):
    """A simulated scan with its true landmarks in place of the clicked ones."""

    clicked: SimulatedRecord

    def load(self) -> Scan:
        return Scan(self.clicked.load().xyz, self.clicked.true_landmarks())

    def digest(self) -> str:
        return f"exact {self.clicked.digest()}"


def with_best_landmarks(dataset: Dataset) -> Dataset:
    """The scans with true landmarks where they are known, which is only in simulation."""
    records = (
        ExactlyMarked(r.path, r.subject, r) if isinstance(r, SimulatedRecord) else r
        for r in dataset.records
    )
    return replace(dataset, records=tuple(records))


def rates(estimates: Mapping[tuple[Any, str], Estimate], row: str) -> pd.DataFrame:
    """Estimates keyed by (row, series) as a long table, as the plots of scores take it."""
    cells = [(*key, *estimate) for key, estimate in estimates.items()]
    return pd.DataFrame(cells, columns=[row, "series", *Estimate._fields])


def wide(
    table: pd.DataFrame, row: str, column: str = "series", value: str = "value"
) -> pd.DataFrame:
    """A long table as a grid, with rows and columns in their order of appearance."""
    grid = table.pivot(index=row, columns=column, values=value)
    grid = grid.loc[table[row].unique(), table[column].unique()]
    return grid.rename_axis(columns=None).reset_index()


def by_method(table: pd.DataFrame) -> pd.DataFrame:
    """Rows in the order of the table of methods, with each method named as in the legends."""
    ordered = table.sort_values(
        "method", key=lambda names: names.map([*METHODS].index), kind="stable"
    )
    return ordered.assign(method=ordered["method"].map(style.label))
