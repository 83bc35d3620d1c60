"""From launching a command to its help, and from launching the daemon to its first frame."""

from __future__ import annotations

import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.results import Row
from benchmarks.speed.bench import BUSY_HISTORY, Bench, timed
from tests.mosquitto import until

REPEATS = 3


def rows(bench: Bench) -> Iterator[Row]:
    def median_s(*command: str) -> float:
        return statistics.median(timed(*command).wall_s for _ in range(3 * REPEATS))

    peer = "Python with argparse alone", median_s("python", "-c", "import argparse")
    for program in ("roomscribe", "roomscribe-export"):
        yield Row(f"`{program} --help`", median_s(program, "--help"), "s", peer, at_most=0.3)

    peer = (
        "importing its libraries",
        median_s("python", "-c", "import numpy, paho.mqtt.client, uvicorn, pydantic.main"),
    )
    for events in (0, BUSY_HISTORY, 10 * BUSY_HISTORY):
        states = (bench.full_state(events) if events else bench.path() for _ in range(REPEATS))
        seconds = statistics.median(_first_frame_s(bench, state) for state in states)
        yield Row(f"Start to the first frame, {events:,} events stored", seconds, "s", peer, at_most=2)


def _first_frame_s(bench: Bench, state: Path) -> float:
    """Until `/metrics` counts one."""
    recording = bench.recording(6)
    with bench.broker() as broker:
        began_s = time.monotonic()
        with bench.unit(broker, "--source", recording, state=state) as unit:
            until(lambda: unit.frames)
            return time.monotonic() - began_s
