"""Which scans a chapter measures, and which one it draws."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from book.chapter import ENOUGH_PEOPLE, STANDING_IN, Chapter
from book.clauses import Clause, Verdict
from book.markup import plain
from shface.datasets.dataset import Dataset, Record
from shface.errors import InputError
from shface.scan import Scan
from shface.thesis import Face
from shface.thesis.steps import registered_face

# More than a claim needs, so that a few unusable scans do not leave it unjudged.
SAMPLE_PEOPLE = ENOUGH_PEOPLE + 10
NO_FACES = "none of the scans tried holds a usable face; `shface check` gives the reasons"


@dataclass(frozen=True)
class Example:
    """A scan that may be drawn, its registered face, and the words for a caption's `data`."""

    scan: Scan
    face: Face
    label: str


def first_scans(dataset: Dataset) -> list[Record]:
    """The first scan of each person in the sample."""
    firsts: dict[str, Record] = {}
    for record in dataset.first_people(SAMPLE_PEOPLE).records:
        firsts.setdefault(record.subject, record)
    return list(firsts.values())


def per_person(chapter: Chapter, function: Callable, *args: Any) -> list:
    """`function(scan, *args)` for each person of the sample whose first scan is usable."""
    if results := chapter.measure(function, first_scans(chapter.dataset), *args, keep=True):
        return results
    raise InputError(NO_FACES)


def on_sample(people: int, *clauses: Clause, note: str = "") -> Verdict:
    """The verdict on a claim about single scans, which is open if too few people were measured."""
    if people >= ENOUGH_PEOPLE:
        return Verdict(clauses, note)
    return Verdict(clauses, f"a verdict needs {ENOUGH_PEOPLE} people, not {people}", enough=False)


def examples(chapter: Chapter, count: int = 1) -> list[Example]:
    """The first usable scans of up to `count` people who may be shown."""
    found: list[Example] = []
    for record in first_scans(chapter.showable):
        try:
            scan = record.load()
            face = registered_face(scan)
        except InputError:
            continue
        real = chapter.showable.kind != "simulated"
        label = f"a scan of {plain(record.subject)}" if real else "a simulated face"
        label += STANDING_IN * (not chapter.may_show_faces)
        found.append(Example(scan, face, label))
        if len(found) == count:
            break
    if not found:
        raise InputError(NO_FACES)
    return found
