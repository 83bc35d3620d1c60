"""What the language stage reads from a movement: the facts that a sentence may add, and its outline."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from roomscribe import frames as joint
from roomscribe.frames import Array, length
from roomscribe.language.phrases import Facts
from roomscribe.motion.body import RATE_HZ, Movement
from roomscribe.motion.descriptors import log_covariance
from roomscribe.motion.posture import posture
from roomscribe.motion.sampling import COURSE, columns, sample

PACES = "paces"  # their folder in a bundle

_PACE_LAG = RATE_HZ // 3  # steps; over this long, a tracker's jitter is small beside real movement
_KEPT_S = 55.0  # an action's movement is whole up to about a minute
_LOOKS = 6  # at the posture
_SEAT_M = (0.3, 0.65)  # of the hips over the lowest joint; whoever squats or kneels on the heels is lower
_SEATED_DRIFT_M = 0.3
_ARMS = (joint.HEAD, joint.NECK, joint.L_ELBOW, joint.L_WRIST, joint.R_ELBOW, joint.R_WRIST)
_REST = (
    joint.L_SHOULDER,
    joint.R_SHOULDER,
    joint.L_KNEE,
    joint.L_ANKLE,
    joint.R_KNEE,
    joint.R_ANKLE,
    *COURSE,
)
_OUTLINED = ((columns(_ARMS).ravel(), 0.7), (columns(_ARMS + _REST).ravel(), 1.0))  # columns, weight


@dataclass(frozen=True)
class Paces:
    slow_below: dict[str, float]  # by motion: the `pace` under which it is done slowly


def pace(movement: Movement) -> float:
    """Metres a second of the average joint at its briskest, so that a pause does not count as slowness."""
    lag = min(_PACE_LAG, len(movement) - 1)
    if lag < 1:
        return np.inf
    positions = movement.pose + movement.shift.cumsum(axis=0)[:, None]
    speeds = np.sort(length(positions[lag:] - positions[:-lag]).mean(axis=1))
    return speeds.item(int(0.9 * len(speeds))) * RATE_HZ / lag


def measure(movement: Movement, seconds: float, slow_below: float = 0.0) -> Facts:
    """Of an action that lasted `seconds`. If `movement` is only its end, the duration alone is known."""
    watched_s = len(movement) / RATE_HZ
    if not len(movement) or (watched_s > _KEPT_S and seconds > watched_s + 1):
        return Facts(seconds=seconds)
    path = movement.shift.cumsum(axis=0)[:, ::2]
    strides = np.concatenate([path[::RATE_HZ], path[-1:]])  # a second apart, so that sway adds nothing
    return Facts(
        slow=pace(movement) < slow_below,
        seated=bool(length(path).max() < _SEATED_DRIFT_M) and _seated(movement),
        metres=float(length(strides[1:] - strides[:-1]).sum()),
        seconds=min(seconds, watched_s),
    )


def outline(movement: Movement) -> Array:
    """(length,) which joints move with which, in the arms and in the whole body. Both are symmetric."""
    values = sample(movement)
    return np.concatenate([weight * log_covariance(values[:, kept]) for kept, weight in _OUTLINED])


def _seated(movement: Movement) -> bool:
    looks = movement[np.linspace(0, len(movement) - 1, _LOOKS).astype(int)]
    heights = -looks.pose[:, :, 1].min(axis=1)
    on_a_seat = _SEAT_M[0] < heights.min() and heights.max() < _SEAT_M[1]
    return bool(on_a_seat) and all(posture(bones) == "sitting" for bones in looks.bones)
