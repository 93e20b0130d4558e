import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.decomposition import PCA
from sklearn.svm import SVC

from shface.datasets.dataset import Dataset, Record
from shface.datasets.simulated import cohort
from shface.errors import InputError
from shface.experiment.run import evaluate
from shface.matching.methods import BASELINES, THESIS
from shface.scan import Scan
from shface.settings import Settings

SETTINGS = Settings(lmax=20)


@dataclass(frozen=True)
class Broken(Record):
    def load(self):
        raise InputError("the file is cut short")

    def digest(self):
        return "broken"


@dataclass(frozen=True)
class Again(Record):
    """A scan with a little noise of its own, so that it is no copy."""

    first: Record
    seed: int

    def load(self):
        scan = self.first.load()
        noise_mm = np.random.default_rng(self.seed).normal(0, 0.05, scan.xyz.shape)
        return Scan(scan.xyz + noise_mm, scan.landmarks)

    def digest(self):
        return f"{self.first.digest()} {self.seed}"


def scans(names, broken=()):
    """Each letter is a person. All scans of one person are alike, so any usable probe is a hit."""
    firsts = [record for record in cohort(3).records if record.sitting == 0]
    records = [
        Broken(f"={n}.abs", name)
        if n in broken
        else Again(f"{n}.abs", name, firsts["abc".index(name)], n)
        for n, name in enumerate(names)
    ]
    return Dataset("manifest", tuple(records))


def rank1(results):
    return results.cmc.query("rank == 1").set_index(["protocol", "method"])["score"]


def test_by_default_the_eight_methods_run_on_each_protocol_that_has_probes():
    results = evaluate(scans("aaabbbcc"), SETTINGS)
    first = [("T1", name) for name in THESIS if "lda" not in name]
    assert list(results.trials) == first + [("T2", name) for name in THESIS]
    assert (rank1(results) == 1).all()
    assert results.cmc.groupby("protocol")["probes"].first().tolist() == [5, 2]


def test_the_tuned_preset_runs_its_own_method():
    assert rank1(evaluate(scans("aabb"), Settings.preset("tuned"))).to_dict() == {
        ("T1", "tuned"): 1
    }


@pytest.mark.parametrize("lmax", [1, 20])
def test_every_method_copes_with_two_people(lmax):
    results = evaluate(scans("aaabbb"), Settings(lmax=lmax), ["T2"], [*THESIS, *BASELINES])
    # Two distinct images span one axis, along which NMF's non-negative weights make no angle.
    assert rank1(results)["T2"].drop("nmf").tolist() == [1] * 13
    assert results.verification["eer"].notna().all()


@pytest.mark.parametrize(("broken", "score"), [([1], 3 / 4), ([0], 2 / 4), ([0, 3, 5], 0)])
def test_bad_scans_are_listed_once_and_counted_as_misses(broken, score):
    results = evaluate(scans("aaabbcc", broken), SETTINGS, ["T1"], ["sht-svm", "eigenface"])
    assert results.cmc["score"].tolist() == [score] * 20
    assert results.verification["vr_at_far_0.001"].tolist() == [score] * 2
    assert results.failures.values.tolist() == [
        [f"={n}.abs", "the file is cut short", "thesis lmax=20"] for n in broken
    ]


@pytest.mark.parametrize(
    ("names", "choice", "message"),
    [
        ("abc", {}, "T1 needs two or more people with at least 2 scans each, and the data has 0"),
        ("aaa", {}, "the data has 1"),
        ("aabb", {"protocols": ["T1", "T4"]}, "T4 needs"),
        ("aabb", {"protocols": ["T5"]}, "one of T1, T2, T3, T4"),
        ("aabb", {"methods": ["sht-lda"]}, "sht-lda needs two gallery scans"),
        ("aabb", {"methods": ["pca"]}, "method must be one of"),
        ("aabb", {"methods": ["tuned"]}, "use the tuned preset"),
        ("aabb", {"methods": ["tuned", "sht-euc"]}, "use the tuned preset"),
        ("aabb", {"settings": Settings.preset("tuned", lmax=49)}, "reads degrees up to 48"),
        ("aabb", {"settings": len, "methods": ["psd-euc"]}, "reads coefficients, not the vectors"),
        ("aabb", {"settings": [SETTINGS, len], "methods": ["eigenface"]}, "not the vectors of len"),
        ("aabb", {"settings": [lambda scan: 1, lambda scan: 2]}, "give a dict that names each"),
        ("aabb", {"settings": {}}, "no settings"),
        ("aabb", {"settings": 50}, "expected Settings"),
        ("aabb", {"methods": {"mine": SVC}}, "mine: give a method's name, or a scikit-learn"),
        ("aabb", {"methods": {"mine": PCA()}}, "or a scikit-learn classifier"),
        ("aabb", {"methods": {"probes": SVC()}}, "names must differ"),
    ],
)
def test_an_impossible_experiment_is_refused_before_any_scan_is_read(
    names, choice, message, monkeypatch
):
    monkeypatch.setattr(Broken, "load", lambda self: pytest.fail("a scan was read"))
    with pytest.raises(InputError, match=message):
        evaluate(scans(names, range(len(names))), **{"settings": SETTINGS} | choice)


