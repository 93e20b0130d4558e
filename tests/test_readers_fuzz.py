"""Whatever a file holds, a reader gives its points or an InputError."""

import gzip
import json
from contextlib import suppress

import numpy as np
import pytest
import tifffile
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal

from shface import InputError, encode, load, read_scan
from shface.io import decimals
from tests.savers import abs_bytes, bnt_bytes, lm3_text, save_depth, save_rap3df, small_grid
from tests.test_formats import pcd

GRID = small_grid()
TOKENS = [
    b"0",
    b"9" * 30,
    b"-",
    b".",
    b"e999",
    b"nan",
    b" ",
    b"\n",
    b"\r",
    b"\x00",
    b'"',
    b",",
    b"[",
]
edits = st.lists(
    st.tuples(
        st.integers(0, 999), st.integers(0, 9), st.binary(max_size=4) | st.sampled_from(TOKENS)
    ),
    min_size=1,
    max_size=3,
)
BALL = trimesh.creation.icosphere(0)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")
    np.save(folder / "a.npy", GRID)
    save_rap3df(folder / "a.data")
    save_depth(folder / "a.png", np.arange(500, 520).reshape(4, 5))
    tifffile.imwrite(folder / "a.tif", np.arange(500.5, 520).reshape(4, 5))
    np.savetxt(folder / "a.xyz", BALL.vertices, "%.3f")
    for kind in ("ply", "obj", "stl", "glb", "off"):
        BALL.export(folder / f"a.{kind}")
    BALL.export(folder / "text.ply", encoding="ascii")
    camera = {"fx": 500, "fy": 500, "cx": 2, "cy": 2, "width": 5, "depth_scale": 0.001}
    for name, content in {
        "a.abs": abs_bytes(GRID),
        "a.abs.gz": gzip.compress(abs_bytes(GRID)),
        "a.bnt": bnt_bytes(GRID),
        "a.pcd": pcd(BALL.vertices, "binary_compressed"),
        "a.lm3": lm3_text(np.ones((4, 3))).encode(),
        "a.json": json.dumps(camera).encode(),
        "a.csv": b'Title\nPath;Subject;order\n"a.abs";007;2\n\na.npy;NA;1\n',
    }.items():
        (folder / name).write_bytes(content)
    return folder


def edited(content, changes):
    for at, length, insert in changes:
        at = at * min(len(content), 1000) // 1000
        content = content[:at] + insert + content[at + length :]
    return content


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "name",
    [
        f"a.{kind}"
        for kind in ["abs", "abs.gz", "npy", "data", "bnt", "lm3", "png", "tif", "json", "csv"]
    ],
)
@given(changes=edits)
def test_a_damaged_file_is_read_or_refused(folder, name, changes):
    whole = (folder / name).read_bytes()
    (folder / name).write_bytes(edited(whole, changes))
    try:
        with suppress(InputError):
            if name == "a.csv":
                assert all(
                    record.subject and record.digest() for record in load(folder / name).records
                )
            else:
                xyz = read_scan(folder / {"a.lm3": "a.bnt", "a.json": "a.png"}.get(name, name)).xyz
                assert_array_equal(np.isfinite(xyz).all(axis=2), ~np.isnan(xyz).all(axis=2))
    finally:
        (folder / name).write_bytes(whole)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "name", ["a.ply", "text.ply", "a.obj", "a.stl", "a.glb", "a.xyz", "a.off", "a.pcd"]
)
@settings(max_examples=20)
@given(changes=edits)
def test_a_damaged_ball_is_refused(folder, name, changes):
    (path := folder / f"damaged {name}").write_bytes(edited((folder / name).read_bytes(), changes))
    with pytest.raises(InputError):
        encode(read_scan(path, units="mm"))


@pytest.mark.parametrize("name", ["a.abs", "a.abs.gz", "a.npy", "a.bnt", "a.png"])
def test_every_cut_is_refused(folder, name):
    whole = (folder / name).read_bytes()
    # Text has no end mark, so a cut within the very last number cannot be seen.
    spare = {"a.abs": 14, "a.png": 4}.get(name, 0)
    for length in range(len(whole) - spare):
        (path := folder / f"cut {length} {name}").write_bytes(whole[:length])
        with pytest.raises(InputError):
            read_scan(path, intrinsics="500,500,2,2")


decimal = st.from_regex(r"-?([0-9]{1,9}|[0-9]{0,9}\.[0-9]{1,9})", fullmatch=True)


@given(st.lists(st.tuples(decimal, st.integers(1, 4), st.sampled_from([" ", "  ", "\r\n", "\t"]))))
def test_decimals_are_exactly_pythons(runs):
    text = "".join((number + gap) * count for number, count, gap in runs)
    assert decimals.parse(text.encode()).tolist() == [float(word) for word in text.split()]


@given(st.text("019.-+e x\n", max_size=30))
def test_decimals_accept_only_what_python_does(text):
    try:
        expected = [float(word) for word in text.split()]
    except ValueError:
        with pytest.raises(InputError):
            decimals.parse(text.encode())
    else:
        assert decimals.parse(text.encode()).tolist() == expected


shapes = st.tuples(st.integers(2, 6), st.integers(2, 6), st.just(3))


@given(xyz=arrays(float, shapes, elements=st.floats(-9e5, 9e5) | st.just(np.nan)))
def test_any_grid_comes_back_whole(folder, xyz):
    xyz[np.isnan(xyz).any(axis=2) | ~xyz.any(axis=2)] = np.nan  # the origin marks a gap too
    for name, content in [("b.abs", abs_bytes(xyz, "%.17g")), ("b.bnt", bnt_bytes(xyz))]:
        (folder / name).write_bytes(content)
        assert_array_equal(read_scan(folder / name).xyz, xyz)
