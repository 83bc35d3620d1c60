"""Multiple kernel learning with linear kernels, solved in the primal: time is linear in the examples."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from roomscribe.frames import Array

NORM = 3.0  # the p of the kernel weights' p-norm; 1 is the paper's simplex, and sparser
PENALTY = 0.1
_ROUNDS, _ITERATIONS = 3, 25


@dataclass(frozen=True)
class Machine:
    """One SVM a class, against the rest."""

    weights: Array  # (D, C)
    biases: Array  # (C,)
    kernel_weights: Array  # (K, C); their mean p-th power is 1

    def margins(self, features: Array) -> Array:
        return features @ self.weights + self.biases


def train_mkl(features: Array, labels: Array, classes: int, sizes: Sequence[int]) -> Machine:
    """Alternates the SVMs with the closed form of their kernel weights (Kloft and others, 2011).

    `features` (N, D) are centred, and are K kernels of these `sizes` side by side.
    A label of `classes` or more is a negative for every class.
    """
    signs = np.where(labels[:, None] == np.arange(classes), 1, -1).astype(np.float32)
    starts = np.cumsum([0, *sizes[:-1]])
    machine = Machine(
        np.zeros((features.shape[1], classes), np.float32),
        signs.mean(axis=0),
        np.ones((len(sizes), classes), np.float32),
    )
    for remaining in reversed(range(_ROUNDS)):
        penalties = PENALTY / machine.kernel_weights.repeat(sizes, axis=0)
        machine = _train_svms(features, signs, penalties, machine)
        if remaining:
            shares = (np.add.reduceat(machine.weights**2, starts) + 1e-12) ** (1 / (NORM + 1))
            shares /= (shares**NORM).mean(axis=0) ** (1 / NORM)
            machine = Machine(machine.weights, machine.biases, shares)
    return machine


def _train_svms(features: Array, signs: Array, penalties: Array, start: Machine) -> Machine:
    """Minimises squared hinge loss plus `penalties` (D, C) times squared weights, from `start`."""
    curvature = 0.2 * np.einsum("nd,nd->d", features, features)[:, None] + penalties
    scale = np.vstack([curvature, np.full(signs.shape[1], 0.2 * len(signs), np.float32)]) ** -0.5

    def unpacked(flat: Array) -> Machine:
        table = flat.astype(np.float32).reshape(scale.shape) * scale
        return Machine(table[:-1], table[-1], start.kernel_weights)

    def loss_and_gradient(flat: Array) -> tuple[float, Array]:
        machine = unpacked(flat)
        shortfall = np.maximum(1 - signs * machine.margins(features), 0)
        pull = penalties * machine.weights
        loss = (shortfall * shortfall).sum(dtype=float) + (pull * machine.weights).sum(dtype=float)
        errors = -signs * shortfall
        gradient = np.vstack([(errors.T @ features).T + pull, errors.sum(axis=0)]) * scale
        return loss / 2, gradient.ravel().astype(float)

    first = (np.vstack([start.weights, start.biases]) / scale).ravel()
    options = {"maxiter": _ITERATIONS, "maxcor": 5}
    return unpacked(minimize(loss_and_gradient, first, jac=True, method="L-BFGS-B", options=options).x)
