"""A killed process, a full disk or two writers lose nothing that was acknowledged."""

import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

from shface import Gallery, InputError, load
from shface.datasets.simulated import cohort

SCANS = 10
# A cache of one page makes SQLite write into the file before the commit, as a large change does.
KILLED_AT = """
import os, signal, sys, shface
path, statement, action = sys.argv[1:]
gallery = shface.Gallery(path)
db = gallery._store._db
db.execute("PRAGMA cache_size = 1")
def die(sql):
    if sql.startswith(statement) and db.total_changes:
        os.kill(os.getpid(), signal.SIGKILL)
db.set_trace_callback(die)
eval(action)
"""
LIMITED = """
import resource, sys
from shface.cli import main
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[1]),) * 2)
sys.exit(main(sys.argv[2:]))
"""


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scans")
    for number, record in enumerate(r for r in cohort(SCANS).records if r.sitting == 0):
        (folder / f"person{number}").mkdir()
        np.save(folder / f"person{number}" / "a.npy", record.load().xyz[::3, ::3])
    return folder


@pytest.fixture
def path(data, tmp_path):
    with Gallery(tmp_path / "people.db", create=True) as gallery:
        gallery.enroll(load(data).records[0], "person0")
    return tmp_path / "people.db"


def start(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def acknowledged(output):
    return [line.split("\t")[1] for line in output.splitlines() if line.startswith("enrolled\t")]


def whole_entries(path, data):
    """The people in a gallery, once each has been shown to be complete."""
    with Gallery(path) as gallery:
        people = gallery.people()
        records = [record for record in load(data).records if record.subject in people]
        best = [answer.candidates[0].name for answer in gallery.identify_all(records)]
        assert best == list(people)
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert db.execute("SELECT count(*) FROM coefficients").fetchone() == (len(people),)
    return set(people)


def test_killed_midway_through_a_data_set(path, data):
    with start("-m", "shface", "enroll", path, data) as process:
        output = "".join(process.stdout.readline() for _ in range(4))
        process.kill()
        output += process.stdout.read()
    assert len(acknowledged(output)) >= 3
    assert whole_entries(path, data) >= {"person0", *acknowledged(output)}
    with Gallery(path) as gallery:
        assert all(isinstance(each, bool) for each in gallery.enroll_all(load(data).records))
    assert len(whole_entries(path, data)) == SCANS


@pytest.mark.parametrize("action", ["gallery.enroll(scan, 'person1')", "gallery.remove('person0')"])
def test_killed_with_a_change_half_written(path, data, action):
    before = path.read_bytes()
    action = action.replace("scan", f"shface.read_scan({str(data / 'person1' / 'a.npy')!r})")
    process = start("-c", KILLED_AT, path, "COMMIT", action)
    process.communicate()
    assert process.returncode == -signal.SIGKILL
    journal = path.with_name("people.db-journal")
    assert journal.stat().st_mode & 0o777 == 0o600
    assert whole_entries(path, data) == {"person0"}
    assert path.read_bytes() == before


def test_killed_while_erasing(path):
    start("-c", KILLED_AT, path, "VACUUM", "gallery.remove('person0')").communicate()
    assert b"person0" not in path.read_bytes()
    size = path.stat().st_size
    with Gallery(path) as gallery, pytest.raises(InputError, match="nobody named"):
        gallery.remove("person0")
    assert path.stat().st_size < size


def test_the_disk_fills_midway(path, data):
    process = start("-c", LIMITED, path.stat().st_size + 50_000, "enroll", path, data)
    output, errors = process.communicate()
    assert process.returncode == 2
    assert "free some space" in errors and "Traceback" not in errors
    assert 0 < len(acknowledged(output)) < SCANS - 1
    assert whole_entries(path, data) == {"person0", *acknowledged(output)}


def test_the_disk_fills_while_the_gallery_is_made(path, data):
    new = path.with_name("new.db")
    process = start("-c", LIMITED, path.stat().st_size // 2, "enroll", new, data)
    assert "free some space" in process.communicate()[1]
    with Gallery(new, create=True) as gallery:
        assert gallery.people() == {}


def test_an_open_gallery_goes_on_once_there_is_room(path, data):
    record = load(data).records[1]
    with Gallery(path) as gallery:
        gallery._store._db.execute("PRAGMA max_page_count = 1")
        with pytest.raises(InputError, match="disk is full"):
            gallery.enroll(record, record.subject)
        gallery._store._db.execute("PRAGMA max_page_count = 99999")
        assert gallery.enroll(record, record.subject)
    assert whole_entries(path, data) == {"person0", "person1"}


def test_writers_race_to_make_and_fill_one_gallery(data, tmp_path):
    path = tmp_path / "new.db"
    writers = [start("-m", "shface", "enroll", path, data) for _ in range(3)]
    outputs = [writer.communicate() for writer in writers]
    assert [writer.returncode for writer in writers] == [0, 0, 0], outputs
    each_once = sorted(name for output, _ in outputs for name in acknowledged(output))
    assert each_once == sorted(whole_entries(path, data)) == load(data).subjects
