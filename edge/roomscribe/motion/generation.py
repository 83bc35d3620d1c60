"""From the proto-symbol space back to movements."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from roomscribe import frames as joint
from roomscribe.frames import Array, unit
from roomscribe.motion.body import RATE_HZ, Movement, interpolate
from roomscribe.motion.features import POSE_SIZE, heading, yaw
from roomscribe.motion.posture import posture
from roomscribe.motion.segmenter import held
from roomscribe.motion.space import Space

PATHS = 100  # state paths that are averaged; a single one dwells far too unevenly
EMISSIONS = 50  # that are averaged for each state
OVERLAP_STEPS = 2 * RATE_HZ // 3
BED_HIP_HEIGHT_M = 0.68  # of someone who lies on a mattress
_PACE_SPREAD = 0.1  # of the log of the duration
_ACROSS = [joint.L_SHOULDER, joint.L_HIP]


def generate(space: Space, shares: Mapping[int, float], random: np.random.Generator) -> Movement:
    """A movement of the HMM that lies between these motions, by their shares, which sum to 1.

    That HMM blends their transitions and mixes their densities. The movement starts facing +z.
    """
    motions, weights, symbols = list(shares), np.array(list(shares.values())), space.symbols
    leaving = 1 - weights @ symbols.stay[motions, :-1]
    dwell = random.geometric(leaving, (PATHS, len(leaving))).mean(axis=0)
    dwell = np.append(dwell, np.median(dwell))  # the last state is never left, so it has no dwell of its own
    drawn = random.normal(symbols.means[motions], np.sqrt(symbols.variances[motions] / EMISSIONS))
    states = np.tensordot(weights, drawn, 1).astype(np.float32)

    steps = max(round(weights @ space.steps[motions] * np.exp(random.normal(0, _PACE_SPREAD))), 2)
    middles = dwell.cumsum() - dwell / 2
    rows = np.interp(np.linspace(middles[0], middles[-1], steps), middles, np.arange(len(dwell)))
    return acted(interpolate(states, rows))


def acted(outline: Array) -> Movement:
    """The standard body, and so bones of constant length, following an outline with a row for each step."""
    pose, (*velocity, turning, _) = outline[:, :POSE_SIZE], outline[:, POSE_SIZE:].T
    local = Movement.from_pose(pose.reshape(len(pose), -1, 3), np.column_stack(velocity) / RATE_HZ)
    return local.turned(yaw(-turning.cumsum() / RATE_HZ))


def following(before: Movement, movement: Movement) -> Movement:
    """The steps that come after `before`: its last pose overlaps the start of `movement`, and fades out."""
    last = before[-1:]
    movement = movement.turned(yaw(_turn(movement[:1], last)))
    movement = Movement.join([held(movement[:1], OVERLAP_STEPS // 2)[1:], movement])
    if np.vdot(last.bones[0, _ACROSS], movement.bones[0, _ACROSS]) < 0:  # from the back to the front
        trunk = last.bones[0, joint.NECK]
        on_side = np.cross(trunk, last.bones) + trunk * (last.bones @ trunk)[..., None]
        rolling = _fading(last, held(Movement(on_side, 0 * last.shift), OVERLAP_STEPS))
        return Movement.join([rolling, _fading(rolling[-1:], movement)])
    return _fading(last, movement)


def grounded(movement: Movement, on_bed: bool | Array) -> Array:
    """(T, 14, 3) joints in metres. The lowest is on the floor, y = 0, but for the (T,) steps `on_bed`."""
    positions, heights = movement.skeletons().positions, movement.pose[..., 1]
    positions[..., 1] = heights + np.maximum(-heights.min(axis=1), BED_HIP_HEIGHT_M * on_bed)[:, None]
    return positions


def needs_bed(movement: Movement) -> bool:
    return "lying" in (posture(movement.bones[0]), posture(movement.bones[-1]))


def _turn(pose: Movement, onto: Movement) -> Array:
    """The angle that brings one step onto another: by the way it faces, or if lying by where its head is."""
    if not (needs_bed(pose) and needs_bed(onto)):
        return heading(pose)[0] - heading(onto)[0]
    mine, theirs = (np.arctan2(*step.bones[0, joint.NECK, ::2]) for step in (pose, onto))
    return mine - theirs


def _fading(last: Movement, movement: Movement) -> Movement:
    share = np.minimum(np.arange(1, len(movement) + 1, dtype=np.float32) / OVERLAP_STEPS, 1)[:, None]
    share = share * share * (3 - 2 * share)  # with no jerk at either end
    bones = last.bones + share[..., None] * (movement.bones - last.bones)
    return Movement(unit(bones), share * movement.shift + (1 - share) ** 4 * last.shift)
