"""The summaries through kills, each of which leaves the last counts unsaved."""

import json

from roomscribe.bundle import Bundle
from roomscribe.care.memory import CareState
from roomscribe.care.wording import Wording
from roomscribe.config import load_settings
from roomscribe.delivery.outbox import Outbox
from roomscribe.events import RoomState
from roomscribe.running.journal import Journal
from roomscribe.storage.store import Store
from roomscribe.web.board import Board
from tests.delivery.parts import event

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
