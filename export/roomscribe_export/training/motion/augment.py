"""The same action as another person, pace or sensor would show it."""

from __future__ import annotations

import numpy as np

from roomscribe import frames as joint
from roomscribe.frames import JOINTS, Array, length, unit
from roomscribe.motion.body import REST, Movement, interpolate
from roomscribe.motion.features import change, heading, yaw

Random = np.random.Generator

MIRRORED_SHARE = 0.3  # enough to know the other hand, while the usual one still counts for more

_OTHER_SIDE = [
    JOINTS.index(name.replace("left", "right") if "left" in name else name.replace("right", "left"))
    for name in JOINTS
]
_MIRROR = np.array([-1, 1, 1], np.float32)
_ACROSS = [joint.L_SHOULDER, joint.R_SHOULDER, joint.L_HIP, joint.R_HIP]
LEGS = [joint.L_KNEE, joint.L_ANKLE, joint.R_KNEE, joint.R_ANKLE]
# How far trackers differ on each bone's direction: most on the head, least across the trunk.
_HABITS = np.array([0.16, 0.09, *[0.05, 0.1, 0.1] * 4], np.float32)[:, None]
_SEATED_LEGS = np.array([(0.1, -0.2, 1), (0, -1, -0.1), (-0.1, -0.2, 1), (0, -1, -0.1)], np.float32)


def paced(steps: int, speed: float, random: Random) -> Array:
    """Fractional rows that play `steps` steps at about `speed`, unevenly."""
    count = max(round(steps / speed), 2)
    knots = np.exp(random.normal(0, 0.25, 3 + count // 30))
    rows = np.interp(np.linspace(0, len(knots) - 1, count - 1), np.arange(len(knots)), knots).cumsum()
    return np.concatenate([[0], rows * ((steps - 1) / rows[-1])])


def prolonged(steps: int, random: Random) -> Array:
    """Rows that play the middle of a gesture back and forth, as when someone goes on waving."""
    low, high = random.uniform(0.25, 0.4) * (steps - 1), random.uniform(0.6, 0.75) * (steps - 1)
    turns = np.array([0, high, *[low, high] * int(random.integers(1, 4)), steps - 1])
    played = np.abs(np.diff(turns, prepend=0)).cumsum()
    return np.interp(np.arange(int(played[-1]) + 1), played, turns)


def replayed(movement: Movement, rows: Array) -> Movement:
    return Movement(interpolate(movement.bones, rows), change(interpolate(movement.shift.cumsum(0), rows)))


def mirrored(movement: Movement) -> Movement:
    return Movement(movement.bones[:, _OTHER_SIDE] * _MIRROR, movement.shift * _MIRROR)


def performed(movement: Movement, random: Random, seated: bool = False) -> Movement:
    """By someone of another handedness, size and range of movement; `seated` swaps the legs for bent ones."""
    if random.random() < MIRRORED_SHARE:
        movement = mirrored(movement)
    facing = yaw(heading(movement))
    bones = movement.bones @ facing
    bones += random.uniform(-0.2, 0.2) * (bones - bones[0])
    if seated:
        bones[:, LEGS] = _SEATED_LEGS + random.normal(0, 0.15, (4, 3))
    return Movement(
        unit(bones) @ facing.swapaxes(1, 2), movement.shift * float(np.exp(random.normal(0, 0.12)))
    )


def sensed(movement: Movement, random: Random) -> Movement:
    """Through another tracker: its own idea of the joints, hidden legs, tilt, jitter and glitches."""
    angles = heading(movement)
    facing = yaw(angles)
    bones = movement.bones @ facing  # in the trunk's frame, where a tracker's habits are constant
    if random.random() < 0.06:  # behind furniture or under a blanket
        bones[:, LEGS] = REST[LEGS] if random.random() < 0.5 else bones[0, LEGS]
    if random.random() < 0.3:  # the lower a body folds, the more of its legs it hides from the sensor
        folded = (1.2 - np.ptp(movement.pose[..., 1], axis=1)).clip(0, 0.5)[:, None, None]
        bones[:, LEGS] += 1.2 * folded * wander(len(bones), 8, (4, 3), random)
    if random.random() < 0.3:  # seen from the side, a tracker misjudges how the trunk is turned
        bones[:, _ACROSS] = bones[:, _ACROSS] @ yaw(random.normal(0, 0.6, ()))
    bones = (bones + _HABITS * random.standard_normal(REST.shape, np.float32)) @ facing.swapaxes(1, 2)
    if random.random() < 0.3:  # Kinect trackers assume that everyone faces the sensor
        any_side = length(movement.shift.sum(0)) > 1 or not could_be_seated(movement)
        away = np.cos(angles - (random.uniform(-np.pi, np.pi) if any_side else angles[0])) < -0.2
        bones[away] = bones[away][:, _OTHER_SIDE]

    steps, level = len(movement), random.random() ** 2
    # Cubes of normal numbers, in bursts: mostly tiny, now and then huge, as a depth sensor's errors are.
    bursts = wander(steps, 8, (len(JOINTS) + 1, 1), random) ** 2
    noise = (0.03 * level) * bursts * random.standard_normal((steps, len(JOINTS) + 1, 3), np.float32) ** 3
    noise += (0.08 * level) * wander(steps, 6, noise.shape[1:], random)
    pitch, roll = random.normal(0, 0.06, 2)
    tilt = np.array([[1, roll, 0], [-roll, 1, pitch], [0, -pitch, 1]], np.float32)
    shift = movement.shift + 0.15 * change(noise[:, -1].clip(-1, 1))
    return Movement(unit((bones + noise[:, :-1]) @ tilt), shift @ tilt)


def wander(steps: int, period: int, shape: tuple[int, ...], random: Random) -> Array:
    """(steps, *shape) noise of about unit size that changes over `period` steps."""
    return interpolate(
        random.standard_normal((steps // period + 2, *shape), np.float32), np.arange(steps) / period
    )


def could_be_seated(movement: Movement) -> bool:
    """Whether the person stands in one place, and only the upper body acts."""
    legs = movement.bones[:, LEGS, 1]
    return bool(legs.max() < -0.85 and length(movement.shift.cumsum(0)).max() < 0.2)
