"""PLY, OBJ, STL and GLB, through trimesh, with the checks that it leaves out."""

import io
import json
import re
import struct
import warnings
from pathlib import Path

import numpy as np
import trimesh
from numpy.typing import NDArray

from shface.errors import InputError
from shface.io.limits import DAMAGED, check_bytes, check_count
from shface.io.read import ReadOptions
from shface.scan import Scan

TRUNCATED = f"the file is truncated, or its header disagrees with its body; {DAMAGED}"


def read(path: Path, options: ReadOptions) -> Scan:
    """Read every part of a mesh or cloud."""
    kind = path.name.lower().rpartition(".")[2]
    content = path.read_bytes()
    try:
        with warnings.catch_warnings(action="ignore"):
            vertices, triangles = LOADERS[kind](content)
    except InputError:
        raise
    except Exception as error:  # trimesh fails on a damaged file in any way at all
        raise InputError(
            f"this is truncated, or is not a valid {kind.upper()} file ({str(error)[:80]}); "
            f"{DAMAGED}"
        ) from error
    return Scan.from_points(vertices, triangles)


def _load(content: bytes, kind: str) -> tuple[NDArray, NDArray]:
    """Vertices and triangles. From a stream, trimesh cannot follow the file's links to others."""
    scene = trimesh.load_scene(
        io.BytesIO(content), kind, process=False, skip_materials=True, fix_texture=False
    )
    placed = [scene.graph[node] for node in scene.graph.nodes_geometry]
    parts = [(matrix, scene.geometry[name]) for matrix, name in placed]
    check_count(sum(len(part.vertices) for _, part in parts))
    check_count(sum(len(getattr(part, "faces", ())) for _, part in parts), "triangles")
    vertices, triangles, start = [np.empty((0, 3))], [np.empty((0, 3), np.int64)], 0
    for matrix, part in parts:
        vertices.append(trimesh.transform_points(part.vertices, matrix))
        faces = np.asarray(getattr(part, "faces", triangles[0])).reshape(-1, 3)
        if faces.size and not 0 <= faces.min() <= faces.max() < len(part.vertices):
            raise InputError(f"a triangle names a vertex that is not there; {DAMAGED}")
        triangles.append(faces + start)
        start += len(part.vertices)
    if not start:
        raise InputError(f"no points were found: this is not {kind.upper()}, or {TRUNCATED}")
    return np.concatenate(vertices), np.concatenate(triangles)


def _ply(content: bytes) -> tuple[NDArray, NDArray]:
    header, _, body = content.partition(b"end_header")
    counts = [int(count) for count in re.findall(rb"(?m)^element\s+\S+\s+(\d+)", header)]
    check_count(max(counts, default=0), "elements")
    if b"format ascii" in header and body.strip().count(b"\n") + 1 != sum(counts):
        raise InputError(TRUNCATED)
    return _load(content, "ply")


def _obj(content: bytes) -> tuple[NDArray, NDArray]:
    text = content.decode("utf-8-sig", "replace").replace("\r\n", "\n").replace("\r", "\n")
    # The format has no header, but MeshLab and others state the counts in a comment.
    stated = re.findall(r"# (vertices|faces): (\d+)", text[:1000].lower())
    # trimesh skips a vertex that follows a byte-order mark or an indent, and shifts all the rest.
    text = re.sub(r"\n +", "\n", "\n" + text.replace("\t", " ").replace(",", "."))
    text = re.sub(r"#.*", "", text)
    listed = {"vertices": text.count("\nv "), "faces": text.count("\nf ")}
    check_count(max(listed.values()), "elements")
    last = text.rpartition("\n")[2].split()
    if any(listed[name] < int(count) for name, count in stated) or (
        last[:1] in (["v"], ["f"]) and len(last) < 4
    ):
        raise InputError(TRUNCATED)
    vertices, triangles = _load(_counted_from_the_start(text).encode(), "obj")
    if last and len(vertices) < 0.9 * listed["vertices"]:  # it stops with vertices yet unused
        raise InputError(TRUNCATED)
    return vertices, triangles


def _counted_from_the_start(text: str) -> str:
    """OBJ counts a negative index back from its own line, but trimesh from the end of the file."""
    if not re.search(r"\nf +-", text):
        return text
    lines, count = text.split("\n"), 0
    for at, line in enumerate(lines):
        count += line.startswith("v ")
        if line.startswith("f "):
            corners = (int(corner.partition("/")[0]) for corner in line.split()[1:])
            lines[at] = "f " + " ".join(str(n + count + 1 if n < 0 else n) for n in corners)
    return "\n".join(lines)


def _stl(content: bytes) -> tuple[NDArray, NDArray]:
    is_binary = len(content) == 84 + 50 * int.from_bytes(content[80:84], "little")
    if not is_binary and b"endsolid" not in content[-1000:].lower():
        raise InputError(TRUNCATED)
    return _load(content, "stl")


def _glb(content: bytes) -> tuple[NDArray, NDArray]:
    magic, size, json_size = struct.unpack_from("<4s4xII", content)
    if magic != b"glTF" or size != len(content):
        raise InputError(TRUNCATED)
    header = json.loads(content[20 : 20 + json_size])
    if any("compression" in name for name in header.get("extensionsRequired", [])):
        raise InputError("the mesh is compressed (Draco or meshopt); export it uncompressed")
    check_bytes(sum(abs(view["byteLength"]) for view in header.get("bufferViews", [])))
    check_bytes(sum(4 * abs(accessor["count"]) for accessor in header.get("accessors", [])))
    return _load(content, "glb")


LOADERS = {"ply": _ply, "obj": _obj, "stl": _stl, "glb": _glb}
