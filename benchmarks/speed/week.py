"""Seven days of skeletons at full speed through the daemon and a broker. Nothing that it holds may grow.

The unit's clock keeps up with the source's, so the default 72 hours of history fill and expire as in a real
week. WEEK_HOURS shortens the replay, and the history with it.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import sys
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.results import Row
from benchmarks.speed.bench import UNIT, Bench, Unit
from benchmarks.speed.mqtt import client
from benchmarks.speed.rooms import FPS
from tests.mosquitto import until

HOURS = int(os.environ.get("WEEK_HOURS", 7 * 24))
# What is sampled, and by how much the last two sevenths' peak may pass that of the two before.
_SLACK = {
    ("memory", "MB"): 0.02,
    ("file descriptors", ""): 0,
    ("threads", ""): 0,
    ("state folder", "MB"): 0.1,
}
_PROGRESS = "hour {:.0f}: {:.1f} MB, {} descriptors, {} threads, {:.1f} MB on disk"


def rows(bench: Bench) -> Iterator[Row]:
    state, samples, kinds, tracks = bench.path(), [], Counter(), set()

    def hear(message) -> None:
        if message.topic.endswith(("/descriptions", "/alerts")):
            data = json.loads(message.payload)["data"]
            kinds[data.get("status", "description")] += not data.get("repeat")
            tracks.add(data.get("person"))

    history = f"[history]\nkeep_hours = {HOURS * 3 / 7}\n"
    with (
        bench.broker() as broker,
        client(broker, f"roomscribe/{UNIT}/+", hear),
        bench.unit(
            broker, state=state, staged=("days", bench.recording(30), HOURS), settings=history
        ) as unit,
    ):
        while not unit.has_ended:
            samples.append(_sample(unit, state))
            if len(samples) % 60 == 0:
                print(_PROGRESS.format(*samples[-1]), file=sys.stderr)
            time.sleep(1)
        until(lambda: not unit.stored)
        assert not re.search("WARNING|ERROR", unit.output), unit.output
        assert kinds["open"], "no fall was noticed"
        used_s, peak_mb = unit.cpu_s, unit.peak_mb

    seen = (
        f"{kinds['description']:,} descriptions, {kinds['open']} incidents, {len(tracks - {None}):,} tracks"
    )
    yield Row(f"Replay of {HOURS} h, CPU ({seen})", used_s, "s")
    yield Row("Replay: peak memory", peak_mb, "MB", at_most=130)
    hours, *series = np.transpose(samples)
    earlier, later = (hours >= HOURS * 3 / 7) & (hours < HOURS * 5 / 7), hours >= HOURS * 5 / 7
    for ((name, measured_in), slack), values in zip(_SLACK.items(), series, strict=True):
        peak = np.max if slack else np.median  # a file may be open for a moment
        before = "the two sevenths before", peak(values[earlier])
        yield Row(
            f"Replay, last two sevenths: {name}",
            peak(values[later]),
            measured_in,
            before,
            before[1] * (1 + slack),
        )


def _sample(unit: Unit, state: Path) -> tuple[float, ...]:
    size, kernel = 0, unit.kernel
    for file in state.rglob("*"):
        with contextlib.suppress(FileNotFoundError):
            size += file.stat().st_size
    held = kernel.memory_info().rss / 1e6, kernel.num_fds(), kernel.num_threads(), size / 1e6
    return unit.frames / FPS / 3600, *held
