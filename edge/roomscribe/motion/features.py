"""What the models read from a movement. Nothing here depends on where the person is or faces."""

from __future__ import annotations

import numpy as np

from roomscribe import frames as joint
from roomscribe.frames import JOINTS, Array, length
from roomscribe.motion.body import RATE_HZ, Movement

_EACH = np.eye(len(JOINTS), dtype=np.float32)  # rows that pick a joint; one product does many lookups
_NEAR = (  # pairs of joints whose distance tells gestures and strides apart
    _EACH[[joint.L_WRIST, joint.R_WRIST, joint.L_WRIST, joint.L_ANKLE]]
    - _EACH[[joint.HEAD, joint.HEAD, joint.R_WRIST, joint.R_ANKLE]]
)
_LEFT = _EACH[joint.L_SHOULDER] - _EACH[joint.R_SHOULDER] + _EACH[joint.L_HIP] - _EACH[joint.R_HIP]
POSE_SIZE = 3 * len(JOINTS)


def heading(movement: Movement) -> Array:
    """(T,) the way the person faces, in radians about y from +z."""
    left, up = (_LEFT @ movement.bones).T, movement.bones[:, joint.NECK].T
    # left x (y + trunk): the first term holds when bent or on the back, the second when on one side.
    rise = np.abs(up[1]) + 1
    return np.arctan2(left[1] * up[2] - left[2] * rise, left[0] * rise - left[1] * up[0])


def yaw(angles: Array) -> Array:
    """(..., 3, 3) rotations, for row vectors, that turn these headings to +z."""
    cos, sin = np.cos(angles), np.sin(angles)
    rotation = np.zeros((*cos.shape, 3, 3), np.float32)
    rotation[..., 0, 0] = rotation[..., 2, 2] = cos
    rotation[..., 0, 2], rotation[..., 2, 0], rotation[..., 1, 1] = sin, -sin, 1
    return rotation


def change(values: Array) -> Array:
    """Differences from the step before; none at the first."""
    differences = np.zeros(values.shape, values.dtype)
    np.subtract(values[1:], values[:-1], out=differences[1:])
    return differences


def trunk_features(movement: Movement) -> Array:
    """(T, 46) joints in the trunk's frame (m), the hips' velocity there (m/s), and turning (rad/s).

    That frame turns with the person but stays upright, so the trunk's tilt and height show in the joints.
    """
    angles = heading(movement)
    local = movement.turned(yaw(angles))
    turning = np.sin(change(angles)) * RATE_HZ
    return np.concatenate(
        [local.pose.reshape(-1, POSE_SIZE), local.shift * RATE_HZ, turning[:, None]], axis=1
    )


def step_features(movement: Movement) -> Array:
    """(T, 94) `trunk_features` with joint speeds and a few distances. A step needs only the one before."""
    trunk = trunk_features(movement)
    flat, travel = trunk[:, :POSE_SIZE], trunk[:, POSE_SIZE:]
    pose = flat.reshape(len(flat), -1, 3)
    speeds = np.concatenate([change(flat) * RATE_HZ, travel, length(travel[:, 0:3:2])[:, None]], axis=1)
    hip_height = -pose[:, :, 1].min(axis=1, keepdims=True)
    distances = length(_NEAR @ pose)
    return np.concatenate([flat, soften(speeds), distances, hip_height], axis=1)


def soften(speeds: Array) -> Array:
    """Compresses speeds, so that slow movement shows and a tracking glitch does not swamp the rest."""
    return speeds / np.sqrt(np.abs(speeds) + 0.25)
