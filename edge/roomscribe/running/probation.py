"""Judges a new model by how it does in the room. No clock and no I/O: the frame loop tells it everything."""

from __future__ import annotations

from roomscribe.running.effort import Effort

FAILURES = 3  # of the pipeline, in one probation
WINDOW_S = 30.0  # of the source's time, over which speed is measured
SLOW_WINDOWS = 2  # in a row, so that a moment's load from elsewhere is not held against the model
MAX_LOAD = 0.8  # seconds of work for a second of frames; beyond it, frames are soon dropped
MAX_SLOWDOWN = 1.5  # of a frame's cost, over that of the model before in its worst window


class Probation:
    """Also follows a model that is not on probation, whose speed the next one is held to."""

    def __init__(self, length_s: float, start: Effort, usual_frame_s: float = 0.0) -> None:
        self.left_s = length_s  # an empty room proves nothing, so only time with someone in view counts
        self.fault = ""
        self._worst_frame_s = 0.0
        self._length_s, self._usual_frame_s = length_s, usual_frame_s
        self._start = self._window = start
        self._slow_windows = 0

    @property
    def passed(self) -> bool:
        return not (self.left_s or self.fault or self._slow_windows)

    @property
    def usual_frame_s(self) -> float:
        """What to hold the next model to. One that has not proved itself sets no standard."""
        return self._usual_frame_s if self.fault else self._worst_frame_s or self._usual_frame_s

    def note(self, effort: Effort, last_failure: str) -> None:
        if effort.failures - self._start.failures >= FAILURES:
            self.fault = f"it failed {FAILURES} times during its probation; {last_failure}"
        if (seen_s := effort.seen_s - self._window.seen_s) >= WINDOW_S:
            busy_s = effort.busy_s - self._window.busy_s
            frame_s = busy_s / max(effort.frames - self._window.frames, 1)
            slow = busy_s > MAX_LOAD * seen_s and frame_s > MAX_SLOWDOWN * self._usual_frame_s
            self._slow_windows = self._slow_windows + 1 if slow else 0
            self._window, self._worst_frame_s = effort, max(self._worst_frame_s, frame_s)
            if self._slow_windows >= SLOW_WINDOWS:
                self.fault = f"it is too slow: a second of frames took {busy_s / seen_s:.1f} s"
        self.left_s = max(self._length_s - (effort.watched_s - self._start.watched_s), 0.0)
