"""Coefficients of many scans, written to one `.npz` a row at a time."""

import dataclasses
import json
import zipfile
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from shface.errors import InputError
from shface.io.output import replacing
from shface.settings import Settings

MARK = b"shface coefficients"


def save_coefficients(
    path: Path, settings: Settings, count: int, rows: Iterable[tuple[NDArray, dict[str, str]]]
) -> None:
    """Write `count` rows as `coefficients`, each of their labels as an array, and `settings`."""
    if path.exists() and not _is_replaceable(path):
        raise InputError(
            f"{path}: exists, and is not coefficients saved by shface; choose another name"
        )
    header = {"descr": "<f4", "fortran_order": False, "shape": (count, (settings.lmax + 1) ** 2)}
    labels = defaultdict(list)
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.comment = MARK
        with archive.open("coefficients.npy", "w", force_zip64=True) as member:
            np.lib.format.write_array_header_1_0(member, header)
            for values, row_labels in rows:
                member.write(values.astype("<f4").tobytes())
                for name, label in row_labels.items():
                    labels[name].append(label)
        for name, texts in {**labels, "settings": json.dumps(dataclasses.asdict(settings))}.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, np.array(texts, dtype=str))


def _is_replaceable(path: Path) -> bool:
    if not path.is_file():
        return False
    with suppress(zipfile.BadZipFile, OSError), zipfile.ZipFile(path) as archive:
        return archive.comment == MARK
    return path.stat().st_size == 0
