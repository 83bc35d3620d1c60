"""The disk, the clock and the boot of the board that a daemon runs on. The real machine's are left alone."""

import contextlib
import errno
import os
import resource
import subprocess
import time
import uuid
from pathlib import Path

from tests.needs import library

NAMESPACE = ["unshare", "--map-root-user", "--mount"]
# libfaketime 0.9.10 shifts the monotonic deadline that Python's `sleep` passes, but not that of a lock.
SLEEP = "import threading, time\ntime.sleep = lambda seconds: threading.Event().wait(seconds)\n"


class Machine:
    """Its disk is the real one. It is full or read-only in that no write of the daemon's succeeds."""

    def __init__(self, folder):
        self.folder = folder
        self.state_dir = folder / "disk/state"  # as the daemon names it
        self.state = self.state_dir  # as we reach it
        self._takes_writes, self._pid = True, None
        self._clock = folder / "clock/offset"
        self.state_dir.parent.mkdir()

    def launch(self, command, environment):
        """The outputs go to a pipe, which a full disk does not touch."""
        if self._clock.exists():
            environment = environment | {
                "LD_PRELOAD": library("faketime/libfaketimeMT.so.1"),
                "FAKETIME_TIMESTAMP_FILE": self._clock,
                "FAKETIME_CACHE_DURATION": 1,
                "FAKETIME_FORCE_MONOTONIC_FIX": 0,  # it breaks the timeout by which threads share the GIL
                "FAKETIME_DONT_FAKE_MONOTONIC": 1,
                "NO_FAKE_STAT": 1,
                "PYTHONPATH": os.pathsep.join(
                    filter(None, [str(self._clock.parent), os.getenv("PYTHONPATH")])
                ),
            }
        settings = [f"{name}={value}" for name, value in environment.items()]
        return subprocess.Popen(
            [*self._prefix, "env", *settings, *map(str, command)],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    @property
    def _prefix(self):
        return [] if self._takes_writes else ["prlimit", "--fsize=0:"]

    def runs(self, pid):
        """Names the daemon that a fault of the disk is for; None once it has ended."""
        if self._pid and self._clock.exists():  # libfaketime leaves these behind when it is killed
            for name in ("faketime_shm", "sem.faketime_sem"):
                Path(f"/dev/shm/{name}_{self._pid}").unlink(missing_ok=True)
        self._pid = pid

    def fill_disk(self):
        self._allow_writes(False)

    def protect_disk(self):
        self._allow_writes(False)

    def mend_disk(self):
        self._allow_writes(True)

    def _allow_writes(self, allowed):
        self._takes_writes = allowed
        if self._pid:
            most = resource.getrlimit(resource.RLIMIT_FSIZE)[1]
            resource.prlimit(self._pid, resource.RLIMIT_FSIZE, (most if allowed else 0, most))

    def set_clock(self, wall_s):
        """Within a second, for a daemon that was started after the first call."""
        self._clock.parent.mkdir(exist_ok=True)
        self._clock.with_name("sitecustomize.py").write_text(SLEEP)
        draft = self._clock.with_name("draft")
        draft.write_text(f"{wall_s - time.time():+.0f}")
        draft.replace(self._clock)

    def mend_clock(self):
        self._clock.unlink()

    def reboot(self):
        """Only a `SmallMachine` can change its boot id."""

    def close(self):
        pass


class SmallMachine(Machine):
    """A private mount namespace, with a disk of 16 MB that can really be full or mounted read-only."""

    def __init__(self, folder):
        super().__init__(folder)
        self._disk, self._read_only = self.state_dir.parent, False
        script = 'mount -t tmpfs -o size=16m disk "$0" && echo && read -r _'
        self._holder = subprocess.Popen(
            [*NAMESPACE, "sh", "-c", script, self._disk], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert self._holder.stdout.readline()
        self._enter = ["nsenter", f"--target={self._holder.pid}", "-U", "-m", "--preserve-credentials"]
        self.state = Path(f"/proc/{self._holder.pid}/root{self.state_dir}")
        self._ballast = self.state.with_name("ballast")

    @staticmethod
    def is_permitted(folder):
        mount = [*NAMESPACE, "mount", "-t", "tmpfs", "disk", folder]
        return subprocess.run(mount, capture_output=True).returncode == 0

    @property
    def _prefix(self):
        return [*self._enter, *super()._prefix]

    def fill_disk(self):
        with self._ballast.open("ab", buffering=0) as ballast:
            try:
                while True:
                    ballast.write(bytes(2**20))
            except OSError as error:
                assert error.errno == errno.ENOSPC

    def protect_disk(self):
        if self._pid:  # Linux refuses the remount while a file is open for writing
            super().protect_disk()
        else:
            self._remount(read_only=True)

    def mend_disk(self):
        super().mend_disk()
        if self._read_only:
            self._remount(read_only=False)
        self._ballast.unlink(missing_ok=True)

    def reboot(self):
        (boot_id := self.folder / f"boot-{uuid.uuid4()}").write_text(f"{uuid.uuid4()}\n")
        self._mount("--bind", boot_id, "/proc/sys/kernel/random/boot_id")

    def _remount(self, read_only):
        self._mount("--options-mode=ignore", "-o", "remount,ro" if read_only else "remount,rw", self._disk)
        self._read_only = read_only

    def _mount(self, *arguments):
        subprocess.run([*self._enter, "mount", *arguments], check=True)

    def close(self):
        with contextlib.closing(self._holder.stdout):
            self._holder.stdin.close()
            self._holder.wait()
