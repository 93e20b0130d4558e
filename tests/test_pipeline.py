"""From a scan to coefficients: against the plain pipeline, and on awkward or bad scans."""

from contextlib import suppress

import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks import baseline
from shface import InputError, Scan, Settings, depth_image, encode, find_landmarks, load, read_scan
from shface.datasets.simulated import PROBES, cohort
from shface.geometry.rigid import rotation_matrix
from shface.geometry.spherical import directions
from shface.settings import CHOICES, RANGES

THESIS, TUNED = Settings.preset("thesis"), Settings.preset("tuned")
RECORD = cohort(1, seed=3).records[0]


@pytest.fixture(scope="module")
def scan():
    return RECORD.load()


def distance_cm(first, second):
    return np.linalg.norm(first.values - second.values)


def surface(depth_mm):
    x, y = np.meshgrid(np.linspace(-150, 150, 200), np.linspace(150, -150, 200))
    with np.errstate(invalid="ignore"):
        return np.dstack([x, y, depth_mm(x, y) - 900])


def test_the_thesis_preset_agrees_with_the_plain_pipeline():
    scans = [record.load() for record in cohort(3).records[::4]]
    ours = np.array([encode(scan, THESIS).to_pyshtools().coeffs for scan in scans])
    plain = np.array(
        [baseline.encode(s.xyz.astype(float), s.landmarks[[1, 0, 2, 3]]) for s in scans]
    )
    # They round landmarks and sample the sphere differently; two people are 0.15 cm apart.
    assert np.median(np.sqrt(((ours - plain) ** 2).sum(axis=(1, 2, 3)))) < 0.05
    assert_allclose(ours[:, 0, 0, 0], plain[:, 0, 0, 0], rtol=2e-3)


@pytest.mark.parametrize("lmax", [1, 10, 512])
def test_a_lower_lmax_is_the_start_of_a_higher_one(scan, lmax):
    coefficients = encode(scan, THESIS.replace(lmax=lmax))
    assert coefficients.lmax == lmax
    shared = min(lmax, 30)
    assert distance_cm(coefficients.truncate(shared), encode(scan, THESIS).truncate(shared)) < 0.01


def test_units_axes_image_order_and_eye_order_change_nothing(scan):
    expected, xyz, marks = encode(scan, THESIS), scan.xyz.astype(float), scan.landmarks
    saved = [
        Scan(xyz, marks[[1, 0, 2, 3]]),
        Scan(xyz / 10, marks),
        Scan(xyz * [1, -1, -1] / 1000, marks),
        Scan(xyz[..., [0, 2, 1]] * [1, -1, 1], marks),
        Scan(xyz[::-1], marks * [1, -1] + [0, 479]),
        Scan(xyz.swapaxes(0, 1), marks[:, ::-1]),
        Scan(np.nan_to_num(xyz, nan=np.inf), marks),
        Scan(np.nan_to_num(xyz, nan=0), marks),
    ]
    for variant in saved:
        assert distance_cm(encode(variant, THESIS), expected) < 1e-6


def test_encoding_leaves_the_scan_as_it_was(scan):
    before = scan.xyz.copy()
    for settings in (THESIS, TUNED):
        encode(scan, settings)
    assert_allclose(scan.xyz, before, rtol=0)


def test_the_tuned_residual_does_not_depend_on_the_frame(scan):
    expected = encode(scan)
    turned = Scan(scan.xyz @ rotation_matrix([2, -1, 0.7]).T / 10)
    stranger = encode(cohort(2, seed=3).records[-1].load())
    assert distance_cm(encode(turned), expected) < distance_cm(stranger, expected) / 10


def test_the_depth_image_peaks_at_the_nose(scan):
    image = depth_image(scan, THESIS)
    assert_allclose(np.unravel_index(image.argmax(), image.shape), (37.5, 27.5), atol=3)
    assert 0 <= image.max() < 4  # the origin is the clicked tip, which is near the apex


@pytest.mark.parametrize("probes", PROBES[:4])
def test_landmarks_of_ict_faces_are_found_to_a_few_mm(outside_data, probes):
    model = outside_data / "ict-facekit" / "model.npz"
    records = cohort(40, 1, model, probes, landmarks=False, enrolled=0).records[::6]
    offsets = [find_landmarks(record.load()) - record.true_landmarks() for record in records]
    errors = np.linalg.norm(offsets, axis=-1)
    assert errors[:, :3].max() < 15
    assert np.median(errors[:, 2]) <= 2 and np.median(errors[:, :2]) <= 4


def test_a_neck_does_not_outscore_a_sneering_face(outside_data):
    people = cohort(74, 0, outside_data / "ict-facekit" / "model.npz", "expression")
    (record,) = (record for record in people.records if record.path == "00074d02")
    assert np.linalg.norm(find_landmarks(record.load())[2] - record.true_landmarks()[2]) < 8


def with_hand(xyz):
    xyz = xyz.copy()
    rows, cols = np.mgrid[:480, :640]
    for finger in range(4):
        across = (cols - 420 - 28 * finger) / 12
        on = (np.abs(across) < 1) & (rows > 200 + 10 * finger)
        depth = 1300 - 8 * np.sqrt(1 - across[on] ** 2)
        xyz[on] = np.c_[(cols[on] - 320) / 2214, (240 - rows[on]) / 2214, -np.ones(on.sum())]
        xyz[on] *= depth[:, None]
    return xyz


