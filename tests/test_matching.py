import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import subspace_angles
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.decomposition import PCA, KernelPCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from shface.errors import InputError
from shface.evaluation import trial
from shface.evaluation.protocols import split
from shface.matching import sharing
from shface.matching.features import FEATURES
from shface.matching.lda import MultiClassPerceptron, SpectralRegression
from shface.matching.methods import BASELINES, METHODS, THESIS, make_matcher
from shface.matching.sharing import with_features

PEOPLE, SCANS, LMAX = 6, 4, 7
READINGS = [(name, {}) for name in THESIS | BASELINES] + [
    ("sht-euc", {"metric": "manhattan"}),
    ("psd-euc", {"features": "log-psd"}),
    ("psd-euc", {"features": "psd-from-1"}),
    ("sht-maha", {"whitening": "pca"}),
    ("sht-maha", {"features": "sht-to-30"}),
    ("sht-lda", {"projection": "fisherface"}),
    ("sht-lda", {"classifier": "nearest-mean"}),
    ("sht-lda", {"classifier": "one-vs-all"}),
    ("sht-svm", {"kernel": "linear", "C": 100}),
    ("sht-svm", {"one_vs_one": True}),
]
each_reading = pytest.mark.parametrize(("name", "reading"), READINGS, ids=str)


def faces(people=PEOPLE, scans=SCANS, lmax=LMAX, noise=0.3):
    """Coefficients on a large common mean, and their owners; the scans of people interleave."""
    random = np.random.default_rng(0)
    owners = np.tile(np.arange(people), scans)
    identity = random.normal(size=(people, (lmax + 1) ** 2))
    return 13 + identity[owners] + noise * random.normal(size=identity[owners].shape), owners


X, Y = faces()
GALLERY, OWNERS, PROBES = X[:-PEOPLE], Y[:-PEOPLE], X[-PEOPLE:]


def scores(name, gallery=GALLERY, probes=PROBES, **reading):
    return make_matcher(name, **reading).fit(gallery, OWNERS).similarity(probes)


def nearest(distances):
    return -distances.reshape(len(distances), -1, PEOPLE).min(axis=1)


def power(rows):
    return np.array([(rows[:, n**2 : (n + 1) ** 2] ** 2).mean(axis=1) for n in range(LMAX + 1)]).T


def folded(rows):
    pairs = [{n * n + n + m, n * n + n - m} for n in range(LMAX + 1) for m in range(n + 1)]
    return np.array([abs(rows[:, list(pair)]).sum(axis=1) for pair in pairs]).T


@pytest.mark.parametrize(
    ("name", "reading", "extract", "metric"),
    [
        ("sht-euc", {}, np.asarray, "euclidean"),
        ("sht-euc", {"metric": "manhattan"}, np.asarray, "cityblock"),
        ("psd-euc", {}, power, "cityblock"),
        ("psd-euc", {"features": "log-psd"}, lambda rows: np.log(power(rows)), "cityblock"),
        ("psd-euc", {"features": "psd-from-1"}, lambda rows: power(rows)[:, 1:], "cityblock"),
        ("sht-maha", {}, np.asarray, "seuclidean"),
        ("psd-maha", {}, power, "seuclidean"),
        ("psd-maha", {"whitening": "pca"}, power, "mahalanobis"),
    ],
)
def test_distances_equal_scipys_with_the_gallerys_statistics(name, reading, extract, metric):
    gallery, extra = extract(GALLERY), {}
    if metric == "seuclidean":
        extra = {"V": gallery.var(axis=0)}
    if metric == "mahalanobis":
        extra = {"VI": np.linalg.inv(np.cov(gallery.T, bias=True))}
    expected = nearest(cdist(extract(PROBES), gallery, metric, **extra))
    assert_allclose(scores(name, **reading), expected, rtol=1e-6)
    among = make_matcher(name, **reading).fit(GALLERY, OWNERS).distances(PROBES)
    assert_allclose(among, cdist(extract(PROBES), extract(PROBES), metric, **extra), rtol=1e-6)


@pytest.mark.parametrize("precision", [np.float32, np.float64])
def test_manhattan_distances_equal_scipys_over_several_blocks_of_columns(precision):
    rows = precision(faces(lmax=40)[0])
    found = scores("sht-euc", rows[:-PEOPLE], rows[-PEOPLE:], metric="manhattan")
    assert_allclose(found, nearest(cdist(rows[-PEOPLE:], rows[:-PEOPLE], "cityblock")), rtol=1e-5)


