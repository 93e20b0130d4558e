"""Each kind of file and each command on one scan, at the usual size and at ten times that."""

import json
import shutil
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
import trimesh
from PIL import Image
from pypcd4 import Encoding, PointCloud
from scipy import ndimage
from trimesh.exchange.gltf import export_gltf

import shface
from benchmarks.targets import SEED
from benchmarks.timing import ROOT, duration, run, side_by_side
from shface.datasets.scanner import LASER
from shface.datasets.simulated import cohort
from shface.geometry.raster import grid_triangles

COLUMNS = ("work", "Python", "Python × 10", "command", "command × 10")
OLD_GALLERY = ROOT / "tests" / "fixtures" / "gallery_v1"
USUAL_GALLERY_SCANS = 300


def measure(scratch: Path) -> Iterator[tuple[str, ...]]:
    seconds = defaultdict(list)
    for times, rounds in ((1, 4), (10, 2)):
        (folder := scratch / str(times)).mkdir()
        for name, given, in_python, command in _works(folder, times):
            seconds[name].append(side_by_side([given] * rounds, in_python, command))
    for name, pairs in seconds.items():
        yield name, *map(duration, np.ravel(pairs, order="F"))


def _works(folder: Path, times: int) -> Iterator[tuple[str, Path, Callable, Callable]]:
    """A name, a file, and the same work on that file in Python and as a command."""
    read, files = shface.read_scan, _files(folder, times)
    image, other, probe = files["PNG"], files["TIFF"], OLD_GALLERY / "known.abs.gz"
    mesh, page, copy = folder / "rebuilt.ply", folder / "page.html", folder / "migrated.db"

    def command(name: str, *rest: object) -> Callable[[Path], object]:
        return lambda path: run("shface", name, path, *rest, cache=folder / "cache")

    def rebuild(preset: str, path: Path) -> None:
        shface.rebuild(read(path), shface.Settings.preset(preset)).export(folder / "own.ply")

    def migrate(path: Path) -> None:
        with shface.Gallery(shutil.copyfile(path, copy)) as gallery:
            gallery.identify(read(probe))

    for kind, path in files.items():
        work = f"landmarks, from {kind}"
        yield work, path, lambda path: shface.find_landmarks(read(path)), command("landmarks")
    for preset in ("thesis", "tuned"):
        options = "--preset", preset, "--out", mesh
        yield f"rebuild, {preset}", image, partial(rebuild, preset), command("rebuild", *options)
    yield (
        "inspect",
        image,
        lambda path: shface.inspect(read(path), page),
        command("inspect", "--out", page),
    )
    yield (
        "compare",
        image,
        lambda path: shface.compare(read(path), read(other)),
        command("compare", other),
    )
    old, identify = _old_gallery(folder, USUAL_GALLERY_SCANS * times), command("identify", probe)
    yield "migrating a gallery", old, migrate, lambda path: identify(shutil.copyfile(path, copy))


def _files(folder: Path, times: int) -> dict[str, Path]:
    """One simulated scan, with so many times its points, in each format."""
    usual, zoom = cohort(1, SEED).records[0].load().xyz, np.sqrt(times)
    xyz = ndimage.zoom(usual * [1, -1, -1], (zoom, zoom, 1), order=1)
    (rows, cols), focal = xyz.shape[:2], LASER.focal_px * zoom
    lens = {"fx": focal, "fy": focal, "cx": (cols - 1) / 2, "cy": (rows - 1) / 2}
    (folder / "intrinsics.json").write_text(json.dumps(lens | {"depth_scale": 0.0001}))
    depth_mm, points = xyz[..., 2].astype("f4"), xyz.reshape(-1, 3).astype("f4")
    steps = np.nan_to_num(depth_mm * 10).round().astype("u2")
    mesh = trimesh.Trimesh(points, grid_triangles(np.isfinite(depth_mm)), process=False)
    mesh.remove_unreferenced_vertices()
    cloud = PointCloud.from_xyz_points(mesh.vertices.astype("f4"))

    def save_gltf(path: Path) -> None:
        for name, content in export_gltf(mesh.scene()).items():
            (path if name == "model.gltf" else folder / name).write_bytes(content)

    savers: dict[str, tuple[str, Callable[[Path], Any]]] = {
        "PNG": ("a.png", Image.fromarray(steps).save),
        "TIFF": ("a.tif", partial(tifffile.imwrite, data=depth_mm)),
        ".npy of depths": ("a.npy", partial(np.save, arr=steps)),
        "PCD, binary": ("a.pcd", partial(cloud.save, encoding=Encoding.BINARY)),
        "PCD, compressed": ("b.pcd", partial(cloud.save, encoding=Encoding.BINARY_COMPRESSED)),
        "PCD, text": ("c.pcd", partial(cloud.save, encoding=Encoding.ASCII)),
        "XYZ": ("a.xyz", partial(np.savetxt, X=mesh.vertices, fmt="%.3f")),
        "PLY, binary": ("a.ply", mesh.export),
        "PLY, text": ("b.ply", partial(mesh.export, encoding="ascii")),
        "OBJ": ("a.obj", mesh.export),
        "OFF": ("a.off", mesh.export),
        "STL": ("a.stl", mesh.export),
        "GLB": ("a.glb", mesh.export),
        "glTF": ("a.gltf", save_gltf),
    }
    for name, save in savers.values():
        save(folder / name)
    return {kind: folder / name for kind, (name, _) in savers.items()}


def _old_gallery(folder: Path, scans: int) -> Path:
    """Release 0.1.0's gallery among the tests, with its first scan stored under many names."""
    path = shutil.copyfile(OLD_GALLERY / "people.db", folder / "old.db")
    with closing(sqlite3.connect(path)) as db, db:
        (stored,) = db.execute("SELECT max(id) FROM scans").fetchone()
        new = [[number] for number in range(stored + 1, scans + 1)]
        db.executemany(
            "INSERT INTO scans SELECT ?1, ?1, ?1, embedding FROM scans WHERE id = 1", new
        )
        db.executemany(
            "INSERT INTO coefficients SELECT ?, content FROM coefficients WHERE scan = 1", new
        )
    return path
