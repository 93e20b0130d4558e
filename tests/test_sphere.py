"""The transform and its features, against pyshtools and closed forms."""

import ducc0
import numpy as np
import pyshtools
import pytest
from numpy.testing import assert_allclose

from shface import Coefficients, InputError
from shface.sphere.coefficients import fold, psd
from shface.sphere.transform import analyse, grid, synthesise, to_ducc


def random_coefficients(lmax, seed=0):
    return Coefficients(np.random.default_rng(seed).standard_normal((lmax + 1) ** 2))


def smooth_function(theta, phi):
    theta, phi = np.meshgrid(theta, phi, indexing="ij")
    return np.exp(np.sin(theta) * np.cos(phi - 0.7) + 0.5 * np.cos(theta)) / (
        1.3 + np.sin(theta) * np.sin(phi)
    )


@pytest.mark.parametrize("lmax", [60, 200])
def test_coefficients_equal_those_of_pyshtools_on_its_own_grid(lmax):
    n = 2 * lmax + 2
    theirs = smooth_function(np.arange(n) * np.pi / n, np.arange(2 * n) * np.pi / n)
    ours = analyse(smooth_function(grid(lmax).theta, grid(lmax).phi)).to_pyshtools()
    assert_allclose(ours.coeffs, pyshtools.expand.SHExpandDH(theirs, sampling=2), atol=1e-9, rtol=0)


def test_synthesis_equals_pyshtools_at_every_degree():
    coefficients, nodes = random_coefficients(200), grid(200)
    values = synthesise(coefficients, nodes)
    for ring, longitude in [(0, 3), (57, 200), (100, 0), (180, 333)]:
        lat, lon = 90 - np.degrees(nodes.theta[ring]), np.degrees(nodes.phi[longitude])
        expected = pyshtools.expand.MakeGridPoint(coefficients.to_pyshtools().coeffs, lat, lon)
        assert values[ring, longitude] == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize(
    "degree, order, harmonic",
    [
        (0, 0, lambda t, p: 1 + 0 * t),
        (1, 0, lambda t, p: 3**0.5 * np.cos(t)),
        (1, 1, lambda t, p: 3**0.5 * np.sin(t) * np.cos(p)),
        (1, -1, lambda t, p: 3**0.5 * np.sin(t) * np.sin(p)),
        (2, 0, lambda t, p: 5**0.5 / 2 * (3 * np.cos(t) ** 2 - 1)),
        (2, -1, lambda t, p: 15**0.5 * np.sin(t) * np.cos(t) * np.sin(p)),
        (2, 2, lambda t, p: 15**0.5 / 2 * np.sin(t) ** 2 * np.cos(2 * p)),
        (3, -3, lambda t, p: (35 / 8) ** 0.5 * np.sin(t) ** 3 * np.sin(3 * p)),
    ],
)
def test_a_closed_form_harmonic_has_one_coefficient(degree, order, harmonic):
    found = analyse(harmonic(*np.meshgrid(grid(8).theta, grid(8).phi, indexing="ij")))
    assert found[degree, order] == pytest.approx(1)
    assert np.count_nonzero(np.abs(found.values) > 1e-12) == 1


@pytest.mark.parametrize("lmax", [1, 2, 17, 512])
def test_analysis_undoes_synthesis(lmax):
    coefficients = random_coefficients(lmax)
    for degree in (lmax, lmax + 5):
        back = analyse(synthesise(coefficients, grid(degree)), lmax)
        assert_allclose(back.values, coefficients.values, atol=1e-10, rtol=0)


def test_the_psd_survives_rotation_and_the_coefficients_do_not():
    coefficients = random_coefficients(100)
    turned = Coefficients.from_pyshtools(coefficients.to_pyshtools().rotate(31, 77, -140))
    assert_allclose(analyse(synthesise(turned, grid(100))).psd(), coefficients.psd(), rtol=1e-9)
    assert np.abs(turned.values - coefficients.values).mean() > 0.5


def test_psd_and_folding_by_hand():
    values = np.array([2.0, -3, 0, 3, 1, -2, -3, 4, 5])
    assert_allclose(psd(values), [4, 6, 11])
    assert_allclose(fold(values), [2, 0, 6, 3, 6, 6])


def test_degrees_that_are_not_there_are_refused():
    with pytest.raises(InputError, match="from 0 to 3"):
        random_coefficients(3).truncate(4)
    with pytest.raises(InputError, match="grid's degree"):
        analyse(np.ones(grid(3).shape), 4)
    with pytest.raises(IndexError):
        random_coefficients(3)[1, 2]


def test_complex_coefficients_are_refused():
    with pytest.raises(ValueError, match="complex"):
        Coefficients.from_pyshtools(pyshtools.SHCoeffs.from_zeros(3, kind="complex"))
    with pytest.raises(ValueError, match="real numbers"):
        Coefficients(np.ones(4, complex))


@pytest.mark.parametrize("varied", [[], [0], [3, 4, 11], range(13)])
def test_constant_rings_are_expanded_like_any_others(varied):
    random, nodes = np.random.default_rng(0), grid(12)
    values = np.repeat(random.random((13, 1)), nodes.shape[1], axis=1)
    values[list(varied)] = random.random((len(varied), nodes.shape[1]))
    whole = ducc0.sht.analysis_2d(map=values[None], spin=0, lmax=9, geometry="GL")[0]
    np.testing.assert_allclose(to_ducc(analyse(values, 9)), whole, atol=1e-13)
