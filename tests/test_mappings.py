"""The four mappings, on a spherical cap whose radius is known everywhere."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from shface import Settings
from shface.geometry import spherical
from shface.sphere.transform import analyse, grid
from shface.thesis import Face
from shface.thesis.mappings import base_radius_cm, map_face

NODES, CAP_DEG, CAP_CM = grid(200), 30, 12.5
FROM_FRONT_DEG = np.degrees(np.arccos(NODES.directions[..., 2]))
BASE_CM = np.broadcast_to(base_radius_cm(NODES.theta)[:, None], NODES.shape)


def mapped(**changes):
    angles = np.radians(np.linspace(50, 130, 400))
    directions = spherical.directions(angles, angles)
    directions[directions[..., 2] < np.cos(np.radians(CAP_DEG))] = np.nan
    # Landmarks 12 cm from the cap's centre put that centre at the origin of the expansion.
    face = Face(directions * CAP_CM * 10 - [0, 0, 120], np.zeros((4, 3)))
    return map_face(face, Settings(**changes), NODES)


def test_the_base_surface_has_the_coefficients_of_its_formula():
    assert_allclose(base_radius_cm(np.array([0, np.pi / 2]), "ellipsoid"), [15, 12])
    # The mean of sqrt(144 + 81 u^2) over u from -1 to 1.
    assert analyse(BASE_CM)[0, 0] == pytest.approx(7.5 + 8 * np.arcsinh(0.75))


@pytest.mark.parametrize("mapping", ["partial", "hemisphere", "full", "symmetric"])
def test_every_mapping_keeps_the_middle_of_the_face(mapping):
    surface = mapped(mapping=mapping)
    assert_allclose(surface.radius_cm[FROM_FRONT_DEG < 23], CAP_CM, atol=1e-6)
    assert surface.inside[FROM_FRONT_DEG < CAP_DEG - 0.5].all()
    assert not surface.inside[FROM_FRONT_DEG > CAP_DEG].any()


@pytest.mark.parametrize("stitch, quarter", [("linear", 0.25), ("cubic", 5 / 32)])
def test_the_band_blends_from_the_base_to_the_face(stitch, quarter):
    radius = mapped(band_deg=10, stitch=stitch).radius_cm
    assert_allclose(radius[FROM_FRONT_DEG > CAP_DEG], BASE_CM[FROM_FRONT_DEG > CAP_DEG])
    ring = np.abs(FROM_FRONT_DEG - (CAP_DEG - 2.5)) < 0.3
    share = (radius - BASE_CM)[ring] / (CAP_CM - BASE_CM)[ring]
    assert np.median(share) == pytest.approx(quarter, abs=0.04)


def test_partial_fills_the_box_and_hemisphere_the_front():
    partial, hemisphere = (mapped(mapping=name).radius_cm for name in ("partial", "hemisphere"))
    off_deg = np.maximum(*np.abs(np.degrees(np.meshgrid(NODES.phi, NODES.theta)) - 90))
    assert_allclose(partial[off_deg < CAP_DEG - 1], CAP_CM, atol=1e-6)
    assert not partial[off_deg > CAP_DEG].any()
    assert_allclose(hemisphere[FROM_FRONT_DEG < 89.9], CAP_CM, atol=1e-6)
    assert not hemisphere[FROM_FRONT_DEG > 90.1].any()


def test_mirroring_front_to_back_leaves_no_sine_terms():
    symmetric, full = (analyse(mapped(mapping=name).radius_cm) for name in ("symmetric", "full"))
    assert abs(full[1, -1]) > 0.01
    assert np.abs(symmetric.to_pyshtools().coeffs[1]).max() < 1e-12


def test_a_mapping_of_ones_own_gets_the_face_and_must_fill_the_sphere():
    radius = mapped(mapping=lambda radius, inside, *_: np.where(inside, radius, 7)).radius_cm
    assert_allclose(radius[FROM_FRONT_DEG < CAP_DEG - 0.5], CAP_CM, atol=1e-6)
    assert (radius[FROM_FRONT_DEG > CAP_DEG] == 7).all()
    for unfinished in (lambda radius, *_: radius, lambda radius, inside, *_: radius[inside]):
        with pytest.raises(ValueError, match="must return a finite radius at each"):
            mapped(mapping=unfinished)
