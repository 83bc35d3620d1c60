"""Falls and their look-alikes in a simulated room, seen by depth alone with the plain starter."""

import numpy as np
import pytest

from roomscribe.events import Alert
from roomscribe.pipeline import Pipeline
from tests.care.acting import alerts, motions, starter
from tests.perception.rooms import Stage, box, chair, lying, render, standing

DOOR, MIDDLE = (3.4, 3.0), (0.0, 3.0)  # the door is outside the view
SHELF = {"height_m": 1.4, "tilt_deg": 12}
OPEN, CLOSED = ("fall", "open"), ("fall", "closed")


def seated(x, z, seat):
    """Facing the camera's left, with the legs stretched out if the seat is the floor."""
    trunk = box(x, z, 0.25, 0.38, seat + 0.62, seat), box(x, z, 0.2, 0.18, seat + 0.85, seat + 0.62)
    reach = 0.8 if seat < 0.1 else 0.45
    return (
        *trunk,
        box(x + reach / 2, z, reach, 0.32, seat + 0.15, seat),
        box(x + reach, z, 0.12, 0.3, seat + 0.1),
    )


class Room(Stage):
    """Someone has walked in."""

    def __init__(self, furniture=(), to=MIDDLE, **mount):
        self.pipeline = Pipeline(starter())
        super().__init__(furniture, see=lambda capture: self.pipeline.feed(capture), **mount)
        self.play(1)
        self.walk((DOOR[0], to[1]), to, speed=1.2)

    def sink(self, seconds, to_m, at=MIDDLE, others=()):
        self.play(seconds, lambda t: (*standing(*at, 1.7 + (to_m - 1.7) * t), *others))

    def rise(self, at=MIDDLE, others=()):
        self.play(2, lambda t: (*standing(*at, 0.6 + 1.1 * t), *others))
        self.wait(3, (*standing(*at), *others))

    @property
    def news(self):
        return [item for news in self.scenes for item in news]


def fallen(**setting):
    room = Room(**setting)
    room.fall(*MIDDLE)
    room.wait(9, lying(*MIDDLE))
    assert alerts(room.news) == [OPEN]
    return room


@pytest.mark.parametrize("mount", [{}, SHELF, {"height_m": 3.0, "tilt_deg": 50}], ids=str)
def test_a_fall_alerts_and_getting_up_closes_it(mount):
    room = fallen(**mount)
    room.rise()
    assert alerts(room.news) == [OPEN, CLOSED]


def test_getting_up_at_once_is_a_description():
    room = Room()
    room.fall(*MIDDLE)
    room.rise()
    assert (motions(room.news), alerts(room.news)) == (["fall"], [])


@pytest.mark.parametrize("mount", [{}, SHELF], ids=str)
def test_a_fall_that_ends_sitting_counts(mount):
    room = Room(**mount)
    room.sink(0.5, 0.9)
    room.play(1, seated(*MIDDLE, 0))
    room.wait(10, seated(*MIDDLE, 0))
    assert alerts(room.news) == [OPEN]


@pytest.mark.parametrize("mount", [{}, SHELF], ids=str)
def test_sliding_out_of_a_chair_counts(mount):
    room = Room(chair(-0.1, 3.0), to=(0.5, 3.0), **mount)
    room.wait(12, seated(0.1, 3.0, 0.45))
    assert not room.news
    room.play(5, lambda t: seated(0.1 + 0.3 * t, 3.0, 0.45 * (1 - t)), fps=6)
    room.wait(10, seated(0.4, 3.0, 0))
    assert alerts(room.news) == [("on_floor", "open")]


@pytest.mark.parametrize("mount", [{}, SHELF], ids=str)
def test_a_low_bed_is_no_incident_but_sliding_out_of_it_is(mount):
    room = Room([box(0, 3.8, 2.0, 0.9, 0.3)], **mount)
    room.play(0.8, lambda t: standing(0, 3 + t / 2, 1.7 - 0.9 * t))
    room.wait(20, lying(0, 3.7, on=0.3))
    assert not room.news
    room.play(4, lambda t: lying(0, max(3.7 - 1.2 * t, 3.1), on=min(0.3, 0.6 * (1 - t))), fps=6)
    room.wait(10, lying(0, 3.1))
    assert alerts(room.news) == [("on_floor", "open")]


