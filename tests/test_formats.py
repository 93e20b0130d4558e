"""Files as scanners and their tools write them give the points that went in."""

import base64
import json
import struct

import lzf
import numpy as np
import pytest
import tifffile
import trimesh
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from shface import InputError, Scan, load, read_scan
from tests.savers import save_depth, small_grid

BALL = trimesh.creation.icosphere(1)
POINTS, CORNERS = (BALL.vertices * 800).round() / 8, BALL.faces
XYZ = "property float x\nproperty float y\nproperty float z\n"
DEPTH_MM = 500 + np.arange(20 * 30).reshape(20, 30) / 4
CAMERA = {"fx": 500, "fy": 250, "cx": 15, "cy": 10}


def lines(rows, before="", after=""):
    return "".join(f"{before}{' '.join(map(str, row))}{after}\n" for row in rows.tolist())


def ply(form, header, body):
    return (
        f"ply\nformat {form} 1.0\nelement vertex {len(POINTS)}\n{XYZ}{header}end_header\n".encode()
        + body
    )


FROM_PCL = "element face 0\nelement camera 1\nproperty float view_px\nproperty int viewportx\n"
COLOURS = "".join(f"property uchar {colour}\n" for colour in ("red", "green", "blue"))
FACES = f"element face {len(CORNERS)}\nproperty list uchar int vertex_indices\n"
REALSENSE = ply(
    "ascii", COLOURS + FACES, (lines(POINTS, after=" \n9 9 9 ") + lines(CORNERS, "3 ")).encode()
)
OFF = f"OFF\n{len(POINTS)} {len(CORNERS)} 0\n{lines(POINTS)}{lines(CORNERS, '3 ')}"
MESHES = {
    "realsense.ply": REALSENSE,
    "windows.ply": b"\xef\xbb\xbf" + REALSENSE.replace(b"\n", b"\r\n"),
    "old mac.ply": REALSENSE.replace(b"\n", b"\r"),
    "blank lines.ply": ply("ascii", FACES, f"\n{lines(POINTS)}\n{lines(CORNERS, '3 ')}".encode()),
    "savetxt.ply": ply("ascii", FACES, (lines(POINTS) + lines(1.0 * CORNERS, "3.0 ")).encode()),
    "a.off": OFF.encode(),
    "modelnet.OFF": OFF.replace("OFF\n", "OFF").encode(),
    "colours.off": f"# a ball\nCOFF\n\n{len(POINTS)} {len(CORNERS)} 0\n".encode()
    + (lines(POINTS, after=" 9 9 9 255") + lines(CORNERS, "3 ", " 1 1 1")).encode(),
}


def pcd(points, form, height=1):
    """With PCL's padding between the coordinates and the colour."""
    count = len(points)
    header = (
        "# .PCD v0.7 - Point Cloud Data file format\nVERSION 0.7\nFIELDS x y z _ rgb\n"
        "SIZE 4 4 4 1 4\nTYPE F F F U F\nCOUNT 1 1 1 4 1\n"
        f"WIDTH {count // height}\nHEIGHT {height}\n"
        f"VIEWPOINT 0 0 0 1 0 0 0\nPOINTS {count}\nDATA {form}\n"
    ).encode()
    rows = np.c_[points, np.zeros((count, 2))].astype("<f4")
    if form == "ascii":
        return header + lines(points, after="\t0 0 0 0 4.2108e+06 ").encode()
    if form == "binary":
        return header + rows.tobytes() + bytes(99)  # PCL fills up the last page
    packed = lzf.compress(rows.T.tobytes())
    return header + struct.pack("<II", len(packed), rows.nbytes) + packed


CLOUDS = {
    "pcl.ply": ply("binary_little_endian", FROM_PCL, POINTS.astype("<f4").tobytes() + bytes(8)),
    "pcl text.ply": ply("ascii", FROM_PCL, (lines(POINTS) + "0 640\n").encode()),
    "old mac.pcd": pcd(POINTS, "ascii").replace(b"\n", b"\r"),
    "points.off": f"OFF\n{len(POINTS)} 0 0\n{lines(POINTS)}".encode(),
    **{f"{form}.pcd": pcd(POINTS, form) for form in ("ascii", "binary", "binary_compressed")},
}


@pytest.mark.parametrize("name", MESHES | CLOUDS)
def test_points_and_triangles_come_back_and_a_cut_file_does_not(tmp_path, name):
    (path := tmp_path / name).write_bytes(content := (MESHES | CLOUDS)[name])
    scan = read_scan(path)
    assert_array_equal(scan.xyz, POINTS)
    assert_array_equal(scan.triangles, CORNERS if name in MESHES else None)
    path.write_bytes(content[:-150])
    with pytest.raises(InputError, match="truncated"):
        read_scan(path)


