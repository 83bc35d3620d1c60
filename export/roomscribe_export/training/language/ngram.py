"""Counts the word-order model: a 4-gram with interpolated Kneser-Ney smoothing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from roomscribe.frames import Array
from roomscribe.language.model import END, NGrams, Words

ORDER = 4
DISCOUNT = 0.75


def fit_ngrams(sentences: Sequence[Mapping[Words, int]]) -> NGrams:
    """`sentences` holds, per pair, how often each sentence was written for it."""
    counts: Counter[Words] = Counter()
    for said in sentences:
        for sentence, times in said.items():
            padded = (END,) * (ORDER - 1) + sentence
            for start in range(len(sentence)):
                counts[padded[start : start + ORDER]] += times

    share: dict[Words, float] = {}
    rest: dict[Words, float] = {}
    for _ in range(ORDER):
        totals: Counter[Words] = Counter()
        for gram, times in counts.items():
            totals[gram[:-1]] += times
        kinds = Counter(gram[:-1] for gram in counts)
        share |= {gram: (times - DISCOUNT) / totals[gram[:-1]] for gram, times in counts.items()}
        rest |= {history: DISCOUNT * kinds[history] / total for history, total in totals.items()}
        counts = Counter(gram[1:] for gram in counts)  # a shorter gram counts the contexts that it continues
    return NGrams(
        grams=_rows(share, ORDER),
        share=np.array(list(share.values()), np.float32),
        histories=_rows(rest, ORDER - 1),
        rest=np.array(list(rest.values()), np.float32),
    )


def _rows(grams: Iterable[Words], width: int) -> Array:
    return np.array([(-1,) * (width - len(gram)) + gram for gram in grams], np.int32)
