"""The present, gathered from every part and handed to the page and the broker."""

from __future__ import annotations

import time
from collections.abc import Hashable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from roomscribe import __version__
from roomscribe.delivery.outbox import Outbox
from roomscribe.delivery.publisher import Publisher
from roomscribe.events import RoomState
from roomscribe.messages.heartbeat import Heart
from roomscribe.messages.state import OpenIncident, Part, PrivacyState, SeenPerson, UnitState
from roomscribe.privacy.mode import Mode, Privacy
from roomscribe.running.journal import Journal
from roomscribe.running.keeper import Keeper
from roomscribe.running.lookout import Lookout, View
from roomscribe.sources.opening import Source
from roomscribe.web.board import Board, Health

REMAKE_EVERY_S = 10.0  # at least, so that a change of time zone shows in the state's times

# Privacy that nobody chose counts as a fault of the sensor, so that a fleet's monitoring finds it.
_UNCHOSEN = {
    "no_consent": "no consent is recorded on this unit; see `roomscribe consent`",
    "unreadable": "the stored privacy setting cannot be read",
}


@dataclass
class Reporter:
    source: Source
    lookout: Lookout
    privacy: Privacy
    journal: Journal
    outbox: Outbox
    board: Board
    publisher: Publisher
    keeper: Keeper
    _began_s: dict[Hashable, float] = field(default_factory=dict)  # monotonic, of what is so now
    _heart: Heart = field(default_factory=Heart)
    _basis: object = None  # of `_state`
    _state: UnitState | None = None
    _payload: tuple[object, str] = None, ""  # what the `state` topic's JSON was made from, and that JSON

    def report(self, view: View, mode: Mode) -> None:
        """Also the heartbeat of both. It makes the state anew only when that can have changed."""
        outbox, broker_fault, source = self.outbox.status, self.publisher.fault, self.source
        unstored = outbox.fault and f"cannot store events: {outbox.fault}; {outbox.held} wait in memory only"
        storage_fault = unstored or self.privacy.fault or outbox.damage
        sensor_fault = view.fault or _UNCHOSEN.get(mode.reason or "", "")
        health = Health(
            source=source.name,
            sensor_ok=not sensor_fault,
            sensor_note=sensor_fault,
            broker_ok=not broker_fault,
            broker_note=broker_fault,
            storage_ok=not storage_fault,
            storage_note=storage_fault,
            outbox_events=outbox.stored,
            dropped_events=outbox.dropped,
            frames=self.lookout.frames,
            skipped_images=source.skipped.count,
            camera_restarts=source.camera.restarts if source.camera else 0,
        )
        basis = (
            (view.room, mode.reason, mode.until_s, self.privacy.consented, sensor_fault, storage_fault),
            (outbox.dropped, health.skipped_images, self.keeper.status, self.board.model),
            (self.outbox.clock.wall_s(0), time.monotonic() // REMAKE_EVERY_S),
        )
        if self._state is None or basis != self._basis:
            self._basis, self._state = basis, self._make_state(view.room, mode, health)
        state = self._state
        self.board.show(state, view.figures, health, self.lookout.plan)
        beat = self._heart.beat(time.monotonic(), backlog=sum(outbox.stored.values()) + outbox.held)
        if (basis, beat) != self._payload[0]:
            self._payload = (basis, beat), state.model_copy(update={"heartbeat": beat}).model_dump_json()
        self.publisher.show(self._payload[1], self.journal.handover)

    def _make_state(self, room: RoomState, mode: Mode, health: Health) -> UnitState:
        facts = [room.room, *((person.person, person.posture) for person in room.people)]
        self._began_s = {fact: self._began_s.get(fact, time.monotonic()) for fact in facts}
        if room.room == "private":  # which may date from before a restart
            self._began_s["private"] = min(self._began_s["private"], mode.since_s)
        since, *postures_since = (self._date(self._began_s[fact]) for fact in facts)
        timed: dict[str, Any] = {
            "people": [
                SeenPerson(**dict(p), since=s) for p, s in zip(room.people, postures_since, strict=True)
            ],
            "incidents": [
                OpenIncident(**dict(i), since=self.journal.raised(i.incident)) for i in room.incidents
            ],
        }
        return UnitState(
            **dict(room) | timed,
            since=since,
            privacy=PrivacyState(
                reason=mode.reason,
                until=self._date(mode.until_s) if mode.until_s else None,
                consent=self.privacy.consented if self.privacy.needs_consent else None,
            ),
            sensor=Part.of(health.sensor_note),
            storage=Part.of(health.storage_note),
            update=self.keeper.status,
            dropped_events=health.dropped_events,
            skipped_images=health.skipped_images,
            simulated=self.board.simulated,
            replay=self.board.replay,
            model=self.board.model,
            version=__version__,
        )

    def _date(self, monotonic_s: float) -> datetime:
        return self.outbox.clock.date(self.outbox.clock.elapsed_s(monotonic_s))
