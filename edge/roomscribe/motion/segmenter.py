"""Cuts a stream of movement into actions, causally."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from roomscribe.frames import Array
from roomscribe.motion.body import RATE_HZ, Movement
from roomscribe.motion.decoder import Decoder, Span
from roomscribe.motion.features import step_features
from roomscribe.motion.network import Network, log_softmax

_KEPT_STEPS = 60 * RATE_HZ  # a longer action is classified by its last minute
_CONTEXT_STEPS = 10 * RATE_HZ  # that a successor sees of what is settled already
_SHORTEST_MOTION, _SHORTEST_UNRECOGNISED = 4, 12  # steps; anything shorter is a twitch or a glitch


@dataclass(frozen=True)
class SegmenterModel:
    """Scores each step for C classes (the motions, unrecognised, background), and for being a boundary."""

    network: Network  # from `step_features` to C logits and the log odds of a change and of a repeat
    lookahead: int  # steps: the output at step t is about step t - lookahead
    log_ending: Array  # (C, A) durations, as `Decoder` takes them
    patience: int  # steps that a closed span waits before it is final
    class_weight: float  # of one step's class scores against the durations; steps are far from independent
    boundary_weight: float
    boundary_biases: tuple[
        float, float
    ]  # for a change of class and a repeat; they repay a span's duration cost

    def evidence(self, movement: Movement) -> Array:
        """(C,) the mean log probability of each class over one action."""
        outputs = self.network.run(step_features(held(movement, self.lookahead)), [])
        return log_softmax(outputs[self.lookahead :, :-2]).mean(axis=0)


@dataclass(frozen=True)
class Segment:
    """One action, from step `start` to one before `end`."""

    start: int
    end: int
    movement: Movement
    evidence: Array  # as `SegmenterModel.evidence`, but with the stream around it in view


class Segmenter:
    """Follows one unbroken stream."""

    def __init__(self, model: SegmenterModel) -> None:
        self._model = model
        motions = len(model.log_ending) - 2
        self._shortest = [*[_SHORTEST_MOTION] * motions, _SHORTEST_UNRECOGNISED, np.inf]
        self._decoder = Decoder(model.log_ending, model.patience)
        self._past: list[Array] = []
        self._steps = 0
        self._movement: Movement | None = None  # the latest steps
        self._scores = np.empty((0, len(model.log_ending)), np.float32)  # theirs, as far as they are known
        # For a successor, in the stream's steps: its own first; the first that is still to be reported;
        # and the start of an action that began before its own first.
        self._first = self._unsettled = self._begun = 0

    def hand_over(self, model: SegmenterModel) -> tuple[Segmenter, list[Segment]]:
        """Another model's segmenter for the same stream, and the actions that it finds to have ended.

        It goes over all that is not settled again, so that no action is lost, cut in two or reported twice.
        """
        successor = Segmenter(model)
        if self._movement is None:
            return successor, []
        path, ongoing = self._decoder.best_path, self.ongoing
        unsettled = max(self._first + (path[0].start if path else 0), self._unsettled)
        total = self._first + self._steps
        first = max(unsettled - _CONTEXT_STEPS, total - len(self._movement))
        successor._first, successor._unsettled = first, unsettled
        successor._begun = min(ongoing.start, first) if ongoing else first
        return successor, successor.push(self._movement[first - total :])

    def push(self, movement: Movement) -> list[Segment]:
        """Takes the next steps, and returns the actions that have ended."""
        if not len(movement):
            return []
        model, count = self._model, len(movement)
        early = max(model.lookahead - self._steps, 0)  # outputs about steps before the first
        if self._movement is not None:
            movement = Movement.join([self._movement[-_KEPT_STEPS:], movement])
        self._movement, self._steps = movement, self._steps + count
        outputs = model.network.run(step_features(movement[-count - 1 :])[-count:], self._past)[early:]
        scores = log_softmax(outputs[:, :-2])
        self._scores = np.concatenate([self._scores[-_KEPT_STEPS:], scores])
        boundaries = model.boundary_weight * outputs[:, -2:] + model.boundary_biases
        return self._segments(self._decoder.push(model.class_weight * scores, boundaries))

    def finish(self) -> list[Segment]:
        """Ends the stream, and returns every action that is left."""
        if self._movement is None:
            return []
        segments = self.push(held(self._movement[-1:], self._model.lookahead)[1:])
        return segments + self._segments(self._decoder.best_path)

    @property
    def ongoing(self) -> Segment | None:
        """The action that has begun and not ended, so far."""
        return next(iter(self._segments(self._decoder.best_path[-1:])), None)

    def _segments(self, spans: list[Span]) -> list[Segment]:
        return [
            self._segment(span)
            for span in spans
            if span.end - span.start >= self._shortest[span.label]
            and self._first + (span.start + span.end) / 2 > self._unsettled
        ]

    def _segment(self, span: Span) -> Segment:
        assert self._movement is not None
        scored = self._steps - self._model.lookahead
        movement = self._movement[_among_latest(span, self._steps, len(self._movement))]
        scores = self._scores[_among_latest(span, scored, len(self._scores))]
        start = self._first + span.start if span.start else self._begun
        return Segment(
            max(start, self._unsettled), self._first + span.end, movement, scores.sum(0) / len(scores)
        )


def held(movement: Movement, steps: int) -> Movement:
    """The movement, then its last pose kept still for `steps`."""
    still = Movement(movement.bones[-1:].repeat(steps, axis=0), np.zeros((steps, 3), np.float32))
    return Movement.join([movement, still])


def _among_latest(span: Span, total: int, kept: int) -> slice:
    """Where a span lies in an array that keeps only the latest of `total` steps."""
    return slice(max(span.start - total + kept, 0), span.end - total + kept)
