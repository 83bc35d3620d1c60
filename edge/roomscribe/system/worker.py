"""A thread that waits for the disk, so that the frame loop never does."""

from __future__ import annotations

import threading
from collections.abc import Callable


class Worker:
    """Calls `step` when woken, every `every_s` otherwise, and a last time when stopped."""

    def __init__(self, name: str, step: Callable[[], None], every_s: float) -> None:
        self.stopping = False
        self._step, self.every_s = step, every_s
        self._woken = threading.Event()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def stop(self, patience_s: float) -> bool:
        """Whether the last step ended in time."""
        self.stopping = True
        self.wake()
        self._thread.join(patience_s)
        return not self._thread.is_alive()

    def _run(self) -> None:
        last = False
        while not last:
            self._woken.wait(self.every_s)
            self._woken.clear()
            last = self.stopping
            self._step()
