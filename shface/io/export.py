"""A mesh, written with a signature by which a later run may replace it."""

from pathlib import Path

from trimesh import Trimesh
from trimesh.exchange import gltf, obj, ply, stl

from shface.errors import choose
from shface.io.output import check_replaceable, replacing

MARK = "rebuilt by shface"


def _ply(mesh: Trimesh) -> bytes:
    return ply.export_ply(mesh).replace(b"element", f"comment {MARK}\nelement".encode(), 1)


def _obj(mesh: Trimesh) -> bytes:
    return obj.export_obj(mesh, header=MARK).encode()


def _stl(mesh: Trimesh) -> bytes:
    return MARK.encode() + stl.export_stl(mesh)[len(MARK) :]  # in its blank header


def _glb(mesh: Trimesh) -> bytes:
    return gltf.export_glb(
        mesh.scene(), tree_postprocessor=lambda tree: tree["asset"].update(generator=MARK)
    )


def save_mesh(mesh: Trimesh, path: Path) -> None:
    """Write a mesh in the format that the path's extension names."""
    writers = {".ply": _ply, ".obj": _obj, ".stl": _stl, ".glb": _glb}
    writer = choose(writers, path.suffix.lower(), f"{path}: the extension")
    check_replaceable(path, MARK.encode())
    with replacing(path) as file:
        file.write(writer(mesh))
