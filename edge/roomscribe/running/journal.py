"""Where the unit's news goes: the outbox, the page and the diary; and how it comes back after a restart."""

from __future__ import annotations

import logging
import time
from collections.abc import Sequence
from datetime import datetime, timezone

from pydantic import BaseModel

from roomscribe.care.diary import Diary, Tally
from roomscribe.care.memory import CareState
from roomscribe.care.summary import Handover, Shifts
from roomscribe.care.wording import Wording
from roomscribe.config import Settings
from roomscribe.delivery.outbox import Outbox
from roomscribe.errors import InputError
from roomscribe.events import Alert, Description, Event, RoomState
from roomscribe.storage.schema import CARE, Note
from roomscribe.storage.store import MAX_HISTORY_EVENTS
from roomscribe.web.board import Board, today

PASS_EVERY_S = 1.0  # of the diary's time, while the room stays the same
REVIEW_EVERY_S = 10.0
REVIEW_NEWS_AFTER_S = 0.1  # so that the event has left first
HAND_OVER_EVERY_S = 60.0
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
        self._passed_s = self._review_due_s = self._handover_due_s = float("-inf")
        self._saved_tally: Tally | None = None  # the last that has been written at all
        try:
            self._care = next(map(_Care.model_validate_json, outbox.notes(CARE)), _Care())
            tallies = sorted(map(Tally.model_validate_json, outbox.notes("tally")), key=lambda t: t.made_s)
        except ValueError as error:
            raise InputError(
                f"{settings.state_folder}: its incidents or summaries cannot be read; "
                "if a later release wrote them, upgrade Roomscribe"
            ) from error
        now_s = self._clock.now_s()
        uncounted = self._uncounted(tallies[-1]) if tallies else []
        self._diary = Diary(tallies + uncounted, now_s, self._clock.wall_s(now_s))
        self._shifts = Shifts(self._diary, settings.history.shift_starts, settings.history.keep_s)
        # The spare of a ruined database counts from an earlier beginning.
        self._care.raised_s = {key: min(at_s, now_s) for key, at_s in self._care.raised_s.items()}
        outbox.put(notes=_notes(uncounted), spared=self._care.raised_s)
        for made_s, event in outbox.history(RECALLED_EVENTS):
            board.add(event, now_s - made_s)

    def _uncounted(self, last: Tally) -> list[Tally]:
        """A tally of the descriptions that were stored after the `last` one was, if a kill left any."""
        history = self._outbox.history(MAX_HISTORY_EVENTS, from_s=last.made_s)
        told = [(made_s, event.data) for made_s, event in history if isinstance(event.data, Description)]
        if not (missed := told[sum(total.count for total in last.motions.values()) :]):
            return []
        diary = Diary([], now_s=told[-1][0] + 1e-4, wall_s=last.end_s)
        for _, description in missed:
            diary.add(description)
        return diary.take_unsaved()

    @property
    def care_state(self) -> CareState:
        return self._care.state

    def raised(self, incident: str) -> datetime:
        return self._clock.date(self._care.raised_s.get(incident, self._clock.started_s))

    def write(
        self, news: Sequence[Description | Alert], room: RoomState, care: CareState, flush: bool = False
    ) -> None:
        """Due at every step of the frame loop. `room` and `care` are as they stand after `news`."""
        now_s, care_changed = self._clock.now_s(), care != self._care.state
        if news or care_changed or flush or room != self._room or now_s - self._passed_s >= PASS_EVERY_S:
            flush |= self._follow_wall()
            self._diary.pass_time(now_s, self._room, self._board.simulated or self._board.replay)
            self._room, self._passed_s = room, now_s
            stamp = datetime.fromtimestamp(time.time(), timezone.utc)
            events = [Event.stamp(each, self._settings.unit, stamp) for each in news]
            for event in events:
                self._diary.add(event.data)
                self._board.add(event)
            # Counts are written once a tally. After a kill, descriptions are counted again from the history,
            # and the time since the last write counts as offline.
            is_new_tally = self._diary.tallies[-1] is not self._saved_tally
            if care_changed or flush or is_new_tally or any(isinstance(n, Alert) for n in news):
                self._save(events, care, now_s)
            elif events:
                self._outbox.put(*events, spared=self._care.raised_s)
            if events or flush:
                self._review_due_s = min(self._review_due_s, now_s + REVIEW_NEWS_AFTER_S * (not flush))
                self._handover_due_s = now_s
        if now_s >= self._review_due_s:
            self._review(now_s)

    def _follow_wall(self) -> bool:
        if jump_s := self._clock.follow_wall():
            log.warning("the clock was set by %+.0f s; timers and the history are not affected", jump_s)
            self._diary.follow_jump(jump_s)
        return bool(jump_s)

    def _save(self, events: list[Event], care: CareState, now_s: float) -> None:
        notes = _notes(self._diary.take_unsaved())
        if care != self._care.state:
            keys = [case.incident.incident for case in care.cases]
            self._care = _Care(
                state=care, raised_s={key: self._care.raised_s.get(key, now_s) for key in keys}
            )
            notes.append(Note(CARE, "", self._care.model_dump_json(), None))
        self._outbox.put(*events, notes=notes, spared=self._care.raised_s)
        self._saved_tally = self._diary.tallies[-1]

    def _review(self, now_s: float) -> None:
        history, wall_s = self._settings.history, self._clock.wall_s(now_s)
        self._diary.forget(now_s - history.keep_s)
        self._board.forget(history.keep_s, spared=self._care.raised_s)
        shifts = self._shifts.summaries(wall_s, self.wording)
        self._board.review(self._diary.totals(*today(wall_s)), shifts)
        if now_s >= self._handover_due_s:
            previous = shifts[1] if len(shifts) > 1 else None
            self.handover = Handover(current=shifts[0], previous=previous).model_dump_json()
            self._handover_due_s = now_s + HAND_OVER_EVERY_S
        self._review_due_s = now_s + REVIEW_EVERY_S


def _notes(tallies: Sequence[Tally]) -> list[Note]:
    return [Note("tally", repr(each.made_s), each.model_dump_json(), each.made_s) for each in tallies]