@pytest.mark.parametrize("form", ["ascii", "binary", "binary_compressed"])
def test_an_organised_pcd_is_a_range_image(tmp_path, form):
    (path := tmp_path / "a.pcd").write_bytes(pcd(small_grid().reshape(-1, 3), form, height=4))
    assert_array_equal(read_scan(path).xyz, small_grid())
    path.write_bytes(path.read_bytes().replace(b"POINTS 20", b"POINTS 99999999999"))
    with pytest.raises(InputError, match="limit"):
        read_scan(path)


def quantised(kind, normalised):
    """A glTF tree and its buffer, with positions from 0 to the type's largest number."""
    top = np.iinfo(kind).max
    positions = np.c_[(POINTS + 100) / 200 * top, np.zeros(len(POINTS))].round().astype(kind)
    points, corners = positions.tobytes(), CORNERS.astype("<u4").tobytes()
    component = {"<u2": 5123, "<i2": 5122}[kind]
    tree = {
        "asset": {"version": "2.0"},
        "extensionsRequired": ["KHR_mesh_quantization"],
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0, "translation": [-100] * 3, "scale": [200 / (normalised or top)] * 3}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1}]}],
        "buffers": [{"byteLength": len(points + corners)}],
        "bufferViews": [
            {"buffer": 0, "byteLength": len(points), "byteStride": 8},
            {"buffer": 0, "byteOffset": len(points), "byteLength": len(corners)},
        ],
        "accessors": [
            {"bufferView": 0, "componentType": component, "count": len(POINTS), "type": "VEC3"}
            | {"normalized": normalised},
            {"bufferView": 1, "componentType": 5125, "count": CORNERS.size, "type": "SCALAR"},
        ],
    }
    return tree, points + corners


@pytest.mark.parametrize("kind, normalised", [("<u2", True), ("<i2", True), ("<u2", False)])
@pytest.mark.parametrize("form", ["glb", "beside", "inline"])
def test_gltf_in_each_form_and_quantised(tmp_path, kind, normalised, form):
    tree, buffer = quantised(kind, normalised)
    if form == "glb":
        text = json.dumps(tree).encode().ljust(2000)
        body = struct.pack("<I4s", len(text), b"JSON") + text
        body += struct.pack("<I4s", len(buffer), b"BIN") + buffer
        (path := tmp_path / "a.glb").write_bytes(
            struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body
        )
    else:
        (tmp_path / "my scan.bin").write_bytes(buffer)
        inline = f"data:application/octet-stream;base64,{base64.b64encode(buffer).decode()}"
        tree["buffers"][0]["uri"] = inline if form == "inline" else "my%20scan.bin"
        (path := tmp_path / "a.gltf").write_text(json.dumps(tree))
    scan = read_scan(path)
    assert_allclose(scan.xyz, POINTS, atol=0.01)
    assert_array_equal(scan.triangles, CORNERS)


def test_a_gltf_opens_only_its_own_buffers_and_changes_with_them(tmp_path):
    tree, buffer = quantised("<u2", True)
    (path := tmp_path / "ada" / "a.gltf").parent.mkdir()
    (tmp_path / "a.bin").write_bytes(buffer)
    for uri, cause in [
        ("../a.bin", "outside"),
        (str(tmp_path / "a.bin"), "outside"),
        ("a.bin", "a.bin: no such"),
    ]:
        tree["buffers"][0]["uri"] = uri
        path.write_text(json.dumps(tree))
        with pytest.raises(InputError, match=cause):
            read_scan(path)
    digests = set()
    for content in (buffer, buffer[::-1]):
        (path.parent / "a.bin").write_bytes(content)
        digests.add(load(tmp_path).records[0].digest())
    assert len(digests) == 2


def by_pillow(**options):
    return lambda path, depth: Image.fromarray(depth).save(path, **options)


