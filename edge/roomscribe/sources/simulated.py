"""A simulated resident, whose movements are generated from a bundle's own proto-symbol space."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from roomscribe.bundle import Bundle
from roomscribe.frames import Array, Skeletons, length
from roomscribe.motion.body import RATE_HZ, Movement, interpolate
from roomscribe.motion.features import yaw
from roomscribe.motion.generation import following, generate, grounded, needs_bed
from roomscribe.motion.model import MotionModel
from roomscribe.motion.posture import posture
from roomscribe.motion.segmenter import held
from roomscribe.motion.space import Space

FRAME_RATE_HZ = 30
ROOM_RADIUS_M = 2.5  # the hips stay this near to the origin
_SENSOR_NOISE_M = 0.003
_TRAVEL_M = 1.0  # a motion that goes further is steered
_TURNING_STEPS = RATE_HZ
_TURNS = np.radians([0, *(side * degrees for degrees in range(20, 181, 20) for side in (1, -1))])
_ROUTINE_CHANCE = 0.7  # of going on with a routine that has begun
_SOON_STEPS = 3 * RATE_HZ  # the first action is no longer, if any is so short


def simulated_resident(bundle: Bundle, seed: int = 0) -> Iterator[Skeletons]:
    """An endless, unpaced stream: one block for each action and the rest after it. The floor is y = 0."""
    model = bundle.load("motion", MotionModel)
    model.space_of(bundle.origin)  # fails now, and not at the first frame
    return _sensed(simulated_day(model, np.random.default_rng(seed)), np.random.default_rng([seed, 1]))


def simulated_day(model: MotionModel, random: np.random.Generator) -> Iterator[tuple[str, Movement]]:
    """Each motion in turn, with the rest after it. Every movement starts just as the one before ended."""
    space, last, place = model.space_of("bundle"), None, np.zeros(3, np.float32)
    for index in _order(model, space, random):
        movement = generate(space, {index: 1}, random)
        movement = _steered(following(last, movement) if last else movement, place)
        last = held(movement, int(random.integers(RATE_HZ, 2 * RATE_HZ)))
        last = _within_walls(last, place)
        place = place + last.shift.sum(axis=0)
        yield model.motions[index], last


def _order(model: MotionModel, space: Space, random: np.random.Generator) -> Iterator[int]:
    """Each starts in the posture that the last one left: often a routine's next, or else the rarest."""
    names = model.motions
    movements = (generate(space, {index: 1}, random) for index in range(len(names)))
    starts, ends = np.array([[posture(m.bones[0]), posture(m.bones[-1])] for m in movements]).T
    chains = model.routines.chains if model.routines else ()
    # Better to leave a motion out than to stay in bed for ever, or to jump out of it.
    possible = np.isin(ends, starts) & np.isin(starts, ends)
    times_done, before = np.zeros(len(names)), None
    now = "sitting" if "sitting" in starts[possible] else "standing"
    wished = space.steps <= _SOON_STEPS
    while True:
        choices = wished & possible & (starts == now), possible & (starts == now), starts == now, starts != ""
        fitting = next(choice for choice in choices if choice.any())
        index = int(np.where(fitting, times_done + random.random(len(names)), np.inf).argmin())
        yield index
        times_done[index], now = times_done[index] + 1, ends[index]
        nexts = [chain[1] for chain in chains if chain[0] == names[index] and chain[1] != before]
        wished, before = np.isin(names, nexts) & (random.random() < _ROUTINE_CHANCE), names[index]


def _steered(movement: Movement, place: Array) -> Movement:
    """Curved in its first second, as little as will keep it clear of the walls."""
    if length(movement.shift.sum(axis=0)[::2]) < _TRAVEL_M:
        return movement
    share = np.minimum(np.arange(len(movement)) / _TURNING_STEPS, 1)
    options = [movement.turned(yaw(turn * share)) for turn in _TURNS]
    reaches = np.array([length((place + o.shift.cumsum(axis=0))[:, ::2]) for o in options])
    costs = np.maximum(reaches[:, -1], 0.7 * ROOM_RADIUS_M) + np.maximum(reaches.max(axis=1), ROOM_RADIUS_M)
    return options[int(costs.argmin())]


def _within_walls(movement: Movement, place: Array) -> Movement:
    path = place + movement.shift.cumsum(axis=0)
    path[:, ::2] /= np.maximum(length(path[:, ::2]) / ROOM_RADIUS_M, 1)[:, None]
    return Movement(movement.bones, np.diff(path, axis=0, prepend=place[None]))


def _sensed(day: Iterator[tuple[str, Movement]], random: np.random.Generator) -> Iterator[Skeletons]:
    start_s, place = 0.0, np.zeros(3, np.float32)
    for _, movement in day:
        rows = np.arange(0, len(movement), RATE_HZ / FRAME_RATE_HZ)
        positions = interpolate(grounded(movement, needs_bed(movement)), rows) + place
        positions += _SENSOR_NOISE_M * random.standard_normal(positions.shape, np.float32)
        yield Skeletons(start_s + rows / RATE_HZ, positions)
        start_s += len(movement) / RATE_HZ
        place[::2] += movement.shift.sum(axis=0)[::2]
