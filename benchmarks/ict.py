"""Repacking a download of ICT-FaceKit as a face model that the scanner can render."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from shface.errors import InputError
from shface.facemodel.head import OF_68_LANDMARKS

MM_PER_CM = 10
# Later vertices are lashes and tear film, which a scanner does not see as surfaces.
VERTICES = 24_591
# The person's left and right outer eye corners, the nose tip and the chin.
LANDMARK_VERTICES = [3721, 1507, 4857, 966]
NEUTRAL = "generic_neutral_mesh.obj"


def _fields(path: Path, tag: str) -> list[list[str]]:
    # Mesh libraries split vertices at texture seams, but modes need the file's own numbering.
    return [
        line.split()[1:] for line in path.read_text().splitlines() if line.startswith(f"{tag} ")
    ]


def _vertices_mm(path: Path) -> NDArray:
    return np.array(_fields(path, "v")[:VERTICES], np.float32)[:, :3] * MM_PER_CM


def repack(download: Path, out: Path) -> None:
    """Save the `FaceXModel` folder, or the repository around it, as an `.npz` file."""
    neutral = next(download.rglob(NEUTRAL), None)
    if neutral is None:
        raise InputError(f"{download}: holds no {NEUTRAL}; name ICT-FaceKit's FaceXModel folder")
    mean = _vertices_mm(neutral)
    polygons = [
        [int(corner.split("/")[0]) - 1 for corner in face] for face in _fields(neutral, "f")
    ]
    triangles = np.array([(p[0], p[i], p[i + 1]) for p in polygons for i in range(1, len(p) - 1)])
    meshes = sorted(set(neutral.parent.glob("*.obj")) - {neutral})
    identities = [path for path in meshes if path.stem.startswith("identity")]
    expressions = [path for path in meshes if path not in identities]
    landmarks = np.zeros(68, int)
    landmarks[OF_68_LANDMARKS] = LANDMARK_VERTICES
    np.savez(
        out,
        mean=mean,
        triangles=triangles[(triangles < VERTICES).all(axis=1)],
        identity=np.array([_vertices_mm(path) - mean for path in identities], np.float16),
        expression=np.array([_vertices_mm(path) - mean for path in expressions], np.float16),
        expression_names=[path.stem for path in expressions],
        landmarks68=landmarks,
    )
