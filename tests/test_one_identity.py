"""One face gives one identity, whichever way it was saved; and what is no face is refused."""

import io
import re
from functools import cache

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from shface import Gallery, InputError, Scan, find_landmarks, read_scan
from shface.datasets.files import FileRecord
from shface.datasets.simulated import cohort
from shface.facemodel.head import load_model
from shface.geometry.raster import grid_triangles, rasterise
from tests.savers import bnt_bytes, lm3_text, save_depth, seen_by_camera

Z_UP = Rotation.from_euler("x", 90, degrees=True).as_matrix()
FACING_AWAY = np.diag([-1.0, 1, -1])
Y_DOWN = np.diag([1.0, -1, -1])
ASKEW = Rotation.from_rotvec([2, -1, 0.7]).as_matrix()
REAL_NOSES = {"james": [-8.67, -30.66, 38.28], "DemoFace_10K": [15.98, 29.62, 119.73]}


def head(seed):
    """A whole head, with eyeballs, a mouth's inside and shoulders, and its landmarks."""
    model = load_model()
    identity = np.random.default_rng(seed).standard_normal(len(model.identity))
    vertices = model.vertices(identity, np.zeros(len(model.expression)))
    return trimesh.Trimesh(vertices, model.triangles, process=False), vertices[model.landmarks]


def as_scan(mesh, folder):
    mesh.export(folder / "enrolled.ply")
    return read_scan(folder / "enrolled.ply")


