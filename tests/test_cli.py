"""The commands, their output and their exit statuses."""

import csv
import gc
import json
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import shface
from shface.cli import main
from shface.cli.parser import make_parser
from shface.datasets.simulated import cohort

RECORDS = cohort(3).records
FIRST = {record.subject: record for record in reversed(RECORDS)}
PROBE = next(record for record in RECORDS if record not in FIRST.values())
STRANGER = next(record for record in RECORDS if record.subject != PROBE.subject)
COMMANDS = ["simulate", "check", "landmarks", "encode", "evaluate", "enroll", "identify", "verify"]
COMMANDS += [
    "rebuild",
    "inspect",
    "compare",
    "gallery",
    "gallery list",
    "gallery rename",
    "gallery merge",
    "cache",
    "cache clear",
    "gallery remove",
    "gallery export",
]


def file_of(record):
    return f"faces/{record.path}.abs.gz"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    assert main(["simulate", str(folder / "faces"), "--people", "3"]) == 0
    scan = str(folder / file_of(FIRST[PROBE.subject]))
    assert main(["enroll", str(folder / "people.db"), scan, "--name", "Zoë"]) == 0
    (folder / "empty.abs").touch()
    return folder


@pytest.fixture
def run(made, tmp_path, monkeypatch, capsys):
    """Run a command line in a copy of `made`, check its status, and return its two streams."""
    monkeypatch.chdir(shutil.copytree(made, tmp_path / "here"))

    def run(line, status=0):
        capsys.readouterr()
        try:
            actual = main(shlex.split(line))
        except SystemExit as stop:
            actual = stop.code
        streams = capsys.readouterr()
        assert actual == status, streams
        return streams

    return run


@pytest.fixture
def here(run, tmp_path):
    return tmp_path / "here"


