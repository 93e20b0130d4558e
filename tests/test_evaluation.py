from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import brentq
from scipy.stats import binom, norm
from sklearn.metrics import roc_curve, top_k_accuracy_score

from book.definitions import definitions
from shface.errors import InputError
from shface.evaluation.bootstrap import estimates, paired_difference, resamples
from shface.evaluation.identification import found_by_rank, ranks
from shface.evaluation.protocols import split, supported
from shface.evaluation.trial import Trial
from shface.evaluation.verification import Roc, genuine_and_impostor, resampled_rocs, roc

THESIS = Path(__file__).parents[1] / "data" / "thesis"
NAN, LOST = np.nan, -np.inf


def curve(genuine, impostor):
    return roc(np.array(genuine, float), np.array(impostor, float))


def test_protocol_sizes_follow_table_5_2_from_table_5_1():
    database = pd.read_csv(THESIS / "database.csv")
    counts = np.repeat(database.images_per_person, database.persons)
    subjects = [str(person) for person, count in enumerate(counts) for _ in range(count)]
    for row in pd.read_csv(THESIS / "protocols.csv").itertuples():
        parts = split(subjects, row.protocol)
        sizes = len(parts.people), len(parts.gallery), len(parts.probes)
        assert sizes == (row.persons, row.train_images, row.test_images)


def test_the_first_scans_are_enrolled_however_people_are_interleaved():
    parts = split(list("bacbabaccbd"), "T2")
    assert parts.people == ["b", "a", "c"]
    assert_array_equal([parts.gallery, parts.owners], [[0, 3, 1, 4, 2, 7], [0, 0, 1, 1, 2, 2]])
    assert_array_equal([parts.probes, parts.mates], [[5, 9, 6, 8], [0, 0, 1, 2]])


@pytest.mark.parametrize(
    ("subjects", "expected"),
    [("ab", []), ("aaab", []), ("aabbb", ["T1"]), ("aaabbb", ["T1", "T2"])],
)
def test_a_protocol_needs_two_people_with_probes(subjects, expected):
    assert supported(list(subjects)) == expected
    with pytest.raises(InputError, match="T3 needs two or more people with at least 4 scans"):
        split(list(subjects), "T3")


def test_one_probe_at_each_rank_gives_a_ramp():
    scores = np.tile([4.0, 3, 2, 1], (4, 1))
    assert_allclose(found_by_rank(scores, np.arange(4)).mean(axis=0), [0.25, 0.5, 0.75] + [1] * 7)


@pytest.mark.parametrize(
    ("row", "rank"),
    [
        ([5, 1, 2], 1),
        ([5, 5, 2], 2),
        ([5, 5, 5], 3),
        ([5, NAN, 2], 2),
        ([5, LOST, 2], 1),
        ([NAN, 1, 2], np.inf),
        ([LOST, LOST, LOST], np.inf),
    ],
)
def test_ties_and_missing_scores_count_against_the_probe(row, rank):
    assert ranks(np.array([row], float), np.array([0])) == [rank]


def test_cmc_equals_scikit_learns_top_k_accuracy():
    random = np.random.default_rng(0)
    mates = np.arange(200) % 20
    scores = random.normal(size=(200, 20)) + np.eye(20)[mates]
    expected = [top_k_accuracy_score(mates, scores, k=k) for k in range(1, 11)]
    assert_allclose(found_by_rank(scores, mates).mean(axis=0), expected)


def test_a_tied_probe_is_confused_with_its_rival_and_a_failed_one_with_nobody():
    scores = np.array([[3, 1, 0], [2, 2, 0], [0, 1, 5], [LOST] * 3])
    counts = definitions("verification").confusions(Trial(split(list("aaabbcc"), "T1"), scores))
    assert_array_equal(counts, [[1, 1, 0], [0, 0, 1], [0, 0, 0]])


@pytest.mark.parametrize(
    ("genuine", "impostor", "eer", "vr_with_no_false_accept"),
    [
        ([3, 4], [1, 2], 0, 1),
        ([1, 2], [3, 4], 1, 0),
        ([2, 5, 6, 7], [0, 1, 1, 3], 1 / 4, 3 / 4),
        # The tie takes (FAR, FRR) from (0, 1/2) straight to (1/4, 0).
        ([2, 3], [0, 0, 1, 2], 1 / 6, 1 / 2),
        ([1, 1], [1, 1], 1 / 2, 0),
        ([5, 5, 5, LOST], [1, 2], 1 / 4, 3 / 4),
        ([5, 5, 5, NAN], [1, 2], 1 / 4, 3 / 4),
        ([5, 6], [1, 2, 3, NAN], 1 / 4, 0),
        ([LOST], [1], 1, 0),
        ([LOST], [], 1, 0),
    ],
)
def test_hand_counted_error_rates(genuine, impostor, eer, vr_with_no_false_accept):
    assert curve(genuine, impostor).eer == pytest.approx(eer)
    assert curve(genuine, impostor).vr_at(0) == vr_with_no_false_accept


