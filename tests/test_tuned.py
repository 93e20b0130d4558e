"""The tuned preset: its likelihoods against plain Gaussians, and on simulated and real faces."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial import KDTree
from scipy.stats import multivariate_normal

import shface
from benchmarks import scenes
from book.definitions import definitions
from shface import InputError, Scan, Settings, compare, encode, evaluate, load, make_matcher
from shface.datasets.scanner import Camera
from shface.datasets.simulated import cohort
from shface.facemodel.template import Template, builtin_template
from shface.tuned import roster
from shface.tuned.calibration import observed
from shface.tuned.evidence import Evidence
from shface.tuned.observation import SEEN_CELLS, SEEN_SHAPE

TUNED = Settings.preset("tuned")
FIRSTS = [record for record in cohort(12, seed=2).records if record.sitting == 0]
ADA, BO = FIRSTS[:2]


def later(record, condition):
    return replace(record, sitting=1, condition=condition)


def measurement(seed, modes=4):
    """Three noisy numbers about four weights, and their evidence."""
    rng = np.random.default_rng(seed)
    design, measured = rng.normal(size=(3, modes)), rng.normal(size=3)
    return design, measured, Evidence(design.T @ design, design.T @ measured)


def log_density(measured, covariance):
    return multivariate_normal.logpdf(measured, cov=covariance + np.eye(len(measured)))


@pytest.mark.parametrize("seed", range(3))
def test_the_ratios_are_those_of_the_joint_gaussians(seed):
    (a, x, first), (b, y, second) = measurement(seed), measurement(seed + 9)
    both, measured = np.vstack([a, b]), np.r_[x, y]
    shared = both @ both.T
    apart = shared * np.kron(np.eye(2), np.ones((3, 3)))
    alone = first.log_marginal() + second.log_marginal()
    expected = log_density(measured, shared) - log_density(measured, apart)
    assert first.plus(second).log_marginal() - alone == pytest.approx(expected)
    odd = roster.ODDITY_SD**2 * shared
    expected = log_density(measured, shared + odd) - log_density(measured, apart + odd)
    assert roster._with_oddity(first, second) - alone == pytest.approx(expected)


def test_evidence_about_another_mean_is_that_of_the_shifted_measurement():
    (design, measured, evidence), mean = measurement(0), np.array([1.0, -2, 0.5, 3])
    assert_allclose(evidence.about(mean).vector, design.T @ (measured - design @ mean))


def test_bare_coefficients_are_trusted_less_when_their_sensor_was_coarse():
    sharp = ADA.load().xyz
    coarse = sharp[::4, ::4] + np.random.default_rng(0).normal(0, [0, 0, 3], sharp[::4, ::4].shape)
    fine, rough = (observed(encode(Scan(xyz)).values).seen[:SEEN_CELLS] for xyz in (sharp, coarse))
    assert fine.max() > 3 * rough.max()


def test_a_scan_that_saw_nothing_says_nothing():
    seeing = encode(ADA.load())
    blind = shface.Observation(seeing.values, np.r_[np.zeros(SEEN_CELLS), seeing.seen[SEEN_CELLS:]])
    people = roster.Roster(roster.sketch(seeing)[None], np.zeros(1, int))
    assert people.scores([blind], roster.recall(lambda _: [seeing])) == pytest.approx(0, abs=1e-6)


def test_the_shortlist_keeps_the_exact_winner_and_probes_do_not_affect_each_other(monkeypatch):
    gallery, probes = (
        [encode(r.load()).values for r in each]
        for each in (FIRSTS, [later(r, "noisy") for r in FIRSTS[:4]])
    )
    matcher = make_matcher("tuned").fit(gallery, np.arange(len(gallery)))
    short = matcher.similarity(probes)
    assert_allclose(matcher.similarity(probes[2:3]), short[2:3])
    monkeypatch.setattr(roster, "SHORTLIST", len(gallery))
    assert short.argmax(axis=1).tolist() == [0, 1, 2, 3]
    assert_allclose(matcher.similarity(probes).diagonal(), short.diagonal())


def test_scores_are_the_same_in_two_processes(monkeypatch):
    monkeypatch.setattr("shface.matching.tuned.FEWEST_PER_JOB", 2)
    rows = np.array([encode(record.load()).values for record in FIRSTS[:9]])
    one, two = (
        make_matcher("tuned", n_jobs=jobs).fit(rows[:4], range(4)).similarity(rows[4:])
        for jobs in (1, 2)
    )
    assert_allclose(one, two, rtol=0)


def test_the_template_survives_saving():
    again = Template.from_bytes(builtin_template().to_bytes())
    assert_allclose(again.modes_mm, builtin_template().modes_mm, rtol=0)


@pytest.mark.parametrize(
    ("probes", "least"),
    [
        ("pose", 0.97),
        ("expression", 0.97),
        ("profile", 0.97),
        ("kinect", 0.97),
        ("hand", 0.9),
        ("mask", 0.9),
    ],
)
def test_tuned_knows_simulated_people(probes, least):
    dataset = cohort(12, seed=2, probes=probes, landmarks=False)
    methods = {"tuned": "tuned", "patches": definitions("beyond").PatchMatcher()}
    trials = evaluate(dataset, TUNED, ["T1"], methods).trials
    assert trials["T1", "tuned"].hits.mean() >= least
    assert probes not in ("pose", "expression") or trials["T1", "patches"].hits.mean() >= 0.7


def test_both_presets_know_real_people(outside_data):
    methods = ["tuned", "sht-euc"]
    trials = evaluate(load(outside_data / "rap3df"), [TUNED, Settings()], ["T1"], methods).trials
    for name, least in (("tuned", 0.8), ("sht-euc on thesis", 0.1)):
        assert len(trials["T1", name].hits) == 205 and trials["T1", name].hits.mean() >= least


def test_real_people_are_found_and_known_in_profile(outside_data):
    results = evaluate(load(outside_data / "rap3df-v2"), TUNED, ["T1"])
    assert len(results.failures) <= 4 and results.trials["T1", "tuned"].hits.mean() >= 0.72
    yaw = results.probes.groupby("pose")["yaw_deg"].median()
    assert yaw["left"] * yaw["right"] < -(35**2) and abs(yaw["up"]) < 10


def test_a_fit_with_the_nose_on_the_chin_is_never_enrolled(outside_data):
    (path,) = outside_data.glob("rap3df/*/F0VYRPY/tests/ECG491Z*")
    scan = shface.read_scan(path)
    *eyes, nose, chin = shface.find_landmarks(scan)
    from_crown_mm = np.nanquantile(scan.xyz[..., 1], 0.995) - nose[1]
    is_right = chin[1] < nose[1] and 60 < from_crown_mm < 175
    assert is_right or encode(scan).quality.fault


def test_a_fringe_at_enrolment_does_not_hide_a_person():
    # Person 28 is enrolled with hair down to the brows.
    assert evaluate(cohort(30), TUNED, ["T1"]).trials["T1", "tuned"].hits.all()


@pytest.mark.parametrize("yaw_deg", [-80, -45, 0, 60])
def test_the_quality_gives_the_turn_and_what_it_hid(yaw_deg):
    face = encode(scenes.phone_frame(scenes.placed(ADA, yaw_deg, 200, np.array([0, 0, -450]))))
    assert face.quality.yaw_deg == pytest.approx(-yaw_deg, abs=18)
    left, right = (
        half.sum(dtype=float) for half in np.hsplit(face.seen[:SEEN_CELLS].reshape(SEEN_SHAPE), 2)
    )
    if yaw_deg:
        assert (left / right) ** np.sign(yaw_deg) > 2 and face.quality.share_seen < 0.9
    else:
        assert left == pytest.approx(right, rel=0.3) and face.quality.share_seen > 0.75
        assert face.quality.noise_mm == pytest.approx(scenes.PHONE_NOISE_MM, rel=0.3)


@pytest.mark.parametrize("camera", [scenes.PHONE, Camera((192, 256), 212, (0, 0))])
@pytest.mark.parametrize("side", [-1, 1])
def test_of_two_faces_the_nearer_is_the_subject(camera, side):
    near = scenes.placed(ADA, 0, 0, np.array([-70 * side, 0, -450]))
    far = scenes.placed(BO, 0, 0, np.array([250 * side, 0, -900]))
    frame = scenes.phone_frame(near, far, camera=camera)
    assert compare(frame, ADA) and not compare(frame, BO)
    assert encode(frame).quality.other_faces == 1


def test_a_face_is_found_in_a_furnished_room():
    errors = shface.find_landmarks(scenes.room(ADA, 600_000)) - ADA.true_landmarks()
    assert np.linalg.norm(errors[:3], axis=1).max() < 6


@pytest.mark.parametrize("yaw_deg", [150, 180])
def test_the_back_of_a_head_is_never_enrolled(yaw_deg, tmp_path):
    frame = scenes.phone_frame(scenes.placed(ADA, yaw_deg, 0, np.array([0, 0, -650])))
    with shface.Gallery(tmp_path / "g.db", create=True) as gallery:
        with pytest.raises(InputError, match="no face|too poor"):
            gallery.enroll(frame, "Ada")
        assert not gallery.people()


@pytest.mark.parametrize("oddity", scenes.ODDITIES)
def test_a_shared_oddity_does_not_make_two_people_one(oddity):
    first, *others = (scenes.odd(record, oddity) for record in FIRSTS[:5])
    assert not any(compare(first, other) for other in others)


def test_compare_is_symmetric_and_copies_add_nothing():
    first, second = ADA.load(), later(ADA, "kinect").load()
    result = compare(first, second)
    assert result and result.score == compare(second, first).score
    assert compare([second] * 9, first).score == result.score
    assert compare([Scan(np.ones((9, 9, 3))), second], first).score == result.score


def test_two_profiles_say_more_than_either():
    left, right = (
        scenes.phone_frame(scenes.placed(ADA, yaw, 0, np.array([0, 0, -450]))) for yaw in (-75, 75)
    )
    assert compare([left, right], ADA).score > max(
        compare(left, ADA).score, compare(right, ADA).score
    )
    assert not compare([left, right], BO)


def test_at_lmax_30_the_rebuilt_face_lies_within_a_millimetre():
    xyz = ADA.load().xyz
    vertices = shface.rebuild(Scan(xyz), TUNED.replace(lmax=30)).vertices
    assert np.median(KDTree(xyz[np.isfinite(xyz[..., 0])]).query(vertices)[0]) < 1
