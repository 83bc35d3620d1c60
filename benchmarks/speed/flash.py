"""What the daemon writes to the disk, by the kernel's count, with 72 hours of history that keep expiring."""

from __future__ import annotations

import contextlib
import os
import shutil
import sqlite3
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import psutil

from benchmarks.results import Row
from benchmarks.speed.bench import PATIENCE_S, Bench
from benchmarks.speed.mqtt import sample_event
from benchmarks.speed.rooms import BUSY_EVENTS_A_DAY
from tests.mosquitto import until

DAY_S = 86_400
APART_S = DAY_S / BUSY_EVENTS_A_DAY
REAL_EVENTS = int(os.environ.get("FLASH_EVENTS", "8"))  # 210 take an hour, and so meet its housekeeping
MOST_MB = 50


def rows(bench: Bench) -> Iterator[Row]:
    """Two units live through a whole day on a hastened clock. A third checks them in real time.

    They run at once, as the count does not depend on the load.
    """
    state = bench.full_state()
    with bench.broker() as broker:
        heard = broker.subscribe()
        with bench.unit(broker, state=state) as unit:
            until(lambda: heard.availability == "online" and not unit.stored, PATIENCE_S)

    def written(turns: int, each: int, sleep_s: float, from_start: bool = True) -> int:
        source, own = ("events", turns, each, APART_S, sleep_s, True), shutil.copytree(state, bench.path())
        with bench.broker() as broker, bench.unit(broker, state=own, staged=source) as unit:
            until(lambda: from_start or unit.frames > 15)
            before = 0 if from_start else unit.kernel.io_counters().write_bytes
            until(lambda: unit.has_ended, PATIENCE_S + turns * sleep_s)
            return unit.kernel.io_counters().write_bytes - before

    with ThreadPoolExecutor(3) as pool:
        days = [pool.submit(written, BUSY_EVENTS_A_DAY, each, 0.005) for each in (0, 1)]
        real = pool.submit(written, REAL_EVENTS, 1, APART_S, False).result()
        still, busy = (day.result() for day in days)
    assert busy, "this file system does not count what is written"

    bare_kb = _sqlite_bytes(bench) / 1e3
    peer, a_day = ("bare SQLite", bare_kb), ("bare SQLite", bare_kb * BUSY_EVENTS_A_DAY / 1e3)
    yield Row("Flash: an hour, regardless of events", still / 24e3, "kB")
    yield Row("Flash: an event", (busy - still) / BUSY_EVENTS_A_DAY / 1e3, "kB", peer)
    yield Row(f"Flash: a day of {BUSY_EVENTS_A_DAY:,} events", busy / 1e6, "MB", a_day, at_most=MOST_MB)
    real_mb = real / REAL_EVENTS * BUSY_EVENTS_A_DAY / 1e6
    yield Row(
        f"Flash: the same, from {REAL_EVENTS} events in real time", real_mb, "MB", a_day, at_most=MOST_MB
    )


def _sqlite_bytes(bench: Bench, count: int = 1000) -> float:
    """For each event of the simplest durable queue: one synced insert, and one synced delete."""
    event, before = sample_event(), psutil.Process().io_counters().write_bytes
    with contextlib.closing(sqlite3.connect(bench.path(), isolation_level=None)) as db:
        db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE queue (body)")
        for _ in range(count):
            db.execute("INSERT INTO queue VALUES (?)", (event,))
            db.execute("DELETE FROM queue WHERE rowid")
    return (psutil.Process().io_counters().write_bytes - before) / count
