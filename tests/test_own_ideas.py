"""A reader's features, classifiers and splits, on people who are points on a line."""

import xml.etree.ElementTree as xml

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OutputCodeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import shface
from shface import Dataset, InputError, Scan, evaluate
from shface.evaluation.verification import Roc
from shface.plots import scores

# Ada, Bo and Cy are enrolled at 10, 20 and 30, and Di, who has no probe, at 40.
MANIFEST = """\
path,subject,Role,Head Pose,rank
11,zyzzy Ada,probe,front,major
10,zyzzy Ada,Gallery,front,major
18,zyzzy Ada,probe,<i>side</i>,major
20,zyzzy Bo,gallery,front,
23,zyzzy Bo,PROBE,front,
37,zyzzy Bo,probe,<i>side</i>,
30,zyzzy Cy,gallery,front,
34,zyzzy Cy,probe,<i>side</i>,
0,zyzzy Cy,probe,front,
40,zyzzy Di,gallery,front,
42,zyzzy Ed,probe,front,
60,zyzzy Fay,probe,front,
"""


def place(scan):
    return scan.xyz[0, 0, :1]  # the scan at 0 is all gaps, so it fails


def on_a_line(places, subjects):
    return Dataset.from_scans([Scan(np.full((2, 2, 3), float(at))) for at in places], subjects)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("zyzzy")
    header, *lines = MANIFEST.splitlines()
    for line in lines:
        np.save(folder / line.split(",")[0], np.full((2, 2, 3), float(line.split(",")[0])))
    rows = [line.replace(",", ".npy,", 1) for line in lines]
    (folder / "manifest.csv").write_text("\n".join([header, *rows]))
    return shface.load(folder)


@pytest.fixture(scope="module")
def results(data):
    return evaluate(data, {"mine": place, "<b>$x_1$ & 50%</b>": lambda scan: place(scan) % 10 + 1})


def test_roles_set_the_split_and_each_probe_has_its_row(results):
    probes = results.probes.query("settings == 'mine'")
    assert probes["protocol"].unique() == ["roles"]
    assert probes["rank"].fillna(0).tolist() == [1, 2, 1, 3, 1, 0, 0, 0]
    assert_allclose(probes["score"], [-1, -8, -3, -17, -4, np.nan, np.nan, np.nan])
    assert [name[6:] for name in probes["rival"]] == ["Bo", "Bo", "Cy", "Di", "Di", "", "Di", "Di"]
    assert_allclose(probes["rival_score"], [-9, -2, -7, -3, -6, np.nan, -2, -20])
    assert probes["stranger"].tolist() == [False] * 6 + [True] * 2
    assert ["NaN" in why for why in probes["failure"]] == [n == 5 for n in range(8)]
    assert probes[["head_pose", "manifest_rank"]].iloc[1].tolist() == ["<i>side</i>", "major"]
    assert results.of("mine").cmc["score"].tolist()[:4] == [3 / 6, 4 / 6, 5 / 6, 5 / 6]


def test_strangers_give_open_set_rates(results):
    curve = results.trials["roles", "nearest on mine"].open_set
    # Only the probe at 11 is nearer to its person than the stranger at 42 is to Di.
    assert [curve.vr_at(far) for far in (0, 0.49, 0.5, 1)] == [1 / 6, 1 / 6, 3 / 6, 3 / 6]
    assert (
        results.of("mine").open_set[["named_rightly", "strangers"]].values.tolist()
        == [[1 / 6, 2]] * 2
    )


def test_a_breakdown_counts_each_group_against_the_whole_gallery(results):
    rows = results.of("mine").by("Head pose")[["head_pose", "probes", "rank1"]]
    assert rows.values.tolist() == [["front", 3, 2 / 3], ["<i>side</i>", 3, 1 / 3]]
    assert results.by("subject")["low"].isna().all()
    with pytest.raises(InputError, match="no column 'pose'; it has subject, role, head_pose, rank"):
        results.by("pose")


@pytest.mark.parametrize(
    ("roles", "protocols", "cause"),
    [
        ("gallery probe gallery probe", ["T1"], "T1 would ignore it"),
        ("train test train test", None, "0: its role must be gallery or probe; got 'train'"),
        ("gallery probe gallery ", None, "3: its role must be"),
        ("gallery probe probe probe", None, "enrol 1 people"),
        ("gallery gallery gallery gallery", None, "have 0 probes"),
    ],
)
def test_roles_are_followed_or_refused(roles, protocols, cause):
    data = on_a_line([1, 2, 8, 9], "aabb").with_column("role", roles.split(" "))
    with pytest.raises(InputError, match=cause):
        evaluate(data, place, protocols)


