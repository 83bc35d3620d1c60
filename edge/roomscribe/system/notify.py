"""Tells systemd that the daemon is ready, and that its loop still turns. Without systemd it does nothing."""

from __future__ import annotations

import os
import socket
import time

FEEDS_PER_TIMEOUT = 4
MAX_STATUS_CHARACTERS = 500  # systemd drops a whole message of over 4096 bytes


class Notifier:
    """It has no thread, on purpose: the watchdog is fed only by the loop that it guards."""

    def __init__(self) -> None:
        # Taken out of the environment, so that the camera's process cannot speak for us.
        address, timeout_us, pid = (
            os.environ.pop(name, "") for name in ("NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID")
        )
        self._address = "\0" + address[1:] if address.startswith("@") else address
        watched = timeout_us.isdecimal() and pid in ("", str(os.getpid()))
        self._feed_every_s = int(timeout_us) / 1e6 / FEEDS_PER_TIMEOUT if watched else None
        self._fed_s = float("-inf")
        self._status: str | None = None  # as last delivered

    def progress(self, *faults: str) -> None:
        """One turn of the loop is done. Faults are shown, but still feed: a restart would not mend them."""
        if not self._address:
            return
        status = " ".join("; ".join(filter(None, faults)).split())[:MAX_STATUS_CHARACTERS] or "no fault"
        now_s = time.monotonic()
        feed = self._feed_every_s is not None and now_s - self._fed_s >= self._feed_every_s
        lines = ["READY=1"] * (self._status is None) + [f"STATUS={status}"] * (status != self._status)
        if (lines or feed) and self._send(*lines, *["WATCHDOG=1"] * feed):
            self._status, self._fed_s = status, now_s if feed else self._fed_s

    def stopping(self) -> None:
        if self._address:
            self._send("STOPPING=1")

    def _send(self, *lines: str) -> bool:
        """Never waits. What a busy systemd did not take is sent again on the next turn."""
        try:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
                link.sendto("\n".join(lines).encode(errors="replace"), socket.MSG_DONTWAIT, self._address)
        except OSError:
            return False
        return True
