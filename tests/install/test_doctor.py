"""`roomscribe doctor`, on made-up /sys and /proc trees, and beside a real broker and daemon."""

import os
import socket
import tempfile
import time
from datetime import datetime, timedelta, timezone
from pathlib import Path
from types import SimpleNamespace

import pytest
import trustme

from roomscribe.config import load_settings
from roomscribe.doctor import board, models, service
from roomscribe.doctor.examination import examine
from roomscribe.doctor.patient import Patient
from roomscribe.privacy.consent import ConsentFile
from tests.appliance import launch_fixture, roomscribe  # noqa: F401
from tests.mosquitto import broker_fixture, free_port, until  # noqa: F401
from tests.perception.networks import vision_bundle

USB = "sys/bus/usb/devices"
SWAPS = "Filename Type Size Used Priority\n"
HEALTHY = {
    **{f"{USB}/2-1.{n}/idVendor": "045e\n" for n in (1, 2)},
    **{f"{USB}/2-1.{n}/busnum": "2\n" for n in (1, 2)},
    **{f"{USB}/2-1.{n}/devnum": f"{n}\n" for n in (1, 2)},
    **{f"dev/bus/usb/002/00{n}": "" for n in (1, 2)},
    f"{USB}/2-1.1/idProduct": "097c\n",
    f"{USB}/2-1.2/idProduct": "097d\n",
    f"{USB}/2-1.1/speed": "5000\n",
    "sys/module/usbcore/parameters/usbfs_memory_mb": "128\n",
    "proc/swaps": SWAPS + "/dev/zram0 partition 1 0 5\n",
}
STOPPED = Patient(False, {})


@pytest.fixture(autouse=True)
def time_server(tmp_path, monkeypatch):
    """A timedatectl of our own, whose answer is in the file that is returned."""
    (tmp_path / "timedatectl").write_text(f"#!/bin/sh\ncat {tmp_path}/synchronised\n")
    (tmp_path / "timedatectl").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    return tmp_path / "synchronised"


def troubles(*checks):
    found = [finding for check in checks for finding in check if finding.verdict in ("warn", "FAIL")]
    assert all(finding.mend for finding in found)
    return " | ".join(f"{finding.verdict} {finding.text}: {finding.mend}" for finding in found)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({}, ""),
        ({f"{USB}/2-1.2/idVendor": "046d"}, "colour camera is not on the USB"),
        ({f"{USB}/2-1.1/speed": "480"}, "at 480 Mbit/s: use a USB 3 port"),
        ({f"{USB}/2-1.2/devnum": "9"}, "may not open"),
        ({"sys/module/usbcore/parameters/usbfs_memory_mb": "16"}, "gives USB 16 MB"),
        ({"sys/module/usbcore/parameters/usbfs_memory_mb": "0"}, ""),
        ({"proc/swaps": SWAPS + "/swapfile file 1 0 5"}, "swapped to /swapfile"),
        ({"proc/swaps": SWAPS + "/swapfile file 1 0 5", board._SERVICE_SWAP: "0\n"}, ""),
    ],
)
def test_usb_and_swap(tmp_path, change, said):
    for name, text in (HEALTHY | change).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    found = troubles(board.usb(tmp_path), board.swap(tmp_path))
    assert said in found and found.count("FAIL") == bool(said)


def test_the_display_must_be_local_and_answer(monkeypatch):
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as server:
        root = Path(folder)
        (root / "tmp/.X11-unix").mkdir(parents=True)
        server.bind(f"{root}/tmp/.X11-unix/X7")
        monkeypatch.setenv("DISPLAY", ":7.0")
        assert "no X server answers" in troubles(board.display(root))
        server.listen()
        assert troubles(board.display(root)) == ""
        monkeypatch.setenv("DISPLAY", "localhost:10.0")
        assert "needs the board's own" in troubles(board.display(root))


def test_the_clock(time_server, monkeypatch):
    clock = SimpleNamespace(**vars(time) | {"time": lambda: 2e9, "tzname": ("CET", "CEST")})
    monkeypatch.setattr(board, "time", clock)
    assert "no time server" in troubles(board.clock())
    time_server.write_text("yes\n")
    assert troubles(board.clock()) == ""
    clock.time, clock.tzname = lambda: 1e6, ("UTC", "UTC")
    assert "FAIL it says 1970" in troubles(board.clock()) and "set-timezone" in troubles(board.clock())


@pytest.mark.parametrize(("free_mb", "said"), [(5000, ""), (500, "warn"), (50, "FAIL")])
def test_the_disk(tmp_path, monkeypatch, free_mb, said):
    monkeypatch.setattr(board.shutil, "disk_usage", lambda _: SimpleNamespace(free=free_mb << 20))
    assert troubles(board.disk(tmp_path / "not/yet"))[:4] == said
    assert "cannot write" in troubles(board.disk(tmp_path / "timedatectl/state"))


@pytest.mark.parametrize(("options", "said"), [("rw,relatime", "warn"), ("rw,relatime,lazytime", "")])
def test_an_installed_units_disk_should_have_lazytime(tmp_path, monkeypatch, options, said):
    (tmp_path / "findmnt").write_text(f"#!/bin/sh\necho {options}\n")
    (tmp_path / "findmnt").chmod(0o755)
    assert troubles(board.wear(tmp_path)) == ""
    monkeypatch.setattr(board, "INSTALLED_STATE", tmp_path)
    assert troubles(board.wear(tmp_path))[:4] == said


