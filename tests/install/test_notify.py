"""The notify protocol on a real socket, with the test in systemd's place."""

import contextlib
import os
import socket
import tempfile
import threading
import time
from types import SimpleNamespace

import pytest

from roomscribe.bundle import Bundle
from roomscribe.config import load_settings
from roomscribe.daemon import Daemon
from roomscribe.running.ward import Ward
from roomscribe.sources.opening import open_source
from roomscribe.system import notify
from roomscribe.system.notify import Notifier
from tests.mosquitto import broker_fixture, until  # noqa: F401


@pytest.fixture
def systemd(monkeypatch):
    """Returns the lines that have come since it was last asked."""
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
        link.bind(f"{folder}/notify")
        link.setblocking(False)
        monkeypatch.setenv("NOTIFY_SOCKET", f"{folder}/notify")
        monkeypatch.setenv("WATCHDOG_USEC", "200000")

        def heard():
            lines = []
            with contextlib.suppress(BlockingIOError):
                while True:
                    lines += link.recv(4096).decode().split("\n")
            return lines

        yield heard


def test_ready_is_said_once_and_the_watchdog_fed_four_times_a_timeout(systemd, monkeypatch):
    notifier, clock = Notifier(), SimpleNamespace()
    monkeypatch.setattr(notify, "time", clock)
    lines = []
    for turn in range(200):  # 0.2 s
        clock.monotonic = lambda turn=turn: turn / 1000
        notifier.progress("")
        lines += systemd()
    assert lines == ["READY=1", "STATUS=no fault", *["WATCHDOG=1"] * 4]
    assert "NOTIFY_SOCKET" not in os.environ


def test_a_fault_stays_text_and_another_process_s_watchdog_is_not_fed(systemd, monkeypatch):
    monkeypatch.setenv("WATCHDOG_PID", str(os.getpid() + 1))
    Notifier().progress("unplugged\nMAINPID=1", "", "full")
    assert systemd() == ["READY=1", "STATUS=unplugged MAINPID=1; full"]


def test_a_systemd_that_does_not_read_holds_nothing_up_and_gets_the_news_later(systemd):
    notifier = Notifier()
    for turn in range(2000):  # more than any socket's queue holds
        notifier.progress(str(turn))
    assert "STATUS=1999" not in systemd()
    notifier.progress("1999")
    assert "STATUS=1999" in systemd()


def test_the_daemon_feeds_the_watchdog_only_while_its_loop_turns(systemd, monkeypatch, broker, tmp_path):
    free, stuck, step = threading.Event(), threading.Event(), Ward.step

    def step_or_hang(ward):
        if not free.is_set():
            stuck.set()
            free.wait()
        return step(ward)

    monkeypatch.setattr(Ward, "step", step_or_hang)
    with monkeypatch.context() as apart:
        apart.delenv("NOTIFY_SOCKET")  # Mosquitto speaks this protocol too
        broker.start()
    flags = {"state_dir": tmp_path, "broker.url": broker.url, "http.listen": "127.0.0.1:0"}
    with Daemon(load_settings(None, flags), Bundle.read(), open_source("none")) as daemon:
        loop = threading.Thread(target=daemon.run)
        loop.start()
        try:
            assert stuck.wait(60) and systemd() == []
            free.set()
            assert until(systemd)[0] == "READY=1"
            until(lambda: "WATCHDOG=1" in systemd())

            stuck.clear(), free.clear()
            assert stuck.wait(60)
            systemd()
            time.sleep(0.4)  # two timeouts, in which the other threads run on
            assert systemd() == []
            free.set()
            until(lambda: "WATCHDOG=1" in systemd())
        finally:
            free.set(), daemon.stop(), loop.join()
    assert systemd()[-1] == "STOPPING=1"
