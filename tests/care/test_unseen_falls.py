"""Someone gets onto the floor while the camera is not looking, and then lies quite still."""

import numpy as np
import pytest

from roomscribe.care.memory import CareState
from roomscribe.perception.finder import SEEN_TO_S
from roomscribe.pipeline import Pipeline
from tests.care.acting import alerts, starter
from tests.care.test_depth_stories import CLOSED, DOOR, MIDDLE, OPEN, SHELF, Room, fallen, seated
from tests.perception.rooms import box, chair, lying, render, standing

BED = box(0, 3.7, 2.0, 0.9, 0.5)
FOUND = ("on_floor", "open")
THINGS = {
    "a holdall": [box(*MIDDLE, 0.7, 0.35, 0.3)],
    "a crash mat": [box(*MIDDLE, 1.8, 0.7, 0.08)],
    "a mattress and pillow": [box(*MIDDLE, 2.0, 0.9, 0.18), box(0.75, 3.0, 0.35, 0.6, 0.3)],
    "a low bench": [box(*MIDDLE, 1.4, 0.4, 0.3)],
    "a chair": chair(*MIDDLE),
}


class Unit(Room):
    """Has just been switched on, for the first time, in a room with these things in it."""

    def __init__(self, furniture=(), there=(), **mount):
        self.pipeline = Pipeline(starter())
        super(Room, self).__init__(furniture, see=lambda capture: self.pipeline.feed(capture), **mount)
        self.wait(5, there)


def reboot(room, stored=None):
    stored = stored or room.pipeline.care_state.model_dump_json()
    room.pipeline, room.time_s = Pipeline(starter()), 0.0
    room.pipeline.restore(CareState.model_validate_json(stored))


def pause(room):
    room.pipeline.pause()
    room.time_s += 600


def cover(room):
    room.play(5, fps=1, depth_mm=np.zeros((96, 128), np.uint16))


def stop(room):
    room.pipeline.pause()
    reboot(room)


@pytest.mark.parametrize("gap", [reboot, pause, cover])
@pytest.mark.parametrize("mount", [{}, SHELF], ids=str)
def test_whoever_lies_beside_the_bed_after_a_gap_is_alerted_and_closes_it_by_getting_up(gap, mount):
    room = Unit([BED], **mount)
    gap(room)
    room.wait(10, lying(*MIDDLE))
    assert alerts(room.news) == [FOUND]
    room.rise()
    assert alerts(room.news) == [FOUND, ("on_floor", "closed")]


@pytest.mark.parametrize("gap", [reboot, pause])
@pytest.mark.parametrize("thing", THINGS)
def test_a_thing_that_was_put_down_in_a_gap_pages_nobody(gap, thing):
    room = Unit()
    gap(room)
    room.wait(10, THINGS[thing])
    assert not room.news and not room.pipeline.state.people


@pytest.mark.parametrize("thing", THINGS)
def test_things_leave_a_new_unit_calm(thing):
    assert Unit(THINGS[thing]).pipeline.state.room == "empty"


def test_a_new_unit_cannot_tell_and_is_not_calm_until_the_floor_is_clear():
    room = Unit(there=lying(*MIDDLE))
    for _ in range(2):  # nor does it learn the body as furniture
        room.wait(25, lying(*MIDDLE))
        state = room.pipeline.state
        assert (state.room, state.floor_clear, room.news) == ("watching", False, [])
        reboot(room)
    room.wait(3, lying(*MIDDLE))
    room.wait(5)
    assert (room.pipeline.state.room, room.pipeline.state.floor_clear) == ("empty", True)


def test_a_bolster_that_someone_has_stood_beside_is_furniture_from_then_on():
    room = Unit(lying(0, 4))
    room.walk(DOOR, MIDDLE, speed=1.5)
    room.wait(SEEN_TO_S, standing(*MIDDLE))
    room.walk(MIDDLE, DOOR, speed=1.5)
    reboot(room)
    room.wait(10)
    assert (room.pipeline.state.room, room.news) == ("empty", [])


@pytest.mark.parametrize("gap", [pause, stop])
def test_a_duvet_that_was_dropped_in_plain_sight_is_nothing_after_a_gap(gap):
    room, duvet = Room(to=(0, 2)), lying(0, 3.5)
    room.walk((0, 2), (3.4, 2), duvet, speed=1.5)
    room.wait(3, duvet)
    gap(room)
    room.wait(10, duvet)
    assert not room.news and room.pipeline.state.floor_clear


