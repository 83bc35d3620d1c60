"""Finds motion primitives in spans that have sentences but no motion."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.utils.extmath import randomized_svd

from roomscribe.errors import InputError
from roomscribe.frames import Array, unit
from roomscribe.language.phrasebook import Phrasebook
from roomscribe.measures import outline
from roomscribe.motion.body import Movement, fit_whole
from roomscribe.sources.skeleton_files import load_skeletons
from roomscribe_export.datasets.labels import Row
from roomscribe_export.datasets.spans import cut
from roomscribe_export.progress import progress
from roomscribe_export.training.examples import Example
from roomscribe_export.training.language.agreement import text_of
from roomscribe_export.training.language.phrasebook import fit_phrasebook
from roomscribe_export.training.motion.augment import mirrored

MOST_SPANS = 6000  # of more, an even sample: the regression grows with their cube
MOST_PRIMITIVES = 32
EXAMPLES = 20  # of each primitive, the nearest to its centre, teach the motion stage
_AXES = 32


@dataclass(frozen=True)
class Span:
    movement: Movement
    rows: tuple[Row, ...]  # one a sentence

    @property
    def sentences(self) -> list[str]:
        return [str(row.sentence) for row in self.rows]


@dataclass(frozen=True)
class Discovery:
    phrasebook: Phrasebook
    examples: list[Example]
    rows: list[Row]  # the examples' own, each with its primitive as its motion


def read_spans(rows: Sequence[Row]) -> list[Span]:
    """The spans of rows that have a recording and a sentence."""
    grouped: dict[object, list[Row]] = defaultdict(list)
    for row in rows:
        if not text_of(row.sentence or ""):
            raise InputError(f"{row.recording}: the sentence on line {row.line} of labels.csv has no word")
        grouped[row.span].append(row)
    groups, by_recording = list(grouped.values()), defaultdict(list)
    for index in np.linspace(0, len(groups) - 1, min(len(groups), MOST_SPANS)).round().astype(int):
        by_recording[groups[index][0].recording].append(groups[index])
    spans = []
    for path, own in progress(by_recording.items(), "reading"):
        frames = load_skeletons(Path(str(path)))
        spans += [Span(fit_whole(cut(frames, said[0])), tuple(said)) for said in own]
    return spans


def discover(spans: Sequence[Span]) -> Discovery:
    """Clusters movements by the words that they foretell, so that a primitive's are described alike."""
    outlines = np.stack([outline(span.movement) for span in progress(spans, "outlines")])
    mirrors = np.stack([outline(mirrored(span.movement)) for span in spans])
    phrasebook, chances = fit_phrasebook(
        outlines, mirrors, [span.sentences for span in spans], _groups(spans)
    )
    usual = chances.mean(axis=0).clip(1e-3, 1)
    left, spread, _ = randomized_svd((chances - usual) * -np.log(usual), _AXES, random_state=0)
    points = unit(left * spread)
    count = min(MOST_PRIMITIVES, round(len(spans) ** 0.5), len({frozenset(s.sentences) for s in spans}))
    labels = fcluster(linkage(points, "ward"), count, "maxclust") if count > 1 else np.ones(len(spans), int)

    everywhere = _word_shares(spans)
    names, examples, rows = [], [], []
    for number, (label, _) in enumerate(Counter(labels.tolist()).most_common(), 1):
        members = np.flatnonzero(labels == label)
        members = members[np.argsort(-points[members] @ points[members].mean(axis=0), kind="stable")]
        own = [spans[index] for index in members.tolist()]
        names.append("_".join([f"p{number:02d}", *_telling_words(own, everywhere)]))
        examples += [Example(span.movement, names[-1], span.rows[0].subject) for span in own[:EXAMPLES]]
        rows += [replace(row, motion=names[-1]) for span in own[:EXAMPLES] for row in span.rows]
    return Discovery(replace(phrasebook, motions=tuple(names)), examples, rows)


def _groups(spans: Sequence[Span]) -> Array:
    """(N,) numbers of subjects; with a single one, of recordings; with a single one of those, of spans."""
    for keys in ([s.rows[0].subject for s in spans], [str(s.rows[0].recording) for s in spans]):
        if len(set(keys)) > 1:
            return np.unique(keys, return_inverse=True)[1]
    return np.arange(len(spans))


def _word_shares(spans: Sequence[Span]) -> dict[str, float]:
    """The share of sentences that has each word."""
    texts = [sorted(set(text_of(sentence))) for span in spans for sentence in span.sentences]
    return {word: times / len(texts) for word, times in Counter(w for text in texts for w in text).items()}


def _telling_words(spans: Sequence[Span], everywhere: dict[str, float]) -> list[str]:
    """At most two that are both common here and rare elsewhere."""
    shares = {word: share for word, share in _word_shares(spans).items() if word.isalnum()}
    scores = {word: share * np.log(share / everywhere[word]) for word, share in shares.items()}
    return [word for word in sorted(scores, key=lambda word: -scores[word])[:2] if scores[word] > 0]
