"""Consent, privacy mode and the pause, through restarts, reboots, clones and wrong clocks."""

import shutil
import threading
import time

import pytest

from roomscribe.bundle import Bundle
from roomscribe.errors import InputError
from roomscribe.messages.commands import SetPrivacy
from roomscribe.messages.inbox import Inbox
from roomscribe.privacy import consent, setting
from roomscribe.privacy import mode as privacy
from roomscribe.privacy.consent import ConsentFile
from roomscribe.privacy.mode import Privacy
from roomscribe.privacy.setting import FILE_NAME
from roomscribe.running.lookout import Lookout
from roomscribe.running.ward import Ward
from roomscribe.sources.opening import Source
from roomscribe.system import clock
from roomscribe.system.clock import Clock
from tests.appliance import roomscribe
from tests.mosquitto import free_port, until

DAY_S = 86400


class Machine:
    def __init__(self, monkeypatch):
        self.boots, self.boot_s, self.wall_s = 1, 500.0, 1.8e9
        monkeypatch.setattr(clock, "boot_id", lambda: str(self.boots))
        for module in (clock, privacy):
            monkeypatch.setattr(module, "time", self)

    def monotonic(self):
        return self.boot_s

    def time(self):
        return self.wall_s

    def wait(self, seconds):
        self.boot_s += seconds
        self.wall_s += seconds

    def reboot(self, off_s=0):
        self.boots, self.boot_s, self.wall_s = self.boots + 1, 0.0, self.wall_s + off_s
        self.wait(30)


@pytest.fixture
def machine(monkeypatch):
    return Machine(monkeypatch)


def opened(folder, needs_consent=False, unit="room-12"):
    return Privacy(folder, unit, needs_consent)


@pytest.mark.parametrize("jump_s", [0, 3600, 900 * DAY_S, -1.8e9])
@pytest.mark.parametrize("reboots", [False, True])
def test_a_pause_lasts_its_length_whatever_the_clock_says(tmp_path, machine, jump_s, reboots):
    with opened(tmp_path) as before:
        before.switch(True, 900)
        machine.wait(300)
    machine.wall_s += jump_s
    machine.reboot() if reboots else machine.wait(30)
    with opened(tmp_path) as after:
        machine.wait(569)
        assert after.mode.reason == "pause"
        machine.wait(2)
        assert after.mode.reason is None
    machine.reboot()
    assert opened(tmp_path).mode.reason is None


def test_privacy_mode_outlasts_a_reboot_and_knows_since_when(tmp_path, machine):
    with opened(tmp_path) as before:
        before.switch(True)
    machine.reboot(off_s=DAY_S)
    mode = opened(tmp_path).mode
    assert (mode.reason, machine.boot_s - mode.since_s) == ("privacy_mode", DAY_S + 30)


@pytest.mark.parametrize("content", [b"", b"\xff\0", b'{"on": false}', b'{"format": 2, "on": false}', None])
def test_an_unreadable_setting_means_private(tmp_path, content):
    (tmp_path / FILE_NAME).mkdir() if content is None else (tmp_path / FILE_NAME).write_bytes(content)
    for _ in range(2):
        with opened(tmp_path) as unit:
            assert unit.mode.reason == "unreadable"


def test_an_unreadable_setting_is_set_aside_before_staff_replace_it(tmp_path):
    (tmp_path / FILE_NAME).write_bytes(b"noise")
    with opened(tmp_path) as unit:
        until(lambda: "set aside" in unit.fault)
        unit.switch(False)
    assert (unit.fault, opened(tmp_path).mode.reason) == ("", None)
    assert (tmp_path / "privacy.json.damaged").read_bytes() == b"noise"


def test_a_setting_that_vanishes_under_a_running_unit_is_written_again(tmp_path):
    with opened(tmp_path) as unit:
        unit.switch(True)
        until((tmp_path / FILE_NAME).exists)
        unit.wait_for_disk()
        (tmp_path / FILE_NAME).unlink()
    assert "removed" in unit.fault and opened(tmp_path).mode.reason == "privacy_mode"


@pytest.mark.parametrize(
    ("on", "pause_s", "reason"), [(True, None, "privacy_mode"), (True, 900, "pause"), (False, None, None)]
)
def test_a_change_is_stored_where_no_new_file_fits(tmp_path, monkeypatch, on, pause_s, reason):
    def full(path, _):
        raise InputError(f"{path}: No space left on device")

    with opened(tmp_path) as unit:
        unit.switch(True, 60)
    monkeypatch.setattr(setting, "save_state", full)
    with opened(tmp_path) as unit:
        unit.switch(on, pause_s)
    assert opened(tmp_path).mode.reason == reason


