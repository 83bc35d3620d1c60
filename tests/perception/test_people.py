"""Stories in a simulated room, seen by depth alone."""

import numpy as np
import pytest

from roomscribe.perception.finder import Finder
from roomscribe.perception.grid import Grid
from roomscribe.perception.room import Room
from roomscribe.perception.tracks import Tracker
from tests.perception.rooms import Mount, Stage, box, chair, lying, render, standing

DOOR, MIDDLE = (3.4, 3.0), (0.0, 3.0)  # the door is outside the view


def entered(**setting):
    stage = Stage(**setting)
    assert not stage.play(2).people
    stage.walk(DOOR, MIDDLE)
    return stage


@pytest.mark.parametrize(
    "mount",
    [{}, {"height_m": 1.2, "tilt_deg": 5}, {"height_m": 3.0, "tilt_deg": 50}, {"range_m": 3.9}],
    ids=["wall", "shelf", "ceiling", "far wall out of range"],
)
def test_someone_walks_in_falls_and_keeps_their_number(mount):
    stage = entered(**mount)
    (upright,) = stage.play(1, standing(*MIDDLE)).people
    assert upright.posture == "standing"
    assert upright.top_height_m == pytest.approx(1.7, abs=0.07)
    assert upright.position == pytest.approx(MIDDLE, abs=0.2)
    (down,) = stage.fall(*MIDDLE).people
    assert (down.person, down.posture, down.visible, down.cut_by_edge) == (1, "lying", True, False)
    assert down.median_height_m < down.top_height_m + 0.01 < 0.33
    assert stage.numbers == {1}


def test_someone_on_the_floor_outlasts_every_timer():
    stage = entered()
    stage.fall(*MIDDLE)
    (down,) = stage.wait(650, lying(*MIDDLE)).people
    assert (down.person, down.visible, down.posture) == (1, True, "lying")
    assert not stage.departures


def test_a_bed_is_higher_than_the_floor():
    stage = entered(furniture=[box(0, 3.8, 2.0, 0.9, 0.5)])
    stage.play(1, lambda t: standing(0, 3 + t / 2, 1.7 - 0.6 * t))
    (sleeper,) = stage.wait(60, lying(0, 3.7, on=0.5)).people
    assert (sleeper.person, sleeper.posture) == (1, "lying")
    assert sleeper.median_height_m > 0.55


def test_leaving_over_the_edge_ends_the_track():
    stage = entered()
    stage.walk(MIDDLE, DOOR)
    assert not stage.play(3).people
    assert stage.departures == [1]
    seen = [person for scene in stage.scenes for person in scene.people]
    assert all(person.top_height_m > 1 for person in seen if person.top_in_view)  # legs alone are no fall
    assert {person.posture for person in seen} <= {"standing", "unknown"}


def test_walking_behind_a_wardrobe_ends_the_track():
    stage = entered(furniture=[box(-1.0, 2.3, 1.2, 0.4, 2.1)])
    stage.walk(MIDDLE, (-1.3, 3.0))
    assert not stage.play(3, standing(-1.3, 3.0)).people
    assert stage.departures == [1]


def test_whoever_sinks_behind_a_bed_is_kept_and_known_again():
    stage = entered(furniture=[box(0, 2.2, 2.0, 0.9, 0.65)], height_m=1.4, tilt_deg=12)
    assert stage.scenes[-1].people[0].occluded
    stage.fall(*MIDDLE)
    (hidden,) = stage.wait(60, lying(*MIDDLE)).people
    assert not hidden.visible
    (up,) = stage.play(2, lambda t: standing(*MIDDLE, 0.6 + 1.1 * t)).people
    assert (up.person, up.visible, up.posture) == (1, True, "standing")


def test_someone_there_from_the_start_is_found_when_they_stir_and_leaves_no_ghost():
    stage = Stage()
    stage.play(2, standing(*MIDDLE))
    (found,) = stage.walk(MIDDLE, (0.4, 3.0), speed=0.3).people
    assert found.top_height_m == pytest.approx(1.7, abs=0.07)
    stage.walk((0.4, 3.0), DOOR)
    assert not stage.play(3).people
    assert stage.numbers == {1}


