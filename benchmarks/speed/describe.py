"""`roomscribe describe` on a short recording, and on one ten times as long."""

from __future__ import annotations

from collections.abc import Iterator

from benchmarks.results import Row
from benchmarks.speed.bench import Bench, timed

MINUTES = 6


def rows(bench: Bench) -> Iterator[Row]:
    clip = timed("roomscribe", "describe", "--whole", bench.recording(0.05))
    yield clip.row("`describe --whole`, 3 s")
    for suffix in (".npz", ".csv"):
        short, long = (
            timed("roomscribe", "describe", "--json", bench.recording(minutes, suffix))
            for minutes in (MINUTES, 10 * MINUTES)
        )
        yield short.row(f"`describe`, {MINUTES} min of {suffix}")
        yield long.row(f"`describe`, {10 * MINUTES} min of {suffix}", at_most=600 * MINUTES / 100)
        growth = (long.cpu_s - clip.cpu_s) / (short.cpu_s - clip.cpu_s)
        yield Row(f"Ten times the {suffix}: CPU beyond the start", growth, "times", at_most=12)
        yield Row(f"Ten times the {suffix}: peak memory", long.peak_mb / short.peak_mb, "times", at_most=1.1)
