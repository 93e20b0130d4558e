"""What a gallery answers, what it keeps, and what it erases."""

import io
import json
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from shface import Gallery, InputError, Scan, encode, read_scan
from shface.datasets.simulated import cohort
from shface.gallery import encoding
from shface.io.frgc import to_abs_gz

FIXTURE = Path(__file__).parent / "fixtures" / "gallery_v1"
RECORDS = cohort(12).records
SCANS_OF = {r.subject: [each for each in RECORDS if each.subject == r.subject] for r in RECORDS}
ENROLLED = [subject for subject, scans in SCANS_OF.items() if len(scans) > 1][:4]
STRANGERS = [scans[0] for subject, scans in SCANS_OF.items() if subject not in ENROLLED]
ADA, BO = ENROLLED[:2]
ADA_FIRST, ADA_LATER, *_ = SCANS_OF[ADA]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("gallery") / "people.db"
    with Gallery(path, create=True) as gallery:
        assert list(gallery.enroll_all([SCANS_OF[name][0] for name in ENROLLED])) == [True] * 4
    return path


@pytest.fixture
def path(original, tmp_path):
    return Path(shutil.copy(original, tmp_path / "odd ?#% náme.db"))


@pytest.fixture
def gallery(path):
    with Gallery(path) as gallery:
        yield gallery


def sql(path, statement, *values):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(statement, values).fetchall()


def test_the_enrolled_are_named_from_later_scans(gallery):
    answers = list(gallery.identify_all([SCANS_OF[name][1] for name in ENROLLED]))
    assert [answer.match for answer in answers] == ENROLLED
    scores = [candidate.score for candidate in answers[0].candidates]
    assert scores == sorted(scores, reverse=True) and len(scores) == 4


@pytest.mark.parametrize("left", [4, 1])
def test_strangers_get_no_match(gallery, left):
    gallery.remove(*ENROLLED[left:])
    assert {answer.match for answer in gallery.identify_all(STRANGERS)} == {None}
    assert gallery.identify(ADA_LATER).match == ADA


def test_far_moves_the_threshold(gallery):
    loose, strict = (gallery.identify(ADA_LATER, far).threshold for far in (0.5, 1e-6))
    assert loose < gallery.identify(ADA_LATER).threshold < strict
    for far in (0, 1, 5, float("nan")):
        with pytest.raises(InputError, match="far must be"):
            gallery.identify(ADA_LATER, far)


def test_search_takes_what_encode_returns(gallery):
    assert gallery.search(encode(ADA_LATER.load())).match == ADA
    with pytest.raises(InputError, match="would ignore"):
        gallery.search(np.ones(201**2))


def test_verify(gallery):
    assert gallery.verify(ADA_LATER, ADA)
    assert not gallery.verify(ADA_LATER, BO)
    assert not gallery.verify(STRANGERS[0], ADA)
    with pytest.raises(InputError, match="nobody named 'Cy'"):
        gallery.verify(ADA_LATER, "Cy")


def test_a_tie_names_nobody(gallery, path):
    sql(
        path, "INSERT INTO scans SELECT NULL, 'twin', 'x', embedding FROM scans WHERE name = ?", ADA
    )
    assert gallery.identify(ADA_FIRST).match is None


def test_the_same_scan_again_changes_nothing(gallery, path, tmp_path):
    (tmp_path / "a.abs.gz").write_bytes(to_abs_gz(ADA_LATER.load()))
    np.save(tmp_path / "a.npy", read_scan(tmp_path / "a.abs.gz").xyz)
    assert gallery.enroll(read_scan(tmp_path / "a.abs.gz"), ADA)
    before = path.read_bytes()
    assert not gallery.enroll(read_scan(tmp_path / "a.npy"), f" {ADA} ")
    assert not gallery.enroll(Scan(ADA_FIRST.load().xyz / 10), ADA)
    with pytest.raises(InputError, match=f"already enrolled as '{ADA}'"):
        gallery.enroll(ADA_FIRST, BO)
    assert path.read_bytes() == before
    assert gallery.people() == dict.fromkeys(ENROLLED, 1) | {ADA: 2}