def test_a_paired_comparison_needs_the_same_probes(data, results):
    # By last digits alone all four enrolled people tie, so every probe is a miss.
    (row,) = results.compare("mine", "<b>$x_1$ & 50%</b>").itertuples()
    assert (row.difference, row.probes) == (0.5, 6) and 0 < row.low <= 0.5 <= row.high
    assert results.compare("mine", "nearest", evaluate(data, place))["difference"].tolist() == [0]
    first, second = (evaluate(on_a_line([1, 2, 3, 8, 9, at], "aaabbb"), place) for at in (7, 6))
    with pytest.raises(InputError, match="the same probes"):
        first.compare("nearest", "nearest", second)
    with pytest.raises(InputError, match="the same probes"):
        first.trials["T1", "nearest"].lead_over(first.trials["T2", "nearest"])
    with pytest.raises(InputError, match="the same probes"):
        results.compare("mine", "nearest", first)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("people", [2, 3, 30])
@pytest.mark.parametrize(
    "classifier",
    [
        KNeighborsClassifier(1),
        GaussianNB(),
        SVC(gamma=0.01, decision_function_shape="ovo"),
        make_pipeline(StandardScaler(), LinearDiscriminantAnalysis()),
        OutputCodeClassifier(KNeighborsClassifier(1), code_size=9, random_state=0),
        make_pipeline(StandardScaler(), shface.make_matcher("sht-euc")),
    ],
    ids=["probabilities", "tiny probabilities", "pairs", "pipeline", "only predicts", "our own"],
)
def test_any_classifier_names_people_who_are_far_apart(classifier, people):
    who = np.repeat(np.arange(people), 3)
    data = on_a_line(10 * who + np.tile([1, 3, 2], people), who)
    assert evaluate(data, place, ["T2"], {"mine": classifier}).trials["T2", "mine"].hits.all()
    assert not hasattr(classifier, "classes_")


def test_a_classifiers_scores_are_its_own_from_the_gallery_alone():
    places, who = np.array([1, 2, 5, 4, 9, 7.0]), np.array(list("aabbcc"))
    results = evaluate(on_a_line(places, who), place, methods=LogisticRegression())
    plain = LogisticRegression().fit(places[::2, None], who[::2])
    expected = plain.decision_function(places[1::2, None])
    assert_array_equal(results.trials["T1", "LogisticRegression"].scores, expected)
    with pytest.raises(InputError, match="five cannot be scored in T1: .*n_neighbors"):
        evaluate(on_a_line(places, who), place, methods={"five": KNeighborsClassifier(5)})


def test_the_report_names_nobody_and_keeps_text_as_text(results, tmp_path):
    results.save(tmp_path, by=["head_pose", "subject"])
    text = (tmp_path / "report.html").read_text()
    assert "zyzzy" not in text and ".npy" not in text.partition("<script>")[0]
    assert "zyzzy" in (tmp_path / "by.csv").read_text()
    page = BeautifulSoup(text, "html.parser")
    assert {"<i>side</i>", "<b>$x_1$ & 50%</b>"} <= {cell.text for cell in page.select("td")}
    assert not page.select("td *, [src], [href]") and len(page.select("[data-figure]")) == 4
    with np.load(tmp_path / "scores.npz") as saved:
        assert_allclose(saved["strangers_nearest on mine"][0], [-32, -22, -12, -2])


@pytest.mark.parametrize("kind", ["cmc", "roc", "det", "open-set"])
def test_a_figure_is_saved_as_svg_with_its_names(results, kind, tmp_path):
    for _ in range(2):
        shface.save_svg(results.plot(kind), tmp_path / "a.svg")
    texts = {
        "".join(node.itertext()) for node in xml.parse(tmp_path / "a.svg").iterfind(".//{*}text")
    }
    assert {"nearest on mine", "nearest on <b>$x_1$ & 50%</b>"} <= texts
    (tmp_path / "a.svg").write_text("<svg/>")
    with pytest.raises(InputError, match="not earlier output"):
        shface.save_svg(results.plot(kind), tmp_path / "a.svg")


def test_a_det_curve_is_in_standard_deviations():
    trace = scores.det({"a": Roc(np.array([0.02275, 0.5]), np.array([0.5, 0.84134]))}).data[1]
    assert_allclose([trace.x, trace.y], [[-2, 0], [0, -1]], atol=1e-4)


def test_latex_is_escaped(results):
    assert shface.to_latex(
        results.summary[["settings", "eer_low", "lmax"]].assign(eer_low=0.25)
    ).split("\n")[2:6] == [
        r"settings & eer\_low & lmax \\",
        r"\midrule",
        r"mine & 0.250 & -- \\",
        r"<b>\$x\_1\$ \& 50\%</b> & 0.250 & -- \\",
    ]


def test_names_that_were_never_seen_get_looks_of_their_own():
    names = ["sht-euc", *(f"idea {n}" for n in range(20))]
    figure = scores.cmc(pd.DataFrame({"method": names, "rank": 1, "score": 0.5}))
    assert len({(trace.line.color, trace.line.dash) for trace in figure.data}) == len(names)