def table(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_shows_examples_that_parse(run, command):
    examples = run(f"{command} --help").out.partition("\nexample")[2].splitlines()
    examples = [line.split()[1:] for line in examples if line.startswith(f"  shface {command}")]
    assert examples and all(make_parser().parse_args(words).run for words in examples)


@pytest.mark.parametrize(
    "arguments, slow",
    [
        ("--help", "numpy"),
        (f"identify people.db {file_of(PROBE)}", "sklearn pandas trimesh pyshtools"),
    ],
)
def test_quick_commands_import_nothing_slow(made, arguments, slow):
    command = [sys.executable, "-X", "importtime", "-m", "shface", *arguments.split()]
    log = subprocess.run(command, cwd=made, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "shface.cli" in imported and imported.isdisjoint(slow.split())


def test_simulate_writes_the_cohort(made):
    dataset = shface.load(made / "faces")
    assert dataset.subjects == [record.subject for record in RECORDS]
    written, rendered = dataset.records[-1].load(), RECORDS[-1].load()
    assert_allclose(written.xyz, rendered.xyz, rtol=0, atol=0.001)
    assert_array_equal(written.landmarks, rendered.landmarks)


def test_simulate_replaces_only_its_own_files(run, here):
    (here / "faces" / "mine.abs.gz").write_text("mine")
    run("simulate faces --people 1 --seed 4 --no-landmarks")
    rows = table(here / "faces" / "manifest.csv")
    assert list(rows[0]) == ["path", "subject"]
    scans = {file.name for file in (here / "faces").glob("*.gz")}
    assert scans == {"mine.abs.gz", *(row["path"] for row in rows)}
    (here / "faces" / "manifest.csv").write_text("edited")
    assert "choose another name or folder" in run("simulate faces --people 1", 2).err
    assert (here / "faces" / "manifest.csv").read_text() == "edited"


def test_check_reports_what_is_unusable_ignored_and_repeated(run, here):
    assert f"{len(RECORDS)} usable, 0 unusable" in run("check faces").out
    (here / "faces" / "manifest.csv").rename(here / "faces" / "notes.txt")
    shutil.copy(file_of(PROBE), "faces/9d1.abs.gz")
    shutil.copy("empty.abs", "faces/9d2.abs")
    out, err = run("check faces", 2)
    assert "4 people (layout: frgc)" in out and "1 file ignored: notes.txt" in out
    assert "9d1.abs.gz: the same scan as" in out and "1 unusable" in out
    assert "9d2.abs: the file is empty" in err


def test_a_scan_outside_every_persons_folder_is_not_dropped_silently(run, here):
    (here / "mixed" / "ada").mkdir(parents=True)
    for place in ("mixed/ada/a.abs.gz", "mixed/loose.abs.gz"):
        shutil.copy(file_of(PROBE), place)
    assert "left out 1 file of no person: mixed/loose.abs.gz" in run("enroll new.db mixed").err


def test_landmarks_are_in_the_files_frame(run):
    np.save("metres.npy", PROBE.load().xyz * [0.001, -0.001, -0.001])
    found = json.loads(run("landmarks metres.npy --json").out)
    assert list(found) == ["left_eye", "right_eye", "nose", "chin"]
    expected = PROBE.true_landmarks() * [0.001, -0.001, -0.001]
    assert_allclose(list(found.values()), expected, rtol=0, atol=0.01)
    assert run("landmarks metres.npy").out.startswith("left_eye\t")


def test_encode_finishes_the_others_and_names_the_bad_scan(run, here):
    (here / "list.csv").write_text(f"path,subject\nempty.abs,007\n{file_of(PROBE)},7\n")
    assert "empty.abs: the file is empty" in run("encode list.csv --out c.npz --lmax 9", 2).err
    expected = shface.encode(
        shface.read_scan(file_of(PROBE)), shface.Settings.preset("tuned", lmax=9)
    )
    with np.load("c.npz") as saved:
        assert saved["subjects"].tolist() == ["007", "7"]
        assert saved["paths"][0] == str(here / "empty.abs")
        assert json.loads(saved["settings"].item())["lmax"] == 9
        assert np.isnan(saved["coefficients"][0]).all()
        assert_allclose(saved["coefficients"][1], expected.values, atol=1e-5)


def test_encode_replaces_only_its_own_output_and_only_when_done(run, here):
    for lmax in (4, 5):
        run(f"encode {file_of(PROBE)} --out c.npz --preset thesis --lmax {lmax}")
    assert "nothing was written" in run("encode empty.abs --out c.npz", 2).err
    with np.load("c.npz") as saved:
        assert saved["coefficients"].shape == (1, 36)
    np.savez("mine.npz", a=[1])
    for name in ("mine.npz", "people.db", "faces/manifest.csv"):
        before = (here / name).read_bytes()
        assert "choose another name" in run(f"encode faces --out {name}", 2).err
        assert (here / name).read_bytes() == before
    assert not list(here.glob(".*"))


def test_evaluate_counts_a_bad_scan_as_a_miss(run, here):
    (here / file_of(PROBE)).write_bytes(b"")
    out, err = run("evaluate faces --out results --protocol t1")
    probes = len(RECORDS) - 3
    first = table(here / "results" / "cmc.csv")[0]
    assert (first["method"], first["rank"], int(first["probes"])) == ("tuned", "1", probes)
    assert float(first["score"]) == pytest.approx((probes - 1) / probes)
    assert f"{(probes - 1) / probes:.3f}" in out and "1 scan failed" in err
    assert table(here / "results" / "failures.csv")[0]["path"].endswith(file_of(PROBE))


def test_evaluate_runs_each_preset_at_each_lmax(run, here):
    run("evaluate faces --out r --protocol T1 --preset thesis --preset tuned --lmax 5 --lmax 9")
    rows = table(here / "r" / "verification.csv")
    made = [(row["preset"], row["lmax"]) for row in rows if row["method"] in ("sht-euc", "tuned")]
    assert made == [("thesis", "5"), ("thesis", "9"), ("tuned", "5"), ("tuned", "9")]
    assert len(table(here / "r" / "probes.csv")) == len(rows) * (len(RECORDS) - 3)


def test_a_method_of_the_thesis_bears_its_name_only_on_the_thesiss_coefficients(run, here):
    command = "evaluate faces --out r --protocol T1 --method sht-euc"
    assert "sht-euc on" not in run(command).out
    assert table(here / "r" / "cmc.csv")[0]["preset"] == "thesis"
    assert "sht-euc on tuned" in run(f"{command} --preset tuned").out


def test_evaluate_follows_roles_and_breaks_scores_down(run, here):
    rows = [
        f"{file_of(r)},{r.subject},{'gallery' if r.sitting == 1 else 'probe'},{r.sitting % 2}\n"
        for r in RECORDS
    ]
    (here / "mine.csv").write_text("path,subject,role,odd\n" + "".join(rows))
    assert "odd" in run("evaluate mine.csv --out r --by odd").out
    assert {row["path"] for row in table(here / "r" / "probes.csv")} == {
        str(here / file_of(record)) for record in RECORDS if record.sitting != 1
    }
    assert [row["value"] for row in table(here / "r" / "by.csv")] == ["0", "1"]
    assert "leave out --protocol" in run("evaluate mine.csv --out r --protocol T1", 2).err
    assert "only evaluate reads the role" in run("enroll new.db mine.csv").err


def test_identify_prints_a_line_for_every_scan(run):
    paths = [file_of(PROBE), "empty.abs", file_of(STRANGER)]
    out, err = run(f"identify people.db {' '.join(paths)} --json", 2)
    known, bad, stranger = lines = [json.loads(line) for line in out.splitlines()]
    assert [(line["path"], line["match"]) for line in lines] == list(
        zip(paths, ["Zoë", None, None], strict=True)
    )
    assert known["candidates"][0]["score"] > known["threshold"] > stranger["candidates"][0]["score"]
    assert "empty" in bad["error"] and "empty.abs" in err
    assert "\tno match\t" in run(f"identify people.db {file_of(STRANGER)}").out


def test_together_gives_one_answer_from_the_usable_scans(run):
    out, err = run(f"identify people.db empty.abs {file_of(PROBE)} --together --json")
    answer = json.loads(out)
    assert (answer["match"], answer["used"], answer["scans"]) == (
        "Zoë",
        1,
        2,
    ) and "empty.abs" in err
    assert answer["quality"]["share_seen"] > 0.8
    assert "several people" in run("identify people.db faces --together", 2).err


def test_compare_exits_with_its_answer(run):
    assert run(f"compare {file_of(PROBE)} {file_of(FIRST[PROBE.subject])}").out.startswith("same")
    assert not json.loads(run(f"compare {file_of(PROBE)} {file_of(STRANGER)} --json", 1).out)[
        "same"
    ]
    assert "empty.abs" in run(f"compare {file_of(PROBE)} empty.abs", 2).err


def test_inspect_writes_a_page_with_or_without_a_face(run, here):
    assert "% seen" in run(f"inspect {file_of(PROBE)} --out page.html").out
    assert "good enough to enrol" in (here / "page.html").read_text()
    np.save("wall.npy", np.dstack([*np.mgrid[:300:3, :300:3], np.ones((100, 100))]))
    assert "no face" in run("inspect wall.npy --out page.html", 2).err
    assert "No face was found" in (here / "page.html").read_text()
    assert "overwritten" in run(f"inspect {file_of(PROBE)} --out people.db", 2).err


def test_verify_exits_with_its_decision(run):
    assert "accepted" in run(f"verify people.db {file_of(PROBE)} --name Zoë").out
    rejected = run(f"verify people.db {file_of(STRANGER)} --name Zoë --json", 1).out
    assert json.loads(rejected)["accepted"] is False


def test_enroll_list_export_remove(run, here, monkeypatch):
    monkeypatch.setenv("SHFACE_CACHE_DIR", str(here / "cache"))
    (here / file_of(PROBE)).write_bytes(b"")
    assert f"{len(RECORDS) - 1} enrolled" in run("enroll new.db faces", 2).out
    assert f"{len(RECORDS) - 1} unchanged" in run("enroll new.db faces", 2).out
    run(f"gallery remove new.db {STRANGER.subject}")
    listed = [json.loads(line) for line in run("gallery list new.db --json").out.splitlines()]
    assert {person["name"] for person in listed} == set(FIRST) - {STRANGER.subject}
    run("gallery export new.db --out out.npz")
    with np.load("out.npz") as saved:
        assert len(saved["coefficients"]) == sum(person["scans"] for person in listed)
    assert run("gallery list people.db").out == "Zoë\t1\n"
    assert not (here / "cache").exists()


@pytest.mark.parametrize(
    "line, cause",
    [
        ("simulate empty.abs", "is a file"),
        ("simulate out --people 0", "1 or more"),
        ("simulate out --model empty.abs", "not a face model"),
        ("check nowhere", "nowhere: no such file or folder"),
        ("check people.db", "people.db: "),
        ("landmarks faces", "faces: this is a folder"),
        ("landmarks 'two\nlines\x1b[2J.abs'", r"two\nlines\x1b[2J.abs: no such file"),
        (f"landmarks {file_of(PROBE)} --units m", "--units"),
        ("encode faces --out c.npz --lmax 0", "lmax must be"),
        ("encode faces --out empty.abs/c.npz", "cannot be written"),
        ("evaluate faces --out out --method nonsense", "invalid choice"),
        ("evaluate faces --out out --lmax 100", "choose --lmax of 48 or less"),
        ("evaluate faces --out out --lmax 20 --method eigenface", "leave out --lmax"),
        ("evaluate faces --out out --by pose", "no column 'pose'"),
        ("evaluate faces --out out --units m", "no scan is usable"),
        ("encode faces --out c.npz --lmax 5 --lmax 9", "--lmax is given twice"),
        (f"rebuild {file_of(PROBE)} --out face.png", "must be one of .ply"),
        ("rebuild empty.abs --out face.ply", "empty.abs: the file is empty"),
        ("evaluate faces --out empty.abs", "is a file"),
        (f"enroll new.db {file_of(PROBE)}", "--name"),
        (f"enroll new.db {file_of(PROBE)} --name ''", "a name must be"),
        ("enroll new.db faces --name Ada", "several people"),
        ("enroll faces/manifest.csv faces", "not a gallery"),
        (f"enroll new.ply {file_of(PROBE)} --name Ada", "name the gallery first"),
        (f"identify new.db {file_of(PROBE)}", "no such gallery"),
        (f"identify people.db {file_of(PROBE)} --far 5", "far must be"),
        (f"verify people.db {file_of(PROBE)} --name Ada", "nobody named 'Ada'"),
        ("verify people.db empty.abs --name Zoë", "empty.abs: the file is empty"),
        ("gallery remove people.db Ada", "nobody named 'Ada'"),
    ],
)
def test_bad_input_exits_2_with_its_cause_and_leaves_nothing(run, here, line, cause):
    before = set(here.iterdir())
    assert cause in run(line, 2).err
    assert set(here.iterdir()) == before


def test_a_terminal_gets_a_progress_bar(run, monkeypatch):
    assert run("check faces").err == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert f"{len(RECORDS)}/{len(RECORDS)}" in run("check faces").err


def test_twins_are_forced_and_a_mistake_is_renamed_or_merged(run):
    refusal = run(f"enroll people.db {file_of(PROBE)} --name Twin", 2).err
    assert "the face of 'Zoë'" in refusal and "--force" in refusal and "people.db" not in refusal
    run(f"enroll people.db {file_of(PROBE)} --name Twin --force")
    assert "merge them" in run("gallery rename people.db twin ZOË", 2).err
    run("gallery merge people.db twin --into zoë")
    run("gallery rename people.db ZOË 'Zoë Ng'")
    assert run("gallery list people.db").out == "Zoë Ng\t2\n"


@pytest.mark.parametrize("erase", ["gallery remove people.db Zoë", "cache clear"])
def test_no_face_is_left_in_the_cache(run, tmp_path, monkeypatch, erase):
    monkeypatch.setenv("SHFACE_CACHE_DIR", str(cache := tmp_path / "cache"))

    def kept():
        return b"".join(path.read_bytes() for path in cache.rglob("*") if path.is_file())

    run(f"encode {file_of(PROBE)} --out a.npz")
    with np.load("a.npz") as saved:
        trace = saved["coefficients"][0, :8].tobytes()
    run("gallery remove people.db Nobody", 2)
    assert trace in kept()
    run(erase)
    assert not kept()
    run("cache clear")


def test_when_every_scan_fails_the_earlier_results_stay(run, tmp_path):
    run("evaluate faces --out results --method sht-euc --lmax 5")
    before = {path: path.read_bytes() for path in tmp_path.glob("here/results/*")}
    for path in tmp_path.glob("here/faces/*.gz"):
        path.write_bytes(b"cut")
    assert "no scan is usable" in run("evaluate faces --out results", 2).err
    assert before and before == {path: path.read_bytes() for path in before}


def test_a_unit_may_be_a_number(run):
    np.save("a.npy", PROBE.load().xyz / 0.37)
    assert "--units" in run("identify people.db a.npy", 2).err
    assert "\tZoë\t" in run("identify people.db a.npy --units 0.37").out
    assert "the mm in a unit" in run("identify people.db a.npy --units -1", 2).err


def test_a_command_within_another_program_leaves_its_garbage_collectable(tmp_path):
    frozen = gc.get_freeze_count()
    assert main(["simulate", str(tmp_path / "faces"), "--people", "1"]) == 0
    assert gc.get_freeze_count() <= frozen
