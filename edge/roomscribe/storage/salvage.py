"""Copies what can be read of a database, damaged or of an earlier format, into a new one."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator
from typing import Any

from roomscribe.storage.schema import CONVERSIONS, LAST_ROW, PAGE_BYTES, TABLES, Note, pack, unpack


def salvage(old: sqlite3.Connection, version: int, new: sqlite3.Connection) -> bool:
    """Returns whether every row could be read."""
    new.executescript(f"PRAGMA page_size = {PAGE_BYTES}; PRAGMA journal_mode = OFF; {TABLES}")
    old.create_function("pack", 1, pack)
    old.create_function("sound", 1, lambda body: unpack(body) and body)
    whole = True
    with new:
        for table, target, columns in CONVERSIONS.get(version, ()):
            for row in _rows(old, table, columns):
                if row is None:
                    whole = False
                else:
                    new.execute(f"INSERT OR IGNORE INTO {target} VALUES ({','.join('?' * len(row))})", row)
        new.execute("INSERT OR IGNORE INTO facts (one) VALUES (1)")
    return whole


def write_notes(db: sqlite3.Connection, notes: Iterable[Note]) -> None:
    # Not REPLACE, which would rewrite a page of the index as well.
    db.executemany(
        """INSERT INTO notes VALUES (?, ?, ?, ?)
           ON CONFLICT (kind, name) DO UPDATE SET body = excluded.body, made_s = excluded.made_s""",
        [(note.kind, note.name, pack(note.body), note.made_s) for note in notes],
    )


def _rows(db: sqlite3.Connection, table: str, columns: str) -> Iterator[list[Any] | None]:
    """None where it meets damage. It passes that in growing strides, so that a ruin is soon read."""
    query = f"SELECT rowid, {columns} FROM {table} WHERE rowid >= ? ORDER BY rowid LIMIT 1"
    start, stride = 0, 1.0
    while start < LAST_ROW:
        try:
            if not (found := db.execute(query, (start,)).fetchone()):
                return
        except (sqlite3.Error, UnicodeError):  # SQLite's message may quote the noise
            yield None
            start, stride = start + int(stride), 1.05 * stride
        else:
            yield list(found[1:])
            start, stride = max(start, found[0]) + 1, 1.0
