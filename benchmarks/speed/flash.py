"""What the daemon writes to the disk, by the kernel's count, with 72 hours of history that keep expiring."""

from __future__ import annotations

import contextlib
import os
import shutil
import sqlite3
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from benchmarks.results import Row
from benchmarks.speed.bench import PATIENCE_S, Bench
from benchmarks.speed.mqtt import sample_event
from benchmarks.speed.rooms import BUSY_EVENTS_A_DAY
from roomscribe.storage import schema
from roomscribe.storage.database import FILE_NAME
from tests.mosquitto import until

DAY_S = 86_400
APART_S = DAY_S / BUSY_EVENTS_A_DAY
REAL_EVENTS = int(os.environ.get("FLASH_EVENTS", "8"))  # 210 take an hour, and so meet its housekeeping
RUSHED_EVENTS = 200  # they bring a new log to its full size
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

    with ThreadPoolExecutor(3) as pool:
        days = [pool.submit(_hastened_day, bench, state, each) for each in (0, 1)]
        once, running = pool.submit(_real_time, bench, state).result()
        still, busy = (day.result() for day in days)
    assert busy, "this file system does not count what is written"

    bare_kb = _sqlite_bytes(bench) / 1e3
    peer, a_day = ("bare SQLite", bare_kb), ("bare SQLite", bare_kb * BUSY_EVENTS_A_DAY / 1e3)
    yield Row("Flash: an hour, regardless of events", still / 24e3, "kB")
    yield Row("Flash: a start, the daily rebuild and a new log", once / 1e6, "MB")
    yield Row("Flash: an event", (busy - still) / BUSY_EVENTS_A_DAY / 1e3, "kB", peer)
    yield Row(f"Flash: a day of {BUSY_EVENTS_A_DAY:,} events", busy / 1e6, "MB", a_day, at_most=MOST_MB)
    real_mb = (once + running / REAL_EVENTS * BUSY_EVENTS_A_DAY) / 1e6
    yield Row(
        f"Flash: the same, from {REAL_EVENTS} events in real time", real_mb, "MB", a_day, at_most=MOST_MB
    )


def _hastened_day(bench: Bench, state: Path, each: int) -> int:
    """Bytes, with `each` events at every turn."""
    source = "events", BUSY_EVENTS_A_DAY, each, APART_S, 0.005, True
    own = shutil.copytree(state, bench.path())
    with bench.broker() as broker, bench.unit(broker, state=own, staged=source) as unit:
        until(lambda: unit.has_ended, PATIENCE_S)
        return unit.kernel.io_counters().write_bytes


def _real_time(bench: Bench, state: Path) -> tuple[int, int]:
    """Bytes of what comes once a day, and of the run after it.

    The rebuild is made due at the start, and a rush of events then grows the new log, whose blocks the file
    system must allocate. In the run, either would be scaled up as if it came every hour.
    """
    database = shutil.copytree(state, bench.path()) / FILE_NAME
    with contextlib.closing(schema.prepared(sqlite3.connect(database))) as db, db:
        schema.write_facts(db, schema.read_facts(db).model_copy(update={"rebuilt_s": 0.0}))
    source = "events", REAL_EVENTS, 1, APART_S, APART_S, True, RUSHED_EVENTS
    old_inode = database.stat().st_ino
    with bench.broker() as broker, bench.unit(broker, state=database.parent, staged=source) as unit:
        until(lambda: "the rush is over" in unit.output, PATIENCE_S)
        assert database.stat().st_ino != old_inode, "it was not rebuilt"
        once = unit.kernel.io_counters().write_bytes
        until(lambda: unit.has_ended, PATIENCE_S + REAL_EVENTS * APART_S)
        return once, unit.kernel.io_counters().write_bytes - once


def _sqlite_bytes(bench: Bench, count: int = 1000) -> float:
    """For each event of the simplest durable queue: one synced insert, and one synced delete."""
    event, before = sample_event(), psutil.Process().io_counters().write_bytes
    with contextlib.closing(sqlite3.connect(bench.path(), isolation_level=None)) as db:
        db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE queue (body)")
        for _ in range(count):
            db.execute("INSERT INTO queue VALUES (?)", (event,))
            db.execute("DELETE FROM queue WHERE rowid")
    return (psutil.Process().io_counters().write_bytes - before) / count
