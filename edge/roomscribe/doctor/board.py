"""Checks of the board: USB, display, clock, disk and swap. `root` is where /sys, /proc and /dev are found."""

from __future__ import annotations

import contextlib
import os
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from roomscribe.doctor.findings import Finding, fail, ok, skip, warn

VENDOR, DEPTH, COLOUR = "045e", "097c", "097d"
USB_3_MBIT_S = 5000
USB_MEMORY_MB = 128
FULL_MB, LOW_MB = 100, 1000  # free on the disk
EARLIEST = "2027-01-01"  # no clock can be right that is older than this software
INSTALLED_STATE = Path("/var/lib/roomscribe")
_SERVICE_SWAP = "sys/fs/cgroup/system.slice/roomscribe.service/memory.swap.max"
_AGAIN = "run firmware_config/install.sh again, then reboot"


def usb(root: Path) -> Iterator[Finding]:
    devices = {
        _text(device / "idProduct"): device
        for device in root.glob("sys/bus/usb/devices/*")
        if _text(device / "idVendor") == VENDOR
    }
    if absent := [name for name, key in (("depth", DEPTH), ("colour", COLOUR)) if key not in devices]:
        yield fail(
            f"the Kinect's {' and '.join(absent)} camera is not on the USB",
            "plug in its own power supply and its USB cable; if both are in, unplug both for ten seconds",
        )
    elif (speed := float(_text(devices[DEPTH] / "speed") or 0)) < USB_3_MBIT_S:
        yield fail(
            f"the Kinect is connected at {speed:g} Mbit/s", "use a USB 3 port and its own cable, with no hub"
        )
    elif closed := [node for key in (DEPTH, COLOUR) if not _is_open(node := _node(root, devices[key]))]:
        yield fail(f"this user may not open {closed[0]}", f"its udev rule is not in force: {_AGAIN}")
    else:
        yield ok("the Kinect is on USB 3, and may be opened")

    memory_mb = _text(root / "sys/module/usbcore/parameters/usbfs_memory_mb")
    if memory_mb and 0 < int(memory_mb) < USB_MEMORY_MB:  # 0 is no limit
        yield fail(
            f"the kernel gives USB {memory_mb} MB, and the Kinect needs {USB_MEMORY_MB}",
            "sudo systemd-tmpfiles --create roomscribe.conf",
        )


def _node(root: Path, device: Path) -> Path:
    return root / f"dev/bus/usb/{_text(device / 'busnum'):0>3}/{_text(device / 'devnum'):0>3}"


def _is_open(node: Path) -> bool:
    return os.access(node, os.R_OK | os.W_OK)


def display(root: Path) -> Iterator[Finding]:
    name = os.environ.get("DISPLAY", "")
    if not name.startswith(":"):
        yield fail(
            f"DISPLAY is {name or 'not set'}, but the Kinect's depth engine needs the board's own",
            "ask as the service does: sudo roomscribe doctor",
        )
        return
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(2)
        error = probe.connect_ex(str(root / f"tmp/.X11-unix/X{name[1:].partition('.')[0]}"))
    if error:
        yield fail(
            f"no X server answers on {name}, and the Kinect's depth engine needs one",
            "reboot, if not done since the install; else see journalctl -u roomscribe-display",
        )
    else:
        yield ok(f"an X server answers on {name}")


def clock() -> Iterator[Finding]:
    now = time.strftime("%Y-%m-%d %H:%M %Z", time.localtime(time.time()))
    mend = "sudo timedatectl set-ntp true, and let the unit reach a time server"
    if now < EARLIEST:
        yield fail(f"it says {now}, so certificates fail and events are misdated", mend)
    elif _is_synchronised():
        yield ok(f"{now}, set from the network")
    else:
        yield warn(f"it says {now}, but no time server is known to keep it right", mend)
    if set(time.tzname) == {"UTC"}:
        yield warn(
            "the time zone is UTC, and shifts are summed up by it", "sudo timedatectl set-timezone AREA/CITY"
        )


def _is_synchronised() -> bool:
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):
        question = ["timedatectl", "show", "--property=NTPSynchronized", "--value"]
        return subprocess.run(question, capture_output=True, timeout=10).stdout.strip() == b"yes"
    return False


def disk(folder: Path) -> Iterator[Finding]:
    folder = folder.absolute()
    existing = next(path for path in (folder, *folder.parents) if os.path.exists(path))  # noqa: PTH110 (raises)
    free_mb = shutil.disk_usage(existing).free >> 20
    if not (existing.is_dir() and os.access(existing, os.W_OK | os.X_OK)):
        yield fail(
            f"this user cannot write to {folder}",
            "start the service, which makes it; else check state_dir, and dmesg for a failing disk",
        )
    elif free_mb < LOW_MB:
        yield (fail if free_mb < FULL_MB else warn)(
            f"only {free_mb} MB are free for {folder}", "make room: sudo apt-get clean; sudo du -xhd2 /"
        )
    else:
        yield ok(f"{free_mb / 1024:.1f} GB are free for {folder}")
    if aside := sorted(folder.parent.glob("roomscribe.set-aside-*")):
        yield warn(
            f"{aside[0]} holds the records of the board that this disk was copied from",
            "unless this board replaces that one, remove it and /etc/roomscribe/credentials.set-aside-*",
        )


def wear(folder: Path) -> Iterator[Finding]:
    if folder == INSTALLED_STATE and folder.exists():
        question = ["findmnt", "--noheadings", "--output=OPTIONS", f"--target={folder}"]
        if b"lazytime" not in subprocess.run(question, capture_output=True, timeout=10).stdout:
            yield warn("its file system lacks lazytime, so each event wears the flash more", _AGAIN)


def swap(root: Path) -> Iterator[Finding]:
    if not (table := _text(root / "proc/swaps")):
        yield skip("this system does not list its swap")
    elif not (areas := [row.split()[0] for row in table.splitlines()[1:] if not row.startswith("/dev/zram")]):
        yield ok("there is no swap on a disk")
    elif _text(root / _SERVICE_SWAP) == "0":
        yield ok("the service may not be swapped")
    else:
        yield fail(
            f"images could be swapped to {areas[0]}",
            f"start the service, which forbids that; or sudo swapoff {areas[0]} and edit /etc/fstab",
        )


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""
