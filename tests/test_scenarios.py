"""Nights on a ward, through the real daemon and a real Mosquitto. People and camera are made up."""

import csv
import io
import json
import os
import signal
import sys
import threading

import httpx
import numpy as np
import pytest

from roomscribe.bundle import Bundle
from roomscribe.config import load_settings
from roomscribe.daemon import Daemon
from roomscribe.frames import Skeletons
from roomscribe.sources.opening import Source
from roomscribe.sources.skeleton_files import save_skeletons
from tests.appliance import fall, launch_fixture, roomscribe  # noqa: F401
from tests.mosquitto import broker_fixture, until  # noqa: F401
from tests.puppet import story
from tests.sources import cameras

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="the live camera needs Linux")


class Room:
    """One unit with its broker, and what the ward has heard from it."""

    def __init__(self, folder, broker, launch):
        self.folder, self.broker, self._launch = folder, broker, launch
        self.flags = ["--unit", "room-12", "--state-dir", folder / "state"]
        self.heard = broker.start().subscribe()
        depth, *rest = cameras.raw_frame()
        noisy = [(depth + step, *rest) for step in range(3)]
        self.bench = cameras.Bench(folder / "bench", noisy)

    def start(self, source="none", *more):
        environment = os.environ | self.bench.environment
        flags = [*self.flags, "--broker", self.broker.url, "--http", "127.0.0.1:0", "--source", source]
        self.unit = self._launch("run", *flags, *more, env=environment)
        until(lambda: self.heard.availability == "online")

    def kill(self):
        self.unit.stop(signal.SIGKILL)
        until(lambda: self.heard.availability == "offline")

    def command(self, command, retain=False, **fields):
        """Over MQTT. Returns the result."""
        count = len(self.heard.on("result"))
        payload = json.dumps({"command": command, **fields})
        self.heard.client.publish("roomscribe/room-12/command", payload, qos=1, retain=retain)
        return json.loads(until(lambda: self.heard.on("result")[count:])[0].payload)

    def press(self, command, headers=None, **fields):
        body = {"command": command, **fields}
        return httpx.post(
            f"{self.unit.url}api/command", json=body, headers=headers, trust_env=False, timeout=30
        )

    def becomes(self, room):
        until(lambda: self.heard.state["room"] == room)
        return self.heard.state

    @property
    def alerts(self):
        """Each event once, as the receiver's rule for redeliveries has it."""
        events = [json.loads(message.payload) for message in self.heard.on("alerts")]
        return list({event["id"]: event["data"] for event in events}.values())

    @property
    def summary(self):
        return json.loads(until(lambda: self.heard.on("summary"))[-1].payload)["current"]

    @property
    def camera_is_on(self):
        return any(map(cameras.is_running, self.bench.pids()))


@pytest.fixture
def room(tmp_path, broker, launch):
    return Room(tmp_path, broker, launch)


def replay(room, frames):
    save_skeletons(room.folder / "night.npz", frames)
    room.start(room.folder / "night.npz", "--speed", 0)
    until(lambda: room.heard.state["sensor"]["note"] == "the recording has ended")


def test_an_incident_keeps_its_id_and_status_through_kills_a_pause_and_another_language(room):
    replay(room, fall(60, end_s=20))
    (opened,) = until(lambda: room.alerts)
    assert (opened["kind"], opened["status"], opened["test"]) == ("fall", "open", False)
    (before,) = room.heard.state["incidents"]
    room.kill()

    room.start("none", "--language", "de")
    (after,) = room.heard.state["incidents"]
    assert (after["incident"], after["status"]) == (opened["incident"], "open")
    assert after["since"][:16] <= room.heard.state["since"][:16] and after["at_s"] == before["at_s"]
    until(lambda: room.alerts[-1]["repeat"] == 1)

    assert room.command("acknowledge", incident=opened["incident"])["ok"]
    assert room.command("privacy", on=True, minutes=60)["ok"]
    assert [each["status"] for each in room.becomes("private")["incidents"]] == ["acknowledged"]
    until(lambda: room.alerts[-1]["status"] == "acknowledged")
    until(lambda: room.unit.get("metrics").text.count('events{type="roomscribe.alert"} 0'))
    room.kill()

    room.start()
    assert [each["status"] for each in room.becomes("private")["incidents"]] == ["acknowledged"]
    assert opened["sentence"] in room.unit.get("api/history").text
    assert room.press("close", incident=opened["incident"]).status_code == 200
    until(lambda: room.alerts[-1]["status"] == "closed" and not room.heard.state["incidents"])
    assert {alert["incident"] for alert in room.alerts} == {opened["incident"]}
    assert room.alerts[2]["sentence"] == "das Personal hat den Alarm bestätigt"
    assert "no such incident" in room.command("close", incident=opened["incident"])["note"]


