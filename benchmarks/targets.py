"""The package's speed targets, on scans from a seed that nothing was tuned on."""

import gzip
import io
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from benchmarks import baseline, scenes
from benchmarks.timing import Row, duration, run, side_by_side
from shface import Gallery, Scan, Settings, encode, evaluate, read_scan
from shface.datasets.simulated import SimulatedRecord, cohort
from shface.gallery.samples import Sample
from shface.io import decimals
from shface.io.frgc import to_abs_gz
from shface.matching.methods import make_matcher
from shface.tuned.observation import Observation

SEED, SCANS, ENROLLED, PROBES, FRAMES = 2008, 25, 10_000, 200, 300
THESIS_SETTINGS = Settings.preset("thesis")


def measure(scratch: Path) -> Iterator[Row]:
    scans = [record.load() for record in cohort(seed=SEED).records[: 4 * SCANS : 4]]
    paths = [scratch / f"{number}.abs.gz" for number in range(SCANS)]
    for scan, path in zip(scans, paths, strict=True):
        path.write_bytes(to_abs_gz(scan))
    yield from _encoding(scans, paths)
    yield from _finding()
    yield from _decimals(paths)
    yield from _matching(scans, paths[0], scratch)
    yield from _commands(paths[0], scratch)
    helps = [run("shface", "--help", cache=scratch).seconds for _ in range(5)]
    yield "shface --help", duration(float(np.median(helps))), "0.3 s"


def _commands(scan: Path, scratch: Path) -> Iterator[Row]:
    """Whole commands, from starting Python to their last line."""
    shface, gallery = partial(run, "shface", cache=scratch), scratch / "one.db"
    first = shface("enroll", gallery, scan, "--name", "A", NUMBA_CACHE_DIR=str(scratch / "numba"))
    yield "the first command after installing", duration(first.seconds), "6 s"

    (frames := scratch / "frames").mkdir()
    record = cast(SimulatedRecord, cohort(1, SEED).records[0])
    for number, frame in enumerate(scenes.sweep(record, FRAMES)):
        np.save(frames / f"{number}.npy", frame.xyz.astype(np.float32))
    rate = FRAMES / shface("identify", gallery, frames, "--together").seconds
    yield f"{FRAMES} frames of 320 by 240, --together", f"{rate:.0f} a second", "30 a second"

    shface("simulate", scratch / "faces", "--people", 60, "--seed", SEED)
    evaluate = ("evaluate", scratch / "faces", "--preset", "thesis", "--out", scratch / "scores")
    one, ten = (
        shface(*evaluate, *(f"--lmax={n}" for n in degrees), cache=scratch / str(degrees)).seconds
        for degrees in ([200], range(20, 201, 20))
    )
    measured = f"{ten / one:.1f} times: {duration(ten)} against {duration(one)}"
    yield "evaluate on 60 people at ten values of Lmax, against one", measured, "2 times"


def _encoding(scans: list[Scan], paths: list[Path]) -> Iterator[Row]:
    arrays = [scan.xyz.astype(float) for scan in scans]
    marks = np.array([scan.landmarks for scan in scans])[:, [1, 0, 2, 3]]
    plain, thesis, tuned, plain_file, thesis_file = side_by_side(
        range(SCANS),
        lambda i: baseline.encode(arrays[i], marks[i]),
        lambda i: encode(Scan(arrays[i], marks[i]), THESIS_SETTINGS),
        lambda i: encode(Scan(arrays[i])),
        lambda i: baseline.encode(baseline.read_abs(paths[i]), marks[i]),
        lambda i: encode(Scan(read_scan(paths[i]).xyz, marks[i]), THESIS_SETTINGS),
    )
    for work, ours, theirs, target in (
        ("thesis, from memory, with landmarks", thesis, plain, "60 times"),
        ("thesis, from .abs.gz, with landmarks", thesis_file, plain_file, "22 times"),
        ("tuned, from memory, face finding included", tuned, plain, "8 times"),
    ):
        yield (
            work,
            f"{theirs / ours:.1f} times: {duration(ours)} against {duration(theirs)}",
            target,
        )


def _finding() -> Iterator[Row]:
    """`tuned` on harder scans than a frontal one."""
    for probes, target in (("kinect", "150 ms"), ("profile", "500 ms")):
        scans = [record.load() for record in cohort(9, SEED, probes=probes, enrolled=0).records]
        yield f"tuned, a simulated {probes} scan", duration(*side_by_side(scans, encode)), target
    record = cast(SimulatedRecord, cohort(1, SEED).records[0])
    frames, room = scenes.sweep(record, 9)[1:-1], scenes.room(record, 2_500_000)
    yield "tuned, a phone's 320 by 240 frame", duration(*side_by_side(frames, encode)), "150 ms"
    yield "tuned, a room of 2.5 million points", duration(*side_by_side([room] * 2, encode)), "5 s"


def _decimals(paths: list[Path]) -> Iterator[Row]:
    """What the package's own parser of FRGC's numbers saves over its libraries'."""

    def by_pandas(body: bytes) -> None:
        pd.read_csv(io.BytesIO(body.replace(b" ", b"\n")), header=None, dtype=float)

    bodies = [gzip.decompress(path.read_bytes()).split(b"\n", 3)[3] for path in paths[:6]]
    seconds = side_by_side(bodies, decimals.parse, by_pandas, partial(np.fromstring, sep=" "))
    measured = "{}, against {} by pandas and {} by NumPy".format(*map(duration, seconds))
    yield "parsing the numbers of one .abs file", measured, ""


def _crowd(scans: list[Scan], count: int) -> NDArray:
    """Coefficients of many people: random blends of a few, as only their number matters."""
    few = np.array([encode(scan).values for scan in scans])
    rng = np.random.default_rng(SEED)
    blends = rng.normal(0, len(few) ** -0.5, (count, len(few))) @ few
    return (blends + rng.normal(0, few.std(axis=0) / 3, blends.shape)).astype("<f4")


def _matching(scans: list[Scan], probe_path: Path, scratch: Path) -> Iterator[Row]:
    crowd, seen = _crowd(scans, ENROLLED), cast(Observation, encode(scans[0])).seen
    rows = np.c_[crowd, np.tile(seen, (ENROLLED, 1))]
    matcher = make_matcher("tuned", seen=True).fit(rows, np.arange(ENROLLED))
    (seconds,) = side_by_side([rows[:PROBES]] * 3, matcher.decision_function)
    yield (
        "matching with tuned",
        f"{PROBES * ENROLLED / seconds / 1e6:.1f} million a second",
        "5 million",
    )

    with Gallery(scratch / "crowd.db", create=True) as gallery:
        for number, values in enumerate(crowd):
            gallery._add(Sample(Observation(values, seen), str(number)), str(number), force=True)

        strangers = [encode(record.load()) for record in cohort(9, SEED + 1).records]
        known = [Observation(values, seen) for values in crowd[:30]]
        for who, probes in (("an enrolled person", known), ("a stranger", strangers)):
            (seconds,) = side_by_side(probes, gallery.search)
            yield f"searching 10,000 people for {who}", duration(seconds), "20 ms"
    call = ("shface", "identify", scratch / "crowd.db", probe_path)
    calls = [run(*call, cache=scratch).seconds for _ in range(5)]
    yield "a whole shface identify among 10,000", duration(float(np.median(calls))), "1 s"

    (seconds,) = side_by_side([cohort(seed=SEED)] * 2, partial(evaluate, settings=THESIS_SETTINGS))
    yield "eight methods on T1 to T4, 941 cached scans", duration(seconds), "30 s"
