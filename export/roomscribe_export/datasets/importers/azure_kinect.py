"""Azure Kinect body tracking as CSV: `timestamp;body_idx;PELVIS (c);PELVIS (x);…`."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from roomscribe.frames import JOINTS
from roomscribe.sources.tables import open_table, plain_name
from roomscribe_export.datasets.importers.clip import Clip
from roomscribe_export.datasets.importers.options import Options
from roomscribe_export.datasets.importers.sensor_table import read_columns, tracked

SUFFIX = ".csv"
MAX_BODIES = 1000

_TICKS_PER_S = 1e6
_TO_METRES = (-0.001, -0.001, 0.001)  # y points down; half a turn about z rights it without mirroring
_COLUMNS = (
    "timestamp",
    "body_idx",
    *("_".join([*reversed(joint.split("_")), part]) for joint in JOINTS for part in "xyzc"),  # knee_left_x
)


def recognises(path: Path, head: str) -> bool:
    # The tracker's table of orientations has the same x, y and z columns, and a w.
    names = plain_name(head)
    return path.suffix.lower() == SUFFIX and "spine_navel_x" in names and "spine_navel_w" not in names


def read(path: Path, options: Options) -> list[Clip]:
    """One clip for each body in the file."""
    with open_table(path, lambda names: len(set(names) & set(_COLUMNS))) as table:
        if missing := [name for name in _COLUMNS if name not in table.header]:
            raise table.error(f"is not a table of Azure Kinect positions: it has no column {missing[0]}")
        values = read_columns(table, [table.column(name) for name in _COLUMNS])
    bodies = np.unique(values[:, 1])
    if not ((bodies >= 0) & (bodies < 2**32) & (bodies == bodies.round())).all() or len(bodies) > MAX_BODIES:
        raise table.error(f"every row needs a whole number as body_idx, and the limit is {MAX_BODIES} bodies")
    clips = []
    for body in bodies:
        rows = values[values[:, 1] == body]
        name = path.stem if len(bodies) == 1 else f"{path.stem}_body{body:.0f}"
        clips.append(
            Clip(name, (rows[:, 0] - values[0, 0]) / _TICKS_PER_S, tracked(rows[:, 2:]) * _TO_METRES)
        )
    return clips
