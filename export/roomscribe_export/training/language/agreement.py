"""BLEU as a sum over one sentence's n-grams, so that its expectation can be learnt by regression."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from roomscribe.frames import Array

ORDERS = np.arange(4)  # an n-gram's n, less one
Text = tuple[str, ...]


def words_of(sentence: str) -> list[str]:
    """Without punctuation, but for an apostrophe or a hyphen within a word."""
    return re.findall(r"[^\W_]+(?:['\u2019-][^\W_]+)*", sentence)


def text_of(sentence: str) -> Text:
    return tuple(words_of(sentence.lower()))


@dataclass(frozen=True)
class Weights:
    """The slope of corpus BLEU's logarithm: what a match of each order gains, and each length costs."""

    matches: Array  # (n-grams,)
    lengths: Array  # (candidates,)


class Agreement:
    """How the candidates agree with the sentences that were written for each span."""

    def __init__(self, references: Sequence[Sequence[Text]], candidates: Sequence[Text]) -> None:
        written = [{gram for text in texts for gram in _grams(text)} for texts in references]
        spans = Counter(gram for grams in written for gram in grams)
        least = min(1 + len(references) // 1000, 3)  # a rarer n-gram cannot be foreseen
        self._number = {gram: i for i, gram in enumerate(sorted(g for g, n in spans.items() if n >= least))}
        self.orders = np.array([len(gram) - 1 for gram, _ in self._number])
        self.written = self._table(written)  # (spans, n-grams) whether any of its sentences has it
        self.said = self._table(map(_grams, candidates))  # (candidates, n-grams)
        self._lengths = np.array([len(text) for text in candidates])
        self._closest = np.array(  # (spans, lengths) the length that BLEU would compare with
            [
                [
                    min((abs(len(text) - n), len(text)) for text in texts)[1]
                    for n in range(self._lengths.max() + 1)
                ]
                for texts in references
            ]
        )

    def weights(self, precisions: Array, brevity: float) -> Weights:
        """Near these (4,) precisions. `brevity` is what a word gains by easing BLEU's brevity penalty."""
        counts = np.maximum(self._lengths[:, None] - ORDERS, 0)
        usual = self._closest.mean(axis=0)
        rarity = usual.mean() / np.maximum(usual.mean() - ORDERS, 1) / len(ORDERS)  # fewer 4-grams than words
        lengths = counts @ rarity - brevity * (self._lengths - usual[self._lengths])
        return Weights((rarity / precisions)[self.orders].astype(np.float32), lengths.astype(np.float32))

    def bleu(self, chosen: Array) -> tuple[float, Array]:
        """Corpus BLEU and its smoothed (4,) precisions, with one chosen candidate a span."""
        matched = np.bincount(self.orders, self.said[chosen].multiply(self.written).sum(axis=0), len(ORDERS))
        lengths = self._lengths[chosen]
        precisions = (matched + 1) / (np.maximum(lengths[:, None] - ORDERS, 0).sum(axis=0) + 1)
        shortfall = self._closest[np.arange(len(chosen)), lengths].sum() / lengths.sum() - 1
        return float(np.exp(np.log(precisions).mean() - max(shortfall, 0))), precisions

    def _table(self, rows: Iterable[Iterable[tuple[Text, int]]]) -> sparse.csr_array:
        columns = [sorted(self._number[gram] for gram in grams if gram in self._number) for grams in rows]
        indices = np.array([column for row in columns for column in row], np.int32)
        starts = np.cumsum([0, *map(len, columns)])
        shape = len(columns), len(self._number)
        return sparse.csr_array((np.ones(len(indices), np.float32), indices, starts), shape)


def _grams(text: Text) -> list[tuple[Text, int]]:
    """Each n-gram with the number of its occurrence, as BLEU counts a second one only against a second."""
    found = Counter(text[start : start + n] for n in (1, 2, 3, 4) for start in range(len(text) - n + 1))
    return [(gram, occurrence) for gram, times in found.items() for occurrence in range(times)]
