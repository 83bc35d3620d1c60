"""Ways of lying down and getting up that no source set shows, made from the ways that they do."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from roomscribe import frames as joint
from roomscribe.frames import Skeletons, unit
from roomscribe.motion.body import RATE_HZ, Movement, fit_whole
from roomscribe.motion.features import heading, yaw
from roomscribe_export.training.motion.augment import LEGS

_ON_THE_FLOOR_M = 0.3  # of hips or neck, above the lowest joint
_OVER_THE_EDGE = np.array([(0, -0.1, 1), (0, -1, 0)] * 2, np.float32)  # thighs level, shins hanging


def variants(motion: str, frames: Skeletons) -> Iterator[tuple[str, str, Skeletons]]:
    """(a word for the file's name, motion, frames) for one clip."""
    hips, neck = (frames.positions[:, [joint.L_HIP, joint.NECK], 1] - frames.positions[..., 1].min()).T
    backwards = Skeletons(frames.time_s[-1] - frames.time_s[::-1], frames.positions[::-1])
    if motion == "get_up" and neck[0] < _ON_THE_FLOOR_M:
        yield "backwards", "lie_down", backwards
    if motion == "lie_down" and max(hips[-1], neck[-1]) < _ON_THE_FLOOR_M < hips[0]:
        yield "backwards", "get_up", backwards
        landed_s = frames.time_s[np.argmax(hips < _ON_THE_FLOOR_M)]
        seated = fit_whole(frames)[round(landed_s * RATE_HZ) :]
        yield "bed", "lie_down", _from_the_edge(seated, turn=np.pi / 2 * (len(frames) % 3 - 1))


def _from_the_edge(reclining: Movement, turn: float) -> Skeletons:
    """Leaning back on the floor becomes sitting on a bed's edge, then turning and swinging the legs up."""
    waiting = np.cos(np.linspace(0, 1.4, len(reclining)).clip(max=1) * np.pi / 2).astype(np.float32) ** 2
    bones = reclining.bones.copy()
    hanging = _OVER_THE_EDGE @ yaw(-heading(reclining)[0])
    bones[:, LEGS] += waiting[:, None, None] * (hanging - bones[:, LEGS])
    return (
        Movement(unit(bones), reclining.shift * np.array([1, 0, 1], np.float32))
        .turned(yaw(turn * waiting))
        .skeletons()
    )
