"""The recurrent language model: an Elman network, trained by back-propagation through time."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from roomscribe.frames import Array
from roomscribe.language.model import END, Words
from roomscribe.language.rnn import INPUT, OUTPUT
from roomscribe.motion.network import log_softmax
from roomscribe_export.progress import progress
from roomscribe_export.training.adam import Adam

HIDDEN = 64
BATCH = 32  # sentences
EPOCHS, BATCHES = 6, (300, 4000)
LEARNING_RATE, WEIGHT_DECAY = 8e-3, 0.1
LARGEST_GRADIENT = 1.0  # its norm; back-propagation through time can explode


@dataclass(frozen=True)
class Rnn:
    """state = tanh(entry[word] + previous state @ recurrence); next word = softmax(state @ exit + bias)."""

    entry: Array  # (words, hidden)
    recurrence: Array  # (hidden, hidden)
    exit: Array  # (hidden, words)
    bias: Array  # (words,)

    def states(self, words: Array) -> Array:
        """(T + 1, B, hidden) before and after each of (T, B) words."""
        states = np.zeros((len(words) + 1, words.shape[1], len(self.recurrence)), self.entry.dtype)
        for step, word in enumerate(words):
            states[step + 1] = np.tanh(self.entry[word] + states[step] @ self.recurrence)
        return states

    def log_probabilities(self, states: Array) -> Array:
        return log_softmax(states @ self.exit + self.bias)


def loss_and_gradient(rnn: Rnn, sentences: Sequence[Words]) -> tuple[float, Rnn]:
    """The mean of -log P(word | the words before it), over sentences that are closed by END."""
    lengths = np.array([len(sentence) for sentence in sentences])
    words = np.full((lengths.max() + 1, len(sentences)), END)
    for lane, sentence in enumerate(sentences):
        words[1 : len(sentence) + 1, lane] = sentence
    inputs, real = words[:-1], np.arange(lengths.max())[:, None] < lengths
    states = rnn.states(inputs)
    read, wanted = states[1:][real], (np.arange(real.sum()), words[1:][real])
    logs = rnn.log_probabilities(read)

    errors = np.exp(logs)
    errors[wanted] -= 1
    errors /= len(errors)
    hidden = np.zeros_like(states[1:])
    hidden[real] = errors @ rnn.exit.T
    for step in reversed(range(len(inputs))):
        hidden[step] *= 1 - states[step + 1] ** 2
        if step:
            hidden[step - 1] += hidden[step] @ rnn.recurrence.T
    entry = np.zeros_like(rnn.entry)
    np.add.at(entry, inputs[real], hidden[real])
    gradient = Rnn(entry, states[:-1][real].T @ hidden[real], read.T @ errors, errors.sum(axis=0))
    return -float(logs[wanted].mean()), gradient


def fit_rnn(sentences: Sequence[Mapping[Words, int]], vocabulary_size: int, seed: int) -> Rnn:
    """`sentences` holds, per pair, how often each sentence was written for it."""
    corpus = [sentence for said in sentences for sentence, times in said.items() for _ in range(times)]
    random = np.random.default_rng(seed)
    shapes = (vocabulary_size, HIDDEN), (HIDDEN, HIDDEN), (HIDDEN, vocabulary_size)
    entry, recurrence, exit_ = (0.08 * random.standard_normal(shape, np.float32) for shape in shapes)
    frequency = np.bincount(np.concatenate(corpus), minlength=vocabulary_size) + 1
    rnn = Rnn(entry, recurrence, exit_, np.log(frequency / frequency.sum()).astype(np.float32))
    optimiser = Adam(rnn, WEIGHT_DECAY)
    batches = int(np.clip(EPOCHS * len(corpus) // BATCH, *BATCHES))
    for batch in progress(range(batches), "word order"):
        _, gradient = loss_and_gradient(rnn, [corpus[i] for i in random.integers(len(corpus), size=BATCH)])
        slopes = vars(gradient).values()
        norm = math.hypot(*map(np.linalg.norm, slopes))
        for slope in slopes:
            slope *= LARGEST_GRADIENT / max(norm, LARGEST_GRADIENT)
        optimiser.step(gradient, LEARNING_RATE * (1 - batch / batches))
    return rnn


def to_onnx(rnn: Rnn) -> bytes:
    """A graph from a sentence's beginning to the probabilities of its next word."""
    entry, recurrence, exit_, bias = astuple(rnn)
    hidden = len(recurrence)
    tables = {
        "entry": entry[:, None],  # a batch of one
        "identity": np.eye(hidden, dtype=np.float32)[None],
        "recurrence": recurrence.T[None],
        "flat": np.array([hidden], np.int64),
        "exit": exit_,
        "bias": bias,
    }
    nodes = [
        helper.make_node("Gather", ["entry", INPUT], ["entered"]),
        helper.make_node("RNN", ["entered", "identity", "recurrence"], ["", "last"], hidden_size=hidden),
        helper.make_node("Reshape", ["last", "flat"], ["state"]),
        helper.make_node("MatMul", ["state", "exit"], ["scores"]),
        helper.make_node("Add", ["scores", "bias"], ["logits"]),
        helper.make_node("Softmax", ["logits"], [OUTPUT]),
    ]
    graph = helper.make_graph(
        nodes,
        "word order",
        [helper.make_tensor_value_info(INPUT, TensorProto.INT64, ["length"])],
        [helper.make_tensor_value_info(OUTPUT, TensorProto.FLOAT, [len(bias)])],
        [numpy_helper.from_array(table, name) for name, table in tables.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return model.SerializeToString()
