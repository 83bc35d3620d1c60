"""A closed segment as a fixed number of samples, so that pace does not matter and cost is constant."""

from __future__ import annotations

import numpy as np

from roomscribe import frames as joint
from roomscribe.frames import JOINTS, Array, length
from roomscribe.motion.body import RATE_HZ, Movement, interpolate
from roomscribe.motion.features import change, heading, soften, yaw

SAMPLES = 32
ORDERS = 3  # position, velocity, acceleration
# The trunk's own course is told by twelve numbers, carried as four more points after the joints.
COURSE = tuple(range(len(JOINTS), len(JOINTS) + 4))
POINTS = len(JOINTS) + len(COURSE)
_METRE = 3.0  # brings positions to the size of softened speeds


def sample(movement: Movement) -> Array:
    """(SAMPLES, ORDERS * POINTS * 3) from the hips, turned by the segment's mean heading."""
    angles = heading(movement)
    local = movement.turned(yaw(np.arctan2(np.sin(angles).sum(), np.cos(angles).sum())))
    pose, path = local.pose, local.shift.cumsum(axis=0)

    values = np.empty((len(pose), ORDERS, POINTS * 3), np.float32)
    values[:, 0, : pose[0].size] = pose.reshape(len(pose), -1)
    course = values[:, 0, pose[0].size :]
    course[:, 0:3] = soften(local.shift * RATE_HZ)
    course[:, 3] = soften(length(local.shift[:, ::2]) * RATE_HZ)
    course[:, 4] = soften(np.sin(change(angles)) * RATE_HZ)
    course[:, 5] = np.cos(angles - angles[0])
    course[:, :6] /= _METRE
    course[:, 6] = path[:, 1]
    course[:, 7] = np.tanh(length(path[:, ::2])) / 2
    course[:, 8] = -pose[:, :, 1].min(axis=1)
    course[:, 9:11] = pose[:, joint.NECK, 1:]
    course[:, 11] = np.log(len(pose)) / _METRE

    values[:, 1] = _slope(values[:, 0]) * RATE_HZ
    values[:, 2] = _slope(values[:, 1]) * 4
    samples = interpolate(values, np.arange(SAMPLES) * ((len(pose) - 1) / (SAMPLES - 1)))
    samples[:, 0] *= _METRE
    samples[:, 1:] = soften(samples[:, 1:])
    samples[:, 2] /= 2
    return samples.reshape(SAMPLES, -1)


def columns(points: tuple[int, ...], orders: int = ORDERS) -> Array:
    """Where these points' first `orders` lie in a sample: (orders, points, 3) indices."""
    return np.arange(ORDERS * POINTS * 3).reshape(ORDERS, POINTS, 3)[:orders, points]


def _slope(values: Array) -> Array:
    padded = np.concatenate([values[:1], values, values[-1:]])
    return (padded[2:] - padded[:-2]) / 2
