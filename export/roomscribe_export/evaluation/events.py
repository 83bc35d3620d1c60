"""Event F1: a described action counts if it has the right class and overlaps the true one by half."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from roomscribe_export.intervals import Intervals

MIN_OVERLAP = 0.5  # intersection over union


class Interval(NamedTuple):
    motion: str | None  # None: unrecognised
    start_s: float
    end_s: float

    @property
    def seconds(self) -> float:
        return self.end_s - self.start_s


@dataclass(frozen=True)
class Replay:
    """One uncut recording: what happened, what was said, and when on the source's clock it was said."""

    name: str
    truth: Sequence[Interval]
    said: Sequence[Interval]
    said_at_s: Sequence[float]
    end_s: float = math.inf  # of the recording
    path: Path | None = None

    def matches(self) -> list[tuple[int, int]]:
        """(index in truth, index in said), each at most once. Said intervals never overlap each other."""
        matches: dict[int, int] = {}
        for t, true in enumerate(self.truth):
            for s in self._said.overlapping(true.start_s, true.end_s):
                said = self.said[s]
                if true.motion and true.motion == said.motion and overlap(true, said) >= MIN_OVERLAP:
                    matches.setdefault(s, t)
                    break
        return [(t, s) for s, t in matches.items()]

    def mistakes(self) -> list[Interval]:
        """The known motions that were missed, and the names that were wrong or badly timed."""
        matches = dict(self.matches())
        sides = (self.truth, set(matches)), (self.said, set(matches.values()))
        return [one for side, right in sides for n, one in enumerate(side) if one.motion and n not in right]

    def names_of(self, true: Interval) -> set[str]:
        return {motion for s in self._about(true) if (motion := self.said[s].motion)}

    def ignoring(self, spans: Sequence[Interval]) -> Replay:
        """Without the events about these spans, but for those that are about a true one too."""
        ignored, scored = ({s for one in some for s in self._about(one)} for some in (spans, self.truth))
        kept = [s for s in range(len(self.said)) if s in scored or s not in ignored]
        return replace(self, said=[self.said[s] for s in kept], said_at_s=[self.said_at_s[s] for s in kept])

    def _about(self, span: Interval) -> list[int]:
        """The events that cover half of `span`, or that lie half within it."""
        return [
            s
            for s in self._said.overlapping(span.start_s, span.end_s)
            if 2 * _shared_s(span, self.said[s]) >= min(span.seconds, self.said[s].seconds)
        ]

    @cached_property
    def _said(self) -> Intervals:
        return Intervals((said.start_s, said.end_s) for said in self.said)


@dataclass(frozen=True)
class EventScore:
    true: int
    named: int
    unrecognised: int  # events that named nothing; they are neither right nor wrong
    right: int
    delays_s: tuple[float, ...]  # of each right event from its action's end, if the recording went on

    @property
    def precision(self) -> float:
        return self.right / max(self.named, 1)

    @property
    def recall(self) -> float:
        return self.right / max(self.true, 1)

    @property
    def f1(self) -> float:
        return 2 * self.right / max(self.true + self.named, 1)


def score_events(replays: Sequence[Replay]) -> EventScore:
    said = [interval.motion for replay in replays for interval in replay.said]
    right = [(r.truth[t].end_s, r.said_at_s[s], r.end_s) for r in replays for t, s in r.matches()]
    return EventScore(
        true=sum(interval.motion is not None for replay in replays for interval in replay.truth),
        named=len(said) - said.count(None),
        unrecognised=said.count(None),
        right=len(right),
        delays_s=tuple(at_s - end_s for end_s, at_s, last_s in right if end_s < last_s),
    )


def overlap(a: Interval, b: Interval) -> float:
    return _shared_s(a, b) / (max(a.end_s, b.end_s) - min(a.start_s, b.start_s) or 1)


def unknown_spans(replays: Sequence[Replay]) -> list[bool]:
    """For each true span without a known motion, whether it was given a name all the same."""
    return [bool(replay.names_of(true)) for replay in replays for true in replay.truth if true.motion is None]


def _shared_s(a: Interval, b: Interval) -> float:
    return max(min(a.end_s, b.end_s) - max(a.start_s, b.start_s), 0)
