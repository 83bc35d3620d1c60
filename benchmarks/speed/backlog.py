"""Draining the events of 72 hours without a broker, with an alert raised meanwhile."""

from __future__ import annotations

import json
from collections.abc import Iterator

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

    events, (command,), (alert, *_) = (_on(name, heard) for name in ("descriptions", "command", "alerts"))
    assert len({json.loads(event.payload)["id"] for event in events}) >= count
    rate = count / (events[count - 1].timestamp - events[0].timestamp)
    yield Row(f"Draining {count:,} events ({peak_mb:.0f} MB)", rate, "events/s", peer, at_least=1000)
    waiting = [event for event in events[:count] if event.timestamp > command.timestamp]
    ahead = sum(event.timestamp < alert.timestamp for event in waiting)
    wait_ms = 1e3 * (alert.timestamp - command.timestamp)
    measure = (
        f"A live alert's place among the {len(waiting):,} still to come ({wait_ms:.0f} ms from its command)"
    )
    yield Row(measure, ahead + 1, "", at_most=1000)


def _on(name: str, messages: list) -> list:
    return [message for message in messages[:] if message.topic.endswith(f"/{name}")]
