"""Bare paho: the same payloads through the same broker, at QoS 1, with no disk and no pipeline."""

from __future__ import annotations

import contextlib
import queue
import socket
import threading
import time
from collections.abc import Callable, Iterator
from datetime import datetime, timezone

import paho.mqtt.client as paho

from benchmarks.speed import rooms
from roomscribe.events import Event
from tests.mosquitto import Mosquitto, until


def sample_event() -> str:
    return Event.stamp(rooms.descriptions()[0], "room", datetime.now(timezone.utc)).model_dump_json()


@contextlib.contextmanager
def client(
    broker: Mosquitto, topic: str = "nothing", hear: Callable[[paho.MQTTMessage], object] = print
) -> Iterator[paho.Client]:
    connected, subscribed = paho.Client(paho.CallbackAPIVersion.VERSION2), threading.Event()
    connected.on_message = lambda _client, _data, message: hear(message)
    connected.on_subscribe = lambda *_: subscribed.set()
    connected.connect("127.0.0.1", broker.side_port)
    connected.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    connected.subscribe(topic, qos=1)
    connected.loop_start()
    try:
        until(subscribed.is_set)
        yield connected
    finally:
        connected.disconnect()
        connected.loop_stop()


def round_trips_ms(broker: Mosquitto, payload: str, count: int) -> list[float]:
    heard, waits = queue.SimpleQueue(), []
    with client(broker, "bare", heard.put), client(broker) as sender:
        for _ in range(count):
            time.sleep(0.005)
            sent_s = time.monotonic()
            sender.publish("bare", payload, qos=1)
            waits.append(1e3 * (heard.get(timeout=60).timestamp - sent_s))
    return waits


def messages_a_second(broker: Mosquitto, payload: str, count: int) -> float:
    heard = []
    with client(broker, "bare", heard.append), client(broker) as sender:
        began_s = time.monotonic()
        for _ in range(count):
            sender.publish("bare", payload, qos=1)
        until(lambda: len(heard) == count)
    return count / (heard[-1].timestamp - began_s)
