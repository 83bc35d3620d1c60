"""UTKinect-Action3D: uncut streams of 20 joints in metres, and one file of labels for all of them."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np

from roomscribe.errors import InputError
from roomscribe_export.datasets.importers.clip import Clip, Span, number_rows, numbered_lines
from roomscribe_export.datasets.importers.options import Options

SUFFIX = ".txt"
FRAME_NUMBERS_PER_S = 60  # there are no timestamps; this gives natural speeds

_NAME = re.compile(r"joints_(s(\d\d)_e\d\d)\.txt")
_LABEL_FILES = "[aA]ction[lL]abel*.[tT][xX][tT]"
_JOINT_COUNT = 20
_CORE = [3, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 16, 17, 18]
_TEST_SUBJECTS = {8, 9, 10}
_MOTIONS = {
    "sitdown": "sit_down",
    "standup": "stand_up",
    "pickup": "pick_up",
    "wavehands": "wave",
    "claphands": "clap",
}
# Spans of the public label file that overlap others or miss their action, as a later copy corrects them.
_CORRECTED = {
    ("s01_e02", "walk", 154, 192): (154, 270),
    ("s03_e01", "push", 2556, 3622): (3556, 3622),
    ("s07_e01", "pull", 3350, 3522): (3432, 3522),
    ("s07_e02", "pull", 2496, 2618): (2530, 2618),
    ("s09_e01", "push", 3266, 3390): (3266, 3300),
    ("s10_e01", "carry", 1394, 1846): (1394, 1676),
    ("s10_e02", "pull", 1982, 2062): (1994, 2062),
}


def recognises(path: Path, head: str) -> bool:
    return bool(_NAME.fullmatch(path.name.lower()))


def read(path: Path, options: Options) -> list[Clip]:
    rows = number_rows(path, numbered_lines(path), 1 + 3 * _JOINT_COUNT)
    rows = rows[np.diff(rows[:, 0], prepend=np.inf) != 0]  # of two rows with one frame number, the first
    first, rate = rows[0, 0], options.fps or FRAME_NUMBERS_PER_S
    time_s = (rows[:, 0] - first) / rate
    positions = rows[:, 1:].reshape(-1, _JOINT_COUNT, 3)[:, _CORE]
    name = _NAME.fullmatch(path.name.lower())
    if not name:
        return [Clip(path.stem, time_s, positions)]

    # Four decimals keep labels.csv readable. Times are rounded alike, so a span keeps its edge frames.
    time_s = time_s.round(4)
    spans = [
        Span(motion, *((np.array(frames) - first) / rate).round(4).tolist())
        for frames, motion in sorted(_actions(path, name[1]))
    ]
    subject = int(name[2])
    split = "test" if subject in _TEST_SUBJECTS else "train"
    notes = [] if spans else [f"no actionLabel.txt beside it, or in the folder above, lists {name[1]}"]
    return [Clip(name[1], time_s, positions, spans, str(subject), split, notes)]


def _actions(path: Path, stream: str) -> list[tuple[tuple[int, int], str]]:
    """The first and last frame number, and the motion, of each action in one stream."""
    files = [file for folder in path.absolute().parents[:2] for file in sorted(folder.glob(_LABEL_FILES))]
    actions, current = [], ""
    for number, text in numbered_lines(files[0]) if files else []:
        line = text.lower()
        if re.fullmatch(r"s\d\d_e\d\d", line):
            current = line
        elif current == stream and not re.fullmatch(r"\w+\s*:\s*nan\s+nan", line):
            span = re.fullmatch(r"(\w+)\s*:\s*(\d{1,9})\s+(\d{1,9})", line)
            if not span or int(span[3]) <= int(span[2]):
                raise InputError(f'{files[0]}, line {number}: {text[:60]!r} is not "action: first last"')
            action, frames = span[1], (int(span[2]), int(span[3]))
            actions.append((_CORRECTED.get((stream, action, *frames), frames), _MOTIONS.get(action, action)))
    return actions
