"""Cleaning, cropping, rasterising and alignment, on cases with known answers."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from shface import Scan, Settings
from shface.facemodel import chart
from shface.facemodel.template import builtin_template
from shface.geometry import symmetric
from shface.geometry.cloud import cells, thin
from shface.geometry.nearest import Boxes
from shface.geometry.raster import grid_triangles, rasterise
from shface.geometry.rigid import kabsch, rotation_matrix
from shface.geometry.spherical import spherical
from shface.thesis import Face, align_to_average
from shface.thesis.cleaning import _deviation_from_median, fill_gaps, remove_spikes, smooth
from shface.thesis.cropping import crop
from shface.thesis.registration import register


def plane(rows=20, cols=30):
    row, col = np.mgrid[:rows, :cols].astype(float)
    return np.dstack([col, -row, 0.3 * col + 0.1 * row])


def average_face():
    template = builtin_template()
    xyz = np.where(template.window[..., None] > 0.5, chart.points_mm(template.radius_mm), np.nan)
    return Face(xyz, template.landmarks_mm)


def test_gaps_are_filled_along_rows_then_columns_and_never_extrapolated():
    xyz = plane()
    xyz[5:9, 4:20] = xyz[12] = xyz[0, :3] = np.nan
    filled = fill_gaps(xyz)
    assert_allclose(filled[1:], plane()[1:])
    assert np.isnan(filled[0, :3]).all()

    cross = np.zeros((3, 3, 3))
    cross[1] = [[2] * 3, [np.nan] * 3, [4] * 3]
    assert_allclose(fill_gaps(cross)[1, 1], 3)


def test_spikes_go_and_smaller_bumps_stay():
    xyz = plane()
    xyz[5, 5, 2] += 12
    xyz[10, 20, 2] += 3
    change = remove_spikes(xyz, 5)[..., 2] - plane()[..., 2]
    assert change[5, 5] == pytest.approx(0) and change[10, 20] == pytest.approx(3)


def test_the_depth_steps_of_a_coarse_sensor_are_not_spikes():
    xyz = plane(60, 60)
    xyz[..., 2] = 8 * np.round(np.random.default_rng(0).normal(0.5, 0.3, (60, 60)).clip(0, 1))
    assert_allclose(remove_spikes(xyz, 5), xyz)


def test_the_branchless_median_equals_scipys():
    depth = np.random.default_rng(1).standard_normal((15, 23))
    expected = np.abs(depth - ndimage.median_filter(depth, 3, mode="nearest"))
    assert_allclose(_deviation_from_median(np.pad(depth, 1, mode="edge")), expected)


def test_smoothing_moves_a_plane_by_half_a_pixel():
    assert_allclose(smooth(plane()), plane()[:-1, :-1] + [0.5, -0.5, 0.2])


def test_the_crop_has_the_area_of_its_two_half_ellipses():
    xyz = plane(260, 200) * [1, 1, 0]
    xyz[130, 100, 2] = 30
    face = crop(Scan(xyz, [[145, 100], [55, 100], [100, 130], [100, 210]]), Settings())
    assert len(face.points) == pytest.approx(np.pi / 2 * 0.65 * 90 * (56 + 110), rel=0.005)


def test_the_rasteriser_reproduces_a_plane_and_keeps_the_nearest_layer():
    x, y, z = plane().reshape(-1, 3).T.copy()
    triangles = grid_triangles(np.ones((20, 30), bool))
    assert len(triangles) == 2 * 19 * 29
    image = rasterise(2 * x, -2 * y, z, triangles, (41, 59))
    assert_allclose(image[:39], plane(39, 59)[..., 2] / 2, atol=1e-12)
    assert np.isnan(image[39:]).all()

    cols, rows = np.tile([-9.0, 30, -9], 2), np.tile([-9.0, -9, 30], 2)
    layers = np.array([[0, 1, 2], [5, 4, 3]])
    for near, far in ((0, 1), (1, 0)):
        assert_allclose(rasterise(cols, rows, np.repeat([near, far], 3) * 1.0, layers, (4, 4)), 1)


def test_rotations_equal_scipys():
    vectors = np.vstack([np.random.default_rng(0).normal(size=(20, 3)), np.zeros(3)])
    assert_allclose(rotation_matrix(vectors), Rotation.from_rotvec(vectors).as_matrix(), atol=1e-12)


def test_kabsch_recovers_a_motion_and_never_mirrors():
    points, turn = np.random.default_rng(0).normal(size=(30, 3)), rotation_matrix([1, -2, 0.5])
    rotation, shift = kabsch(points, points @ turn.T + [1, 2, 3])
    assert_allclose(rotation, turn)
    assert_allclose(shift, [1, 2, 3])
    assert np.linalg.det(kabsch(points, points * [-1, 1, 1])[0]) == pytest.approx(1)


def test_thinning_averages_each_cube():
    points = np.array([[1.0, 1, 1], [-1, 1, 1], [2, 2, 2], [1, 1, 4]])
    assert_allclose(thin(points, 3.0), [[1.5, 1.5, 1.5], [-1, 1, 1], [1, 1, 4]])


def test_chart_normals_of_a_sphere_off_the_centre():
    centre = np.array([10.0, -15, 20])
    along = chart.DIRECTIONS @ centre
    radius = along + np.sqrt(along**2 - centre @ centre + 70**2)
    expected = (radius[..., None] * chart.DIRECTIONS - centre) / 70
    assert_allclose(chart.normals(radius)[1:-1, 1:-1], expected[1:-1, 1:-1], atol=1e-3)


@pytest.mark.parametrize("pitch", ["pca", "nose-angle"])
def test_geometric_registration_undoes_any_modest_pose(pitch):
    face, settings = average_face(), Settings(pitch=pitch)
    still = register(face, settings)
    assert_allclose(still.landmarks[2], 0, atol=1e-9)
    assert_allclose(still.landmarks[0, 1:], still.landmarks[1, 1:], atol=1e-9)
    for turn in np.random.default_rng(0).normal(0, 0.2, (5, 3)):
        moved = register(face.moved(rotation_matrix(turn), [30, -20, -1500]), settings)
        assert_allclose(moved.xyz, still.xyz, atol=1e-5)
    if pitch == "pca":
        assert np.cov(still.points[:, 1:].T)[0, 1] == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("variant", ["icp", "icp-plane", "icp-robust"])
def test_icp_brings_the_average_face_back(variant):
    points = average_face().points
    moved = points @ rotation_matrix([0.08, -0.1, 0.05]).T + [2, -3, 1]
    rotation, shift, errors = align_to_average(moved, variant)
    assert np.linalg.norm(moved @ rotation.T + shift - points, axis=1).mean() < 1
    if variant == "icp":
        assert (np.diff(errors) <= 1e-12).all()


def test_a_misspelt_icp_is_refused():
    with pytest.raises(ValueError, match="icp, icp-plane, icp-robust; got 'icp-plain'"):
        align_to_average(average_face().points, "icp-plain")


@pytest.mark.parametrize("count", [0, 1, 2, 4096])
def test_cells_are_the_groups_that_pandas_finds_in_order_of_appearance(count):
    points = np.random.default_rng(count).normal(0, 30, (count, 4))
    groups = pd.DataFrame(points).groupby([*np.floor(points[:, :3].T / 7)], sort=False)
    means, counts = cells(points, 7.0)
    np.testing.assert_allclose(means, groups.mean().to_numpy().reshape(-1, 4))
    assert list(counts) == list(groups.size())


@pytest.mark.parametrize("count", [1, 7, 1024, 1025, 5000])
@pytest.mark.parametrize("extent", [(1, 1, 1), (1, 1, 0), (1, 0, 0)], ids=str)
def test_the_nearest_point_is_a_kd_trees_whatever_the_guess(count, extent):
    rng = np.random.default_rng(count)
    points, queries = rng.normal(size=(count, 3)) * extent, rng.normal(0, 2, (300, 3))
    boxes, (expected, _) = Boxes.of(points), KDTree(points).query(queries)
    found = boxes.nearest(queries, rng.integers(len(boxes.points), size=len(queries)))
    for rows in (found, boxes.nearest(queries, found)):
        assert_allclose(np.linalg.norm(points[boxes.order[rows]] - queries, axis=1), expected)


@pytest.mark.parametrize(
    "values", [(1, 2, 3), (1e-9, 1, 1), (0, 0, 5), (0, 1e-7, 1), (2, 2, 2), (0, 0, 0)], ids=str
)
def test_symmetric_matrices_give_back_the_spectrum_that_they_were_made_from(values):
    turns = Rotation.random(200, rng=0).as_matrix()
    whole = turns * values @ turns.mT
    rows = whole[:, symmetric.FIRST, symmetric.SECOND].T
    assert_allclose(symmetric.eigenvalues(rows).T, [values] * 200, atol=1e-6)
    axes = symmetric.least_axes(rows)
    assert_allclose(np.linalg.norm(axes, axis=1), 1)
    assert_allclose(np.matvec(whole, axes), values[0] * axes, atol=1e-6)


def test_spherical_coordinates_are_numpys_in_front_and_zero_elsewhere():
    rng, centre = np.random.default_rng(0), np.array([1.0, -2, 3])
    x, y, z = offsets = rng.normal(size=(3, 20_000)) * 10.0 ** rng.integers(-3, 4, (3, 20_000))
    angles = np.arctan2(np.hypot(x, z), y), np.arctan2(z, -x)
    expected = np.where(z > 1e-6, [np.linalg.norm(offsets, axis=0), *angles], 0)
    assert_allclose(spherical(offsets.T + centre, centre), expected, rtol=1e-11, atol=1e-11)
    assert not spherical(np.array([[np.nan, 0, 9], [0, np.inf, 9]]), centre).any()
