"""A linear face model: a mean head, plus modes of identity and of expression."""

import zipfile
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from shface.errors import InputError

BUILTIN_MODEL = Path(__file__).parents[1] / "assets" / "head.npz"
# The outer eye corners, nose tip and chin among the usual 68 points.
OF_68_LANDMARKS = [45, 36, 30, 8]


@dataclass(frozen=True, eq=False)
class FaceModel:
    """Heads in mm, with y up and z out of the face.

    `refine` is a sparse matrix from the model's vertices to those that `triangles` and
    `landmarks` index: a subdivision, which keeps the built-in model's file small.
    """

    mean: NDArray
    identity: NDArray
    expression: NDArray
    expression_names: list[str]
    refine: sparse.csr_array
    triangles: NDArray
    landmarks: NDArray

    def vertices(self, identity: NDArray, expression: NDArray) -> NDArray:
        """The head for standard normal identity weights and expression weights from 0 to 1."""
        used = np.flatnonzero(expression)
        offsets = np.tensordot(identity.astype(np.float32), self.identity, 1)
        offsets += np.tensordot(expression[used].astype(np.float32), self.expression[used], 1)
        return (self.refine @ (self.mean + offsets)).astype(np.float64)


def load_model(path: Path = BUILTIN_MODEL) -> FaceModel:
    """Read a model's `.npz` file, once for as long as the file stays as it is."""
    try:
        return _read(path, path.stat().st_mtime_ns)
    except (OSError, EOFError, ValueError, KeyError, IndexError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path}: not a face model ({error}); give an .npz file with mean, triangles, "
            "identity, expression, expression_names and landmarks68"
        ) from error


@lru_cache(maxsize=2)
def _read(path: Path, _modified_ns: int) -> FaceModel:
    with path.open("rb") as stream, np.lib.npyio.NpzFile(stream) as file:
        mean = file["mean"].astype(np.float32).reshape(-1, 3)
        if "refine_data" in file:
            parts = (file["refine_data"], file["refine_indices"], file["refine_indptr"])
            refine, landmarks = sparse.csr_array(parts), file["landmarks"]
        else:
            refine = sparse.eye_array(len(mean), dtype=np.float32, format="csr")
            landmarks = file["landmarks68"][OF_68_LANDMARKS]
        # Indexing checks the vertex numbers here, as the compiled rasteriser does not.
        numbers = np.arange(refine.shape[0], dtype=np.int32)
        return FaceModel(
            mean=mean,
            identity=file["identity"].astype(np.float32).reshape(-1, *mean.shape),
            expression=file["expression"].astype(np.float32).reshape(-1, *mean.shape),
            expression_names=file["expression_names"].tolist(),
            refine=refine,
            triangles=numbers[file["triangles"]].reshape(-1, 3),
            landmarks=numbers[landmarks],
        )
