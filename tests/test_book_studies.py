"""The measurements of the book's first five chapters, on cases with known answers."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import sph_harm_y

from book.chapter import published
from book.definitions import definitions
from book.plots import faces
from shface.datasets.dataset import Dataset
from shface.datasets.simulated import cohort
from shface.geometry.rigid import rotation_matrix
from shface.sphere.coefficients import degrees_and_orders
from shface.sphere.transform import analyse, grid, synthesise

primer, preprocessing, bandwidth, spectrum = map(
    definitions, ["primer", "data", "bandwidth", "rotation"]
)


def test_the_thesis_recursion_gives_scipys_harmonics():
    nodes = grid(12)
    degrees, orders = (index[:, None, None] for index in degrees_and_orders(12))
    expected = sph_harm_y(degrees, orders, nodes.theta[:, None], nodes.phi)
    assert_allclose(primer.complex_harmonics(12, nodes), expected, atol=1e-12)


@pytest.mark.parametrize("form", [primer.by_fft, primer.by_direct_sum])
def test_both_sums_find_one_harmonic(form):
    nodes = grid(6)
    values = 2 * sph_harm_y(4, 3, nodes.theta[:, None], nodes.phi).real
    found = form(values, primer.legendre(6, np.cos(nodes.theta)), 4 * np.pi * nodes.weights)
    assert_allclose(found, np.outer(np.eye(7)[4], np.eye(7)[3]), atol=1e-12)


def test_a_surface_turns_about_its_centre_as_a_point_does():
    nodes, peak, turn_deg = grid(2), np.array([1.0, 2.0, 3.0]), np.array([10, 20, 30])
    turned = spectrum.about_centre(analyse((nodes.directions @ peak + 1) ** 2), turn_deg)
    expected = (nodes.directions @ rotation_matrix(np.radians(turn_deg)) @ peak + 1) ** 2
    assert_allclose(synthesise(turned, nodes), expected, atol=1e-10)


def test_pair_distances_are_sums_of_absolute_differences():
    powers = pd.DataFrame([[0, 0], [1, 2], [5, 5], [0, 4]], index=["a", "a", "b", "a"])
    genuine, others = spectrum.pair_distances(powers)
    assert (genuine, list(others)) == ([3, 4, 3], [10])


def test_zigzag_runs_from_a_smooth_spectrum_to_an_alternating_one():
    falling = 0.9 ** np.arange(60)
    assert bandwidth.zigzag(falling) == 0
    assert bandwidth.zigzag(falling * np.tile([1, 0.1], 30)) == 1


def test_the_cohort_has_the_thesis_protocol_sizes():
    sizes = preprocessing.protocol_sizes(cohort())[["people", "gallery scans", "probes"]]
    assert_allclose(sizes, published("protocols")[["persons", "train_images", "test_images"]])


def test_surplus_counts_the_scans_beyond_table_5_1():
    records = cohort().records
    datasets = [records, records + records[:2], records[1:], cohort(5).records]
    assert [preprocessing.surplus_scans(Dataset("frgc", r)) for r in datasets] == [0, 2, None, None]


def test_a_portrait_shows_the_nearer_surface_the_right_way_up():
    y, x = np.mgrid[1:0:5j, 0:1:5j]
    far, near = (np.dstack([x, y, np.full_like(x, z)]) for z in (0, 1))
    sheets = np.vstack([near, np.full((1, 5, 3), np.nan), far])
    image = faces.render(sheets, (0, 0), 1, tint=sheets[..., 2] * 2 - 1, pixels=40)
    red, _, blue, _ = image[10, 30].astype(int)
    assert blue > red
    assert image[10, 30, 3] == 255 and not (image[21:, :, 3].any() or image[:, :19, 3].any())


def test_snr_and_mean_error_are_those_of_a_known_miss(monkeypatch):
    mappings, scan = definitions("mappings"), cohort(1).records[0].load()
    surface, _ = mappings.expanded(mappings.registered_face(scan), mappings.Settings())
    monkeypatch.setattr(mappings, "rebuilt", lambda *_: 1.01 * surface.radius_cm)
    (row,) = mappings.fidelity(scan, ["full"], [10]).itertuples()
    assert row.snr_db == pytest.approx(40)
    assert row.error_mm == pytest.approx(0.1 * surface.radius_cm[surface.inside].mean())
