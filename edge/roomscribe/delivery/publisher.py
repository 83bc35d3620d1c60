"""Keeps the broker up to date, in a thread of its own: events, retained topics, and commands' results."""

from __future__ import annotations

import contextlib
import json
import logging
import random
import socket
import threading
import time
from collections import deque
from typing import TYPE_CHECKING

from paho.mqtt.client import MQTTMessage

from roomscribe.delivery.connection import BrokerError, Connection, Login
from roomscribe.delivery.outbox import Outbox
from roomscribe.messages.commands import Result
from roomscribe.messages.inbox import MAX_WAITING, MQTT, Inbox
from roomscribe.storage.schema import Parcel

if TYPE_CHECKING:
    from roomscribe.delivery.home_assistant import HomeAssistant

RETAINED_TOPICS = ("state", "summary", "availability")
EVENT_TOPICS = ("descriptions", "alerts")  # by priority
FIRST_RETRY_S, LAST_RETRY_S = 0.25, 5.0
STATE_EVERY_S = 0.25  # at most; changes in between are merged
STALE_AFTER_S = 10.0  # without a call of `show`
IDLE_S = 2.0  # between looks at the timers
# A broker that lost power with the unit knows of no will, and would bring `online` back from its disk.
ONLINE_FOR_S, RENEW_ONLINE_S = 90, 30.0
FAREWELL_S = 2.0  # for the last events, and again for `offline`

log = logging.getLogger(__name__)


def topic(unit: str, name: str) -> str:
    return f"roomscribe/{unit}/{name}"


class Publisher:
    """Connects, and connects again, for as long as it is entered as a context."""

    def __init__(
        self, login: Login, unit: str, outbox: Outbox, inbox: Inbox, assistant: HomeAssistant | None = None
    ) -> None:
        self.fault = "not connected yet"  # empty while the broker takes what we send
        self._login, self._unit, self._outbox = login, unit, outbox
        self._inbox, self._assistant = inbox, assistant
        self._results: deque[Result] = deque(maxlen=MAX_WAITING)
        self._state = self._summary = ""
        self._shown_s = float("-inf")
        self._stop = threading.Event()
        self._bell, self._bell_push = socket.socketpair()  # wakes the thread from its wait for the broker
        self._bell.setblocking(False)
        self._bell_push.setblocking(False)
        self._thread = threading.Thread(target=self._run, name="mqtt", daemon=True)
        outbox.on_due = self._ring

    def __enter__(self) -> Publisher:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._ring()
        self._thread.join(2 * FAREWELL_S + 1)
        self._bell_push.close()
        self._bell.close()

    def show(self, state: str, summary: str = "") -> None:
        """Sets the retained topics. Also the heartbeat: when the calls cease, the unit goes `offline`."""
        was_stale = time.monotonic() - self._shown_s >= STALE_AFTER_S
        changed = (state, summary) != (self._state, self._summary)
        self._state, self._summary, self._shown_s = state, summary, time.monotonic()
        if changed or was_stale:
            self._ring()

    def _receive(self, message: MQTTMessage) -> None:
        if message.payload:  # an empty one only clears a retained command
            answer = self._inbox.post(bytes(message.payload), MQTT, message.retain)
            answer.add_done_callback(lambda done: self._answer(done.result()))

    def _answer(self, result: Result) -> None:
        self._results.append(result)
        self._ring()

    def _ring(self) -> None:
        with contextlib.suppress(OSError):  # already ringing, or closed
            self._bell_push.send(b"!")

    def _run(self) -> None:
        will = (topic(self._unit, "availability"), "offline")
        retry_s = FIRST_RETRY_S
        while True:
            began_s = time.monotonic()
            try:
                connection = self._login.connect(f"roomscribe-{self._unit}", will)
                try:
                    self._serve(connection)
                finally:
                    connection.abandon()
            except BrokerError as error:
                self._report(str(error))
            except Exception as error:  # whatever it is, this thread must live to try again
                self._report(f"internal error: {error!r}")
            if time.monotonic() - began_s > 4 * LAST_RETRY_S:
                retry_s = FIRST_RETRY_S
            if self._stop.wait(retry_s * random.uniform(0.5, 1)):  # spread out a whole home's units
                return
            retry_s = min(2 * retry_s, LAST_RETRY_S)

    def _report(self, fault: str) -> None:
        if fault and fault != self.fault:
            log.warning("broker %s: %s; events wait in the outbox", self._login.settings.url, fault)
        self.fault = fault

    def _serve(self, connection: Connection[Parcel | str]) -> None:
        log.info("broker %s: connected, MQTT %s", self._login.settings.url, connection.version)
        connection.subscribe(topic(self._unit, "command"), self._receive)  # so before `online`
        session = _Session(connection, self._unit, self._outbox, self._assistant)
        while not self._stop.is_set():
            self._step(session, online=time.monotonic() - self._shown_s < STALE_AFTER_S)

        deadline_s = time.monotonic() + FAREWELL_S
        while not (self._outbox.is_empty or session.fault) and time.monotonic() < deadline_s:
            self._step(session, online=True)
        while time.monotonic() < deadline_s + FAREWELL_S and not session.fault:
            session.retain(self._state, self._summary, online=False)
            if session.has_signed_off(self._state):
                connection.leave()
                return
            session.listen()

    def _step(self, session: _Session, online: bool) -> None:
        session.retain(self._state, self._summary, online)
        session.send_events()
        session.send_results(self._results)
        session.announce()
        session.listen(self._bell)
        self._report(session.fault)
        with contextlib.suppress(BlockingIOError):
            self._bell.recv(4096)


