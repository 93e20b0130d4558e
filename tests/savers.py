"""Writers for the formats that shface only reads, made from the formats' descriptions."""

import gzip
import json
import struct

import numpy as np
from PIL import Image

from shface.facemodel.head import load_model
from shface.geometry.raster import rasterise

LM3_LABELS = ["Outer left eye corner", "Outer right eye corner", "Nose tip", "Chin middle"]


def small_grid(rows=4, cols=5):
    """Points in eighths of a mm, which every format holds exactly, with two gaps."""
    xyz = np.random.default_rng(0).integers(-8000, 8000, (rows, cols, 3)) / 8
    xyz[0, 0] = xyz[2, 1] = np.nan
    return xyz


def abs_bytes(xyz, number="%.6f", end=" \r\n"):
    rows, cols, _ = xyz.shape
    flags = " ".join(str(int(flag)) for flag in np.isfinite(xyz[..., 2]).flat)
    planes = np.nan_to_num(xyz, nan=-999999).reshape(-1, 3).T
    lines = [f"{rows} rows", f"{cols} columns", "pixels (flag X Y Z):", flags]
    lines += [" ".join(number % value for value in plane) for plane in planes]
    return (end.join(lines) + end).encode()


def save_abs(path, xyz):
    path.parent.mkdir(parents=True, exist_ok=True)
    content = abs_bytes(xyz)
    path.write_bytes(gzip.compress(content, 1) if path.suffix.lower() == ".gz" else content)
    return path


def bnt_bytes(xyz):
    rows, cols, _ = xyz.shape
    planes = np.dstack([np.nan_to_num(xyz, nan=-1e9), np.zeros((rows, cols, 2))])[::-1]
    header = struct.pack("<HHdH5sI", rows, cols, -1e9, 5, b"a.png", planes.size)
    return header + np.moveaxis(planes, 2, 0).astype("<f8").tobytes()


def lm3_text(points, labels=LM3_LABELS):
    lines = ["# Bosphorus 3D landmarks", "", "5 landmarks", "", "Nose saddle left", "9 9 9"]
    for label, point in zip(labels, points, strict=False):
        lines += [label, " ".join(map(str, point))]
    return "\r\n".join(lines) + "\r\n"


def save_depth(path, steps, **camera):
    Image.fromarray(np.asarray(steps, np.uint16)).save(path, "PNG")
    if camera:
        path.with_suffix(".json").write_text(json.dumps(camera))
    return path


def save_rap3df(path, byte=100):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.broadcast_to(byte, (149, 119)).astype("<u2").tofile(path)
    return path


def seen_by_camera(points, triangles, focal, shape):
    """The depth image of a mesh given in a camera's frame, whose axis meets the middle pixel."""
    x, y, z = points.T
    cols, rows = focal * x / z + shape[1] // 2, focal * y / z + shape[0] // 2
    return 1 / rasterise(cols, rows, 1 / z, triangles, shape)


def save_rap3df_cohort(folder, people):
    """Simulated people as RAP3DF's Kinect would have seen them, twice each."""
    model = load_model()
    for person in range(people):
        identity = np.random.default_rng(person).standard_normal(len(model.identity))
        head = model.vertices(identity, np.zeros(len(model.expression)))
        for name, away_mm in [("", 700), ("tests/A", 730)]:
            points = (head - head[model.landmarks[2]]) * [1, -1, -1] + [0, 0, away_mm]
            byte = (seen_by_camera(points, model.triangles, 365, (149, 119)) - 512) // 4
            path = folder / "rap3df_data" / f"P{person}" / f"{name}k1_box_xyz_depth.data"
            save_rap3df(path, np.where(byte < 128, byte, 0))
