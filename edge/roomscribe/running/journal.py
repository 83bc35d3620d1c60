"""Where the unit's news goes: the outbox, the page and the diary; and how it comes back after a restart."""

from __future__ import annotations

import logging
import time
from collections.abc import Sequence
from datetime import datetime, timezone

from pydantic import BaseModel

from roomscribe.care.diary import Diary, Tally
from roomscribe.care.incidents import CareState
from roomscribe.care.summary import Handover, summaries
from roomscribe.care.wording import Wording
from roomscribe.config import Settings
from roomscribe.delivery.outbox import Outbox
from roomscribe.delivery.store import Note
from roomscribe.errors import InputError
from roomscribe.events import Alert, Description, Event, RoomState
from roomscribe.web.board import Board, today

SAVE_EVERY_S = 60.0  # of the diary, when nothing happens; what a power cut takes of it counts as offline
REVIEW_EVERY_S = 10.0
REVIEW_NEWS_AFTER_S = 0.5
RECALLED_EVENTS = 1000  # for the timeline, which leaves out an alert's repeats

log = logging.getLogger(__name__)


class _Care(BaseModel):
    """The note that is stored in one transaction with each alert."""

    state: CareState = CareState()
    raised_s: dict[str, float] = {}  # elapsed time, by incident


class Journal:
    """Reads the state folder when it is made, which must be before the outbox is entered."""

    def __init__(self, settings: Settings, outbox: Outbox, board: Board, wording: Wording) -> None:
        self.handover = ""  # the `summary` topic's payload
        self._settings, self._outbox, self._board, self.wording = settings, outbox, board, wording
        self._clock = outbox.clock
        self._room = RoomState(room="blind")
        self._saved_s = self._reviewed_s = self._handed_s = float("-inf")
        self._has_news = False
        try:
            self._care = next(map(_Care.model_validate_json, outbox.notes("care")), _Care())
            tallies = sorted(map(Tally.model_validate_json, outbox.notes("tally")), key=lambda t: t.made_s)
        except ValueError as error:
            raise InputError(
                f"{settings.state_folder}: its incidents or summaries cannot be read; "
                "if a later release wrote them, upgrade Roomscribe"
            ) from error
        now_s = self._clock.now_s()
        self._diary = Diary(tallies, now_s, self._clock.wall_s(now_s))
        outbox.put(spared=self._care.raised_s)
        for age_s, event in outbox.history(RECALLED_EVENTS):
            board.add(event, age_s)

    @property
    def care_state(self) -> CareState:
        return self._care.state

    def raised(self, incident: str) -> datetime:
        return self._clock.date(self._care.raised_s.get(incident, self._clock.started_s))

    def write(
        self, news: Sequence[Description | Alert], room: RoomState, care: CareState, flush: bool = False
    ) -> None:
        """Due at every step of the frame loop. `room` and `care` are as they stand after `news`."""
        if jump_s := self._clock.follow_wall():
            log.warning("the clock was set by %+.0f s; timers and the history are not affected", jump_s)
            self._diary.follow_jump(jump_s)
        if jump_s or flush:
            self._saved_s = self._reviewed_s = self._handed_s = float("-inf")
        now_s = self._clock.now_s()
        self._diary.pass_time(now_s, self._room, self._board.simulated or self._board.replay)
        self._room = room
        stamp = datetime.fromtimestamp(time.time(), timezone.utc)
        events = [Event.stamp(each, self._settings.unit, stamp) for each in news]
        for event in events:
            self._diary.add(event.data)
            self._board.add(event)
            self._has_news = True
        if events or care != self._care.state or now_s - self._saved_s >= SAVE_EVERY_S:
            self._save(events, care, now_s)
        if now_s - self._reviewed_s >= (REVIEW_NEWS_AFTER_S if self._has_news else REVIEW_EVERY_S):
            self._review(now_s)

    def _save(self, events: list[Event], care: CareState, now_s: float) -> None:
        notes = [
            Note("tally", repr(t.made_s), t.model_dump_json(), t.made_s) for t in self._diary.take_unsaved()
        ]
        if care != self._care.state:
            keys = [case.incident.incident for case in care.cases]
            self._care = _Care(
                state=care, raised_s={key: self._care.raised_s.get(key, now_s) for key in keys}
            )
            notes.append(Note("care", "", self._care.model_dump_json(), None))
        self._outbox.put(*events, notes=notes, spared=self._care.raised_s)
        self._saved_s = now_s

    def _review(self, now_s: float) -> None:
        history, wall_s = self._settings.history, self._clock.wall_s(now_s)
        self._diary.forget(now_s - history.keep_s)
        self._board.forget(history.keep_s, spared=self._care.raised_s)
        shifts = summaries(self._diary, history.shift_starts, wall_s - history.keep_s, wall_s, self.wording)
        self._board.review(self._diary.totals(*today(wall_s)), shifts)
        if self._has_news or now_s - self._handed_s >= SAVE_EVERY_S:
            previous = shifts[1] if len(shifts) > 1 else None
            self.handover = Handover(current=shifts[0], previous=previous).model_dump_json()
            self._handed_s = now_s
        self._reviewed_s, self._has_news = now_s, False
