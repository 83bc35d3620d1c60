"""The part of `state` that shows that a unit is alive, which board it is, and how far behind."""

from __future__ import annotations

import contextlib
import hashlib
import secrets
from datetime import datetime, timezone
from pathlib import Path

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

EVERY_S = 30.0
COUNT_EVERY_S = 2.0  # so that an event on its way seldom costs two more states

# The first two come from the hardware, and so differ between boards that run copies of one disk image.
_IDENTITY_FILES = (
    "proc/device-tree/serial-number",
    "sys/class/net/e*/device/net/*/address",
    "etc/machine-id",
)


class Heartbeat(BaseModel):
    """Renewed every 30 s, and when the backlog has changed."""

    model_config = ConfigDict(frozen=True)

    time: AwareDatetime = Field(description="By the unit's clock")
    board: str = Field(description="A hash of the hardware's identity. It differs on cloned images")
    run: str = Field(description="Random, and new with every start of the daemon")
    backlog: int = Field(description="Events that the broker has not acknowledged, on disk or in memory")


def board_identity(root: Path = Path("/")) -> str:
    digest = hashlib.sha256(b"roomscribe board")
    for pattern in _IDENTITY_FILES:
        with contextlib.suppress(OSError):
            for file in sorted(root.glob(pattern)):
                digest.update(file.read_bytes())
    return digest.hexdigest()[:12]


class Heart:
    def __init__(self) -> None:
        self._board, self._run = board_identity(), secrets.token_hex(4)
        self._beat: Heartbeat | None = None
        self._beat_s = self._counted_s = float("-inf")

    def beat(self, now_s: float, backlog: int) -> Heartbeat:
        """The same as last time, unless a new one is due. `now_s` is monotonic."""
        if self._beat and now_s - self._counted_s < COUNT_EVERY_S:
            return self._beat
        self._counted_s = now_s
        if not self._beat or backlog != self._beat.backlog or now_s - self._beat_s >= EVERY_S:
            time = datetime.now(timezone.utc).replace(microsecond=0)
            self._beat = Heartbeat(time=time, board=self._board, run=self._run, backlog=backlog)
            self._beat_s = now_s
        return self._beat
