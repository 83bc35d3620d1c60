"""`roomscribe erase`: all that a unit and its broker's retained topics hold about a resident."""

from __future__ import annotations

import contextlib
import time

from roomscribe.config import Settings
from roomscribe.delivery.connection import BrokerError, Login
from roomscribe.delivery.home_assistant import HomeAssistant
from roomscribe.delivery.publisher import RETAINED_TOPICS, topic
from roomscribe.errors import InputError
from roomscribe.privacy.consent import ConsentFile
from roomscribe.storage.store import FolderInUse, Store

BROKER_TIMEOUT_S = 10.0


def erase(settings: Settings, keep_consent: bool) -> None:
    """Holds the state folder throughout, so that no daemon can publish anew in between."""
    folder, unit, login = settings.state_folder, settings.unit, Login(settings.broker)
    if not folder.is_dir():
        raise InputError(
            f"{folder}: no such state folder, so nothing was erased; "
            "give the --config, or the --unit and --state-dir, that the daemon runs with"
        )
    try:
        store = Store(folder, unit, settings.outbox.max_events)
    except FolderInUse:
        raise InputError(
            f"{folder}: the daemon is running, so nothing was erased; "
            "stop it (sudo systemctl stop roomscribe), run this command again, then start it"
        ) from None
    with contextlib.closing(store):
        undelivered = store.counts.total()
        store.erase()
        print(f"Erased the history, the summaries, any open incident and {undelivered} undelivered events.")
        if not keep_consent:
            ConsentFile(folder, unit).withdraw()
            print("A live camera stays off until consent is recorded again.")
        assistant = HomeAssistant(unit, folder, settings.broker.home_assistant)
        blanks = [(topic(unit, name), "") for name in RETAINED_TOPICS]
        try:
            _clear_retained(login, unit, blanks + [(assistant.topic, each) for each in assistant.removal()])
        except BrokerError as error:
            raise InputError(
                f"broker {settings.broker.url}: {error}; the retained topics are NOT erased: "
                "run this command again when the broker can be reached"
            ) from error
    print(f"Erased the retained topics under {topic(unit, '')} at {settings.broker.url}.")


def _clear_retained(login: Login, unit: str, blanks: list[tuple[str, str]]) -> None:
    connection = login.connect(f"roomscribe-{unit}")
    try:
        for name, payload in blanks:
            connection.publish(name, payload, name, retain=True)
        deadline_s = time.monotonic() + BROKER_TIMEOUT_S
        while connection.in_flight:
            for name, refusal in connection.exchange(0.2):
                if refusal:
                    raise BrokerError(f"it refused to clear {name}: {refusal}")
            if time.monotonic() > deadline_s:
                raise BrokerError("it does not answer")
    finally:
        connection.leave()
