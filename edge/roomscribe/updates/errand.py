"""The daemon's side of a check: starts the child process, follows it, and ends it at the time limit."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from pydantic import BaseModel, Field

from roomscribe.config import Settings
from roomscribe.errors import InputError
from roomscribe.messages.update_status import Step
from roomscribe.updates.ledger import Model
from roomscribe.updates.needs import Needs, needs_of
from roomscribe.updates.slots import Slots

COMMAND = [sys.executable, "-m", "roomscribe.updates.check"]
MAX_FAULT_CHARACTERS = 500
MEMORY = "/dev/shm"  # for the child's temporary files: on a board, /tmp is flash

_CRASHES = signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGILL, signal.SIGFPE


class Job(BaseModel):
    url: str
    root_file: Path
    channel: str
    max_bytes: int
    state_folder: Path
    fallback: Path
    needs: Needs
    parent: int = Field(default_factory=os.getpid)

    @staticmethod
    def of(url: str, settings: Settings, slots: Slots) -> Job:
        updates = settings.updates
        if not updates.root_file:
            raise InputError("no repository is trusted; set root_file under [updates] in the settings")
        return Job(
            url=url,
            root_file=updates.root_file,
            channel=updates.channel,
            max_bytes=round(updates.max_megabytes * 2**20),
            state_folder=settings.state_folder,
            fallback=settings.bundle,
            needs=needs_of(settings, slots),
        )


class Progress(BaseModel):
    """All but the last, which is `idle`, come after the server's metadata was verified."""

    step: Step
    offer: Model | None = None
    fault: str = ""


class Errand:
    """Never blocks. The child dies with the thread that made this."""

    def __init__(self, job: Job, limit_s: float) -> None:
        self.job = job
        self.step: Step = "checking"  # `idle` once it is over
        self.answered = False  # whether the server has, validly
        self.offer: Model | None = None
        self.fault = ""
        self.offer_crashed = False
        self._limit_s, self._started_s, self._unread = limit_s, time.monotonic(), b""
        self._finished = False
        memory = MEMORY if os.access(MEMORY, os.W_OK) else None
        self._scratch = tempfile.TemporaryDirectory(prefix="roomscribe-", dir=memory)
        self._child = subprocess.Popen(
            COMMAND,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
            env=os.environ | {"TMPDIR": self._scratch.name},
        )
        assert self._child.stdin and self._child.stdout
        os.set_blocking(self._child.stdout.fileno(), False)
        with self._child.stdin as pipe:
            pipe.write(job.model_dump_json().encode())

    def follow(self) -> None:
        assert self._child.stdout
        status = self._child.poll()
        *lines, self._unread = (self._unread + (self._child.stdout.readall() or b"")).split(b"\n")  # type: ignore[attr-defined]
        for progress in (Progress.model_validate_json(line) for line in lines if line.startswith(b"{")):
            if progress.step == "idle":
                self._finished, self.fault = True, progress.fault[:MAX_FAULT_CHARACTERS]
            else:
                self.step, self.offer, self.answered = progress.step, progress.offer, True
        if status is None and time.monotonic() - self._started_s < self._limit_s:
            return
        if not self._finished:
            how = f"took over {self._limit_s:g} s" if status is None else f"ended with status {status}"
            self.fault = f"the check {how} while {self.step}"
            self.offer_crashed = self.step == "testing" and -(status or 0) in _CRASHES
        self.stop()

    def stop(self) -> None:
        assert self._child.stdout
        self._child.kill()
        self._child.wait()
        self._child.stdout.close()
        self._scratch.cleanup()
        self.step = "idle"
