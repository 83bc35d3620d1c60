"""How much the pipeline has seen, and what that has cost."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

LONGEST_STEP_S = 5.0  # a longer gap between frames is time in which nothing was seen


class Effort(NamedTuple):
    """Totals since the daemon started."""

    frames: int = 0
    seen_s: float = 0.0  # of the source's time
    watched_s: float = 0.0  # the part of it in which someone was in view
    busy_s: float = 0.0  # that the pipeline took
    failures: int = 0
    source_s: float = 0.0  # the latest frame's time

    def after(self, times_s: Sequence[float], busy_s: float, watched: bool) -> Effort:
        """With one more block of frames."""
        if not times_s:
            return self
        gap_s = times_s[0] - self.source_s
        seen_s = times_s[-1] - times_s[0] + (gap_s if 0 < gap_s <= LONGEST_STEP_S else 0.0)
        return self._replace(
            frames=self.frames + len(times_s),
            seen_s=self.seen_s + seen_s,
            watched_s=self.watched_s + seen_s * watched,
            busy_s=self.busy_s + busy_s,
            source_s=times_s[-1],
        )
