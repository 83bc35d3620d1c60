from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomscribe import frames as joint
from roomscribe.frames import Skeletons, length
from roomscribe.motion.body import RATE_HZ, fit_whole
from roomscribe.motion.features import step_features
from roomscribe.motion.posture import posture
from roomscribe.motion.sampling import sample
from tests.puppet import act, moved, story

DAY, _ = story(("still", 1), ("wave", 2), ("walk", 2), ("pick_up", 2))


@given(st.floats(-np.pi, np.pi), st.floats(-20, 20))
def test_features_do_not_depend_on_where_the_person_is_or_faces(turn, offset):
    here, there = fit_whole(DAY), fit_whole(moved(DAY, turn, offset=(offset, 1, -offset)))

    assert step_features(there) == pytest.approx(step_features(here), abs=0.01)
    assert sample(there) == pytest.approx(sample(here), abs=0.05)


@pytest.mark.parametrize("degrees", [-30, 25])
def test_a_tilted_sensor_is_levelled(degrees):
    assert fit_whole(moved(DAY, tilt=np.radians(degrees))).pose == pytest.approx(
        fit_whole(DAY).pose, abs=0.01
    )


def test_a_small_and_a_tall_person_get_the_same_body():
    small, tall = (fit_whole(story(("wave", 2), size=size)[0]).pose for size in (0.8, 1.2))

    assert small == pytest.approx(tall, abs=0.02)
    assert length(small[:, joint.R_WRIST] - small[:, joint.R_ELBOW]) == pytest.approx(0.26, abs=1e-4)


def test_uneven_rates_and_lost_frames_give_the_same_steps():
    kept = np.random.default_rng(0).random(len(DAY)) < 0.6
    kept[[0, -1]] = True

    thinned = fit_whole(DAY[kept])

    assert len(thinned) == 7 * RATE_HZ
    assert np.abs(thinned.pose - fit_whole(DAY).pose).mean() < 0.003


@given(st.integers(0, 999), st.floats(0, 0.9))
def test_missing_joints_never_reach_the_features(seed, share):
    positions = DAY.positions.copy()
    positions[np.random.default_rng(seed).random(positions.shape[:2]) < share] = np.nan

    movement = fit_whole(replace(DAY, positions=positions))

    assert np.isfinite(step_features(movement)).all()
    assert np.isfinite(sample(movement)).all()


def test_a_hidden_arm_keeps_its_direction():
    frames, _ = story(("wave", 4))
    frames.positions[60:, [joint.R_ELBOW, joint.R_WRIST]] = np.nan

    wrist = fit_whole(frames).pose[:, joint.R_WRIST]

    assert wrist[-1] == pytest.approx(wrist[31], abs=0.03)
    assert wrist[-1, 1] > 0.5


def test_a_jump_of_the_tracker_is_not_travel():
    frames, _ = story(("still", 2))
    frames.positions[30:] += (2, 0, 0)

    assert length(fit_whole(frames).shift.sum(axis=0)) < 0.05


@pytest.mark.parametrize(
    ("positions", "expected"),
    [
        (act("still"), "standing"),
        (act("pick_up"), "standing"),
        (act("seated"), "sitting"),
        (act("still")[..., [0, 2, 1]] * (1, 1, -1), "lying"),
        (act("still")[..., [1, 0, 2]] * (1, -1, 1), "lying"),
    ],
)
def test_postures(positions, expected):
    bones = fit_whole(Skeletons(np.arange(len(positions)) / 30, positions.astype(np.float32))).bones

    assert {posture(step) for step in bones} == {expected}


def test_leaning_forward_from_a_chair_is_not_lying():
    bones = fit_whole(story(("seated", 1))[0]).bones[0]
    bones[joint.NECK] = (0, 0.2, 0.98)

    assert posture(bones) == "sitting"
