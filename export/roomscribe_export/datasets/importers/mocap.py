"""What BVH and ASF/AMC share: bones that turn, and the file names of the CMU and HDM05 databases."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from roomscribe.frames import Array
from roomscribe_export.datasets.importers.clip import Clip, Span

MAX_DEPTH = 64  # joints from the root to a tip; a rig with fingers has 15

_CMU_NAME = re.compile(r"((\d{2,3})_\d{2})(-mb)?", re.IGNORECASE)
# CMU's files do not say which takes were captured at 60 frames a second. These follow AMASS's list.
_CMU_60_FPS_SUBJECTS = {60, 61, 62, 74, 75, 77, 79, 80, 84, 87, 88, 89, 93, 103, 106, 107, 115, 139, 141, 143}
_CMU_OTHER_RATE = {"74_09", "77_21", "77_28", "84_09", "87_01", "88_03", "89_02", "90_08", "90_11", "139_21"}

_HDM05_NAME = re.compile(r"HDM_([a-z]{2})_(.+)_\d+_(\d+)", re.IGNORECASE)  # actor, class, take, rate
_HDM05_TEST_ACTORS = {"bk", "dg"}
_HDM05_MOTIONS = {
    "depositfloorr": "put_down",
    "elbowtoknee1repslelbowstart": "elbow_to_knee",
    "grabhighr": "reach_high",
    "hopbothlegs1hops": "hop",
    "jogleftcircle4stepsrstart": "jog",
    "kicklfront1reps": "kick_forward",
    "liedownfloor": "lie_down",
    "rotatearmsbothbackward1reps": "rotate_arms",
    "sneak2stepslstart": "sneak",
    "squat1reps": "squat",
    "throwbasketball": "throw",
}


@dataclass(frozen=True)
class Take:
    """What a file's name says about it."""

    name: str
    fps: float | None = None  # at which it was captured
    subject: str = ""
    split: str = ""
    motion: str | None = None

    def clip(self, positions: Array, fps: float, notes: list[str]) -> Clip:
        spans = [Span(self.motion)] if self.motion else []
        return Clip(
            self.name, np.arange(len(positions)) / fps, positions, spans, self.subject, self.split, notes
        )


def take_named(path: Path) -> Take:
    if (cmu := _CMU_NAME.fullmatch(path.stem)) and 1 <= (subject := int(cmu[2])) <= 144:
        slow = (subject in _CMU_60_FPS_SUBJECTS) != (cmu[1] in _CMU_OTHER_RATE)
        return Take(cmu[1], 60 if slow else 120, str(subject), "test" if subject % 5 == 3 else "train")
    if hdm05 := _HDM05_NAME.fullmatch(path.stem):
        actor, kind = hdm05[1].lower(), hdm05[2]
        motion = _HDM05_MOTIONS.get(kind.lower(), re.sub("(?<=[a-z])(?=[A-Z])", "_", kind).lower())
        split = "test" if actor in _HDM05_TEST_ACTORS else "train"
        # An uncut take has a scene's number, such as 03-02, in place of a class.
        return Take(path.stem, int(hdm05[3]) or None, actor, split, motion if kind[0].isalpha() else None)
    return Take(path.stem)


def rotations(axes: str, degrees: Array) -> Array:
    """(T, 3, 3): the product, left to right, of the turns about `axes` (such as "zyx") by (T, len(axes))."""
    product = np.broadcast_to(np.eye(3), (len(degrees), 3, 3))
    for axis, angle in zip(axes, np.radians(degrees).T, strict=True):
        a, b = {"x": (1, 2), "y": (2, 0), "z": (0, 1)}[axis]
        turn = np.tile(np.eye(3), (len(angle), 1, 1))
        turn[:, a, a] = turn[:, b, b] = np.cos(angle)
        turn[:, b, a], turn[:, a, b] = np.sin(angle), -np.sin(angle)
        product = product @ turn
    return product
