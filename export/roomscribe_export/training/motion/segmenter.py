"""Trains the segmenter: its network on made-up streams, its durations on the labelled spans."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import stats

from roomscribe.frames import Array
from roomscribe.motion.body import RATE_HZ
from roomscribe.motion.features import step_features
from roomscribe.motion.network import Network, log_softmax
from roomscribe.motion.segmenter import SegmenterModel
from roomscribe_export.progress import progress
from roomscribe_export.training.adam import Adam
from roomscribe_export.training.examples import Example, Take
from roomscribe_export.training.motion.augment import Random
from roomscribe_export.training.motion.backprop import gradients, initial_network
from roomscribe_export.training.motion.streams import SPEED_SPREAD, Streams

WIDTH, DEPTH = 96, 5  # sees the last 63 steps: 4.2 s
LOOKAHEAD = 11  # steps
LANES, LANE_STEPS = 5, 192  # one batch
BATCHES_PER_ROOT, MOST_BATCHES = 160, 6000  # times the square root of the spans, cut and uncut
LEARNING_RATE, WEIGHT_DECAY = 4e-3, 0.1
LABEL_SMOOTHING = 0.03
BOUNDARY_LOSS_WEIGHT = 5.0
NEAR_START = (0.3, 0.7, 1, 1, 1, 0.7, 0.3)  # the boundary target around a start
OLDEST_AGE = 8 * RATE_HZ  # past it, a span ends with the same chance at every step
SHORTEST_SPAN = 3  # steps


def train_segmenter(
    examples: Sequence[Example], takes: Sequence[Take], classes: Sequence[str], effort: float, seed: int
) -> SegmenterModel:
    """`classes` ends with background."""
    spans = len(examples) + sum(len(take.spans) for take in takes)
    batches = max(round(effort * min(BATCHES_PER_ROOT * spans**0.5, MOST_BATCHES)), 1)
    streams = Streams(examples, takes, classes)
    return SegmenterModel(
        network=_train_network(streams, len(classes), batches, np.random.default_rng(seed)),
        lookahead=LOOKAHEAD,
        log_ending=_durations(examples, classes),
        patience=4,
        class_weight=0.4,
        boundary_weight=2.0,
        boundary_biases=(1.0, 6.0),
    )


def _train_network(streams: Streams, classes: int, batches: int, random: Random) -> Network:
    sample = np.concatenate([_batch(streams, random)[0] for _ in range(20)])
    mean, scale = sample.mean(axis=(0, 1)), sample.std(axis=(0, 1)) + 0.05
    network = initial_network(len(mean), WIDTH, DEPTH, classes + 2, random)
    network.exit_bias[-2:] = -3
    optimiser = Adam(network, WEIGHT_DECAY)
    for batch in progress(range(batches), "segmenter"):
        features, labels, near_start = _batch(streams, random)
        features = (features - mean) / scale
        trace: list[Array] = []
        outputs = network.run(features, [], trace)
        errors = _loss_gradient(outputs, labels, near_start)
        rate = LEARNING_RATE * min((batch + 1) / (0.05 * batches), 1 - batch / batches)
        optimiser.step(gradients(network, features, trace, errors), rate)
    entry = network.entry / scale[:, None]  # the appliance then needs no standardising
    return replace(network, entry=entry, entry_bias=network.entry_bias - mean @ entry)


def _batch(streams: Streams, random: Random) -> tuple[Array, Array, Array]:
    """(LANE_STEPS, LANES, ...) features, classes and boundary targets."""
    movements, labels, starts = zip(*(streams.draw(LANE_STEPS, random) for _ in range(LANES)), strict=True)
    return (
        np.stack([step_features(movement) for movement in movements], axis=1),
        np.stack(labels, axis=1),
        np.stack(list(map(_boundary_targets, labels, starts)), axis=1),
    )


def _boundary_targets(labels: Array, starts: Array) -> Array:
    """(T, 2) nearness to a change of class, and to a new span of the same class."""
    changes = np.diff(labels, prepend=labels[0]) != 0
    repeats = starts & ~changes & (np.arange(len(starts)) > 0)
    return np.stack(
        [np.convolve(kind, NEAR_START, "same").clip(max=1) for kind in (changes, repeats)], axis=1
    )


def _loss_gradient(outputs: Array, labels: Array, starts: Array) -> Array:
    """Of the cross-entropies of class and boundary, each judged LOOKAHEAD steps late."""
    errors, late, classes = np.zeros_like(outputs), outputs[LOOKAHEAD:], outputs.shape[-1] - 2
    wanted = (labels[:-LOOKAHEAD, :, None] == np.arange(classes)) * (1 - LABEL_SMOOTHING)
    errors[LOOKAHEAD:, :, :-2] = np.exp(log_softmax(late[..., :-2])) - wanted - LABEL_SMOOTHING / classes
    boundary = 0.5 + 0.5 * np.tanh(late[..., -2:] / 2)
    errors[LOOKAHEAD:, :, -2:] = BOUNDARY_LOSS_WEIGHT * (boundary - starts[:-LOOKAHEAD])
    return errors / labels.size


def _durations(examples: Sequence[Example], classes: Sequence[str]) -> Array:
    """(C, A) log chance of ending at each age: log-normal for a motion, memoryless for background."""
    edges = np.log(np.arange(OLDEST_AGE + 1) + 0.5)
    ending = np.full((len(classes), OLDEST_AGE), 1 / (2 * RATE_HZ))
    for row, name in enumerate(classes[:-1]):
        logs = np.log([len(e.movement) for e in [e for e in examples if e.motion == name] or examples])
        lasting = stats.norm.logsf(edges, logs.mean(), np.hypot(logs.std(), SPEED_SPREAD))
        ending[row] = -np.expm1(np.diff(lasting))
        ending[row, : SHORTEST_SPAN - 1] = 0
    ending[:, -1] = ending[:, -1].clip(max=1 / OLDEST_AGE)  # what has lasted this long may last for hours
    return np.log(ending.clip(1e-12, 0.5)).astype(np.float32)
