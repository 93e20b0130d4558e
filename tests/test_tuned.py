"""The tuned preset's scores: by hand, and on simulated and real faces."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from book.definitions import definitions
from shface import Settings, encode_dataset, evaluate, load
from shface.datasets.simulated import cohort
from shface.evaluation.protocols import split
from shface.evaluation.trial import run_trial
from shface.facemodel.template import Template, builtin_template
from shface.matching.metric import Metric, Roster, builtin_metric
from shface.matching.tuned import TunedMatcher

TUNED = Settings.preset("tuned")


def identity(*view_sizes):
    return Metric(np.eye(sum(view_sizes)), np.array(view_sizes))


def test_views_are_fused_by_the_rms_of_their_positive_cosines():
    gallery = np.array([[1.0, 0, 1, 0], [0, 2, -1, 0]])
    roster = Roster(gallery, np.array([0, 1]), identity(2, 2), adapt=False)
    expected = [[np.sqrt((0.6**2 + 1) / 2), np.sqrt(0.8**2 / 2)]]
    assert_allclose(roster.scores(np.array([[3.0, 4, 5, 0]])), expected, rtol=1e-6)


def test_a_probes_scores_do_not_depend_on_the_other_probes():
    gallery, probes = np.random.default_rng(0).standard_normal((2, 30, 40), np.float32)
    roster = Roster(gallery, np.arange(30) % 12, identity(25, 15))
    assert_allclose(roster.scores(probes[:1]), roster.scores(probes)[:1], atol=1e-5)


@pytest.mark.parametrize("people", [1, 5, 40, 400])
def test_the_threshold_keeps_random_strangers_near_the_asked_rate(people):
    rng = np.random.default_rng(people)
    gallery, strangers = (rng.standard_normal((n, 90), np.float32) for n in (people, 3000))
    roster = Roster(gallery, np.arange(people), identity(30, 30, 30))
    best = roster.scores(strangers).max(axis=1)
    for far in (0.1, 0.01):
        assert (best > roster.threshold(far)).mean() <= 1.5 * far
    assert (roster.scores(gallery).diagonal() > roster.threshold(0.01)).all()


def test_a_stored_face_is_under_16_kb_and_the_template_survives_saving():
    assert 4 * sum(builtin_metric().projection.shape) <= 16_000
    again = Template.from_bytes(builtin_template().to_bytes())
    assert_allclose(again.modes_mm, builtin_template().modes_mm, rtol=0)


@pytest.mark.parametrize("probes", ["pose", "expression"])
def test_tuned_knows_simulated_people(probes):
    dataset = cohort(12, seed=2, probes=probes, landmarks=False)
    values, people = encode_dataset(dataset, TUNED).values, split(dataset.subjects, "T1")
    assert run_trial(TunedMatcher(), values, people).hits.mean() >= 0.97
    assert run_trial(definitions("beyond").PatchMatcher(), values, people).hits.mean() >= 0.7


def test_both_presets_know_real_people(outside_data):
    dataset = load(outside_data / "rap3df")
    for settings, method, least in ((TUNED, "tuned", 0.7), (Settings(), "sht-euc", 0.1)):
        hits = evaluate(dataset, settings, ["T1"], [method]).trials["T1", method].hits
        assert len(hits) == 205 and hits.mean() >= least


def test_a_fringe_at_enrolment_does_not_hide_a_person():
    dataset = cohort(30)  # person 28 is enrolled with hair down to the brows
    people = split(dataset.subjects, "T1")
    assert run_trial(TunedMatcher(), encode_dataset(dataset, TUNED).values, people).hits.all()
