"""`roomscribe watch`: sentences and alerts as they arrive, and word of any room that is not being seen."""

from __future__ import annotations

import json
import sys
from collections import OrderedDict
from collections.abc import Iterator
from datetime import datetime

from pydantic import AwareDatetime, BaseModel

from roomscribe.delivery.connection import Login
from roomscribe.fleet.link import PRESENCE, Message, listen
from roomscribe.fleet.roster import Now, Roster
from roomscribe.fleet.terminal import plain

REMEMBERED_IDS = 100_000
REVIEW_EVERY_S = 1.0
_BLIND_SPOTS = "no_floor", "on_floor"  # flags of a unit that sees, and yet may miss a fall


class _Data(BaseModel):
    sentence: str
    incident: str | None = None
    status: str = ""
    test: bool = False


class _Event(BaseModel):
    """What is printed of an event, of any release."""

    id: str
    time: AwareDatetime
    late: bool = False
    data: _Data


class Ticker:
    """Turns messages into lines, each event once. No I/O."""

    def __init__(self, roster: Roster, as_json: bool = False) -> None:
        self._roster, self._as_json = roster, as_json
        self._seen: OrderedDict[int, None] = OrderedDict()
        self._told: dict[str, str] = {}  # why a room is not seen, by unit

    def event(self, message: Message) -> str | None:
        """Raises ValueError or OverflowError if it is not an event."""
        event = _Event.model_validate_json(message.payload)
        if (key := hash((message.unit, event.id))) in self._seen:
            return None
        self._seen[key] = None
        if len(self._seen) > REMEMBERED_IDS:
            self._seen.popitem(last=False)
        if self._as_json:
            return json.dumps(json.loads(message.payload))  # one line of ASCII, whatever was sent
        data, time = event.data, event.time.astimezone()
        text = plain(data.sentence)
        if data.incident:
            text = f"{'TEST ' * data.test}ALERT {plain(data.status)}: {text} ({plain(data.incident)})"
        late = f"(late, from {time:%Y-%m-%d}) " * event.late
        return f"{time:%H:%M:%S}  {plain(message.unit)}  {late}{text}"

    def notices(self, now: Now) -> Iterator[str]:
        """One whenever a unit stops or starts to see its room, as no sentence must not pass for calm."""
        for unit in self._roster.units:
            status = "cloned" if unit.is_cloned(now) else unit.status(now)
            seeing = status in ("watching", "empty")
            why = (
                "; ".join(text for flag, text in unit.flags(now).items() if flag in _BLIND_SPOTS)
                if seeing
                else status
            )
            if why != self._told.get(unit.name, ""):
                self._told[unit.name] = why
                yield f"{plain(unit.name)}  " + (f"NOT SEEN: {plain(why)}" if why else "is seen again")


def watch(login: Login, roster: Roster, alerts_only: bool, as_json: bool) -> None:
    """Until Ctrl-C. Events go to standard output, and all else to standard error."""
    ticker, last_fault = Ticker(roster, as_json), ""
    review_s = Now.read().monotonic_s + REVIEW_EVERY_S

    def on_fault(fault: str) -> None:
        nonlocal last_fault
        if bool(fault) != bool(last_fault):
            news = f"{fault}; NO ROOM IS SEEN" if fault else "back; events may have been missed"
            _remark(plain(f"broker {login.settings.url}: {news}"))
        last_fault = fault

    topics = PRESENCE | {"alerts": 1} | ({} if alerts_only else {"descriptions": 1})
    for count, message in enumerate(listen(login, topics, on_fault)):
        now = Now.read()
        if not count:
            _remark(f"listening at {login.settings.url}")
        if message and message.name in PRESENCE:
            roster.take(message, now)
        elif message and message.payload and not message.stored and roster.wants(message.unit):
            try:
                if line := ticker.event(message):
                    print(line, flush=True)
            except (ValueError, OverflowError):
                _remark(f"{plain(message.unit)}  sent something on {message.name} that is not an event")
        if now.monotonic_s >= review_s and not last_fault:
            review_s = now.monotonic_s + REVIEW_EVERY_S
            for notice in ticker.notices(now):
                _remark(notice)


def _remark(text: str) -> None:
    print(f"{datetime.now():%H:%M:%S}  {text}", file=sys.stderr, flush=True)
