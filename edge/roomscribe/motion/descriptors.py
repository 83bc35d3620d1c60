"""Fixed-length descriptors of a sampled segment. Each has unit length, and is one kernel of the SVM."""

from __future__ import annotations

from functools import cache

import numpy as np

from roomscribe.frames import Array, unit
from roomscribe.motion.hmm import HmmBank

_NOISE_FLOOR = 0.05 / 9  # the share of a segment's variance below which a direction counts as noise


def fisher_scores(hmms: HmmBank, observations: Array) -> Array:
    """(..., M, S, 2D + 1) gradients of each model's log likelihood, by state.

    With respect to the means in standard deviations, the log standard deviations over root 2, and the
    log odds of staying: the units in which a Gaussian's Fisher information is 1.
    """
    posteriors = hmms.posteriors(observations)
    *groups, models, states, steps = posteriors.shape
    powers = np.concatenate([observations, observations * observations], axis=-1)
    moments = (posteriors.reshape(*groups, -1, steps) @ powers).reshape(*groups, models, states, 2, -1)
    visits = posteriors.sum(axis=-1, keepdims=True)
    first = moments[..., 0, :] - visits * hmms.means
    second = moments[..., 1, :] - hmms.means * (first + moments[..., 0, :])
    # A state is left once if the path ends beyond it; every other visit but the last step is a stay.
    ends = posteriors[..., -1:]
    left = 1 - ends.cumsum(axis=-2)
    stay = hmms.stay[..., None]
    by_stay = (visits - ends - left) * (1 - stay) - left * stay
    by_spread = (second / hmms.variances - visits) * 0.5**0.5
    return np.concatenate([first / np.sqrt(hmms.variances), by_spread, by_stay], axis=-1)


def fisher_vectors(hmms: HmmBank, observations: Array) -> Array:
    """(..., M * S * (2D + 1)) signed square roots of the Fisher scores."""
    scores = fisher_scores(hmms, observations)
    scores = scores.reshape(*scores.shape[:-3], -1)
    return unit(scores / np.sqrt(np.abs(scores) + 1e-3))


def log_covariance(samples: Array) -> Array:
    """The upper triangle of the matrix logarithm of how (..., T, D) samples vary together, and with time.

    It tells which joints move with which, whatever the posture and the size of the movement. As T is
    smaller than D, the logarithm is taken through the T x T Gram matrix.
    """
    *batch, steps, size = samples.shape
    clock, triangle = _constants(steps, size)
    values = np.concatenate([samples, np.broadcast_to(clock, (*batch, *clock.shape))], axis=-1)
    values -= values.mean(axis=-2, keepdims=True)
    spreads, directions = np.linalg.eigh(values @ values.swapaxes(-1, -2))
    spreads = np.maximum(spreads, 1e-6)
    gains = np.log1p(spreads / (_NOISE_FLOOR * spreads.sum(axis=-1, keepdims=True))) / spreads
    modes = directions.swapaxes(-1, -2) @ values
    logarithm = modes.swapaxes(-1, -2) @ (modes * gains[..., None])
    return unit(logarithm.reshape(*batch, -1).take(triangle, axis=-1))


@cache
def _constants(steps: int, size: int) -> tuple[Array, Array]:
    """Three slow cosines that stand for time, and the flat indices of the covariance's upper triangle."""
    clock = 0.5 * np.cos(np.linspace(0, np.pi, steps)[:, None] * (1, 2, 3))
    return clock.astype(np.float32), np.flatnonzero(np.tri(size + 3).T)
