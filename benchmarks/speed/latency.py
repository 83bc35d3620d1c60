"""From a segment's close to the subscriber, and from a command to its answer, beside bare paho."""

from __future__ import annotations

import contextlib
import json
import queue
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np

from benchmarks.results import Row
from benchmarks.speed import rooms
from benchmarks.speed.bench import PATIENCE_S, UNIT, Bench
from benchmarks.speed.mqtt import client, round_trips_ms, sample_event
from roomscribe.bundle import Bundle
from roomscribe.events import Description
from roomscribe.pipeline import Pipeline
from tests.mosquitto import until

MINUTES, SPEED = 30, 25
BROWSERS = 20
COMMANDS = 30
MOST_MS = 50


def rows(bench: Bench) -> Iterator[Row]:
    closes = _closes()
    with bench.broker() as broker:
        bare = round_trips_ms(broker, sample_event(), len(closes))
    for count in (0, BROWSERS):
        waits = _waits_ms(bench, closes, count)
        for percentile, most in ((50, None), (99, MOST_MS)):
            measure = f"Close to subscriber, {count} browsers, p{percentile} of {len(waits)}"
            peer = "bare paho", np.percentile(bare, percentile)
            yield Row(measure, np.percentile(waits, percentile), "ms", peer, at_most=most)
    answers = _answers_ms(bench)
    for name, figure in (("median", np.median), ("longest", np.max)):
        peer = "bare paho, twice", 2 * figure(bare)
        yield Row(f"MQTT command to its result, {name} of {COMMANDS}", figure(answers), "ms", peer)


def _closes() -> dict[tuple[float, float], float]:
    """By each description's start and end: the time of the frame at which the pipeline gives it."""
    pipeline = Pipeline(Bundle.read())
    return {
        (each.start_s, each.end_s): frame.time_s.item(0)
        for frame in rooms.one_by_one(rooms.busy_room(MINUTES))
        for each in pipeline.feed(frame)
        if isinstance(each, Description)
    }


def _waits_ms(bench: Bench, closes: dict[tuple[float, float], float], browsers: int) -> list[float]:
    """The clock starts when the closing frame is due at the source, before the daemon has it."""
    source = "tracker", bench.recording(MINUTES), SPEED
    with bench.broker() as broker, bench.unit(broker, staged=source) as unit:
        heard = broker.subscribe()
        with _browsing(unit.url, browsers):
            origin_s = float(unit.said(r"origin: (\S+);")[1])
            time.sleep(origin_s + 60 * MINUTES / SPEED - time.monotonic())
            until(lambda: unit.has_ended and not unit.stored, PATIENCE_S)
        arrivals = {}
        for message in reversed(heard.on("descriptions")):  # paho stamps each with the monotonic clock
            data = json.loads(message.payload)["data"]
            arrivals[data["start_s"], data["end_s"]] = message.timestamp
    return [1e3 * (arrivals[span] - origin_s - frame_s / SPEED) for span, frame_s in closes.items()]


@contextlib.contextmanager
def _browsing(url: str, count: int) -> Iterator[None]:
    """Clients that ask for what the page asks for, as often as it does."""
    closed = threading.Event()

    def browse(pause_s: float) -> None:
        revision = None
        with httpx.Client(base_url=url, trust_env=False, timeout=30) as browser:
            while not closed.wait(pause_s):
                now = browser.get("api/now").raise_for_status().json()
                if now["revision"] != revision:
                    browser.get("api/history").raise_for_status()
                revision, pause_s = now["revision"], now["pause_s"]

    with ThreadPoolExecutor(BROWSERS) as pool:
        browsers = pool.map(browse, np.random.default_rng(0).random(count))
        try:
            yield
        finally:
            closed.set()
        list(browsers)  # raises what they raised


def _answers_ms(bench: Bench) -> list[float]:
    """Privacy on and off in turn, at random moments, while a recording plays in real time."""
    waits, random, answers = [], np.random.default_rng(0), queue.SimpleQueue()
    with (
        bench.broker() as broker,
        bench.unit(broker, "--source", bench.recording(MINUTES)),
        client(broker, f"roomscribe/{UNIT}/result", answers.put) as staff,
    ):
        heard = broker.subscribe()
        until(lambda: heard.availability == "online")
        for number in range(COMMANDS):
            time.sleep(random.uniform(0.1, 0.5))
            sent_s = time.monotonic()
            staff.publish(
                f"roomscribe/{UNIT}/command", json.dumps({"command": "privacy", "on": not number % 2}), 1
            )
            answer = answers.get(timeout=60)
            assert json.loads(answer.payload)["ok"], answer.payload
            waits.append(1e3 * (answer.timestamp - sent_s))
    return waits
