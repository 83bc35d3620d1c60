"""Updates under a unit that is at work."""

import contextlib
import errno
import fcntl
import json
import shutil
import signal
import sys
import threading
import time
from itertools import groupby
from unittest import mock

import httpx
import pytest

from roomscribe.bundle import Bundle
from roomscribe.cli import main
from roomscribe.config import load_settings
from roomscribe.daemon import Daemon
from roomscribe.errors import InputError
from roomscribe.frames import Skeletons
from roomscribe.motion.follower import Follower
from roomscribe.running import keeper
from roomscribe.running.lookout import Lookout
from roomscribe.sources.opening import Source
from roomscribe.sources.simulated import simulated_resident
from roomscribe.updates import errand, poller
from tests.mosquitto import broker_fixture, until  # noqa: F401
from tests.updates.parts import starter, variant
from tests.updates.test_switching import assert_same_actions, replay


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    monkeypatch.setattr(keeper, "TURN_S", 0.02)
    monkeypatch.setattr(poller, "FIRST_CHECK_S", 1e9)


def model(home, action, *arguments):
    arguments = action, *arguments, *["--unsigned"] * (action == "install")
    return main(["model", *map(str, arguments), "--config", str(home.folder / "unit.toml")])


def resident(played, stop, pause_s):
    """A third of a second of frames at a time."""
    for block in simulated_resident(starter()):
        for start in range(0, len(block), 10):
            if stop.wait(pause_s):
                return
            played.append(block[start : start + 10])
            yield played[-1]


class Unit:
    """The frame loop without a broker or a page."""

    def __init__(self, home, settings=""):
        self.stop, self.model = threading.Event(), starter().name
        self.lookout = Lookout(Bundle.read(), Source("resident", resident([], self.stop, 0.01)), 0)
        settings = load_settings(home.settings_file(f"check_every_minutes = 10000\n{settings}"))
        self.keeper = keeper.Keeper(settings, self.lookout, self.model, self._switched)

    def _switched(self, name, _wording):
        self.model = name

    def until(self, condition):
        deadline_s = time.monotonic() + 120
        while not condition(self.keeper.status):
            assert time.monotonic() < deadline_s, self.keeper.status
            self.lookout.step()
            self.keeper.step()


@contextlib.contextmanager
def running(home, settings=""):
    unit = Unit(home, settings)
    with unit.keeper:
        yield unit
    unit.stop.set()
    unit.lookout.end("")


def test_an_update_during_a_replay_drops_no_frame_and_no_event(home, broker):
    home.sign(variant("v2"))
    heard, played, stop = broker.start().subscribe(), [], threading.Event()
    flags = {"broker.url": broker.url, "http.listen": "127.0.0.1:0"}
    settings = load_settings(home.settings_file("check_every_minutes = 10000"), flags)
    source = Source("resident", resident(played, stop, 0.03), recording="r")
    with Daemon(settings.model_copy(update={"speed": 0}), Bundle.read(), source) as daemon:
        (loop := threading.Thread(target=daemon.run)).start()
        try:
            until(lambda: heard.events)
            heard.client.publish("roomscribe/room-12/command", '{"command": "check_for_model"}', qos=1)
            until(lambda: heard.events[-1]["data"]["model"] == "v2")
            until(lambda: heard.state["update"]["step"] == "probation")
            stop.set()
            until(lambda: heard.state["sensor"]["note"] == "the source has ended")
            expected = replay(Skeletons.join(played))
            until(lambda: len(heard.events) >= len(expected))
            page = httpx.get(f"{daemon.url}api/now", trust_env=False, timeout=30).json()
        finally:
            stop.set()
            daemon.stop()
            loop.join()
    found = [type(expected[0])(**event["data"]) for event in heard.events]
    assert_same_actions(found, expected)
    assert found[0].model == starter().name
    assert page["health"]["frames"] == sum(map(len, played))
    for shown in (page, heard.state):
        update = shown["update"]
        assert (shown["model"], update["step"], update["latest"], update["ok"]) == (
            "v2",
            "probation",
            "v2",
            True,
        )
    steps = {json.loads(message.payload)["update"]["step"] for message in heard.on("state")}
    assert steps - {"idle", "probation"}  # which of the others, is up to when the state is sampled
    seeing = [b'"room":"blind"' not in message.payload for message in heard.on("state")]
    assert sum(seen for seen, _ in groupby(seeing)) == 1  # blind only before the replay and after it


