"""The one body model: every source is fitted to the same bones, upright, at a fixed rate."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from roomscribe import frames as joint
from roomscribe.frames import JOINTS, Array, Skeletons, length, unit

RATE_HZ = 15
MAX_GAP_S = 1.0  # a shorter gap between frames is bridged
MAX_SPEED_M_S = 5.0  # hips that move faster are a tracking jump

# Each joint hangs from a parent by a bone: (parent, length in metres, direction at rest).
# At rest the body faces +z, so its left is +x. The root is the middle of the hips.
_ROOT = len(JOINTS)
_UP, _DOWN, _LEFT, _RIGHT = (0, 1, 0), (0, -1, 0), (1, 0, 0), (-1, 0, 0)
_SKELETON = (
    (joint.NECK, 0.22, _UP), (_ROOT, 0.46, _UP),
    (joint.NECK, 0.17, _LEFT), (joint.L_SHOULDER, 0.28, _DOWN), (joint.L_ELBOW, 0.26, _DOWN),
    (joint.NECK, 0.17, _RIGHT), (joint.R_SHOULDER, 0.28, _DOWN), (joint.R_ELBOW, 0.26, _DOWN),
    (_ROOT, 0.09, _LEFT), (joint.L_HIP, 0.42, _DOWN), (joint.L_KNEE, 0.40, _DOWN),
    (_ROOT, 0.09, _RIGHT), (joint.R_HIP, 0.42, _DOWN), (joint.R_KNEE, 0.40, _DOWN),
)  # fmt: skip
_PARENTS = np.array([parent for parent, _, _ in _SKELETON])
REST = np.array([direction for _, _, direction in _SKELETON], np.float32)
# (joint, bone): the length that each bone adds on the way from the root to the joint.
_REACH = np.linalg.solve(
    np.eye(_ROOT) - np.eye(_ROOT + 1)[_PARENTS, :_ROOT], np.diag([length for _, length, _ in _SKELETON])
).astype(np.float32)
_ANKLES_TO_NECK = _REACH[joint.NECK] - (_REACH[joint.L_ANKLE] + _REACH[joint.R_ANKLE]) / 2
_STANDING_M = 0.97 * float(np.linalg.norm(_ANKLES_TO_NECK @ REST))
_MAX_TILT_COS = 0.75  # a straight body further than 41 degrees from y is lying, not standing
_UP_MEMORY_STEPS = 120 * RATE_HZ  # of standing; a knocked sensor is forgotten over this time
_TRUNK = np.array([joint.NECK, joint.L_SHOULDER, joint.R_SHOULDER, joint.L_HIP, joint.R_HIP])
_TRUNK_REACH, _EACH_OF_TRUNK = _REACH[_TRUNK], np.ones(len(_TRUNK), np.float32)
# Each point, the root last, is the middle of two joints. Trackers disagree on where the neck is, but not on
# the middle of the shoulders.
_MIDDLES = {joint.NECK: (joint.L_SHOULDER, joint.R_SHOULDER), _ROOT: (joint.L_HIP, joint.R_HIP)}
_ONE_SIDE, _OTHER_SIDE = np.array(
    [_MIDDLES.get(point, (point, point)) for point in range(_ROOT + 1)]
).T.copy()


@dataclass(frozen=True)
class Movement:
    """The standard body over consecutive steps at RATE_HZ, with y against gravity."""

    bones: Array  # (T, 14, 3) float32 unit vectors, each from its parent to the joint
    shift: Array  # (T, 3) float32 metres that the hips moved since the step before

    def __len__(self) -> int:
        return len(self.bones)

    def __getitem__(self, steps: slice | Array) -> Movement:
        return Movement(self.bones[steps], self.shift[steps])

    @property
    def pose(self) -> Array:
        """(T, 14, 3) joint positions in metres from the middle of the hips."""
        return _REACH @ self.bones

    def turned(self, rotation: Array) -> Movement:
        """Rotated by a (3, 3) matrix, or by one for each step, that acts on row vectors."""
        if rotation.ndim == 2:  # one product is far quicker than one a step
            return Movement(
                (self.bones.reshape(-1, 3) @ rotation).reshape(self.bones.shape), self.shift @ rotation
            )
        return Movement(self.bones @ rotation, (self.shift[:, None] @ rotation)[:, 0])

    def skeletons(self) -> Skeletons:
        return Skeletons(np.arange(len(self)) / RATE_HZ, self.pose + self.shift.cumsum(0)[:, None])

    @staticmethod
    def from_pose(pose: Array, shift: Array) -> Movement:
        return Movement(_directions(pose, REST), shift)

    @staticmethod
    def join(parts: Sequence[Movement]) -> Movement:
        return Movement(np.concatenate([p.bones for p in parts]), np.concatenate([p.shift for p in parts]))


class BodyFitter:
    """Fits one person's frames, block after block. Step n lies n / RATE_HZ after the first frame."""

    def __init__(self) -> None:
        self._up = [0.0, 0.1, 0.0]  # a sum of standing bodies' axes, from a weak first guess
        self.restart()

    def restart(self) -> None:
        """Takes the next frame as the first, as after a long gap. The sensor's tilt is remembered."""
        self._next_step = 0
        self._start_s = 0.0
        self._last_s = np.empty(0)  # the latest frame: its time, and its (1, 15, 3) bones and hips
        self._last = np.empty((0, _ROOT + 1, 3), np.float32)
        self._hips = np.empty((0, 3), np.float32)  # at the latest step

    def fit(self, frames: Skeletons) -> Movement:
        """The steps up to the last of these frames, which must all be `in_view`."""
        bones = _directions(frames.positions, self._last[0, :_ROOT] if len(self._last) else REST)
        offsets = frames.positions.take(_TRUNK, axis=1) - _TRUNK_REACH @ bones
        seen = np.isfinite(offsets)  # (T, 5, 3): where each joint of the trunk puts the hips
        hips = (_EACH_OF_TRUNK @ np.where(seen, offsets, 0)) / (_EACH_OF_TRUNK @ seen)
        if not len(self._last):
            self._start_s, self._hips = frames.time_s[0], hips[:1]

        time_s = np.concatenate([self._last_s, frames.time_s - self._start_s])
        values = np.concatenate([self._last, np.concatenate([bones, hips[:, None]], axis=1)])
        self._last_s, self._last = time_s[-1:], values[-1:]
        steps = np.arange(self._next_step, int(time_s[-1] * RATE_HZ + 0.01) + 1)
        self._next_step += len(steps)
        values = interpolate(values, np.interp(steps / RATE_HZ, time_s, np.arange(len(time_s))))

        path = np.concatenate([self._hips, values[:, _ROOT]])
        self._hips, shift = path[-1:], path[1:] - path[:-1]
        shift[length(shift) > MAX_SPEED_M_S / RATE_HZ] = 0
        bones = unit(values[:, :_ROOT])
        return Movement(bones, shift).turned(self._levelling(bones))

    def _levelling(self, bones: Array) -> Array:
        """The rotation that undoes the sensor's tilt, learnt from how the person stands."""
        axes = (_ANKLES_TO_NECK @ bones).tolist()
        standing = [axis for axis in axes if _STANDING_M < math.hypot(*axis) < axis[1] / _MAX_TILT_COS]
        kept = (1 - 1 / _UP_MEMORY_STEPS) ** len(standing)
        self._up = [kept * old + sum(new) for old, *new in zip(self._up, *standing, strict=True)]
        x, y, z = (part / math.hypot(*self._up) for part in self._up)
        k = 1 / (1 + y)
        return np.array(
            [[1 - k * x * x, x, -k * x * z], [-x, y, -z], [-k * x * z, z, 1 - k * z * z]], np.float32
        )


