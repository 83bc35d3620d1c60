"""One run of the camera's process, as its parent sees it: from the start to the first fault."""

from __future__ import annotations

import contextlib
import json
import mmap
import os
import re
import select
import socket
import subprocess
import sys
from pathlib import Path
from typing import Any

MEMORY_BYTES = 4 << 20  # depth and infrared take 1.5 MB at most, a 720p JPEG about 0.2
STOP_WAIT_S = 1.5  # for the camera to be switched off properly
OUTPUT_BYTES = 16 << 10  # of the driver's log: after the cause, each caller adds a long line of its own

# By the words of libk4a 1.4 and its libusb. The most telling comes first.
_HINTS = {
    r"errno=12|LIBUSB_ERROR_NO_MEM": "the kernel's USB memory is too small; raise usbcore.usbfs_memory_mb",
    r"(?i)error code: 204|opengl": "its depth engine needs a graphical session with OpenGL 4.4; set DISPLAY",
    r"LIBUSB_ERROR_(ACCESS|BUSY)|used by another application": "it is in use, or its udev rules are missing",
    r"(?i)failed to load depth engine": "its depth engine is missing; install Microsoft's libk4a1.4 package",
}


class CameraFault(Exception):
    """The session is over. The message is for staff and the installer."""


class Session:
    """Use it as a context, in a thread that outlives it: the process is killed when that thread ends."""

    def __init__(self, depth_mode: str, fps: int) -> None:
        self._output = b""
        with contextlib.ExitStack() as mine, contextlib.ExitStack() as handed_over:
            self._link, link = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
            mine.enter_context(self._link)
            handed_over.enter_context(link)
            memory = os.memfd_create("roomscribe-frame")  # it has no path, and is freed with its last user
            handed_over.callback(os.close, memory)
            os.ftruncate(memory, MEMORY_BYTES)
            self._memory = mine.enter_context(mmap.mmap(memory, 0, prot=mmap.PROT_READ))
            order = {"parent": os.getpid(), "link": link.fileno(), "memory": memory}
            order_text = json.dumps({**order, "depth_mode": depth_mode, "fps": fps})
            self.process = subprocess.Popen(
                [sys.executable, "-m", "roomscribe.sources.kinect.child", order_text],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=(link.fileno(), memory),
                start_new_session=True,  # Ctrl-C is for the parent
                cwd="/",
                env=os.environ
                | {"PYTHONPATH": os.pathsep.join(str(Path(folder).absolute()) for folder in sys.path)}
                | {"OPENBLAS_NUM_THREADS": "1", "K4A_LOG_LEVEL": "e", "K4A_ENABLE_LOG_TO_STDOUT": "1"},
            )
            assert self.process.stdout
            self._stdout = mine.enter_context(self.process.stdout).fileno()
            os.set_blocking(self._stdout, False)
            self._waiting = select.poll()
            self._waiting.register(self._link, select.POLLIN)
            self._waiting.register(self._stdout, select.POLLIN)
            self._mine = mine.pop_all()

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *_: object) -> None:
        """Afterwards `process` may still be there, if it hangs inside the kernel."""
        self._link.close()
        if not self._ends_within(STOP_WAIT_S):
            self.process.kill()
            self._ends_within(STOP_WAIT_S)
        self._mine.close()

    def receive(self, timeout_s: float) -> dict[str, Any]:
        """The next message, or {} if there is none. A frame's has `images`: copies. Raises CameraFault."""
        ready = dict(self._waiting.poll(1000 * timeout_s))
        if self._stdout in ready:
            self._read_output()
        if self._link.fileno() not in ready:
            return {}
        text = b""
        with contextlib.suppress(ConnectionError):
            text = self._link.recv(1 << 16)
        if not text:
            self._ends_within(STOP_WAIT_S)
            raise self.fault(f"the camera's driver crashed (status {self.process.returncode})")
        message: dict[str, Any] = json.loads(text)
        if "fault" in message:
            raise self.fault(message["fault"])
        if "sizes" in message:
            self._memory.seek(0)
            message["images"] = [self._memory.read(size) for size in message["sizes"]]
            with contextlib.suppress(ConnectionError):  # the next call finds out why
                self._link.send(b"+")
        return message

    def fault(self, cause: str) -> CameraFault:
        """With the remedy, if the driver's log shows a known trouble."""
        self._read_output()
        output = self._output.decode(errors="replace")
        hints = [hint for pattern, hint in _HINTS.items() if re.search(pattern, output)]
        return CameraFault(": ".join([cause, *hints[:1]]))

    @property
    def last_words(self) -> str:
        """The end of the process's output, on one line."""
        return " | ".join(self._output.decode(errors="replace").splitlines()[-12:])

    @property
    def resident_bytes(self) -> int:
        return int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]) * mmap.PAGESIZE

    def _read_output(self) -> None:
        with contextlib.suppress(BlockingIOError):
            self._output = (self._output + os.read(self._stdout, 1 << 16))[-OUTPUT_BYTES:]

    def _ends_within(self, seconds: float) -> bool:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(seconds)
        return self.process.returncode is not None
