"""The queue between the frame loop and the broker. Only its own thread waits for the disk."""

from __future__ import annotations

import itertools
import logging
import math
import threading
import time
from collections import Counter, OrderedDict
from collections.abc import Callable, Collection, Container, Iterator, Mapping
from dataclasses import dataclass

from roomscribe.events import Alert, Event
from roomscribe.storage.schema import CLOCK, TYPES, Note, Parcel
from roomscribe.storage.store import Store
from roomscribe.system.worker import Worker

MAX_HELD_EVENTS = 10_000  # in memory, while the disk fails; alerts may pass it
READ_AHEAD_EVENTS = 1000  # per priority
LATE_AFTER_S = 10.0
STALLED_AFTER_S = 5.0
RETRY_S, IDLE_S = 1.0, 5.0  # between looks at the disk, while it fails and while it works

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class OutboxStatus:
    stored: Mapping[str, int]  # by type: on disk, and not yet acknowledged
    held: int  # in memory only, and not yet acknowledged
    dropped: int  # since the state folder was made
    fault: str  # empty when the disk works
    damage: str  # empty unless a damaged database lies in the state folder


class Outbox:
    """Thread-safe. An event is offered once it is on disk or, while the disk fails, from memory.

    It takes over the store, and works while it is entered as a context.
    """

    def __init__(self, store: Store) -> None:
        self.on_due: Callable[[], None] = lambda: None  # called, in any thread, when `due` has news
        self._store = store
        self.clock = store.clock()
        self._seqs = itertools.count(store.last_seq + 1)
        self._read_up_to = [0] * len(TYPES)  # seq, by priority

        self._lock = threading.Lock()
        self._held: OrderedDict[int, Parcel] = OrderedDict()  # not on disk yet
        self._notes: dict[tuple[str, str], Note] = {}  # not on disk yet
        self._spared: Collection[str] = ()
        self._saving: Container[int] = ()  # those of `_held` that are being written
        self._front: dict[int, Parcel] = {}  # the head of the queue on disk, in the order of sending
        self._delivered: dict[int, str] = {}  # acknowledged, which the disk does not know yet: type by seq
        self._lost = 0  # dropped from `_held`, and not yet counted on disk
        self._stored, self._dropped = Counter(store.counts), store.dropped
        self._fault = self._damage = ""
        self._busy_since_s: float | None = None

        self._has_written = False  # the first write also shows whether the disk works
        self._has_dropped = False
        self._worker = Worker("outbox", self._step, IDLE_S)
        self._look_for_damage()

    def __enter__(self) -> Outbox:
        self._worker.wake()
        self._worker.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._worker.stop(STALLED_AFTER_S):
            self._store.close()
        if held := self.status.held:
            log.error("%d events were neither stored nor delivered, and are lost", held)

    def notes(self, kind: str) -> list[str]:
        """Read them before entering the context."""
        return self._store.notes(kind)

    def history(self, limit: int, from_s: float = 0.0) -> Iterator[tuple[float, Event]]:
        """The last events with their elapsed times, oldest first. Read them before entering the context."""
        for parcel in self._store.history(limit, from_s):
            try:
                yield parcel.made_s, Event.model_validate_json(parcel.body)
            except ValueError:
                log.warning("%s: skipped an unreadable event in the history", self._store.path)

    def put(self, *events: Event, notes: Collection[Note] = (), spared: Collection[str] = ()) -> None:
        """The alerts and the notes reach the disk in one transaction. `spared` are the open incidents."""
        with self._lock:
            for event in events:
                seq, priority = next(self._seqs), TYPES.index(event.type)
                incident = event.data.incident if isinstance(event.data, Alert) else ""
                body = event.model_dump_json()
                self._held[seq] = Parcel(seq, priority, self.clock.now_s(), body, incident)
                if len(self._held) > MAX_HELD_EVENTS:
                    self._drop_one_held()
            self._notes |= {(note.kind, note.name): note for note in notes}
            self._spared = tuple(spared)
        self._worker.wake()
        if self._trouble():
            self.on_due()

    def _drop_one_held(self) -> None:
        droppable = (seq for seq, p in self._held.items() if not p.priority and seq not in self._saving)
        if (oldest := next(droppable, None)) is None:
            return
        del self._held[oldest]
        if self._delivered.pop(oldest, None) is None:
            self._lost += 1

    def due(self, limit: int, in_flight: Container[int], paused: Container[int] = ()) -> list[Parcel]:
        """The next events to publish, but for those of the `paused` priorities."""
        with self._lock:
            parcels: Collection[Parcel] = self._front.values()
            if self._trouble():
                parcels = sorted([*parcels, *self._held.values()], key=_order)
            unsent = (p for p in parcels if p.seq not in in_flight and p.seq not in self._delivered)
            return list(itertools.islice((p for p in unsent if p.priority not in paused), limit))

    def is_late(self, parcel: Parcel) -> bool:
        """Whether it has waited long, or through a restart, which may have taken any time."""
        return parcel.made_s < self.clock.started_s or self.clock.now_s() - parcel.made_s > LATE_AFTER_S

    def acknowledge(self, parcel: Parcel) -> None:
        with self._lock:
            if self._front.pop(parcel.seq, None):
                self._stored[parcel.type] -= 1
            self._delivered[parcel.seq] = parcel.type
            if self._is_worth_a_write(self._delivered):
                self._worker.wake()

    @staticmethod
    def _is_worth_a_write(delivered: Mapping[int, str]) -> bool:
        """A lone description waits for the next write, which halves them. A kill then sends it again."""
        return len(delivered) > 1 or TYPES[-1] in delivered.values()

    @property
    def status(self) -> OutboxStatus:
        with self._lock:
            stored = {kind: self._stored[kind] for kind in TYPES}
            held = len(self._held.keys() - self._delivered.keys()) if self._held else 0
            return OutboxStatus(stored, held, self._dropped + self._lost, self._trouble(), self._damage)

    @property
    def is_empty(self) -> bool:
        status = self.status
        return not (status.held or any(status.stored.values()))

    def _trouble(self) -> str:
        since_s = self._busy_since_s
        stalled = since_s is not None and time.monotonic() - since_s > STALLED_AFTER_S
        return self._fault or ("the disk does not answer" if stalled else "")

    def _step(self) -> None:
        self._busy_since_s = time.monotonic()
        # Reading goes on when writing fails, so that a backlog also leaves a full disk.
        faults = [self._attempt(step) for step in (self._save, self._read_ahead)]
        self._report(faults[0] or faults[1])
        if self._front or self._held:
            self.on_due()
        if not any(faults) and (fault := self._attempt(self._sweep)):
            log.error("%s: cannot remove expired history yet: %s", self._store.path, fault)
        self._attempt(self._look_for_damage)
        self._settle()  # any step may have mended the store
        self._busy_since_s = None

    def _look_for_damage(self) -> None:
        names = ", ".join(map(str, self._store.set_aside))
        damage = names and (
            f"a damaged outbox was set aside as {names}; what could be read of it was kept, but some events "
            "may be lost. Remove it to clear this"
        )
        if damage and damage != self._damage:
            log.error("%s", damage)
        self._damage = damage

    @staticmethod
    def _attempt(step: Callable[[], None]) -> str:
        try:
            step()
        except Exception as error:  # whatever it is, this thread must live to tell
            return str(error) or repr(error)
        return ""

    def _report(self, fault: str) -> None:
        if fault and fault != self._fault:
            log.error("%s: cannot store events: %s; holding them in memory", self._store.path, fault)
        elif self._fault and not fault:
            log.info("%s: events are stored again", self._store.path)
        self._fault, self._worker.every_s = fault, RETRY_S if fault else IDLE_S

    def _save(self) -> None:
        with self._lock:
            new, delivered, lost = list(self._held.values()), list(self._delivered), self._lost
            # Half at most, so that a write that hangs leaves room for the newest events.
            new = [p for place, p in enumerate(new) if p.priority or 2 * place < MAX_HELD_EVENTS]
            notes = dict(self._notes)
            self._saving = saving = {parcel.seq for parcel in new}
            delivered = [seq for seq in delivered if seq in saving or seq not in self._held]
            is_due = new or notes or lost or self._is_worth_a_write(self._delivered)
        is_first_or_last = self._worker.stopping or not self._has_written
        if not (is_due or is_first_or_last or self._fault):
            return
        written = list(notes.values())
        if notes or is_first_or_last:  # an event alone is spared the page that this costs
            written.append(Note(CLOCK, "", self.clock.reading().model_dump_json(), None))
        dropped = self._store.commit(new, delivered, lost, written)
        self._has_written = True
        with self._lock:
            self._notes = {key: note for key, note in self._notes.items() if note is not notes.get(key)}
        if (dropped or lost) and not self._has_dropped:
            self._has_dropped = True
            log.error("the outbox is full: dropping the oldest descriptions, and counting them in the state")
        self._settle(saving, delivered, dropped, lost)

    def _settle(
        self,
        saved: Collection[int] = (),
        deleted: Collection[int] = (),
        dropped: Collection[int] = (),
        lost: int = 0,
    ) -> None:
        """Brings memory in line with the disk."""
        with self._lock:
            self._saving = ()
            for seq in saved:
                del self._held[seq]
            for seq in deleted:
                self._delivered.pop(seq, None)
            for seq in dropped:
                self._front.pop(seq, None)
            self._lost -= lost
            self._dropped = self._store.dropped
            undeleted = Counter(kind for seq, kind in self._delivered.items() if seq not in self._held)
            self._stored = self._store.counts - undeleted
            if saved and self._held:
                self._worker.wake()

    def _sweep(self) -> None:
        self._store.sweep(self.clock.now_s(), self._spared)

    def _read_ahead(self) -> None:
        for priority, seq in enumerate(self._read_up_to):
            with self._lock:
                room = READ_AHEAD_EVENTS - sum(p.priority == priority for p in self._front.values())
                settled_seq = min(self._store.last_seq, next(iter(self._held), math.inf) - 1)
            if seq >= self._store.last_seq or 2 * room < READ_AHEAD_EVENTS:
                continue
            parcels = self._store.waiting(priority, seq, room)
            if parcels:
                seq = parcels[-1].seq
                with self._lock:
                    front = [*self._front.values(), *(p for p in parcels if p.seq not in self._delivered)]
                    self._front = {p.seq: p for p in sorted(front, key=_order)}
            self._read_up_to[priority] = seq if len(parcels) == room else max(seq, int(settled_seq))


def _order(parcel: Parcel) -> tuple[int, int]:
    return -parcel.priority, parcel.seq