@pytest.mark.parametrize("width", [0.5, 1.0], ids=["chair", "armchair"])
def test_a_seat_that_is_brought_in_and_left_becomes_background(width):
    def seat(x, z):
        return box(x, z, width, 0.5, 0.45, 0.1), box(x, z + 0.22, width, 0.06, 0.9, 0.45)

    stage = Stage()
    stage.play(2)
    stage.walk((4.0, 3.0), MIDDLE, body=lambda x, z: (*standing(x, z), *seat(x - 0.25 - width / 2, z)))
    left = seat(-0.25 - width / 2, 3.0)
    stage.walk(MIDDLE, DOOR, left)
    assert not stage.wait(40, left).people
    assert stage.numbers == {1}
    (visitor,) = stage.walk(DOOR, (0.05, 3.0), left).people  # right beside it, and yet without it
    assert visitor.position[0] == pytest.approx(0.05, abs=0.12)


def test_a_fall_beside_a_chair_that_was_just_moved_keeps_the_person():
    stage = Stage()
    stage.play(2)
    stage.walk((4.0, 3.0), MIDDLE, body=lambda x, z: (*standing(x, z), *chair(x - 0.5, z)))
    stage.walk(MIDDLE, (0.4, 2.2), chair(-0.5, 3.0))
    stage.fall(0.4, 2.2, chair(-0.5, 3.0))
    (down,) = stage.wait(60, (*lying(0.4, 2.2), *chair(-0.5, 3.0))).people
    assert (down.person, down.posture) == (1, "lying")


def test_a_sliding_door_and_a_cat_are_not_people():
    stage = Stage()
    stage.play(2)
    stage.walk((4.5, 4.0), (1.5, 4.0), body=lambda x, z: [box(x, z, 0.6, 0.04, 2.0)])
    door = [box(1.5, 4.0, 0.6, 0.04, 2.0)]
    stage.walk(DOOR, MIDDLE, door, body=lambda x, z: [box(x, z, 0.5, 0.15, 0.3)])
    assert not stage.numbers


def test_someone_who_was_in_bed_from_the_start_is_found_when_they_stir():
    stage = Stage(furniture=[box(0, 3, 2.0, 0.9, 0.5), *lying(0, 3, on=0.5)])
    stage.play(2)
    stage.play(3, lambda t: [box(0.3 * np.sin(9 * t), 2.9, 0.25, 0.2, 1.1, 0.7)])  # a knee
    assert stage.numbers == {1}


def test_a_cat_that_jumps_off_the_table_has_not_fallen():
    def cat(x, on):
        return [box(x, 3, 0.45, 0.15, on + 0.25, on)]

    stage = Stage(furniture=[box(0, 3, 2.0, 0.8, 0.75, 0.7)])
    stage.play(2)
    stage.play(3, lambda t: cat(2 * t - 1, 0.75))
    stage.play(0.5, lambda t: cat(1 + t / 2, 0.75 * (1 - t)))
    stage.play(2, lambda t: cat(1.5 + t / 2, 0))
    assert not stage.wait(5, cat(2, 0)).people


@pytest.mark.parametrize(("thing", "tracks"), [([box(*MIDDLE, 0.4, 0.3, 0.45)], 0), (lying(*MIDDLE), 1)])
def test_the_networks_cannot_make_a_fallen_person_of_a_rucksack(thing, tracks):
    depth_mm = render(Mount(), thing, np.random.default_rng(0))
    room = Room(Grid(Mount().camera, depth_mm.shape), Tracker(), Finder())
    room.look(room.grid.sample(depth_mm), None, 0.0)
    all_ = room.view.blob(np.flatnonzero(room.view.depth))
    x, y, z = all_.points.T
    room.reveal(all_.cells[(y > 0.06) & (abs(x) < 1) & (abs(z - 3) < 1)])
    assert len(room.tracker.tracks) == tracks


