"""Coefficients of many scans, written to one `.npz` a row at a time."""

import json
import shutil
import zipfile
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
from numpy.typing import NDArray

from shface.io.output import check_replaceable, replacing
from shface.settings import Settings

Row = Mapping[str, NDArray | str]

MARK = b"shface coefficients"
# Rows are comparable only within one encoding. An archive that names none has the first of each.
ENCODINGS = {"centroid": "thesis-1", "eyes": "thesis-2", "tuned": "tuned-2"}


def save_coefficients(path: Path, settings: Settings, blank: Row, rows: Iterable[Row]) -> None:
    """Write an array for each key of `blank`, which also fills what a row lacks."""
    check_replaceable(path, MARK)
    labels: dict[str, list] = {name: [] for name, cell in blank.items() if isinstance(cell, str)}
    arrays = {name: cell for name, cell in blank.items() if not isinstance(cell, str)}
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive, ExitStack() as stack:
        # A zip takes one member at a time, so arrays wait in unnamed files beside it.
        spools = {name: stack.enter_context(TemporaryFile(dir=path.parent)) for name in arrays}
        for row in rows:
            for name, texts in labels.items():
                texts.append(row[name])
            for name, like in arrays.items():
                spools[name].write(np.asarray(row.get(name, like), like.dtype).tobytes())
        archive.comment = MARK
        for name, like in arrays.items():
            shape = spools[name].tell() // like.nbytes, like.size
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                header = {"descr": like.dtype.str, "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(member, header)
                spools[name].seek(0)
                shutil.copyfileobj(spools[name], member)
        about = {
            "settings": json.dumps(settings.to_dict()),
            "encoding": ENCODINGS["tuned" if settings.is_tuned else settings.anchor],
        }
        for name, content in {**labels, **about}.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, np.array(content, dtype=str))
