"""Events to deliver, and a disk that can fail."""

import sqlite3
import threading
from datetime import datetime, timezone

from roomscribe.events import Alert, Description, Event
from roomscribe.storage.store import Store

TYPE = "roomscribe.description"
ALERT = "roomscribe.alert"


def event(number=0):
    data = Description(
        sentence="a person waves", motion="wave", confidence=0.9, start_s=number, end_s=number + 1, model="m"
    )
    return Event.stamp(data, "room-12", datetime.now(timezone.utc))


def alert():
    data = Alert(incident="a", kind="fall", status="open", at_s=0, sentence="a person has fallen")
    return Event.stamp(data, "room-12", datetime.now(timezone.utc))


class FlakyStore(Store):
    """The real store, whose writes hang while `answers` is clear and fail while `full` is true."""

    def __init__(self, folder, max_events=100_000):
        super().__init__(folder, "room-12", max_events)
        self.full = False
        self.answers = threading.Event()
        self.answers.set()

    def commit(self, *arguments):
        self.answers.wait()
        if self.full:
            raise sqlite3.OperationalError("database or disk is full")
        return super().commit(*arguments)