class _Session:
    """What was sent on one connection. An event is tagged with its parcel, a retained topic with its name."""

    def __init__(
        self, connection: Connection[Parcel | str], unit: str, outbox: Outbox, assistant: HomeAssistant | None
    ) -> None:
        self._connection, self._unit, self._outbox = connection, unit, outbox
        self._retained: dict[str, str] = {}  # these three by topic name
        self._resume_s: dict[str, float] = {}
        self._refusals: dict[str, str] = {}
        self._state_taken = False
        self._online_s = float("-inf")  # when it was last said
        self._assistant = assistant
        self._announcement = deque(assistant.announcement() if assistant else ())

    @property
    def fault(self) -> str:
        return next(iter(self._refusals.values()), "")

    def has_signed_off(self, state: str) -> bool:
        wanted = {"state": state, "availability": "offline"}
        return not self._connection.in_flight and all(
            self._retained.get(k, "") == v for k, v in wanted.items()
        )

    def retain(self, state: str, summary: str, online: bool) -> None:
        if self._retain("state", state):
            self._resume_s["state"] = time.monotonic() + STATE_EVERY_S
        self._retain("summary", summary)
        # `online` must never vouch for a state that an earlier run left behind.
        if not online or "state" in self._refusals:
            self._retain("availability", "offline")
        elif self._state_taken:
            if self._connection.version == "5" and time.monotonic() - self._online_s > RENEW_ONLINE_S:
                self._retained.pop("availability", None)
            if self._retain("availability", "online", ONLINE_FOR_S):
                self._online_s = time.monotonic()

    def _retain(self, name: str, payload: str, for_s: int | None = None) -> bool:
        if payload == self._retained.get(name, "") or self._is_paused(name) or not self._connection.room:
            return False
        self._connection.publish(topic(self._unit, name), payload, name, retain=True, for_s=for_s)
        self._retained[name] = payload
        return True

    def _is_paused(self, name: str) -> bool:
        return time.monotonic() < self._resume_s.get(name, 0)

    def send_events(self) -> None:
        in_flight = {tag.seq for tag in self._connection.in_flight.values() if isinstance(tag, Parcel)}
        paused = {priority for priority, name in enumerate(EVENT_TOPICS) if self._is_paused(name)}
        for parcel in self._outbox.due(self._connection.room, in_flight, paused):
            late = self._outbox.is_late(parcel)
            payload = f'{parcel.body.removesuffix("}")},"late":{json.dumps(late)}}}'
            self._connection.publish(topic(self._unit, EVENT_TOPICS[parcel.priority]), payload, parcel)
            if self._assistant and (live := self._assistant.live_topic(parcel, late)):
                self._connection.mention(live, payload)

    def send_results(self, results: deque[Result]) -> None:
        while results and self._connection.room:
            self._connection.publish(
                topic(self._unit, "result"), results.popleft().model_dump_json(), "result"
            )

    def announce(self) -> None:
        """To Home Assistant, one message at a time."""
        ready = self._connection.room and "discovery" not in self._connection.in_flight.values()
        if self._assistant and self._announcement and ready:
            payload = self._announcement.popleft()
            self._connection.publish(self._assistant.topic, payload, "discovery", retain=True)

    def listen(self, *also: socket.socket) -> None:
        is_idle = also and not self._refusals and not self._is_paused("state")
        for tag, refusal in self._connection.exchange(IDLE_S if is_idle else STATE_EVERY_S, also):
            name = tag if isinstance(tag, str) else EVENT_TOPICS[tag.priority]
            if name == "discovery" and self._assistant:
                self._assistant.settle(refusal, last=not self._announcement)
            elif refusal and name == "result":  # it is not sent again, so this is no lasting fault
                log.warning("the broker refused a message on %s: %s", topic(self._unit, name), refusal)
            elif refusal:
                self._refusals[name] = f"it refused a message on {topic(self._unit, name)}: {refusal}"
                self._resume_s[name] = time.monotonic() + LAST_RETRY_S
                self._retained.pop(name, None)
            else:
                self._refusals.pop(name, None)
                self._state_taken |= name == "state"
                if isinstance(tag, Parcel):
                    self._outbox.acknowledge(tag)
