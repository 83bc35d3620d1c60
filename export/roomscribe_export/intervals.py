"""Finds the stretches of time that overlap another, without trying them all."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import accumulate


class Intervals:
    def __init__(self, bounds: Iterable[tuple[float, float]]) -> None:
        """From (start, end) pairs in any order, which may overlap each other."""
        self._sorted = sorted((start, end, index) for index, (start, end) in enumerate(bounds))
        self._latest_ends = list(accumulate((end for _, end, _ in self._sorted), max))

    def overlapping(self, start: float, end: float) -> list[int]:
        """Their indices, in rising order. Touching is not overlapping."""
        near = self._sorted[bisect_right(self._latest_ends, start) : bisect_left(self._sorted, (end,))]
        return sorted(index for _, its_end, index in near if its_end > start)
