"""The summary of a shift: its figures, and the same in plain sentences. Unseen time is never told as calm."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, time, timedelta, timezone
from itertools import pairwise
from typing import Literal

from pydantic import AwareDatetime, BaseModel, Field

from roomscribe.care.diary import TALLY_S, Account, Diary, Period
from roomscribe.care.wording import Wording

FIRST_START_S = 60.0  # in elapsed time, which begins with the state folder: the first tally is made by then


class ShiftIncident(BaseModel):
    """Each time is null if it did not fall in this shift."""

    incident: str
    kind: Literal["fall", "on_floor", "test"] | None = Field(
        default=None, description="Null if raised earlier"
    )
    raised: AwareDatetime | None = None
    acknowledged: AwareDatetime | None = None
    closed: AwareDatetime | None = None


class Summary(BaseModel):
    """One shift, or the present one so far. Figures count everyone in view."""

    start: AwareDatetime
    end: AwareDatetime
    sentences: list[str] = []
    incidents: list[ShiftIncident]
    got_up: list[AwareDatetime] = Field(description="Falls from which the person got up at once")
    blind_s: int
    private_s: int
    offline_s: int
    no_floor_s: int = Field(description="With a picture, but no floor in it, so that no fall could be seen")
    floor_unclear_s: int = Field(
        default=0, description="With something on the floor that could not be told from a person"
    )
    empty_s: int
    in_view_s: int
    company_s: int = Field(description="With more than one person in view")
    on_feet_s: int
    not_describing_s: int = Field(description="With someone in view, but no model to name their motions")
    drinks: int = Field(description="Drinking motions")
    times_up: int = Field(description="From sitting or lying to standing")
    routines: dict[str, int]
    rehearsal: bool = Field(description="Some of it comes from a recording or a simulation")


class Handover(BaseModel):
    """The payload of the retained `summary` topic."""

    current: Summary
    previous: Summary | None


class Shifts:
    """Sums up a diary. A shift that is over is read only once, so a longer history costs no more."""

    def __init__(self, diary: Diary, starts: Sequence[time], keep_s: float) -> None:
        self._diary, self._starts, self._keep_s = diary, starts, keep_s
        self._basis: object = None  # of all that follows
        self._shift: Period = (0.0, 0.0)  # the present one
        self._began_s = -math.inf  # the unit's first start, while that is within the history
        self._earlier: list[Period] = []  # newest first
        self._finished: dict[Period, Summary] = {}

    def summaries(self, now_s: float, wording: Wording) -> list[Summary]:
        """The present shift, then the earlier ones that are still known whole. By the wall clock."""
        oldest_s = math.ceil((now_s - self._keep_s) / TALLY_S) * TALLY_S  # tallies expire whole
        basis = (wording, self._diary.jumps, _local(now_s).utcoffset())
        if basis != self._basis:
            self._basis, self._shift, self._finished = basis, (0.0, 0.0), {}
        if not self._shift[0] <= now_s < self._shift[1]:
            self._find_shifts(oldest_s, now_s)
        while self._earlier and max(self._earlier[-1][0], self._began_s) < oldest_s:
            self._finished.pop(self._earlier.pop(), None)

        def summarise(account: Account, shift: Period, end_s: float) -> Summary:
            return _summarise(account, end_s, wording, whole=account.start_s == shift[0])

        told = self._finished.copy()
        if unread := [shift for shift in reversed(self._earlier) if shift not in told]:
            accounts = self._diary.accounts([(max(start, self._began_s), end) for start, end in unread])
            for shift, account in zip(unread, accounts, strict=True):
                told[shift] = summarise(account, shift, shift[1])
                if shift[1] <= self._diary.tallies[-1].wall_s:  # or the open tally still adds to it
                    self._finished[shift] = told[shift]
        present = self._diary.running_account((max(self._shift[0], self._began_s, oldest_s), self._shift[1]))
        return [summarise(present, self._shift, now_s), *(told[shift] for shift in self._earlier)]

    def _find_shifts(self, oldest_s: float, now_s: float) -> None:
        tallies = self._diary.tallies
        first_s = min(tally.wall_s for tally in tallies)
        self._began_s = first_s if tallies[0].made_s < FIRST_START_S else -math.inf
        self._shift, *earlier = shifts(self._starts, oldest_s, now_s)
        self._earlier = [(start, end) for start, end in earlier if end > first_s]
        self._finished = {shift: self._finished[shift] for shift in self._finished.keys() & self._earlier}


def shifts(starts: Sequence[time], oldest_s: float, now_s: float) -> list[Period]:
    """Start and end of each shift in between, newest first. They begin at `starts`, in local time."""
    today, days = _local(now_s).date(), int(now_s - oldest_s) // 86400 + 2
    changes = {
        datetime.combine(today + timedelta(day), start).timestamp()
        for day in range(-days, 2)
        for start in starts
    }
    return [(start, end) for start, end in pairwise(sorted(changes)) if start <= now_s and end > oldest_s][
        ::-1
    ]


def _summarise(account: Account, end_s: float, wording: Wording, whole: bool) -> Summary:
    """Up to `end_s`. Unless it is `whole`, the shift began before the account does."""
    seconds = defaultdict(int, {name: round(spent_s) for name, spent_s in account.seconds.items()})
    counts = defaultdict(int, {motion: total.count for motion, total in account.motions.items()})
    summary = Summary(
        start=_local(account.start_s),
        end=_local(end_s),
        incidents=_incidents(account),
        got_up=[_local(when_s) for when_s, mark in account.marks if mark.what == "got_up"],
        blind_s=seconds["blind"],
        private_s=seconds["private"],
        offline_s=round(_offline_s(account, end_s)),
        no_floor_s=seconds["no_floor"],
        floor_unclear_s=seconds["floor_unclear"],
        empty_s=seconds["empty"],
        in_view_s=seconds["watching"],
        company_s=seconds["company"],
        on_feet_s=seconds["on_feet"],
        not_describing_s=seconds["not_describing"],
        drinks=counts["drink"],
        times_up=counts["stand_up"] + counts["get_up"],
        routines=dict(sorted(account.routines.items())),
        rehearsal=account.seconds.get("rehearsal", 0) > 0,
    )
    summary.sentences = [
        *_alarms(summary, wording),
        *_sight(summary, wording, whole),
        *_activity(summary, wording),
    ]
    return summary


def _offline_s(account: Account, end_s: float) -> float:
    """Runs may overlap, or lie ahead, if the clock was set back between them."""
    offline_s, covered_to_s = 0.0, account.start_s
    for from_s, to_s in sorted([*account.ran, (end_s, end_s)]):
        offline_s += max(0.0, min(from_s, end_s) - covered_to_s)
        covered_to_s = max(covered_to_s, to_s)
    return offline_s


def _incidents(account: Account) -> list[ShiftIncident]:
    """Those from an earlier shift first."""
    raised = {mark.incident for _, mark in account.marks if mark.what in ("fall", "on_floor")}
    incidents = {key: ShiftIncident(incident=key) for key in sorted(account.incidents - raised)}
    for when_s, mark in account.marks:
        if mark.what == "got_up":
            continue
        incident = incidents.setdefault(mark.incident, ShiftIncident(incident=mark.incident))
        if mark.what == "acknowledged":
            incident.acknowledged = incident.acknowledged or _local(when_s)
        elif mark.what == "closed":
            incident.closed = _local(when_s)
        else:
            incident.kind, incident.raised = mark.what, _local(when_s)
    return list(incidents.values())


def _alarms(summary: Summary, wording: Wording) -> Iterator[str]:
    def at(key: str, when: datetime | None) -> str:
        return wording.say(f"summary.{key}", time=f"{when:%H:%M}" if when else "")

    if summary.rehearsal:
        yield wording.say("summary.rehearsal")
    for each in summary.incidents:
        story = [at(f"incident.{each.kind or 'earlier'}", each.raised)]
        story += [at("incident.acknowledged", each.acknowledged)] * bool(each.acknowledged)
        yield " ".join([*story, at("incident.closed" if each.closed else "incident.open", each.closed)])
    yield from (at("got_up", when) for when in summary.got_up)
    if not (summary.incidents or summary.got_up) and summary.in_view_s + summary.empty_s:
        yield wording.say("summary.no_incidents")


def _sight(summary: Summary, wording: Wording, whole: bool) -> Iterator[str]:
    if not whole:
        yield wording.say("summary.records_begin", time=f"{summary.start:%H:%M}")
    unseen = {"blind": summary.blind_s, "private": summary.private_s, "offline": summary.offline_s}
    seen_s = summary.in_view_s + summary.empty_s
    form = "only" if seen_s and sum(map(bool, unseen.values())) == 1 else "cause"  # no figure twice
    causes = ", ".join(_lasted(wording, f"{form}.{cause}", s) for cause, s in unseen.items() if s)
    if not causes:
        yield from [wording.say("summary.seen_all")] * whole
    elif seen_s:
        yield _lasted(wording, "unseen", sum(unseen.values()), causes=causes)
    else:
        yield wording.say("summary.seen_none", causes=causes)
    if summary.floor_unclear_s:
        yield _lasted(wording, "floor_unclear", summary.floor_unclear_s)
    if summary.no_floor_s:
        yield _lasted(wording, "no_floor", summary.no_floor_s)


def _activity(summary: Summary, wording: Wording) -> Iterator[str]:
    """A count of none is told only if something could have been counted."""
    if summary.in_view_s:
        yield _lasted(wording, "in_view", summary.in_view_s)
        if summary.company_s:
            yield _lasted(wording, "company", summary.company_s)
        yield _lasted(wording, "on_feet" if summary.on_feet_s else "not_on_feet", summary.on_feet_s)
    elif summary.empty_s:
        yield wording.say("summary.nobody")
    if summary.not_describing_s:
        yield _lasted(wording, "not_describing", summary.not_describing_s)
    for some, none, count in (
        ("times_up", "never_up", summary.times_up),
        ("drinks", "no_drinks", summary.drinks),
    ):
        if count or summary.in_view_s > summary.not_describing_s:
            yield wording.say(f"summary.{some if count else none}", count=count)
    for routine, count in summary.routines.items():
        yield wording.say("summary.routine", count=count, routine=wording.name("routine", routine))


def _lasted(wording: Wording, key: str, seconds: int, **values: object) -> str:
    hours, minutes = divmod(round(seconds / 60), 60)
    unit = "seconds" if seconds < 60 else "hours" if hours else "minutes"
    duration = wording.say(f"duration.{unit}", hours=hours, minutes=minutes, seconds=seconds)
    return wording.say(f"summary.{key}", duration=duration, **values)


def _local(wall_s: float) -> datetime:
    return datetime.fromtimestamp(int(wall_s), timezone.utc).astimezone()
