"""What the state folder's database holds, in each format that a release has written."""

from __future__ import annotations

import sqlite3
import zlib
from typing import NamedTuple

FORMAT = 2
PAGE_BYTES = 1024  # wears flash least: a commit writes whole pages, and smaller ones are left half empty
LAST_ROW = 2**48  # a higher number is damage
BELIEVABLE = "made_s BETWEEN 0 AND 1e10"  # any other time is damage too, and would set our clock
TYPES = ("roomscribe.description", "roomscribe.alert")  # by priority

# An event is written once, for both outbox and history. Its acknowledgement changes `waiting` in place.
TABLES = f"""
CREATE TABLE events (
    seq INTEGER PRIMARY KEY, priority INTEGER NOT NULL CHECK (priority IN (0, 1)),
    made_s REAL NOT NULL CHECK ({BELIEVABLE}), body BLOB NOT NULL, incident TEXT NOT NULL,
    waiting INTEGER NOT NULL
);
CREATE TABLE notes (
    kind TEXT NOT NULL, name TEXT NOT NULL, body BLOB NOT NULL, made_s REAL CHECK ({BELIEVABLE}),
    PRIMARY KEY (kind, name)
);
CREATE TABLE facts (
    one INTEGER PRIMARY KEY, unit TEXT NOT NULL DEFAULT '', dropped INTEGER NOT NULL DEFAULT 0,
    last_seq INTEGER NOT NULL DEFAULT 0, rebuilt_s REAL NOT NULL DEFAULT 0
);
PRAGMA user_version = {FORMAT};
"""

LAST_SEQ = "SELECT max(last_seq, coalesce((SELECT max(seq) FROM events), 0)) FROM facts"
ALL_TIMES = "(SELECT made_s FROM events UNION ALL SELECT made_s FROM notes)"

# By format: each table, the present table that takes its rows, and their columns there.
# `json` and `sound` fail on a damaged body. Of two rows with one key, the first stays.
CONVERSIONS = {
    1: (
        ("outbox", "events", "seq, priority, made_s, pack(json(body)), incident, 1"),
        ("history", "events", "seq, incident != '', made_s, pack(json(body)), incident, 0"),
        ("notes", "notes", "kind, name, pack(json(body)), made_s"),
        ("facts", "facts", "1, unit, dropped, 0, 0"),
    ),
    2: (
        ("events", "events", "seq, priority, made_s, sound(body), incident, waiting"),
        ("notes", "notes", "kind, name, sound(body), made_s"),
        ("facts", "facts", "1, unit, dropped, last_seq, rebuilt_s"),
    ),
}

# zlib's preset dictionary. It is part of format 2: change one byte, and no stored body can be read.
_USUAL_TEXT = (
    b'{"elapsed_s":,"moment":{"boot":"","boot_s":"after_s":,"what":"got_up","incident":"'
    b'"type":"roomscribe.alert","kind":"fall","status":"open","at_s":,"test":false,"repeat":0,'
    b'{"made_s":,"wall_s":,"length_s":,"seconds":{"blind":,"private":,"empty":,"watching":,"on_feet":'
    b',"company":},"motions":{"unrecognised":{"count":1,"duration_s":}},'
    b'"routines":{},"marks":[],"incidents":[]}'
    b" their hands with one hand to the ear from the floor something slowly quickly forwards a few steps"
    b" raises stands up gets up sits down takes a seat into a sitting position walks bends down lies down"
    b' drinks makes a movement that is not recognised","a person moves in a way that could not be named'
    b'{"motion":"pick_up","confidence":0.0},{"motion":"stand_up","confidence":0.0},{"motion":"sit_down",'
    b'{"motion":"lie_down"{"motion":"reach"{"motion":"squat"{"motion":"drink"{"motion":"phone"{"motion":"wave"'
    b'{"specversion":"1.0","id":"","source":"roomscribe/room-","type":"roomscribe.description","time":"20'
    b'Z","data":{"sentence":"a person ","alternatives":["a person "],"person":1,"motion":"walk",'
    b'"object":null,"confidence":0.9,"candidates":[{"motion":"","confidence":0.0}],"routine":null,"start_s":,"end_s":'
    b',"recording":null,"model":"starter-1"}}'
)


class Parcel(NamedTuple):
    """An event as it is stored."""

    seq: int  # rises with every event
    priority: int  # higher goes first; only 0 is ever dropped
    made_s: float  # elapsed time
    body: str  # the event's JSON
    incident: str = ""  # of an alert

    @property
    def type(self) -> str:
        return TYPES[self.priority]


class Note(NamedTuple):
    """JSON that is stored beside the events. It replaces the note of the same kind and name."""

    kind: str
    name: str
    body: str
    made_s: float | None  # it expires with the history of that time; None: never


def pack(text: str) -> bytes:
    """A quarter of the size, and with a checksum, which SQLite's pages lack."""
    packer = zlib.compressobj(wbits=12, memLevel=4, zdict=_USUAL_TEXT)
    return packer.compress(text.encode()) + packer.flush()


def unpack(body: bytes) -> str:
    """Raises sqlite3.DatabaseError, as any other damage does."""
    unpacker = zlib.decompressobj(zdict=_USUAL_TEXT)
    try:
        text = unpacker.decompress(body)
    except (zlib.error, TypeError) as error:
        raise sqlite3.DatabaseError(f"a row is damaged: {error}") from error
    if not unpacker.eof:
        raise sqlite3.DatabaseError("a row is cut short")
    return text.decode()
