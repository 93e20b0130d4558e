"""PLY, OBJ, STL and OFF, mostly through trimesh, with the checks and dialects that it lacks."""

import io
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import trimesh

from shface.errors import InputError
from shface.io.limits import DAMAGED, TRUNCATED, check_count, parsing
from shface.io.read import ReadOptions
from shface.io.text import plain_lines
from shface.scan import Scan

# An element of a PLY header: its count, and its lines of properties.
ELEMENT = re.compile(rb"(?m)^element\s+\S+\s+(\d+).*\n((?:(?!element|end_header).*\n)*)")
PLAIN_PLY = re.compile(
    rb"""\A(?:(?!element).*\n)*+element\ vertex\ (?P<vertices>\d+)\ *\n
    property\ \w+\ x\ *\n property\ \w+\ y\ *\n property\ \w+\ z\ *\n
    (?:property\ (?!list).*\n)*+
    (?:\Z|element\ face\ (?P<faces>\d+)\ *\n property\ list\ \w+\ \w+\ vertex_ind)""",
    re.VERBOSE,
)


def read(path: Path, options: ReadOptions) -> Scan:
    """Read every part of a mesh or cloud."""
    kind = path.name.lower().rpartition(".")[2]
    content = path.read_bytes()
    with parsing(kind.upper()):
        return LOADERS[kind](content)


def joined_parts(content: bytes, kind: str, linked: dict[str, bytes] | None = None) -> Scan:
    """A file's parts, each in its place. trimesh can open no other file than those `linked`."""
    scene = trimesh.load_scene(
        io.BytesIO(content),
        kind,
        linked,
        process=False,
        skip_materials=True,
        fix_texture=False,
    )
    placed = [scene.graph[node] for node in scene.graph.nodes_geometry]
    parts = [(matrix, scene.geometry[name]) for matrix, name in placed]
    check_count(sum(len(part.vertices) for _, part in parts))
    check_count(sum(len(getattr(part, "faces", ())) for _, part in parts), "triangles")
    vertices, triangles, start = [np.empty((0, 3))], [np.empty((0, 3), np.int64)], 0
    for matrix, part in parts:
        vertices.append(trimesh.transform_points(part.vertices, matrix))
        faces = np.asarray(getattr(part, "faces", triangles[0]), np.int64).reshape(-1, 3)
        if faces.size and not 0 <= faces.min() <= faces.max() < len(part.vertices):
            raise InputError(f"a triangle names a vertex that is not there; {DAMAGED}")
        triangles.append(faces + start)
        start += len(part.vertices)
    if not start:
        raise InputError(f"no points were found: this is not {kind.upper()}, or {TRUNCATED}")
    return Scan.from_points(np.concatenate(vertices), np.concatenate(triangles))


def _ply(content: bytes) -> Scan:
    is_text = b"format ascii" in content[: content.find(b"end_header")]
    header, end, body = (plain_lines(content) if is_text else content).partition(b"end_header")
    # PCL declares faces that it does not have, and gives them no properties.
    header = ELEMENT.sub(lambda found: found[0] if int(found[1]) else b"", header)
    elements = [(int(count), lines) for count, lines in ELEMENT.findall(header)]
    check_count(max((count for count, _ in elements), default=0), "elements")
    if is_text:
        if body.strip().count(b"\n") + 1 != sum(count for count, _ in elements):
            body = b"\n".join([b"", *_an_element_to_a_line(elements, body), b""])
        if scan := _plain_ply(header, body.strip().split(b"\n")):
            return scan
        body = b"\n" + body.lstrip()
    return joined_parts(header + end + body, "ply")


def _plain_ply(header: bytes, lines: list[bytes]) -> Scan | None:
    """The usual layout as text, which NumPy reads several times as fast as trimesh."""
    if not (layout := PLAIN_PLY.search(header)):
        return None
    count, faces = int(layout["vertices"]), int(layout["faces"] or 0)
    return _mesh(lines[:count], lines[count : count + faces])


def _mesh(vertices: list[bytes], faces: list[bytes]) -> Scan:
    """From lines that start with x, y and z, and lines that start with their number of corners."""
    xyz = np.loadtxt(vertices, ndmin=2)[:, :3]  # every column, so that a short line is refused
    sizes = np.loadtxt(faces, usecols=0, ndmin=1) if faces else np.empty(0)
    if (len(xyz), len(sizes)) != (len(vertices), len(faces)):
        raise InputError(TRUNCATED)
    check_count(int((sizes - 2).clip(0).sum()), "triangles")
    triangles = [np.empty((0, 3), int)]
    in_order = np.array(faces, object)[np.argsort(sizes, kind="stable")]
    distinct, counts = np.unique(sizes, return_counts=True)
    for size, lines in zip(distinct, np.split(in_order, counts.cumsum()), strict=False):
        if size >= 3:
            corners = np.loadtxt(lines, usecols=range(1, int(size) + 1), ndmin=2).astype(int)
            triangles.append(trimesh.geometry.triangulate_quads(corners))
    return Scan.from_points(xyz.copy(), np.concatenate(triangles))


def _an_element_to_a_line(elements: list[tuple[int, bytes]], body: bytes) -> Iterator[bytes]:
    """RealSense gives a vertex's colour a line of its own, but trimesh reads one per element."""
    lines = filter(None, map(bytes.split, body.splitlines()))

    def next_line() -> list[bytes]:
        if not (line := next(lines, None)):
            raise InputError(TRUNCATED)
        return line

    for count, properties in elements:
        are_lists = [kind == b"list" for kind in re.findall(rb"(?m)^property\s+(\w+)", properties)]
        for _ in range(count):
            words, wanted = next_line(), 0
            for is_list in are_lists:
                while is_list and len(words) <= wanted:
                    words += next_line()
                wanted += 1 + (int(words[wanted]) if is_list else 0)
            while len(words) < wanted:
                words += next_line()
            if len(words) != wanted:
                raise InputError(TRUNCATED)
            yield b" ".join(words)
    if next(lines, None):
        raise InputError(TRUNCATED)


def _off(content: bytes) -> Scan:
    text = re.sub(rb"#.*", b"", plain_lines(content))
    if not (header := re.match(rb"\s*(?:[A-Z]*OFF)?\s*(\d+)\s+(\d+).*", text, re.IGNORECASE)):
        raise ValueError("it does not start with OFF and the counts")
    vertices, faces, body = int(header[1]), int(header[2]), text[header.end() :]
    check_count(max(vertices, faces), "elements")
    lines = [line for line in body.replace(b",", b".").splitlines() if line.strip()]
    last = lines[vertices + faces - 1 : vertices + faces]
    if not last or (faces and len(last[0].split()) <= int(last[0].split()[0])):
        raise InputError(TRUNCATED)
    return _mesh(lines[:vertices], lines[vertices : vertices + faces])


def _obj(content: bytes) -> Scan:
    text = plain_lines(content).decode(errors="replace")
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
    scan = joined_parts(_counted_from_the_start(text).encode(), "obj")
    if last and len(scan.xyz) < 0.9 * listed["vertices"]:  # it stops with vertices yet unused
        raise InputError(TRUNCATED)
    return scan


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


def _stl(content: bytes) -> Scan:
    is_binary = len(content) == 84 + 50 * int.from_bytes(content[80:84], "little")
    if not is_binary and b"endsolid" not in content[-1000:].lower():
        raise InputError(TRUNCATED)
    return joined_parts(content if is_binary else plain_lines(content), "stl")


LOADERS = {"ply": _ply, "obj": _obj, "stl": _stl, "off": _off}