def test_shared_features_change_neither_the_scores_nor_what_they_were_given():
    values, parts = np.float32(X), split(list(map(str, Y)), "T2")
    values[-1] = np.nan
    before = values.copy()
    matchers = {n: make_matcher(name, **reading) for n, (name, reading) in enumerate(READINGS)}
    alone = {n: trial.run_trial(clone(each), values, parts) for n, each in matchers.items()}
    for n, matcher, rows in with_features(matchers.items(), values):
        shared = trial.run_trial(matcher, rows, parts)
        assert_allclose(shared.scores, alone.pop(n).scores, rtol=1e-5, atol=1e-5)
    assert not alone and matchers[1].features == "psd"
    assert_array_equal(values, before)


def test_values_that_are_used_up_give_the_same_features(monkeypatch):
    monkeypatch.setattr(sharing, "BLOCK_ROWS", 5)
    matchers = [(kind, make_matcher("sht-euc", features=kind)) for kind in FEATURES]
    values = X.copy()
    for kind, _, rows in with_features(matchers, values, use_up=True):
        assert_array_equal(rows, FEATURES[kind](X))
    assert values.nbytes == 0


def test_single_precision_resolves_small_differences_on_a_large_mean():
    gallery, probes = np.float32(13 + GALLERY / 1000), np.float32(13 + PROBES / 1000)
    assert_allclose(scores("sht-euc", gallery, probes), nearest(cdist(probes, gallery)), rtol=1e-4)


@pytest.mark.parametrize(("name", "extract"), [("sht-svm", folded), ("psd-svm", power)])
@pytest.mark.parametrize("reading", [{}, {"kernel": "linear"}, {"C": 100}, {"one_vs_one": True}])
def test_svm_equals_scikit_learns_on_the_features_themselves(name, extract, reading):
    machine = SVC(gamma="auto", kernel=reading.get("kernel", "rbf"), C=reading.get("C", 1))
    plain = make_pipeline(
        StandardScaler(), machine if "one_vs_one" in reading else OneVsRestClassifier(machine)
    )
    expected = plain.fit(extract(GALLERY), OWNERS).decision_function(extract(PROBES))
    # LIBSVM stops within 1e-3 of the optimum.
    assert_allclose(scores(name, **reading), expected, atol=5e-3)


def test_the_perceptron_makes_the_corrections_counted_by_hand():
    # With a constant appended, the scans are orthogonal, so each is corrected exactly once.
    perceptron = MultiClassPerceptron().fit([[2.0], [-0.5]], ["a", "b"])
    assert_allclose(perceptron.similarity([[1.0], [-2.0]]), [[2.5, -2.5], [-5, 5]])


def test_the_perceptron_separates_a_middle_class_that_no_one_boundary_cuts_off():
    rows, owners = np.array([[-3.0], [-2], [0], [0.5], [2], [3]]), [0, 0, 1, 1, 2, 2]
    assert_array_equal(MultiClassPerceptron().fit(rows, owners).predict(rows), owners)


def test_spectral_regression_spans_the_axes_of_classical_lda():
    rows, owners = faces(people=3, scans=2000, lmax=2, noise=3)
    rows = (rows - rows.mean(axis=0)) @ np.random.default_rng(1).normal(size=(9, 5))
    classical = LinearDiscriminantAnalysis().fit(rows, owners).scalings_
    assert subspace_angles(SpectralRegression().fit(rows, owners).axes_, classical).max() < 1e-3


@pytest.mark.parametrize(
    ("name", "plain", "metric"),
    [
        ("eigenface", PCA(5), "euclidean"),
        ("ica", PCA(5, whiten=True), "cosine"),
        ("fisherface", make_pipeline(PCA(5), LinearDiscriminantAnalysis()), "euclidean"),
        (
            "kernel-pca",
            KernelPCA(5, kernel="rbf", gamma=0.5 / cdist(GALLERY, GALLERY, "sqeuclidean").mean()),
            "euclidean",
        ),
    ],
)
def test_baselines_equal_their_textbook_forms(name, plain, metric):
    plain.fit(GALLERY, OWNERS)
    expected = nearest(cdist(plain.transform(PROBES), plain.transform(GALLERY), metric))
    images = GALLERY.reshape(-1, 8, 8), PROBES.reshape(-1, 8, 8)
    assert_allclose(scores(name, *images, components=5), expected, atol=1e-7)


@each_reading
@pytest.mark.parametrize("people", [2, PEOPLE])
def test_every_reading_names_clearly_different_people(name, reading, people):
    rows, owners = faces(people, noise=0.01)
    names = np.array(list("fedcba"))[owners]
    matcher = clone(make_matcher(name, **reading)).fit(rows[:-people], names[:-people])
    assert matcher.similarity(rows[-people:]).shape == (people, people)
    assert_array_equal(matcher.predict(rows[-people:]), names[-people:])


