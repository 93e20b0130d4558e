"""The other readings, the verdicts on other data, and the causes that follow from them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import eval_legendre

from benchmarks.claims import Jury
from book.builder import causes, history
from book.chapter import THESIS
from book.claims import CLAIMS
from book.definitions import definitions
from book.readings import SCAN_READINGS, by_riemann_sum, pole_through_nose, shuffled, varied
from shface import Scan, Settings
from shface.datasets.simulated import cohort
from shface.evaluation.protocols import split
from shface.evaluation.trial import Trial
from shface.matching.methods import make_matcher
from shface.sphere import analyse, grid, synthesise
from shface.thesis import clean, fill_gaps

sensitivity, verification = map(definitions, ["sensitivity", "verification"])
TABLE = pd.read_csv(causes.TABLE, keep_default_na=False)


def cause(holds=(), without=(), margin="clear", lmax=200, retrials=(), usual=()):
    cells = [(kind, "default") for kind in causes.KINDS] + [("seed 0", r) for r in SCAN_READINGS]
    rows = [
        (*cell, "C1", "holds" if set(cell) & set(holds) else "fails", margin, "")
        for cell in cells
        if not set(cell) & set(without)
    ]
    claim = {"id": "C1", "lmax": lmax, "margin": margin}
    return causes.cause(claim, retrials, pd.DataFrame(rows, columns=causes.COLUMNS), usual)


def retrial(suspect, id="C1", passed=True):
    return {"suspect": suspect, "change": "a change", "passed": {id: passed}}


@pytest.mark.parametrize(
    ("evidence", "expected"),
    [
        ({}, "the method"),
        ({"without": ["RAP3DF V1"]}, "the method"),
        (
            {"retrials": [retrial("the data", "C2"), retrial("the data", passed=False)]},
            "the method",
        ),
        ({"holds": ["ICT"]}, "the data"),
        ({"holds": ["ICT"], "lmax": 30}, "the data or Lmax"),
        ({"retrials": [retrial("the data")], "lmax": 30}, "the data"),
        ({"holds": ["R5 wide crop"]}, "the reading"),
        ({"holds": ["seed 1"], "retrials": [retrial("an erratum")]}, "an erratum or the data"),
        ({"without": ["RAP3DF V1", "RAP3DF V2"]}, "none known"),
        ({"usual": ["R21 PCA whitening"]}, "none known"),
        ({"without": ["ICT"]}, "none known"),
        ({"without": ["R5 wide crop"]}, "none known"),
        ({"margin": "within noise"}, "none known"),
    ],
)
def test_the_method_is_blamed_only_if_every_reading_and_kind_of_data_agrees(evidence, expected):
    assert cause(**evidence).cause == expected


def test_the_committed_table_is_complete_and_agrees_with_the_default_build():
    usual = TABLE[TABLE.reading == "default"].pivot(index="id", columns="data", values="verdict")
    assert set(usual) == set(causes.KINDS)
    assert set(usual.index) >= {id for id, claim in CLAIMS.items() if claim.kind == "any-faces"}
    reference = history.reference().verdicts
    assert {
        id: v for id, v in usual["seed 0"].items() if id in reference
    }.items() <= reference.items()
    for id in usual.index[~(usual == "holds").any(axis=1)]:
        assert set(TABLE.reading[TABLE.id == id]) == {"default", *SCAN_READINGS}


def test_every_reading_that_can_move_a_result_has_an_alternative_that_is_run():
    readings = pd.read_csv(THESIS.parent / "readings.csv").set_index("id")["also run"]
    assert readings.notna().all()
    notebooks = "".join(path.read_text() for path in THESIS.parents[1].glob("notebooks/*.ipynb"))
    code = notebooks + (THESIS.parents[1] / "book" / "readings.py").read_text()
    # R4 is the sweep of landmark errors, and R8 only rescales.
    assert [id for id in readings.index if f'"{id} ' not in code] == ["R4", "R8"]


def test_a_jury_judges_by_the_notebook_and_under_its_reading():
    usual, wide = (Jury(cohort(2), reading=r).judge(["C7"]) for r in ("default", "R5 wide crop"))
    shares = [float(found["measured"].split("%")[0].split()[-1]) for [found] in (usual, wide)]
    assert 5 < shares[0] < shares[1] < 20


def test_the_pole_goes_where_the_face_looks():
    nodes = grid(4)
    turned = pole_through_nose(analyse((1 + nodes.directions[..., 2]) ** 2))
    assert_allclose(synthesise(turned, nodes), (1 + nodes.directions[..., 1]) ** 2, atol=1e-10)


def test_a_riemann_sum_of_a_sphere_is_that_of_the_legendre_polynomials():
    found, theta = (
        by_riemann_sum(analyse(np.ones(grid(6).shape))),
        (np.arange(14) + 0.5) * np.pi / 14,
    )
    sums = [eval_legendre(n, np.cos(theta)) @ np.sin(theta) * np.pi / 28 for n in range(7)]
    assert_allclose(
        [found[n, 0] for n in range(7)], sums * np.sqrt(2 * np.arange(7) + 1), atol=1e-12
    )


def test_bilinear_filling_averages_the_row_and_the_column():
    depth = np.array([[0, 6, 0], [1, np.nan, 3], [0, 10, 0]])
    xyz = np.dstack([depth] * 3)
    assert [fill_gaps(xyz, fill)[1, 1, 2] for fill in ("rows", "bilinear")] == [2, 5]


def test_without_smoothing_a_clean_scan_and_its_landmarks_stay_as_they_are():
    scan = Scan(np.random.default_rng(0).random((20, 20, 3)), np.arange(8.0).reshape(4, 2))
    cleaned = clean(scan, Settings(smoothing="none"))
    assert_allclose(cleaned.xyz, scan.xyz)
    assert_allclose(cleaned.landmarks, scan.landmarks)


def test_a_reading_that_a_change_makes_idle_is_dropped():
    reading = Settings(band_deg=10, anchor="centroid")
    assert varied(reading, mapping="partial") == Settings(mapping="partial", anchor="centroid")


def test_a_random_order_keeps_each_scan_with_its_person():
    subjects = np.array(list("abcabcabcaa"))
    order = shuffled(list(subjects), 0)
    assert sorted(order) == [*range(11)] != list(order) and (subjects[order] == subjects).all()


def test_ranking_scans_lets_one_wrong_person_take_two_places():
    values = np.array([[0.0], [1], [11.5], [10], [12], [10.5]])  # a's probe lies among b's scans
    trial = sensitivity.over_scans(make_matcher("sht-euc"), values, split(list("aaabbb"), "T2"))
    assert [each.value for each in trial.cmc[:3]] == [0.5, 0.5, 1]


def test_thresholds_per_person_can_be_perfect_where_one_for_all_is_not():
    trial = Trial(split(list("aabb"), "T1"), np.array([[9.0, 1], [8, 2]]))
    assert (verification.mean_of_people(trial).eer, trial.roc.eer) == (0, 0.5)


def test_a_face_that_is_the_thesiss_own_has_no_misfit():
    table, first = sensitivity.published("table_4_2_coefficients"), np.zeros((2, 25))
    for degree, order, cosine, sine in table.itertuples(index=False):
        first[:, degree * (degree + 1) - order] = sine
        first[:, degree * (degree + 1) + order] = cosine
    powers, rows = np.ones((2, 201)), sensitivity.published("table_4_4_psd")
    powers[:, rows.l] = rows["mean"] * np.where(rows.l > 10, 3, 1)
    found = sensitivity.misfits((first, powers), ["a", "b"])
    assert [each[0] for each in found.values()] == pytest.approx([0, 1, 3])
