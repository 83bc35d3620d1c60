"""A small causal convolutional network that scores every step of a stream."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from roomscribe.frames import Array

TAPS = 3


@dataclass(frozen=True)
class Network:
    """L residual layers of width H. Layer i reads the present and the steps 2^i and 2 * 2^i before."""

    entry: Array  # (F, H)
    entry_bias: Array  # (H,)
    layers: Array  # (L, TAPS * H, H)
    layer_biases: Array  # (L, H)
    exit: Array  # (H, outputs)
    exit_bias: Array  # (outputs,)

    def run(self, features: Array, past: list[Array], trace: list[Array] | None = None) -> Array:
        """(T, ..., F) features to (T, ..., outputs).

        `past` carries each layer's recent input from call to call, and is updated. Start it empty: the
        first step then stands for all before it. `trace` collects what back-propagation needs.
        """
        steps = len(features)
        hidden = np.maximum(_linear(features, self.entry, self.entry_bias), 0)
        for depth, (weights, bias) in enumerate(zip(self.layers, self.layer_biases, strict=True)):
            stride = 2**depth
            if len(past) == depth:
                past.append(hidden[:1].repeat(2 * stride, axis=0))
            history = np.concatenate([past[depth], hidden])
            past[depth] = history[steps:]
            taps = np.concatenate([history[:steps], history[stride : stride + steps], hidden], axis=-1)
            added = np.maximum(_linear(taps, weights, bias), 0)
            hidden = hidden + added
            if trace is not None:
                trace += [taps, added]
        if trace is not None:
            trace.append(hidden)
        return _linear(hidden, self.exit, self.exit_bias)


def log_softmax(scores: Array) -> Array:
    shifted = scores - scores.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


def _linear(values: Array, weights: Array, bias: Array) -> Array:
    product = values.reshape(-1, len(weights)).dot(weights)
    product += bias
    return product.reshape(*values.shape[:-1], -1)