def test_a_flood_of_errors_rolls_back_even_on_a_full_disk_and_is_remembered(home, monkeypatch):
    def full(path, _):
        raise InputError(f"{path}: cannot be written: No space left on device")

    home.install(variant("v1"))
    home.sign(variant("v2"))
    with running(home) as unit:
        assert unit.model == "v1"
        home.check()
        unit.until(lambda status: status.step == "probation")
        feed = Follower.feed
        monkeypatch.setattr(Follower, "feed", lambda *given: 1 / 0 if unit.model == "v2" else feed(*given))
        with monkeypatch.context() as disk:
            disk.setattr("roomscribe.updates.slots.save_state", full)
            unit.until(lambda status: unit.model == "v1" and "No space" in status.note)
        unit.until(lambda status: "ZeroDivisionError" in status.note and status.rejected)
    with pytest.raises(InputError, match="v2 was rejected: it failed 3 times"):
        home.check()


def test_a_slow_model_is_rolled_back_and_a_good_one_passes(home, monkeypatch):
    monkeypatch.setattr("roomscribe.running.probation.WINDOW_S", 0.3)
    monkeypatch.setattr("roomscribe.running.probation.MAX_SLOWDOWN", 0)
    feed = Follower.feed
    with running(home, "probation_minutes = 0.1") as unit:
        monkeypatch.setattr(Follower, "feed", lambda *a: time.sleep(0.3 * (unit.model == "slow")) or feed(*a))
        assert model(home, "install", home.file(variant("slow"))) == 0
        unit.until(lambda status: "too slow" in status.note and unit.model == starter().name)
        monkeypatch.setattr("roomscribe.running.probation.MAX_LOAD", 1e9)
        assert model(home, "install", home.file(variant("good"))) == 0
        unit.until(lambda status: unit.model == "good" and status.step == "idle" and status.ok)
        assert not home.slots.read().on_probation
        assert model(home, "rollback") == 0
        unit.until(lambda _: unit.model == starter().name)


def test_a_clean_stop_keeps_a_probation_and_a_kill_ends_it(home, launch, broker, capsys):
    home.install(variant("v1"))
    config = home.settings_file("check_every_minutes = 10000")
    assert model(home, "install", home.file(variant("v2"))) == 0
    with running(home) as unit:
        assert (unit.model, unit.keeper.status.step) == ("v2", "probation")
    config.write_text('unit = "room-12"\nstate_dir = "state"')
    daemon = launch("run", "--config", config, "--broker", broker.url, "--http", "127.0.0.1:0")
    assert daemon.get("api/now").json()["model"] == "v2"
    daemon.stop(signal.SIGKILL)
    with running(home) as unit:
        assert (unit.model, unit.keeper.status.ok) == ("v1", False)
    assert model(home, "list") == 0
    assert "the daemon crashed" in capsys.readouterr().out


def test_a_damaged_slot_is_passed_over_and_fetched_again(home):
    home.install(variant("v1"))
    home.sign(variant("v2"))
    home.check()
    (home.slots.folder / f"{home.slots.read().current.digest}.bundle").write_bytes(b"PK")
    with running(home) as unit:
        assert unit.model == "v1" and "damaged" in unit.keeper.status.note
    assert [path.read_bytes() for path in home.slots.damaged()] == [b"PK"]
    assert home.check() == "v2"


