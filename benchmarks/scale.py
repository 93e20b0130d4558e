"""One thing varied at a time: Lmax, the size of a scan, the number of scans, and cores."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import trimesh

from benchmarks.targets import SEED
from benchmarks.timing import Row, duration, run, side_by_side
from shface import Scan, Settings, encode, read_scan
from shface.datasets.simulated import cohort
from shface.facemodel.head import load_model

REPEATS, FEW, SOME, MANY = 6, 5, 1000, 10_000


def measure(scratch: Path) -> Iterator[Row]:
    records = cohort(2920, SEED).records[:MANY]
    scan = records[0].load()
    for lmax in (10, 200, 512):
        seconds = side_by_side([scan] * REPEATS, partial(encode, settings=Settings(lmax=lmax)))
        yield f"thesis at Lmax {lmax}", duration(*seconds), ""
    small = Scan(scan.xyz[40:440:4, 120:520:4])
    yield "tuned on a 100 by 100 depth map", duration(*side_by_side([small] * REPEATS, encode)), ""

    model = load_model()
    head = model.vertices(np.zeros(len(model.identity)), np.zeros(len(model.expression)))
    mesh = trimesh.Trimesh(head, model.triangles, process=False).subdivide(iterations=3)
    mesh.export(scratch / "large.ply")
    seconds = side_by_side([scratch / "large.ply"] * 3, lambda path: encode(read_scan(path)))
    yield f"tuned on a PLY of {len(mesh.faces) / 1e6:.1f} million triangles", duration(*seconds), ""

    for record in records:
        np.save(scratch / record.path, record.load().xyz[40:440:4, 120:520:4])
    for count in (FEW, SOME, MANY):
        # The few are taken from several people, so that there is something to evaluate.
        chosen = [*records[:2], *records[8:11]] if count == FEW else records[:count]
        lines = "".join(f"{record.path}.npy,{record.subject}\n" for record in chosen)
        (scratch / f"{count}.csv").write_text("path,subject\n" + lines)
    yield from _commands(scratch)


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
