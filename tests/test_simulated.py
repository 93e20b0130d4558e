"""The simulated cohort and its face models."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from benchmarks import ict
from shface import InputError
from shface.datasets.simulated import cohort
from shface.facemodel.head import load_model
from shface.thesis.landmarks import points_at


def test_the_cohort_has_the_scan_counts_of_table_5_1():
    table = pd.read_csv(Path(__file__).parents[1] / "data" / "thesis" / "database.csv")
    counts = Counter(Counter(cohort().subjects).values())
    assert counts == dict(zip(table.images_per_person, table.persons, strict=True))
    assert cohort(30) == cohort().first_people(30)


def test_a_scan_follows_from_its_seed():
    first, again, other = (cohort(1, seed).records[1] for seed in (0, 0, 1))
    assert_array_equal(first.load().xyz, again.load().xyz)
    assert first.digest() == again.digest() != other.digest()
    assert np.abs(first.true_landmarks() - other.true_landmarks()).max() > 1


def test_clicks_land_near_the_true_landmarks_of_an_adult():
    record = cohort(1).records[0]
    scan, truth = record.load(), record.true_landmarks()
    assert scan.xyz.shape == (480, 640, 3)
    assert np.linalg.norm(points_at(scan.xyz, scan.landmarks, 9) - truth, axis=1).max() < 6
    assert 70 < truth[0, 0] - truth[1, 0] < 110


def test_noisy_probes_differ_from_neutral_ones_by_the_stated_noise():
    neutral, noisy = (cohort(1, probes=kind).records for kind in ("neutral", "noisy"))
    assert neutral[0] == noisy[0]
    difference = (noisy[1].load().xyz - neutral[1].load().xyz)[..., 2]
    assert np.nanstd(difference) == pytest.approx(1.5, rel=0.1)


def test_a_file_that_is_no_model_is_refused(tmp_path):
    np.savez(tmp_path / "other.npz", values=[1])
    (tmp_path / "text.npz").write_text("not a zip")
    for name in ("other.npz", "text.npz", "absent.npz"):
        with pytest.raises(InputError, match=f"{name}: not a face model"):
            cohort(1, model=tmp_path / name)


def test_a_download_of_ict_facekit_becomes_a_model(tmp_path, monkeypatch):
    monkeypatch.setattr(ict, "VERTICES", 4)
    monkeypatch.setattr(ict, "LANDMARK_VERTICES", [3, 2, 1, 0])
    (folder := tmp_path / "FaceXModel").mkdir()
    for name, z_cm in {"generic_neutral_mesh": 1, "identity000": 3, "jawOpen": 0.5}.items():
        vertices = "".join(f"v {i} {i % 2} {z_cm}\nvt 0 0\n" for i in range(5))
        (folder / f"{name}.obj").write_text(vertices + "f 1/1 2/2 3/3 4/4\nf 3/1 4/2 5/3\n")
    ict.repack(tmp_path, tmp_path / "model.npz")
    model = load_model(tmp_path / "model.npz")
    assert_allclose(model.vertices(np.array([2]), np.array([1]))[3], [30, 10, 10 + 2 * 20 - 5])
    assert_array_equal(model.triangles, [[0, 1, 2], [0, 2, 3]])
    assert model.expression_names == ["jawOpen"] and model.landmarks.tolist() == [3, 2, 1, 0]


def conditions(probes):
    return cohort(4, probes=probes, enrolled=0).records[::2]


def test_a_profile_is_turned_by_45_to_90_degrees():
    for record in conditions("profile"):
        x, _, z = np.subtract(*record.true_landmarks()[:2])
        assert 38 < abs(np.degrees(np.arctan2(z, x))) < 97  # on top of a slight random turn


@pytest.mark.parametrize(("probes", "least_cm2"), [("mask", 60), ("hand", 12)])
def test_a_cover_hides_part_of_the_same_sitting(probes, least_cm2):
    for bare, covered in zip(conditions("neutral"), conditions(probes), strict=True):
        nearer_mm = covered.load().xyz[..., 2] - bare.load().xyz[..., 2]
        assert (nearer_mm > 2).sum() * 0.07**2 > least_cm2


def test_the_kinect_has_pixels_of_3_mm_and_steps_of_4():
    xyz = conditions("kinect")[0].load().xyz
    assert np.nanmedian(np.diff(xyz[..., 0])) == pytest.approx(3, abs=0.25)
    assert np.nanmax(xyz[..., 2] % 4) == 0
