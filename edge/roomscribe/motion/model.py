"""Everything that a bundle knows about motions, and how it names a closed segment."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from roomscribe.errors import InputError
from roomscribe.frames import Array, Skeletons
from roomscribe.motion.body import Movement
from roomscribe.motion.classifier import PartsClassifier
from roomscribe.motion.features import trunk_features
from roomscribe.motion.handling import Handling, object_distances
from roomscribe.motion.hmm import HmmBank
from roomscribe.motion.network import log_softmax
from roomscribe.motion.routines import Routines
from roomscribe.motion.sampling import sample
from roomscribe.motion.segmenter import Segment, SegmenterModel
from roomscribe.motion.space import Space

RANKED = 4
_PLAUSIBLE = 2  # of the classifier's best guesses may be called neighbours
_CLOSE_CALL = 0.6  # between two margins; only then is a cut clip worth running the segmenter on
_WINDOWS = 4  # that stand for a long activity
_GLIMPSE_STEPS, _GLIMPSE_EVIDENCE = 8, math.log(0.6)  # before a motion that is still going on is shown


@dataclass(frozen=True)
class Recognition:
    ranking: tuple[tuple[str, float], ...]  # the likeliest motions with their probabilities, best first
    known: bool  # whether the best is sure enough to be said
    neighbours: tuple[str, ...] = ()  # if not: the one or two motions that it lies near, if there are any


@dataclass(frozen=True)
class Doubt:
    """Turns scores into probabilities, and decides whether the best is good enough to be said."""

    temperature: float
    none_score: float  # "none of them" is one more class, with this score
    least_score: float  # nearly all right answers score higher

    def log_probabilities(self, scores: Array) -> Array:
        """(..., C) to (..., C + 1)."""
        none = np.full((*scores.shape[:-1], 1), self.none_score)
        return log_softmax(np.concatenate([scores, none], axis=-1) / self.temperature)

    def accepts(self, scores: Array) -> Array:
        return scores.max(axis=-1) >= self.least_score


@dataclass(frozen=True)
class MotionModel:
    motions: tuple[str, ...]  # in the order of every table
    primitives: HmmBank  # one a motion, over `trunk_features`
    segmenter: SegmenterModel  # its classes are the motions, then unrecognised, then background
    classifier: PartsClassifier | None  # None: the primitives classify
    evidence_weight: float  # of the segmenter's log probabilities, beside the classifier's scores
    doubt: Doubt
    longest_steps: int  # a longer segment is unlike any example, and is judged by windows of half this
    handling: Handling | None = None  # only if the training recordings had an `object` joint
    space: Space | None = None
    routines: Routines | None = None  # None if no motions of the bundle belong together

    def recognise(
        self, movement: Movement, evidence: Array | None = None, frames: Skeletons | None = None
    ) -> Recognition:
        """Names one action.

        `evidence` is the segmenter's, if it has seen the action already. `frames` may show a handled object.
        """
        scores = self.scores(movement, evidence)
        if self.handling and frames and (distances := object_distances(frames)) is not None:
            scores = scores + self.handling.scores(distances)
        probabilities = np.exp(self.doubt.log_probabilities(scores)).tolist()
        order = np.argsort(-scores)[:RANKED].tolist()
        ranking = tuple((self.motions[index], probabilities[index]) for index in order)
        known = bool(self.doubt.accepts(scores))
        near = [] if known or not self.space else self.space.neighbours(movement, order[:_PLAUSIBLE])
        return Recognition(ranking, known, tuple(self.motions[index] for index in near))

    def space_of(self, origin: str) -> Space:
        """For what cannot do without it. `origin` names the bundle."""
        if self.space is None:
            raise InputError(f"{origin}: this bundle has no proto-symbol space; train it again to get one")
        return self.space

    def scores(self, movement: Movement, evidence: Array | None = None) -> Array:
        """(C,) higher is likelier: the margins, all raised by how like its motion the winner is."""
        if self.classifier is None:
            return self.primitives.log_likelihoods(trunk_features(movement)) / len(movement)
        if len(movement) > self.longest_steps:
            size = self.longest_steps // 2
            starts = np.linspace(0, len(movement) - size, _WINDOWS).astype(int)
            samples = np.stack([sample(movement[start : start + size]) for start in starts])
            descriptor = self.classifier.descriptor(samples).mean(axis=0)
        else:
            descriptor = self.classifier.descriptor(sample(movement))
        margins = self.classifier.margins(descriptor)
        if self.evidence_weight and evidence is None and (margins > margins.max() - _CLOSE_CALL).sum() > 1:
            evidence = self.segmenter.evidence(movement)
        if evidence is not None:
            margins += self.evidence_weight * evidence[: len(margins)]
        return margins + self.classifier.likeness(descriptor, int(margins.argmax()))

    def glimpse(self, segment: Segment) -> str | None:
        """The name of an action that is still going on, from the segmenter's scores alone."""
        best = int(segment.evidence[: len(self.motions)].argmax())
        sure = len(segment.movement) >= _GLIMPSE_STEPS and segment.evidence.item(best) > _GLIMPSE_EVIDENCE
        return self.motions[best] if sure else None
