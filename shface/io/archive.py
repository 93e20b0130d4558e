"""Coefficients of many scans, written to one `.npz` a row at a time."""

import json
import zipfile
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from shface.io.output import check_replaceable, replacing
from shface.settings import Settings

MARK = b"shface coefficients"


def save_coefficients(
    path: Path, settings: Settings, count: int, rows: Iterable[tuple[NDArray, dict[str, str]]]
) -> None:
    """Write `count` rows as `coefficients`, each of their labels as an array, and `settings`."""
    check_replaceable(path, MARK)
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
        for name, texts in {**labels, "settings": json.dumps(settings.to_dict())}.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, np.array(texts, dtype=str))
