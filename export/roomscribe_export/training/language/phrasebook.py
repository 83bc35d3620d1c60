"""Learns to describe movements from free sentences: what could be said, and when each is best."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import linalg
from sklearn.utils.extmath import randomized_svd

from roomscribe.frames import Array
from roomscribe.language.model import END, Words
from roomscribe.language.phrasebook import Phrasebook
from roomscribe.language.search import best_sentences
from roomscribe_export.training.language.agreement import Agreement, Text, Weights, text_of, words_of

COMPOSED = 20_000  # sentences that the search adds to the written ones
HISTORY, LEAST_TIMES = 4, 2  # in those, every word followed the HISTORY before it this often in the corpus
LONGEST = 20  # words of a composed sentence
MIRROR_WEIGHT = 0.7  # most of what is said of a movement holds for its mirror image too
FOLDS = 5
RIDGES = (0.1, 1.0, 3.0)  # in units of the outlines' variance; more would make every sentence vague
BREVITIES = np.arange(0, 1.55, 0.05)
ALTERNATIVES = 5
RANK = 128
_CHUNK = 128  # spans that are scored at once


def fit_phrasebook(
    outlines: Array, mirrored: Array, sentences: Sequence[Sequence[str]], groups: Array
) -> tuple[Phrasebook, Array]:
    """From N spans: their outlines, those of their mirror images, their sentences, and (N,) groups.

    Settings are tuned with whole groups held out. Returns it, without motions as yet, and the
    (N, words) chance that it gives each word in each span.
    """
    references = [[text_of(sentence) for sentence in said] for said in sentences]
    candidates = _candidates([sentence for said in sentences for sentence in said])
    agreement = Agreement(references, list(candidates))
    mean = (outlines.mean(axis=0) + mirrored.mean(axis=0)) / 2
    basis = outlines + MIRROR_WEIGHT * mirrored - (1 + MIRROR_WEIGHT) * mean
    kernel = (outlines - mean) @ basis.T
    kernel = (kernel + kernel.T) / 2  # as it is, but for rounding
    words = agreement.written[:, agreement.orders == 0].toarray()

    def error(ridge: float) -> float:
        return float(np.square(_held_out(kernel, groups, ridge) @ words - words).sum())

    ridge = min(RIDGES, key=error)
    held_out = _held_out(kernel, groups, ridge)
    inverse = _solve(kernel, np.eye(len(kernel), dtype=np.float32) - 1 / len(kernel), ridge)
    fitted = kernel @ inverse + 1 / len(kernel)
    weights = _tuned(agreement, held_out)

    useful = np.unique(
        np.concatenate([*_best(agreement, weights, held_out), *_best(agreement, weights, fitted)])
    )
    gains = (agreement.written.multiply(weights.matches).tocsr() @ agreement.said[useful].T).toarray()
    loadings = randomized_svd(kernel @ inverse @ gains, RANK, random_state=0)[2].T
    axes = (inverse @ gains @ loadings).T @ basis
    scales = np.abs(axes).max(axis=1) / 127 + 1e-12
    axes, loadings = (axes / scales[:, None]).round().astype(np.int8), (loadings * scales).astype(np.float32)
    biases = gains.mean(axis=0) - weights.lengths[useful] - loadings @ (axes @ mean)
    worded = list(candidates.values())
    return Phrasebook((), tuple(worded[index] for index in useful), axes, loadings, biases), fitted @ words


def _candidates(corpus: Sequence[str]) -> dict[Text, str]:
    """Every written sentence in its commonest spelling, and the likeliest that their n-grams compose."""
    written = {text_of(sentence): sentence for sentence, _ in reversed(Counter(corpus).most_common())}
    spellings = Counter(word for sentence in corpus for word in words_of(sentence))
    spelling = {word.lower(): word for word, _ in reversed(spellings.most_common())}
    composed = {
        text: " ".join(spelling.get(word, word) for word in text) for text in _composed(map(text_of, corpus))
    }
    return composed | written


def _composed(texts: Iterator[Text]) -> list[Text]:
    number = {"": END}
    following: dict[Words, Counter[int]] = defaultdict(Counter)
    for text in texts:
        padded = (*[END] * HISTORY, *(number.setdefault(word, len(number)) for word in text), END)
        for start in range(len(text) + 1):
            following[padded[start : start + HISTORY]][padded[start + HISTORY]] += 1
    usual = {
        history: {word: times / counts.total() for word, times in counts.items() if times >= LEAST_TIMES}
        for history, counts in following.items()
    }
    steps = iter(range(50 * COMPOSED))  # beginnings may be many where few can end

    def next_words(prefix: Words) -> dict[int, float]:
        goes_on = len(prefix) <= LONGEST and next(steps, None) is not None
        return usual[((END,) * HISTORY + prefix)[-HISTORY:]] if goes_on else {}

    words = list(number)
    return [
        tuple(words[word] for word in found[:-1]) for found in best_sentences(next_words, COMPOSED, math.inf)
    ]


def _solve(kernel: Array, targets: Array, ridge: float) -> Array:
    penalty = ridge * (kernel.diagonal().mean() + 1e-6) * np.eye(len(kernel), dtype=np.float32)
    return linalg.cho_solve(linalg.cho_factor(kernel + penalty), targets)


def _held_out(kernel: Array, groups: Array, ridge: float) -> Array:
    """(N, N) each span as the mixture of other groups' spans that ridge regression makes of it."""
    folds, mixtures = groups % FOLDS, np.zeros_like(kernel)
    if folds.min() == folds.max():
        return mixtures + 1 / len(kernel)
    for fold in np.unique(folds):
        out, kept = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        shares = _solve(kernel[np.ix_(kept, kept)], kernel[np.ix_(kept, out)], ridge).T
        mixtures[np.ix_(out, kept)] = shares - shares.mean(axis=1, keepdims=True) + 1 / len(kept)
    return mixtures


def _gains(agreement: Agreement, weights: Weights, mixtures: Array) -> Iterator[Array]:
    """(spans, candidates) the expected gain from matches, for a few spans at a time."""
    for start in range(0, len(mixtures), _CHUNK):
        expected = agreement.written.T @ mixtures[start : start + _CHUNK].T
        yield np.ascontiguousarray((agreement.said @ (expected * weights.matches[:, None])).T)


def _best(agreement: Agreement, weights: Weights, mixtures: Array) -> Iterator[Array]:
    count = min(ALTERNATIVES, len(weights.lengths))
    for gains in _gains(agreement, weights, mixtures):
        yield np.argpartition(weights.lengths - gains, count - 1)[:, :count].ravel()


def _tuned(agreement: Agreement, held_out: Array) -> Weights:
    """The weights with the best BLEU on held-out spans. Each round starts from the last one's precisions."""
    precisions, rounds = np.array([0.7, 0.4, 0.2, 0.1]), []
    for _ in range(3):
        trials = [agreement.weights(precisions, brevity) for brevity in BREVITIES]
        chosen = np.hstack(
            [
                [(gains - trial.lengths).argmax(axis=1) for trial in trials]
                for gains in _gains(agreement, trials[0], held_out)
            ]
        )
        scored = zip(map(agreement.bleu, chosen), trials, strict=True)
        (bleu, precisions), weights = max(scored, key=lambda trial: trial[0][0])
        rounds.append((bleu, weights))
    return max(rounds, key=lambda trial: trial[0])[1]
