"""What the daemon has to show, held for the web server. Writing to it never waits for a browser."""

from __future__ import annotations

import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Literal, NamedTuple

from roomscribe.care.diary import Total
from roomscribe.care.summary import Summary
from roomscribe.events import Alert, Description, Event, RoomPlan
from roomscribe.frames import Array
from roomscribe.messages.state import UnitState

STALLED_AFTER_S = 5.0  # without a heartbeat; one is due every second
TIMELINE_ENTRIES = 100
CLOCK_SLACK_S = 5.0  # an event stamped further ahead than this has no known age

Pulse = Literal["starting", "running", "stalled"]
Notice = Literal["sight_lost", "sight_gained", "private", "stall"]  # so that a gap is not read as rest

_NOTICES: dict[str, Notice] = {
    "watching": "sight_gained",
    "empty": "sight_gained",
    "blind": "sight_lost",
    "private": "private",
}


def today(wall_s: float) -> tuple[float, float]:
    """The local midnights before and after."""
    midnight = datetime.fromtimestamp(wall_s).replace(hour=0, minute=0, second=0, microsecond=0)
    return midnight.timestamp(), (midnight + timedelta(1)).timestamp()


@dataclass(frozen=True)
class Health:
    """How the unit's parts are doing. The notes are shown to staff as they are, and only behind the login."""

    source: str
    sensor_ok: bool
    sensor_note: str
    broker_ok: bool
    broker_note: str
    storage_ok: bool
    storage_note: str
    outbox_events: Mapping[str, int]  # by event type: on disk, not yet acknowledged
    dropped_events: int
    frames: int
    skipped_images: int = 0  # corrupt, or of the wrong size
    camera_restarts: int = 0


class Heartbeat(NamedTuple):
    """The daemon's last word on the present."""

    state: UnitState
    figures: Mapping[int, Array]  # by person: (14, 3) metres, upright
    health: Health
    uptime_s: float
    plan: RoomPlan | None = None  # only from a camera


@dataclass(frozen=True)
class Entry:
    """One line of the timeline."""

    id: str
    time: datetime  # in the unit's time zone
    uptime_s: float | None  # the same moment on the steady clock; None if the wall clock has gone back since
    what: Description | Alert | Notice
    made_s: float  # on the steady clock, by elapsed time alone: it expires by this


@dataclass(frozen=True)
class History:
    """A copy of the past, as of one revision."""

    today: date
    latest: Entry | None  # the last description, even if it has left the timeline
    timeline: tuple[Entry, ...]  # newest first
    totals: Mapping[str, Total]  # today's, by motion
    summaries: tuple[Summary, ...]  # newest first


class Board:
    """Thread-safe. Its size is bounded by the limits above and by the number of motions that models know."""

    def __init__(
        self,
        unit: str,
        model: str,
        simulated: bool = False,
        replay: bool = False,
        *,
        language: str = "en",
        speed: float = 1.0,
        steady_clock: Callable[[], float] = time.monotonic,
        wall_clock: Callable[[], float] = time.time,
    ) -> None:
        self.unit = unit
        self.model = model
        self.simulated = simulated
        self.replay = replay  # the frames come from a recording, not from the room
        self.language = language
        self.speed = speed if simulated or replay else 1.0  # 0: as fast as possible
        self._steady_clock = steady_clock
        self._wall_clock = wall_clock
        self._started = steady_clock()
        self._lock = threading.Lock()
        self._heartbeat: Heartbeat | None = None
        self._latest: Entry | None = None
        self._timeline: deque[Entry] = deque(maxlen=TIMELINE_ENTRIES)
        self._totals: Mapping[str, Total] = {}
        self._summaries: tuple[Summary, ...] = ()
        self.run = uuid.uuid4().hex[:8]  # differs with every start
        self._changes = 0

    def add(self, event: Event, age_s: float = 0.0) -> None:
        """Records a new event, or at start a stored one with its age. Each comes once, oldest first."""
        if isinstance(event.data, Alert) and event.data.status == "open" and event.data.repeat:
            return
        stamp = datetime.fromisoformat(event.time.replace("Z", "+00:00")).astimezone()
        wall_age_s = self._wall_clock() - stamp.timestamp()
        uptime_s = self.uptime_s - max(wall_age_s, 0.0) if wall_age_s > -CLOCK_SLACK_S else None
        entry = Entry(event.id, stamp, uptime_s, event.data, self.uptime_s - age_s)
        with self._lock:
            if isinstance(event.data, Description):
                self._latest = entry
            self._append(entry)

    def forget(self, age_s: float, spared: Container[str] = ()) -> None:
        """Removes what is older, but for the alerts of the `spared` incidents."""
        oldest_s = self.uptime_s - age_s

        def stays(entry: Entry) -> bool:
            return entry.made_s >= oldest_s or (
                isinstance(entry.what, Alert) and entry.what.incident in spared
            )

        with self._lock:
            if not all(map(stays, self._timeline)) or (self._latest and not stays(self._latest)):
                self._timeline = deque(filter(stays, self._timeline), TIMELINE_ENTRIES)
                self._latest = self._latest if self._latest and stays(self._latest) else None
                self._changes += 1

    def review(self, totals: Mapping[str, Total], summaries: Sequence[Summary]) -> None:
        """Replaces today's totals, and the shifts' summaries, newest first."""
        with self._lock:
            if totals != self._totals or _told(summaries) != _told(self._summaries):
                self._changes += 1  # at which every browser fetches the history
            self._totals, self._summaries = totals, tuple(summaries)

    def show(
        self, state: UnitState, figures: dict[int, Array], health: Health, plan: RoomPlan | None = None
    ) -> None:
        """Replaces the present. Due every second: without it, the page and `/healthz` report a stall."""
        beat = Heartbeat(
            state, {person: pose.copy() for person, pose in figures.items()}, health, self.uptime_s, plan
        )
        with self._lock:
            last = self._heartbeat
            if last and beat.uptime_s - last.uptime_s > STALLED_AFTER_S:
                self._note("stall")
            if _NOTICES[state.room] != _NOTICES[last.state.room if last else "blind"]:
                self._note(_NOTICES[state.room])
            self._heartbeat = beat

    @property
    def uptime_s(self) -> float:
        return self._steady_clock() - self._started

    @property
    def revision(self) -> str:
        """Changes with what the page shows of `history`, at midnight, and at a restart."""
        return f"{date.fromtimestamp(self._wall_clock())}/{self.run}/{self._changes}"

    def present(self) -> tuple[Pulse, Heartbeat | None]:
        """Whether the daemon's loop is alive, and its last heartbeat, which holds only while `running`."""
        beat = self._heartbeat
        if self.uptime_s - (beat.uptime_s if beat else 0.0) > STALLED_AFTER_S:
            return "stalled", beat
        return ("running" if beat else "starting"), beat

    def history(self) -> History:
        with self._lock:
            return History(
                self.now().date(), self._latest, tuple(self._timeline), self._totals, self._summaries
            )

    def _note(self, notice: Notice) -> None:
        self._append(Entry(uuid.uuid4().hex, self.now(), self.uptime_s, notice, self.uptime_s))

    def _append(self, entry: Entry) -> None:
        self._timeline.appendleft(entry)
        self._changes += 1

    def now(self) -> datetime:
        return datetime.fromtimestamp(self._wall_clock()).astimezone()


def _told(summaries: Sequence[Summary]) -> list[tuple[datetime, list[str]]]:
    return [(summary.start, summary.sentences) for summary in summaries]
