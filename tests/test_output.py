import csv
import stat

import numpy as np
import pandas as pd
import pytest

from shface.errors import InputError
from shface.io.output import replacing, write_csv


def saved(table, folder):
    write_csv(table, folder / "table.csv")
    with (folder / "table.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("text", ["=1+1", "+SUM(A1)", "-2+3", "@cmd", "\t=A1", " =A1", "-"])
def test_text_that_a_spreadsheet_would_run_stays_text(text, tmp_path):
    assert saved(pd.DataFrame({text: [text]}), tmp_path) == [[f"'{text}"], [f"'{text}"]]


@pytest.mark.parametrize("text", ["007", "NA", "Zoë, Jr.", 'a"b', "a\r=b", "a\n=b", "-1.5"])
def test_other_text_comes_back_as_it_was(text, tmp_path):
    assert saved(pd.DataFrame({"name": [text]}), tmp_path) == [["name"], [text]]


def test_numbers_keep_their_sign_and_precision(tmp_path):
    table = pd.DataFrame({"n": [-3, 4], "x": [-1 / 3, np.nan]})
    assert saved(table, tmp_path) == [["n", "x"], ["-3", repr(-1 / 3)], ["4", ""]]


def test_a_written_file_is_for_its_owner_alone(tmp_path):
    with replacing(tmp_path / "new" / "file") as file:
        file.write(b"face")
    assert stat.S_IMODE((tmp_path / "new" / "file").stat().st_mode) == 0o600


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "file").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "file") as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_a_place_that_cannot_be_written_is_named(tmp_path):
    with pytest.raises(InputError, match="cannot be written"), replacing(tmp_path):
        pass
