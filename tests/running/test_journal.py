"""When the summaries' counts are written, and what a kill leaves of them."""

import json
from types import SimpleNamespace

from roomscribe.bundle import Bundle
from roomscribe.care.memory import CareState
from roomscribe.care.wording import Wording
from roomscribe.config import load_settings
from roomscribe.delivery.outbox import Outbox
from roomscribe.events import RoomState
from roomscribe.running.journal import Journal
from roomscribe.storage.store import Store
from roomscribe.system import clock
from roomscribe.web.board import Board
from tests.delivery.parts import event
from tests.mosquitto import until

DRINK = event().data.model_copy(update={"motion": "drink"})


def test_every_stored_description_is_counted_once_after_a_kill(tmp_path):
    settings, wording = load_settings(None, {"unit": "room-12"}), Wording.of(Bundle.read(), "en")
    stored = 0
    for drinks in (3, 0, 1, 4, 0):
        outbox = Outbox(Store(tmp_path, "room-12", 100))
        journal = Journal(settings, outbox, Board("room-12", "m"), wording)
        with outbox:  # the journal is never flushed, as in a kill
            journal.write([], RoomState(room="watching"), CareState())
            shifts = json.loads(journal.handover).values()
            assert sum(shift["drinks"] for shift in shifts if shift) == stored
            for _ in range(drinks):
                journal.write([DRINK], RoomState(room="watching"), CareState())
            stored += drinks


def test_a_busy_room_writes_its_counts_and_clock_once_in_five_minutes(tmp_path, monkeypatch):
    now = SimpleNamespace(monotonic=lambda: now.passed_s, time=lambda: 1.8e9 + now.passed_s, passed_s=1.0)
    monkeypatch.setattr(clock, "time", now)
    store, noted_s = Store(tmp_path, "room-12", 100), set()
    commit = store.commit

    def noting_commit(new, delivered, lost, notes):
        noted_s.update([now.passed_s] if notes else [])
        return commit(new, delivered, lost, notes)

    store.commit, outbox = noting_commit, Outbox(store)
    settings, wording = load_settings(None, {"unit": "room-12"}), Wording.of(Bundle.read(), "en")
    journal = Journal(settings, outbox, Board("room-12", "m"), wording)
    with outbox:
        for now.passed_s in range(1, 700, 20):
            journal.write([DRINK], RoomState(room="watching"), CareState())
            until(lambda: not outbox.status.held)
        assert noted_s == {1, 301, 601}
