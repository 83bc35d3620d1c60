"""What a unit remembers: the events that wait for the broker, the recent history, and notes."""

from __future__ import annotations

import fcntl
import json
import os
import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from roomscribe.errors import InputError
from roomscribe.storage import schema
from roomscribe.storage.database import Database, is_damage
from roomscribe.storage.schema import CARE, CLOCK, EVENT_IS_SOUND, TYPES, Note, Parcel, unpack
from roomscribe.system.clock import Clock, Moment, Reading

HISTORY_S = 72 * 3600
MAX_HISTORY_EVENTS = 100_000
SWEEP_EVERY_S = 3600.0  # or a tenth of the history, in time or in events, if that is less
REBUILD_EVERY_S = 24 * 3600.0
COSTLY_S = 0.05  # of CPU. A start on the disk that fails after more is tried again only after:
COSTLY_RETRY_S = 300.0

_SET_ASIDE = "set_aside"  # a kind of note
_AMONG = "IN (SELECT value FROM json_each(?))"
_Result = TypeVar("_Result")


class FolderInUse(InputError):
    """A daemon holds the state folder."""


class Store:
    """Owns one unit's state folder until `close`. Not thread-safe; a failed write changes nothing.

    It mends damage where it meets it. On a disk that cannot be written it opens, and only commits fail.
    """

    def __init__(self, folder: Path, unit: str, max_events: int, keep_s: float = HISTORY_S) -> None:
        self._unit, self._max_events, self._keep_s = unit, max_events, keep_s
        self._swept_s, self._swept_seq = float("-inf"), 0
        self._lock, self._database = _lock(folder), Database(folder)
        self.path = self._database.path
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        self._failure: Exception | None = None  # why `_db` is only a copy in memory
        self._retry_s = float("-inf")
        try:
            self._open()
        except (InputError, OSError, ValueError, sqlite3.Error) as error:
            self.close()
            raise InputError(f"{self.path}: cannot open the outbox: {error}") from error

    @property
    def last_seq(self) -> int:
        return self._facts.last_seq

    @property
    def dropped(self) -> int:
        return self._facts.dropped

    @property
    def set_aside(self) -> list[Path]:
        """Damaged databases. They stay for as long as the history does."""
        return self._database.set_aside

    def clock(self) -> Clock:
        """One that goes on from the last run."""
        clock = Clock(next(map(Reading.model_validate_json, self.notes(CLOCK)), None))
        query = "SELECT max(made_s) FROM (SELECT made_s FROM events UNION ALL SELECT made_s FROM notes)"
        (newest_s,) = self._mending(lambda: self._db.execute(query).fetchone())
        if newest_s is not None and newest_s >= clock.started_s:  # the reading is not in every commit
            return Clock(Reading(elapsed_s=newest_s, moment=Moment.now()))
        return clock

    def commit(
        self, new: Collection[Parcel], delivered: Collection[int], lost: int, notes: Collection[Note] = ()
    ) -> set[int]:
        """One transaction. Returns what it dropped from an overfull outbox.

        `lost` counts events that were dropped before they got here.
        """
        if self._failure and time.monotonic() >= self._retry_s:
            self._connect()
        if care := [note.body for note in notes if note.kind == CARE]:
            self._database.witness.keep_spare(care)
        dropped = self._mending(lambda: self._commit(new, delivered, lost, notes))
        if care or self.counts.total() > bool(new):  # not for an event that will be gone in a moment
            self._database.witness.vouch(self.last_seq)
        return dropped

    def sweep(self, now_s: float, spared: Collection[str] = ()) -> None:
        """Overwrites what has expired, if that is due. The history of the `spared` incidents stays."""
        is_due = now_s - self._swept_s >= min(SWEEP_EVERY_S, self._keep_s / 10)
        if is_due or self.last_seq - self._swept_seq > MAX_HISTORY_EVENTS / 10:
            self._swept_s, self._swept_seq = now_s, self.last_seq
            self._mending(lambda: self._expire(now_s, spared))
            self._database.witness.vouch(self.last_seq)
            if now_s - self._facts.rebuilt_s >= min(REBUILD_EVERY_S, self._keep_s):
                self._mending(lambda: self._rebuild(now_s))

    def waiting(self, priority: int, after_seq: int, limit: int) -> list[Parcel]:
        return self._events(
            "seq > ? AND waiting AND priority = ? ORDER BY seq LIMIT ?", after_seq, priority, limit
        )

    def history(self, limit: int, from_s: float = 0.0) -> list[Parcel]:
        """The last events, oldest first. Some may be past their time."""
        return self._events("made_s >= ? ORDER BY seq DESC LIMIT ?", from_s, limit)[::-1]

    def notes(self, kind: str) -> list[str]:
        return self._mending(lambda: schema.read_notes(self._db, kind))

    def erase(self) -> None:
        """Overwrites and removes the database, and any that was set aside. Only `close` may follow."""
        try:
            self._database.erase()
        except OSError as error:
            raise InputError(f"{error.filename or self.path}: cannot be erased: {error.strerror}") from error

    def close(self) -> None:
        self._db.close()
        os.close(self._lock)

    def _open(self) -> None:
        self._db.close()
        self._connect()
        if self._failure:
            self._take(self._database.in_memory())

    def _connect(self) -> None:
        began_s = time.thread_time()
        try:
            self._take(self._database.connect())
        except (OSError, sqlite3.OperationalError) as error:
            is_costly = time.thread_time() - began_s > COSTLY_S
            self._failure, self._retry_s = error, time.monotonic() + COSTLY_RETRY_S * is_costly
            return
        self._failure = None
        if (care := schema.read_notes(self._db, CARE)) != self._database.witness.spare:
            self._database.witness.keep_spare(care)

    def _take(self, db: sqlite3.Connection) -> None:
        self._db.close()
        self._db, self._facts = db, schema.read_facts(db)
        self.counts = self._count("TRUE")
        self._droppable_from = 0  # no description before this seq is waiting
        owner, self._facts.unit = self._facts.unit, self._unit
        self._is_claimed = owner == self._unit  # on disk
        if owner and owner != self._unit:
            if db.execute("SELECT 1 FROM events").fetchone():  # they would pass as this room's
                raise InputError(
                    f"it holds events of unit {owner!r}; give {self._unit!r} its own state folder"
                )
            with suppress(sqlite3.OperationalError), db:
                db.execute("DELETE FROM notes WHERE made_s NOT NULL")

    def _mending(self, action: Callable[[], _Result]) -> _Result:
        try:
            return action()
        except sqlite3.DatabaseError as error:
            if self._failure or not is_damage(error):
                raise
        with suppress(OSError, sqlite3.OperationalError):  # then `_open` meets the same, and reads a copy
            self._database.mend(self._db)
        self._open()
        return action()

    def _events(self, condition: str, *values: float) -> list[Parcel]:
        query = (
            f"SELECT seq, priority, made_s, body, {EVENT_IS_SOUND}, incident FROM events WHERE {condition}"
        )
        return self._mending(
            lambda: [
                Parcel(seq, priority, made_s, unpack(body, is_sound), incident)
                for seq, priority, made_s, body, is_sound, incident in self._db.execute(query, values)
            ]
        )

    def _commit(
        self, new: Collection[Parcel], delivered: Collection[int], lost: int, notes: Collection[Note]
    ) -> set[int]:
        if self._failure:
            raise self._failure.with_traceback(None)
        if not self.path.exists():
            raise sqlite3.DatabaseError("it was deleted")
        counts, dropped = self.counts + Counter(parcel.type for parcel in new), set()
        facts = self._facts.model_copy()
        facts.last_seq = max([facts.last_seq, *(parcel.seq for parcel in new)])
        with self._db as db:
            schema.write_events(db, new)
            schema.write_notes(db, notes)
            counts -= self._settle(delivered)
            if (excess := counts.total() - self._max_events) > 0:
                query = (
                    "SELECT seq FROM events WHERE seq >= ? AND waiting AND NOT priority ORDER BY seq LIMIT ?"
                )
                dropped = {seq for (seq,) in db.execute(query, (self._droppable_from, excess))}
                counts -= self._settle(dropped)
            facts.dropped += lost + len(dropped)
            if lost or dropped or not self._is_claimed:
                schema.write_facts(db, facts)
        self.counts, self._facts, self._is_claimed = counts, facts, True
        self._droppable_from = max(dropped, default=self._droppable_from)
        return dropped

    def _settle(self, seqs: Collection[int]) -> Counter[str]:
        """They wait no longer. Returns how many did, by type."""
        if not seqs:
            return Counter()
        listed = json.dumps(list(seqs))
        counts = self._count(f"seq {_AMONG}", listed)
        self._db.execute(
            f"UPDATE events SET waiting = 0, seal = -seal WHERE waiting AND seq {_AMONG}", (listed,)
        )
        return counts

    def _count(self, condition: str, *values: object) -> Counter[str]:
        query = f"SELECT count(*), total(priority) FROM events WHERE waiting AND {condition}"
        events, alerts = self._db.execute(query, values).fetchone()
        return +Counter(dict(zip(TYPES, (events - int(alerts), int(alerts)), strict=True)))

    def _expire(self, now_s: float, spared: Collection[str]) -> None:
        oldest_s = now_s - self._keep_s
        self._database.tidy()
        with self._db as db:
            noted = dict(db.execute("SELECT name, made_s FROM notes WHERE kind = ?", (_SET_ASIDE,)))
            for file in self.set_aside:
                if file.name not in noted:
                    schema.write_notes(db, [Note(_SET_ASIDE, file.name, "{}", now_s)])
                elif noted[file.name] < oldest_s:
                    self._database.shred(file)
            removed = db.execute(
                f"""DELETE FROM events
                    WHERE NOT waiting AND (made_s < ? OR seq <= ?) AND incident NOT {_AMONG}""",
                (oldest_s, self.last_seq - MAX_HISTORY_EVENTS, json.dumps(list(spared))),
            ).rowcount
            if removed := removed + db.execute("DELETE FROM notes WHERE made_s < ?", (oldest_s,)).rowcount:
                schema.write_facts(db, self._facts)
        if removed:  # not TRUNCATE: a log that has to grow again costs the file system's own journal too
            db.execute("PRAGMA wal_checkpoint(RESTART)")

    def _rebuild(self, now_s: float) -> None:
        self._facts.rebuilt_s = now_s
        with self._db as db:
            schema.write_facts(db, self._facts)
        try:
            self._database.rebuild(self._db)
        finally:
            self._open()


def _lock(folder: Path) -> int:
    """Locks the folder itself, which takes no space. The kernel lets go when the process ends."""
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY)
    except OSError as error:
        raise InputError(f"{folder}: cannot use it as the state folder: {error.strerror}") from error
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        os.close(descriptor)
        busy = isinstance(error, BlockingIOError)
        cause = "another Roomscribe daemon is using it" if busy else error.strerror
        raise (FolderInUse if busy else InputError)(
            f"{folder}: cannot lock the state folder: {cause}"
        ) from error
    return descriptor
