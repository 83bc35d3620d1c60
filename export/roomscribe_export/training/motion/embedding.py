"""The distances between HMMs, and points that lie as far apart."""

from __future__ import annotations

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from roomscribe.frames import Array
from roomscribe.motion.hmm import HmmBank
from roomscribe.motion.space import OUTLINE_STEPS, chosen, fit, landmarks, locate

DIMENSIONS = 8
_DRAWS = 4  # sequences from each HMM, for its distances


def arrange(symbols: HmmBank, dimensions: int, random: np.random.Generator) -> Array:
    """(M, dimensions) a point for each HMM."""
    indices = landmarks(len(symbols.means))
    distances = hmm_distances(symbols, indices, random)
    fixed = embed(distances[indices], dimensions)
    points = locate(fixed, distances)
    points[indices] = fixed
    return points


def hmm_distances(bank: HmmBank, others: Array, random: np.random.Generator, draws: int = _DRAWS) -> Array:
    """(M, len(others)) the root of the divergence a step, averaged over both directions.

    A divergence grows as the square of a difference, so it is its root that points can keep.
    """
    drawn = [_drawn(bank, index, draws, random) for index in range(len(bank.means))]
    own = np.array([fit(chosen(bank, [index]), some).mean() for index, some in enumerate(drawn)])
    few = chosen(bank, others)
    there = own[:, None] - np.array([fit(few, some).mean(axis=0) for some in drawn])
    back = own[others] - np.array([fit(bank, drawn[index]).mean(axis=0) for index in others]).T
    return np.sqrt(np.maximum(there + back, 0) / 2)


def embed(distances: Array, dimensions: int) -> Array:
    """(M, dimensions) points that minimise the sum of (f² - d²)² / 4f², from classical scaling."""
    count, squares = len(distances), distances.astype(np.float64) ** 2
    centring = np.eye(count) - 1 / count
    sizes, axes = np.linalg.eigh(-centring @ squares @ centring / 2)
    start = np.zeros((count, dimensions))
    start[:, :count] = (axes * np.sqrt(np.abs(sizes)))[:, ::-1][:, :dimensions]
    weights = 1 / (4 * np.maximum(squares, 0.01))

    def stress(flat: Array) -> tuple[float, Array]:
        points = flat.reshape(count, dimensions)
        errors = cdist(points, points, "sqeuclidean") - squares
        pulls = weights * errors
        return (pulls * errors).sum(), 8 * (pulls.sum(axis=1)[:, None] * points - pulls @ points).ravel()

    found = minimize(stress, start.ravel(), jac=True, method="L-BFGS-B")
    return found.x.reshape(count, dimensions).astype(np.float32)


def _drawn(bank: HmmBank, index: int, count: int, random: np.random.Generator) -> Array:
    """(count, OUTLINE_STEPS, D) sequences from one HMM."""
    entries = random.geometric(1 - bank.stay[index, :-1], (count, bank.stay.shape[1] - 1)).cumsum(axis=1)
    states = (entries[:, None] <= np.arange(OUTLINE_STEPS)[:, None]).sum(axis=2)
    return random.normal(bank.means[index, states], np.sqrt(bank.variances[index, states])).astype(np.float32)
