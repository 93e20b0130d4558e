"""glTF, as `.gltf` with its buffers or as one `.glb`."""

import json
import struct
from pathlib import Path
from urllib.parse import unquote

from shface.errors import InputError, naming
from shface.io.limits import TRUNCATED, check_bytes, check_file, parsing
from shface.io.mesh import joined_parts
from shface.io.read import ReadOptions
from shface.scan import Scan

GLB_HEADER = struct.Struct("<4s4xII4x")  # signature, the file's size, the size of its JSON
CHUNK_HEADER_BYTES = 8
# The integer that stands for 1 in a normalised accessor, by its type of component.
FULL_SCALE = {5120: 127, 5121: 255, 5122: 32767, 5123: 65535}


def read(path: Path, options: ReadOptions) -> Scan:
    """Read every part of the scene."""
    with parsing("glTF"):
        tree, own_buffer = _opened(path)
        if any("compression" in name for name in tree.get("extensionsRequired", [])):
            raise InputError("the mesh is compressed (Draco or meshopt); export it uncompressed")
        check_bytes(sum(abs(view["byteLength"]) for view in tree.get("bufferViews", [])))
        check_bytes(sum(4 * abs(accessor["count"]) for accessor in tree.get("accessors", [])))
        files, buffers = _linked(tree, path), {"": own_buffer}
        for file in files.values():
            with naming(file.name):
                check_file(file)
        check_bytes(sum(file.stat().st_size for file in files.values()))
        buffers |= {uri: file.read_bytes() for uri, file in files.items()}
        for buffer in tree.get("buffers", []):
            buffer.setdefault("uri", "")
        _undo_normalising(tree)
        return joined_parts(json.dumps(tree).encode(), "gltf", buffers)


def companions(path: Path) -> list[Path]:
    """The files that hold the buffers."""
    try:
        check_file(path)
        with parsing("glTF"):
            return [*_linked(_opened(path)[0], path).values()]
    except InputError:  # reading it will say what is wrong
        return []


def _opened(path: Path) -> tuple[dict, bytes]:
    """The description of the scene, and the buffer that a GLB has within it."""
    content = path.read_bytes()
    if path.name.lower().endswith(".gltf"):
        return json.loads(content), b""
    signature, size, json_size = GLB_HEADER.unpack_from(content)
    if signature != b"glTF" or size != len(content):
        raise InputError(TRUNCATED)
    end = GLB_HEADER.size + json_size
    return json.loads(content[GLB_HEADER.size : end]), content[end + CHUNK_HEADER_BYTES :]


def _linked(tree: dict, path: Path) -> dict[str, Path]:
    """Each buffer's file. A scan from elsewhere must not make us open the user's other files."""
    folder, files = path.absolute().parent, {}
    for uri in (buffer.get("uri", "data:") for buffer in tree.get("buffers", [])):
        if not uri.startswith("data:"):
            name = Path(unquote(uri).replace("\\", "/"))
            if name.is_absolute() or ".." in name.parts or ":" in uri:
                raise InputError(f"its buffer {uri[:80]!r} lies outside its folder; export a GLB")
            files[uri] = folder / name
    return files


def _undo_normalising(tree: dict) -> None:
    """trimesh takes quantised positions for plain integers, so their mesh is scaled down."""
    nodes = tree.get("nodes", [])
    for node in [node for node in nodes if "mesh" in node]:
        attributes = tree["meshes"][node["mesh"]]["primitives"][0]["attributes"]
        if (positions := tree["accessors"][attributes["POSITION"]]).get("normalized"):
            node.setdefault("children", []).append(len(nodes))
            scale = 1 / FULL_SCALE[positions["componentType"]]
            nodes.append({"mesh": node.pop("mesh"), "scale": [scale] * 3})
