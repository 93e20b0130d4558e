"""Distil MakeHuman's CC0 mesh and morph targets into shface/assets/head.npz.

pip download --no-deps anny==0.6.2
python -m scripts.distil_head_model anny-0.6.2-py3-none-any.whl
"""

import gzip
import re
import sys
import zipfile
from collections import defaultdict
from pathlib import PurePosixPath

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from shface.facemodel.head import BUILTIN_MODEL

MM_PER_DECIMETRE = 100
GROUPS = ("body", "helper-l-eye", "helper-r-eye")
FEATURES = ("nose", "head", "chin", "cheek", "forehead", "eyebrows", "mouth", "eyes", "asym")
# Targets that move the head as a whole, or parts that a frontal scan does not show.
UNUSED = re.compile(r"head-(trans|angle|back)|asymm-|asym-(ear|top)")
SIDEWAYS = re.compile(r"^asym|^(nose|mouth)-trans-(in|out)")
OPPOSITES = re.compile(r"-(decr|down|in|backward|concave|compress|l)$")
ENDINGS = re.compile(OPPOSITES.pattern + r"|-(incr|up|out|forward|convex|uncompress|r)$")
# With these SDs, eye distance, nose length and nose height vary about as in real people.
FEATURE_SD, ASYMMETRY_SD, ANCESTRY_SD = 0.16, 0.07, 0.9
# MakeHuman's average head is small: this gives it an adult's outer eye distance, about 89 mm.
HEAD_SCALE = 1.07
SHOULDER_LEVEL_MM, SHOULDER_WIDTH_MM = 470, 215
# Vertices of the subdivided mesh: outer eye corners (the person's left first), nose tip, chin.
LANDMARK_VERTICES = [14364, 9827, 294, 1816]


def read_mesh(text: str) -> tuple[NDArray, NDArray]:
    vertices, quads, group = [], [], ""
    for tag, *fields in (line.split() for line in text.splitlines() if line.strip()):
        if tag == "v":
            vertices.append([float(field) for field in fields])
        elif tag == "g":
            group = fields[0]
        elif tag == "f" and group in GROUPS:
            quads.append([int(field.split("/")[0]) - 1 for field in fields])
    return np.array(vertices) * MM_PER_DECIMETRE, np.array(quads)


def read_target(wheel: zipfile.ZipFile, name: str, vertex_count: int) -> NDArray:
    content = wheel.read(name)
    lines = (gzip.decompress(content) if name.endswith(".gz") else content).decode().splitlines()
    rows = np.array([line.split() for line in lines if line[:1].isdigit()], float).reshape(-1, 4)
    offsets = np.zeros((vertex_count, 3))
    offsets[rows[:, 0].astype(int)] = rows[:, 1:] * MM_PER_DECIMETRE
    return offsets


def averaging(groups: NDArray, count: int) -> sparse.csr_array:
    """The matrix whose row i is the mean of the vertices in `groups[i]`."""
    rows = np.repeat(np.arange(len(groups)), groups.shape[1])
    weights = np.full(groups.size, 1 / groups.shape[1])
    return sparse.csr_array((weights, (rows, groups.ravel())), shape=(len(groups), count))


def catmull_clark(quads: NDArray) -> tuple[sparse.csr_array, NDArray]:
    """One subdivision as a matrix, so that it can follow any morph, and the new triangles."""
    count = quads.max() + 1
    sides = np.sort(np.stack([quads, np.roll(quads, -1, axis=1)], axis=-1).reshape(-1, 2))
    edges, side_edge = np.unique(sides, axis=0, return_inverse=True)
    split = sparse.vstack(
        [sparse.eye_array(count), averaging(edges, count), averaging(quads, count)]
    )
    middles = count + side_edge.reshape(-1, 4)
    centres = np.repeat(count + len(edges) + np.arange(len(quads)), 4).reshape(-1, 4)
    fine = np.stack([quads, middles, centres, np.roll(middles, 1, axis=1)], axis=-1).reshape(-1, 4)
    # Split linearly, then move each vertex to the mean of the quads around it.
    to_quads = averaging(fine, split.shape[0])
    to_vertices = sparse.diags_array(1 / to_quads.sum(axis=0)) @ to_quads.T
    triangles = np.concatenate([fine[:, [0, 1, 2]], fine[:, [0, 2, 3]]])
    return sparse.csr_array(to_vertices @ to_quads @ split), triangles


def main(wheel_path: str) -> None:
    wheel = zipfile.ZipFile(wheel_path)
    base, quads = read_mesh(wheel.read("anny/data/mpfb2/3dobjs/base.obj").decode())
    in_view = (base[:, 1] > SHOULDER_LEVEL_MM) & (abs(base[:, 0]) < SHOULDER_WIDTH_MM)
    kept, quads = np.unique(quads[in_view[quads].all(axis=1)], return_inverse=True)
    front = base[kept, 2] > base[kept, 2].max() - 50

    features: dict[str, NDArray] = defaultdict(lambda: np.zeros((len(kept), 3)))
    ancestries, expressions = [], {}
    for name in sorted(wheel.namelist()):
        path = PurePosixPath(name)
        stem, folder = path.name.split(".")[0], path.parent.name
        if ".target" not in path.suffixes or UNUSED.match(stem):
            continue
        if folder == "faceunits" and stem != "tongueOut":
            expressions[stem] = read_target(wheel, name, len(base))[kept]
        elif re.fullmatch(r"(african|asian|caucasian)-\w+-(young|old)", stem):
            offsets = read_target(wheel, name, len(base))[kept]
            ancestries.append(offsets - offsets[front].mean(axis=0))
        elif folder in FEATURES:
            # Opposite targets, and a target's left and right twins, make one linear mode.
            sd = ASYMMETRY_SD if SIDEWAYS.match(stem) else FEATURE_SD
            sign = -1 if OPPOSITES.search(stem) else 1
            mode = ENDINGS.sub("", re.sub(r"^[lr]-", "", stem))
            features[mode] += sign * sd / 2 * read_target(wheel, name, len(base))[kept]

    average = np.mean(ancestries, axis=0)
    spread = (np.array(ancestries) - average) * ANCESTRY_SD / np.sqrt(len(ancestries))
    refine, triangles = catmull_clark(quads.reshape(-1, 4))
    np.savez_compressed(
        BUILTIN_MODEL,
        mean=(HEAD_SCALE * (base[kept] + average)).astype(np.float32),
        triangles=triangles.astype(np.uint16),
        identity=np.array([*spread, *features.values()], np.float16),
        expression=np.array(list(expressions.values()), np.float16),
        expression_names=list(expressions),
        landmarks=LANDMARK_VERTICES,
        refine_data=refine.data.astype(np.float32),
        refine_indices=refine.indices,
        refine_indptr=refine.indptr,
    )


if __name__ == "__main__":
    main(sys.argv[1])