def test_the_summary_tells_of_both_kinds_of_fall_and_one_command_erases_it_all(room):
    first, second = fall(1), fall(15)
    second = Skeletons(second.time_s + first.time_s[-1] + 1 / 30, second.positions)
    replay(room, Skeletons.join([first, second]))
    until(lambda: [alert["status"] for alert in room.alerts] == ["open", "closed"])
    until(lambda: room.summary["incidents"] and room.summary["incidents"][0]["closed"])
    told = " ".join(room.summary["sentences"])
    assert all(part in told for part in ("fell and got up", "a fall was alerted", "recording"))
    *_, row = csv.DictReader(io.StringIO(room.unit.get("api/summary.csv").content.decode("utf-8-sig")))
    assert (row["unit"], row["falls_alerted"], row["fell_and_got_up"]) == ("room-12", "1", "1")

    erase = ["erase", *room.flags, "--broker", room.broker.url]
    refused = roomscribe(*erase)
    assert refused.returncode == 1 and "nothing was erased; stop it" in refused.stderr
    room.kill()
    assert roomscribe(*erase).returncode == 0
    assert list((room.folder / "state").iterdir()) == []
    newcomer = room.broker.subscribe()
    newcomer.client.publish("last", "word", qos=1)
    assert [message.topic for message in until(lambda: newcomer.messages)] == ["last"]


def test_a_test_alert_proves_the_chain_and_doubtful_commands_are_ignored(room):
    room.heard.client.publish("roomscribe/room-12/command", '{"command": "test_alert"}', 1, retain=True)
    room.start()
    assert "retained" in json.loads(until(lambda: room.heard.on("result"))[0].payload)["note"]
    assert "retained" in room.command("privacy", on=True, retain=True)["note"]
    assert "expired" in room.command("privacy", on=True, expires="2020-01-01T00:00:00Z")["note"]
    assert "on the unit" in room.command("consent", by="nobody")["note"]
    assert room.press("privacy", {"origin": "https://elsewhere.example"}, on=True).status_code == 403
    assert (room.heard.state["room"], room.alerts) == ("blind", [])
    assert room.unit.output.count("ignored") == 5

    for _ in range(2):  # as a redelivery
        assert room.command("test_alert", id="t1") == {
            "id": "t1",
            "command": "test_alert",
            "ok": True,
            "note": "",
        }
    (alert,) = until(lambda: room.alerts)
    assert room.press("acknowledge", incident=alert["incident"]).json()["ok"]
    until(lambda: [alert["status"] for alert in room.alerts] == ["open", "acknowledged", "closed"])
    assert all(alert["test"] for alert in room.alerts)
    room.unit.said(r"acknowledge.* from the page at 127.0.0.1: obeyed")


@on_linux
def test_a_camera_waits_for_consent_and_stays_off_through_a_kill_while_private(room):
    room.start("kinect")
    assert room.becomes("private")["privacy"] == {"reason": "no_consent", "until": None, "consent": False}
    assert room.command("privacy", on=False)["ok"] and room.bench.pids() == []
    assert roomscribe("consent", *room.flags, "--by", "the ward sister").returncode == 0
    room.becomes("empty")

    assert room.command("privacy", on=True, minutes=0.02)["ok"] and not room.camera_is_on
    assert room.becomes("private")["privacy"]["reason"] == "pause"
    room.becomes("empty")

    assert room.press("privacy", on=True).json()["ok"] and not room.camera_is_on
    assert "must not switch it off" in room.command("privacy", on=True, minutes=1)["note"]
    started = room.bench.pids()
    room.kill()
    room.start("kinect")
    assert room.heard.state["privacy"]["reason"] == "privacy_mode"
    assert room.command("test_alert")["ok"] and room.bench.pids() == started
    assert room.command("privacy", on=False)["ok"]
    room.becomes("empty")
    assert room.command("withdraw_consent")["ok"] and not room.camera_is_on


@on_linux
@pytest.mark.parametrize("fault", ["covered", "frozen"])
def test_a_covered_lens_or_a_frozen_picture_is_blind(room, fault):
    depth, infrared, jpeg = cameras.raw_frame()
    room.bench = cameras.Bench(room.folder / fault, [(depth * (fault == "frozen"), infrared, jpeg)])
    room.start("kinect")
    assert room.press("consent", by="the ward sister").json()["ok"]
    until(lambda: room.heard.state["fault"] == fault)
    assert room.heard.state["room"] == "blind" and fault in room.heard.state["sensor"]["note"]
    rooms = {json.loads(message.payload)["room"] for message in room.heard.on("state")}
    assert fault == "frozen" or rooms == {"private", "blind"}  # a frozen picture takes seconds to tell


def test_a_carer_who_walks_in_and_out_does_not_close_the_incident(tmp_path, broker):
    """Two people need two tracks, which no recording file holds: so this daemon runs in a thread."""
    resident = fall(60, end_s=30)
    visit, _ = story(("walk", 3), ("still", 4), ("walk", 2))
    carer = Skeletons(visit.time_s + 18, visit.positions + np.float32([1.0, 0, 1]), person=2)
    seconds = (
        person.between(start_s, start_s + 0.99) for start_s in range(30) for person in (resident, carer)
    )
    flags = {
        "broker.url": broker.url,
        "state_dir": tmp_path / "state",
        "http.listen": "127.0.0.1:0",
        "speed": 0,
    }
    heard = broker.start().subscribe()
    with Daemon(load_settings(None, flags), Bundle.read(), Source("two people", seconds)) as daemon:
        loop = threading.Thread(target=daemon.run)
        loop.start()
        try:
            until(
                lambda: (
                    heard.on("alerts") and heard.state.get("sensor", {}).get("note") == "the source has ended"
                )
            )
        finally:
            daemon.stop()
            loop.join()
    assert [(each["person"], each["status"]) for each in heard.state["incidents"]] == [(1, "open")]
    assert {json.loads(message.payload)["data"]["status"] for message in heard.on("alerts")} == {"open"}