@pytest.fixture(scope="module")
def gallery(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gallery")
    with Gallery(folder / "people.db", create=True) as gallery:
        for seed in range(3):
            gallery.enroll(as_scan(head(seed)[0], folder), f"head {seed}")
        for record in {r.subject: r for r in reversed(cohort(3).records)}.values():
            gallery.enroll(record, record.subject)
        yield gallery


def moved(mesh, matrix):
    return trimesh.Trimesh(
        mesh.vertices @ matrix.T + matrix @ [90, -40, 700], mesh.faces, process=False
    )


def obj_with_materials(mesh):
    """As Windows tools save it, with texture seams and a material file that is not there."""
    lines = [
        "\ufeffv {} {} {}".format(*mesh.vertices[0]),
        "mtllib not here.mtl",
        "vt 0 0",
        "vt 1 1",
    ]
    lines += ["  v\t{} {} {}".format(*vertex) for vertex in mesh.vertices[1:]]
    for part, faces in enumerate(np.array_split(mesh.faces + 1, 3)):
        lines += [f"g part{part}", f"usemtl skin{part}"]
        lines += [f"f {a}/{part % 2 + 1} {b}/1 {c}/2" for a, b, c in faces]
    return "\r\n".join(lines).encode()


def obj_counting_back(mesh):
    corners = ["v {} {} {} # a corner\r".format(*point) for point in mesh.vertices]
    lines = [f"{corners[a]}{corners[b]}{corners[c]}f -3 -2 -1\r" for a, b, c in mesh.faces]
    return "".join(lines).replace(".", ",").encode()


def glb_in_parts(mesh):
    """Each half lies elsewhere, and its node's matrix brings it back."""
    scene = trimesh.Scene()
    for part, faces in enumerate(np.array_split(mesh.faces, 2)):
        half = trimesh.Trimesh(mesh.vertices + part, faces, process=False)
        scene.add_geometry(half, transform=trimesh.transformations.translation_matrix([-part] * 3))
    return scene.export(file_type="glb")


def text(points, header="", **options):
    np.savetxt(stream := io.BytesIO(), points, "%.6f", header=header, comments="", **options)
    return stream.getvalue()


def npy(array):
    np.save(stream := io.BytesIO(), array)
    return stream.getvalue()


def with_a_floor_and_a_spike(mesh):
    floor = trimesh.creation.box([5000, 1, 5000]).apply_translation(mesh.bounds[0] - [0, 900, 0])
    mesh.vertices[mesh.vertices[:, 1].argmin()] = 1e7
    return trimesh.util.concatenate([mesh, floor]).export(file_type="ply")


def hollow(mesh):
    """For printing: a second wall, which faces inwards, lies 3 mm under the skin."""
    inner = trimesh.Trimesh(
        mesh.vertices - 3 * mesh.vertex_normals, mesh.faces[:, ::-1], process=False
    )
    return trimesh.util.concatenate([inner, mesh]).export(file_type="stl")


FORMS = {
    "hollow.stl": (Z_UP, hollow),
    "metres.off": (Y_DOWN / 1000, lambda mesh: mesh.export(file_type="off").encode()),
    "metres, z up.GLB": (Z_UP / 1000, glb_in_parts),
    "cm, facing away.stl": (FACING_AWAY / 10, lambda mesh: mesh.export(file_type="stl")),
    "text.stl": (
        Z_UP,
        lambda mesh: mesh.export(file_type="stl_ascii").replace("\n", "\r").encode(),
    ),
    "y down.ply": (Y_DOWN, lambda mesh: mesh.export(file_type="ply", encoding="ascii")),
    "on a floor.ply": (np.eye(3), with_a_floor_and_a_spike),
    "séance 1.OBJ": (ASKEW, obj_with_materials),
    "counting back.obj": (Z_UP, obj_counting_back),
    "points.ply": (Y_DOWN / 1000, lambda m: trimesh.PointCloud(m.vertices).export(file_type="ply")),
    "points.npy": (
        ASKEW / 10,
        lambda mesh: npy(trimesh.sample.sample_surface(mesh, 200_000, seed=0)[0]),
    ),
    "normals.xyz": (Z_UP, lambda mesh: text(np.c_[mesh.vertices, -mesh.vertices], "//X Y Z")),
    "commas.xyz": (Z_UP, lambda mesh: text(mesh.vertices, "x,y,z", delimiter=", ", newline="\r\n")),
    "decimal commas.xyz": (Z_UP, lambda mesh: text(mesh.vertices, "12").replace(b".", b",")),
}


def saved(mesh, form, folder):
    matrix, content = FORMS[form]
    (folder / form).write_bytes(content(moved(mesh, matrix)))
    return folder / form


@pytest.mark.parametrize("form", FORMS)
def test_a_head_however_it_was_saved(gallery, tmp_path, form):
    assert gallery.identify(read_scan(saved(head(1)[0], form, tmp_path))).match == "head 1"


def test_a_mesh_keeps_its_frame_and_unit_and_is_not_mirrored(tmp_path):
    mesh, landmarks = head(2)
    matrix = Z_UP / 1000
    found = find_landmarks(read_scan(saved(mesh, "metres, z up.GLB", tmp_path)))
    assert_allclose(found, (landmarks + [90, -40, 700]) @ matrix.T, rtol=0, atol=0.008)


def test_pixel_landmarks_on_a_mesh_are_refused(tmp_path):
    head(1)[0].export(tmp_path / "a.ply")
    with pytest.raises(InputError, match="no pixels"):
        FileRecord(str(tmp_path / "a.ply"), "a", landmarks=((9, 9),) * 4).load()


@pytest.mark.parametrize("mm_per_unit", [0.004, 0.4, 0.6, 1.6, 3.3, 60, 400])
def test_an_arbitrary_scale_is_named_as_the_cause_and_can_be_given(gallery, mm_per_unit):
    mesh = head(1)[0]
    scan = Scan(mesh.vertices / mm_per_unit, triangles=mesh.faces)
    with pytest.raises(InputError, match="scale is the likely cause") as refusal:
        gallery.identify(scan)
    guess = float(re.search(r"roughly (\S+) mm", str(refusal.value))[1])
    assert guess == pytest.approx(mm_per_unit, rel=0.25)
    assert gallery.identify(scan, units=mm_per_unit).match == "head 1"


@cache
def depth_mm(focal=400, shape=(240, 320), wall_mm=1500):
    mesh, landmarks = head(1)
    points = (mesh.vertices - landmarks[2]) @ Y_DOWN + [0, 0, 500]
    return np.nan_to_num(seen_by_camera(points, mesh.faces, focal, shape), nan=wall_mm)


@pytest.mark.parametrize("wall_mm", [0, 1500])
@pytest.mark.parametrize(
    "per_mm, camera, cause",
    [
        (4, (400, 400, 160, 120), "depth step is probably wrong"),
        (10, (400, 400, 160, 120), "depth step is probably wrong"),
        (2, (400, 400, 160, 120), "depth step is probably wrong"),
        (1, (1500, 1500, 600, 450), "colour camera"),
        (1, (1900, 1900, 480, 360), "colour camera"),
        (1, (640, 640, 160, 120), "colour camera"),
        (0.001, (1500, 1500, 600, 450), "colour camera"),
        (1, (250, 250, 160, 120), "colour camera"),
    ],
)
def test_a_wrong_camera_is_named_as_the_cause(gallery, per_mm, camera, cause, wall_mm):
    with pytest.raises(InputError, match=cause):
        gallery.identify(Scan.from_depth(depth_mm(wall_mm=wall_mm) * per_mm, *camera))


@pytest.mark.parametrize("per_mm", [1, 0.1, 0.001])
def test_a_cropped_depth_image_in_any_unit(gallery, per_mm):
    scan = Scan.from_depth(depth_mm()[:, 90:] * per_mm, 400, 400, 70, 120)
    assert gallery.identify(scan).match == "head 1"


def test_a_cameras_mesh_with_its_gaps_at_the_origin(gallery):
    depth = depth_mm(wall_mm=0) * (np.random.default_rng(0).random((240, 320)) > 0.03)
    points = np.nan_to_num(Scan.from_depth(depth / 1000, 400, 400, 160, 120).xyz).reshape(-1, 3)
    scan = Scan(points, triangles=grid_triangles(np.ones(depth.shape, bool)))
    assert gallery.identify(scan).match == "head 1"


def test_inches_need_the_option(gallery, tmp_path):
    moved(head(1)[0], np.eye(3) / 25.4).export(path := tmp_path / "inches.ply")
    with pytest.raises(InputError, match="`units`"):
        gallery.identify(read_scan(path))
    assert gallery.identify(read_scan(path, units="in")).match == "head 1"
    assert gallery.identify(read_scan(path, units="in"), units="in").match == "head 1"


@pytest.mark.parametrize(
    "change",
    [
        lambda xyz: xyz / 10,
        lambda xyz: xyz @ Y_DOWN / 1000,
        lambda xyz: xyz @ Z_UP.T,
        lambda xyz: xyz @ FACING_AWAY,
        lambda xyz: xyz[::2, ::2],
        lambda xyz: xyz[::-1].swapaxes(0, 1),
        lambda xyz: np.nan_to_num(xyz).astype(np.float32),
    ],
)
def test_an_array_however_it_was_saved(gallery, change):
    record = cohort(3).records[-1]
    assert gallery.identify(Scan(change(record.load().xyz))).match == record.subject


def test_a_bosphorus_file(gallery, tmp_path):
    record = cohort(3).records[-1]
    (tmp_path / "a.bnt").write_bytes(bnt_bytes(record.load().xyz[::2, ::2]))
    (tmp_path / "a.lm3").write_text(lm3_text(record.true_landmarks()))
    assert gallery.identify(read_scan(tmp_path / "a.bnt")).match == record.subject


def test_a_depth_image_with_a_wall_behind(gallery, tmp_path):
    mesh, landmarks = head(1)
    points = (mesh.vertices - landmarks[2]) @ Y_DOWN + [0, 0, 500]
    steps = np.nan_to_num(seen_by_camera(points, mesh.faces, 600, (480, 640)), nan=1500).round()
    path = save_depth(tmp_path / "a.png", steps, fx=600, fy=600, cx=320, cy=240)
    assert gallery.identify(read_scan(path)).match == "head 1"


@pytest.mark.parametrize("name", REAL_NOSES)
def test_the_real_meshes(outside_data, tmp_path, name):
    with Gallery(tmp_path / "people.db", create=True) as gallery:
        for each in REAL_NOSES:
            gallery.enroll(read_scan(outside_data / "meshes" / f"{each}.obj"), each)
        mesh = trimesh.load_mesh(path := outside_data / "meshes" / f"{name}.obj")
        assert np.linalg.norm(find_landmarks(read_scan(path))[2] - REAL_NOSES[name]) < 5
        matches = {f: gallery.identify(read_scan(saved(mesh, f, tmp_path))).match for f in FORMS}
    assert matches == dict.fromkeys(FORMS, name)


@pytest.mark.parametrize(
    "form",
    [
        "metres, z up.GLB",
        "cm, facing away.stl",
        "text.stl",
        "y down.ply",
        "points.ply",
        "séance 1.OBJ",
    ],
)
def test_a_truncated_mesh_is_refused(tmp_path, form):
    content = (path := saved(head(1)[0], form, tmp_path)).read_bytes()
    path.write_bytes(content[: len(content) * 2 // 3].rstrip())
    with pytest.raises(InputError, match="truncated"):
        read_scan(path)


@pytest.mark.parametrize(
    "header, cause",
    [(b"element vertex 99999999999", "limit"), (b"element vertex 13", "truncated|disagrees")],
)
@pytest.mark.parametrize("encoding", ["ascii", "binary"])
def test_a_false_header_is_refused(tmp_path, header, cause, encoding):
    content = trimesh.creation.icosphere(0).export(file_type="ply", encoding=encoding)
    (tmp_path / "a.ply").write_bytes(content.replace(b"element vertex 12", header))
    with pytest.raises(InputError, match=cause):
        read_scan(tmp_path / "a.ply")


@pytest.mark.parametrize(
    "mesh",
    [trimesh.creation.icosphere(4, 90), trimesh.creation.box([500, 500, 5])],
    ids=["ball", "wall"],
)
def test_a_ball_or_a_wall_is_refused(gallery, tmp_path, mesh):
    with pytest.raises(InputError, match="no face"):
        gallery.identify(as_scan(mesh, tmp_path))
    x, y, z = mesh.vertices.T
    depth = rasterise(x + 150, 150 - y, z.copy(), mesh.faces, (300, 300))
    with pytest.raises(InputError, match="no face"):
        gallery.identify(Scan(np.dstack([*np.meshgrid(np.arange(300), -np.arange(300)), depth])))
