"""A manifest gives the same records however a spreadsheet saved it."""

import unicodedata

import numpy as np
import pytest

from shface import InputError, load
from tests.savers import save_abs, small_grid

MARKS = "left_eye_x,left_eye_y,right_eye_x,right_eye_y,nose_x,nose_y,chin_x,chin_y"
CLEAN = f"""path,subject,{MARKS}
scans/Zoë 1.abs,007,3.5,1,0.25,1,2,2,2,3
scans/b.abs,7,,,,,,,,
scans/c.abs,NA,3,1,1,1,2,2,NA,NA
scans/d.abs,Müller,3,1,1,1,2,2,2,3
"""
EXPECTED = [
    ("scans/Zoë 1.abs", "007", ((3.5, 1), (0.25, 1), (2, 2), (2, 3))),
    ("scans/b.abs", "7", None),
    ("scans/c.abs", "NA", None),
    ("scans/d.abs", "Müller", ((3, 1), (1, 1), (2, 2), (2, 3))),
]
HEADER, BODY = CLEAN.split("\n", 1)
GERMAN = CLEAN.replace(",", ";").replace("3.5", "3,5").replace("0.25", "0,25")
SAVED = {
    "clean": CLEAN.encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "UTF-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "CR": CLEAN.replace("\n", "\r").encode(),
    "semicolons and decimal commas": GERMAN.encode(),
    "quoted decimal commas": CLEAN.replace("3.5", '"3,5"').encode(),
    "separator hint": f"sep=;\n{GERMAN}".encode(),
    "title": f"Scans, by path and subject;;\n;;\n\n{GERMAN}".encode(),
    "blank rows": CLEAN.replace("\n", "\n\n,,,\n").encode(),
    "header case": f"{HEADER.title().replace('_', ' ')}\n{BODY}".encode(),
    "header repeated": CLEAN.replace("scans/c", f"{HEADER}\nscans/c").encode(),
    "Windows paths": CLEAN.replace("/", "\\").encode(),
    "macOS accents": unicodedata.normalize("NFD", CLEAN).encode(),
    "spaces": CLEAN.replace(",", " , ").encode(),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()).encode(),
    "all quoted": "".join(
        '"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()
    ).encode(),
}


def read(folder, content):
    (folder / "list.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return load(folder / "list.csv").records


@pytest.mark.parametrize("form", SAVED)
def test_every_form_gives_the_same_records(tmp_path, form):
    save_abs(tmp_path / "scans" / "Zoë 1.abs", small_grid())
    found = [(r.path, r.subject, r.landmarks) for r in read(tmp_path, SAVED[form])]
    assert found == [(str(tmp_path / path), *rest) for path, *rest in EXPECTED]


@pytest.mark.parametrize("name", ["Tunçer", "Şule Yılmaz", "李雷", "Ærø", "O'Neil", "=1+1", "é"])
def test_names_in_utf8_are_kept(tmp_path, name):
    assert read(tmp_path, f"path,subject\na.abs,{name}\n")[0].subject == name


@pytest.mark.parametrize(
    "number",
    [
        "1,380.5",
        "1.380,5",
        "1\N{NO-BREAK SPACE}380,5",
        "1.3805E+03",
        "1'380.5",
        "1 380,50",
        "1 380.5",
        "+1380.5",
    ],
)
def test_thousands_are_read_where_they_are_clear(tmp_path, number):
    assert read(tmp_path, CLEAN.replace("3.5", f'"{number}"'))[0].landmarks[0][0] == 1380.5


def test_order_sorts_each_persons_scans_as_numbers(tmp_path):
    records = read(tmp_path, "order,path,subject\n10,a,x\n1,b,y\n9,c,x\n")
    assert [record.path[-1] for record in records] == ["c", "a", "b"]


def test_landmarks_reach_the_scan_in_pixels_or_in_mm(tmp_path):
    save_abs(tmp_path / "scans" / "Zoë 1.abs", small_grid())
    assert read(tmp_path, CLEAN)[0].load().landmarks.tolist() == [
        [3.5, 1],
        [0.25, 1],
        [2, 2],
        [2, 3],
    ]
    header = f"path,subject,{MARKS},left_eye_z,right_eye_z,nose_z,chin_z"
    (record,) = read(tmp_path, f"{header}\nscans/Zoë 1.abs,a,1,2,3,4,5,6,7,8,-1,-2,-3,-4")
    assert np.array_equal(record.load().landmarks, [[1, 2, -1], [3, 4, -2], [5, 6, -3], [7, 8, -4]])


def test_a_missing_scan_fails_alone(tmp_path):
    save_abs(tmp_path / "scans" / "b.abs", small_grid())
    missing, present, *_ = read(tmp_path, CLEAN)
    assert present.load().xyz.shape == (4, 5, 3)
    with pytest.raises(InputError, match="no such file"):
        missing.load()


@pytest.mark.parametrize(
    "content, cause",
    [
        ("file,person\na,b\n", "columns path and subject"),
        (b"PK\x03\x04\x14\x00\x81\x8d\x00", "not a text file|saved as CSV"),
        ("path,subject\n", "no rows"),
        ("Title\npath,subject\na,b\nc,\n", "line 4: the subject is missing"),
        ("path,subject\na,Doe, Jane\n", "line 2 has more cells"),
        ('path,subject\na,"Doe\nb,Roe\n', "quotation mark"),
        ("path,subject,Subject\na,b,c\n", "two columns"),
        ("path,subject,nose_x,nose_y\na,b,1,2\n", "left_eye_x is missing"),
        ("path,subject,order\na,b,1\nc,b,\n", "line 3: the order is missing"),
        ("path,subject,order\na,b,01/02/2024\n", "plain number"),
        ("path;subject;order\na;b;1.000\n", "thousands or decimals"),
        (CLEAN.replace("3.5", '"1,234"'), "thousands or decimals"),
        (CLEAN.replace("3.5", "left"), "line 2: left_eye_x must be a plain number"),
    ],
)
def test_what_is_ambiguous_is_refused(tmp_path, content, cause):
    with pytest.raises(InputError, match=f"list.csv: .*({cause})"):
        read(tmp_path, content)
