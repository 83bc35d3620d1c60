"""The live Kinect: keeps a camera process running, whatever becomes of it, and holds its newest frame."""

from __future__ import annotations

import importlib.util
import logging
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from roomscribe.captures import Capture
from roomscribe.errors import InputError
from roomscribe.frames import Array
from roomscribe.sources.images import BadImage, decode
from roomscribe.sources.kinect.calibration import read_calibration
from roomscribe.sources.kinect.rig import Rig
from roomscribe.sources.kinect.session import CameraFault, Session
from roomscribe.sources.skipped import Skipped

# Our name for a depth mode: pyk4a's, and the columns and rows of its images.
DEPTH_MODES = {
    "far": ("NFOV_2X2BINNED", (320, 288)),
    "sharp": ("NFOV_UNBINNED", (640, 576)),
    "wide": ("WFOV_2X2BINNED", (512, 512)),
}
COLOUR_SIZE = (1280, 720)
SLOWEST_FPS = 2  # a trickle of frames would miss what happens, so it counts as a stall
STARTING = "the camera is starting"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Patience:
    start_s: float = 20.0  # for the first frame
    stall_s: float = 4.0  # for each later one
    first_pause_s: float = 0.5  # before a restart; it doubles with each failure in a row
    longest_pause_s: float = 15.0
    proven_s: float = 60.0  # a run this long ends the row
    growth_bytes: int = 24 << 20  # of the process after `proven_s`; pyk4a leaks 113 bytes a frame
    power_cycle_after: int = 4  # failures in a row
    power_cycle_every_s: float = 300.0
    power_cycle_s: float = 30.0  # for the command


