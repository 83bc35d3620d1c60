"""The whole product on one machine: a broker, the real daemon, a simulated resident and a subscriber."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import secrets
import signal
import socket
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from paho.mqtt.client import MQTTMessage

from roomscribe.bundle import Bundle
from roomscribe.config import Address, Settings, load_settings
from roomscribe.daemon import Daemon
from roomscribe.delivery.connection import BrokerError, Connection, Login
from roomscribe.delivery.publisher import EVENT_TOPICS, RETAINED_TOPICS, topic
from roomscribe.errors import InputError
from roomscribe.events import Event
from roomscribe.sources.opening import Source, open_source
from roomscribe.sources.simulated import simulated_resident
from roomscribe.sources.staged_fall import with_a_fall
from roomscribe.tools.describe import readable

FAREWELL_S = 2.0
ALERT_HINT = "send a test alert from the page, or let the resident fall with --fall"
FALL_HINT = "the resident will soon fall, and stay down for a minute; answer the alert on the page"


def demo(flags: Mapping[str, object], fall: bool = False) -> None:
    """Runs until Ctrl-C, and leaves nothing on the disk or at the broker. `flags` are settings by key."""
    if fall and "source" in flags:
        raise InputError("--fall makes the simulated resident fall, so it does not go with --source")
    given = load_settings(None, flags)
    bundle = Bundle.read(given.bundle)
    if "source" in flags:
        source, about = open_source(given.source), f"replaying {given.source}"
    else:
        day = simulated_resident(bundle)
        source = Source("simulated resident", with_a_fall(day) if fall else day, simulated=True)
        about = "the resident is SIMULATED, with movements drawn from the models; the recognition is real"

    with contextlib.ExitStack() as parts:
        chosen: dict[str, object] = {
            "unit": f"demo-{secrets.token_hex(2)}",  # on a shared broker, never another unit's name
            "state_dir": parts.enter_context(tempfile.TemporaryDirectory(prefix="roomscribe-demo-")),
        }
        if "http.listen" not in flags:
            chosen["http.listen"] = _free(given.http.listen)
        if "broker.url" not in flags:
            address = parts.enter_context(embedded_broker())
            chosen |= {"unit": "demo", "broker.url": f"mqtt://{address}", "broker.protocol": "3.1.1"}
        settings = load_settings(None, {**chosen, **flags})
        subscriber = _Subscriber(settings)
        parts.callback(subscriber.close)
        daemon = parts.enter_context(Daemon(settings, bundle, source))
        daemon.stop_on_signals()
        signal.signal(signal.SIGHUP, lambda *_: daemon.stop())  # its terminal was closed
        print(
            f"Roomscribe demo: {about}.",
            f"Status page: {daemon.url}",
            f"Broker:      {settings.broker.url}, topic {topic(settings.unit, 'descriptions')}",
            f"Alerts:      {FALL_HINT if fall else ALERT_HINT}",
            "Sentences follow as a subscriber receives them. Ctrl-C stops.\n",
            sep="\n",
            flush=True,
        )
        subscriber.start(on_failure=daemon.stop)
        daemon.run()
    if subscriber.failure:
        raise subscriber.failure


def _free(wish: Address) -> Address:
    """`wish`, or another port if that one is taken."""
    try:
        probe = socket.create_server(wish)
    except OSError:
        probe = socket.create_server((wish.host, 0))
    with probe:
        return Address(*probe.getsockname())


@contextlib.contextmanager
def embedded_broker() -> Iterator[Address]:
    """Never on port 1883, where a real unit on this machine would hand it real events."""
    try:
        from amqtt.broker import Broker  # type: ignore[import-untyped]
    except ImportError:
        raise InputError(
            "the demo's broker is not installed: run `pip install 'roomscribe[demo]'`, or give --broker URL"
        ) from None
    for name in ("amqtt", "transitions"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    address = _free(Address("127.0.0.1", 0))
    config = {
        "listeners": {"default": {"type": "tcp", "bind": str(address)}},
        "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
    }
    started, stopped = threading.Event(), threading.Event()

    async def serve() -> None:
        broker = Broker(config)
        await broker.start()
        started.set()
        while not stopped.is_set():
            await asyncio.sleep(0.2)
        await broker.shutdown()

    thread = threading.Thread(target=lambda: asyncio.run(serve()), name="broker", daemon=True)
    thread.start()
    try:
        while thread.is_alive() and not started.wait(0.1):
            pass
        yield address
    finally:
        stopped.set()
        thread.join(FAREWELL_S)


class _Subscriber:
    """An ordinary MQTT client, which prints sentences. It has subscribed by the time it is made."""

    def __init__(self, settings: Settings) -> None:
        self.failure: Exception | None = None
        self._unit, self._url = settings.unit, settings.broker.url
        self._thread: threading.Thread | None = None
        self._on_failure: Callable[[], None] = lambda: None
        self._closing = threading.Event()
        self._inbox: list[MQTTMessage] = []
        try:
            self._connection: Connection[Any] = Login(settings.broker).connect(f"roomscribe-{self._unit}-sub")
            client, granted = self._connection.client, []
            client.on_message = lambda _client, _data, message: self._inbox.append(message)
            client.on_subscribe = lambda *answer: granted.append(answer)
            client.subscribe([(topic(self._unit, name), 1) for name in EVENT_TOPICS])
            self._exchange_until(lambda: bool(granted))
        except BrokerError as error:
            raise InputError(f"broker {self._url}: {error}") from error

    def start(self, on_failure: Callable[[], None]) -> None:
        self._on_failure = on_failure
        self._thread = threading.Thread(target=self._listen, name="subscriber", daemon=True)
        self._thread.start()

    def _listen(self) -> None:
        try:
            while not self._closing.is_set():
                self._exchange()
            # The broker answers these after it has passed on the daemon's last sentence.
            for name in RETAINED_TOPICS:
                self._connection.publish(topic(self._unit, name), "", name, retain=True)
            self._exchange_until(lambda: not self._connection.in_flight)
        except (BrokerError, ValueError) as error:
            self._fail(InputError(f"broker {self._url}: {error}"))

    def close(self) -> None:
        """Also removes the unit's retained topics."""
        self._closing.set()
        if self._thread:
            self._thread.join(2 * FAREWELL_S)
        self._connection.leave()

    def _exchange_until(self, done: Callable[[], bool]) -> None:
        deadline_s = time.monotonic() + FAREWELL_S
        while not done() and time.monotonic() < deadline_s:
            self._exchange()

    def _exchange(self) -> None:
        self._connection.exchange(0.2)
        while self._inbox:
            event = Event.model_validate_json(self._inbox.pop(0).payload)
            try:
                print(readable(event.data), flush=True)
            except OSError as error:  # a closed pipe ends the demo, but the broker is still tidied
                self._fail(error)

    def _fail(self, error: Exception) -> None:
        self.failure = error
        self._on_failure()
