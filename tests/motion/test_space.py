"""The proto-symbol space: its mathematics, and what the starter does with it."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist, squareform
from scipy.stats import spearmanr

from roomscribe import frames as joint
from roomscribe.bundle import Bundle
from roomscribe.errors import InputError
from roomscribe.events import Description
from roomscribe.frames import Skeletons, length
from roomscribe.motion.body import Movement, fit_whole
from roomscribe.motion.follower import Follower
from roomscribe.motion.generation import generate
from roomscribe.motion.model import MotionModel
from roomscribe.motion.posture import posture
from roomscribe.motion.routines import MAX_PAUSE_S, Part
from roomscribe.motion.space import either_side, locate, outline, own_symbols
from roomscribe.pipeline import Pipeline
from roomscribe.sources.simulated import ROOM_RADIUS_M, simulated_day, simulated_resident
from roomscribe_export.space.acting import act
from roomscribe_export.training.examples import Take
from roomscribe_export.training.motion.augment import mirrored
from roomscribe_export.training.motion.embedding import embed, hmm_distances
from roomscribe_export.training.motion.routines import train_routines
from roomscribe_export.training.motion.space import train_space
from tests.puppet import moved, story

BUNDLE = Bundle.read()
MODEL = BUNDLE.load("motion", MotionModel)
SPACE, number = MODEL.space, MODEL.motions.index


@pytest.fixture
def random():
    return np.random.default_rng(5)


def puppet(motion, seconds=3.0):
    return fit_whole(story((motion, seconds))[0])


def test_the_distance_of_hmms_that_differ_by_a_constant_is_the_gaussians(random):
    still = np.zeros((2, 64, 47), np.float32)
    still[1, :, 3 * joint.HEAD + 1] = 0.4  # four standard deviations: a divergence of 4² / 2

    assert hmm_distances(own_symbols(still), np.arange(2), random, draws=50) == pytest.approx(
        np.sqrt([[0, 8], [8, 0]]), abs=0.1
    )


@settings(max_examples=15, deadline=None)
@given(st.integers(0, 999), st.integers(1, 12))
def test_points_are_found_again_from_their_distances(seed, count):
    points = 3 * np.random.default_rng(seed).standard_normal((count, 3))

    assert pdist(embed(cdist(points, points), 8)) == pytest.approx(pdist(points), abs=0.02)


def test_an_observation_is_placed_whatever_no_motion_explains(random):
    points, place = 4 * random.standard_normal((30, 3)), np.array([[1.0, -2, 0.5]])

    for unexplained in 0, 3:
        assert locate(points, np.hypot(cdist(place, points), unexplained)) == pytest.approx(place, abs=0.15)


def test_the_other_side_is_what_a_mirror_shows():
    frames, _ = story(("wave", 2), ("walk", 2))
    movement = fit_whole(moved(frames, turn=1))

    assert either_side(outline(movement))[1] == pytest.approx(outline(mirrored(movement)), abs=1e-4)


def test_the_starters_points_keep_the_order_of_its_distances(random):
    distances = hmm_distances(SPACE.symbols, np.arange(len(SPACE.points)), random)

    assert spearmanr(squareform(distances, checks=False), pdist(SPACE.points))[0] > 0.9


def test_generated_motions_are_recognised_and_keep_their_bones(random):
    pipeline, right = Pipeline(BUNDLE), []
    for name in 3 * MODEL.motions:
        frames = act(SPACE, [{number(name): 1}], random)
        right.append(pipeline.describe_whole(frames).motion == name)
        shins = length(frames.positions[:, joint.L_KNEE] - frames.positions[:, joint.L_ANKLE])
        assert np.ptp(shins) < 1e-4

    assert np.mean(right) >= 0.95


def test_a_generated_walk_steps(random):
    walk = generate(SPACE, {number("walk"): 1}, random)
    apart = (walk.pose[:, joint.L_ANKLE] - walk.pose[:, joint.R_ANKLE]) * walk.shift
    ahead = apart.sum(axis=1) / length(walk.shift)

    assert len(list(itertools.groupby(ahead[np.abs(ahead) > 0.15] > 0))) >= 4
    assert length(walk.shift.sum(axis=0)) > 1.5


@pytest.mark.parametrize("parents", [("walk", "pick_up"), ("wave", "clap"), ("sit_down", "reach")])
def test_a_blend_lands_between_its_parents(parents, random):
    a, b = map(number, parents)

    places = SPACE.place([generate(SPACE, {a: 1 - x, b: x}, random) for x in (0, 0.25, 0.5, 0.75, 1)])

    to_a, to_b = cdist(SPACE.points[[a, b]], places)
    assert (np.diff(to_a - to_b) > 0).all()
    assert max(to_a[2], to_b[2]) < length(SPACE.points[a] - SPACE.points[b])


def test_a_trajectory_goes_from_one_motion_to_the_next(random):
    movement = Movement.join([generate(SPACE, {number(m): 1}, random) for m in ("stand_up", "walk")])

    nearest = cdist(SPACE.trajectory(movement, 5), SPACE.points).argmin(axis=1)

    assert (nearest[0], nearest[-1]) == (number("stand_up"), number("walk"))


def test_neighbours_are_named_only_for_what_is_unrecognised_and_near(random):
    doubting = replace(MODEL, doubt=replace(MODEL.doubt, least_score=np.inf))
    blend = generate(SPACE, {number("walk"): 0.25, number("pick_up"): 0.75}, random)

    assert doubting.recognise(blend).neighbours == ("pick_up",)
    assert MODEL.recognise(generate(SPACE, {number("walk"): 1}, random)).neighbours == ()
    assert doubting.recognise(puppet("kick")).neighbours == ()


@pytest.mark.parametrize(("pause_s", "routine"), [(1, "walk_and_sit_down"), (MAX_PAUSE_S + 4, None)])
def test_walking_to_a_seat_is_a_routine_unless_much_time_passes(pause_s, routine):
    frames, _ = story(("still", 2), ("walk", 4), ("still", pause_s), ("sit_down", 2), ("seated", 4))

    pipeline = Pipeline(BUNDLE)
    said = pipeline.feed(frames) + pipeline.finish()

    assert [(one.motion, one.routine) for one in said] == [("walk", None), ("sit_down", routine)]


def test_leaving_the_view_breaks_a_routine():
    frames, _ = story(("still", 2), ("walk", 4), ("still", 3), ("sit_down", 2), ("seated", 4))
    frames.positions[190:230] = np.nan

    follower = Follower(MODEL)
    assert [action.routine for action in follower.feed(frames) + follower.finish()] == [None, None]


@pytest.mark.parametrize(
    ("done", "routine"),
    [
        ("stand_up walk", "stand_up_and_walk"),
        ("stand_up walk sit_down", "stand_up_and_walk_and_sit_down"),
        ("stand_up wave? walk", "stand_up_and_walk"),
        ("stand_up wave walk", None),
        ("stand_up walk walk", None),
        ("stand_up walk?", None),
        ("stand_up? walk", "stand_up_and_walk"),
        ("stand_up?lie_down walk", None),
        ("stand_up?wave walk", None),
    ],
)
def test_the_second_level_vouches_for_a_doubtful_part_only_if_the_course_fits(done, routine, random):
    """`guess?truth` is an unrecognised action."""
    parts = []
    for at_s, (guess, doubt, truth) in enumerate(word.partition("?") for word in done.split()):
        parts.append(
            Part(guess, not doubt, at_s, at_s + 1, generate(SPACE, {number(truth or guess): 1}, random))
        )

    assert MODEL.routines.ended_by(parts, SPACE) == routine


def test_what_keeps_following_in_recordings_becomes_a_routine(random):
    movements = {"kick": [puppet("kick")], "wave": [puppet("wave")]}
    space, take = train_space(movements, None, random), Take(None, (("wave", 0, 40), ("kick", 50, 90)), "")

    assert train_routines(space, movements, [take] * 4, random) is None
    assert train_routines(space, movements, [take] * 5, random).chains == (("wave", "kick"),)


def test_motions_beyond_the_landmarks_get_their_place_too(random):
    names = ["walk", "pick_up", "wave", "kick"] * 10

    space = train_space({str(n): [puppet(name, 2 + n / 50)] for n, name in enumerate(names)}, None, random)

    nearest = (cdist(space.points, space.points) + 99 * np.eye(40)).argmin(axis=1)
    assert [names[index] for index in nearest] == names


@pytest.mark.parametrize("seed", [0, 1])
def test_the_resident_moves_smoothly_within_the_room_and_never_lies_on_the_floor(seed):
    blocks = list(itertools.islice(simulated_resident(BUNDLE, seed), 80))
    positions = Skeletons.join(blocks).positions

    assert length(np.diff(positions, axis=0)).max() < 0.2
    assert length(positions[:, joint.L_HIP, ::2]).max() < ROOM_RADIUS_M + 0.15
    assert positions[:, joint.NECK, 1].min() > 0.45
    assert Pipeline(BUNDLE).feed(Skeletons.join(blocks[:3]))[0].end_s < 5


def test_the_resident_does_everything_in_a_possible_order_and_is_followed():
    day = list(itertools.islice(simulated_day(MODEL, np.random.default_rng(0)), 40))
    frames = Skeletons.join(list(itertools.islice(simulated_resident(BUNDLE), 41)))

    said = Pipeline(BUNDLE).feed(frames)

    assert all(isinstance(one, Description) for one in said)  # no alert, although the resident lies down
    assert {name for name, _ in day} == set(MODEL.motions)
    needs = {"stand_up": "sitting", "get_up": "lying"}
    assert all(
        posture(m.bones[-1]) == needs.get(name, "standing") for (_, m), (name, _) in itertools.pairwise(day)
    )
    ends_s = np.cumsum([len(movement) / 15 for _, movement in day])
    heard = {(int(ends_s.searchsorted((one.start_s + one.end_s) / 2)), one.motion) for one in said}
    assert len(heard & {(index, name) for index, (name, _) in enumerate(day)}) >= 37
    assert any(one.routine for one in said)


def test_a_bundle_from_before_the_space_still_describes():
    members = {
        k: v for k, v in BUNDLE.members.items() if not k.startswith(("motion/space", "motion/routines"))
    }
    old = replace(BUNDLE, members=members)

    assert [one.motion for one in Pipeline(old).feed(story(("still", 2), ("walk", 4), ("still", 4))[0])] == [
        "walk"
    ]
    with pytest.raises(InputError, match="train it again"):
        simulated_resident(old)
