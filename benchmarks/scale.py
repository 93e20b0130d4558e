"""One thing varied at a time: Lmax, the size of a scan, the number of scans, and cores."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import trimesh
from numpy.typing import NDArray
from sklearn.linear_model import RidgeClassifier

from benchmarks.targets import SEED
from benchmarks.timing import Row, duration, run, side_by_side, timed
from shface import Scan, Settings, encode, evaluate, load, map_scans, read_scan
from shface.datasets.simulated import cohort
from shface.facemodel.head import load_model

REPEATS, FEW, SOME, MANY = 6, 5, 1000, 10_000
# A simulated cohort of so many people has just over `MANY` scans.
MANY_PEOPLE = 2920


def measure(scratch: Path) -> Iterator[Row]:
    records = cohort(MANY_PEOPLE, SEED).records[:MANY]
    scan = records[0].load()
    for lmax in (10, 200, 512):
        seconds = side_by_side([scan] * REPEATS, partial(encode, settings=Settings(lmax=lmax)))
        yield f"thesis at Lmax {lmax}", duration(*seconds), ""
    small = Scan(_depth_map(scan))
    yield "tuned on a 100 by 100 depth map", duration(*side_by_side([small] * REPEATS, encode)), ""

    model = load_model()
    head = model.vertices(np.zeros(len(model.identity)), np.zeros(len(model.expression)))
    mesh = trimesh.Trimesh(head, model.triangles, process=False).subdivide(iterations=3)
    mesh.export(scratch / "large.ply")
    seconds = side_by_side([scratch / "large.ply"] * 3, lambda path: encode(read_scan(path)))
    yield f"tuned on a PLY of {len(mesh.faces) / 1e6:.1f} million triangles", duration(*seconds), ""

    for record, xyz in zip(records, map_scans(_depth_map, records), strict=True):
        np.save(scratch / record.path, xyz)
    for count in (FEW, SOME, MANY):
        # The few are taken from several people, so that there is something to evaluate.
        chosen = [*records[:2], *records[8:11]] if count == FEW else records[:count]
        lines = "".join(f"{record.path}.npy,{record.subject}\n" for record in chosen)
        (scratch / f"{count}.csv").write_text("path,subject\n" + lines)
    yield from _commands(scratch)
    yield from _own_ideas(scratch)
    yield from _thesis(scratch)


def _depth_map(scan: Scan) -> NDArray:
    return scan.xyz[40:440:4, 120:520:4]


def _own_ideas(scratch: Path) -> Iterator[Row]:
    """The function is trivial, so that the time is shface's."""
    features = {"own": lambda scan: np.nan_to_num(scan.xyz[::4, ::4, 2])}
    for count in (SOME, MANY):
        data, scans = load(scratch / f"{count}.csv"), f"{count:,} depth maps"
        for name, method in {
            "function": "nearest",
            "function and classifier": RidgeClassifier(),
        }.items():
            results, seconds = timed(evaluate, data, features, None, {"own": method})
            yield f"your own {name} on T1 to T4, {scans}", duration(seconds), ""
        _, seconds = timed(results.save, scratch / f"report{count}")
        yield f"saving those results with report.html, {scans}", duration(seconds), ""


def _thesis(scratch: Path) -> Iterator[Row]:
    for count, target in ((SOME, ""), (MANY, "3 GB")):
        options = "--preset", "thesis", "--out", scratch / f"thesis{count}"
        cost = run(
            "shface",
            "evaluate",
            scratch / f"{count}.csv",
            *options,
            cache=scratch / f"thesis cache{count}",
        )
        yield f"shface evaluate --preset thesis, {count:,} depth maps", str(cost), target


def _commands(scratch: Path) -> Iterator[Row]:
    for count in (FEW, MANY):
        data, shface = scratch / f"{count}.csv", partial(run, "shface", cache=scratch / str(count))
        scans = f"{count:,} depth maps"
        yield (
            f"shface encode, {scans}",
            str(shface("encode", data, "--out", scratch / f"{count}.npz")),
            "",
        )
        cost = shface("evaluate", data, "--out", scratch / f"results{count}")
        yield f"shface evaluate on T1 to T4 after that, {scans}", str(cost), ""
    one, two = (
        run(
            *("shface", "encode", scratch / f"{SOME}.csv", "--jobs", jobs),
            *("--out", scratch / f"jobs{jobs}.npz"),
            cache=scratch / f"jobs{jobs}",
        ).seconds
        for jobs in (1, 2)
    )
    gain = f"{one / two:.2f} times: {duration(two)} against {duration(one)}"
    yield f"shface encode, {SOME:,} depth maps, two cores against one", gain, "1.7 times"
