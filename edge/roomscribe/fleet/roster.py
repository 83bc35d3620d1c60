"""What is known of each unit, and what about it needs attention. No I/O: the time is passed in."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import NamedTuple

from pydantic import BaseModel, ValidationError

from roomscribe.errors import InputError
from roomscribe.fleet.link import Message
from roomscribe.fleet.terminal import duration
from roomscribe.messages.heartbeat import EVERY_S, Heartbeat
from roomscribe.messages.state import Part

SILENT_AFTER_S = 3 * EVERY_S
RIVALS_WITHIN_S = 60.0  # clones push each other off the broker every few seconds; a swap takes longer
CLONE_REMEMBERED_S = 300.0
LARGE_BACKLOG = 100
MAX_UNITS = 100_000


class Now(NamedTuple):
    monotonic_s: float
    wall_s: float

    @staticmethod
    def read() -> Now:
        return Now(time.monotonic(), time.time())


class Case(BaseModel):
    incident: str
    kind: str
    status: str
    test: bool = False


class Update(Part):
    channel: str | None = None
    step: str = "idle"


class Report(BaseModel):
    """The part of `state` that is shown. It is lenient, as a fleet runs several releases at once."""

    room: str
    incidents: list[Case] = []
    sensor: Part = Part()
    storage: Part = Part()
    floor_found: bool = True
    floor_clear: bool = True
    dropped_events: int = 0
    simulated: bool = False
    replay: bool = False
    model: str = ""
    version: str = ""
    update: Update = Update()
    heartbeat: Heartbeat | None = None


@dataclass
class Unit:
    name: str
    availability: str = ""
    report: Report | None = None  # the last readable one
    unreadable: bool = False
    heard_s: float = 0.0  # monotonic: when the report was made
    clock_ahead_s: float = 0.0  # of ours
    _runs: dict[str, tuple[str, float]] = field(default_factory=dict)  # by run: its board, and when heard
    _cloned_s: float = float("-inf")

    def take_state(self, payload: bytes, stored: bool, now: Now) -> None:
        try:
            report = Report.model_validate_json(payload) if payload else None
        except ValidationError:
            self.unreadable = True
            return
        before, self.report, self.unreadable = self.report, report, False
        beat = report.heartbeat if report else None
        if stored and before == report:  # after our own reconnection: no news
            return
        ahead_s = beat.time.timestamp() - now.wall_s if beat else 0.0
        # Only the unit's clock tells how old a stored state is.
        self.heard_s = now.monotonic_s + (min(ahead_s, 0.0) if stored else 0.0)
        self.clock_ahead_s = max(ahead_s, 0.0) if stored else ahead_s
        if beat:
            self._note_run(beat, now.monotonic_s)

    def _note_run(self, beat: Heartbeat, now_s: float) -> None:
        """A restart brings a new run on the same board. A clone has another board, or a run comes back."""
        recent = [(run, seen) for run, seen in self._runs.items() if now_s - seen[1] < RIVALS_WITHIN_S][-10:]
        others = {run: seen for run, seen in recent if run != beat.run}
        came_back = len(others) < len(recent) and recent[-1][0] != beat.run
        if came_back or any(board != beat.board for board, _ in others.values()):
            self._cloned_s = now_s
        self._runs = others | {beat.run: (beat.board, now_s)}

    @property
    def has_changed_run(self) -> bool:
        return len(self._runs) > 1

    def is_cloned(self, now: Now) -> bool:
        return now.monotonic_s - self._cloned_s < CLONE_REMEMBERED_S

    def status(self, now: Now) -> str:
        """What the unit sees, if that can be believed; else `missing`, `offline`, `unknown` or `silent`."""
        if not (self.availability or self.report or self.unreadable):
            return "missing"
        if self.availability == "offline" or (self.report and not self.availability):  # `online` expires
            return "offline"
        if self.availability != "online" or self.unreadable or not self.report:
            return "unknown"
        if self.report.heartbeat and now.monotonic_s - self.heard_s > SILENT_AFTER_S:
            return "silent"
        return self.report.room

    def flags(self, now: Now) -> dict[str, str]:
        """All that needs attention, gravest first: a sentence by a name that scripts can rely on."""
        return dict(self._flags(now))

    def _flags(self, now: Now) -> Iterator[tuple[str, str]]:
        report, status = self.report, self.status(now)
        if report and report.incidents:
            cases = (f"{'test' if c.test else c.kind} {c.status} ({c.incident})" for c in report.incidents)
            yield "incident", f"INCIDENT: {', '.join(cases)}"
        if self.is_cloned(now):
            boards = ", ".join(sorted({board for board, _ in self._runs.values()}))
            yield "cloned", f"CLONED: two units use this name (boards {boards})"
        age = duration(now.monotonic_s - self.heard_s)
        unheard = {
            "missing": "the broker knows no such unit",
            "offline": f"last heard {age} ago" if report and report.heartbeat else "not connected",
            "unknown": "its state or availability is missing or cannot be read",
            "silent": f"said to be online, but not heard for {age}, or its clock is behind",
        }
        if status in unheard:
            yield status, unheard[status]
        elif report:
            yield from _troubles(report)
            if abs(self.clock_ahead_s) > SILENT_AFTER_S:
                side = "ahead of" if self.clock_ahead_s > 0 else "behind"
                yield "clock", f"its clock is {duration(abs(self.clock_ahead_s))} {side} this computer's"


def _troubles(report: Report) -> Iterator[tuple[str, str]]:
    if report.room == "blind" or not report.sensor.ok:
        yield "sensor", f"sensor: {report.sensor.note or 'it cannot see'}"
    if not report.floor_found:
        yield "no_floor", "it finds no floor, so it sees no fall"
    if not report.floor_clear:
        yield "on_floor", "something of a person's size lies on the floor; go and look"
    if not report.storage.ok:
        yield "storage", f"storage: {report.storage.note}"
    if report.dropped_events:
        yield "dropped", f"{report.dropped_events} events were dropped"
    if report.heartbeat and report.heartbeat.backlog >= LARGE_BACKLOG:
        yield "backlog", f"{report.heartbeat.backlog} events wait"
    if not report.update.ok:
        yield "update", f"update: {report.update.note}"
    if report.simulated or report.replay:
        yield "rehearsal", "it shows a recording or a simulation, not the room"


class Roster:
    """The units that match any of `patterns` (as in a shell), or all of them if there is none."""

    def __init__(self, patterns: Sequence[str] = ()) -> None:
        self._named = {pattern for pattern in patterns if not is_wild(pattern)}
        self._wild = [pattern for pattern in patterns if is_wild(pattern)] if patterns else ["*"]
        self._units = {name: Unit(name) for name in self._named}

    def wants(self, name: str) -> bool:
        return name in self._units or any(fnmatchcase(name, pattern) for pattern in self._wild)

    def take(self, message: Message, now: Now) -> None:
        if message.name not in ("state", "availability") or not self.wants(message.unit):
            return
        if message.unit not in self._units and len(self._units) >= MAX_UNITS:
            raise InputError(f"the broker has more than {MAX_UNITS:,} units; name those of one home")
        unit = self._units.setdefault(message.unit, Unit(message.unit))
        if message.name == "state":
            unit.take_state(message.payload, message.stored, now)
        else:
            unit.availability = message.payload.decode(errors="replace")
        if unit.status(now) == "missing" and unit.name not in self._named:  # it was erased
            del self._units[unit.name]

    @property
    def units(self) -> list[Unit]:
        """With room-2 before room-10."""
        return sorted(self._units.values(), key=lambda unit: re.sub(r"\d+", _padded, unit.name))


def is_wild(pattern: str) -> bool:
    return "*" in pattern or "?" in pattern


def _padded(digits: re.Match[str]) -> str:
    return digits[0].zfill(12)
