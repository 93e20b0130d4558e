"""Verdicts and their margins, on cases worked by hand."""

import numpy as np
import pytest

from book.clauses import Clause, Verdict, median, with_intervals
from shface.evaluation.bootstrap import Estimate

SURE, LUCKY, UNLUCKY, HOPELESS = (
    Clause("it", Estimate(value, value - 1, value + 1), "at least", 0)
    for value in (2, 0.5, -0.5, -2)
)


@pytest.mark.parametrize(
    ("clauses", "passed", "margin"),
    [
        ([SURE, SURE], True, "clear"),
        ([SURE, LUCKY], True, "within noise"),
        ([SURE, UNLUCKY], False, "within noise"),
        ([SURE, HOPELESS], False, "in part"),
        ([UNLUCKY, HOPELESS], False, "clear"),
        ([], None, ""),
    ],
)
def test_the_margin(clauses, passed, margin):
    assert (Verdict(clauses).passed, Verdict(clauses).margin) == (passed, margin)
    assert Verdict(clauses, enough=False).passed is None


@pytest.mark.parametrize(
    ("measured", "relation", "threshold", "passed", "is_within_noise"),
    [
        (0.9 - 0.8, "at least", 0.1, True, False),
        (1e-11, "under", 1e-10, True, False),
        (np.nan, "at most", 1, False, False),
        (Estimate(1, -1, 3), "clearly over", 0, False, True),
        (Estimate(-2, -3, -1), "clearly over", 0, False, False),
        (Estimate(2, 1, 3), "clearly over", 0, True, False),
        (Estimate(5, 0, 9), "within", (1, 2), False, True),
        (Estimate(1.5, 1.2, 2.1), "within", (1, 2), True, True),
    ],
)
def test_a_clause(measured, relation, threshold, passed, is_within_noise):
    clause = Clause("it", measured, relation, threshold)
    assert (clause.passed, clause.is_within_noise) == (passed, is_within_noise)


def test_resamples_give_the_interval_and_never_the_value():
    verdict = with_intervals(lambda x: Verdict([Clause("it", x, "over", 5, ".1f")]), 7, range(101))
    assert verdict.measured == "it is 7.0 (2.5 to 97.5), and must be over 5.0"


def test_the_interval_of_a_median_is_that_of_its_order_statistics():
    value, low, high = Clause("it", median(np.arange(401)), "over", 0).estimate
    assert value == 200 and (low, high) == pytest.approx((200 - 19.6, 200 + 19.6), abs=2)
