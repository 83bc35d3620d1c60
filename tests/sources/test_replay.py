import itertools
import math
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomscribe.captures import Capture
from roomscribe.sources.replay import Feed, SourceEnded
from tests.sources.recordings import fidgeting

CLIP = fidgeting(90)


class Replay:
    """A feed on a clock that only its sleeping moves."""

    def __init__(self, blocks, speed):
        self.slept = []
        self.feed = Feed(blocks, speed, lambda: sum(self.slept), self.slept.append)

    def arrivals(self, timeout_s=5.0, ahead_s=-math.inf):
        """For each delivery, when it came and its frames' times. Waits `ahead_s` past the last frame."""
        last_s = 0.0
        with pytest.raises(SourceEnded):
            while True:
                if (block := self.feed.get(timeout_s, last_s + ahead_s)) is not None:
                    times_s = np.atleast_1d(block.time_s).tolist()
                    last_s = times_s[-1]
                    yield sum(self.slept), times_s


@given(size=st.integers(1, 90), speed=st.floats(0.5, 50), ahead_s=st.sampled_from([-math.inf, 0.3, math.inf]))
def test_every_frame_comes_once_and_none_early(size, speed, ahead_s):
    blocks = [CLIP[start : start + size] for start in range(0, 2 * len(CLIP), size)]  # the last are empty
    arrivals = list(Replay(blocks, speed).arrivals(0.5, ahead_s))
    assert [time_s for _, times_s in arrivals for time_s in times_s] == CLIP.time_s.tolist()
    assert all(-1e-9 < at_s * speed - times_s[-1] < 1 / 30 + 1e-9 for at_s, times_s in arrivals)


def test_the_reader_sleeps_until_the_frame_that_it_waits_for():
    assert [len(times_s) for _, times_s in Replay([CLIP], 1).arrivals(ahead_s=0.99)] == [31, 30, 29]


def test_captures_keep_their_pace():
    captures = [Capture(time_s, None, None, None, None) for time_s in (7, 8, 30)]
    assert list(Replay(captures, 2).arrivals()) == [(0, [7]), (0.5, [8]), (11.5, [30])]


def test_a_pause_is_not_caught_up():
    replay = Replay([CLIP], 1)
    replay.feed.get(5)
    replay.feed.pause()
    replay.slept.append(60)
    replay.feed.resume()
    assert len(replay.feed.get(5)) == 1


def test_stopping_ends_the_thread_of_an_endless_source():
    before = set(threading.enumerate())
    feed = Feed(itertools.repeat(CLIP), 0)
    (thread,) = set(threading.enumerate()) - before
    assert feed.get(30) is CLIP
    feed.stop()
    thread.join(30)
    assert not thread.is_alive()
