"""Running counts of what was seen, five minutes to a tally. A summary reads these, and never the events."""

from __future__ import annotations

from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import BaseModel, PlainSerializer

from roomscribe.events import FALL, UNRECOGNISED, Alert, Description, RoomState

TALLY_S = 300  # they begin on the clock's five minutes, as shifts do
UNWATCHED_AFTER_S = 5.0  # a longer step of the frame loop saw nothing, whatever it last said
SEAM_S = 0.01  # a shorter gap between two tallies comes from rounding

Spent = Literal[
    "watching",
    "empty",
    "blind",
    "private",
    "on_feet",
    "company",
    "not_describing",
    "no_floor",
    "floor_unclear",
    "rehearsal",
]
Seconds = Annotated[float, PlainSerializer(lambda seconds: round(seconds, 3))]  # stored short
Period = tuple[float, float]  # by the wall clock: from, and up to but not including


@dataclass(slots=True)  # three days hold ten thousand
class Total:
    """How often a motion was seen, and for how long in all."""

    count: int = 0
    duration_s: Seconds = 0.0


class Mark(BaseModel):
    """Something that a summary tells with its time."""

    after_s: float  # from the start of its tally
    what: Literal["fall", "on_floor", "test", "acknowledged", "closed", "got_up"]
    incident: str = ""


class Tally(BaseModel):
    """One unbroken stretch in which the unit ran."""

    made_s: float  # its start in elapsed time, by which it expires
    wall_s: float  # its start by the wall clock, by which it belongs to a shift
    length_s: Seconds = 0.0
    seconds: dict[Spent, Seconds] = {}
    motions: dict[str, Total] = {}
    routines: dict[str, int] = {}
    marks: list[Mark] = []
    incidents: set[str] = set()  # those that were not closed, tests aside

    @property
    def end_s(self) -> float:
        return self.wall_s + self.length_s


@dataclass
class Account:
    """The tallies of one period, added up. Its size does not depend on their number."""

    start_s: float
    end_s: float
    ran: list[Period] = field(default_factory=list)  # one for each run of the daemon
    seconds: dict[Spent, float] = field(default_factory=dict)
    motions: dict[str, Total] = field(default_factory=dict)
    routines: dict[str, int] = field(default_factory=dict)
    marks: list[tuple[float, Mark]] = field(default_factory=list)  # each with its time
    incidents: set[str] = field(default_factory=set)  # those that were open at some time, tests aside

    def touches(self, tally: Tally) -> bool:
        return tally.wall_s < self.end_s and tally.end_s >= self.start_s

    def add(self, tally: Tally) -> None:
        """Of a tally that lies across an edge, time is shared out, and counts go to where it began."""
        if not self.touches(tally):
            return
        from_s, to_s = max(tally.wall_s, self.start_s), min(tally.end_s, self.end_s)
        share = (to_s - from_s) / (tally.length_s or 1)
        for name, spent_s in tally.seconds.items():
            self.seconds[name] = self.seconds.get(name, 0.0) + share * spent_s
        goes_on = self.ran and abs(from_s - self.ran[-1][1]) < SEAM_S
        self.ran.append((self.ran.pop()[0] if goes_on else from_s, to_s))

        still_open = set(tally.incidents)
        for mark in tally.marks:
            when_s = tally.wall_s + mark.after_s
            if self.start_s <= when_s < self.end_s:
                self.marks.append((when_s, mark))
            elif mark.what in (("closed",) if when_s < self.start_s else ("fall", "on_floor")):
                still_open.discard(mark.incident)
        self.incidents |= still_open

        if tally.wall_s >= self.start_s:
            for motion, part in tally.motions.items():
                so_far = self.motions.get(motion) or Total()  # never changed: copies share it
                self.motions[motion] = Total(so_far.count + part.count, so_far.duration_s + part.duration_s)
            for routine, count in tally.routines.items():
                self.routines[routine] = self.routines.get(routine, 0) + count

    def copy(self) -> Account:
        parts = {name: part.copy() for name, part in vars(self).items() if not name.endswith("_s")}
        return Account(self.start_s, self.end_s, **parts)


