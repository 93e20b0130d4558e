"""RAP3DF V2, whose `database.json` says whose each depth file is, and in which pose."""

import json
from pathlib import Path

from shface.datasets.files import FileRecord
from shface.errors import InputError, naming
from shface.io.read import ReadOptions
from shface.io.text import read_text

FOLDER, INDEX = "rap3df_data_02", "database.json"
# The makers' names. The first frontal shot is the one to enrol, and `burned` is a free pose.
POSES = ("front", "left", "right", "up", "down", "burned")


def find_index(folder: Path) -> Path | None:
    """V2's index, in its own folder or the one above. A download of both versions counts as V1."""
    if (folder / FOLDER / INDEX).is_file() and not (folder / "rap3df_data").exists():
        return folder / FOLDER / INDEX
    is_v2 = (folder / INDEX).is_file() and any(folder.glob("*/depth_*.data"))
    return folder / INDEX if is_v2 else None


def read_index(index: Path, options: ReadOptions) -> list[FileRecord]:
    """Each depth file with its `pose`. Pictures, infrared and demography are never read."""
    with naming(index.name):
        try:
            people = json.loads(read_text(index))
            return [
                FileRecord(
                    str(index.parent.joinpath(*Path(shot["depth_data_with_bg"]).parts[-2:])),
                    person,
                    options,
                    columns={"pose": pose},
                )
                for person in sorted(people["_faces"])
                for pose in POSES
                for shot in people[person].get(pose) or []
            ]
        except (json.JSONDecodeError, LookupError, TypeError, AttributeError) as error:
            raise InputError("this is not RAP3DF V2's index; download it again") from error
