"""A camera's frames: following the face gives what a search in every frame would."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from benchmarks import scenes
from shface import InputError, Scan, compare, encode
from shface.datasets.simulated import cohort
from shface.facemodel import fitted
from shface.gallery.samples import FEWEST_FRAMES, FRAMES_PER_SEARCH, frame_samples
from shface.tuned.roster import sketch

ADA, BO = (record for record in cohort(2, seed=2).records if record.sitting == 0)
AHEAD_MM = np.array([0, 0, -450])


@pytest.fixture(scope="module")
def frames():
    """A head that turns by 2° a frame."""
    heads = (scenes.placed(ADA, 2 * n - 30, 0, AHEAD_MM) for n in range(FEWEST_FRAMES))
    return [scenes.phone_frame(head, seed=n) for n, head in enumerate(heads)]


@pytest.fixture
def searches(monkeypatch):
    calls, find_face = [], fitted.find_face
    monkeypatch.setattr(fitted, "find_face", lambda *args: calls.append(1) or find_face(*args))
    return calls


def test_few_frames_are_searched_and_each_gives_the_face_that_a_search_does(frames, searches):
    followed = frame_samples(frames, "auto")
    assert len(searches) == len(frames) // FRAMES_PER_SEARCH
    ours = np.array([sketch(each.face) for each in followed])
    theirs = np.array([sketch(encode(frame)) for frame in frames])
    # A sensor's noise moves a face further from one frame to the next.
    noise = np.linalg.norm(np.diff(theirs, axis=0), axis=1)
    assert np.linalg.norm(ours - theirs, axis=1).max() < np.median(noise)
    assert compare(frames, ADA) and not compare(frames, BO)


def test_the_number_of_jobs_changes_nothing(frames):
    one, two = ([s.face.values for s in frame_samples(frames, "auto", jobs)] for jobs in (1, 2))
    assert_array_equal(one, two)


def test_a_frame_without_the_face_fails_alone(frames):
    wall = Scan(scenes.PHONE.points(np.full(scenes.PHONE.shape, 450.0)) * [1, -1, -1] / 1000)
    found = frame_samples([*frames[:5], wall, *frames[6:]], "auto")
    assert [n for n, each in enumerate(found) if isinstance(each, InputError)] == [5]
    assert "scan 6" in str(found[5])


@pytest.mark.parametrize(("yaw_deg", "shift_mm"), [(60, 0), (-30, 80)])
def test_a_face_that_jumps_is_searched_for_afresh(frames, yaw_deg, shift_mm):
    jumped = scenes.phone_frame(scenes.placed(ADA, yaw_deg, 0, AHEAD_MM + [shift_mm, 0, 0]))
    after = fitted.fitted(jumped).after(fitted.fitted(frames[0]))
    assert after.last_pose is not None
    assert_array_equal(encode(after).values, encode(jumped).values)


def test_a_second_person_who_comes_into_view_is_counted_from_the_next_search(frames):
    near, far = scenes.placed(ADA, -30, 0, AHEAD_MM), scenes.placed(BO, 0, 0, [[300, 0, -900]])
    both = [scenes.phone_frame(near, far)] * (len(frames) - 1)
    others = [each.face.quality.other_faces for each in frame_samples([frames[0], *both], "auto")]
    assert others[0] == 0 and set(others[FRAMES_PER_SEARCH:]) == {1}
