"""A copy of a scan is found by its content, and is never a hit."""

import numpy as np
import pytest
import trimesh

from shface import Dataset, Scan, Settings, evaluate, load
from tests.test_one_identity import Z_UP, head


def extent(scan):
    """Tells the two heads apart, in any unit and on any axes."""
    sizes = np.sort(np.ptp(scan.xyz, axis=0))
    return sizes[:2] / sizes[2]


def rescanned(mesh, seed):
    noise_mm = np.random.default_rng(seed).normal(0, 0.1, mesh.vertices.shape)
    return trimesh.Trimesh(mesh.vertices + noise_mm, mesh.faces, process=False)


@pytest.mark.parametrize(
    "name, matrix",
    [
        ("2.ply", np.eye(3)),
        ("2.stl", Z_UP / 10),
        ("2.obj", np.eye(3) / 1000),
        ("2.glb", Z_UP / 1000),
    ],
)
def test_a_copy_in_any_format_is_a_miss_and_a_new_scan_is_not(tmp_path, name, matrix):
    for person, mesh in {"ada": head(0)[0], "bo": head(1)[0]}.items():
        (tmp_path / person).mkdir()
        mesh.export(tmp_path / person / "1.ply")
        rescanned(mesh, 0).export(tmp_path / person / "3.ply")
    trimesh.Trimesh(mesh.vertices @ matrix.T, mesh.faces, process=False).export(
        tmp_path / "bo" / name
    )
    results = evaluate(load(tmp_path), [extent, Settings(lmax=9)], ["T1"], ["nearest"])
    for trial in results.trials.values():
        assert trial.hits.tolist() == [True, False, True]
    reason = f"it is a copy of {tmp_path / 'bo' / '1.ply'}"
    assert results.failures["reason"].tolist() == [reason] * 2
    assert results.probes["failure"].tolist() == ["", reason, ""] * 2


@pytest.mark.parametrize(
    "seeds, roles, hits, copies",
    [
        ([0, 0, 1, 2], "pggp", [False, True], {0: 1}),  # the probe is listed first
        ([0, 1, 1, 2, 3], "gppgp", [True, False, True], {2: 1}),
        ([0, 0, 1, 2, 3], "ggpgp", [True, True], {1: 0}),
    ],
)
def test_the_gallery_keeps_its_scan_and_a_probe_counts_once(seeds, roles, hits, copies):
    people = [0] * (len(seeds) - 2) + [1, 1]
    scans = [
        Scan(rescanned(head(n)[0], seed).vertices) for n, seed in zip(people, seeds, strict=True)
    ]
    data = Dataset.from_scans(scans, people)
    data = data.with_column("role", [{"g": "gallery", "p": "probe"}[role] for role in roles])
    (trial,) = evaluate(data, extent).trials.values()
    assert (trial.hits.tolist(), trial.split.copies) == (hits, copies)