@pytest.fixture(scope="module")
def results():
    return evaluate(scans("aaabbcc", [1]), SETTINGS, methods=["sht-euc"])


def test_saved_results_have_the_documented_form(results, tmp_path):
    results.save(tmp_path)
    origin, rival = "settings,preset,lmax,features", "rival,rival_score"
    rates = "rank1,low,high,eer,eer_low,eer_high"
    headers = {path.name: path.read_text().splitlines()[0] for path in tmp_path.glob("*.csv")}
    assert headers == {
        "cmc.csv": f"protocol,method,rank,score,probes,{origin}",
        "cmc_intervals.csv": f"protocol,method,rank,score,probes,low,high,{origin}",
        "verification.csv": f"protocol,method,eer,vr_at_far_0.001,eer_low,eer_high,{origin}",
        "open_set.csv": f"protocol,method,far,named_rightly,probes,strangers,{origin}",
        "comparisons.csv": "protocol,first,second,difference,low,high,probes",
        "by.csv": f"protocol,method,column,value,people,probes,{rates},{origin}",
        "probes.csv": f"protocol,method,path,subject,stranger,rank,score,{rival},failure,{origin}",
        "failures.csv": "path,reason,settings",
    }
    assert pd.read_csv(tmp_path / "failures.csv")["path"].tolist() == ["'=1.abs"]
    assert Settings(**json.loads((tmp_path / "run.json").read_text())["settings"]) == SETTINGS
    with np.load(tmp_path / "scores.npz") as saved:
        assert saved["T1_probes"].tolist() == ["=1.abs", "2.abs", "4.abs", "6.abs"]
        assert saved["T1_people"][saved["T1_mates"]].tolist() == list("aabc")
        assert_array_equal(saved["T1_sht-euc"][1:].argmax(axis=1), [0, 1, 2])
        assert np.isneginf(saved["T1_sht-euc"][0]).all()


def test_saving_again_replaces_earlier_results_and_leaves_other_files(results, tmp_path):
    results.save(tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    evaluate(scans("aabb"), SETTINGS).save(tmp_path)
    assert pd.read_csv(tmp_path / "failures.csv").empty
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("name", ["cmc.csv", "run.json", "scores.npz", "probes.csv", "report.html"])
def test_saving_never_overwrites_somebody_elses_file(results, name, tmp_path):
    (tmp_path / name).write_text("[1]")
    with pytest.raises(InputError, match=f"{name}: is not earlier output"):
        results.save(tmp_path)
    with pytest.raises(InputError, match="is a file"):
        results.save(tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["[1]"]


def test_a_file_of_ones_own_is_safe_among_earlier_results(results, tmp_path):
    results.save(tmp_path)
    (tmp_path / "probes.csv").write_text("path,subject\na.ply,Ada\n")
    with pytest.raises(InputError, match="probes.csv: is not earlier output"):
        results.save(tmp_path)


def test_data_of_which_no_scan_is_usable_is_refused():
    with pytest.raises(InputError, match="no scan is usable; =0.abs: the file is cut short"):
        evaluate(scans("aabb", range(4)), SETTINGS)


def test_a_method_that_was_asked_for_is_not_left_out_silently():
    with pytest.warns(UserWarning, match="sht-lda needs two gallery scans"):
        results = evaluate(scans("aabb"), SETTINGS, methods=["sht-lda", "sht-euc"])
    assert list(results.trials) == [("T1", "sht-euc")]


def test_several_settings_run_on_the_same_probes_and_each_row_says_what_made_it():
    several = {"thesis": SETTINGS, "tuned": Settings.preset("tuned")}
    results = evaluate(scans("aabb"), several, methods=["sht-euc", "tuned", "eigenface"])
    assert results.summary[["method", "preset", "lmax", "features"]].to_csv(index=False).split(
        "\n"
    ) == [
        "method,preset,lmax,features",
        "sht-euc,thesis,20,coefficients",
        "eigenface,thesis,,depth images",
        "sht-euc,tuned,48,coefficients",
        "tuned,tuned,48,coefficients",
        "eigenface,tuned,,depth images",
        "",
    ]
    alone = evaluate(scans("aabb"), several["tuned"], methods=["sht-euc"])
    assert_array_equal(
        results.of("tuned").trials["T1", "sht-euc"].scores, alone.trials["T1", "sht-euc"].scores
    )
    assert [trace.name for trace in alone.plot().data] == ["sht-euc on tuned"]
