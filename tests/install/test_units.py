"""The systemd units, judged by systemd's own tools."""

import shutil

import pytest

from tests.install.parts import CHECKOUT, FIRMWARE, run, succeed
from tests.needs import program

UNITS = sorted((CHECKOUT / "systemd").glob("*.service"))
each_unit = pytest.mark.parametrize("unit", UNITS, ids=lambda unit: unit.name)


def verify(root, unit, edit=lambda text: text):
    """In a root that has the units, the system's targets, and empty files for the programs."""
    folder = root / "usr/local/lib/systemd/system"
    folder.mkdir(parents=True)
    (folder / "sysinit.target").write_text("[Unit]\nDefaultDependencies=no\n")
    for each in UNITS:
        shutil.copy(each, folder)
    (folder / unit.name).write_text(edit(unit.read_text()))
    for name in (
        "opt/roomscribe/current/bin/roomscribe",
        "opt/roomscribe/libexec/identity.sh",
        "opt/roomscribe/libexec/display-cookie.sh",
        "opt/roomscribe/libexec/lazytime.sh",
        "usr/lib/xorg/Xorg",
        "usr/bin/systemctl",
    ):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch(0o755)
    return run(program("systemd-analyze"), "verify", f"--root={root}", "--recursive-errors=no", unit.name)


@each_unit
def test_systemd_finds_no_fault(tmp_path, unit):
    result = verify(tmp_path, unit)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")


def test_that_check_would_notice_a_misspelt_key(tmp_path):
    assert verify(tmp_path, UNITS[-1], lambda text: text.replace("WatchdogSec", "WatchDogSec")).returncode


@each_unit
def test_the_exposure_is_at_most_two_and_a_half(unit):
    succeed(program("systemd-analyze"), "security", "--offline=true", "--threshold=25", unit)


def test_the_daemons_sandbox_admits_devices_and_keeps_images_off_the_disk():
    lines = (CHECKOUT / "systemd/roomscribe.service").read_text().splitlines()
    keys = dict(line.split("=", 1) for line in lines if "=" in line and not line.startswith("#"))
    shutting_out = {
        "PrivateDevices",
        "DeviceAllow",
        "DevicePolicy",
        "ProtectClock",
        "PrivateUsers",
        "ProcSubset",
    }
    assert not shutting_out & set(keys)
    assert {"AF_UNIX", "AF_NETLINK"} <= set(keys["RestrictAddressFamilies"].split())
    assert keys["MemorySwapMax"] == keys["LimitCORE"] == keys["CoredumpFilter"] == "0"


@each_unit
def test_no_failure_leaves_a_unit_down_for_good(unit):
    """systemd retries neither a start that has hit its limit, nor one whose requirement has failed."""
    lines = unit.read_text().splitlines()
    assert "StartLimitIntervalSec=0" in lines
    assert not [line for line in lines if line.startswith(("Requires=", "Requisite=", "BindsTo="))]


def test_the_scripts_pass_shellcheck():
    succeed(program("shellcheck"), *FIRMWARE.rglob("*.sh"), *CHECKOUT.glob("tests/install/*.sh"))
