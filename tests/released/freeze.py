"""Writes what this release stores to tests/released/VERSION: `python -m tests.released.freeze`.

Run it for a release that changes a stored format, and commit the folder. Never change an earlier one.
It is one unit's settings and state as a kill leaves them, and what the unit had said of them.
"""

import contextlib
import itertools
import json
import shutil
import signal
import tempfile
from dataclasses import replace
from pathlib import Path

import httpx

from roomscribe import __version__
from roomscribe.bundle import Bundle
from roomscribe.frames import Skeletons
from roomscribe.sources.simulated import simulated_resident
from roomscribe.sources.skeleton_files import save_skeletons
from tests.appliance import Running, described, fall, roomscribe
from tests.mosquitto import Mosquitto, until

SETTINGS = """unit = "room-12"
state_dir = "state"

[history]
keep_hours = 720

[updates]
probation_minutes = 0.001
"""


def freeze(scratch, broker):
    (scratch / "roomscribe.toml").write_text(SETTINGS)
    config = ("--config", scratch / "roomscribe.toml")
    replace(Bundle.read(), name="frozen").write(scratch / "frozen.bundle")
    for command in (("model", "install", "frozen.bundle"), ("consent", "--by", "form 12")):
        roomscribe(*command, *config, cwd=scratch, check=True)
    save_skeletons(
        scratch / "day.npz", Skeletons.join(list(itertools.islice(simulated_resident(Bundle.read()), 6)))
    )
    save_skeletons(scratch / "fall.npz", fall(60, end_s=20))

    def run(source):
        arguments = ("run", *config, "--source", source, "--speed", 0, "--broker", broker.url)
        return Running(scratch / "log", [*arguments, "--http", "127.0.0.1:0"], cwd=scratch)

    heard, count = broker.start().subscribe(), len(described(scratch / "day.npz"))
    daemon = run("day.npz")
    until(lambda: len(heard.events) == count)
    heard.client.publish("roomscribe/room-12/command", '{"command": "test_alert"}', 1)
    until(lambda: heard.on("alerts"))
    daemon.stop()
    delivered = [
        json.loads(m.payload) for m in heard.messages if m.topic.endswith(("descriptions", "alerts"))
    ]
    broker.stop()

    daemon = run("fall.npz")
    daemon.said("has ended")
    until(lambda: daemon.stored and 'alert"} 2' in daemon.get("metrics").text)
    pause = {"headers": {"Origin": daemon.url.rstrip("/")}, "json": {"command": "privacy", "on": True}}
    httpx.post(f"{daemon.url}api/command", trust_env=False, **pause).raise_for_status()
    until((scratch / "state" / "privacy.json").exists)
    daemon.stop(signal.SIGKILL)

    target = Path(__file__).with_name(__version__)
    shutil.copytree(scratch / "state", target / "state")
    shutil.copy(scratch / "roomscribe.toml", target)

    heard = broker.start().subscribe()
    daemon = run("none")
    until(lambda: heard.state and heard.events and not daemon.stored)
    daemon.stop()
    sent = [json.loads(m.payload) for m in heard.messages if m.topic.endswith(("descriptions", "alerts"))]
    said = {
        "delivered": delivered,
        "waiting": [event for event in sent if event["late"]],
        "incidents": [each["incident"] for each in heard.state["incidents"]],
    }
    (target / "said.json").write_text(json.dumps(said, indent=1) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, contextlib.closing(Mosquitto(Path(name, "broker"))) as broker:
        freeze(Path(name), broker)
