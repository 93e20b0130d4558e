"""Folders are recognised by their layout, and a record's digest follows its content."""

import json

import numpy as np
import pytest
from PIL import Image

from shface import InputError, load
from tests.savers import bnt_bytes, lm3_text, save_depth, save_rap3df, small_grid

DEPTH = "k1_box_xyz_depth.data"
STRAY = [".DS_Store", "Thumbs.db", "notes.txt", "__MACOSX/ada/._1.ply", ".git/objects/a.npy"]


def make(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(b"x")


def listed(folder, **options):
    dataset = load(folder, **options)
    return dataset.kind, [(r.subject, r.path.removeprefix(f"{folder}/")) for r in dataset.records]


@pytest.mark.parametrize(
    "kind, expected, others",
    [
        (
            "frgc",
            [("02463", "02463d99.abs"), ("02463", "02463d100.ABS.GZ"), ("04201", "04201d7.abs.gz")],
            ["02463d100.ppm", "04201d7.abs", "._02463d99.abs"],
        ),
        (
            "frgc",
            [("02463", "Spring2003range/02463d1.abs"), ("04201", "Spring2003range/04201d1.abs")],
            [],
        ),
        ("frgc", [("02463", "02463/02463d1.abs"), ("04201", "04201/04201d1.abs")], []),
        ("folders", [("ada", "ada/02463d1.abs"), ("bo", "bo/04201d1.abs")], []),
        (
            "rap3df",
            [("A", f"d/A/{DEPTH}"), ("A", f"d/A/tests/0X{DEPTH}"), ("B", f"d/B/{DEPTH}")],
            ["database.csv", "d/A/k1_box_xy_depth.data", "d/A/k1_box_ir.data", "d/A/a.bmp"],
        ),
        (
            "bosphorus",
            [("bs000", f"bs000/bs000_{kind}_0.bnt") for kind in ("N_N", "E_HAPPY", "YR_R10")],
            ["bs000/bs000_N_N_0.lm3"],
        ),
        (
            "folders",
            [
                ("007", "007/scan.ply"),
                ("007", "007/scan 2.OBJ"),
                ("007", "007/scan 10.stl"),
                ("7", "7/day 1/a.npy"),
                ("Zoë B", "Zoë B/a.abs.gz"),
            ],
            ["007/scan 2.mtl", "007/._scan.ply", "7/photo.jpg", "average.ply"],
        ),
    ],
)
def test_layouts(tmp_path, kind, expected, others):
    make(tmp_path, [path for _, path in expected] + others + STRAY)
    assert listed(tmp_path) == (kind, expected)


def test_a_manifest_in_a_folder_decides(tmp_path):
    make(tmp_path, ["1d1.abs", "2d1.abs"])
    (tmp_path / "Manifest.CSV").write_text("path,subject\n2d1.abs,ada\n")
    assert listed(tmp_path) == ("manifest", [("ada", "2d1.abs")])


def test_a_texture_is_no_scan_but_a_lone_picture_is_reported(tmp_path):
    make(tmp_path, ["ada/head.obj", "ada/maps/x", "bo/x", "cy/depth/1.npy", "cy/colour/x"])
    for name in ("ada/skin.png", "ada/maps/bump.png", "bo/depth.png", "cy/colour/1.png"):
        Image.new("L", (4, 4)).save(tmp_path / name)
    save_depth(tmp_path / "ada" / "depth.png", np.ones((4, 4)))
    paths = [path for _, path in listed(tmp_path)[1]]
    assert paths == ["ada/depth.png", "ada/head.obj", "bo/depth.png", "cy/depth/1.npy"]


def test_linked_folders_are_followed_but_not_in_circles(tmp_path):
    make(tmp_path, ["elsewhere/a.ply", "data/ada/a.ply"])
    (tmp_path / "data" / "bo").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "data" / "ada" / "loop").symlink_to(tmp_path / "data")
    assert listed(tmp_path / "data")[1] == [("ada", "ada/a.ply"), ("bo", "bo/a.ply")]


@pytest.mark.parametrize(
    "names, cause",
    [
        (STRAY, "no scans were found"),
        (["a.ply", "b.ply"], "subfolder per person"),
        (["unzipped/ada/a.ply", "unzipped/bo/a.ply"], "only subfolder, unzipped"),
    ],
)
def test_people_are_never_guessed(tmp_path, names, cause):
    make(tmp_path, names)
    with pytest.raises(InputError, match=cause):
        load(tmp_path)


