"""A whole home on one loopback Mosquitto: `python -m benchmarks.fleet [home] [crowd]`.

home   60 daemons (or $UNITS) with replayed events, through a broker restart and a staged model update
crowd  1,000 connections, then the retained topics of 10,000 units, for `roomscribe fleet`
"""

from __future__ import annotations

import contextlib
import functools
import json
import os
import resource
import statistics
import sys
import tempfile
import threading
import time
from collections import Counter
from datetime import datetime, timezone
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import paho.mqtt.client as paho
import psutil

from benchmarks.common import table
from benchmarks.speed.bench import timed
from benchmarks.speed.rooms import descriptions
from roomscribe.bundle import STARTER, Bundle
from roomscribe.config import load_settings
from roomscribe.daemon import Daemon
from roomscribe.delivery.publisher import topic
from roomscribe.messages.heartbeat import Heart
from roomscribe.messages.state import UnitState
from roomscribe.sources.opening import open_source
from tests.mosquitto import Mosquitto, until

UNITS, CANARIES = int(os.environ.get("UNITS", 60)), 3
WAVE = 6  # units that update at once; here they share one machine
EVENT_EVERY_S = 5.0  # for each unit: someone who never rests
OUTAGE_S = 15.0
PATIENCE_S = 900


class Replaying(Daemon):
    """The real daemon without a source. Its events come from a list, numbered in `start_s`."""

    made, due_s = 0, float("inf")

    def _report(self, news, last=False):
        if time.monotonic() >= self.due_s:
            news = [*news, descriptions()[self.made % 10].model_copy(update={"start_s": float(self.made)})]
            self.made, self.due_s = self.made + 1, self.due_s + EVENT_EVERY_S
        return super()._report(news, last)


def home(folder: Path, broker: Mosquitto, parts: contextlib.ExitStack) -> None:
    from roomscribe.updates import poller

    poller.FIRST_CHECK_S = float("inf")  # they check when told to
    served, bundle = folder / "repository", Bundle.read()

    def repo(action: str, *more: object) -> None:
        timed("roomscribe-export", "repo", action, served, *more, "--keys", folder / "keys")

    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    repo("create")
    web = parts.enter_context(
        ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Quiet, directory=served))
    )
    threading.Thread(target=web.serve_forever, daemon=True).start()
    parts.callback(web.shutdown)
    heard, units = broker.start().subscribe(), {}
    descriptions()
    for number in range(UNITS):
        name = f"room-{number + 1}"
        flags = {
            "unit": name,
            "state_dir": folder / name,
            "broker.url": broker.url,
            "http.listen": "127.0.0.1:0",
            "updates.url": f"http://127.0.0.1:{web.server_port}/",
            "updates.root_file": next(served.rglob("1.root.json")),
            "updates.channel": "canary" if number < CANARIES else "stable",
            "updates.check_every_minutes": 1440.0,
        }
        units[name] = unit = parts.enter_context(
            Replaying(load_settings(None, flags), bundle, open_source("none"))
        )
        unit.due_s = time.monotonic() + EVENT_EVERY_S * number / UNITS
        (loop := threading.Thread(target=unit.run)).start()
        parts.callback(loop.join)
        parts.callback(unit.stop)

    def latest(name: str, since: int = 0) -> dict[str, bytes]:
        time.sleep(0.2)  # the units need the CPU
        return {m.topic.split("/")[1]: m.payload for m in heard.messages[since:] if m.topic.endswith(name)}

    def all_online(since: int = 0) -> bool:
        return list(latest("/availability", since).values()).count(b"online") == UNITS

    def states() -> dict[str, dict]:
        return {name: json.loads(payload) for name, payload in latest("/state").items()}

    def check(names: list[str], done) -> None:
        for start in range(0, len(names), WAVE):
            wave = names[start : start + WAVE]
            timed("roomscribe", "fleet", *wave, "--broker", broker.url, "--send", "check_for_model")
            until(lambda: all(done(state) for name, state in states().items() if name in wave), PATIENCE_S)  # noqa: B023

    def models() -> dict[str, int]:
        return dict(Counter(state["model"] for state in states().values()))

    def rows():
        names = list(units)
        until(all_online)
        repo("publish", STARTER, "--name", "next")
        check(names[:CANARIES], lambda state: state["model"] == "next")
        check(names[CANARIES : 2 * CANARIES], lambda state: state["update"]["checked"])
        yield "Models after publishing to canary", models()
        assert models()["next"] == CANARIES

        broker.stop()
        time.sleep(OUTAGE_S)
        count, began_s = len(heard.messages), time.monotonic()
        broker.start()
        until(lambda: all_online(count))
        yield (
            f"All online again, after {OUTAGE_S:g} s without a broker",
            f"{time.monotonic() - began_s:.1f} s",
        )

        repo("promote")
        check(names[CANARIES:], lambda state: state["model"] == "next")
        yield "Models after promoting", models()

        for unit in units.values():
            unit.stop()
        parts.close()  # each unit delivers what it still holds
        made = {(f"roomscribe/{name}", number) for name, unit in units.items() for number in range(unit.made)}
        with contextlib.suppress(AssertionError):
            until(lambda: len({event["id"] for event in heard.events}) >= len(made), 20)
        events = heard.events
        lost = made - {(event["source"], event["data"]["start_s"]) for event in events}
        yield "Events made, lost", f"{len(made)}, {len(lost)}"
        yield (
            "Delivered twice, late",
            f"{len(events) - len({e['id'] for e in events})}, {sum(e['late'] for e in events)}",
        )
        waits = [arrived(m) for m in heard.on("descriptions") if not json.loads(m.payload)["late"]]
        yield "From made to heard, median", f"{1000 * statistics.median(waits):.0f} ms"
        for name in ("descriptions", "state", "summary"):
            sizes = [len(message.payload) for message in heard.on(name)]
            yield f"`{name}`: messages, mean size", f"{len(sizes)}, {statistics.mean(sizes):.0f} bytes"
        assert not lost

    table([f"{UNITS} units", ""], rows())


