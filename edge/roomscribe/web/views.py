"""The two JSON documents that the page is drawn from: the present, asked for often, and the history."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

import numpy as np
from pydantic_core import to_json

from roomscribe import __version__
from roomscribe.events import UNRECOGNISED, Alert, Description
from roomscribe.frames import Array
from roomscribe.web.board import Board, Entry, Heartbeat
from roomscribe.web.figure import stick_figure

MOVING_PAUSE_S = 0.2  # between one browser's requests, while a figure moves
MOVED_M = 0.08  # by any joint; less may be the sensor's jitter
STILL_AFTER_S = 3.0
STILL_PAUSE_S = 1.0  # the longest, however many browsers there are
COMMAND_LIFE = timedelta(seconds=30)  # from the answer that the page had when its button was pressed
TURN_S = 0.05  # browsers take turns this far apart, so twenty cost no more than four


class Views:
    """Writes the room and the history once per change, however many browsers ask. For one thread."""

    def __init__(self, board: Board, edition: str) -> None:
        self._board, self._edition = board, edition
        self._room: tuple[Heartbeat | None, bytes] = (None, b"")
        self._history = ("", b"")
        self._lines: dict[str, dict[str, Any]] = {}  # of the timeline, by id
        self._last_turn_s = 0.0  # on the board's uptime
        self._moved: tuple[float, Mapping[int, Array]] = (-STILL_AFTER_S, {})  # when last, and to what poses

    def now(self) -> bytes:
        """The present. It has a `room` only while the daemon's loop runs, so nothing stale can be shown."""
        board = self._board
        time = board.now()
        pulse, beat = board.present()
        document = to_json(
            {
                "unit": board.unit,
                "model": board.model,
                "version": __version__,
                "edition": self._edition,
                "simulated": board.simulated,
                "replay": board.replay,
                "speed": board.speed,
                "pulse": pulse,
                "run": board.run,
                "uptime_s": board.uptime_s,
                "revision": board.revision,
                "time": time,
                "expires": time + COMMAND_LIFE,
                "incidents": beat.state.incidents if beat else (),  # a stalled loop has closed none
                "pause_s": self._take_turn() if beat and self._moves(beat) else STILL_PAUSE_S,
            }
        )
        if not beat or pulse != "running":
            return document
        if self._room[0] is not beat:
            self._room = (beat, to_json(_room(beat), inf_nan_mode="null"))
        return document[:-1] + b"," + self._room[1][1:]  # one object, with the keys of both

    def history(self) -> bytes:
        revision = self._board.revision  # read first: if an event slips in, the page asks again
        if self._history[0] != revision:
            history = self._board.history()
            self._lines = {entry.id: self._lines.get(entry.id) or _line(entry) for entry in history.timeline}
            totals = sorted(
                history.totals.items(), key=lambda item: (item[0] == UNRECOGNISED, -item[1].count, item[0])
            )
            document = {
                "revision": revision,
                "run": self._board.run,
                "today": history.today,
                "latest": history.latest and _line(history.latest) | {"uptime_s": history.latest.uptime_s},
                "timeline": list(self._lines.values()),
                "totals": [
                    {
                        "motion": None if name == UNRECOGNISED else name,
                        "count": total.count,
                        "duration_s": total.duration_s,
                    }
                    for name, total in totals
                ],
                "shifts": [
                    {"start": each.start, "end": each.end, "sentences": each.sentences}
                    for each in history.summaries
                ],
            }
            self._history = (revision, to_json(document, inf_nan_mode="null"))
        return self._history[1]

    def _moves(self, beat: Heartbeat) -> bool:
        """Most of a day is spent sitting or asleep, and then one picture a second is enough."""
        poses = self._moved[1]
        if any(
            person not in poses or np.any(np.abs(pose - poses[person]) > MOVED_M)
            for person, pose in beat.figures.items()
        ):
            self._moved = (beat.uptime_s, beat.figures)
        return self._board.uptime_s - self._moved[0] < STILL_AFTER_S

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
        "floor_clear": beat.state.floor_clear,
        "describing": beat.state.describing,
        "plan": None if beat.state.room in ("blind", "private") else beat.plan,
        "people": [
            person.model_dump()
            | {"figure": stick_figure(beat.figures[person.person]) if person.person in beat.figures else None}
            for person in beat.state.people
        ],
        "health": vars(health) | {"outbox_events": sum(health.outbox_events.values())},
    }


def _line(entry: Entry) -> dict[str, Any]:
    """Its time is in the unit's zone, and the page shows it as written, whatever a phone's clock says."""
    line: dict[str, Any] = {"time": entry.time.isoformat(timespec="seconds")}
    action = entry.what
    if isinstance(action, Alert):
        return line | {"kind": "alert", "sentence": action.sentence, "status": action.status}
    if not isinstance(action, Description):
        return line | {"kind": action}
    return line | {
        "kind": "description",
        "sentence": action.sentence,
        "motion": action.motion,
        "confidence": round(action.confidence, 2),
        "duration_s": round(action.end_s - action.start_s, 1),
        "replayed": action.recording is not None,
    }
