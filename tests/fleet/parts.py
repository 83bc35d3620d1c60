"""Units with the real delivery code and no camera, and what they publish."""

import contextlib
from datetime import datetime, timezone

import pytest

from roomscribe.config import BrokerSettings
from roomscribe.delivery.connection import Login
from roomscribe.delivery.home_assistant import HomeAssistant
from roomscribe.delivery.outbox import Outbox
from roomscribe.delivery.publisher import Publisher
from roomscribe.messages.heartbeat import Heartbeat
from roomscribe.messages.inbox import Inbox
from roomscribe.messages.state import OpenIncident, UnitState
from roomscribe.storage.store import Store


def state(at_s=None, board="b1", run="r1", backlog=0, **changes):
    time = datetime.now(timezone.utc) if at_s is None else datetime.fromtimestamp(at_s, timezone.utc)
    beat = Heartbeat(time=time, board=board, run=run, backlog=backlog)
    fields = {"room": "empty", "since": time, "model": "m-1", "version": "1.0", "heartbeat": beat}
    return UnitState(**fields | changes).model_dump_json()


def incident(key="i-1"):
    now = datetime.now(timezone.utc)
    return OpenIncident(incident=key, kind="fall", status="open", at_s=0, sentence="fallen", since=now)


class Unit(contextlib.ExitStack):
    def __init__(self, folder, name, settings, home_assistant, shown):
        super().__init__()
        self.inbox = Inbox()
        self.outbox = self.enter_context(Outbox(Store(folder, name, 1000)))
        announcer = HomeAssistant(name, folder, home_assistant)
        self.publisher = Publisher(Login(settings), name, self.outbox, self.inbox, announcer)
        self.publisher.show(shown)
        self.enter_context(self.publisher)


@pytest.fixture(name="start_unit")
def start_unit_fixture(broker, tmp_path, monkeypatch):
    monkeypatch.setattr("roomscribe.delivery.publisher.LAST_RETRY_S", 0.2)
    monkeypatch.setattr("roomscribe.delivery.publisher.STALE_AFTER_S", 999)
    with contextlib.ExitStack() as units:

        def start(name="room-12", home_assistant=False, folder=None, url=None, **changes):
            settings = BrokerSettings(url=url or broker.url)
            unit = Unit(tmp_path / (folder or name), name, settings, home_assistant, state(**changes))
            return units.enter_context(unit)

        yield start