def test_loose_scans_can_be_listed_without_people(tmp_path):
    make(tmp_path, ["a.ply", "b.ply"])
    assert listed(tmp_path, unlabelled=True)[1] == [("", "a.ply"), ("", "b.ply")]


def test_digest_follows_all_that_decides_the_scan(tmp_path):
    (path := tmp_path / "bs1_N_N_0.bnt").write_bytes(bnt_bytes(small_grid()))

    def digest(**options):
        return load(tmp_path, **options).records[0].digest()

    seen = [digest(), digest(units="cm")]
    path = path.rename(tmp_path / "bs2_N_N_0.bnt")
    assert digest() == seen[0]
    path.write_bytes(bnt_bytes(small_grid() + 1))
    seen.append(digest())
    for value in (1, 2):
        path.with_suffix(".lm3").write_text(lm3_text(np.full((4, 3), value)))
        seen.append(digest())
    assert len(set(seen)) == 5


def test_rap3df_as_downloaded(outside_data):
    dataset = load(outside_data / "rap3df")
    assert (dataset.kind, len(dataset), len(set(dataset.subjects))) == ("rap3df", 267, 62)
    assert dataset.records[0].path.endswith(f"{min(dataset.subjects)}/{DEPTH}")


def test_rap3df_v2_is_read_by_its_index_and_infrared_is_no_scan(tmp_path):
    def shot(person, name):
        for kind in ("depth", "ir"):
            save_rap3df(tmp_path / "rap3df_data_02" / person / f"{kind}_bgRm_{name}.data")
        return {"depth_data_with_bg": f"rap3df_data_02/{person}/depth_bgRm_{name}.data"}

    people = {
        "B": {
            "left": [shot("B", "A")],
            "front": [shot("B", "Z"), shot("B", "C")],
            "demography": "x",
        },
        "A": {"burned": [shot("A", "A")], "front": [shot("A", "B")], "up": None},
    }
    index = tmp_path / "rap3df_data_02" / "database.json"
    index.write_text(json.dumps(people | {"_faces": ["B", "A"]}))
    for data in map(load, (tmp_path, index.parent)):
        assert [r.subject + r.path[-6] for r in data.records] == ["AB", "AA", "BZ", "BC", "BA"]
        assert data.column("pose") == ["front", "burned", "front", "front", "left"]
    index.write_text("[]")
    with pytest.raises(InputError, match="not RAP3DF V2's index"):
        load(tmp_path)
    index.unlink()
    assert len(load(index.parent)) == 5


@pytest.mark.parametrize(
    "first, second, roles",
    [
        ("train", "test", ["gallery", "gallery", "probe", "probe"]),
        ("Reference set", "Queries", ["gallery", "gallery", "probe", "probe"]),
        ("session2", "session10", None),
    ],
)
def test_sets_above_the_people_are_not_people(tmp_path, first, second, roles):
    names = [f"{top}/{person}/1.ply" for top in (first, second) for person in ("ada", "bo")]
    make(tmp_path, names)
    assert listed(tmp_path) == ("folders", list(zip(["ada", "bo"] * 2, names, strict=True)))
    data = load(tmp_path)
    assert (data.column("role") if data.has_roles else None) == roles


def test_sets_with_no_people_below_name_nobody_and_one_odd_name_is_a_person(tmp_path):
    make(tmp_path, ["a/train/1.ply", "a/test/1.ply", "b/Val/x/1.ply", "b/Ada/x/1.ply"])
    with pytest.raises(InputError, match="nothing says whose"):
        load(tmp_path / "a")
    assert load(tmp_path / "b").subjects == ["Ada", "Val"]


def test_spellings_of_a_name_are_one_person(tmp_path):
    (tmp_path / "a.csv").write_text(
        "path,subject\n1.ply,Ada L\n2.ply,ADA\xa0l\n3.ply,Adá L", "utf-8"
    )
    with pytest.warns(UserWarning, match="taken for one person"):
        assert load(tmp_path / "a.csv").subjects == ["Ada L", "Ada L", "Adá L"]


@pytest.mark.parametrize("name, advice", [("a.ZIP", "unpack it"), ("a.wrl", "convert it to PLY")])
def test_what_is_not_read_gets_advice_alone_or_in_a_folder(tmp_path, name, advice):
    make(tmp_path, [name])
    for path in (tmp_path, tmp_path / name):
        with pytest.raises(InputError, match=advice):
            load(path, unlabelled=True)
