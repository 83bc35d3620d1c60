"""The body parts, their local skeleton features, and each part's vocabulary of HMMs."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import squareform

from roomscribe import frames as j
from roomscribe.frames import Array
from roomscribe.motion.classifier import Kernels
from roomscribe.motion.hmm import HmmBank
from roomscribe.motion.sampling import COURSE, ORDERS, POINTS, columns
from roomscribe_export.training.thinning import thinned

Points = tuple[int, ...]

PARTS: tuple[Points, ...] = (
    (j.HEAD, j.L_SHOULDER, j.L_ELBOW, j.L_WRIST),
    (j.HEAD, j.R_SHOULDER, j.R_ELBOW, j.R_WRIST),
    (j.L_ELBOW, j.L_WRIST, j.R_ELBOW, j.R_WRIST),
    (j.HEAD, j.NECK, j.L_WRIST, j.R_WRIST),
    (j.L_SHOULDER, j.R_SHOULDER, j.L_HIP, j.R_HIP),
    (j.NECK, j.L_HIP, j.L_KNEE, j.L_ANKLE),
    (j.NECK, j.R_HIP, j.R_KNEE, j.R_ANKLE),
    (j.L_KNEE, j.L_ANKLE, j.R_KNEE, j.R_ANKLE),
    (j.L_WRIST, j.R_WRIST, j.L_ANKLE, j.R_ANKLE),
)
_UPPER_BODY = (j.HEAD, j.NECK, j.L_ELBOW, j.L_WRIST, j.R_ELBOW, j.R_WRIST)
_LOWER_BODY = (j.L_KNEE, j.L_ANKLE, j.R_KNEE, j.R_ANKLE)
REGIONS: tuple[Points, ...] = (_UPPER_BODY, (*_UPPER_BODY, j.L_SHOULDER, j.L_HIP, *_LOWER_BODY, *COURSE[:3]))

MODELS, STATES = 2, 6  # of each part
CLUSTERED = 120  # sequences; a fixed number keeps training linear
_POOLING = 0.8  # the share of a state's variance that is the part's overall variance
_IDENTITY = np.eye(ORDERS * POINTS * 3, dtype=np.float32)


def body_parts(samples: Array, regions: tuple[Points, ...]) -> Kernels:
    """Every part in both of the paper's forms, which with their rates of change are 36 numbers each."""
    from_hips = [(part, _from_hips(part)) for part in (*PARTS, COURSE)]
    return _kernels(samples, from_hips + [(part, _between_joints(part)) for part in PARTS], regions)


def whole_body(samples: Array) -> Kernels:
    """The paper's ablation: all joints as a single part."""
    everything = tuple(range(POINTS))
    return _kernels(samples, [(everything, _from_hips(everything))], ())


def _from_hips(points: Points) -> Array:
    """The 12 coordinates of four joints, with velocities and accelerations."""
    return _IDENTITY[:, columns(points).ravel()]


def _between_joints(points: Points) -> Array:
    """The 18 coordinates of the six lines between four joints, with velocities."""
    starts, ends = zip(*combinations(points, 2), strict=True)
    return _IDENTITY[:, columns(ends, 2).ravel()] - _IDENTITY[:, columns(starts, 2).ravel()]


def _kernels(samples: Array, parts: Sequence[tuple[Points, Array]], regions: tuple[Points, ...]) -> Kernels:
    chosen = thinned(samples, CLUSTERED)
    hmms = [vocabulary(chosen @ projection) for _, projection in parts]
    bank = HmmBank(*(np.stack([getattr(h, table) for h in hmms]) for table in ("means", "variances", "stay")))
    return Kernels(tuple(points for points, _ in parts), np.stack([p for _, p in parts]), bank, regions)


def vocabulary(sequences: Array) -> HmmBank:
    """One HMM for each of (N, T, D) sequences; Ward's clusters of them; then one HMM a cluster."""
    count, steps, _ = sequences.shape
    even_split = np.eye(STATES, dtype=np.float32)[np.arange(steps) * STATES // steps].T  # (S, T)
    overall = sequences.var(axis=(0, 1)) + 1e-3
    own = _reestimated(sequences[:, None], np.broadcast_to(even_split, (count, 1, STATES, steps)), overall)
    tree = linkage(squareform(np.sqrt(kl_distances(own, sequences)), checks=False), "ward")
    members = np.eye(MODELS, dtype=np.float32)[cut_tree(tree, MODELS)[:, 0]].T[
        ..., None, None
    ]  # (M, N, 1, 1)
    hmms = _reestimated(sequences[None], members * even_split, overall)
    for _ in range(2):  # Baum-Welch
        hmms = _reestimated(sequences[None], members * hmms.posteriors(sequences).swapaxes(0, 1), overall)
    return hmms


def kl_distances(hmms: HmmBank, sequences: Array) -> Array:
    """(N, N) symmetric Kullback-Leibler distance a step, with sequence i as the sample of model i."""
    likelihoods = hmms.log_likelihoods(sequences).astype(np.float64) / sequences.shape[1]
    loss = likelihoods.diagonal()[:, None] - likelihoods
    return np.maximum(loss + loss.T, 0) / 2


def _reestimated(sequences: Array, posteriors: Array, overall: Array) -> HmmBank:
    """The M-step, from (M or 1, N, T, D) sequences and their (M, N, S, T) state posteriors."""
    visits = posteriors.sum(axis=(1, 3))[..., None] + 1e-6
    means = (posteriors @ sequences).sum(axis=1) / visits
    variances = np.maximum((posteriors @ sequences**2).sum(axis=1) / visits - means**2, 0)
    passes = posteriors[..., 0].sum(axis=(1, 2))[:, None]
    stay = (1 - passes / visits[..., 0]).clip(0.5, 0.95)
    stay[:, -1] = 1
    return HmmBank(means, (1 - _POOLING) * variances + _POOLING * overall, stay)
