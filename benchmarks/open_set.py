"""What a gallery answers at its default threshold: for the enrolled, for strangers, for sweeps."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray

from benchmarks import scenes
from shface import Dataset, InputError, Observation, Settings, encode, encode_dataset
from shface.datasets.simulated import SimulatedRecord
from shface.evaluation.bootstrap import estimates
from shface.evaluation.protocols import split
from shface.experiment.workers import one_thread_each
from shface.settings import DEFAULT_FAR
from shface.tuned.roster import Roster, recall, sketch, threshold

Row = tuple[str, str, str, str, float, float, float, int]
Faces = Sequence[Observation | None]
SWEEPS, FRAMES, ODD_PEOPLE = 6, 19, 40


def observations(dataset: Dataset) -> list[Observation | None]:
    """Each scan's, or None if no face was found."""
    values, failures, seen = encode_dataset(dataset, Settings.preset("tuned"))
    assert seen is not None
    return [None if n in failures else Observation(values[n], seen[n]) for n in range(len(values))]


def named(gallery: Faces, probes: Sequence[Faces], far: float | None = DEFAULT_FAR) -> NDArray:
    """Whom each set of scans is named as, or -1. With no `far`, the best is always named."""
    kept = [n for n, face in enumerate(gallery) if face and not (far and face.quality.fault)]
    faces, answers = [face for n, face in enumerate(gallery) if face and n in kept], []
    if not faces:
        return np.full(len(probes), -1)
    roster = Roster(np.array([sketch(face) for face in faces]), np.arange(len(faces)))
    enrolled, least = recall(lambda n: [faces[n]]), threshold(far, len(faces)) if far else -np.inf
    for scans in probes:
        usable = [face for face in scans if face]
        scores = roster.scores(usable, enrolled) if usable else np.array([-np.inf])
        answers.append(kept[scores.argmax()] if scores.max() > least else -1)
    return np.array(answers)


def row(table: str, data: str, measure: str, outcomes: NDArray, people: NDArray) -> Row:
    return (table, data, measure, "tuned", *estimates(outcomes, people)[0], len(outcomes))


def open_set_rows(
    data: str, dataset: Dataset, enrolled: int, sizes: Sequence[int]
) -> Iterator[Row]:
    """Enrol the first people in galleries of each size. Every scan of the others is a stranger."""
    faces, parts = observations(dataset), split(dataset.subjects, "T1")
    person = np.empty(len(dataset), int)
    person[parts.gallery], person[parts.probes] = parts.owners, parts.mates
    strangers = np.flatnonzero(person >= enrolled)
    for size in sizes:
        groups = [np.arange(start, start + size) for start in range(0, enrolled - size + 1, size)]
        own = [parts.probes[np.isin(parts.mates, group)] for group in groups]
        with one_thread_each():
            answers = Parallel(-1)(
                delayed(named)(
                    [faces[n] for n in parts.gallery[group]],
                    [[faces[n]] for n in [*scans, *strangers]],
                )
                for group, scans in zip(groups, own, strict=True)
            )
        right = [
            given[: len(scans)] == person[scans] - group[0]
            for given, scans, group in zip(answers, own, groups, strict=True)
        ]
        wrong, label = (
            np.mean([given[-len(strangers) :] >= 0 for given in answers], axis=0),
            f"{data}, {size} enrolled",
        )
        yield row(
            "open set",
            label,
            "enrolled and named",
            np.concatenate(right),
            person[np.concatenate(own)],
        )
        yield row("open set", label, "stranger but named", wrong, person[strangers])


def oddity_rows(data: str, firsts: Sequence[SimulatedRecord]) -> Iterator[Row]:
    """Twenty usual enrolments and an odd one, against strangers who share its oddity."""
    usual, others = firsts[:20], firsts[20 : 20 + ODD_PEOPLE]

    def under(records: Sequence[SimulatedRecord], condition: str) -> Faces:
        return observations(
            Dataset("simulated", tuple(replace(r, condition=condition) for r in records))
        )

    cases = {
        "sharp among coarse": ("kinect", under(others, "neutral")),
        "mask": ("neutral", under(others, "mask")),
    }
    for oddity in scenes.ODDITIES:
        scans = Dataset.from_scans([scenes.odd(r, oddity) for r in others], range(len(others)))
        cases[oddity] = "neutral", observations(scans)
    for oddity, (condition, faces) in cases.items():
        gallery, strangers = under(usual, condition), [[face] for face in faces[8:]]
        with one_thread_each():
            answers = Parallel(-1)(delayed(named)([*gallery, odd], strangers) for odd in faces[:8])
        wrong = np.mean(np.array(answers) >= 0, axis=0)
        yield row(
            "open set",
            f"{data}, one odd: {oddity}",
            "stranger but named",
            wrong,
            np.arange(len(wrong)),
        )


def _swept(record: SimulatedRecord) -> tuple[NDArray, NDArray]:
    faces: list = []
    for scan in scenes.sweep(record, FRAMES):
        try:
            faces.append(encode(scan))
        except InputError:
            faces.append(None)
    front = faces.pop(FRAMES // 2)
    return np.array([face is not None for face in faces]), named(
        [front], [[face] for face in faces]
    ) == 0


def sweep_rows(data: str, firsts: Sequence[SimulatedRecord]) -> Iterator[Row]:
    """A phone's frames from ear to ear, against a gallery of the frontal one."""
    with one_thread_each():
        found, right = zip(*Parallel(-1)(delayed(_swept)(r) for r in firsts[:SWEEPS]), strict=True)
    people = np.repeat(np.arange(SWEEPS), FRAMES - 1)
    yield row("sweep", data, "face found", np.concatenate(found), people)
    yield row("sweep", data, "named", np.concatenate(right), people)


def view_rows(data: str, dataset: Dataset) -> Iterator[Row]:
    """Rank-1 from one turned view or several of RAP3DF V2, as the probe and as the enrolment."""
    faces, people = observations(dataset), list(dict.fromkeys(dataset.subjects))
    shots: dict[tuple[str, str], Observation | None] = {}
    for record, face in zip(dataset.records, faces, strict=True):
        shots.setdefault((record.subject, record.columns["pose"]), face)
    fronts, numbers = [shots[person, "front"] for person in people], np.arange(len(people))
    for poses in (
        ["left"],
        ["right"],
        ["up"],
        ["down"],
        ["left", "right"],
        ["left", "right", "up", "down"],
    ):
        views = [
            [face for pose in poses if (face := shots.get((person, pose)))] for person in people
        ]
        yield row(
            "views",
            f"{data}, {' + '.join(poses)}",
            "as the probe",
            named(fronts, views, None) == numbers,
            numbers,
        )
        owners = np.array([n for n, each in enumerate(views) for _ in each])
        known, dense = np.unique(owners, return_inverse=True)
        roster = Roster(np.array([sketch(face) for each in views for face in each]), dense)
        enrolled = recall([views[n] for n in known].__getitem__)
        best = [known[roster.scores([face], enrolled).argmax()] if face else -1 for face in fronts]
        yield row(
            "views",
            f"{data}, {' + '.join(poses)}",
            "as the enrolment",
            np.equal(best, numbers),
            numbers,
        )
