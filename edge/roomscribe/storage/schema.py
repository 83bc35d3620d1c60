"""What the state folder's database holds, in each format that a release has written."""

from __future__ import annotations

import sqlite3
import zlib
from collections.abc import Iterable
from typing import NamedTuple

from pydantic import BaseModel

FORMAT = 2
PAGE_BYTES = 1024  # wears flash least: a commit writes whole pages, and smaller ones are left half empty
LAST_ROW = 2**48  # a higher number is damage
TYPES = ("roomscribe.description", "roomscribe.alert")  # by priority
CARE, CLOCK, FACTS = "care", "clock", "facts"  # kinds of notes that stand once, and never expire

# An event is written once, for both outbox and history. Its acknowledgement clears `waiting` and negates
# `seal`, in place. A seal is a checksum of the row, as SQLite's pages have none.
TABLES = f"""
CREATE TABLE events (
    seq INTEGER PRIMARY KEY, priority INTEGER, made_s REAL, body BLOB, incident TEXT,
    waiting INTEGER, seal INTEGER
);
CREATE TABLE notes (kind TEXT, name TEXT, body BLOB, made_s REAL, seal INTEGER, PRIMARY KEY (kind, name));
PRAGMA user_version = {FORMAT};
"""
EVENT_IS_SOUND = """(
    typeof(body) || typeof(incident) = 'blobtext' AND seal IS (2 * waiting - 1)
    * seal_of(CAST(body AS BLOB), seq, priority, made_s + 0, CAST(incident AS BLOB))
)"""
NOTE_IS_SOUND = """(
    typeof(body) || typeof(kind) || typeof(name) = 'blobtexttext'
    AND seal IS seal_of(CAST(body AS BLOB), CAST(kind AS BLOB), CAST(name AS BLOB), made_s + 0)
)"""

# By format: the tables of events and of notes, each with the columns that give a Parcel and whether it waits,
# or a Note. `json` and `unpack` fail on a damaged body. Of two events with one seq, the first stays.
EVENT_TABLES = {
    1: {
        "outbox": "seq, priority, made_s, json(body), incident, 1",
        "history": "seq, incident != '', made_s, json(body), incident, 0",
    },
    2: {"events": f"seq, priority, made_s, unpack(body, {EVENT_IS_SOUND}), incident, waiting"},
}
NOTE_TABLES = {
    1: {
        "notes": "kind, name, json(body), made_s",
        "facts": f"'{FACTS}', '', json_object('unit', unit, 'dropped', dropped), NULL",
    },
    2: {"notes": f"kind, name, unpack(body, {NOTE_IS_SOUND}), made_s"},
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
    b'"object":null,"confidence":0.9,"candidates":[{"motion":"","confidence":0.0}],"routine":null,'
    b'"start_s":,"end_s":,"recording":null,"model":"starter-1"}}'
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


class Facts(BaseModel):
    """The note on the database itself."""

    unit: str = ""
    dropped: int = 0  # events, so far
    last_seq: int = 0  # for when all events have expired
    rebuilt_s: float = 0.0


def prepared(db: sqlite3.Connection) -> sqlite3.Connection:
    """With the functions that our queries call."""
    db.text_factory = lambda text: text.decode(errors="replace")  # for the seal to judge
    db.create_function("seal_of", -1, _seal_of)
    db.create_function("unpack", 2, unpack)
    return db


def write_events(db: sqlite3.Connection, parcels: Iterable[Parcel], waiting: bool = True) -> None:
    rows = []
    for seq, priority, made_s, text, incident in parcels:
        seal = _seal_of(body := pack(text), seq, priority, float(made_s), incident.encode())
        rows.append((seq, priority, made_s, body, incident, waiting, seal if waiting else -seal))
    db.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?)", rows)


def write_notes(db: sqlite3.Connection, notes: Iterable[Note]) -> None:
    rows = []
    for kind, name, text, made_s in notes:
        seal = _seal_of(
            body := pack(text), kind.encode(), name.encode(), None if made_s is None else float(made_s)
        )
        rows.append((kind, name, body, made_s, seal))
    db.executemany(  # not REPLACE, which would rewrite a page of the index as well
        """INSERT INTO notes VALUES (?, ?, ?, ?, ?) ON CONFLICT (kind, name)
           DO UPDATE SET body = excluded.body, made_s = excluded.made_s, seal = excluded.seal""",
        rows,
    )


def read_notes(db: sqlite3.Connection, kind: str) -> list[str]:
    return [
        unpack(*row) for row in db.execute(f"SELECT body, {NOTE_IS_SOUND} FROM notes WHERE kind = ?", (kind,))
    ]


def read_facts(db: sqlite3.Connection) -> Facts:
    facts = next(map(Facts.model_validate_json, read_notes(db, FACTS)), Facts())
    facts.last_seq = max(facts.last_seq, db.execute("SELECT max(seq) FROM events").fetchone()[0] or 0)
    return facts


def write_facts(db: sqlite3.Connection, facts: Facts) -> None:
    write_notes(db, [Note(FACTS, "", facts.model_dump_json(), None)])


def pack(text: str) -> bytes:
    """An event shrinks to a quarter."""
    packer = zlib.compressobj(wbits=-12, memLevel=4, zdict=_USUAL_TEXT)
    return packer.compress(text.encode()) + packer.flush()


def unpack(body: bytes, is_sound: int) -> str:
    """Raises sqlite3.DatabaseError, as any other damage does."""
    if not is_sound:
        raise sqlite3.DatabaseError("a row is damaged")
    return zlib.decompressobj(wbits=-12, zdict=_USUAL_TEXT).decompress(body).decode()


def _seal_of(body: bytes | None, *rest: object) -> int:
    """Always four bytes wide, with either sign."""
    return 2**30 | zlib.crc32(body or b"", zlib.crc32(repr(rest).encode())) % 2**30
