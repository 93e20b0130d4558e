"""Each range-image reader gives known points, and refuses a bad file by name and cause."""

import gzip
import io
import json
import os
import pickle
import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from shface import InputError, Scan, read_scan
from shface.io import frgc, limits
from tests.savers import (
    abs_bytes,
    bnt_bytes,
    lm3_text,
    save_abs,
    save_depth,
    save_rap3df,
    small_grid,
)

GRID = small_grid()
ABS, BNT = abs_bytes(GRID), bnt_bytes(GRID)
CAMERA = {"fx": 500, "fy": 250, "cx": 1, "cy": 0}


def npy_bytes(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def image_bytes(array, kind="PNG"):
    stream = io.BytesIO()
    Image.fromarray(array).save(stream, kind)
    return stream.getvalue()


DEPTH = image_bytes(np.random.default_rng(0).integers(500, 900, (30, 30), np.uint16))


def test_abs_written_by_hand(tmp_path):
    (path := tmp_path / "a.abs").write_text(
        "2 rows\n2 columns\npixels (flag X Y Z):\n"
        "1 0 1 1\n1.5 -999999 3 4\n-.5 -999999 6e1 7\n-1000.25 -999999 +8 -999999\n"
    )
    gap = [np.nan] * 3
    assert_array_equal(read_scan(path).xyz, [[[1.5, -0.5, -1000.25], gap], [[3, 60, 8], gap]])


@pytest.mark.parametrize(
    "name, content",
    [
        ("a.abs", ABS),
        ("Zoë's scan.ABS.GZ", gzip.compress(ABS)),
        ("unpacked by a browser.abs.gz", ABS),
        ("two members.abs.gz", gzip.compress(ABS[:99]) + gzip.compress(ABS[99:])),
        ("bom.abs", b"\xef\xbb\xbf" + ABS),
        ("no last newline.abs", abs_bytes(GRID, "%.3f", "\n").strip()),
        ("exponents.abs", abs_bytes(GRID, "%.18e")),
        ("a.bnt", BNT),
        ("a.npy", npy_bytes(GRID)),
        ("float32.NPY", npy_bytes(GRID.astype(np.float32))),
        ("fortran big-endian.npy", npy_bytes(np.asfortranarray(GRID.astype(">f8")))),
        ("gaps as zeros.npy", npy_bytes(np.nan_to_num(GRID))),
        ("gaps as in FRGC.npy", npy_bytes(np.nan_to_num(GRID, nan=-999999))),
        ("gaps as infinity.npy", npy_bytes(np.nan_to_num(GRID, nan=np.inf))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_same_points_however_they_were_saved(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert_array_equal(read_scan(tmp_path / name).xyz, GRID)


@pytest.mark.parametrize("chunk_bytes", [1, 7, 64, 1000])
def test_abs_numbers_survive_being_cut_between_chunks(tmp_path, monkeypatch, chunk_bytes):
    monkeypatch.setattr(frgc, "CHUNK_BYTES", chunk_bytes)
    xyz = small_grid(9, 11)
    assert_array_equal(read_scan(save_abs(tmp_path / "a.abs.gz", xyz)).xyz, xyz)


def test_written_abs_is_what_numpy_reads():
    xyz = np.random.default_rng(1).normal(0, 300, (6, 7, 3))
    xyz[1:3], xyz[4, :3] = np.nan, -0.0004
    lines = gzip.decompress(frgc.to_abs_gz(Scan(xyz))).decode().splitlines()
    assert lines[:3] == ["6 rows", "7 columns", "pixels (flag X Y Z):"]
    flags, *planes = np.loadtxt(lines[3:]).reshape(4, 6, 7)
    assert_array_equal(flags, np.isfinite(xyz[..., 0]))
    assert_allclose(np.dstack(planes), np.nan_to_num(xyz, nan=-999999), rtol=0, atol=0.0005)


def test_rap3df_depths_follow_the_two_ranges(tmp_path):
    byte = np.zeros((149, 119))
    byte[74, 59], byte[0, 0], byte[148, 118] = 127, 128, 1
    xyz = read_scan(save_rap3df(tmp_path / "a.data", byte)).xyz
    assert np.isfinite(xyz).sum() == 9
    assert_allclose(xyz[74, 59], [0, 0, -1022])
    assert_allclose(xyz[0, 0], [-59 * 1028 / 365, 74 * 1028 / 365, -1028])
    assert_allclose(xyz[148, 118], [59 * 518 / 365, -74 * 518 / 365, -518])


def test_lm3_is_read_by_label_and_dropped_when_incomplete(tmp_path):
    (path := tmp_path / "a.BNT").write_bytes(BNT)
    labels = ["Chin middle", "Nose tip", "Outer right eye corner", "Outer left eye corner"]
    points = np.arange(12.0).reshape(4, 3)
    (tmp_path / "a.LM3").write_text(lm3_text(points, labels))
    assert_array_equal(read_scan(path).landmarks, points[::-1])
    (tmp_path / "a.LM3").write_text(lm3_text(points[:3], labels))
    assert read_scan(path).landmarks is None
    (tmp_path / "a.LM3").write_text(lm3_text(points[:, :2], labels))
    with pytest.raises(InputError, match=r"a\.LM3.*x y z"):
        read_scan(path)


@pytest.mark.parametrize(
    "step_mm, camera, option",
    [
        (1, CAMERA, None),
        (1, {"fx": 500, "fy": 250, "ppx": 1, "ppy": 0, "width": 3, "height": 2}, None),
        (1, {"intrinsic_matrix": [500, 0, 0, 0, 250, 0, 1, 0, 1]}, None),
        (0.25, CAMERA | {"depth_scale": 0.00025}, None),
        (0.2, CAMERA | {"depth_scale": 5000}, None),
        (0.1, CAMERA | {"depth_scale": 0.1}, None),
        (1, CAMERA | {"fx": 9999}, "500,250,1,0"),
        (0.5, {}, "500, 250, 1, 0, 0.5"),
    ],
)
def test_depth_image_is_unprojected(tmp_path, step_mm, camera, option):
    steps = np.round(np.array([[1000, 0, 0], [0, 0, 500]]) / step_mm) + [[0, 65535, 0], [0, 0, 0]]
    xyz = read_scan(save_depth(tmp_path / "a.png", steps, **camera), intrinsics=option).xyz
    assert_allclose(xyz[np.isfinite(xyz[..., 2])], [[-2, 0, 1000], [1, 2, 500]])


def test_one_intrinsics_file_serves_a_data_set(tmp_path):
    (tmp_path / "ada").mkdir()
    (tmp_path / "intrinsics.json").write_text(json.dumps(CAMERA), encoding="utf-8-sig")
    path = save_depth(tmp_path / "ada" / "a.png", np.full((2, 2), 1000))
    assert_allclose(read_scan(path).xyz[1, 0], [-2, 4, 1000])


@pytest.mark.parametrize(
    "camera, option, cause",
    [
        ({}, None, "`intrinsics` FX,FY,CX,CY"),
        ({}, "500,500", "expected the numbers"),
        ({}, "nan,500,1,1", "focal lengths in pixels"),
        ({"fx": 500}, None, "expected JSON"),
        (CAMERA | {"depth_scale": 0}, None, "expected JSON"),
        (CAMERA | {"fx": -500}, None, "focal lengths in pixels"),
        (CAMERA | {"width": 640, "height": 480}, None, "for 640 by 480 pixels"),
    ],
)
def test_bad_intrinsics_are_refused(tmp_path, camera, option, cause):
    with pytest.raises(InputError, match=cause):
        read_scan(save_depth(tmp_path / "a.png", np.ones((2, 3)), **camera), intrinsics=option)


REFUSED = [
    ("empty.abs", b"", "empty"),
    ("a.docx", b"PK", "extensions read are"),
    ("photo.JPG", image_bytes(np.zeros((9, 9, 3), np.uint8), "JPEG"), "photograph"),
    ("photo.png", image_bytes(np.zeros((9, 9, 3), np.uint8)), "photograph"),
    ("photo.npy", npy_bytes(np.zeros((9, 9, 3), np.uint8)), "photograph"),
    ("grey.png", image_bytes(np.zeros((9, 9), np.uint8)), "8-bit"),
    ("cut.png", DEPTH[:-200], "truncated"),
    ("huge.png", DEPTH[:16] + struct.pack(">II", 10**5, 10**5) + DEPTH[24:], "limit"),
    ("cut.abs", ABS[:-50], "truncated"),
    ("cut.abs.gz", gzip.compress(ABS)[:-9], "truncated"),
    ("checksum.abs.gz", gzip.compress(ABS)[:-8] + bytes(8), "corrupt"),
    ("headless.abs", ABS[8:], "header"),
    ("fewer rows.abs", ABS.replace(b"4 rows", b"3 rows"), "header's 3 rows"),
    ("more rows.abs", ABS.replace(b"4 rows", b"5 rows"), "header's 5 rows"),
    ("huge.abs", ABS.replace(b"4 rows", b"999999999 rows"), "limit"),
    ("word.abs", ABS.replace(b"-999999.000000", b"gap"), "not a number"),
    ("commas.abs", ABS.replace(b".", b","), "not a number"),
    ("one long number.abs.gz", gzip.compress(ABS[:50] + b"1" * 10**6), "not a number"),
    ("endless.abs.gz", gzip.compress(ABS + b"0 " * 10**6), "body has more"),
    ("cut.bnt", BNT[:-8], "truncated"),
    ("stub.bnt", BNT[:9], "truncated"),
    ("rows.bnt", b"\x09" + BNT[1:], "disagrees"),
    ("huge.bnt", b"\xff" * 4 + BNT[4:], "limit"),
    ("cut.data", bytes(1000), "truncated"),
    ("infrared.data", b"\x10" * (2 * 149 * 119), "not RAP3DF depth"),
    ("cut.npy", npy_bytes(GRID)[:-8], "truncated"),
    ("long.npy", npy_bytes(GRID).replace(b"(4,", b"(3,"), "disagrees"),
    (
        "huge.npy",
        npy_bytes(GRID).replace(b"(4, 5, 3), }      ", b"(4999999, 5, 3), }"),
        "truncated",
    ),
    ("depth.npy", npy_bytes(GRID[..., 2]), r"shape \(4, 5\)"),
]


@pytest.mark.parametrize("name, content, cause", REFUSED, ids=[case[0] for case in REFUSED])
def test_refusal_names_the_file_and_the_cause(tmp_path, name, content, cause):
    (path := tmp_path / name).write_bytes(content)
    with pytest.raises(InputError) as refusal:
        read_scan(path, intrinsics="500,500,1,1")
    source, _, message = str(refusal.value).partition(": ")
    assert source == str(path)
    assert refusal.match(f": .*{cause}"), message


def test_what_is_not_an_ordinary_file_is_refused_unopened(tmp_path):
    os.mkfifo(tmp_path / "pipe.abs")
    with (tmp_path / "sparse.ply").open("wb") as file:
        file.truncate(limits.MAX_FILE_BYTES + 1)
    for name, cause in [("pipe.abs", "device"), ("sparse.ply", "limit"), ("no.abs", "no such")]:
        with pytest.raises(InputError, match=cause):
            read_scan(tmp_path / name)


def test_the_size_limit_applies_to_unpacked_content(tmp_path):
    spaces = gzip.compress(b" " * 2**24, 1)
    members = limits.MAX_FILE_BYTES // 2**24 + 1
    (path := tmp_path / "a.abs.gz").write_bytes(gzip.compress(ABS) + spaces * members)
    with pytest.raises(InputError, match="over the limit of 512 MiB"):
        read_scan(path)


@pytest.mark.parametrize("save", [pickle.dumps, lambda value: npy_bytes(np.array([value]))])
def test_nothing_is_unpickled(tmp_path, save):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "unpickled"),)

    (path := tmp_path / "a.npy").write_bytes(save(MakesAFolder()))
    with pytest.raises(InputError, match="plain numbers"):
        read_scan(path)
    assert not (tmp_path / "unpickled").exists()
