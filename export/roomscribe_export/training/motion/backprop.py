"""Gradients of the segmenter's network."""

from __future__ import annotations

import numpy as np

from roomscribe.frames import Array
from roomscribe.motion.network import TAPS, Network


def initial_network(
    inputs: int, width: int, depth: int, outputs: int, random: np.random.Generator
) -> Network:
    def weights(gain: float, *shape: int) -> Array:
        return random.standard_normal(shape, np.float32) * (gain / shape[-2] ** 0.5)

    def zeros(*shape: int) -> Array:
        return np.zeros(shape, np.float32)

    return Network(
        weights(1.0, inputs, width), zeros(width),
        weights(0.6, depth, TAPS * width, width), zeros(depth, width),
        weights(0.1, width, outputs), zeros(outputs),
    )  # fmt: skip


def gradients(network: Network, features: Array, trace: list[Array], errors: Array) -> Network:
    """From the (T, B, outputs) gradient of a loss, and the `trace` of a run that began with no past."""

    def rows(values: Array) -> Array:
        return values.reshape(-1, values.shape[-1])

    def of_linear(inputs: Array, errors: Array) -> tuple[Array, Array]:
        return rows(inputs).T @ rows(errors), rows(errors).sum(axis=0)

    width = len(network.exit)
    exit_gradients = of_linear(trace[-1], errors)
    hidden = (rows(errors) @ network.exit.T).reshape(trace[-1].shape)
    layers, biases = np.empty_like(network.layers), np.empty_like(network.layer_biases)
    for depth in reversed(range(len(layers))):
        taps, added = trace[2 * depth : 2 * depth + 2]
        active = hidden * (added > 0)
        layers[depth], biases[depth] = of_linear(taps, active)
        for tap, weights in enumerate(np.split(network.layers[depth], TAPS)):
            through, lag = (rows(active) @ weights.T).reshape(hidden.shape), (TAPS - 1 - tap) * 2**depth
            hidden[: max(len(hidden) - lag, 0)] += through[lag:]
            hidden[0] += through[:lag].sum(axis=0)  # the first step stood for all before it
    entered = trace[0][..., -width:]
    return Network(*of_linear(features, hidden * (entered > 0)), layers, biases, *exit_gradients)