def test_consent_and_what_the_daemon_says_of_its_camera(tmp_path, monkeypatch):
    settings = load_settings(None, {"source": "kinect", "state_dir": tmp_path})
    assert "roomscribe consent --by" in troubles(service.consent(settings))
    ConsentFile(tmp_path, settings.unit).give("form 12")
    assert troubles(service.consent(settings)) == ""

    def said(note="", **now):
        now = {"room": "empty", "floor_found": True, "health": {"sensor_note": note}} | now
        return troubles(service.camera(settings, Patient(True, now)))

    monkeypatch.setattr(service.importlib.util, "find_spec", lambda _: None)
    assert "pyk4a" in said()
    monkeypatch.setattr(service.importlib.util, "find_spec", lambda _: True)
    assert said() == "" and "no floor" in said(floor_found=False) and "FAIL covered" in said("covered")


def test_the_broker_is_tried_while_no_daemon_runs(broker, tmp_path):
    (tmp_path / "password").write_text("wrong")
    login = {"broker.url": broker.url, "broker.username": "me", "broker.password_file": tmp_path / "password"}
    settings = load_settings(None, login)
    broker.start(broker.passwords("me", "right"))
    assert "refused the login" in troubles(service.broker(settings, STOPPED))
    (tmp_path / "password").write_text("right")
    assert troubles(service.broker(settings, STOPPED)) == ""
    broker.stop()
    assert "that the broker runs" in troubles(service.broker(settings, STOPPED))
    (tmp_path / "password").unlink()
    assert "cannot read the password" in troubles(service.broker(settings, STOPPED))


@pytest.mark.parametrize(("days", "said"), [(400, ""), (30, "warn"), (-1, "FAIL")])
def test_a_certificate_near_its_end(tmp_path, days, said):
    end = datetime.now(timezone.utc) + timedelta(days=days)
    trustme.CA().issue_cert("x", not_after=end).cert_chain_pems[0].write_to_path(tmp_path / "ca.pem")
    settings = load_settings(None, {"broker.url": "mqtts://127.0.0.1", "broker.ca_file": tmp_path / "ca.pem"})
    assert troubles(service.certificates(settings))[:4] == said


def test_failing_updates_and_models_that_were_set_aside_are_named(tmp_path):
    settings = load_settings(None, {"state_dir": tmp_path})
    assert troubles(models.updates(settings, STOPPED)) == ""
    (tmp_path / "models/damaged/000001-ledger.json").mkdir(parents=True)
    found = troubles(models.updates(settings, Patient(True, {"update": {"note": "it has expired"}})))
    assert "it has expired" in found and "set aside" in found


def test_a_bad_setting_and_a_bad_bundle_are_named(tmp_path):
    (tmp_path / "unit.toml").write_text("unti = 12")
    assert "did you mean 'unit'" in troubles(finding for _, finding in examine(tmp_path / "unit.toml", {}))
    settings = load_settings(None, {"bundle": tmp_path / "unit.toml", "state_dir": tmp_path})
    assert "not a Roomscribe bundle" in troubles(models.bundle(settings))
    assert "no pose networks" in troubles(
        models.bundle(load_settings(None, {"source": "kinect", "state_dir": tmp_path}))
    )


def test_a_slow_board_fails(tmp_path, monkeypatch):
    seconds, bundle = iter(range(10**6)), vision_bundle()
    monkeypatch.setattr(models, "time", SimpleNamespace(process_time=lambda: next(seconds)))
    monkeypatch.setattr(models.Bundle, "read", lambda _: bundle)
    found = troubles(models.speed(load_settings(None, {"state_dir": tmp_path})))
    assert "FAIL a pose takes 1000 ms" in found and "FAIL motion and language" in found


def test_a_running_daemon_is_asked_and_not_disturbed(tmp_path, launch, broker):
    certificate = trustme.CA().issue_cert("room-12.example.org")
    certificate.cert_chain_pems[0].write_to_path(tmp_path / "page.pem")
    certificate.private_key_pem.write_to_path(tmp_path / "page.key")
    (tmp_path / "page.password").write_text("secret")
    (config := tmp_path / "unit.toml").write_text(
        f'unit = "room-12"\nstate_dir = "state"\n[broker]\nurl = "{broker.url}"\n'
        f'[http]\nlisten = "127.0.0.1:{free_port()}"\n'
        'password_file = "page.password"\ncertificate_file = "page.pem"\nkey_file = "page.key"\n'
    )
    heard = broker.start().subscribe()
    daemon = launch("run", "--config", config)
    until(lambda: heard.availability == "online")
    until(lambda: Patient.of(load_settings(config)).fault("broker") == "")  # the page learns it a turn later
    logins, files = broker.log.count("New client"), set((tmp_path / "state").iterdir())

    result = roomscribe("doctor", env=os.environ | {"ROOMSCRIBE_CONFIG": str(config)})
    assert "ok    daemon" in result.stdout and f"{broker.url} is connected" in result.stdout, result.stdout
    assert "ok    bundle" in result.stdout and "motion and language take" in result.stdout
    assert result.returncode == ("FAIL" in result.stdout) and "check itself" not in result.stdout

    unasked = load_settings(config, {"http.listen": "127.0.0.1:0"})  # then the folder's lock alone tells
    assert [finding.verdict for finding in service.broker(unasked, Patient.of(unasked))] == ["skip"]
    assert broker.log.count("New client") == logins and set((tmp_path / "state").iterdir()) == files
    assert len(heard.on("availability")) == 1 and daemon.stop() == 0
    assert not Patient.of(unasked).running
