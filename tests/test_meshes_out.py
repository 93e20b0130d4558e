"""From coefficients back to a face, and from arrays to a scan."""

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree

import shface
from shface import InputError, Scan, Settings, encode, rebuild, to_mesh
from shface.cli import main
from shface.datasets.simulated import cohort
from shface.facemodel import fitted
from shface.facemodel.head import load_model
from shface.geometry.rigid import rotation_matrix
from shface.sphere import analyse, grid

THESIS, TUNED = Settings(lmax=150), Settings.preset("tuned")
FIRST, OTHER = (record.load() for record in cohort(2, seed=3).records[::8])


def gaps_mm(mesh_points, scan_points):
    return KDTree(scan_points[np.isfinite(scan_points[..., 0])]).query(mesh_points)[0]


@pytest.mark.parametrize(
    "settings",
    [THESIS, THESIS.replace(registration="icp"), THESIS.replace(mapping="symmetric"), TUNED],
    ids=["thesis", "icp", "symmetric", "tuned"],
)
@pytest.mark.parametrize("matrix", [np.eye(3), rotation_matrix([2, -1, 0.7]) / 1000])
def test_a_rebuilt_face_lies_on_its_scan_in_any_frame_and_unit(settings, matrix):
    mesh = rebuild(Scan(FIRST.xyz @ matrix.T, FIRST.landmarks), settings)
    back = mesh.copy().apply_transform(
        np.pad(np.linalg.inv(matrix), (0, 1)) + np.diag([0, 0, 0, 1])
    )
    # The scan's own points are 0.7 mm apart, and another face lies several mm away.
    assert np.median(gaps_mm(back.vertices, FIRST.xyz)) < 0.6
    assert back.area > 12_000 and back.is_winding_consistent
    assert np.median(back.face_normals[:, 2]) > 0.5


def test_a_higher_lmax_rebuilds_a_closer_face():
    gaps = [
        gaps_mm(rebuild(FIRST, Settings(lmax=n)).vertices, FIRST.xyz).mean() for n in (8, 30, 150)
    ]
    assert gaps[0] > 1.5 * gaps[1] > 1.5 * gaps[2]


def test_a_ball_comes_back_as_a_cap_of_its_radius_in_mm():
    vertices = to_mesh(analyse(np.full(grid(8).shape, 12.5)), THESIS).vertices
    centre = np.linalg.lstsq(np.c_[2 * vertices, np.ones(len(vertices))], (vertices**2).sum(1))[0][
        :3
    ]
    assert_allclose(np.linalg.norm(vertices - centre, axis=1), 125)


@pytest.mark.parametrize("settings", [THESIS, TUNED], ids=["thesis", "tuned"])
def test_meshes_correspond_so_the_mesh_of_a_mean_is_the_mean_of_the_meshes(settings):
    rows = np.array([encode(scan, settings) for scan in (FIRST, OTHER)])
    one, two, mean = (to_mesh(row, settings) for row in (*rows, rows.mean(axis=0)))
    assert_array_equal(one.faces, two.faces)
    assert_allclose(mean.vertices, (one.vertices + two.vertices) / 2, atol=1e-9)
    assert np.linalg.norm(one.vertices[one.vertices[:, 2].argmax()]) < 10


def test_coefficients_and_settings_must_belong_together():
    thesis, tuned = encode(FIRST, Settings(lmax=20, mapping="partial")), encode(FIRST)
    assert len(to_mesh(thesis, Settings(mapping="partial")).faces)
    for coefficients, settings, cause in [
        (thesis, None, "other preset"),
        (tuned, THESIS, "other preset"),
        (thesis, Settings(lmax=10), "reach degree 20"),
        (np.full(4, np.nan), THESIS, "not finite"),
        (np.ones(5), THESIS, "must number"),
        (np.ones((4, 4)), THESIS, "one row"),
    ]:
        with pytest.raises(InputError, match=cause):
            to_mesh(coefficients, settings)


@pytest.mark.parametrize("name", ["face.ply", "face.OBJ", "face.stl", "face.glb"])
def test_the_command_writes_each_format_and_replaces_only_its_own(tmp_path, name):
    np.save(scan := tmp_path / "cm.npy", FIRST.xyz / 10)
    command = [
        "rebuild",
        str(scan),
        "--preset",
        "thesis",
        "--lmax",
        "99",
        "--out",
        str(tmp_path / name),
    ]
    assert main(command) == main(command) == 0
    mesh = trimesh.load_mesh(tmp_path / name)
    assert np.median(gaps_mm(10 * mesh.vertices, FIRST.xyz)) < 0.6
    mesh.export(tmp_path / name)
    theirs = (tmp_path / name).read_bytes()
    assert main(command) == 2 and (tmp_path / name).read_bytes() == theirs


def test_a_depth_image_is_unprojected():
    scan = Scan.from_depth(
        np.array([[2000, 65535, 0], [0, 0, 1000]], np.uint16), 500, 250, 1, 0, 0.5
    )
    assert_allclose(scan.xyz[np.isfinite(scan.xyz[..., 2])], [[-2, 0, 1000], [1, 2, 500]])
    assert Scan.from_depth(np.full((2, 2), 40_000, np.uint16), 9, 9, 0, 0, 2).xyz[0, 0, 2] == 80_000


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Scan.from_depth(np.ones((4, 4, 3)), 9, 9, 0, 0), "shape .rows, cols."),
        (lambda: Scan.from_depth(np.ones((400, 400)), 3.6, 3.6, 0, 0), "in pixels"),
        (lambda: Scan.from_depth(-np.ones((4, 4)), 9, 9, 0, 0), "negative"),
        (lambda: Scan.from_points(np.ones((3, 200))), "shape"),
        (lambda: Scan.from_points(np.ones((4, 3)), [[0, 1, 4]]), "not there"),
        (lambda: Scan.from_points(np.ones((4, 3)), [[0, 1, 2, 3]]), "triangles must"),
        (lambda: encode(Scan.from_points(np.eye(3))), "too few"),
        (lambda: encode(np.ones((4, 4, 3))), "expected a Scan"),
    ],
)
def test_arrays_that_are_no_scan_are_refused(make, cause):
    with pytest.raises(InputError, match=cause):
        make()


@pytest.mark.parametrize("settings", [THESIS, TUNED], ids=["thesis", "tuned"])
def test_a_meshs_face_is_looked_for_once_and_not_by_its_reader(tmp_path, monkeypatch, settings):
    model, calls, find = load_model(), [], fitted.find_face
    head = model.vertices(np.zeros(len(model.identity)), np.zeros(len(model.expression)))
    trimesh.Trimesh(head, model.triangles, process=False).export(tmp_path / "head.ply")
    monkeypatch.setattr(fitted, "find_face", lambda *given: calls.append(1) or find(*given))
    scan = shface.read_scan(tmp_path / "head.ply")
    assert scan.xyz.shape == head.shape and not calls
    coefficients = encode(scan, settings)
    assert len(calls) == 1
    for same in (shface.front_view(scan), Scan.from_points(head)):
        assert np.linalg.norm(encode(same, settings).values - coefficients.values) < 0.05
