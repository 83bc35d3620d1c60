"""The optimiser of both networks: the segmenter, and the recurrent language model."""

from __future__ import annotations

from dataclasses import astuple, fields
from typing import Any

import numpy as np


class Adam:
    """With decoupled weight decay. The network is any dataclass of arrays, which are changed in place."""

    def __init__(self, network: Any, decay: float) -> None:
        self._network, self._decay, self._steps = network, decay, 0
        self._moments = [(np.zeros_like(array), np.zeros_like(array)) for array in astuple(network)]

    def step(self, gradient: Any, rate: float) -> None:
        self._steps += 1
        unbiased = rate * (1 - 0.99**self._steps) ** 0.5 / (1 - 0.9**self._steps)
        for field, (mean, square) in zip(fields(gradient), self._moments, strict=True):
            array, slope = getattr(self._network, field.name), getattr(gradient, field.name)
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope * slope + 1e-20 - square)
            array *= 1 - rate * self._decay
            array -= unbiased * mean / (np.sqrt(square) + 1e-8)
