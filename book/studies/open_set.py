"""A gallery of half the people, searched with their later scans and with the other half's."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from shface.datasets.dataset import Dataset, Record
from shface.experiment.batch import encode_dataset
from shface.gallery import Gallery
from shface.settings import Settings

MOST_PEOPLE, PROBES_EACH = 60, 2


def searches(dataset: Dataset, rates: Sequence[float]) -> pd.DataFrame:
    """A row per probe and rate, with people as numbers. Empty if nobody could be enrolled.

    A probe that cannot be encoded is given no name, and has no score.
    """
    scans: dict[str, list[Record]] = {}
    for record in dataset.first_people(MOST_PEOPLE).records:
        scans.setdefault(record.subject, []).append(record)
    people = [
        [replace(record, subject=str(number)) for record in records]
        for number, records in enumerate(sorted(scans.values(), key=len, reverse=True))
    ]
    probes = [record for each in people[::2] for record in each[1 : 1 + PROBES_EACH]]
    probes += [record for each in people[1::2] for record in each[:PROBES_EACH]]
    values = encode_dataset(
        replace(dataset, records=tuple(probes)), Settings.preset("tuned")
    ).values
    rows = []
    with TemporaryDirectory() as folder, Gallery(Path(folder) / "half.db", create=True) as gallery:
        is_enrolled = True in list(gallery.enroll_all([each[0] for each in people[::2]]))
        for far in rates if is_enrolled else ():
            for probe, coefficients in zip(probes, values, strict=True):
                found = None if np.isnan(coefficients[0]) else gallery.search(coefficients, far)
                match = found and found.match
                scores = (found.candidates[0].score, found.threshold) if found else (np.nan, np.nan)
                person = int(probe.subject)
                rows.append(
                    (far, person, person % 2 == 1, bool(match), match == probe.subject, *scores)
                )
    columns = ["far", "person", "stranger", "named", "right", "score", "threshold"]
    return pd.DataFrame(rows, columns=columns)
