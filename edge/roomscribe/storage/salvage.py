"""Copies what can be read of a database, damaged or of an earlier format, into a new one."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from roomscribe.storage import schema
from roomscribe.storage.schema import Note, Parcel


def salvage(old: sqlite3.Connection, version: int, new: sqlite3.Connection) -> bool:
    """Returns whether every row could be read."""
    new.executescript(f"PRAGMA page_size = {schema.PAGE_BYTES}; PRAGMA journal_mode = OFF; {schema.TABLES}")
    gaps: list[str] = []
    with new:
        for table, columns in schema.EVENT_TABLES.get(version, {}).items():
            for *parcel, waiting in _rows(old, table, columns, gaps):
                with suppress(sqlite3.IntegrityError):  # format 1 has a waiting event in both tables
                    schema.write_events(new, [Parcel(*parcel)], waiting)
        for table, columns in schema.NOTE_TABLES.get(version, {}).items():
            schema.write_notes(new, [Note(*row) for row in _rows(old, table, columns, gaps)])
    return not gaps


def _rows(db: sqlite3.Connection, table: str, columns: str, gaps: list[str]) -> Iterator[tuple[Any, ...]]:
    """It notes damage in `gaps`, crosses it in doubling strides, and closes in on its far side."""
    query = f"SELECT rowid, {columns} FROM {table} WHERE rowid >= ? ORDER BY rowid LIMIT 1"
    start, stride = 0, 1
    while start < schema.LAST_ROW:
        try:
            found = db.execute(query, (start + stride - 1,)).fetchone()
        except (sqlite3.Error, UnicodeError):  # SQLite's message may quote the noise
            gaps.append(table)
            start, stride = start + stride, 2 * stride
            continue
        if stride > 1:
            stride = 1
        elif found:
            yield found[1:]
            start = max(start, found[0]) + 1
        else:
            return
