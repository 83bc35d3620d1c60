"""Fits the latent word model, P(word | motion, object), by expectation maximisation."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import sparse

from roomscribe.frames import Array
from roomscribe.language.model import Association, Words

MAX_STATES = 256
ITERATIONS = 60
SMOOTHING = 1e-4  # the share of every state's words that follows the prior, so that none is impossible


def fit_association(
    sentences: Sequence[Mapping[Words, int]], vocabulary_size: int, seed: int, iterations: int = ITERATIONS
) -> Association:
    """`sentences` holds, per pair, how often each sentence was written for it."""
    entries = [(n, pair, word) for pair, said in enumerate(sentences) for s, n in said.items() for word in s]
    times, pairs, words = np.array(entries).T
    counts = sparse.coo_array((times, (pairs, words)), (len(sentences), vocabulary_size), dtype=float)
    counts.sum_duplicates()

    # Each state starts from the words of one pair: from a random start, EM merges unrelated pairs.
    random = np.random.default_rng(seed)
    prior = _normalised(counts.sum(axis=0) + 1e-3)  # a word may be known from word order alone
    founders = np.argsort(-counts.sum(axis=1), kind="stable")[:MAX_STATES]
    word_given_state = _normalised(counts.tocsr()[founders].toarray()) + 0.1 * prior
    word_given_state = _normalised(word_given_state * random.uniform(0.9, 1.1, word_given_state.shape))
    state_given_pair = _normalised(np.ones((len(sentences), len(founders))))

    for _ in range(iterations):
        # The E-step's P(state | pair, word) is a product over `likelihood`; the M-step sums it unstored.
        likelihood = _product_at(state_given_pair, word_given_state, counts.row, counts.col)
        ratio = sparse.csr_array((counts.data / likelihood, (counts.row, counts.col)), counts.shape)
        state_given_pair, word_given_state = (
            _normalised(state_given_pair * (ratio @ word_given_state.T)),
            _normalised(word_given_state * (ratio.T @ state_given_pair).T),
        )
    word_given_state = (1 - SMOOTHING) * word_given_state + SMOOTHING * prior
    state_given_pair[state_given_pair < 1e-9] = 0  # zeros take no room in a bundle
    return Association(*(table.astype(np.float32) for table in (state_given_pair, word_given_state, prior)))


def _product_at(left: Array, right: Array, rows: Array, columns: Array) -> Array:
    """(left @ right)[rows, columns], in little memory."""
    by_column = np.ascontiguousarray(right.T)
    blocks = (slice(start, start + 512) for start in range(0, len(rows), 512))
    return np.concatenate([np.vecdot(left[rows[block]], by_column[columns[block]]) for block in blocks])


def _normalised(weights: Array) -> Array:
    weights = np.maximum(weights, 1e-100)  # keeps clear of subnormal numbers, which are slow
    return weights / weights.sum(axis=-1, keepdims=True)
