"""The commands that read camera footage, at 720p, beside mediapipe's pose alone on the same pictures."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from benchmarks.results import Row
from benchmarks.speed.bench import Bench, timed
from benchmarks.speed.rooms import FPS
from benchmarks.vision_common import frame_folder
from benchmarks.vision_footprint import to_and_fro
from benchmarks.vision_pose import start_peer

CLIP = "adl-04"  # someone who keeps moving


def rows(bench: Bench) -> Iterator[Row]:
    bundle = bench.path(".bundle")
    yield timed("roomscribe-export", "add-vision", "-o", bundle).row("`roomscribe-export add-vision`")
    short, long = frame_folder(CLIP, 3), to_and_fro(CLIP, 30, 149, lead_in=True)
    for folder in (short, long):
        size = f"{_seconds(folder):.0f} s of 720p frames"
        described = timed("roomscribe", "describe", "--bundle", bundle, folder)
        yield described.row(f"`describe`, {size}")
        flags = "--state-dir", bench.path(), "--bundle", bundle, "--source", folder, "-o", bench.path()
        yield timed("roomscribe", "record", *flags).row(f"`record`, {size}")
    theirs = 1e3 * sum(spent for spent, _ in start_peer()(long)) / _seconds(long)
    ours = 1e3 * described.cpu_s / _seconds(long)
    yield Row(
        f"Camera, CPU: `describe`, {size}", ours, "ms/s", ("mediapipe's pose", theirs), at_most=theirs / 3
    )


def _seconds(folder: Path) -> float:
    return len(list((folder / "color").iterdir())) / FPS
