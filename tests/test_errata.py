"""The arithmetic that the sensitivity chapter's errata quote, redone from the thesis's tables."""

import numpy as np
import pytest
from scipy.special import eval_legendre

from book.chapter import published
from book.definitions import definitions
from shface.sphere.transform import analyse, grid
from shface.thesis.mappings import base_radius_cm


def table(number):
    return published("distances").query("table == @number")["value"].to_numpy().reshape(4, 4)


@pytest.mark.parametrize(("base", "expected"), [("ellipsoid", 0.072), ("thesis", -0.026)])
def test_e2_the_base_surface(base, expected):
    nodes = grid(50)
    radius = np.broadcast_to(base_radius_cm(nodes.theta, base)[:, None], nodes.shape)
    assert analyse(radius.copy())[4, 0] == pytest.approx(expected, abs=5e-4)


def test_e3_and_e5_table_4_4():
    rows = published("table_4_4_psd")
    assert ((rows["variance_printed"] > 943 * rows["mean"] ** 2).sum(), len(rows)) == (43, 49)
    assert f"{rows['mean'].iloc[0] / rows['mean'].iloc[-1]:.1e}" == "1.5e+11"


def test_e6_a_riemann_sum_leaks_into_even_degrees():
    theta = (np.arange(402) + 0.5) * np.pi / 402
    weighted = base_radius_cm(theta) * np.sin(theta) * np.pi / 402 / 2
    even, odd = ((eval_legendre(n, np.cos(theta)) @ weighted) ** 2 for n in (198, 199))
    assert even == pytest.approx(published("table_4_4_psd").set_index("l")["mean"][198], rel=0.2)
    assert odd < 1e-20


def test_e9_and_e10_the_distance_tables():
    psd = table(4.5)
    assert psd[0, 3] - 0.005 > psd[0, 2] + psd[2, 3] + 0.01
    contrasts = [table(number)[:2, 2:].min() / table(number)[0, 1] for number in (4.1, 4.3)]
    assert np.round(contrasts, 2).tolist() == [1.25, 1.11]


@pytest.mark.parametrize(
    ("rows", "rule", "fitting", "stated"),
    [
        ("protocol == 'T2'", np.floor, 393, 469),
        ("protocol == 'T1' and method.str.endswith('svm')", np.floor, 588, 666),
        ("protocol == 'T1' and not method.str.endswith('svm')", np.round, 254, 666),
    ],
)
def test_e12_the_scores_fit_other_numbers_of_probes(rows, rule, fitting, stated):
    printed = set((published("cmc").query(rows)["score"] * 1000).round())
    assert printed <= set(rule(1000 * np.arange(fitting + 1) / fitting))
    for either in (np.floor, np.round):
        assert not printed <= set(either(1000 * np.arange(stated + 1) / stated))


def test_e17_one_number_names_few_people():
    rank1 = definitions("sensitivity").rank1_by_one_number
    assert rank1(50, 1.0, 0.0) == 1
    assert rank1(50, 1.0, np.sqrt(2) - 1e-9) == pytest.approx(1 / 50, rel=0.2)
    spreads = published("table_4_4_psd")["variance_printed"]
    assert np.round([spreads[0], spreads[1:].sum()], 3).tolist() == [0.718, 0.023]
    assert 0.01 < rank1(197, spreads[0], table(4.5)[0, 1]) < 0.05