@each_reading
def test_a_probes_scores_do_not_depend_on_other_probes_or_on_the_run(name, reading):
    alone = scores(name, probes=PROBES[:1], **reading)
    assert_allclose(alone, scores(name, **reading)[:1], rtol=1e-7, atol=1e-9)


@each_reading
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "gallery",
    [[0, 1], [0, 2], [0, 0, 1, 1], [0, 1, 2], [0, 0, 1, 3]],
    ids=["a scan each", "one person", "copied files", "uneven", "one copy"],
)
def test_tiny_galleries_at_lmax_1_give_finite_scores(name, reading, gallery):
    rows, owners = faces(people=2, lmax=1)
    matcher = make_matcher(name, **reading).fit(np.float32(rows[gallery]), owners[gallery])
    assert np.isfinite(matcher.decision_function(np.float32(rows))).all()


@each_reading
def test_people_with_the_same_scan_tie(name, reading):
    assert np.ptp(scores(name, np.ones_like(GALLERY), **reading)) == 0


def test_matchers_work_in_scikit_learns_own_tools():
    assert cross_val_score(make_matcher("sht-euc"), X, Y, cv=SCANS).tolist() == [1] * SCANS
    with pytest.raises(NotFittedError):
        make_matcher("sht-euc").predict(X)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", METHODS)
def test_every_method_passes_scikit_learns_checks(name):
    check_estimator(make_matcher(name))


@pytest.mark.parametrize(("name", "reading"), [*READINGS, ("tuned", {})], ids=str)
@pytest.mark.parametrize(("people", "scoring"), [(2, "roc_auc"), (3, "accuracy")])
def test_every_reading_is_searched_in_a_pipeline_and_pickled(name, reading, people, scoring):
    rows, owners = faces(people, noise=0.01)
    steps = make_pipeline(StandardScaler(), make_matcher(name, **reading))
    options = {"standardscaler__with_std": [False], "standardscaler__with_mean": [name == "tuned"]}
    search = GridSearchCV(steps, options, scoring=scoring, cv=SCANS, error_score="raise")
    assert search.fit(rows, owners).best_score_ == 1
    assert_array_equal(pickle.loads(pickle.dumps(search)).predict(rows), owners)


def test_tuned_refuses_degrees_that_it_would_ignore():
    with pytest.raises(InputError, match="would ignore"):
        make_matcher("tuned").fit(*faces(lmax=49))


def test_unknown_names_are_refused_with_the_choices():
    with pytest.raises(InputError, match="sht-euc, psd-euc"):
        make_matcher("sht")
    with pytest.raises(InputError, match="whitening must be one of none, diagonal, pca"):
        scores("sht-maha", whitening="zca")


def test_scoring_in_blocks_changes_nothing(monkeypatch):
    parts = split(list(map(str, Y)), "T2")
    whole = trial.run_trial(make_matcher("sht-svm"), X, parts).scores
    monkeypatch.setattr(trial, "BLOCK_VALUES", 5 * X.shape[1])
    assert_allclose(trial.run_trial(make_matcher("sht-svm"), X, parts).scores, whole, rtol=1e-6)


@pytest.mark.parametrize("name", THESIS | BASELINES)
@pytest.mark.parametrize(
    ("failed", "hits"),
    [
        ([6], [0, 1, 1, 1, 1, 1]),
        ([1], [1, 1, 0, 0, 1, 1]),
        ([1, 4], [1, 1, 0, 0, 1, 1]),
        ([0, 1, 3, 4], [0, 0, 0, 0, 1, 1]),
        (list(range(12)), [0] * 6),
    ],
)
def test_failed_scans_are_misses_and_spoil_nobody_else(name, failed, hits):
    rows, owners = faces(people=3, noise=0.01)
    rows[failed] = np.nan
    result = trial.run_trial(make_matcher(name), rows, split(list(map(str, owners)), "T2"))
    assert_array_equal(result.hits, hits)
    assert result.cmc[-1].value == pytest.approx(np.mean(hits))


def test_lda_does_not_hang_on_the_rounding_of_sums():
    # Another order of the features changes the rounding, as another processor does.
    random, who = np.random.default_rng(0), np.arange(160) // 4
    rows = np.float32(random.normal(size=(200, 20_000)) + random.normal(size=20_000))
    scores = [
        make_matcher("sht-lda", features="sht").fit(each[:160], who).similarity(each[160:])
        for each in (rows, rows[:, random.permutation(20_000)])
    ]
    np.testing.assert_allclose(*scores, atol=1e-3 * abs(scores[0]).max())
