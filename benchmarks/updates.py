"""What an update with the vision networks costs a unit that is watching camera footage in real time."""

from __future__ import annotations

import itertools
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import psutil

from benchmarks.common import table
from benchmarks.vision_common import frame_folder, vision_bundle
from roomscribe.bundle import Bundle
from roomscribe.captures import Capture
from roomscribe.config import load_settings
from roomscribe.running.keeper import Keeper
from roomscribe.running.lookout import Lookout
from roomscribe.sources.opening import Source, read_captures
from roomscribe.sources.skipped import Skipped
from roomscribe.updates import poller
from tests.updates.parts import Home

FPS = 15
STEADY_S = 5.0  # before and after


def footage(folder: Path) -> Iterator[Capture]:
    clips = (itertools.islice(read_captures(folder, Skipped()), 0, None, 2) for _ in itertools.count())
    for frame, capture in enumerate(itertools.chain.from_iterable(clips)):
        yield replace(capture, time_s=frame / FPS)


def resident_mb() -> int:
    return psutil.Process().memory_info().rss >> 20


def main() -> None:
    poller.FIRST_CHECK_S = float("inf")  # it checks when told to
    with tempfile.TemporaryDirectory() as folder:
        home, path, clip = Home(Path(folder)), vision_bundle(), frame_folder("adl-04")
        home.repo("publish", path, "--name", "next", "--channel", "stable")
        settings = load_settings(home.settings_file(), {"bundle": str(path), "source": str(clip)})
        lookout = Lookout(Bundle.read(path), Source("footage", footage(clip), recording="footage"), 1.0)
        turns: dict[str, list[tuple[float, float, int]]] = {}  # by step: the time, busy seconds, megabytes
        with Keeper(settings, lookout, "first", lambda *_: None) as keeper:
            while lookout.effort.seen_s < STEADY_S:
                lookout.step()
            while len(turns.get("probation", ())) < STEADY_S * FPS:
                busy_s, step = lookout.effort.busy_s, keeper.status.step
                lookout.step()
                start_s = time.monotonic()
                keeper.step()
                busy_s = lookout.effort.busy_s - busy_s + time.monotonic() - start_s
                turns.setdefault(step, []).append((start_s, busy_s, resident_mb()))
                if len(turns.get("idle", ())) == STEADY_S * FPS:
                    keeper.check_now()
                assert keeper.status.ok, keeper.status.note
        lookout.end("")
        before_mb = turns["idle"][0][2]
        table(
            ["Step", "Seconds", "Longest turn of the frame loop", "Daemon's memory, at most"],
            (
                (
                    step,
                    f"{rows[-1][0] - rows[0][0]:.1f}",
                    f"{1000 * max(row[1] for row in rows):.0f} ms",
                    f"{max(row[2] for row in rows) - before_mb:+} MB",
                )
                for step, rows in turns.items()
            ),
        )
        print(f"In the end: {resident_mb() - before_mb:+} MB; failures: {lookout.effort.failures}")


if __name__ == "__main__":
    main()
