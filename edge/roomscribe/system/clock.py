"""Time that really passed, told apart from the wall clock, which may jump or be wrong after a power cut."""

from __future__ import annotations

import time
from datetime import datetime, timezone
from functools import cache
from pathlib import Path

from pydantic import BaseModel, ConfigDict

JUMP_S = 2.0  # a smaller change between the two clocks is drift, or a late reading
LONGEST_OFF_S = 30 * 86400  # a longer gap across a reboot is taken for a wrong clock


@cache
def boot_id() -> str:
    """Differs with every boot. Empty where the system does not tell."""
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    except OSError:
        return ""


class Moment(BaseModel):
    """A reading of both clocks, which can be stored and compared with one after a restart."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    boot: str
    boot_s: float  # monotonic: since that boot
    wall_s: float

    @staticmethod
    def now() -> Moment:
        return Moment(boot=boot_id(), boot_s=time.monotonic(), wall_s=time.time())

    def surely_since(self, earlier: Moment) -> float:
        """Seconds that have passed for certain. Exact within one boot; leaves out time without power."""
        if not self.boot:
            return 0.0
        return max(0.0, self.boot_s - earlier.boot_s) if self.boot == earlier.boot else self.boot_s

    def likely_since(self, earlier: Moment) -> float:
        """The same, but with the time without power, where the wall clock gives a believable one."""
        sure_s, by_wall_s = self.surely_since(earlier), self.wall_s - earlier.wall_s
        same_boot = self.boot and self.boot == earlier.boot
        return by_wall_s if not same_boot and sure_s < by_wall_s < LONGEST_OFF_S else sure_s


class Reading(BaseModel):
    """What a `Clock` goes on from."""

    elapsed_s: float
    moment: Moment


class Clock:
    """Elapsed seconds since the state folder was made. They never jump, and go on through restarts."""

    def __init__(self, last: Reading | None = None) -> None:
        now = Moment.now()
        self.started_s = last.elapsed_s + now.likely_since(last.moment) + 1e-3 if last else 0.0
        self._from_boot_s = self.started_s - now.boot_s
        self._to_wall_s = now.wall_s - self.started_s

    def now_s(self) -> float:
        return self.elapsed_s(time.monotonic())

    def elapsed_s(self, monotonic_s: float) -> float:
        return monotonic_s + self._from_boot_s

    def reading(self) -> Reading:
        return Reading(elapsed_s=self.now_s(), moment=Moment.now())

    def follow_wall(self) -> float:
        """Takes over a jump of the wall clock, and returns its size in seconds, or 0."""
        jump_s = time.time() - self.wall_s(self.now_s())
        if abs(jump_s) < JUMP_S:
            return 0.0
        self._to_wall_s += jump_s
        return jump_s

    def wall_s(self, elapsed_s: float) -> float:
        """When that was, or will be, by the wall clock as it now stands."""
        return elapsed_s + self._to_wall_s

    def date(self, elapsed_s: float) -> datetime:
        return datetime.fromtimestamp(int(self.wall_s(elapsed_s)), timezone.utc).astimezone()
