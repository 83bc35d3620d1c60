"""The public sets as clips, and bundles trained on them with the defaults."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks.common import DATA, WORK
from roomscribe.bundle import Bundle
from roomscribe.frames import Skeletons
from roomscribe.pipeline import Pipeline
from roomscribe.sources.skeleton_files import load_skeletons
from roomscribe_export.datasets.labels import Row, read_labels
from roomscribe_export.datasets.spans import cut
from roomscribe_export.parallel import workers
from roomscribe_export.training.motion.model import Options
from roomscribe_export.training.train import train

SETS = ("utkinect", "hdm05", "kard", "msr_action3d", "msr_daily", "cad60", "tst_falls")
DEFAULTS = Options()
Clips = Sequence[tuple[str, Skeletons]]  # each with its motion


def folder(name: str) -> Path:
    return DATA / "motion" / name


def rows(name: str, split: str) -> list[Row]:
    return [row for row in read_labels(folder(name)) if row.split == split]


def clips(labelled: Iterable[Row]) -> Clips:
    return [(row.motion, cut(load_skeletons(row.recording), row)) for row in labelled]


def trained(
    key: str, datasets: Mapping[Path, Sequence[Row]] | None = None, options: Options = DEFAULTS
) -> Bundle:
    """Without `datasets`, `key` names the set to train on."""
    path = WORK / f"{key}.{options.method}.bundle"
    if not path.exists():
        with workers():
            train(datasets or {folder(key): rows(key, "train")}, options).write(path)
    return Bundle.read(path)


def errors(pipeline: Pipeline, test: Clips) -> int:
    return sum(pipeline.describe_whole(clip).motion != motion for motion, clip in test)


def slowed(frames: Skeletons) -> Skeletons:
    return replace(frames, time_s=frames.time_s * 2)