def test_two_people_pass_each_other():
    stage = Stage()
    stage.play(2)
    stage.play(6, lambda t: (*standing(3.4 - 5 * t, 2.8), *standing(-3.9 + 5.5 * t, 3.4, 1.55)))
    first, second = sorted(stage.scenes[30 + 25].people, key=lambda person: -person.position[0])
    after = {person.person: person.position for person in stage.scenes[-1].people}
    assert after[first.person] == pytest.approx((-1.6, 2.8), abs=0.3)
    assert after[second.person] == pytest.approx((1.6, 3.4), abs=0.3)
    assert len(stage.numbers) == 2


@pytest.mark.parametrize("z", [2.7, 3.3], ids=["in front", "behind"])
def test_a_carer_kneels_by_the_resident_and_leaves_without_their_number(z):
    stage = entered()
    stage.fall(*MIDDLE)
    resident = lying(*MIDDLE)
    stage.walk((3.4, z), (-0.3, z), resident)
    stage.play(1, lambda t: (*standing(-0.3, z, 1.7 - 0.6 * t), *resident))
    assert [p.person for p in stage.wait(40, (*standing(-0.3, z, 1.1), *resident)).people] == [1, 2]
    stage.walk((-0.3, z), (-3.8, z), resident)
    (down,) = stage.wait(40, resident).people
    assert (down.person, down.posture, down.visible) == (1, "lying", True)
    assert down.area_m2 > 0.3


@pytest.mark.parametrize("imu", [False, True])
@pytest.mark.parametrize(
    "knock", [{"tilt_deg": 33}, {"tilt_deg": 21}, {"pan_deg": 15}, {"roll_deg": 8}], ids=str
)
def test_a_knocked_camera_finds_the_floor_and_the_fallen_again(knock, imu):
    stage = entered(furniture=[box(-2, 4.5, 1.0, 0.6, 2.0), *chair(1.8, 4.2)], imu=imu)
    stage.fall(*MIDDLE)
    stage.knock(**knock)
    stage.play(3, lying(*MIDDLE))
    scene = stage.wait(45, lying(*MIDDLE))
    assert scene.plan.tilt_deg == pytest.approx(stage.mount.tilt_deg, abs=1)
    (down,) = scene.people
    assert (down.person, down.visible, down.posture) == (1, True, "lying")
    assert down.top_height_m == pytest.approx(0.27, abs=0.06)
    assert stage.numbers == {1}


def test_a_frozen_camera_is_told_from_a_still_room():
    stage = entered()
    assert stage.play(8, standing(*MIDDLE)).fault is None
    still = render(stage.mount, standing(*MIDDLE), np.random.default_rng(1))
    assert stage.play(7, depth_mm=still).fault == "frozen"
    assert stage.play(1, standing(*MIDDLE)).fault is None


@pytest.mark.parametrize("millimetres", [0, 150])
def test_a_covered_lens_loses_nobody(millimetres):
    stage = entered()
    stage.fall(*MIDDLE)
    assert stage.play(30, depth_mm=np.full((96, 128), millimetres, np.uint16)).fault == "covered"
    scene = stage.play(1, lying(*MIDDLE))
    assert scene.fault is None
    assert [(person.person, person.visible) for person in scene.people] == [(1, True)]


def test_a_camera_that_reopens_in_another_mode_and_time_base_keeps_the_fallen():
    stage = entered()
    stage.fall(*MIDDLE)
    stage.knock(columns=160)
    stage.time_s = 0.0
    assert [(p.person, p.visible) for p in stage.wait(30, lying(*MIDDLE)).people] == [(1, True)]


def test_a_still_room_is_looked_at_twice_a_second():
    stage = Stage()
    stage.play(3)
    stage.play(10, fps=30)
    assert sum(scene.fresh for scene in stage.scenes[-300:]) == 20