def test_names_stay_text(gallery):
    names = ["007", "7", "NA", "x'); DROP TABLE scans; --", "Zoe\N{COMBINING DIAERESIS}", "%"]
    records = [
        replace(record, subject=name) for record, name in zip(STRANGERS, names, strict=False)
    ]
    assert all(outcome is True for outcome in gallery.enroll_all(records))
    assert gallery.remove("%", "7", "Zoë") == 3
    assert set(gallery.people()) == {*ENROLLED, "007", "NA", names[3]}
    for name in ("", " ", "two\nlines", "\udcff", "x" * 201):
        with pytest.raises(InputError, match="a name must be"):
            gallery.enroll(ADA_LATER, name)


def test_remove_leaves_no_trace(gallery, path):
    scans = max((SCANS_OF[record.subject] for record in STRANGERS), key=len)
    for record in scans[:3]:
        gallery.enroll(record, "Grace Hopper")
    query = "SELECT digest, embedding, content FROM scans JOIN coefficients ON scan = id"
    traces = [b"Grace Hopper"]
    for digest, embedding, content in sql(path, f"{query} WHERE name = 'Grace Hopper'"):
        traces += [digest.encode()[:32], embedding[:32], content[:32], content[-32:]]
    assert sum(trace in path.read_bytes() for trace in traces) > 10
    assert gallery.identify(scans[0]).match == "Grace Hopper"
    assert gallery.remove("Grace Hopper") == 3
    assert not any(trace in path.read_bytes() for trace in traces)
    assert list(path.parent.iterdir()) == [path]
    assert gallery.identify(scans[0]).match is None


def test_one_unknown_name_removes_nobody(gallery):
    with pytest.raises(InputError, match="nobody named 'Cy'"):
        gallery.remove(ADA, "Cy")
    assert list(gallery.people()) == ENROLLED


def test_an_open_gallery_sees_what_others_change(gallery, path):
    assert gallery.identify(ADA_LATER).match == ADA
    with Gallery(path) as other:
        other.remove(ADA)
        assert gallery.identify(ADA_LATER).match is None
        other.remove(*ENROLLED[1:])
    with pytest.raises(InputError, match="nobody is enrolled"):
        gallery.identify(ADA_LATER)


def test_threads_may_share_a_gallery(gallery):
    with ThreadPoolExecutor(3) as threads:
        assert all(threads.map(lambda record: gallery.enroll(record, record.subject), STRANGERS))
    assert len(gallery.people()) == 12


def test_export_holds_what_encode_gives(gallery, path, tmp_path):
    gallery.export(tmp_path / "out.npz")
    with np.load(tmp_path / "out.npz") as saved:
        assert saved["subjects"].tolist() == ENROLLED
        assert_allclose(saved["coefficients"][0], encode(ADA_FIRST.load()).values, atol=1e-5)
        assert gallery.search(saved["coefficients"][1]).match == BO
    with pytest.raises(InputError, match="choose another name"):
        gallery.export(path)


def test_files_are_for_their_owner_only(original, gallery, tmp_path):
    (blank := tmp_path / "blank.db").touch(0o666)
    Gallery(blank, create=True).close()
    gallery.export(tmp_path / "out.npz")
    assert {file.stat().st_mode & 0o777 for file in (original, blank, tmp_path / "out.npz")} == {
        0o600
    }


