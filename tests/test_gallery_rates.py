"""At the default rate, strangers are turned away and the enrolled are named, on outside data."""

from itertools import groupby

import numpy as np

from shface import Gallery, InputError, load
from shface.datasets.simulated import cohort


def by_person(dataset):
    return [list(scans) for _, scans in groupby(dataset.records, lambda record: record.subject)]


def shares_named(path, enrolled, strangers):
    """Of the enrolled people's later scans, rightly; and of the strangers' scans, at all."""
    probes = [record for scans in enrolled for record in scans[1:]]
    with Gallery(path, create=True) as gallery:
        list(gallery.enroll_all([scans[0] for scans in enrolled]))
        answers = gallery.identify_all(probes + strangers)
        names = [None if isinstance(each, InputError) else each.match for each in answers]
    right = [name == probe.subject for name, probe in zip(names, probes, strict=False)]
    return np.mean(right), np.mean([name is not None for name in names[len(probes) :]])


def test_a_hundred_people_from_the_ict_model(outside_data, tmp_path):
    people = by_person(cohort(300, seed=5, model=outside_data / "ict-facekit" / "model.npz"))
    enrolled = [scans[:2] for scans in people[:100]]
    right, strangers = shares_named(tmp_path / "a.db", enrolled, [s[0] for s in people[100:]])
    assert right >= 0.98 and strangers <= 0.01


def test_half_of_rap3df(outside_data, tmp_path):
    people = by_person(load(outside_data / "rap3df"))
    others = [record for scans in people[31:] for record in scans]
    right, strangers = shares_named(tmp_path / "a.db", people[:31], others)
    assert right >= 0.45 and strangers <= 0.01


def test_no_honest_enrolment_of_real_people_is_refused(outside_data, tmp_path):
    with Gallery(tmp_path / "a.db", create=True) as gallery:
        outcomes = list(gallery.enroll_all(load(outside_data / "rap3df").records))
    assert outcomes.count(True) > 250
    assert [each for each in outcomes if each is not True and "too poor" not in str(each)] == []