def test_a_damaged_slot_is_passed_over_and_logged_once_on_a_disk_that_cannot_be_written(
    home, monkeypatch, caplog
):
    home.install(variant("v1"))
    home.install(variant("v2"))
    (home.slots.folder / f"{home.slots.read().current.digest}.bundle").write_bytes(b"PK")
    monkeypatch.setattr(fcntl, "flock", mock.Mock(side_effect=OSError(errno.EROFS, "Read-only file system")))
    with running(home) as unit:
        unit.until(lambda _: fcntl.flock.call_count > 5)
        assert unit.model == "v1" and "Read-only" in unit.keeper.status.note
    assert caplog.text.count("not a Roomscribe bundle") == 1


def test_a_damaged_ledger_is_set_aside_with_its_models_and_reported(home, capsys):
    home.install(variant("v1"))
    (home.slots.folder / "ledger.json").write_text('{"curr')
    with running(home) as unit:
        assert unit.model == starter().name and "set aside" in unit.keeper.status.note
    bundle, ledger = home.slots.damaged()
    assert (Bundle.read(bundle).name, ledger.read_text()) == ("v1", '{"curr')
    assert model(home, "list") == 0 and str(ledger) in capsys.readouterr().out


def test_a_check_that_finds_nothing_new_leaves_the_disk_and_the_log_alone(
    home, tmp_path, monkeypatch, caplog
):
    def files():
        return {path: path.stat().st_mtime_ns for top in watched for path in (top, *top.rglob("*"))}

    home.sign(variant("v1"))
    home.check()
    home.approve()
    (watched := [tmp_path / "tmp", home.job.state_folder])[0].mkdir()
    monkeypatch.setenv("TMPDIR", str(watched[0]))
    with running(home) as unit, caplog.at_level("INFO"):
        before = files()
        unit.keeper.check_now()
        unit.until(lambda status: status.checked)
    assert files() == before and not caplog.records


def test_a_unit_that_trusts_a_repository_takes_a_copy_of_it_and_no_bare_file(home, capsys):
    install = ["model", "--config", str(home.settings_file()), "install"]
    assert main([*install, str(home.file(variant("v1")))]) == 1
    assert "bears no signature" in capsys.readouterr().err
    home.sign(variant("v1"))
    stick = shutil.copytree(home.served, home.folder / "USB 100%")
    (bundle,) = stick.glob("targets/bundles/*")
    bundle.write_bytes((signed := bundle.read_bytes()).replace(b"MODEL_CARD", b"MODEL_CART"))
    assert main([*install, str(stick)]) == 1 and "not the one that was signed" in capsys.readouterr().err
    assert main([*install, str(stick / "targets")]) == 1
    assert "timestamp.json: no such file" in capsys.readouterr().err
    bundle.write_bytes(signed)
    assert main([*install, str(stick)]) == 0
    assert home.current == "v1" and not home.server.requests


def test_a_model_from_a_file_stays_until_the_channel_offers_something_new(home, capsys):
    home.settings_file()
    home.sign(variant("v1"))
    home.check()
    assert model(home, "install", home.file(variant("bad", without="motion/"))) == 1
    assert "bad.bundle: not installed: this bundle was trained without" in capsys.readouterr().err
    assert model(home, "install", home.file(variant("usb"))) == 0
    assert home.check() == "usb"
    home.sign(variant("v2"))
    assert home.check() == "v2"


TESTING = 'print(\'{"step": "testing", "offer": {"digest": "%s", "name": "v2"}}\', flush=True)' % ("1" * 64)


@pytest.mark.parametrize(
    ("ending", "settings", "note", "rejected"),
    [
        ("time.sleep(999)", "max_seconds = 1", "took over 1 s", 0),
        ("os.abort()", "", "status -6 while testing", 1),
    ],
)
def test_a_check_that_hangs_or_crashes_ends_alone(home, monkeypatch, ending, settings, note, rejected):
    child = f"import os, resource, time; resource.setrlimit(resource.RLIMIT_CORE, (0, 0)); input(); {TESTING}"
    monkeypatch.setattr(errand, "COMMAND", [sys.executable, "-c", f"{child}; {ending}"])
    with running(home, settings) as unit:
        unit.keeper.check_now()
        unit.until(lambda status: note in status.note and len(status.rejected) == rejected)
        assert unit.lookout.view().room.room == "watching"