def test_a_change_that_cannot_be_stored_holds_and_is_reported(tmp_path):
    with opened(tmp_path) as unit:
        (tmp_path / FILE_NAME).mkdir()
        unit.switch(True)
    assert "not stored" in unit.fault and unit.mode.reason == "privacy_mode"


@pytest.mark.parametrize("hangs", [False, True])
def test_privacy_is_confirmed_only_when_it_is_stored_or_the_disk_is_blamed(tmp_path, monkeypatch, hangs):
    save, disk = setting.save_state, threading.Event()
    monkeypatch.setattr(setting, "save_state", lambda *what: (disk.wait(60 if hangs else 0.2), save(*what)))
    monkeypatch.setattr(privacy, "STORING_S", 0.1 if hangs else 60)
    with opened(tmp_path) as unit:
        ward = Ward(Lookout(Bundle.read(), Source("none", ()), 0), unit, Inbox(), keeper=None)
        ward.obey(SetPrivacy(command="privacy", on=True))
        assert opened(tmp_path).mode.reason == (None if hangs else "privacy_mode")
        assert ("does not answer" in unit.fault) == hangs
        ward.obey(SetPrivacy(command="privacy", on=False))
        assert opened(tmp_path).mode.reason is None
        disk.set()
    assert unit.fault == ""


def test_damaged_consent_is_set_aside_and_reported_until_it_is_recorded_again(tmp_path):
    (tmp_path / "consent.json").write_text('{"by": "the ward si')
    for _ in range(2):
        with opened(tmp_path, needs_consent=True) as unit:
            pass
        assert unit.mode.reason == "no_consent" and "damaged" in unit.fault
    with opened(tmp_path, needs_consent=True) as unit:
        unit.give_consent("the ward sister")
    assert (unit.mode.reason, unit.fault) == (None, "")
    assert (tmp_path / "consent.json.damaged").read_text() == '{"by": "the ward si'


def test_consent_holds_only_where_it_was_recorded(tmp_path, monkeypatch):
    serial, folder = tmp_path / "serial", tmp_path / "state"
    serial.write_text("board 1")
    monkeypatch.setattr(consent, "IDENTITY_FILES", [serial])
    assert opened(folder, True).mode.reason == "no_consent"
    ConsentFile(folder, "room-12").give("the ward sister")
    assert opened(folder, True).mode.reason is None
    assert not [path for path in (folder, *folder.iterdir()) if path.stat().st_mode & 0o077]

    assert opened(shutil.copytree(folder, tmp_path / "clone"), True).mode.reason == "no_consent"
    assert opened(folder, True, "room-13").mode.reason == "no_consent"
    serial.write_text("board 2")  # a whole disk image
    assert opened(folder, True).mode.reason == "no_consent"


@pytest.mark.parametrize(
    ("reboots", "wall_s", "elapsed_s"),
    [
        (False, 0, 30),
        (False, 9 * DAY_S, 30),
        (False, -9 * DAY_S, 30),
        (True, 4 * DAY_S, 4 * DAY_S + 30),  # switched off for four days
        (True, -1.8e9, 30),
        (True, 900 * DAY_S, 30),
    ],
)
def test_elapsed_time_goes_on_through_a_restart(machine, reboots, wall_s, elapsed_s):
    reading = Clock().reading()
    machine.wall_s += wall_s
    machine.reboot() if reboots else machine.wait(30)
    assert Clock(reading).now_s() == pytest.approx(elapsed_s, abs=0.01)


def test_erase_says_what_it_could_not_do(tmp_path):
    flags = ["erase", "--unit", "room-12", "--broker", f"mqtt://127.0.0.1:{free_port()}", "--state-dir"]
    assert "no such state folder" in roomscribe(*flags, tmp_path / "misspelt").stderr
    ConsentFile(tmp_path, "room-12").give("the ward sister")
    (tmp_path / f"damaged-{time.time_ns()}.sqlite").write_text("a person falls")
    for name in ("consent.json.damaged", ".consent.json.77.part"):
        (tmp_path / name).write_text("the ward sister")
    result = roomscribe(*flags, tmp_path)
    assert result.returncode == 1 and "retained topics are NOT erased" in result.stderr
    assert list(tmp_path.iterdir()) == []
