"""Online semi-Markov decoding: per-step scores in, spans with a class out."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from roomscribe.frames import Array


class Span(NamedTuple):
    label: int
    start: int  # the first step
    end: int  # one past the last


class _Closed(NamedTuple):
    """The best spans of each class that end just before one step."""

    ages: Array  # (C,)
    oldest_starts: Array  # (C,) where they began, if they have the last age
    scores: Array  # (C,)
    boundary: Array  # (2,) as `push` took it


class Decoder:
    """Viterbi over (class, age of the open span), with a learnt duration for each class.

    A span is final once the best path has had it closed for `patience` steps, so the delay is bounded.
    """

    def __init__(self, log_ending: Array, patience: int) -> None:
        """`log_ending` (C, A): log P(a span ends at each age | it got that far). The last age repeats."""
        self._log_ending = log_ending
        self._log_lasting = np.log1p(-np.exp(log_ending)).ravel()
        self._patience = patience
        classes, self._ages = log_ending.shape
        self._rows = np.arange(classes) * self._ages
        self._same = np.eye(classes, dtype=np.intp)
        self._step = 0
        self._origin = 0  # where the last final span ended
        self._recent: list[tuple[Array, Array]] = []  # the inputs that may have to be decoded again
        self._restart()
        self.best_path: list[Span] = []  # the spans that are not final yet; the last is still open

    def push(self, scores: Array, boundaries: Array) -> list[Span]:
        """Takes (T, C) log scores and (T, 2) of a span starting there: of another class, and of the same.

        Returns the spans that have become final.
        """
        self._decode(zip(scores[:, :, None], boundaries, strict=True))
        final = [span for span in self.best_path[:-1] if span.end <= self._step - self._patience]
        if final:  # forget every path that disagrees
            self._origin = final[-1].end
            again = self._recent[max(len(self._recent) - (self._step - self._origin), 0) :]
            self._step, self._recent = self._step - len(again), []
            self._restart()
            self._decode(again)
        return final

    def _restart(self) -> None:
        self._scores = np.full_like(self._log_ending, -np.inf)  # (C, A) of the best path to each open span
        self._oldest_starts = np.zeros_like(self._rows)  # of the span at each class's last age
        self._closed: dict[int, _Closed | None] = {}  # by step; None at the first

    def _decode(self, steps: Iterable[tuple[Array, Array]]) -> None:
        for step in steps:
            self._advance(*step)
        if not self._closed:
            return
        label, age = divmod(int(self._scores.argmax()), self._ages)
        path = [self._span(label, age, self._oldest_starts, self._step)]
        while closed := self._closed.get(path[-1].start):
            label = int((closed.scores + closed.boundary.take(self._same[label])).argmax())
            path.append(self._span(label, closed.ages.item(label), closed.oldest_starts, path[-1].start))
        self.best_path = [path.pop()._replace(start=self._origin), *path[::-1]]

    def _span(self, label: int, age: int, oldest_starts: Array, end: int) -> Span:
        return Span(label, oldest_starts.item(label) if age == self._ages - 1 else end - 1 - age, end)

    def _advance(self, scores: Array, boundary: Array) -> None:
        ages, opening, closed = self._ages, 0.0, None
        if self._closed:
            ending = self._scores + self._log_ending
            best_ages = ending.argmax(axis=1)
            closed = _Closed(best_ages, self._oldest_starts, ending.take(self._rows + best_ages), boundary)
            opening = np.maximum.reduce(closed.scores[:, None] + boundary.take(self._same))  # from, to
        self._closed[self._step] = closed

        # Written one place on, every span is a step older, and a class's oldest lands just beyond its row.
        aged = np.empty(self._scores.size + 1, self._scores.dtype)
        np.add(self._scores.ravel(), self._log_lasting, out=aged[1:])
        if len(self._closed) >= ages:
            arriving, staying = aged[ages - 1 :: ages], aged[ages::ages]
            self._oldest_starts = np.where(arriving > staying, self._step - ages + 1, self._oldest_starts)
            np.maximum(arriving, staying, out=arriving)
        aged[:-1:ages] = opening
        self._scores = aged[:-1].reshape(-1, ages)
        self._scores += scores
        self._recent.append((scores, boundary))
        self._step += 1
        if len(self._recent) == 4 * ages:
            self._forget(3 * ages)

    def _forget(self, keep: int) -> None:
        """Keeps memory flat and scores precise through a span that lasts for hours."""
        self._scores -= self._scores.max()
        self._recent = self._recent[-keep:]
        oldest = set(self._oldest_starts.tolist())
        self._closed = {s: c for s, c in self._closed.items() if s >= self._step - keep or s in oldest}
