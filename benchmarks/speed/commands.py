"""The appliance's other commands, each as a process: on a small input, and on ten times the usual one."""

from __future__ import annotations

import subprocess
import time
from collections.abc import Iterator

from benchmarks.results import Row
from benchmarks.speed.bench import BUSY_HISTORY, Bench, Unit, timed
from benchmarks.speed.mqtt import client, sample_event
from roomscribe.bundle import STARTER
from tests.appliance import COMMAND
from tests.mosquitto import Mosquitto, until

HOME_UNITS = 60
WATCHED = 10_000  # events


def rows(bench: Bench) -> Iterator[Row]:
    began_s = time.monotonic()
    demo = Unit(bench.path(".log"), ["demo", "--http", "127.0.0.1:0"])
    try:
        demo.said("a person")
        yield Row(f"`demo`, to its first sentence ({demo.peak_mb:.0f} MB)", time.monotonic() - began_s, "s")
    finally:
        demo.stop()

    with bench.broker() as broker:
        yield from _on_a_unit(bench, broker)
        yield from _fleet(bench, broker)
        yield _watch(bench, broker)


def _on_a_unit(bench: Bench, broker: Mosquitto) -> Iterator[Row]:
    config = "--config", bench.settings(broker)
    yield timed("roomscribe", "consent", "--by", "a form", *config).row("`consent --by`")
    for action in (["install", "--unsigned", STARTER], ["list"]):
        yield timed("roomscribe", "model", *config, *action).row(f"`model {action[0]}`")
    for events in (BUSY_HISTORY, 10 * BUSY_HISTORY):
        config = "--config", bench.settings(broker, bench.full_state(events))
        stored = f"{events:,} events stored"
        yield timed("roomscribe", "doctor", *config, statuses=(0, 1)).row(
            f"`doctor`, {stored}"
        )  # 1: no camera
        yield timed("roomscribe", "erase", *config).row(f"`erase`, {stored}")


def _fleet(bench: Bench, broker: Mosquitto) -> Iterator[Row]:
    """The other units are one real unit's retained topics, under other names."""
    heard = broker.subscribe()
    with bench.unit(broker, "--source", bench.recording(6)), client(broker) as others:
        until(lambda: heard.availability == "online" and heard.state.get("room") == "watching")
        state, flags = heard.on("state")[-1].payload, ("--broker", broker.url)
        yield timed("roomscribe", "fleet", "room", *flags, "--send", "test_alert").row("`fleet --send`")
        for count in (1, 10 * HOME_UNITS):
            for number in range(1, count):
                others.publish(f"roomscribe/room-{number}/state", state, retain=True)
                others.publish(f"roomscribe/room-{number}/availability", "online", 1, True).wait_for_publish()
            cost = timed("roomscribe", "fleet", *flags, "--json", "--listen", 1, statuses=(0, 3))
            assert len(cost.output.splitlines()) == count, cost.output
            yield cost.row(f"`fleet --listen 1`, {count} unit{'s' * (count > 1)}")


def _watch(bench: Bench, broker: Mosquitto) -> Row:
    """Until each has printed all of a burst of events."""
    topic, event = "roomscribe/watched/descriptions", sample_event()

    def rate(*command: str) -> float:
        with (log := bench.path()).open("w") as file, subprocess.Popen(command, stdout=file) as watcher:
            try:
                with client(broker) as sender:
                    until(
                        lambda: (
                            sender.publish(topic, event.replace('"id":"', '"id":"first'))
                            and "first" in log.read_text()
                        )
                    )
                    began_s = time.monotonic()
                    for number in range(WATCHED):
                        sender.publish(topic, event.replace('"id":"', f'"id":"{number}-'), qos=1)
                    until(lambda: f'"{WATCHED - 1}-' in log.read_text())
                    return WATCHED / (time.monotonic() - began_s)
            finally:
                watcher.terminate()

    peer = (
        "mosquitto_sub",
        rate("mosquitto_sub", "-h", "127.0.0.1", "-p", str(broker.port), "-q", "1", "-t", topic),
    )
    ours = rate(*COMMAND, "watch", "watched", "--json", "--broker", broker.url)
    return Row(f"`watch`, a burst of {WATCHED:,} events", ours, "events/s", peer)