def test_a_low_chair_and_a_long_crouch_are_no_incident():
    room = Room()
    room.sink(1, 0.95)
    room.wait(15, standing(*MIDDLE, 0.95))
    room.wait(15, seated(*MIDDLE, 0.3))
    assert not room.news


def test_a_dropped_blanket_is_no_incident():
    room = Room()
    room.play(0.6, lambda t: (*standing(*MIDDLE), box(0, 2.6, 1.0, 0.6, 1.3 - 1.1 * t, 1.0 - t)))
    blanket = [box(0, 2.6, 1.0, 0.6, 0.2)]
    room.walk(MIDDLE, DOOR, blanket)
    room.wait(30, blanket)
    assert not room.news


@pytest.mark.parametrize("mount", [{}, SHELF], ids=str)
@pytest.mark.parametrize("to", [DOOR, (0.0, 0.2), (-1.3, 3.0)], ids=["side", "under", "behind a wardrobe"])
def test_walking_out_of_sight_is_no_incident(mount, to):
    room = Room([box(-1.0, 2.3, 1.2, 0.4, 2.1)], **mount)
    room.walk(MIDDLE, to)
    room.wait(12, standing(*to))
    assert not room.news


@pytest.mark.parametrize(("seconds", "kind"), [(0.7, "fall"), (5, "on_floor")])
def test_a_descent_behind_the_bed_alerts_and_coming_up_closes_it(seconds, kind):
    room = Room([box(0, 2.2, 2.0, 0.9, 0.65)], **SHELF)
    room.sink(seconds, 0.4)
    room.wait(10, lying(*MIDDLE))
    assert "out of sight" in room.news[0].sentence
    room.rise()
    assert alerts(room.news) == [(kind, "open"), (kind, "closed")]


def test_a_reach_behind_the_bed_is_nothing():
    room = Room([box(0, 2.2, 2.0, 0.9, 0.65)], **SHELF)
    room.sink(1, 0.4)
    room.wait(2)
    room.rise()
    assert not room.news


def test_rolling_out_of_the_far_side_of_the_bed_alerts():
    room = Room([box(0, 2.5, 2.0, 0.9, 0.6)], to=(0, 3.3), **SHELF)
    room.play(2, lambda t: standing(0, 3.3 - 0.5 * t, 1.7 - 0.6 * t))
    room.wait(12, lying(0, 2.7, on=0.6))
    assert not room.news
    room.play(2, lambda t: lying(0, 2.7 + 0.5 * t, on=0.6))
    room.play(0.35, lambda t: lying(0, 3.2, on=0.6 * (1 - t * t)))
    room.wait(10, lying(0, 3.2))
    assert [status for _, status in alerts(room.news)] == ["open"]


@pytest.mark.parametrize("seconds", [1, 5])
def test_someone_who_was_in_bed_from_the_start_falls_out(seconds):
    stage = Stage([box(0, 3.8, 2.0, 0.9, 0.5)], see=Pipeline(starter()).feed)
    stage.wait(3, lying(0, 3.6, on=0.5))
    stage.play(seconds, lambda t: lying(0, max(3.6 - t, 3.1), on=min(0.5, 1 - t)))
    stage.wait(10, lying(0, 3.1))
    assert [status for news in stage.scenes for _, status in alerts(news)] == ["open"]


def test_a_floor_that_was_hidden_at_the_start_is_found_at_once():
    pipeline = Pipeline(starter())
    stage = Stage(see=pipeline.feed, **SHELF)
    stage.play(0.1, [box(0, 1.0, 7, 0.1, 1.25)])
    assert not pipeline.state.floor_found
    stage.play(1)
    assert pipeline.state.floor_found


def test_sinking_into_the_bedding_or_behind_a_curtain_is_no_incident():
    bed = box(0, 3.8, 2.0, 0.9, 0.5)
    for cover in [], [box(0, 3.0, 2.4, 0.03, 1.7)]:
        room = Room([bed])
        room.play(1, lambda t: standing(0, 3 + t / 2, 1.7 - 0.6 * t))
        room.wait(3, lying(0, 3.7, on=0.5))
        room.wait(15, cover)
        assert not room.news