class Kinect:
    """`start` and `stop` may alternate, in one thread. While stopped there is no process and no frame."""

    def __init__(
        self,
        depth_mode: str = "far",
        fps: int = 15,
        power_cycle_command: Sequence[str] = (),
        skipped: Skipped | None = None,
        patience: Patience | None = None,
    ) -> None:
        if sys.platform != "linux" or not importlib.util.find_spec("pyk4a"):
            raise InputError(
                "source kinect: needs Linux, Microsoft's libk4a, and then pip install 'roomscribe[kinect]'; "
                "without a camera, give a recording or try `roomscribe demo`"
            )
        self.fault = STARTING  # why no frames come; "" while they do
        self.restarts = 0
        self._mode, self._size = DEPTH_MODES[depth_mode]
        self._fps, self._power_cycle_command = fps, power_cycle_command
        self._skipped, self._patience = skipped or Skipped(), patience or Patience()
        self._thread: threading.Thread | None = None
        self._stopping = threading.Event()
        self._arrival = threading.Condition()
        self._newest: Capture | None = None
        self._clock = _Clock()
        self._process: subprocess.Popen[bytes] | None = None
        self._failures, self._power_cycled_s = 0, float("-inf")

    def start(self) -> None:
        if not self._thread:
            self._stopping.clear()
            self.fault, self._failures = STARTING, 0
            self._thread = threading.Thread(target=self._supervise, name="kinect", daemon=True)
            self._thread.start()

    def stop(self) -> None:
        """Returns when the camera is off: at once as a rule, and within four seconds if it hangs."""
        if self._thread:
            self._stopping.set()
            self._thread.join()
        self._thread, self._newest, self.fault = None, None, "the camera is switched off"

    def get(self, timeout_s: float) -> Capture | None:
        """The newest frame, once. Those that nobody came for are dropped."""
        with self._arrival:
            self._arrival.wait_for(lambda: self._newest, timeout_s)
            capture, self._newest = self._newest, None
        return capture

    def _supervise(self) -> None:
        while not self._stopping.is_set():
            if self._run_once():
                continue
            self._failures += 1
            if self._failures >= self._patience.power_cycle_after:
                self._power_cycle()
            pause_s = self._patience.first_pause_s * 2 ** min(self._failures - 1, 20)
            if not self._stopping.wait(min(pause_s, self._patience.longest_pause_s)):
                self.restarts += 1

    def _run_once(self) -> bool:
        """Whether the run has ended without a fault."""
        if self._process and self._process.poll() is None:
            self._fail("the camera's driver is stuck; switch the camera's power off and on")
            return False
        try:
            with Session(self._mode, self._fps) as session:
                self._process = session.process
                try:
                    self._follow(session)
                    return True
                except (CameraFault, InputError) as fault:
                    self._fail(str(fault), session.last_words)
        except Exception as error:  # out of memory or of processes, say; this thread must go on
            self._fail(f"the camera's process failed: {error!r}")
        return False

    def _fail(self, fault: str, last_words: str = "") -> None:
        if fault != self.fault:  # a camera that is unplugged for a week makes one line
            log.error("%s%s", fault, last_words and f" (its output: {last_words})")
        self.fault = fault

    def _follow(self, session: Session) -> None:
        """Until `stop`, a fault, or the renewal that pyk4a's leak makes due every few hours."""
        patience, began_s = self._patience, time.monotonic()
        deadline_s, weigh_s = began_s + patience.start_s, began_s + patience.proven_s
        rig, last_us, settled_bytes = None, None, 0
        while not self._stopping.is_set():
            message, now_s = session.receive(0.25), time.monotonic()
            if "calibration" in message:
                text = message["calibration"].encode()
                rig = Rig(read_calibration(text, "the camera's calibration", self._size, COLOUR_SIZE))
            elif rig and "images" in message and message["time_us"] != last_us:  # else it is frozen
                earned_s = patience.stall_s if last_us is None else deadline_s - now_s + 1 / SLOWEST_FPS
                last_us, deadline_s = message["time_us"], now_s + min(earned_s, patience.stall_s)
                self._publish(self._capture(rig, self._clock.time_s(last_us, now_s), message))
                if now_s > weigh_s:
                    self._failures, weigh_s = 0, now_s + patience.proven_s
                    settled_bytes = settled_bytes or session.resident_bytes
                    if session.resident_bytes > settled_bytes + patience.growth_bytes:
                        log.info("the camera's driver is renewed, as it has leaked memory")
                        return
            if now_s > deadline_s:
                raise session.fault(
                    "the camera hangs while starting" if last_us is None else "the camera has stalled"
                )

    def _publish(self, capture: Capture) -> None:
        if self.fault:
            log.info("the camera is delivering frames")
        with self._arrival:
            self._newest, self.fault = capture, ""
            self._arrival.notify()

    def _capture(self, rig: Rig, time_s: float, message: dict[str, Any]) -> Capture:
        depth, infrared, jpeg = message["images"]
        rig.feel(message["accelerations"])

        def grey(data: bytes) -> Array:
            return np.frombuffer(data, np.uint16).reshape(self._size[::-1])

        def colour() -> Array | None:
            try:
                return decode(jpeg, cv2.IMREAD_COLOR, COLOUR_SIZE[::-1])
            except BadImage as cause:
                self._skipped.add(f"a colour image from the camera {cause}")
                return None

        return rig.capture(time_s, grey(depth), grey(infrared) if infrared else None, colour)

    def _power_cycle(self) -> None:
        """Some stalls end only when the power is cut."""
        began_s = time.monotonic()
        due = began_s - self._power_cycled_s >= self._patience.power_cycle_every_s
        if not (self._power_cycle_command and due) or self._stopping.is_set():
            return
        self._power_cycled_s = began_s
        log.warning("switching the camera's power off and on")
        try:
            with subprocess.Popen(self._power_cycle_command, stdin=subprocess.DEVNULL) as command:
                while command.poll() is None and time.monotonic() - began_s < self._patience.power_cycle_s:
                    if self._stopping.wait(0.1):
                        break
                command.kill()
            if command.returncode:
                log.error("camera.power_cycle_command ended with status %d", command.returncode)
        except (OSError, ValueError) as error:
            log.error("camera.power_cycle_command cannot be run: %s", error)


class _Clock:
    """Seconds since the first frame. The device's clock spaces the frames, and the host's keeps them in step.

    The device's restarts with the device, and can lose half a minute a day.
    """

    def __init__(self) -> None:
        self._time_s = self._origin_s = 0.0
        self._last_us: int | None = None

    def time_s(self, device_us: int, now_s: float) -> float:
        if self._last_us is None:
            self._origin_s = now_s
        else:
            by_device_s, by_host_s = (device_us - self._last_us) / 1e6, now_s - self._origin_s - self._time_s
            agreed = by_device_s > 0 and abs(by_device_s - by_host_s) < 1.0
            self._time_s += max(by_device_s + 0.01 * (by_host_s - by_device_s) if agreed else by_host_s, 1e-3)
        self._last_us = device_us
        return self._time_s