def in_view(frames: Skeletons) -> Array:
    """(T,) whether a frame shows enough of the trunk to place the person."""
    return np.logical_or.reduce(np.isfinite(length(frames.positions.take(_TRUNK, axis=1))), axis=1)


def fit_whole(frames: Skeletons) -> Movement:
    """A recording as one movement, with long gaps cut short. Empty if it shows nobody."""
    seen = in_view(frames)
    if not seen.any():
        return Movement(np.empty((0, _ROOT, 3), np.float32), np.empty((0, 3), np.float32))
    return BodyFitter().fit(Skeletons(without_gaps(frames.time_s[seen]), frames.positions[seen]))


def without_gaps(time_s: Array) -> Array:
    """Seconds from the first frame, with no gap longer than MAX_GAP_S."""
    return np.concatenate([[0], np.minimum(time_s[1:] - time_s[:-1], MAX_GAP_S).cumsum()])


def interpolate(values: Array, rows: Array) -> Array:
    """`values` at fractional `rows` of its first axis."""
    before = rows.astype(np.intp)
    share = (rows - before).astype(np.float32).reshape(-1, *[1] * (values.ndim - 1))
    first = values.take(before, axis=0)
    return first + share * (values.take(before + 1, axis=0, mode="clip") - first)


def _directions(positions: Array, before: Array) -> Array:
    """(T, 14, 3) bone directions. A bone that is not seen keeps the direction that it last had."""
    points = (positions.take(_ONE_SIDE, axis=1) + positions.take(_OTHER_SIDE, axis=1)) / 2
    points = points.astype(np.float32, copy=False)
    neck = points[:, joint.NECK]
    np.copyto(neck, positions[:, joint.NECK], where=~np.isfinite(neck))
    bones = points[:, :_ROOT] - points.take(_PARENTS, axis=1)
    lengths = length(bones)
    seen = (lengths > 0.005) & (lengths < 1.2)  # metres; false for NaN
    if seen.all():
        return bones / lengths[..., None]
    bones /= np.where(seen, lengths, 1)[..., None]
    latest = np.maximum.accumulate(seen * np.arange(1, len(bones) + 1)[:, None])
    return np.concatenate([before[None], bones])[latest, np.arange(_ROOT)]
