"""The starter in rooms, and with sensors, that it was never trained on."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from benchmarks.common import DATA, WORK, table
from benchmarks.recognition.data import Clips, clips, folder, rows, slowed, trained
from roomscribe.bundle import Bundle
from roomscribe.frames import Skeletons
from roomscribe.motion.body import fit_whole
from roomscribe.motion.model import MotionModel
from roomscribe.pipeline import Pipeline
from roomscribe.sources.skeleton_files import save_skeletons
from roomscribe_export.datasets.labels import Row, read_labels
from roomscribe_export.starter.recipe import write_starter_data
from roomscribe_export.training.motion.model import Options

ROOMS = ("utkinect", "msr_daily", "tst_falls")
SHARED_MOTIONS = ("walk", "sit_down", "stand_up", "pick_up", "lie_down", "wave", "clap")
_JUDGED = ("Best guess right", "Named rightly", "Named wrongly")  # the unit names only what it is sure of
_ADAPTING = Options(effort=0.2)  # for all three bundles that are compared


def other_rooms() -> None:
    bundle, test = Bundle.read(), _test_clips()
    changes = {
        "as recorded": lambda clip: clip,
        "at half speed": slowed,
        "sensor tilted 25° down": lambda clip: _tilted(clip, -25),
        "sensor tilted 25° up": lambda clip: _tilted(clip, 25),
    }
    table(
        [f"Starter on {len(test)} clips", *_JUDGED],
        ([name, *_judged(bundle, [(m, change(c)) for m, c in test])] for name, change in changes.items()),
    )


def adapting() -> None:
    """Each room gives its first examples of each motion by training subjects; other people are the test."""
    starter, test = WORK / "starter-data", _test_clips()
    if not starter.exists():
        write_starter_data(DATA / "motion", starter)

    def row(count: int) -> list[object]:
        homes = {folder(room): _first(room, count) for room in ROOMS if count}
        bundle = trained(f"adapted-{count}", {starter: read_labels(starter), **homes}, _ADAPTING)
        return [count, *_judged(bundle, test)]

    table(["Examples a motion from each room", *_JUDGED], map(row, (0, 1, 3)))


def _first(room: str, count: int) -> list[Row]:
    """As cut clips: `start_s` and `end_s` would make the rest of a recording background."""
    chosen = [r for m in SHARED_MOTIONS for r in [r for r in rows(room, "train") if r.motion == m][:count]]
    paths = [WORK / "homes" / f"{room}-{row.line}.npz" for row in chosen]
    for path, (_, clip) in zip(paths, clips(chosen), strict=True):
        save_skeletons(path, clip)
    return [
        replace(row, recording=path, subject=room + row.subject, start_s=None, end_s=None)
        for row, path in zip(chosen, paths, strict=True)
    ]


def _test_clips() -> Clips:
    return clips(row for room in ROOMS for row in rows(room, "test") if row.motion in SHARED_MOTIONS)


def _judged(bundle: Bundle, test: Clips) -> list[str]:
    pipeline, model = Pipeline(bundle), bundle.load("motion", MotionModel)
    right = np.array([pipeline.describe_whole(clip).motion == motion for motion, clip in test])
    named = np.array([model.recognise(fit_whole(clip)).known for _, clip in test])
    return [f"{share.mean():.1%}" for share in (right, right & named, ~right & named)]


def _tilted(clip: Skeletons, degrees: float) -> Skeletons:
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return replace(clip, positions=clip.positions @ np.float32([[1, 0, 0], [0, cos, sin], [0, -sin, cos]]))
