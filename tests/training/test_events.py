import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomscribe_export.evaluation.events import Interval, Replay, score_events, unknown_spans
from roomscribe_export.evaluation.plots import timeline
from roomscribe_export.intervals import Intervals


def test_an_event_needs_the_right_name_and_half_the_union():
    truth = [
        Interval("walk", 0, 4),
        Interval("wave", 5, 7),
        Interval("clap", 8, 12),
        Interval("drink", 13, 15),
    ]
    said = [Interval("walk", 0, 2), Interval("walk", 2, 4), Interval("clap", 5, 7), Interval("clap", 8, 9.9)]

    score = score_events([Replay("", truth, [*said, Interval(None, 13, 15)], [3, 5, 8, 11, 16])])

    assert (score.right, score.named, score.unrecognised, score.delays_s) == (1, 4, 1, (-1,))
    assert score.f1 == pytest.approx(0.25)


def test_an_unknown_motion_counts_as_named_if_half_of_either_is_shared():
    truth = [Interval(None, 0, 4), Interval(None, 10, 14), Interval(None, 20, 24)]
    said = [Interval("wave", 1, 2), Interval(None, 10, 13), Interval("walk", 13, 30)]

    assert unknown_spans([Replay("", truth, said, [0, 0, 0])]) == [True, False, True]


def test_an_action_that_ends_with_its_recording_tells_nothing_of_delay():
    clip = [Interval("wave", 0, 3)]

    score = score_events([Replay("", clip, clip, [3], end_s=3), Replay("", clip, clip, [4.5], end_s=9)])

    assert (score.right, score.delays_s) == (2, (1.5,))


def test_the_timeline_of_a_long_recording_shows_where_the_mistakes_are():
    truth = [Interval("walk", start, start + 5) for start in range(0, 3600, 10)]
    said = [one._replace(motion="wave") if 2000 <= one.start_s < 2030 else one for one in truth]

    (axes,) = timeline(Replay("", truth, said, [])).axes

    assert [text.get_text() for text in axes.texts].count("wave") == 3
    assert len(axes.texts) == 24


BOUNDS = st.tuples(st.integers(0, 12), st.integers(0, 12)).map(sorted)


@given(st.lists(BOUNDS), BOUNDS)
def test_the_overlapping_intervals_equal_brute_force(intervals, asked):
    expected = [n for n, (start, end) in enumerate(intervals) if start < asked[1] and end > asked[0]]

    assert Intervals(intervals).overlapping(*asked) == expected
