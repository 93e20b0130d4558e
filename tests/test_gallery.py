"""What a gallery answers, what it keeps, and what it erases."""

import io
import json
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial import KDTree

from shface import Coefficients, Gallery, InputError, Observation, Scan, encode, read_scan, to_mesh
from shface.datasets.simulated import cohort
from shface.facemodel.template import Template
from shface.gallery import faces
from shface.io.frgc import to_abs_gz
from shface.sphere import grid, synthesise
from shface.tuned.mapping import residual_points_mm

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


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    """`remove` would empty the cache that other tests share."""
    monkeypatch.setenv("SHFACE_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))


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
    sql(path, "INSERT INTO scans SELECT 99, 'twin', 'x', embedding FROM scans WHERE id = 1")
    sql(path, "INSERT INTO coefficients SELECT 99, content, seen FROM coefficients WHERE scan = 1")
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


def test_one_face_does_not_get_a_second_name(gallery):
    in_metres = Scan(ADA_FIRST.load().xyz / 1000)
    for scan, name in [(in_metres, "Cy"), (ADA_LATER, "Cy"), (ADA_LATER, BO)]:
        with pytest.raises(InputError, match=f"'{ADA}'"):
            gallery.enroll(scan, name)
    assert gallery.people() == dict.fromkeys(ENROLLED, 1)
    assert gallery.enroll(ADA_LATER, "Twin", force=True)
    with pytest.raises(InputError, match="already enrolled"):
        gallery.enroll(ADA_FIRST, "Twin", force=True)


def test_one_name_does_not_get_a_second_face(gallery):
    refusals = gallery.enroll_all([replace(record, subject=ADA) for record in STRANGERS[:1]])
    assert f"not the face that is enrolled as '{ADA}'" in str(*refusals)
    for condition in ("expression", "hand", "profile", "kinect"):
        assert gallery.enroll(replace(ADA_LATER, condition=condition), ADA)
    assert gallery.enroll(STRANGERS[0], ADA, force=True)


@pytest.mark.parametrize(
    "spelling",
    ["ada o'neill", "ADA  O’NEILL", "Ada\xa0O'Neill", "\ufeffAda O'Neill\u200b", "Ａda O'Neill"],
)
def test_a_name_however_it_is_spelt(gallery, spelling):
    gallery.rename(ADA, "Ada O'Neill")
    assert gallery.enroll(ADA_LATER, spelling) and gallery.people()["Ada O'Neill"] == 2
    assert gallery.verify(ADA_LATER, spelling)
    assert gallery.remove(spelling, "Ada O'Neill") == 2


def test_spellings_that_were_stored_apart_stay_apart_until_merged(gallery, path):
    gallery.enroll(ADA_LATER, "Twin", force=True)
    for old, new in ((ADA, "Ada"), ("Twin", "ada")):
        sql(path, "UPDATE scans SET name = ? WHERE name = ?", new, old)
    assert {"Ada": 1, "ada": 1}.items() <= gallery.people().items()
    with pytest.raises(InputError, match="could be 'Ada' or 'ada'"):
        gallery.remove("ADA")
    with pytest.raises(InputError, match="nobody named 'Cy'"):
        gallery.merge("ada", "Cy", into="Ada")
    assert gallery.merge("ada", into="Ada") == 1
    assert gallery.identify(ADA_LATER).match == "Ada" and gallery.people()["Ada"] == 2
    gallery.rename("ada", "ADA")
    assert gallery.identify(ADA_LATER).match == "ADA"


def test_names_stay_text(gallery):
    names = ["007", "7", "NA", "x'); DROP TABLE scans; --", "Zoe\N{COMBINING DIAERESIS}", "%"]
    records = [
        replace(record, subject=name) for record, name in zip(STRANGERS, names, strict=False)
    ]
    assert all(outcome is True for outcome in gallery.enroll_all(records))
    assert gallery.remove("%", "7", "Zoë") == 3
    assert set(gallery.people()) == {*ENROLLED, "007", "NA", names[3]}
    for name in ("", " ", "\u200b", "two\nlines", "\udcff", "x" * 201):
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
        assert gallery.search(Observation(saved["coefficients"][1], saved["seen"][1])).match == BO
        assert saved["encoding"] == "tuned-2"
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
    sql(path, "PRAGMA user_version = 3")
    with pytest.raises(InputError, match="upgrade shface"):
        Gallery(path)
    path.write_bytes(path.read_bytes()[:50_000])
    with pytest.raises(InputError, match="damaged"):
        Gallery(path)


def test_a_stored_face_is_under_32_kb(path):
    query = "SELECT length(embedding) + length(content) + length(seen) FROM scans, coefficients"
    assert max(sql(path, query))[0] < 32_000


def test_a_masked_face_is_refused_with_advice_and_the_others_go_on(gallery):
    masked = replace(STRANGERS[0], condition="mask")
    refusal, other = gallery.enroll_all([masked, STRANGERS[1]])
    assert "take off any mask" in str(refusal) and other is True
    assert masked.subject not in gallery.people()


def test_a_list_of_scans_gets_one_answer(gallery):
    blank, turned = Scan(np.ones((9, 9, 3))), replace(ADA_LATER, condition="profile")
    assert gallery.identify([blank, turned, ADA_LATER.load()]).match == ADA
    with pytest.raises(InputError, match="no face"):
        gallery.identify([blank, blank])


@pytest.fixture
def first_format(tmp_path):
    return Path(shutil.copy(FIXTURE / "people.db", tmp_path))


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_gallery_opens_whole(tmp_path, version):
    """A fixture stands for users' files: if this fails, mend the code and keep the fixture."""
    folder = FIXTURE.with_name(f"gallery_v{version}")
    expected = json.loads((folder / "expected.json").read_text())
    with Gallery(shutil.copy(folder / "people.db", tmp_path)) as gallery:
        assert gallery.people() == expected["people"]
        for probe, match in expected["matches"].items():
            assert gallery.identify(read_scan(FIXTURE / probe)).match == match
        gallery.export(tmp_path / "out.npz")
        with np.load(tmp_path / "out.npz") as saved:
            found = [gallery.search(row).match for row in saved["coefficients"]]
            assert found == saved["subjects"].tolist()
        assert gallery.enroll(stranger := read_scan(FIXTURE / "stranger.abs.gz"), "newcomer")
        assert gallery.identify(stranger).match == "newcomer"
    assert sql(tmp_path / "people.db", "PRAGMA user_version") == [(2,)]


@pytest.mark.parametrize("swell_mm", [0, 2])
def test_a_migrated_face_is_the_stored_one_whatever_the_template(first_format, tmp_path, swell_mm):
    ((content,),) = sql(first_format, "SELECT content FROM encoding WHERE part = 'template'")
    template, nodes = Template.from_bytes(content), grid(200)
    template = replace(template, radius_mm=template.radius_mm + swell_mm)
    sql(
        first_format, "UPDATE encoding SET content = ? WHERE part = 'template'", template.to_bytes()
    )
    rows = sql(first_format, "SELECT content FROM coefficients ORDER BY scan")
    with Gallery(first_format) as gallery:
        gallery.identify(ADA_LATER)
        gallery.export(tmp_path / "out.npz")
    with np.load(tmp_path / "out.npz") as saved:
        for (content,), values in zip(rows, saved["coefficients"], strict=True):
            residual = synthesise(Coefficients(np.frombuffer(content, "<f4")), nodes)
            before = residual_points_mm(residual, template, nodes)
            tree = KDTree(before[np.isfinite(before[..., 0])])
            assert np.quantile(tree.query(to_mesh(values).vertices)[0], 0.995) < 0.3


def test_a_migration_that_is_killed_loses_nothing(first_format):
    before = sql(first_format, "SELECT * FROM scans, coefficients WHERE scan = id")
    script = (
        "import os, sys, shface; from shface.gallery import faces; rows = [faces.as_row] * 2;"
        "faces.as_row = lambda face: rows.pop()(face) if rows else os._exit(9);"
        "shface.Gallery(sys.argv[1]).search([0.0])"
    )
    assert subprocess.run([sys.executable, "-c", script, first_format]).returncode == 9
    assert sql(first_format, "SELECT * FROM scans, coefficients WHERE scan = id") == before
    with Gallery(first_format) as gallery:
        assert gallery.identify(read_scan(FIXTURE / "known.abs.gz")).match == "Zoë"


def test_a_read_only_gallery_of_the_first_format_answers(first_format, monkeypatch):
    connect, before = sqlite3.connect, first_format.read_bytes()
    # Permissions would not stop a test that runs as root.
    monkeypatch.setattr(
        sqlite3, "connect", lambda name, **kw: connect(name.replace("=rw", "=ro"), **kw)
    )
    with Gallery(first_format) as gallery:
        assert gallery.identify(read_scan(FIXTURE / "known.abs.gz")).match == "Zoë"
        with pytest.raises(InputError, match="read-only"):
            gallery.enroll(ADA_FIRST, ADA)
    assert first_format.read_bytes() == before


def test_a_gallery_of_another_prior_gets_new_sketches(gallery, path):
    sql(path, "UPDATE encoding SET content = 'another' WHERE part = 'model'")
    sql(path, "UPDATE scans SET embedding = x'00'")
    assert gallery.identify(ADA_LATER).match == ADA
    assert sql(path, "SELECT content FROM encoding WHERE part = 'model'") == [
        (faces.new_parts()["model"],)
    ]


def test_a_damaged_template_is_refused_unloaded_and_people_can_still_be_erased(first_format):
    class Fails:
        def __reduce__(self):
            return pytest.fail, ("unpickled",)

    np.savez(content := io.BytesIO(), radius_mm=np.array([Fails()]))
    sql(first_format, "UPDATE encoding SET content = ? WHERE part = 'template'", content.getvalue())
    with Gallery(first_format) as gallery:
        with pytest.raises(InputError, match="damaged"):
            gallery.identify(ADA_LATER)
        assert gallery.remove("Zoë") == 2
