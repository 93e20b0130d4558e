from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from book.bench import subset
from book.chapter import published
from book.definitions import NOTEBOOKS, definitions, sources
from shface.datasets.dataset import Dataset
from shface.evaluation.bootstrap import resamples
from shface.evaluation.protocols import split
from shface.evaluation.trial import Trial
from shface.matching.methods import make_matcher
from shface.settings import Settings

ranking, verification, sensitivity, ablation = map(
    definitions, ["recognition", "verification", "sensitivity", "beyond"]
)
CMC = published("cmc")


def judge(id, cmc):
    return ranking.judge(id, ranking.CRITERIA[id], cmc)


def with_scores(rows, score):
    return CMC.assign(score=CMC["score"].mask(CMC.eval(rows), score))


@pytest.mark.parametrize(
    ("claim", "measured", "spoiled_rows", "score"),
    [
        ("C23", "methods is 8,", "protocol == 'T4' and method == 'psd-lda'", 0.85),
        (
            "C24",
            "SHT is +0.023, and must be over +0.000; the gain for PSD is +0.030",
            "method == 'psd-maha'",
            0.75,
        ),
        ("C25", "leads is 14,", "method == 'psd-lda'", 0.95),
        ("C26", "0.018", "method == 'psd-euc'", 0.6),
        ("C27", "EUC 0.817, MAHA 0.846, LDA 0.857, SVM 0.860", "method == 'psd-lda'", 0.8),
        ("C27", "", "method.str.contains('euc|maha')", 0.75),
        ("C28", "0.792, and PSD-MAHA 0.622", "method == 'psd-euc'", 0.7),
        ("C29", "PSD-EUC last is 3,", "method == 'psd-euc'", 0.8),
        ("C29", "", "protocol == 'T2' and method == 'sht-svm'", 0.8),
        ("C30", "59%", "rank == 2", 0.8),
    ],
)
def test_a_claim_holds_on_the_thesiss_own_tables_and_can_fail(claim, measured, spoiled_rows, score):
    verdict, _ = judge(claim, CMC)
    assert verdict.passed is True
    assert measured in verdict.measured
    assert judge(claim, with_scores(spoiled_rows, score))[0].passed is False


def test_a_claim_is_not_judged_without_its_protocols_or_without_misses():
    assert judge("C23", CMC.query("protocol != 'T4'"))[0].passed is None
    assert judge("C30", CMC.assign(score=1.0))[0].passed is None


@pytest.mark.parametrize(
    ("shift", "passed"), [(0.03, [True, True]), (0.05, [True, False]), (0.051, [False, False])]
)
def test_replication_is_judged_at_the_stated_distances(shift, passed):
    ours = CMC.assign(score=CMC["score"] - shift)
    tests = ranking.rank1_replicates, ranking.later_ranks_replicate
    assert [test(ranking.pivoted(ours)).passed for test in tests] == passed


@pytest.mark.parametrize(
    ("eers", "in_order", "replicated"),
    [
        ([0.12, 0.17, 0.2], True, True),
        ([0.17, 0.17, 0.2], False, True),
        ([0, 0.1, 0.2], True, False),
    ],
)
def test_claims_about_eers(eers, in_order, replicated):
    assert verification.eers_are_in_order(eers).passed == in_order
    assert verification.eers_replicate(eers, [0.15, 0.17, 0.195]).passed == replicated


def test_a_resample_of_the_scores_counts_each_person_as_often_as_drawn():
    subjects = list("aaabbcc")
    scores = np.array(
        [[1, 0, 0], [0, 1, 0], [0, 1, 0], [1, 0, 0.5]]
    )  # a: hit, miss; b: hit; c: miss
    cmc = CMC.query("protocol == 'T1' and method == 'sht-euc'")
    trials = {("T1", "sht-euc"): Trial(split(subjects, "T1"), scores)}
    results = SimpleNamespace(dataset=SimpleNamespace(subjects=subjects), cmc=cmc, trials=trials)
    found = [each.loc[(1, "T1"), "sht-euc"] for each in ranking.resampled(results)]
    a, b, c = resamples(3)[: len(found)].T
    assert found == pytest.approx((a + b) / (2 * a + b + c))


def test_a_set_of_four_has_two_scans_of_one_person_and_two_strangers():
    subjects = np.array(list("abcdabcdaabe"))
    sets = ranking.sets_of_four(split(list(subjects), "T1"))
    assert (sets[:, 0] != sets[:, 1]).all()
    assert_array_equal(subjects[sets[:, 0]], subjects[sets[:, 1]])
    assert {len(set(row)) for row in subjects[sets]} == {3}
    assert set(sets.ravel()) == set(range(11))


def test_the_genuine_pair_is_closest_by_chance_one_time_in_six():
    parts, noise = split(list(np.arange(300) // 3), "T1"), np.random.default_rng(0).random((300, 9))
    matcher = make_matcher("sht-euc")
    assert ranking.closest_share(matcher, noise, parts).value == pytest.approx(1 / 6, abs=0.04)
    distinct = noise + 10 * (np.arange(300) // 3)[:, None]
    assert ranking.closest_share(matcher, distinct, parts) == (1, 1, 1)


def test_the_most_confused_pair_and_the_four_counts():
    scores = np.array([[1, 8, 0], [9, 0, 0], [0, 1, 5], [0, 4, 3]], float)
    trial = Trial(split(list("aaabbcc"), "T1"), scores)
    assert verification.most_confused(trial) == ((1, 2), 2)
    counts = verification.confusion_counts(trial, far=3 / 8)
    assert counts.values.tolist() == [["accepted", 4, 3], ["rejected", 0, 5]]


def test_lda_separates_noise_when_fitted_but_not_when_scans_are_left_out():
    rows, who = np.random.default_rng(0).normal(size=(12, 400)), np.arange(12) % 2
    lda = make_matcher("sht-lda")
    assert not verification.on_wrong_side(verification.positions(lda, rows, who, rows), who).any()
    assert (
        verification.on_wrong_side(verification.left_out_positions(lda, rows, who), who).sum() >= 3
    )


def test_the_panel_takes_the_first_people_with_enough_scans():
    records = tuple(SimpleNamespace(subject=name) for name in "abbbcccccddd")
    assert subset(Dataset("folders", records), people=2, scans=3).subjects == list("bbbccc")


def test_a_chapter_is_stale_when_one_that_it_takes_definitions_from_changes():
    names = {"sensitivity", "verification", "recognition"}
    assert sources("sensitivity") == {NOTEBOOKS / f"{name}.ipynb" for name in names}


def test_the_ablation_ends_at_the_tuned_preset():
    assert [*ablation.settings_by_step(Settings()).values()][-1] == Settings.preset("tuned")
    assert [*ablation.MATCHER_STEPS.values()][-1] == "tuned"
