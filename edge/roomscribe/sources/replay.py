"""The delivery of frames at the pace at which they were recorded."""

from __future__ import annotations

import contextlib
import math
import queue
import threading
import time
from collections.abc import Callable, Iterable

import numpy as np

from roomscribe.captures import Capture
from roomscribe.sources.opening import Frames

QUEUED_BLOCKS = 4


class SourceEnded(Exception):
    """Every frame was delivered."""


class Feed:
    """Gives no frame before its time at `speed` times real time, and drops none. Speed 0 does not wait.

    A thread reads whole blocks ahead, so that a source that hangs cannot stop its reader.
    """

    def __init__(
        self,
        blocks: Iterable[Frames],
        speed: float,
        clock: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], object] = time.sleep,
    ) -> None:
        self._speed, self._clock, self._sleep = speed, clock, sleep
        self._queue: queue.Queue[Frames | Exception] = queue.Queue(QUEUED_BLOCKS)
        self._stopped = False
        self._block: Frames | None = None  # what is left of the one that is being delivered
        self._origin: tuple[float, float] | None = None  # the first frame's time: its own, and our clock's
        self._paused_s = 0.0
        threading.Thread(target=self._read, args=(blocks,), name="source", daemon=True).start()

    def get(self, timeout_s: float, due_s: float = -math.inf) -> Frames | None:
        """The frames that are due, or None. Raises, once, what ended the source: at best SourceEnded.

        Waits up to `timeout_s` for the block's first frame at or after `due_s`, on the source's clock.
        """
        deadline_s = self._clock() + timeout_s
        block, self._block = self._next(timeout_s) if self._block is None else self._block, None
        if block is None or not self._speed:
            return block
        time_s = np.atleast_1d(block.time_s)
        first_s, began_s = self._origin = self._origin or (float(time_s[0]), self._clock())
        awaited = min(int(time_s.searchsorted(due_s)), len(time_s) - 1)
        awaited_s = began_s + (float(time_s[awaited]) - first_s) / self._speed
        self._sleep(max(0.0, min(awaited_s, deadline_s) - self._clock()))
        due = int(time_s.searchsorted(first_s + (self._clock() - began_s) * self._speed, "right"))
        if awaited_s <= deadline_s:
            due = max(due, awaited + 1)  # whatever the rounding
        if due == len(time_s):
            return block
        if not due or isinstance(block, Capture):
            self._block = block
            return None
        self._block = block[due:]
        return block[:due]

    def stop(self) -> None:
        self._stopped, self._block = True, None
        with contextlib.suppress(queue.Empty):
            while True:  # which wakes the thread, if it waits for room
                self._queue.get_nowait()

    def pause(self) -> None:
        """Halts the replay's clock, so that it does not hurry to catch up after `resume`."""
        self._paused_s = self._clock()

    def resume(self) -> None:
        if self._origin:
            self._origin = self._origin[0], self._origin[1] + self._clock() - self._paused_s

    def _next(self, timeout_s: float) -> Frames | None:
        try:
            item = self._queue.get(timeout=timeout_s)
        except queue.Empty:
            return None
        if self._stopped:
            return None
        if isinstance(item, Exception):
            raise item
        return item

    def _read(self, blocks: Iterable[Frames]) -> None:
        try:
            for block in blocks:
                if isinstance(block, Capture) or len(block):
                    self._queue.put(block)
                if self._stopped:
                    return
            raise SourceEnded
        except Exception as error:
            self._queue.put(error)