def with_coarse_depth(xyz):
    xyz = xyz[::4, ::4]
    return xyz * np.round(xyz[..., 2:] / 8) * 8 / xyz[..., 2:]


def in_a_room(xyz):
    rng = np.random.default_rng(0)
    x, y = np.meshgrid(np.linspace(-1500, 1500, 640), np.linspace(1100, -1100, 480))
    z = np.full(x.shape, -2500.0)
    for row, col, height, width in rng.integers([0, 0, 20, 20], [480, 640, 90, 90], (40, 4)):
        z[row : row + height, col : col + width] += rng.uniform(20, 200)
    return np.vstack(
        [xyz[::2, ::2].reshape(-1, 640, 3), np.dstack([x, y, z + rng.normal(0, 3, z.shape)])]
    )


@pytest.mark.parametrize("spoil", [with_hand, with_coarse_depth, in_a_room])
def test_the_face_is_found_in_an_awkward_scan(scan, spoil):
    errors = np.linalg.norm(find_landmarks(Scan(spoil(scan.xyz))) - RECORD.true_landmarks(), axis=1)
    assert errors[:3].max() < 6


@pytest.mark.parametrize("settings", [THESIS, TUNED], ids=["thesis", "tuned"])
@pytest.mark.parametrize(
    "xyz, cause",
    [
        (np.full((50, 50, 3), np.nan), "empty"),
        (np.zeros((50, 50, 3)), "empty"),
        (np.ones((50, 50, 3)), "no face"),
        (surface(lambda x, y: 0.2 * x), "no face"),
        (surface(lambda x, y: np.sqrt(90**2 - x * x - y * y)), "no face"),
        (surface(lambda x, y: np.random.default_rng(0).normal(0, 20, x.shape)), "no face"),
    ],
    ids=["missing", "zeros", "one point", "wall", "ball", "noise"],
)
def test_a_scan_with_no_face_is_refused(xyz, cause, settings):
    with pytest.raises(InputError, match=cause):
        encode(Scan(xyz), settings)


@pytest.mark.parametrize("radii_mm", [(50, 50, 50), (40, 56, 48), (45, 72, 45), (75, 110, 95)])
def test_an_egg_is_no_face(radii_mm):
    xyz = directions(np.linspace(0, np.pi, 150), np.linspace(0, 2 * np.pi, 300)) * radii_mm
    with pytest.raises(InputError, match="no face"):
        encode(Scan(xyz))


def test_landmarks_that_are_on_no_face_are_refused(scan):
    marks = [[130, 80], [70, 80], [100, 100], [100, 150]]
    with pytest.raises(InputError, match="no nose"):
        encode(Scan(surface(lambda x, y: 0.2 * x), marks), THESIS)
    with pytest.raises(InputError, match="no surface near"):
        encode(Scan(scan.xyz, np.full((4, 2), 5)), THESIS)
    with pytest.raises(InputError, match="`units`"):
        encode(Scan(scan.xyz * 3, scan.landmarks), THESIS)


@pytest.mark.parametrize("lmax", [0, 513, -1, 2.5, "200", True, None])
def test_an_impossible_lmax_is_named(lmax):
    with pytest.raises(InputError, match=f"lmax must be .* 1 to 512; got {lmax!r}"):
        Settings(lmax=lmax)


@pytest.mark.parametrize(
    "xyz, landmarks",
    [
        (np.zeros((9, 9)), None),
        (np.zeros((9, 9, 3), object), None),
        (np.zeros((9, 9, 3)), np.zeros((3, 2))),
        (np.zeros((9, 9, 3)), np.full((4, 2), 50)),
        (np.zeros((9, 9, 3)), np.full((4, 3), np.nan)),
    ],
)
def test_arrays_that_are_no_scan_are_refused(xyz, landmarks):
    with pytest.raises(InputError):
        Scan(xyz, landmarks)


CHANGES = {name: values for name, values in CHOICES.items() if name != "units"}
CHANGES |= {name: [low or high] for name, (low, high) in RANGES.items()} | {"spike_mm": [1000]}


@pytest.mark.parametrize(
    "start",
    [
        Settings(lmax=12),
        Settings(lmax=12, mapping="partial", registration="icp-plane"),
        Settings(lmax=12, mapping="hemisphere"),
        TUNED,
    ],
    ids=["thesis", "partial", "hemisphere", "tuned"],
)
def test_every_setting_acts_or_is_refused(scan, start):
    usual, idle = encode(scan, start).values, []
    for name, values in CHANGES.items():
        for value in set(values) - {getattr(start, name)}:
            with suppress(InputError):
                changed = start.replace(**{name: value})
                idle += [(name, value)] * np.array_equal(encode(scan, changed).values, usual)
    assert idle == []


def test_a_misspelt_or_contradicted_unit_is_refused_everywhere(scan, tmp_path):
    np.save(path := tmp_path / "a.npy", scan.xyz)
    for call in (
        lambda units: read_scan(path, units),
        lambda units: load(path, units=units, unlabelled=True),
        lambda units: find_landmarks(scan, units),
        lambda units: Scan(scan.xyz, units=units),
        lambda units: Settings(units=units),
    ):
        with pytest.raises(
            InputError, match="units must be one of auto, mm, cm, m, in, .*; got 'MM'"
        ):
            call("MM")
    with pytest.raises(InputError, match="no face found in m "):
        encode(read_scan(path, "m"))
    with pytest.raises(InputError, match="read in mm, not cm"):
        encode(read_scan(path, "mm"), Settings(units="cm"))