@pytest.mark.parametrize(
    "name, kind, per_mm, save",
    [
        ("a.tif", "<u2", 4, by_pillow()),
        ("lzw.TIFF", "<u2", 4, by_pillow(compression="tiff_lzw")),
        ("big-endian.tif", ">u2", 4, tifffile.imwrite),
        ("metres.tiff", "<f4", 0.001, by_pillow(compression="tiff_adobe_deflate")),
        ("lzw metres.tiff", "<f4", 0.001, by_pillow(compression="tiff_lzw", tiffinfo={317: 3})),
        ("double.tif", "<f8", 1, tifffile.imwrite),
        ("steps.npy", "<u2", 4, np.save),
        ("steps as floats.npy", "<f4", 4, np.save),
        ("one channel.npy", "<f4", 0.001, lambda path, depth: np.save(path, depth[..., None])),
    ],
)
def test_a_depth_image_is_in_the_cameras_steps_or_in_its_own_unit(
    tmp_path, name, kind, per_mm, save
):
    save(tmp_path / name, (DEPTH_MM * per_mm).astype(kind))
    (tmp_path / "intrinsic.json").write_text(json.dumps(CAMERA | {"depth_scale": 0.00025}))
    corner_mm = np.array([-15 * 500 / 500, -10 * 500 / 250, 500])
    assert_allclose(read_scan(tmp_path / name).xyz[0, 0], corner_mm * min(per_mm, 1), rtol=1e-6)


@pytest.mark.parametrize(
    "image, cause",
    [
        (np.ones((20, 30), "u1"), "8-bit"),
        (np.ones((20, 30, 3), "u2"), "colour picture"),
        (np.ones((5, 20, 30), "u2"), "5 frames"),
    ],
)
def test_a_tiff_that_is_not_one_depth_image_is_refused(tmp_path, image, cause):
    tifffile.imwrite(tmp_path / "a.tif", image)
    with pytest.raises(InputError, match=cause):
        read_scan(tmp_path / "a.tif", intrinsics="500,500,15,10")


@pytest.mark.parametrize("flat", [np.ravel, np.asarray])
@pytest.mark.parametrize("order", [np.asarray, np.transpose])
def test_the_matrix_of_intrinsics_in_either_order(tmp_path, order, flat):
    matrix = flat(order([[500, 0, 15], [0, 250, 10], [0, 0, 1]])).tolist()
    path = save_depth(tmp_path / "a.png", np.full((20, 30), 500), intrinsic_matrix=matrix)
    assert_allclose(read_scan(path).xyz[0, 0], [-15, -20, 500])


def test_a_vertex_at_the_origin_is_a_gap_only_if_it_is_far_from_its_neighbours():
    assert len(Scan(POINTS - POINTS[0], triangles=CORNERS).triangles) == len(CORNERS)
    gapped = np.r_[[[0, 0, 0]], POINTS[1:] + [0, 0, 900]]
    assert_array_equal(
        Scan(gapped, triangles=CORNERS).triangles, CORNERS[(CORNERS > 0).all(axis=1)]
    )


@pytest.mark.parametrize("name", ["a.off", "a.ply", "flags first.ply"])
def test_text_polygons_of_several_sizes_keep_their_area_and_their_side(tmp_path, name):
    """A house of area 1.5, a square of 1 and a triangle of 0.5. The OFF also has an edge."""
    points = "0 0 1\n1 0 1\n1 1 1\n0.5 2 1\n0 1 1\n2 0 1\n2 1 1\n3 0 1\n"
    faces = ["5 0 1 2 3 4", "3 5 7 6", "4 1 5 6 2"] + ["2 0 1"] * (name == "a.off")
    flags = name.startswith("flags")
    header = (
        "ply\nformat ascii 1.0\nelement vertex 8\n"
        + "".join(f"property float {axis}\n" for axis in "xyz")
        + "element face 3\n"
        + "property uchar flags\n" * flags
        + "property list uchar int vertex_indices\nend_header\n"
    )
    body = points + "".join(f"{'7 ' * flags}{face}\n" for face in faces)
    (tmp_path / name).write_text(("OFF\n8 4 0\n" if name == "a.off" else header) + body)
    scan = read_scan(tmp_path / name)
    a, b, c = scan.xyz[scan.triangles.T]
    areas = np.cross(b - a, c - a)[:, 2] / 2
    assert len(areas) == 6 and areas.min() > 0 and areas.sum() == pytest.approx(3)


@pytest.mark.parametrize("kind", ["ply", "off"])
@pytest.mark.parametrize("is_mesh", [False, True])
def test_a_colour_is_never_read_in_place_of_a_missing_coordinate(tmp_path, kind, is_mesh):
    body = lines(POINTS[:1, 1:], after=" 9 9 9") + lines(POINTS[1:], after=" 9 9 9")
    body = (body + lines(CORNERS, "3 ") * is_mesh).encode()
    off = f"COFF\n{len(POINTS)} {len(CORNERS) * is_mesh} 0\n".encode() + body
    path = tmp_path / f"a.{kind}"
    path.write_bytes(off if kind == "off" else ply("ascii", COLOURS + FACES * is_mesh, body))
    with pytest.raises(InputError, match="truncated"):
        read_scan(path)
