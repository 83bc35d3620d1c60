"""One connection to the broker, from the login to its end.

Each has a fresh paho client, driven by the caller's thread. That avoids three traps: paho's unbounded
queue holds one window at most; what it could not send dies with it, instead of going out beside our own
retry; and an exception in a callback reaches the caller, instead of ending a thread in silence.
"""

from __future__ import annotations

import logging
import select
import socket
import ssl
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, Generic, TypeVar, cast

import paho.mqtt.client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from roomscribe.config import BrokerSettings, read_secret
from roomscribe.errors import InputError

KEEPALIVE_S = 15
LOGIN_TIMEOUT_S = 4.0
ACK_TIMEOUT_S = 30.0
WINDOW = 100  # unacknowledged messages, unless the broker asks for fewer
MAX_PACKET_BYTES = 2**20  # an MQTT 5 broker sends us nothing larger; paho would hold 256 MB

_Tag = TypeVar("_Tag")

log = logging.getLogger(__name__)


class BrokerError(Exception):
    """The connection failed or ended. The message gives the cause."""


class _NoWelcome(BrokerError):
    """The broker is there, but may not speak this version of MQTT."""


class Login:
    """How to reach the broker. Reads the secrets at once, so that a bad file stops the start."""

    def __init__(self, settings: BrokerSettings) -> None:
        self.settings = settings
        self._password = read_secret(settings.password_file)
        self._tls = _tls_context(settings) if settings.tls else None

    def client(self, client_id: str, version: str) -> paho.Client:
        protocol = paho.MQTTv5 if version == "5" else paho.MQTTv311
        client = paho.Client(
            CallbackAPIVersion.VERSION2, client_id, protocol=protocol, reconnect_on_failure=False
        )
        client.max_inflight_messages = WINDOW
        if self.settings.username:
            client.username_pw_set(self.settings.username, self._password)
        if self._tls:
            client.tls_set_context(self._tls)
        return client

    def connect(self, client_id: str, will: tuple[str, str] | None = None) -> Connection[Any]:
        """Prefers MQTT 5: a 3.1.1 broker acknowledges even the messages that its access rules discard."""
        if self.settings.protocol != "auto":
            return Connection(self, client_id, self.settings.protocol, will)
        with suppress(_NoWelcome):
            return Connection(self, client_id, "5", will)
        # It may only have hung for a while. So it gets a second chance, once it is known to answer.
        Connection(self, client_id, "3.1.1", None).leave()
        with suppress(_NoWelcome):
            return Connection(self, client_id, "5", will)
        return Connection(self, client_id, "3.1.1", will)