class Diary:
    """The tallies, oldest first. `now_s` is elapsed time, and `wall_s` the same moment by the wall clock."""

    def __init__(self, stored: Iterable[Tally], now_s: float, wall_s: float) -> None:
        self.tallies = deque([*stored, Tally(made_s=now_s, wall_s=wall_s)])  # only the last still changes
        self.jumps = 0  # of the wall clock; each outdates whatever was read before
        self._started_s = now_s
        self._unsaved: dict[float, Tally] = {}
        self._running: dict[Period, Account] = {}  # of all tallies but the last

    def pass_time(self, now_s: float, room: RoomState, rehearsal: bool = False) -> None:
        """The room has been so since the last call. A `rehearsal` is a replay or a simulation."""
        tally = self._touch()
        step_s = now_s - tally.made_s - tally.length_s
        tally.length_s += step_s
        for name in _spent(room, step_s, rehearsal):
            tally.seconds[name] = tally.seconds.get(name, 0.0) + step_s
        tally.incidents.update(each.incident for each in room.incidents if not each.test)
        if (wall_s := tally.end_s) // TALLY_S != tally.wall_s // TALLY_S:
            self._running = {key: each for key, each in self._running.items() if each.end_s > tally.wall_s}
            for account in self._running.values():
                account.add(tally)
            self.tallies.append(Tally(made_s=now_s, wall_s=wall_s))

    def add(self, news: Description | Alert) -> None:
        """It happened at the last `pass_time`."""
        tally = self._touch()
        if isinstance(news, Alert):
            if news.status != "open":
                tally.marks.append(Mark(after_s=tally.length_s, what=news.status, incident=news.incident))
            elif not news.repeat:
                kind: Literal["fall", "on_floor", "test"] = "test" if news.test else news.kind
                tally.marks.append(Mark(after_s=tally.length_s, what=kind, incident=news.incident))
            return
        total = tally.motions.setdefault(news.motion or UNRECOGNISED, Total())
        total.count += 1
        total.duration_s += news.end_s - news.start_s
        if news.motion == FALL:
            tally.marks.append(Mark(after_s=tally.length_s, what="got_up"))
        if news.routine:
            tally.routines[news.routine] = tally.routines.get(news.routine, 0) + 1

    def follow_jump(self, jump_s: float) -> None:
        """The wall clock was set. What this run has seen moves with it, and so stays in the present shift."""
        for tally in self.tallies:
            if tally.made_s >= self._started_s:
                tally.wall_s += jump_s
                self._unsaved[tally.made_s] = tally
        self._running.clear()
        self.jumps += 1

    def forget(self, before_s: float) -> None:
        while len(self.tallies) > 1 and self.tallies[0].made_s < before_s:
            gone = self.tallies.popleft()
            self._running = {key: each for key, each in self._running.items() if not each.touches(gone)}

    def take_unsaved(self) -> list[Tally]:
        """Those that have changed since the last call."""
        unsaved, self._unsaved = self._unsaved, {}
        return list(unsaved.values())

    def totals(self, start_s: float, end_s: float) -> dict[str, Total]:
        """By motion, between two times of the wall clock."""
        return self.running_account((start_s, end_s)).motions

    def running_account(self, period: Period) -> Account:
        """Of a period that goes on. Only the first call for it reads the history."""
        if period not in self._running:
            (self._running[period],) = _accounts(list(self.tallies)[:-1], [period])
        account = self._running[period].copy()
        account.add(self.tallies[-1])
        return account

    def accounts(self, periods: Sequence[Period]) -> list[Account]:
        """Of periods that are in order and do not overlap, in one pass over the history."""
        return _accounts(self.tallies, periods)

    def _touch(self) -> Tally:
        tally = self._unsaved[self.tallies[-1].made_s] = self.tallies[-1]
        return tally


def _accounts(tallies: Iterable[Tally], periods: Sequence[Period]) -> list[Account]:
    accounts = [Account(*period) for period in periods]
    starts_s, ends_s = [start for start, _ in periods], [end for _, end in periods]
    for tally in tallies:
        for account in accounts[bisect_right(ends_s, tally.wall_s) : bisect_right(starts_s, tally.end_s)]:
            account.add(tally)
    return accounts


def _spent(room: RoomState, step_s: float, rehearsal: bool) -> Iterator[Spent]:
    if rehearsal:
        yield "rehearsal"
    if step_s > UNWATCHED_AFTER_S and room.room != "private":
        yield "blind"
        return
    yield room.room if room.floor_clear or room.people else "empty"
    if not room.floor_clear:
        yield "floor_unclear"
    if any(person.posture == "standing" for person in room.people):
        yield "on_feet"
    if not room.floor_found:
        yield "no_floor"
    if len(room.people) > 1:
        yield "company"
    if room.room == "watching" and not room.describing:
        yield "not_describing"
