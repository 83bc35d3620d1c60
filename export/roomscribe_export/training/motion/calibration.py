"""Fits the confidence to how often the classifier is right about people that it has not seen."""

from __future__ import annotations

import numpy as np
from scipy.optimize import minimize

from roomscribe.frames import Array
from roomscribe.motion.model import Doubt

REJECTED_SHARE = 0.08  # of right answers: the price of rejecting most motions that were never seen
UNKNOWN_REJECTED_SHARE = 0.85  # enough, where the data has examples of unknown motions to tell by
_FEWEST_UNKNOWN = 50  # examples, for that
_HIGHEST_LEAST_SCORE = 1.45  # of the 2 that a perfect margin and likeness give, however easy the examples


def least_score(scores: Array, labels: Array, unknown: Array) -> float:
    """From (N, C) held-out scores of real examples. `unknown` (N,) marks those labelled unrecognised."""
    best = scores.max(axis=1)
    right = best[scores.argmax(axis=1) == labels]
    bounds = [_HIGHEST_LEAST_SCORE, np.quantile(right if len(right) else best, REJECTED_SHARE)]
    if unknown.sum() >= _FEWEST_UNKNOWN:
        bounds.append(np.quantile(best[unknown], UNKNOWN_REJECTED_SHARE))
    return float(min(bounds))


def calibrate(scores: Array, labels: Array, examples: int, least: float) -> Doubt:
    """From (N, C) held-out scores of copies of so many `examples`. Label C is "none of them"."""
    rows = np.arange(len(labels))
    hedge = 1 / (examples + 2)  # as Platt does: a few examples without an error do not prove certainty

    def doubt(parameters: Array) -> Doubt:
        return Doubt(float(np.exp(parameters[0])), float(parameters[1]), least)

    def loss(parameters: Array) -> float:
        logs = doubt(parameters).log_probabilities(scores)
        return -((1 - hedge) * logs[rows, labels].mean() + hedge * logs.mean())

    return doubt(minimize(loss, [0.0, least], method="Powell", bounds=[(-3, 4), (least - 2, least)]).x)