def test_verification_rate_is_never_interpolated():
    rates = curve([997.5, 998.5, 2000], range(1000))
    assert [rates.vr_at(far) for far in (0.0009, 0.001, 0.0019, 0.002)] == [1 / 3, 2 / 3, 2 / 3, 1]


@pytest.mark.parametrize("seed", range(5))
def test_error_rates_equal_those_from_scikit_learns_roc_with_many_ties(seed):
    random = np.random.default_rng(seed)
    genuine, impostor = random.normal(1.5, 1, 80).round(1), random.normal(0, 1, 900).round(1)
    far, vr, _ = roc_curve([1] * 80 + [0] * 900, np.r_[genuine, impostor], drop_intermediate=False)
    eer = brentq(lambda rate: 1 - rate - np.interp(rate, far, vr), 0, 1)
    assert roc(genuine, impostor).eer == pytest.approx(eer)
    assert roc(genuine, impostor).vr_at(0.01) == vr[far <= 0.01].max()


def test_eer_of_two_normal_distributions_has_its_closed_form():
    impostor = norm.ppf(np.linspace(0, 1, 20_002)[1:-1])
    assert roc(impostor + 2, impostor).eer == pytest.approx(norm.cdf(-1), abs=1e-4)


def test_a_failed_probe_stops_no_impostor():
    scores = np.array([[9, 1, LOST], [LOST] * 3, [NAN, 8, LOST]])
    genuine, impostor = genuine_and_impostor(scores, np.array([0, 0, 1]))
    assert_array_equal(genuine, [9, LOST, 8])
    assert_array_equal(impostor, [1, NAN])


@pytest.mark.parametrize("probes_each", [1, 25])
def test_interval_is_binomial_in_people_however_many_alike_probes_each_has(probes_each):
    mates = np.repeat(np.arange(100), probes_each)
    expected = [0.7, *binom.ppf([0.025, 0.975], 100, 0.7) / 100]
    assert_allclose(estimates(mates < 70, mates)[0], expected, atol=0.011)


def test_the_mean_is_over_probes_not_people():
    assert estimates([1, 1, 1, 0], np.array([0, 0, 0, 1]))[0] == (0.75, 0, 1)


def test_pairing_finds_a_small_steady_lead_that_separate_intervals_hide():
    mates = np.arange(200)
    better, worse = mates < 110, mates < 100
    assert estimates(better, mates)[0].low < estimates(worse, mates)[0].value
    lead = paired_difference(better, worse, mates)
    assert lead.value == 0.05
    assert lead.low > 0
    assert paired_difference(better, better, mates) == (0, 0, 0)


@pytest.mark.parametrize(("people", "slack"), [(12, 1e-12), (300, 0.004)])
def test_a_resampled_eer_is_that_of_the_people_drawn(people, slack):
    mates = np.repeat(np.arange(people), 3)
    scores = np.random.default_rng(0).normal(size=(len(mates), people)) + 2 * np.eye(people)[mates]
    scores[0] = LOST
    curves = map(Roc, *resampled_rocs(scores, mates), strict=True)
    for draw, curve in list(zip(resamples(people), curves, strict=True))[:20]:
        rows = np.repeat(np.arange(len(mates)), draw[mates].astype(int))
        plain = roc(*genuine_and_impostor(scores[rows], mates[rows]))
        assert curve.eer == pytest.approx(plain.eer, abs=slack)


def test_the_eers_interval_covers_the_true_rate():
    parts, covered = split([str(n // 3) for n in range(180)], "T1"), 0
    for seed in range(40):
        noise = np.random.default_rng(seed).normal(size=(120, 60))
        _, low, high = Trial(parts, noise + 2 * np.eye(60)[parts.mates]).eer
        covered += low < norm.cdf(-1) < high
        assert high - low < 0.12
    assert covered >= 35


@pytest.mark.parametrize("seed", range(5))
def test_stacked_curves_give_what_interpolating_each_gives(seed):
    far, vr = np.sort(np.random.default_rng(seed).integers(0, 5, (2, 50, 4)) / 4)
    expected = [np.interp(0, a - (1 - b), a) for a, b in zip(far, vr, strict=True)]
    assert Roc(far, vr).eer == pytest.approx(expected)
    assert list(Roc(far, vr).vr_at(0.3)) == [
        Roc(*each).vr_at(0.3) for each in zip(far, vr, strict=True)
    ]
