"""The real daemon, as a process, with a real Mosquitto. Its faults are in tests/faults."""

import signal

import pytest

from roomscribe.frames import Skeletons
from roomscribe.sources.skeleton_files import load_skeletons, save_skeletons
from tests.appliance import described, launch_fixture, recording_fixture  # noqa: F401
from tests.mosquitto import broker_fixture, until  # noqa: F401


@pytest.fixture
def flags(broker, tmp_path):
    return [
        "--broker",
        broker.url,
        "--unit",
        "room-12",
        "--state-dir",
        tmp_path / "state",
        "--http",
        "127.0.0.1:0",
    ]


@pytest.fixture
def run(launch, flags):
    return lambda *more, **options: launch("run", *flags, *more, **options)


def data(heard):
    return [event["data"] for event in heard.events]


@pytest.mark.parametrize("speed", [0, 20])
def test_run_and_describe_give_the_same_events(broker, run, recording, speed):
    frames = load_skeletons(recording)
    frames.time_s[len(frames) // 2 :] += 8  # a gap, too
    save_skeletons(recording, Skeletons(frames.time_s, frames.positions))
    heard, expected = broker.start().subscribe(), described(recording)
    daemon = run("--source", recording, "--speed", speed)
    until(lambda: heard.state.get("sensor", {}).get("note") == "the recording has ended")
    until(lambda: len(heard.events) >= len(expected) and daemon.stored == 0)
    assert data(heard) == expected != []
    assert {event["source"] for event in heard.events} == {"roomscribe/room-12"}
    assert (heard.state["room"], heard.state["model"]) == ("blind", expected[0]["model"])
    assert len(heard.on("state")) < len(frames) / 10
    assert daemon.stop() == 0
    until(lambda: heard.availability == "offline")


def test_the_timeline_survives_a_restart(broker, run, recording):
    heard, expected = broker.start().subscribe(), described(recording)
    daemon = run("--source", recording, "--speed", 0)
    until(lambda: len(heard.events) == len(expected) and daemon.stored == 0)
    daemon.stop(signal.SIGKILL)
    timeline = run().get("api/history").json()["timeline"]
    told = [line["sentence"] for line in reversed(timeline) if "sentence" in line]
    assert told == [each["sentence"] for each in expected]


def test_a_killed_daemon_is_offline_by_its_will(broker, run):
    heard = broker.start().subscribe()
    daemon = run()
    until(lambda: heard.availability == "online")
    assert heard.state["room"] == "blind"
    daemon.stop(signal.SIGKILL)
    until(lambda: heard.availability == "offline")
    newcomer = broker.subscribe()
    assert until(lambda: newcomer.availability) == "offline"


def test_sigterm_closes_the_action_under_way(broker, run, recording):
    first = next(each for each in described(recording) if each["motion"])
    frames = load_skeletons(recording)
    action = frames.between(0, first["end_s"])
    save_skeletons(recording, action)
    expected = described(recording)
    # The replay then waits for one more frame, an hour later.
    save_skeletons(
        recording, Skeletons.join([action, Skeletons(action.time_s[-1:] + 3600, action.positions[-1:])])
    )

    heard = broker.start().subscribe()
    daemon = run("--source", recording, "--speed", 10)
    until(lambda: f"frames_total {len(action)}.0" in daemon.get("metrics").text and heard.availability)
    assert len(heard.events) < len(expected)
    assert daemon.stop() == 0
    until(lambda: heard.availability == "offline")
    assert (data(heard), heard.state["room"]) == (expected, "blind")


def test_a_wrong_password_stays_out_of_the_log_and_the_right_one_delivers(broker, run, recording, tmp_path):
    heard, expected = broker.start(broker.passwords("room-12", "sesame")).subscribe(), described(recording)
    (tmp_path / "unit.toml").write_text('[broker]\nusername = "room-12"\npassword_file = "password"')
    (tmp_path / "password").write_text("barley")
    daemon = run("--config", tmp_path / "unit.toml", "--source", recording, "--speed", 0)
    daemon.said("refused the login")
    until(lambda: daemon.stored == len(expected))
    assert daemon.stop() == 0
    assert "barley" not in daemon.output

    (tmp_path / "password").write_text("sesame")
    run("--config", tmp_path / "unit.toml")
    until(lambda: data(heard) == expected)
