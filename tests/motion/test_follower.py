"""When frames are handled, which must change neither what is found nor how soon."""

from dataclasses import replace

import numpy as np
import pytest

from roomscribe.bundle import Bundle
from roomscribe.motion.follower import Follower
from roomscribe.motion.model import MotionModel
from tests.puppet import story

FRAMES, _ = story(("still", 2), ("wave", 3), ("still", 2), ("walk", 4), ("pick_up", 3), ("still", 5))


@pytest.fixture(scope="module")
def model():
    return Bundle.read().load("motion", MotionModel)


def followed(model, frames, sleeps=False):
    """Each action's motion, start and end, with the time of the frame that brought it; and the calls made."""
    follower, found, first, calls = Follower(model), [], 0, 0
    while first < len(frames):
        end = max(frames.time_s.searchsorted(follower.due_s) if sleeps else 0, first) + 1
        block, first, calls = frames[first:end], end, calls + 1
        found += [
            (action.recognition.ranking[0][0], action.start_s, action.end_s, block.time_s[-1])
            for action in follower.feed(block)
        ]
    return found, calls


@pytest.mark.parametrize("seed", range(3))
def test_sleeping_until_it_is_due_delays_no_action(model, seed):
    random, positions = np.random.default_rng(seed), FRAMES.positions.copy()
    for start in random.integers(len(FRAMES), size=3):  # out of view, for a moment or for a gap
        positions[start : start + random.integers(1, 45)] = np.nan
    frames = replace(FRAMES, positions=positions)[random.random(len(FRAMES)) < 0.9]

    (eager, every), (lazy, few) = followed(model, frames), followed(model, frames, sleeps=True)

    assert eager == lazy != []
    assert few < every / 2


def test_a_clock_that_goes_back_within_a_hop_ends_the_action(model):
    follower, waving = Follower(model), FRAMES.between(0, 4.5)
    assert follower.feed(waving) == []
    assert [action.recognition.ranking[0][0] for action in follower.feed(waving[:1])] == ["wave"]


def test_a_year_on_the_source_s_clock_changes_nothing(model):
    year_s = 365 * 86400
    now, _ = followed(model, FRAMES)
    later, _ = followed(model, replace(FRAMES, time_s=FRAMES.time_s + year_s))

    assert [motion for motion, *_ in later] == [motion for motion, *_ in now] == ["wave", "walk", "pick_up"]
    assert np.array([times for _, *times in later]) - year_s == pytest.approx(
        np.array([times for _, *times in now]), abs=1e-6
    )