@pytest.mark.parametrize("z", [2.6, 3.0, 3.4], ids=["in front", "astride", "behind"])
def test_a_carer_who_walks_in_kneels_stands_and_leaves_closes_nothing(z):
    room, resident = fallen(), lying(*MIDDLE)
    room.walk((3.4, z), (-0.3, z), resident, speed=1.2)
    room.wait(4, (*standing(-0.3, z), *resident))
    room.sink(1, 0.95, (-0.3, z), resident)
    room.wait(10, (*standing(-0.3, z, 0.95), *resident))
    room.rise((-0.3, z), resident)
    room.walk((-0.3, z), (-3.8, z), resident, speed=1.2)
    room.wait(10, resident)
    assert alerts(room.news) == [OPEN]
    room.rise()
    assert alerts(room.news) == [OPEN, CLOSED]


def test_a_carer_who_walks_behind_the_bed_where_someone_lies_hidden_closes_nothing():
    room = Room([box(0, 2.2, 2.0, 0.9, 0.65)], **SHELF)
    room.fall(*MIDDLE)
    room.wait(9, lying(*MIDDLE))
    room.walk(DOOR, (0.3, 3.0), lying(*MIDDLE), speed=1.2)
    room.sink(1.5, 0.5, (0.3, 3.0))
    room.wait(4)
    room.rise((0.3, 3.0))
    assert alerts(room.news) == [OPEN]


@pytest.mark.parametrize("fault", ["covered", "frozen"])
def test_a_camera_that_fails_just_after_the_fall_alerts_and_closes_nothing(fault):
    room = Room()
    room.fall(*MIDDLE)
    room.play(
        12, fps=3, depth_mm=render(room.mount, lying(*MIDDLE), np.random.default_rng(1)) * (fault == "frozen")
    )
    state = room.pipeline.state
    assert (state.room, state.fault, len(state.incidents)) == ("blind", fault, 1)
    room.wait(10, lying(*MIDDLE))
    assert alerts(room.news) == [OPEN]


def test_a_pause_just_after_the_fall_does_not_stop_the_alert():
    room = Room()
    room.fall(*MIDDLE)
    assert not room.pipeline.finish()
    assert alerts(room.pipeline.pass_time(8)) == [OPEN]


def test_a_clock_that_goes_back_neither_stops_nor_doubles_the_alert():
    room = Room()
    room.fall(*MIDDLE)
    room.time_s = 0.0
    room.wait(10, lying(*MIDDLE))
    assert alerts(room.news) == [OPEN]


def test_after_a_restart_a_carer_closes_nothing_and_the_resident_has_no_second_incident():
    room, resident = fallen(), lying(*MIDDLE)
    stored, room.pipeline = room.pipeline.care_state, Pipeline(starter())
    room.pipeline.restore(stored)
    room.wait(3, resident)
    room.walk((3.4, 3.6), (0, 3.6), resident, speed=1.2)
    room.walk((0, 3.6), (-3.8, 3.6), resident, speed=1.2)
    room.play(2, lambda t: seated(0.3 * t, 2.7, 0))
    room.wait(12, seated(0.3, 2.7, 0))
    assert alerts(room.news) == [OPEN]
    room.rise((0.3, 2.7))
    assert alerts(room.news) == [OPEN, CLOSED]
    assert len({item.incident for item in room.news if isinstance(item, Alert)}) == 1


def test_kneeling_upright_closes_nothing_but_a_chair_does():
    room = fallen(furniture=chair(1.0, 3.7))
    room.play(2, lambda t: standing(*MIDDLE, 0.6 + 0.7 * t))
    room.wait(6, standing(*MIDDLE, 1.3))
    assert alerts(room.news) == [OPEN]
    room.walk(MIDDLE, (0.5, 3.4), body=lambda x, z: standing(x, z, 1.3))
    room.wait(4, seated(0.9, 3.65, 0.45))
    assert alerts(room.news) == [OPEN, CLOSED]


def test_two_people_down_are_two_incidents():
    room, first = fallen(), lying(*MIDDLE)
    room.walk((3.4, 4.2), (0.5, 4.2), first, speed=1.2)
    room.fall(0.5, 4.2, first)
    room.wait(9, (*lying(0.5, 4.2), *first))
    assert [incident.person for incident in room.pipeline.state.incidents] == [1, 2]
