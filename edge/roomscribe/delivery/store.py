"""The state folder's database: the events that wait for the broker, the recent history, and notes."""

from __future__ import annotations

import fcntl
import os
import sqlite3
import time
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from roomscribe.errors import InputError
from roomscribe.system.clock import Reading

FORMAT = 1
FILE_NAME = "events.sqlite"
HISTORY_S = 72 * 3600
MAX_HISTORY_EVENTS = 100_000
SWEEP_EVERY_S = 60.0
REBUILD_EVERY_S = 3600.0

_SCHEMA = f"""
BEGIN;
CREATE TABLE outbox (
    seq INTEGER PRIMARY KEY, priority INTEGER NOT NULL, type TEXT NOT NULL,
    made_s REAL NOT NULL, body TEXT NOT NULL, incident TEXT NOT NULL
);
CREATE INDEX outbox_order ON outbox (priority, seq);
CREATE TABLE history (
    seq INTEGER PRIMARY KEY, made_s REAL NOT NULL, body TEXT NOT NULL, incident TEXT NOT NULL
);
CREATE TABLE notes (
    kind TEXT NOT NULL, name TEXT NOT NULL, body TEXT NOT NULL, made_s REAL, PRIMARY KEY (kind, name)
);
CREATE TABLE facts (unit TEXT NOT NULL, dropped INTEGER NOT NULL);
INSERT INTO facts VALUES ('', 0);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Parcel(NamedTuple):
    """An event as it is stored."""

    seq: int  # rises with every event
    priority: int  # higher goes first; only 0 is ever dropped
    type: str
    made_s: float  # elapsed time
    body: str  # the event's JSON
    incident: str = ""  # of an alert


class Note(NamedTuple):
    """JSON that is stored beside the events. It replaces the note of the same kind and name."""

    kind: str
    name: str
    body: str
    made_s: float | None  # it expires with the history of that time; None: never


class FolderInUse(InputError):
    """A daemon holds the state folder."""


class Store:
    """Owns one unit's state folder until `close`. Not thread-safe; a failed write changes nothing."""

    def __init__(self, folder: Path, unit: str, max_events: int, keep_s: float = HISTORY_S) -> None:
        self.path = folder / FILE_NAME
        self.set_aside: Path | None = None  # where a damaged database was moved to
        self._max_events, self._keep_s = max_events, keep_s
        self._swept_s = self._rebuilt_s = float("-inf")
        self._lock = _lock(folder)
        try:
            try:
                self._open(unit)
            except sqlite3.DatabaseError as error:
                if type(error) is not sqlite3.DatabaseError:  # the subclasses are not about damage
                    raise
                self._move_aside()
                self._open(unit)
        except (InputError, OSError, ValueError, sqlite3.Error) as error:
            self.close()
            raise InputError(f"{self.path}: cannot open the outbox: {error}") from error

    def _open(self, unit: str) -> None:
        self.path.touch(0o600)
        self._db = db = sqlite3.connect(self.path, check_same_thread=False)
        # Exclusive mode keeps the log's index in memory, so the database also opens on a full disk.
        db.execute("PRAGMA locking_mode = EXCLUSIVE")
        (version,) = db.execute("PRAGMA user_version").fetchone()
        if version > FORMAT:
            raise InputError(f"its format {version} is newer than this software reads; upgrade Roomscribe")
        db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON")
        if version == 0:
            db.executescript(_SCHEMA)
        if db.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
            raise sqlite3.DatabaseError("damaged")

        self.counts = Counter(dict(db.execute("SELECT type, count(*) FROM outbox GROUP BY type")))
        self.dropped: int
        owner, self.dropped = db.execute("SELECT unit, dropped FROM facts").fetchone()
        newest = "SELECT seq FROM {} ORDER BY seq DESC LIMIT 1"
        ends = [seq for table in ("outbox", "history") for (seq,) in db.execute(newest.format(table))]
        self.last_seq: int = max(ends, default=0)
        self.last_reading = next(map(Reading.model_validate_json, self.notes("clock")), None)
        if owner != unit:
            if ends:  # they would go out, and be shown, as another room's
                raise InputError(f"it holds events of unit {owner!r}; give {unit!r} its own state folder")
            with db:
                db.execute("UPDATE facts SET unit = ?", (unit,))
                db.execute("DELETE FROM notes WHERE made_s NOT NULL")

    def _move_aside(self) -> None:
        self.set_aside = self.path.with_name(f"damaged-{time.time_ns()}.sqlite")
        for suffix in ("-wal", ""):  # before closing, which would merge and delete the log
            if (file := Path(f"{self.path}{suffix}")).exists():
                file.rename(f"{self.set_aside}{suffix}")
        self._db.close()

    def commit(
        self,
        new: Collection[Parcel],
        delivered: Collection[int],
        lost: int,
        now_s: float,
        notes: Collection[Note] = (),
        spared: Collection[str] = (),
    ) -> set[int]:
        """Adds, deletes and trims in one transaction. Returns what it dropped from an overfull outbox.

        `lost` counts events that were dropped before they got here. The history of the `spared`
        incidents does not expire.
        """
        counts = self.counts.copy()
        with self._db as db:
            db.executemany("INSERT INTO outbox VALUES (?, ?, ?, ?, ?, ?)", new)
            rows = [(parcel.seq, parcel.made_s, parcel.body, parcel.incident) for parcel in new]
            db.executemany("INSERT INTO history VALUES (?, ?, ?, ?)", rows)
            db.executemany("INSERT OR REPLACE INTO notes VALUES (?, ?, ?, ?)", notes)
            counts.update(parcel.type for parcel in new)
            counts -= self._delete(delivered)
            excess = max(0, counts.total() - self._max_events)
            oldest = db.execute("SELECT seq FROM outbox WHERE priority = 0 ORDER BY seq LIMIT ?", (excess,))
            dropped = {seq for (seq,) in oldest}
            counts -= self._delete(dropped)
            if lost or dropped:
                db.execute("UPDATE facts SET dropped = dropped + ?", (lost + len(dropped),))
            self._trim_history(now_s, spared)
            db.execute("DELETE FROM notes WHERE made_s < ?", (now_s - self._keep_s,))
        self.counts = counts
        self.dropped += lost + len(dropped)
        return dropped

    def sweep(self, now_s: float) -> None:
        """Takes what has expired out of the files.

        A deleted row is zeroed, but lives on in the log until that is emptied. And a row that SQLite once
        moved leaves a copy in its old page, which only a rebuild removes.
        """
        if now_s - self._swept_s < SWEEP_EVERY_S:
            return
        self._swept_s = now_s
        if now_s > self._keep_s and now_s - self._rebuilt_s >= REBUILD_EVERY_S:
            self._rebuilt_s = now_s
            for file in self.path.parent.glob(
                "damaged-*.sqlite*"
            ):  # elapsed time began as they were set aside
                _shred(file)
            self._db.execute("VACUUM")
        self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def erase(self) -> None:
        """Overwrites and removes the database, and any that was set aside. Only `close` may follow."""
        self._db.close()
        try:
            for pattern in (f"{FILE_NAME}*", "damaged-*.sqlite*"):
                for file in self.path.parent.glob(pattern):
                    _shred(file)
        except OSError as error:
            raise InputError(f"{error.filename or self.path}: cannot be erased: {error.strerror}") from error

    def _delete(self, seqs: Collection[int]) -> Counter[str]:
        select = "SELECT type FROM outbox WHERE seq = ?"
        deleted = Counter(kind for seq in seqs for (kind,) in self._db.execute(select, (seq,)))
        self._db.executemany("DELETE FROM outbox WHERE seq = ?", [(seq,) for seq in seqs])
        return deleted

    def _trim_history(self, now_s: float, spared: Collection[str]) -> None:
        # `made_s` rises with `seq`, so the search stops at the first row to keep, and needs no index.
        self._db.execute(
            f"""DELETE FROM history WHERE incident NOT IN ({",".join("?" * len(spared))}) AND seq < coalesce(
                   (SELECT seq FROM history
                    WHERE seq > (SELECT max(seq) FROM history) - ? AND made_s >= ? ORDER BY seq LIMIT 1),
                   (SELECT max(seq) + 1 FROM history))""",
            (*spared, MAX_HISTORY_EVENTS, now_s - self._keep_s),
        )

    def waiting(self, priority: int, after_seq: int, limit: int) -> list[Parcel]:
        query = "SELECT * FROM outbox WHERE priority = ? AND seq > ? ORDER BY seq LIMIT ?"
        return [Parcel(*row) for row in self._db.execute(query, (priority, after_seq, limit))]

    def history(self, limit: int) -> list[tuple[float, str]]:
        """Elapsed time and JSON of the last events, oldest first."""
        query = "SELECT made_s, body FROM history ORDER BY seq DESC LIMIT ?"
        return self._db.execute(query, (limit,)).fetchall()[::-1]

    def notes(self, kind: str) -> list[str]:
        return [body for (body,) in self._db.execute("SELECT body FROM notes WHERE kind = ?", (kind,))]

    def close(self) -> None:
        if hasattr(self, "_db"):
            self._db.close()
        os.close(self._lock)


def _shred(path: Path) -> None:
    with path.open("r+b") as file:
        for _ in range(0, path.stat().st_size, 2**16):
            file.write(bytes(2**16))
        file.flush()
        os.fsync(file.fileno())
    path.unlink()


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
