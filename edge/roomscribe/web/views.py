"""The two JSON documents that the page is drawn from: the present, asked for often, and the history."""

from __future__ import annotations

from dataclasses import asdict
from datetime import date, timedelta
from typing import Any

from pydantic_core import to_json

from roomscribe import __version__
from roomscribe.care.summary import Summary
from roomscribe.events import UNRECOGNISED, Alert, Description
from roomscribe.web.board import Board, Entry, Heartbeat
from roomscribe.web.figure import stick_figure

MOVING_PAUSE_S = 0.2  # between one browser's requests, while someone is in view
STILL_PAUSE_S = 1.0  # the longest, however many browsers there are
COMMAND_LIFE = timedelta(seconds=30)  # from the answer that the page had when its button was pressed
TURN_S = 0.05  # browsers take turns this far apart, so twenty cost no more than four


class Views:
    """Works out figures and history once per change, however many browsers ask. For one thread."""

    def __init__(self, board: Board) -> None:
        self._board = board
        self._room: tuple[Heartbeat | None, dict[str, Any]] = (None, {})
        self._history = ("", b"")
        self._last_turn_s = 0.0  # on the board's uptime

    def now(self) -> bytes:
        """The present. It has a `room` only while the daemon's loop runs, so nothing stale can be shown."""
        board = self._board
        board.asked_s = board.uptime_s
        pulse, beat = board.present()
        document = {
            "unit": board.unit,
            "model": board.model,
            "version": __version__,
            "simulated": board.simulated,
            "replay": board.replay,
            "pulse": pulse,
            "uptime_s": board.uptime_s,
            "revision": board.revision,
            "time": board.now(),
            "expires": board.now() + COMMAND_LIFE,
            "incidents": beat.state.incidents if beat else (),  # a stalled loop has closed none
            "pause_s": self._take_turn() if beat and beat.state.people else STILL_PAUSE_S,
        }
        if beat and pulse == "running":
            if self._room[0] is not beat:
                self._room = (beat, _room(beat))
            document |= self._room[1]
        return to_json(document, inf_nan_mode="null")

    def history(self) -> bytes:
        revision = self._board.revision  # read first: if an event slips in, the page asks again
        if self._history[0] != revision:
            history = self._board.history()
            totals = sorted(
                history.totals.items(), key=lambda item: (item[0] == UNRECOGNISED, -item[1].count, item[0])
            )
            document = {
                "revision": revision,
                "latest": history.latest and _entry(history.latest, history.today),
                "timeline": [_entry(entry, history.today) for entry in history.timeline],
                "totals": [
                    {"motion": None if name == UNRECOGNISED else name, **asdict(total)}
                    for name, total in totals
                ],
                "shifts": [_shift(summary, history.today) for summary in history.summaries],
            }
            self._history = (revision, to_json(document, inf_nan_mode="null"))
        return self._history[1]

    def _take_turn(self) -> float:
        """How long this browser should wait before it asks again."""
        now_s = self._board.uptime_s
        pause_s = min(max(self._last_turn_s + TURN_S - now_s, MOVING_PAUSE_S), STILL_PAUSE_S)
        self._last_turn_s = now_s + pause_s
        return pause_s


def _room(beat: Heartbeat) -> dict[str, Any]:
    health = beat.health
    return {
        "room": beat.state.room,
        "since": beat.state.since,
        "privacy": beat.state.privacy,
        "update": beat.state.update,
        "floor_found": beat.state.floor_found,
        "describing": beat.state.describing,
        "plan": None if beat.state.room in ("blind", "private") else beat.plan,
        "people": [
            person.model_dump()
            | {"figure": stick_figure(beat.figures[person.person]) if person.person in beat.figures else None}
            for person in beat.state.people
        ],
        "health": vars(health) | {"outbox_events": sum(health.outbox_events.values())},
    }


def _day(day: date, today: date) -> str:
    return {0: "Today", 1: "Yesterday"}.get((today - day).days, f"{day.day} {day:%B %Y}")


def _shift(summary: Summary, today: date) -> dict[str, Any]:
    return {
        "start": summary.start,
        "title": f"{_day(summary.start.date(), today)}, {summary.start:%H:%M} to {summary.end:%H:%M}",
        "sentences": summary.sentences,
    }


def _entry(entry: Entry, today: date) -> dict[str, Any]:
    """Times are worded here, so that they are the unit's own whatever a phone's clock and zone say."""
    line = {
        "id": entry.id,
        "day": _day(entry.time.date(), today),
        "clock": f"{entry.time:%H:%M}",
        "time": entry.time,
        "uptime_s": entry.uptime_s,
    }
    action = entry.what
    if isinstance(action, Alert):
        return line | {"kind": "alert", "sentence": action.sentence, "status": action.status}
    if not isinstance(action, Description):
        return line | {"kind": action}
    return line | {
        "kind": "description",
        "sentence": action.sentence,
        "motion": action.motion,
        "confidence": action.confidence,
        "duration_s": action.end_s - action.start_s,
        "replayed": action.recording is not None,
    }
