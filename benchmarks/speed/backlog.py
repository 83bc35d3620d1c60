"""Draining the events of 72 hours without a broker, with an alert raised meanwhile."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator
from datetime import datetime

from benchmarks.results import Row
from benchmarks.speed.bench import BUSY_HISTORY, PATIENCE_S, UNIT, Bench
from benchmarks.speed.mqtt import client, messages_a_second, sample_event
from tests.mosquitto import until


def rows(bench: Bench) -> Iterator[Row]:
    with bench.broker() as broker:
        peer = "bare paho", messages_a_second(broker, sample_event(), BUSY_HISTORY)
    for count in (BUSY_HISTORY, 10 * BUSY_HISTORY):
        yield from _drain(bench, count, peer)


def _drain(bench: Bench, count: int, peer: tuple[str, float]) -> Iterator[Row]:
    """A recording plays meanwhile. The alert is asked for over MQTT when a tenth has arrived."""
    heard, state = [], bench.full_state(count)
    with (
        bench.broker() as broker,
        client(broker, f"roomscribe/{UNIT}/+", heard.append),
        client(broker) as staff,
        bench.unit(broker, "--source", bench.recording(6), state=state) as unit,
    ):
        until(lambda: len(heard) > count / 10, PATIENCE_S)
        staff.publish(f"roomscribe/{UNIT}/command", json.dumps({"command": "test_alert"}), qos=1)
        until(lambda: len(heard) > count, PATIENCE_S)
        until(lambda: not unit.stored and _on("descriptions", heard)[count - 1 :], PATIENCE_S)
        peak_mb = unit.peak_mb

    events, alert = _on("descriptions", heard), _on("alerts", heard)[0]
    assert len({json.loads(event.payload)["id"] for event in events}) >= count
    rate = count / (events[count - 1].timestamp - events[0].timestamp)
    yield Row(f"Draining {count:,} events ({peak_mb:.0f} MB)", rate, "events/s", peer, at_least=1000)
    made = datetime.fromisoformat(json.loads(alert.payload)["time"].replace("Z", "+00:00"))
    raised_s = made.timestamp() - time.time() + time.monotonic()  # paho stamps arrivals with that clock
    waiting = [event for event in events[:count] if event.timestamp > raised_s]
    place = 1 + sum(event.timestamp < alert.timestamp for event in waiting)
    measure = f"A live alert meanwhile, to the subscriber (place {place} among {len(waiting):,} to come)"
    yield Row(measure, 1e3 * (alert.timestamp - raised_s), "ms", at_most=50)


def _on(name: str, messages: list) -> list:
    return [message for message in messages[:] if message.topic.endswith(f"/{name}")]
