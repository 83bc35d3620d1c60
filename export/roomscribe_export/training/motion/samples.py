"""What the classifier learns from: each example, varied copies of it, and movements that are none of them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from roomscribe.frames import L_ELBOW, L_WRIST, Array, length
from roomscribe.motion.body import Movement
from roomscribe.motion.features import heading, yaw
from roomscribe.motion.sampling import sample
from roomscribe_export.training.examples import Example, Take
from roomscribe_export.training.motion.augment import (
    Random,
    could_be_seated,
    mirrored,
    paced,
    performed,
    replayed,
    sensed,
)

WANTED = 2400  # samples; a small data set gets more copies of each example
FEWEST_COPIES, MOST_COPIES = 4, 16
_CROP = 0.12  # the most that a copy loses at each end, as the segmenter's cuts are not exact
_SPEED_SPREAD = 0.4
_SEATED_SHARE = 0.2
_IDLE_SHARE = 0.2  # of copies that keep still before and after, as a loosely cut clip does
_CHIMERA_SHARE = 0.2  # of the gestures
_LEFT_ARM = [L_ELBOW, L_WRIST]


@dataclass(frozen=True)
class Samples:
    values: Array  # (N, SAMPLES, F), in random order
    labels: Array  # (N,) the motion's number; one past the last for anything else
    subjects: Array  # (N,) numbers
    sources: Array  # (N,) the number of the example that each was made from
    clips: Array  # (N,) the same, but an example and its repeats share a number
    unchanged: Array  # (N,) whether it is that example itself

    def __len__(self) -> int:
        return len(self.labels)

    def folds(self, count: int, motions: int) -> Array:
        """(N,) fold numbers that never split a subject, or with a single subject a clip.

        A motion that would lie in one fold, as a home's own does, is split by clip: an SVM that never met it
        could only be wrong.
        """
        folds = next(g for g in (self.subjects, self.clips, np.arange(len(self))) if np.ptp(g)) % count
        for own in self.labels == np.arange(motions)[:, None]:
            if not np.ptp(folds[own]):
                folds[own] += np.unique(self.clips[own], return_inverse=True)[1]
        return folds % count


def make_samples(
    examples: Sequence[Example], takes: Sequence[Take], motions: Sequence[str], random: Random
) -> Samples:
    usual = [len(example.movement) for example in examples]
    examples = [*examples, *(example for take in takes for example in _background(take, usual, random))]
    copies = int(np.clip(WANTED // len(examples), FEWEST_COPIES, MOST_COPIES))
    examples += _chimeras(examples, random)
    subjects = sorted({example.subject for example in examples})

    sources = np.arange(len(examples)).repeat(copies)
    order = random.permutation(len(sources))
    values = np.empty((len(sources), *sample(examples[0].movement).shape), np.float32)
    for row, index in enumerate(order.tolist()):
        movement = examples[index // copies].movement
        values[row] = sample(_copy(movement, random) if index % copies else movement)
    labels = np.array([motions.index(e.motion) if e.motion in motions else len(motions) for e in examples])
    subject = np.array([subjects.index(example.subject) for example in examples])
    clips = np.cumsum([not example.repeat for example in examples]) - 1
    sources = sources[order]
    return Samples(values, labels[sources], subject[sources], sources, clips[sources], order % copies == 0)


def _copy(movement: Movement, random: Random) -> Movement:
    movement = replayed(
        movement, paced(len(movement), float(np.exp(random.normal(0, _SPEED_SPREAD))), random)
    )
    head, tail = (random.random(2) * _CROP * len(movement)).astype(int)
    movement = movement[head : len(movement) - tail]
    if random.random() < _IDLE_SHARE:
        before, after = (random.random(2) * 0.5 * len(movement)).astype(int)
        rows = np.arange(-before, len(movement) + after).clip(0, len(movement) - 1)
        movement = replayed(movement, rows)
    seated = random.random() < _SEATED_SHARE and could_be_seated(movement)
    return sensed(performed(movement, random, seated), random)


def _background(take: Take, lengths: Sequence[int], random: Random) -> Iterator[Example]:
    """Stretches between the take's spans, about as many as the spans and as long as actions are."""
    free = np.ones(len(take.movement), bool)
    for _, start, end in take.spans:
        free[start:end] = False
    for _ in range(3 * len(take.spans)):
        start = int(random.integers(len(free)))
        stretch = slice(start, start + lengths[int(random.integers(len(lengths)))])
        if free[stretch].all():
            yield Example(take.movement[stretch], "", take.subject)


def _chimeras(examples: Sequence[Example], random: Random) -> list[Example]:
    """Gestures with the left arm of a mirrored one: made-up unknown motions that lie near the known ones.

    One that turns out to be a real gesture, as two waving hands may, is dropped.
    """
    gestures = [example for example in examples if could_be_seated(example.movement)]
    gestures = [gestures[index] for index in random.permutation(len(gestures))[:500]]
    outlines = np.array([_facing_forward(gesture.movement, 8).pose for gesture in gestures])
    chimeras = []
    for index, gesture in enumerate(gestures[: int(2 * _CHIMERA_SHARE * len(gestures))]):
        other = gesture if random.random() < 0.6 else gestures[random.integers(len(gestures))]
        steps = len(gesture.movement)
        movement = _facing_forward(gesture.movement, steps)
        movement.bones[:, _LEFT_ARM] = mirrored(_facing_forward(other.movement, steps)).bones[:, _LEFT_ARM]
        distances = length(outlines - _facing_forward(movement, 8).pose).max(axis=2).mean(axis=1)  # metres
        if distances.min() > max(0.15, 0.6 * distances[index]):
            chimeras.append(Example(movement, "", gesture.subject))
    return chimeras


def _facing_forward(movement: Movement, steps: int) -> Movement:
    movement = replayed(movement, np.linspace(0, len(movement) - 1, steps))
    return movement.turned(yaw(heading(movement)))