@pytest.mark.parametrize("create", [False, True])
@pytest.mark.parametrize(
    "content", [b"x", b"path,subject\n" * 99, "CREATE TABLE scans (name)", "VACUUM"]
)
def test_what_is_not_a_gallery_is_left_untouched(tmp_path, content, create):
    path = tmp_path / "other"
    sql(path, content) if isinstance(content, str) else path.write_bytes(content)
    before = path.read_bytes(), path.stat().st_mode
    with pytest.raises(InputError, match="other: this is not a gallery"):
        Gallery(path, create)
    assert (path.read_bytes(), path.stat().st_mode) == before
    assert list(tmp_path.iterdir()) == [path]


def test_a_missing_gallery_is_not_made_by_opening_it(tmp_path):
    with pytest.raises(InputError, match="no such gallery"):
        Gallery(tmp_path / "typo.db")
    assert not any(tmp_path.iterdir())


def test_a_newer_or_a_truncated_gallery_is_refused(path):
    sql(path, "PRAGMA user_version = 2")
    with pytest.raises(InputError, match="upgrade shface"):
        Gallery(path)
    path.write_bytes(path.read_bytes()[:50_000])
    with pytest.raises(InputError, match="damaged"):
        Gallery(path)


@pytest.mark.parametrize("part", ["settings", "template", "metric", "witness"])
def test_a_damaged_part_is_refused(gallery, path, part):
    ((content,),) = sql(path, "SELECT content FROM encoding WHERE part = ?", part)
    damaged = content[:100] + bytes(50) + content[150:]
    sql(path, "UPDATE encoding SET content = ? WHERE part = ?", damaged, part)
    with pytest.raises(InputError, match="damaged"):
        gallery.identify(ADA_LATER)


def test_the_gallery_uses_its_own_template_metric_and_settings(original, path, monkeypatch):
    with Gallery(original) as gallery:
        expected = gallery.identify(ADA_LATER)
    for module in ("facemodel.template", "matching.metric"):
        monkeypatch.setattr(f"shface.{module}.ASSETS", path.parent)
    encoding.builtin_template.cache_clear()
    encoding.builtin_metric.cache_clear()
    monkeypatch.setattr("shface.settings.PRESETS", {})
    with Gallery(path, create=True) as gallery:
        assert gallery.identify(ADA_LATER) == expected


def test_changed_code_is_noticed_and_loses_nothing(gallery, path, monkeypatch):
    def encode_differently(scan, *args):
        return encode(Scan(scan.view.xyz * [1, 1, 1.03]), *args)

    monkeypatch.setattr(encoding, "encode", encode_differently)
    for action in (gallery.identify, lambda scan: gallery.enroll(scan, ADA)):
        with pytest.raises(InputError, match=r"encode faces differently.*\(0\.\d"):
            action(ADA_LATER)
    gallery.export(path.with_suffix(".npz"))
    assert gallery.remove(ADA) == 1


def test_a_pickle_in_a_gallery_is_not_loaded(gallery, path):
    class Fails:
        def __reduce__(self):
            return pytest.fail, ("unpickled",)

    np.savez(content := io.BytesIO(), embedding=np.array([Fails()]))
    sql(path, "UPDATE encoding SET content = ? WHERE part = 'witness'", content.getvalue())
    with pytest.raises(InputError, match="damaged"):
        gallery.identify(ADA_LATER)


def test_a_version_1_gallery_opens_whole(tmp_path):
    """The fixture stands for users' files: if this fails, mend the code and keep the fixture."""
    expected = json.loads((FIXTURE / "expected.json").read_text())
    with Gallery(shutil.copy(FIXTURE / "people.db", tmp_path)) as gallery:
        assert gallery.people() == expected["people"]
        for probe, match in expected["matches"].items():
            assert gallery.identify(read_scan(FIXTURE / probe)).match == match
        gallery.export(tmp_path / "out.npz")
        with np.load(tmp_path / "out.npz") as saved:
            found = [gallery.search(row).match for row in saved["coefficients"]]
            assert found == saved["subjects"].tolist()
        assert gallery.enroll(read_scan(FIXTURE / "stranger.abs.gz"), "newcomer")
