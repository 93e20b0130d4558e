"""How often a gallery refuses an honest enrolment, and how often it catches a wrong name."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.open_set import Row, observations, row
from shface import Dataset, Gallery, Observation
from shface.gallery.admission import Refused, objection
from shface.gallery.samples import Sample


def enrolment_rows(data: str, dataset: Dataset) -> Iterator[Row]:
    """Enrol every scan that is good enough, in order. Try each under a wrong name first."""
    found = zip(dataset.subjects, observations(dataset), strict=True)
    scans = [(name, face) for name, face in found if face and not face.quality.fault]
    trials: dict[str, list[tuple[str, bool]]] = {}
    with tempfile.TemporaryDirectory() as folder, Gallery(Path(folder, "a.db"), True) as gallery:
        for number, (name, face) in enumerate(scans):
            if people := [*gallery.people()]:
                is_known = name in people
                measure = "second name refused" if is_known else "another's name refused"
                wrong_name = "a new name" if is_known else people[number % len(people)]
                trials.setdefault(measure, []).append((name, _objects(gallery, face, wrong_name)))
            try:
                gallery._add(Sample(face, str(number)), name)
                is_refused = False
            except Refused:
                is_refused = True
            trials.setdefault("honest but refused", []).append((name, is_refused))
    for measure, outcomes in trials.items():
        names, refusals = map(np.array, zip(*outcomes, strict=True))
        yield row("enrolment", data, measure, refusals, names)


def _objects(gallery: Gallery, face: Observation, name: str) -> bool:
    with gallery._searching() as index:
        return bool(objection(index, face, name))
