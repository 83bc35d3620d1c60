"""What the timed parts share: a folder on a real disk, a broker, daemons, and commands as processes."""

from __future__ import annotations

import contextlib
import functools
import itertools
import json
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import psutil

from benchmarks.common import ROOT, WORK
from benchmarks.results import Row
from benchmarks.speed import rooms
from roomscribe.sources.skeleton_files import save_skeletons
from tests import appliance
from tests.mosquitto import Mosquitto, until

UNIT = "room"
HISTORY_S = 72 * 3600
BUSY_HISTORY = 3 * rooms.BUSY_EVENTS_A_DAY  # events
PATIENCE_S = 600

# A child's peak memory counts that of the process which started it, so a small one does.
_LAUNCHER = """
import os, sys, time
began_s = time.monotonic()
_, status, used = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print("\\n", time.monotonic() - began_s, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024e-6)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float
    output: str

    def row(self, measure: str, **more: object) -> Row:
        return Row(f"{measure} ({self.peak_mb:.0f} MB)", self.wall_s, "s", **more)


def timed(program: str, *arguments: object, statuses: Sequence[int] = (0,)) -> Cost:
    """One command, from its start to its end. Programs beside this Python come first."""
    program = shutil.which(program, path=Path(sys.executable).parent) or program
    command = [sys.executable, "-S", "-c", _LAUNCHER, program, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode in statuses, done.stdout + done.stderr
    output, _, figures = done.stdout.rstrip().rpartition("\n")
    return Cost(*map(float, figures.split()), output)


class Unit(appliance.Running):
    """A running daemon, as the kernel and its metrics show it."""

    @property
    def kernel(self) -> psutil.Process:
        return psutil.Process(self.process.pid)

    @property
    def cpu_s(self) -> float:
        return sum(self.kernel.cpu_times()[:2])

    @property
    def peak_mb(self) -> float:
        return (
            int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())[1])
            * 1024e-6
        )

    @property
    def frames(self) -> int:
        return int(float(re.search(r"^roomscribe_frames_total (.*)", self.get("metrics").text, re.M)[1]))

    @property
    def has_ended(self) -> bool:
        """Of its source."""
        assert self.process.poll() is None, self.output
        return "has ended" in self.output


class Bench(contextlib.ExitStack):
    def __init__(self) -> None:
        super().__init__()
        WORK.mkdir(parents=True, exist_ok=True)  # not the system's temporary folder, which may be in memory
        self._folder = Path(self.enter_context(tempfile.TemporaryDirectory(dir=WORK)))
        self._names, self._launching = itertools.count(), threading.Lock()
        self.recording, self._filled = functools.cache(self._record), functools.cache(self._fill)

    def path(self, suffix: str = "") -> Path:
        """A new one."""
        return self._folder / f"{next(self._names)}{suffix}"

    @contextlib.contextmanager
    def broker(self, down: bool = False) -> Iterator[Mosquitto]:
        """The port of one that is `down` is held, so that no other program's server can answer there."""
        with contextlib.closing(Mosquitto(self.path())) as broker, socket.socket() as held:
            if down:
                held.bind(("127.0.0.1", broker.port))
            yield broker if down else broker.start()

    def settings(self, broker: Mosquitto, state: Path | None = None, more: str = "") -> Path:
        """The defaults, but for addresses of our own, and an outbox for ten times a busy room."""
        (path := self.path(".toml")).write_text(
            f'unit = "{UNIT}"\nstate_dir = "{state or self.path()}"\n[broker]\nurl = "{broker.url}"\n'
            f'[http]\nlisten = "127.0.0.1:0"\n[outbox]\nmax_events = {11 * BUSY_HISTORY}\n{more}'
        )
        return path

    @contextlib.contextmanager
    def unit(
        self,
        broker: Mosquitto,
        *flags: object,
        state: Path | None = None,
        staged: Sequence[object] = (),
        settings: str = "",
    ) -> Iterator[Unit]:
        """`roomscribe run`. `staged` is a source of that module, and its arguments."""
        wrapped = [sys.executable, "-m", "benchmarks.speed.staged", json.dumps(staged, default=str)]
        arguments = ["run", "--config", self.settings(broker, state, settings), *flags]
        with (
            self._launching,
            mock.patch.object(appliance, "COMMAND", wrapped if staged else appliance.COMMAND),
        ):
            unit = Unit(self.path(".log"), arguments, cwd=ROOT)
        try:
            yield unit
        finally:
            unit.stop()

    def full_state(self, events: int = BUSY_HISTORY) -> Path:
        """A new state folder, as a daemon leaves it after 72 hours without a broker."""
        return shutil.copytree(self._filled(events), self.path())

    def _record(self, minutes: float, suffix: str = ".npz") -> Path:
        save_skeletons(path := self.path(suffix), rooms.busy_room(minutes))
        return path

    def _fill(self, events: int) -> Path:
        state, turns = self.path(), 1500
        source = "events", turns, events // turns, (HISTORY_S - 600) / turns, 0, False
        with self.broker(down=True) as down, self.unit(down, state=state, staged=source) as unit:
            until(lambda: unit.has_ended, PATIENCE_S)
            assert unit.stored == events, unit.output
        return state