def test_a_towel_that_is_drawn_over_the_lens_does_not_make_known_things_new():
    room = Unit()
    room.furniture = lying(0, 3.5)
    room.wait(25)
    for columns in (40, 65, 90):
        depth_mm = render(room.mount, room.furniture, np.random.default_rng(columns))
        depth_mm[:, :columns] = 0
        room.play(0.5, fps=2, depth_mm=depth_mm)
    cover(room)
    room.wait(10)
    assert not room.news and room.pipeline.state.floor_clear


def test_a_moved_chair_is_stored_as_a_gap_begins_and_not_every_few_minutes():
    room = Unit()
    stored = room.pipeline.care_state
    room.furniture = chair(-1, 4)
    room.walk(DOOR, MIDDLE, speed=1.5)
    room.wait(310, standing(*MIDDLE))
    assert room.pipeline.care_state is stored
    room.pipeline.pause()
    assert room.pipeline.care_state.layout != stored.layout


def test_a_replay_neither_goes_by_the_rooms_layout_nor_replaces_it():
    room = Unit()
    stored = room.pipeline.care_state
    for things in lying(*MIDDLE), [BED]:
        room.pipeline = Pipeline(starter(), "another room")
        room.pipeline.restore(stored)
        room.wait(10, things)
        room.pipeline.pause()
        assert not room.news and room.pipeline.care_state == stored


def test_sitting_on_the_floor_after_a_gap_is_a_doubt():
    room = Unit()
    reboot(room)
    room.wait(4, seated(*MIDDLE, 0))
    assert (room.pipeline.state.room, room.pipeline.state.floor_clear) == ("watching", False)


def test_a_camera_that_was_turned_does_not_take_known_things_for_new_ones():
    room = Unit([box(-2, 4.5, 1.0, 0.6, 2.0)])
    room.knock(pan_deg=25)
    reboot(room)
    room.wait(10, lying(*MIDDLE))
    assert not room.news and not room.pipeline.state.floor_clear


def test_the_layout_is_small_and_neither_people_nor_noise_rewrite_it():
    room = Unit([BED])
    stored = room.pipeline.care_state
    room.walk(DOOR, MIDDLE, speed=1.5)
    for _ in range(10):  # it is learnt again before each
        pause(room)
        room.wait(4, standing(*MIDDLE))
    assert room.pipeline.care_state is stored and stored.layout.low
    assert len(stored.model_dump_json()) < 2000


@pytest.mark.parametrize("body", [lying(*MIDDLE), seated(*MIDDLE, 0)], ids=["lying", "sitting"])
def test_after_a_restart_an_incident_finds_its_person_even_with_no_layout(body):
    room = fallen()
    reboot(room, room.pipeline.care_state.model_dump_json(include={"version", "cases", "opened"}))
    room.wait(10, body)
    assert (len(room.pipeline.state.people), alerts(room.news)) == (1, [OPEN])
    room.rise()
    assert alerts(room.news) == [OPEN, CLOSED]


@pytest.mark.parametrize("stored", [None, {"version", "cases"}], ids=["layout", "no layout"])
def test_after_a_restart_the_cabinet_beside_them_is_no_second_person(stored):
    room = fallen(furniture=[box(-0.2, 3.65, 0.5, 0.3, 0.7)], **SHELF)
    reboot(room, room.pipeline.care_state.model_dump_json(include=stored))
    room.wait(4, lying(*MIDDLE))
    assert [person.posture for person in room.pipeline.state.people] == ["lying"]


def test_a_restart_within_the_wait_alerts_once_and_as_a_fall():
    room = Room()
    room.fall(*MIDDLE)
    reboot(room)
    room.scenes.append(room.pipeline.pass_time(1))  # before the camera is back
    assert alerts(room.news) == [OPEN]
    room.wait(12, lying(*MIDDLE))
    room.rise()
    assert alerts(room.news) == [OPEN, CLOSED]


def test_an_incident_follows_someone_who_crawls_off_before_a_restart():
    room = fallen()
    room.walk(MIDDLE, (-1.0, 4.6), body=lying)
    reboot(room)
    room.wait(10, lying(-1.0, 4.6))
    assert alerts(room.news) == [OPEN]