def arrived(message: paho.MQTTMessage) -> float:
    """Seconds since its event was made. paho stamps a message with the monotonic clock."""
    made = datetime.fromisoformat(json.loads(message.payload)["time"].replace("Z", "+00:00"))
    return message.timestamp - time.monotonic() + time.time() - made.timestamp()


def crowd(_folder: Path, broker: Mosquitto, parts: contextlib.ExitStack) -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    broker.start()
    now, heart, clients = datetime.now(timezone.utc), Heart(), []

    def connect(name: str) -> paho.Client:
        """Bare, and without a thread: it writes at once, and reads nothing."""
        client = paho.Client(paho.CallbackAPIVersion.VERSION2, f"roomscribe-{name}")
        client.will_set(topic(name, "availability"), "offline", qos=1, retain=True)
        client.connect("127.0.0.1", broker.port, keepalive=0)
        parts.callback(client.socket().close)
        return client

    def announce(client: paho.Client, name: str) -> None:
        beat = heart.beat(time.monotonic(), 0)
        state = UnitState(room="empty", since=now, model="starter-1", version="0.1.0", heartbeat=beat)
        client.publish(topic(name, "state"), state.model_dump_json(), retain=True)
        client.publish(topic(name, "availability"), "online", retain=True)

    def survey(what: str) -> tuple[object, ...]:
        cost = timed("roomscribe", "fleet", "--json", "--broker", broker.url, statuses=(0, 3))
        statuses = dict(Counter(json.loads(line)["status"] for line in cost.output.splitlines()))
        return what, statuses, f"{cost.wall_s:.1f}", f"{cost.cpu_s:.1f}", broker_mb()

    def broker_mb() -> str:
        return f"{psutil.Process(broker.process.pid).memory_info().rss / 2**20:.1f}"

    def rows():
        yield "None", "", "", "", broker_mb()
        for number in range(1000):
            clients.append(connect(f"room-{number}"))
            announce(clients[-1], f"room-{number}")
        for client in clients[:10]:
            client.socket().close()
        yield survey("1,000 connections, 10 of them cut")
        for number in range(1000, 10_000):
            announce(client := clients[10 + number % 990], f"room-{number}")
            assert not client.want_write()
        yield survey("The same, with 10,000 units' topics")

    table(["Units", "Listed", "Wall s", "CPU s", "Broker MB"], rows())


def main() -> None:
    benchmarks = {"home": home, "crowd": crowd}
    for name in sys.argv[1:] or benchmarks:
        with (
            tempfile.TemporaryDirectory() as folder,
            contextlib.closing(Mosquitto(Path(folder, "broker"))) as broker,
            contextlib.ExitStack() as parts,
        ):
            benchmarks[name](Path(folder), broker, parts)


if __name__ == "__main__":
    main()
