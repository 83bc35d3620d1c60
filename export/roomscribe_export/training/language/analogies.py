"""Takes sentences apart at their object, so that a motion can be worded with an object it never met."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import TypeVar

import numpy as np

from roomscribe.frames import Array
from roomscribe.language.model import END, Analogies, Association, Pair, Words

MOST_FRAMES, MOST_FILLERS = 12, 6  # of a motion, and of an object
OWNED_SHARE = 0.35  # a word belongs to an object if more than this share of its uses are with it

_Part = TypeVar("_Part", Words, tuple[Words, Words])


def fit_analogies(
    pairs: Sequence[Pair],
    sentences: Sequence[Mapping[Words, int]],
    association: Association,
    motions: Collection[str],
) -> Analogies | None:
    """Frames for `motions`. A frame counts only if it was written around two different objects."""
    objects = sorted({thing for _, thing in pairs if thing})
    if len(objects) < 2:
        return None
    owners = _owners(pairs, sentences, association, objects)
    uses: dict[tuple[str, Words, Words], list[tuple[str, Words, int]]] = defaultdict(list)
    for (motion, thing), said in zip(pairs, sentences, strict=True):
        for sentence, times in said.items():
            places = [place for place, word in enumerate(sentence) if owners[word] >= 0]
            named = {objects[owners[sentence[place]]] for place in places}
            if thing and named == {thing} and places[-1] - places[0] == len(places) - 1:
                start, stop = places[0], places[-1] + 1
                uses[motion, sentence[:start], sentence[stop:]].append((thing, sentence[start:stop], times))

    frames: dict[str, Counter[tuple[Words, Words]]] = defaultdict(Counter)
    fillers: dict[str, Counter[Words]] = defaultdict(Counter)
    for (motion, before, after), found in uses.items():
        if len({thing for thing, _, _ in found}) > 1 and (before, after) != ((), (END,)):
            for thing, words, times in found:
                frames[motion][before, after] += times
                fillers[thing][words] += times
    return Analogies(
        frames={
            motion: tuple((*frame, share) for frame, share in _shares(counts, MOST_FRAMES))
            for motion, counts in frames.items()
            if motion in motions
        },
        fillers={thing: _shares(counts, MOST_FILLERS) for thing, counts in fillers.items()},
    )


def _owners(
    pairs: Sequence[Pair],
    sentences: Sequence[Mapping[Words, int]],
    association: Association,
    objects: Sequence[str],
) -> Array:
    """(words,) the object that each word belongs to by the latent model's P(object | word), or -1."""
    number = {thing: index for index, thing in enumerate(objects)}
    states = np.zeros((len(objects) + 1, association.word_given_state.shape[0]))  # last: no object
    for (_, thing), said, given_pair in zip(pairs, sentences, association.state_given_pair, strict=True):
        states[number.get(thing or "", -1)] += sum(len(words) * n for words, n in said.items()) * given_pair
    joint = states @ association.word_given_state
    owned = joint[:-1].max(axis=0) > OWNED_SHARE * joint.sum(axis=0)
    # In a lopsided corpus one object has most uses of "the" too, but makes it no likelier than usual.
    given = joint / joint.sum(axis=1, keepdims=True).clip(min=1e-12)
    owner = joint[:-1].argmax(axis=0)
    own = given[owner, np.arange(len(owner))]
    owned &= own > 3 * (given[:-1].sum(axis=0) - own) / (len(objects) - 1)
    owned[END] = False
    return np.where(owned, owner, -1)


def _shares(counts: Counter[_Part], most: int) -> tuple[tuple[_Part, float], ...]:
    kept = counts.most_common(most)
    total = sum(times for _, times in kept)
    return tuple((part, times / total) for part, times in kept)
