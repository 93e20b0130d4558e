"""From the scans that a gallery is given to their observations."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from shface.datasets.dataset import MemoryRecord, Record
from shface.errors import InputError, naming
from shface.facemodel.fitted import FittedFace, fitted
from shface.pipeline import encode
from shface.scan import Scan
from shface.settings import Settings, Units
from shface.tuned.observation import Observation, Quality

# One scan, or several of one person.
Scans = Scan | Record | list | tuple
# A second of video; and half of one, after which other faces are looked for again.
FEWEST_FRAMES, FRAMES_PER_SEARCH = 30, 15


class Sample(NamedTuple):
    """A scan's face, and a hash of its points that recognises it in any file."""

    face: Observation
    digest: str


def sample(scan: Scan | Record | FittedFace, units: Units) -> Sample:
    """Encode a scan by the `tuned` preset."""
    if isinstance(scan, Record):
        with naming(scan.path):
            return sample(scan.load(), units)
    face = fitted(scan, units)
    found = cast(Observation, encode(face, Settings.preset("tuned", units=units)))
    points = np.nan_to_num(face.scan.xyz.astype("<f4", order="C"), copy=False, nan=np.inf)
    return Sample(found, hashlib.sha256(points.data).hexdigest())


def samples(
    scans: Sequence[Scan | Record], units: Units, jobs: int | None = None, progress: bool = False
) -> Iterator[Sample | InputError]:
    """Each scan's sample, or its error. None goes through the cache."""
    if len(scans) == 1:  # the usual question need not wait for joblib to load
        try:
            return iter([sample(scans[0], units)])
        except InputError as error:
            return iter([error])
    from shface.experiment.batch import map_scans

    return map_scans(sample, _records(scans), units, jobs=jobs, progress=progress)


def frame_samples(
    scans: Sequence[Scan | Record], units: Units, jobs: int | None = None, progress: bool = False
) -> Iterable[Sample | InputError]:
    """The same for scans of one person. Many are taken for a camera's frames, in order."""
    if len(scans) < FEWEST_FRAMES:
        return samples(scans, units, jobs, progress)
    from shface.experiment.batch import map_runs

    return map_runs(partial(_followed, units), _records(scans), FRAMES_PER_SEARCH, jobs, progress)


def _followed(units: Units, frames: Sequence[Record]) -> list[Sample | InputError]:
    """Only the first frame is searched in full, unless the face is lost."""
    outcomes: list[Sample | InputError] = []
    last = None
    for frame in frames:
        try:
            with naming(frame.path):
                face = fitted(frame.load(), units)
                face = face.after(last) if last else face
                outcomes.append(sample(face, units))
                last = face
        except InputError as error:
            outcomes.append(InputError(str(error)))
    return outcomes


def _records(scans: Sequence[Scan | Record]) -> list[Record]:
    return [
        scan if isinstance(scan, Record) else MemoryRecord(f"scan {n}", "", scan)
        for n, scan in enumerate(scans, 1)
    ]


def usable_faces(found: Iterable[Sample | InputError]) -> list[Observation]:
    """The faces of one person's scans, each once. It is an error only if there is none."""
    outcomes = list(found)
    if faces := {each.digest: each.face for each in outcomes if isinstance(each, Sample)}:
        return list(faces.values())
    raise cast(InputError, outcomes[0]) if outcomes else InputError("no scan was given; give one")


def faces_of(scans: Scans, units: Units) -> list[Observation]:
    """The usable faces in one scan or in several."""
    return usable_faces(frame_samples(scans if isinstance(scans, list | tuple) else [scans], units))


def best_quality(faces: Sequence[Observation]) -> Quality:
    """That of the scan that saw most, with the most other faces that any scan had."""
    best = max((face.quality for face in faces), key=lambda quality: quality.share_seen)
    return replace(best, other_faces=max(face.quality.other_faces for face in faces))