class Connection(Generic[_Tag]):
    """Publishes at QoS 1. Each message has a tag of the caller's, which comes back with its answer."""

    def __init__(self, login: Login, client_id: str, version: str, will: tuple[str, str] | None) -> None:
        self.version = version
        self.in_flight: dict[int, _Tag] = {}  # by message id
        self._window = WINDOW
        self._answers: list[tuple[int, ReasonCode]] = []
        self._heard_s = time.monotonic()
        self._welcome: ReasonCode | None = None
        self._farewell = ""

        self.client = client = login.client(client_id, version)
        client.on_connect, client.on_disconnect = self._on_connect, self._on_disconnect
        client.on_publish = lambda _client, _data, mid, reason, _more: self._answers.append((mid, reason))
        client.on_log = self._on_log
        if will:
            client.will_set(*will, qos=1, retain=True)
        try:
            self._log_in(login.settings)
        except BaseException:
            self.abandon()
            raise

    def _log_in(self, settings: BrokerSettings) -> None:
        try:
            limit = self._properties(PacketTypes.CONNECT, MaximumPacketSize=MAX_PACKET_BYTES)
            self.client.connect(*settings.address, keepalive=KEEPALIVE_S, properties=limit)
        except ssl.SSLCertVerificationError as error:
            raise BrokerError(f"its certificate is not trusted: {error.verify_message}") from error
        except ssl.SSLError as error:
            raise BrokerError(f"TLS failed: {error.reason or error}") from error
        except OSError as error:
            raise BrokerError(f"cannot connect: {error.strerror or error}") from error

        deadline_s = time.monotonic() + LOGIN_TIMEOUT_S
        while self._welcome is None and time.monotonic() < deadline_s and not self.client.loop(0.2):
            pass
        if self._welcome is None or self._welcome == "Unsupported protocol version":
            hint = "a client certificate" if settings.tls else "mqtts://"
            raise _NoWelcome(
                f"no answer to the login ({self._farewell or 'timed out'}); does it need {hint}?"
            )
        if self._welcome.is_failure:
            raise BrokerError(f"it refused the login: {self._welcome}")
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def _properties(self, packet: int, **values: int) -> Properties | None:
        if self.version != "5":
            return None
        properties = Properties(packet)  # type: ignore[no-untyped-call]
        for name, value in values.items():
            setattr(properties, name, value)
        return properties

    def _on_connect(
        self, _client: object, _data: object, _flags: object, reason: ReasonCode, more: Any
    ) -> None:
        self._welcome = reason
        self._window = min(WINDOW, getattr(more, "ReceiveMaximum", WINDOW))

    def _on_disconnect(
        self, _client: object, _data: object, _flags: object, reason: ReasonCode, _: Any
    ) -> None:
        if not self._farewell:
            self._farewell = "closed by the broker" if reason == "Unspecified error" else str(reason)

    def _on_log(self, _client: object, _data: object, level: int, text: str) -> None:
        if level == paho.MQTT_LOG_ERR and not self._farewell:  # paho tells a socket's error nowhere else
            self._farewell = text

    @property
    def _socket(self) -> socket.socket:
        if (sock := self.client.socket()) is None:
            raise BrokerError(f"connection lost: {self._farewell}")
        return cast(socket.socket, sock)

    @property
    def room(self) -> int:
        """How many more messages may be published now."""
        return self._window - len(self.in_flight)

    def publish(
        self, topic: str, payload: str, tag: _Tag, retain: bool = False, for_s: int | None = None
    ) -> None:
        """An MQTT 5 broker forgets the message after `for_s`."""
        expiry = self._properties(PacketTypes.PUBLISH, MessageExpiryInterval=for_s) if for_s else None
        if not self.in_flight:
            self._heard_s = time.monotonic()
        message = self.client.publish(topic, payload, qos=1, retain=retain, properties=expiry)
        if message.rc:
            raise BrokerError(f"connection lost: {self._farewell or paho.error_string(message.rc)}")
        self.in_flight[message.mid] = tag

    def mention(self, topic: str, payload: str) -> None:
        """Publishes at QoS 0: it has no answer, and nobody sends it again."""
        self.client.publish(topic, payload, qos=0)

    def subscribe(self, topic: str, receive: Callable[[paho.MQTTMessage], None]) -> None:
        """`receive` is called within `exchange`. In MQTT 5 a message keeps its sender's retain flag."""

        def on_answer(
            _client: object, _data: object, _mid: int, reasons: list[ReasonCode], _: object
        ) -> None:
            if reasons[0].is_failure:
                log.error("the broker refused the subscription to %s: %s", topic, reasons[0])

        self.client.on_message = lambda _client, _data, message: receive(message)
        self.client.on_subscribe = on_answer
        if self.version == "5":
            self.client.subscribe(topic, options=SubscribeOptions(qos=1, retainAsPublished=True))
        else:
            self.client.subscribe(topic, qos=1)

    def exchange(self, timeout_s: float, also: Sequence[socket.socket] = ()) -> list[tuple[_Tag, str]]:
        """Waits for the broker, or for one of `also`. Returns (tag, refusal or "") for each answer."""
        sock = self._socket
        if not (isinstance(sock, ssl.SSLSocket) and sock.pending()):
            select.select([sock, *also], [sock] if self.client.want_write() else [], [], timeout_s)
        # If this fails, it closes the socket: the answers so far count, and the next call raises.
        self.client.loop(0)
        # paho also reports a message of QoS 0, as soon as it is written.
        answers, self._answers = [each for each in self._answers if each[0] in self.in_flight], []
        if answers:
            self._heard_s = time.monotonic()
        elif self.in_flight and time.monotonic() - self._heard_s > ACK_TIMEOUT_S:
            raise BrokerError("it has stopped acknowledging messages")
        return [(self.in_flight.pop(mid), str(why) if why.is_failure else "") for mid, why in answers]

    def leave(self) -> None:
        """Ends the connection in good order, which cancels the will."""
        self.client.disconnect()
        self.abandon()

    def abandon(self) -> None:
        """Drops the connection, so that the broker publishes the will."""
        if sock := self.client.socket():
            sock.close()
        # The callbacks point back here. Without them the client is freed at once, and its sockets with it.
        for event in ("connect", "disconnect", "publish", "subscribe", "message", "log"):
            setattr(self.client, f"on_{event}", None)


def _tls_context(settings: BrokerSettings) -> ssl.SSLContext:
    def refuse_passphrase() -> str:  # or OpenSSL would wait for one on the terminal
        raise InputError(f"{settings.key_file or settings.certificate_file}: the key must not be encrypted")

    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
    except OSError as error:
        raise InputError(
            f"{settings.ca_file}: cannot load it as a PEM CA certificate: {error.strerror}"
        ) from error
    if settings.certificate_file:
        try:
            context.load_cert_chain(settings.certificate_file, settings.key_file, refuse_passphrase)
        except OSError as error:
            files = " and ".join(str(file) for file in (settings.certificate_file, settings.key_file) if file)
            raise InputError(
                f"{files}: cannot load a PEM certificate with its key: {error.strerror}"
            ) from error
    return context
