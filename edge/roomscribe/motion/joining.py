"""Making one movement follow another, for the simulated resident and for training streams."""

from __future__ import annotations

import numpy as np

from roomscribe.frames import unit
from roomscribe.motion.body import Movement
from roomscribe.motion.features import heading, yaw


def continuing(before: Movement, movement: Movement, steps: int) -> Movement:
    """`movement`, turned and bent to start just as `before` ends. The bending fades over about `steps`."""
    last = before[-1:]
    movement = movement.turned(yaw(heading(movement[:1])[0] - heading(last)[0]))
    fading = np.exp(-2 * (np.arange(len(movement), dtype=np.float32) / steps) ** 2)[:, None]
    bones = movement.bones + fading[..., None] * (last.bones - movement.bones[:1])
    return Movement(unit(bones), movement.shift + fading**4 * (last.shift - movement.shift))


def hip_height(movement: Movement) -> float:
    """Metres from the lowest joint to the hips, on average."""
    return float(-movement.pose[:, :, 1].min(axis=1).mean())
