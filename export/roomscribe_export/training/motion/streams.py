"""Uncut streams with a class at every step, made from labelled examples.

Joins must be seamless, and one made-up sensor sees a whole stream. Otherwise the network learns to find
the seams, which no real room has, instead of where an action begins and ends.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from roomscribe.frames import Array, unit
from roomscribe.motion.body import RATE_HZ, REST, Movement, interpolate
from roomscribe.motion.joining import continuing, hip_height
from roomscribe.motion.segmenter import held
from roomscribe_export.training.examples import Example, Take
from roomscribe_export.training.motion.augment import (
    Random,
    could_be_seated,
    paced,
    performed,
    prolonged,
    replayed,
    sensed,
    wander,
)

SPEED_SPREAD = 0.42  # of the log of the playing speed: half and double speed are well inside
REPEAT_CHANCE = 0.2  # of the same motion again: the hardest boundary to see
PROLONG_CHANCE = 0.15
REST_CHANCE = 0.35
_LONGEST_PIECE = 14 * RATE_HZ
_SAME_POSTURE_M = 0.17  # of hip height
_SEATED_M = 0.47


class Piece(NamedTuple):
    movement: Movement
    labels: Array  # (T,) each step's class
    starts: Array  # (T,) whether a span starts there


class Streams:
    def __init__(self, examples: Sequence[Example], takes: Sequence[Take], classes: Sequence[str]) -> None:
        """`classes` ends with unrecognised and background."""
        self._background = len(classes) - 1
        number = {name: index for index, name in enumerate(classes)}
        self._clips = [self._labelled(e.movement, [(number[e.motion], 0, len(e.movement))]) for e in examples]
        self._takes = [self._labelled(t.movement, [(number[m], a, b) for m, a, b in t.spans]) for t in takes]
        self._first_heights = [hip_height(example.movement[:1]) for example in examples]
        self._seatable = [could_be_seated(example.movement) for example in examples]
        labels = np.array([number[example.motion] for example in examples])
        self._alike = [np.flatnonzero(labels == label) for label in range(len(classes))]
        self._clip_shares = (np.bincount(labels)[labels] ** -0.5).cumsum()  # rare classes come up more often
        self._take_shares = np.cumsum([len(take.movement) for take in takes])
        self._take_chance = min(0.3 * sum(len(take.spans) for take in takes) / len(examples), 0.3)

    def draw(self, steps: int, random: Random) -> Piece:
        pieces, total = [], 0
        for piece in self._pieces(random):
            pieces.append(piece)
            if (total := total + len(piece.labels)) >= steps:
                break
        movements, labels, starts = zip(*pieces, strict=True)
        first = int(random.integers(total - steps + 1)) * (random.random() < 0.5)
        window = slice(first, first + steps)
        movement = sensed(Movement.join(movements)[window], random)
        return Piece(movement, np.concatenate(labels)[window], np.concatenate(starts)[window])

    def _pieces(self, random: Random) -> Iterator[Piece]:
        """Actions, some straight after each other and some with a rest between."""
        last: Piece | None = None
        while True:
            action = self._action(last, random)
            pieces = [action]
            if random.random() < REST_CHANCE:
                pose = last.movement if last and random.random() < 0.5 else action.movement[:1]
                pieces.insert(0, self._rest(pose, random))
            for piece in pieces:
                last = (
                    piece._replace(movement=_after(last.movement, piece.movement, random)) if last else piece
                )
                yield last

    def _action(self, last: Piece | None, random: Random) -> Piece:
        if random.random() < self._take_chance:
            piece, seated, gesture = self._takes[_pick(self._take_shares, random)], False, False
        else:
            index, seated = self._next_clip(last, random)
            piece, gesture = self._clips[index], self._seatable[index]
        first = int(random.integers(max(len(piece.labels) - _LONGEST_PIECE, 0) + 1))
        window = slice(first, first + _LONGEST_PIECE)
        movement, labels, starts = piece.movement[window], piece.labels[window], piece.starts[window]
        rows = np.arange(len(labels))
        if gesture and random.random() < PROLONG_CHANCE:
            rows = prolonged(len(labels), random)
        rows = interpolate(rows, paced(len(rows), float(np.exp(random.normal(0, SPEED_SPREAD))), random))
        nearest = rows.round().astype(np.intp)
        starts = np.diff(starts.cumsum()[nearest], prepend=0) > 0
        return Piece(performed(replayed(movement, rows), random, seated), labels[nearest], starts)

    def _next_clip(self, last: Piece | None, random: Random) -> tuple[int, bool]:
        """A clip that, if a few tries find one, starts in the posture that `last` ends in; and if seated."""
        if last is None:
            index = _pick(self._clip_shares, random)
            return index, self._seatable[index] and random.random() < 0.15
        height, label = hip_height(last.movement[-1:]), last.labels[-1]
        for _ in range(6):
            again = label != self._background and random.random() < REPEAT_CHANCE
            index = int(random.choice(self._alike[label])) if again else _pick(self._clip_shares, random)
            if abs(self._first_heights[index] - height) < _SAME_POSTURE_M:
                break
            if self._seatable[index] and abs(_SEATED_M - height) < _SAME_POSTURE_M and random.random() < 0.3:
                return index, True
        return index, False

    def _rest(self, pose: Movement, random: Random) -> Piece:
        """Keeping the last step of `pose`: dead still, swaying, or fidgeting."""
        still = held(pose[-1:], int(random.integers(3, 4 * RATE_HZ)))[1:]
        sway = (
            0.15 * random.random() ** 2 * wander(len(still), int(random.integers(8, 30)), REST.shape, random)
        )
        return self._labelled(Movement(unit(still.bones + sway), still.shift), [])

    def _labelled(self, movement: Movement, spans: list[tuple[int, int, int]]) -> Piece:
        labels, starts = np.full(len(movement), self._background), np.zeros(len(movement), bool)
        for label, start, end in spans:
            labels[start:end] = label
            starts[start : start + 1] = label < self._background - 1  # unrecognised ones run together
        return Piece(movement, labels, starts)


def _after(before: Movement, movement: Movement, random: Random) -> Movement:
    """Blended, but a jump where a blend would look like sitting down, and now and then by chance."""
    jump = abs(hip_height(before[-1:]) - hip_height(movement[:1])) > _SAME_POSTURE_M or random.random() < 0.1
    return continuing(before, movement, 1 if jump else int(random.integers(4, 20)))


def _pick(cumulative_shares: Array, random: Random) -> int:
    return int(cumulative_shares.searchsorted(random.random() * cumulative_shares[-1]))
