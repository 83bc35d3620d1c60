"""`roomscribe run`, unchanged but for a source that no file can be: `staged JSON run FLAG...`.

A source may move the unit's own clock (`system.clock`), by which the history expires and housekeeping is
due. Timeouts and the broker stay on real time.
"""

from __future__ import annotations

import itertools
import json
import queue
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.speed import rooms
from roomscribe import cli
from roomscribe.delivery.outbox import Outbox
from roomscribe.frames import Array, Skeletons
from roomscribe.pipeline import Pipeline
from roomscribe.sources import opening
from roomscribe.sources.skeleton_files import load_skeletons, read_skeletons
from roomscribe.sources.staged_fall import toppling
from roomscribe.system import clock

HOUR_S = 3600
AWAKE_HOURS = range(7, 21)
VISIT_S, AWAY_S = 150, 30  # each visit is a new track
FALL_EVERY = 50  # visits


class ShiftedTime:
    """Stands in for the `time` module."""

    ahead_s = 0.0

    def monotonic(self) -> float:
        return time.monotonic() + self.ahead_s

    def time(self) -> float:
        return time.time() + self.ahead_s

    def __getattr__(self, name: str) -> object:
        return getattr(time, name)


shifted = ShiftedTime()


def tracker(path: str, speed: float) -> Iterator[Skeletons]:
    """A recording as a live tracker would give it: each frame alone, at its time. Says when time 0 is."""
    frames = itertools.chain.from_iterable(map(rooms.one_by_one, read_skeletons(Path(path))))
    origin_s = time.monotonic() + 3  # when the broker has long been connected
    print(f"origin: {origin_s!r};", flush=True)
    for frame in frames:
        time.sleep(max(0, origin_s + frame.time_s.item(0) / speed - time.monotonic()))
        yield frame


def events(
    turns: int, each: int, apart_s: float, sleep_s: float, delivered: bool, rushed: int = 0
) -> Iterator[Skeletons]:
    """Someone keeps still, and every turn adds `each` real descriptions to what the pipeline says.

    Turns are `apart_s` apart on the unit's clock, and end in the present; only `sleep_s` of that really pass.
    Each waits until the events before it are on disk, or even `delivered`, so no two turns share a commit.
    Before them come `rushed` more turns that do not sleep.
    """
    said, pose, steps = itertools.cycle(rooms.descriptions()), rooms.clips()[0][:1], int(sleep_s * 3) or 1
    feed, put, owed, outboxes = Pipeline.feed, Outbox.put, [], queue.SimpleQueue()

    def telling_put(outbox: Outbox, *news: object, **more: object) -> None:
        put(outbox, *news, **more)
        if news:
            outboxes.put(outbox)

    Pipeline.feed = lambda self, frames: feed(self, frames) + (owed.pop() if owed else [])
    Outbox.put, shifted.ahead_s = telling_put, -turns * (apart_s - sleep_s)

    def blocks() -> Iterator[Skeletons]:
        for step in range((rushed + turns) * steps):
            if rushed and step == rushed * steps:
                print("the rush is over", flush=True)
            time.sleep(sleep_s / steps if step >= rushed * steps else 0)
            shifted.ahead_s += (apart_s - sleep_s) / steps
            if is_due := each and step % steps == steps - 1:
                owed.append(list(itertools.islice(said, each)))
            yield replace(pose, time_s=np.array([step / 3]))
            if is_due:
                outbox = outboxes.get()
                while not outbox.is_empty if delivered else outbox.status.held:
                    time.sleep(0.002)

    return blocks()


def days(path: str, hours: int) -> Iterator[Skeletons]:
    """Days of visits with a fall now and then, and empty nights, from 7:00 on. The unit's clock keeps up."""
    busy = load_skeletons(Path(path))
    fall = _fall(next(pose for pose in busy.positions if np.ptp(pose[:, 1]) > 1.5))
    random, began_s, now_s = np.random.default_rng(0), time.monotonic(), 0.0

    def scenes() -> Iterator[Skeletons]:
        for track in itertools.count(1):
            while (AWAKE_HOURS[0] + int(now_s // HOUR_S)) % 24 not in AWAKE_HOURS:
                yield replace(rooms.nobody(AWAY_S), person=track - 1)
            first = int(random.integers(len(busy) - VISIT_S * rooms.FPS))
            visit = fall if track % FALL_EVERY == 2 else busy[first : first + VISIT_S * rooms.FPS]
            yield replace(visit, time_s=visit.time_s - visit.time_s[0], person=track)
            yield replace(rooms.nobody(AWAY_S), person=track)

    for scene in scenes():
        for first in range(0, len(scene), 5 * rooms.FPS):
            block = scene[first : first + 5 * rooms.FPS]
            shifted.ahead_s = max(
                shifted.ahead_s, now_s + block.time_s.item(0) - (time.monotonic() - began_s)
            )
            yield replace(block, time_s=now_s + block.time_s)
        now_s += scene.time_s.item(-1) + 1 / rooms.FPS
        if now_s >= hours * HOUR_S:
            return


def _fall(pose: Array) -> Skeletons:
    """Someone stands, falls, lies for a minute and gets up."""
    before, fall = rooms.nobody(5), toppling(pose, 60)
    before.positions[:] = pose
    return Skeletons.join([before, replace(fall, time_s=fall.time_s + before.time_s[-1])])


if __name__ == "__main__":
    name, *values = json.loads(sys.argv[1])
    clock.time = shifted
    source = opening.Source(name, {"tracker": tracker, "events": events, "days": days}[name](*values))
    opening.open_source = lambda *_, **__: source
    sys.exit(cli.main([*sys.argv[2:], "--speed", "0"]))
