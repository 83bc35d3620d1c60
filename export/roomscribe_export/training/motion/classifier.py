"""Trains the body-parts classifier, and exports it pruned and folded into one table."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from joblib import delayed
from sklearn.utils.extmath import randomized_svd

from roomscribe.frames import Array
from roomscribe.motion.classifier import Kernels, PartsClassifier
from roomscribe.motion.hmm import HmmBank
from roomscribe_export.parallel import in_parallel
from roomscribe_export.training.motion.mkl import Machine, train_mkl
from roomscribe_export.training.motion.samples import Samples
from roomscribe_export.training.thinning import thinned

MOST_PARTS = 12  # that survive pruning; each costs time on the appliance
COVARIANCE_SHARE = 0.45  # of the kernel, before MKL weighs it
FOLDS = 3
_PART_AXES, _REGION_AXES = 80, 320  # principal axes kept of each descriptor
_AXES_SAMPLE = 1200  # examples that they are found from
_NEAR_CENTRE = 0.01  # of a total variance of 1; keeps the likeness finite when there is only one motion
_CHUNK = 256  # examples a job


@dataclass(frozen=True)
class _Compression:
    """One descriptor on its principal axes: the SVM is then small, however long the descriptor."""

    mean: Array  # (length,)
    axes: Array  # (length, axes), scaled to the kernel's share of the variance


def train_classifier(samples: Samples, kernels: Kernels, classes: int) -> tuple[PartsClassifier, Array]:
    """Returns it with (N, C) scores of each sample from an SVM that did not see its subject."""
    compressions = _compressions(kernels, thinned(samples.values, _AXES_SAMPLE))
    jobs = [
        delayed(_compressed)(kernels, compressions, samples.values[first : first + _CHUNK])
        for first in range(0, len(samples), _CHUNK)
    ]
    features = np.concatenate(in_parallel(jobs, "descriptors"))
    sizes = [compression.axes.shape[1] for compression in compressions]

    few = thinned(np.arange(len(samples)), 2 * _AXES_SAMPLE)
    kept = _worth_keeping(kernels, _fit(features, samples, few, classes, sizes))
    features = features[:, np.isin(np.arange(len(sizes)).repeat(sizes), kept)]
    compressions, sizes = [compressions[k] for k in kept], [sizes[k] for k in kept]

    fold = samples.folds(FOLDS, classes)
    subsets = [slice(None), *(fold != held_out for held_out in np.unique(fold))]
    machine, *checks = in_parallel(
        [delayed(_fit)(features, samples, s, classes, sizes) for s in subsets], "SVMs"
    )
    held_out = np.empty((len(samples), classes), np.float32)
    for trained, check in zip(subsets[1:], checks, strict=True):
        margins, likenesses = np.hsplit(check.margins(features[~np.asarray(trained)]), 2)
        winners = margins.argmax(axis=1, keepdims=True)
        held_out[~np.asarray(trained)] = margins + np.take_along_axis(likenesses, winners, axis=1)
    return _folded(_pruned(kernels, kept), compressions, machine), held_out


def _fit(
    features: Array, samples: Samples, subset: slice | Array, classes: int, sizes: Sequence[int]
) -> Machine:
    """The SVMs, and beside them as C more outputs the likeness to each motion's centre."""
    features, labels = features[subset], samples.labels[subset]
    svms = train_mkl(features, labels, classes, sizes)
    members = (labels == np.arange(classes)[:, None]).astype(np.float32)
    centres = members @ features / np.maximum(members.sum(axis=1, keepdims=True), 1)
    likenesses = centres.T / ((centres**2).sum(axis=1) + _NEAR_CENTRE)
    return Machine(
        np.hstack([svms.weights, likenesses]), np.pad(svms.biases, (0, classes)), svms.kernel_weights
    )


def _described(kernels: Kernels, values: Array) -> list[Array]:
    batches = [kernels.describe(values[first : first + 16]) for first in range(0, len(values), 16)]
    return [np.concatenate(descriptor) for descriptor in zip(*batches, strict=True)]


def _compressions(kernels: Kernels, values: Array) -> list[_Compression]:
    parts, regions = len(kernels.parts), len(kernels.regions)
    of_regions = COVARIANCE_SHARE if regions else 0
    plan = [(_PART_AXES if parts > 1 else _REGION_AXES, (1 - of_regions) / parts)] * parts
    plan += [(_REGION_AXES, of_regions / regions) for _ in range(regions)]
    compressions = []
    for descriptors, (count, share) in zip(_described(kernels, values), plan, strict=True):
        mean = descriptors.mean(axis=0)
        axes = randomized_svd(descriptors - mean, count, n_iter=1, random_state=0)[2].T
        compressions.append(
            _Compression(mean, axes * (share / (descriptors.var(axis=0).sum() + 1e-3)) ** 0.5)
        )
    return compressions


def _compressed(kernels: Kernels, compressions: Sequence[_Compression], values: Array) -> Array:
    pairs = zip(_described(kernels, values), compressions, strict=True)
    return np.concatenate([(descriptors - c.mean) @ c.axes for descriptors, c in pairs], axis=1)


def _worth_keeping(kernels: Kernels, machine: Machine) -> list[int]:
    """The parts with the most weight, and every region."""
    parts = len(kernels.parts)
    weights = (machine.kernel_weights[:parts] ** 3).mean(axis=1)  # one motion's need outweighs a general use
    return sorted(np.argsort(-weights)[:MOST_PARTS].tolist()) + list(
        range(parts, len(machine.kernel_weights))
    )


def _pruned(kernels: Kernels, kept: Sequence[int]) -> Kernels:
    parts, hmms = [k for k in kept if k < len(kernels.parts)], kernels.hmms
    return replace(
        kernels,
        parts=tuple(kernels.parts[k] for k in parts),
        projections=kernels.projections[parts],
        hmms=HmmBank(hmms.means[parts], hmms.variances[parts], hmms.stay[parts]),
    )


def _folded(kernels: Kernels, compressions: Sequence[_Compression], machine: Machine) -> PartsClassifier:
    blocks = np.split(machine.weights, np.cumsum([c.axes.shape[1] for c in compressions[:-1]], dtype=int))
    table = np.concatenate([c.axes @ block for c, block in zip(compressions, blocks, strict=True)]).T
    scales = np.abs(table).max(axis=1) / 127 + 1e-12
    weights = np.ascontiguousarray((table / scales[:, None]).round(), np.int8)
    biases = machine.biases - scales * (weights @ np.concatenate([c.mean for c in compressions]))
    return PartsClassifier(kernels, weights, scales, biases, machine.kernel_weights.T)
