"""Trains the language stage from motions, objects and the sentences written for them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from roomscribe.bundle import pack
from roomscribe.errors import InputError
from roomscribe.events import BACKGROUND, UNRECOGNISED
from roomscribe.frames import Array
from roomscribe.language.model import DEFAULT_LANGUAGE, END, FOLDER, LanguageModel, Pair, Words, folder
from roomscribe.language.ngram import MAX_WORDS
from roomscribe.language.phrases import TEMPLATES, Phrases
from roomscribe_export.datasets.labels import DOUBTFUL, NAME, Row
from roomscribe_export.training.language.analogies import fit_analogies
from roomscribe_export.training.language.association import fit_association
from roomscribe_export.training.language.ngram import fit_ngrams
from roomscribe_export.training.language.plain import PLAIN_TEMPLATES, hedged, plain_sentence

MAX_SENTENCE_WORDS = 200
MAX_LANGUAGES = 20
MOST_WORDINGS = 1000  # that the search may choose from for one pair; the rest still train the models

WordOrderKind = Literal["ngram", "rnn"]


@dataclass(frozen=True)
class Utterance:
    motion: str | None  # None: the sentence teaches word order alone, or is a phrase
    object: str | None = None
    sentence: str | None = None  # None: a plain one is made from the names, unless the pair has written ones
    wording: str = ""  # as in labels.csv


def first_language(rows: Sequence[Row]) -> str:
    """The one that rows without a language belong to: the default, unless every sentence names another."""
    codes = [row.language or DEFAULT_LANGUAGE for row in rows if row.sentence]
    return codes[0] if codes and DEFAULT_LANGUAGE not in codes else DEFAULT_LANGUAGE


def language_members(rows: Sequence[Row], seed: int = 0, order: WordOrderKind = "ngram") -> dict[str, bytes]:
    """A model for each language of the rows. Every one of them can word every motion."""
    rows = [row for row in rows if row.motion != BACKGROUND]
    first = first_language(rows)
    stated = {row.language for row in rows if row.language and row.sentence}
    codes = sorted({first, *stated})
    if len(codes) > MAX_LANGUAGES:
        raise InputError(f"the data has {len(codes)} languages, but a bundle holds at most {MAX_LANGUAGES}")
    members: dict[str, bytes] = {}
    for code in codes:
        said = [
            Utterance(row.motion, row.object, row.sentence, row.wording)
            if (row.language or first) == code
            else Utterance(row.motion)
            for row in rows
        ]
        model = train_language(said, seed, order, code if code in stated else "")
        members |= pack(FOLDER if code == first else folder(code), model)
    return members


def train_language(
    utterances: Sequence[Utterance], seed: int = 0, order: WordOrderKind = "ngram", language: str = ""
) -> LanguageModel:
    """The same utterances, in any order, and the same seed give the same model."""
    written, loose = _written(utterances)
    corpus = {pair: said or Counter([plain_sentence(*pair)]) for pair, said in written.items()}
    pairs = sorted(corpus, key=lambda pair: (pair[0], pair[1] or ""))
    words = (
        "",
        *sorted({word for said in [*corpus.values(), loose] for text in said for word in text.split()}),
    )
    if len(words) > MAX_WORDS:
        raise InputError(
            f"the sentences have {len(words) - 1} different words, and the limit is {MAX_WORDS - 1}"
        )
    number = {word: index for index, word in enumerate(words)}

    def numbered(said: Counter[str]) -> dict[Words, int]:
        return dict(sorted(((*(number[w] for w in text.split()), END), n) for text, n in said.items()))

    counts = [numbered(corpus[pair]) for pair in pairs]
    association = fit_association(counts, len(words), seed)
    permitted = [_most_typical(said, association.word_prior) for said in counts]
    # Only a motion that has no words of its own borrows: "drinks from a cup" must not lend itself to a book.
    borrowers = {motion for (motion, thing), said in written.items() if thing is None and not said}
    return LanguageModel(
        words=words,
        pairs=tuple(pairs),
        sentences=tuple(tuple(said) for said in permitted),
        times_written=tuple(tuple(said.values()) for said in permitted),
        association=association,
        ngrams=fit_ngrams([*counts, numbered(loose)]),
        rnn=_rnn([*counts, numbered(loose)], len(words), seed) if order == "rnn" else None,
        analogies=fit_analogies(pairs, counts, association, borrowers),
        phrases=_phrases(utterances, corpus, language == "en" if language else _seems_english(written)),
        language=language or DEFAULT_LANGUAGE,
    )


def _written(utterances: Sequence[Utterance]) -> tuple[dict[Pair, Counter[str]], Counter[str]]:
    """How often each sentence was written for each pair, and for none."""
    written: dict[Pair, Counter[str]] = defaultdict(Counter, {(UNRECOGNISED, None): Counter()})
    loose: Counter[str] = Counter()
    for utterance in utterances:
        words = (utterance.sentence or "").split()
        if len(words) > MAX_SENTENCE_WORDS:
            raise InputError(
                f"a sentence for {utterance.motion or 'no motion'} has {len(words)} words, and the limit is "
                f"{MAX_SENTENCE_WORDS}: {' '.join(words[:8])} ..."
            )
        if utterance.motion:
            written.setdefault((utterance.motion, None), Counter())  # its object may go unseen
        if not utterance.wording:
            said = written[utterance.motion, utterance.object or None] if utterance.motion else loose
            said.update([" ".join(words)] if words else [])
    return written, loose


def _most_typical(said: dict[Words, int], word_prior: Array) -> dict[Words, int]:
    """The MOST_WORDINGS commonest; among equals, those with the commonest words."""
    if len(said) <= MOST_WORDINGS:
        return said
    ranked = sorted(said, key=lambda words: (-said[words], -np.log(word_prior[list(words)]).mean()))
    return {words: said[words] for words in sorted(ranked[:MOST_WORDINGS])}


def _rnn(sentences: Sequence[Mapping[Words, int]], size: int, seed: int) -> Array:
    from roomscribe_export.training.language.rnn import fit_rnn, to_onnx

    return np.frombuffer(to_onnx(fit_rnn(sentences, size, seed)), np.uint8)


def _seems_english(written: Mapping[Pair, Counter[str]]) -> bool:
    texts = [text for said in written.values() for text in said]
    return 2 * sum(text.lower().startswith("a person ") for text in texts) >= len(texts)


def _phrases(utterances: Sequence[Utterance], corpus: Mapping[Pair, Counter[str]], english: bool) -> Phrases:
    """Those that were written. In English, plain ones fill the gaps."""
    options: dict[tuple[str, str, str], Counter[str]] = defaultdict(Counter)
    for utterance in utterances:
        if utterance.wording and utterance.sentence:
            options[utterance.wording, utterance.motion or "", utterance.object or ""][
                utterance.sentence
            ] += 1
    ranked = {key: _commonest_first(said) for key, said in sorted(options.items())}
    made = {
        motion: tuple(filter(None, map(hedged, _commonest_first(said)[:3])))
        for (motion, thing), said in sorted(corpus.items(), key=lambda entry: entry[0][0])
        if thing is None and english
    }
    return Phrases(
        templates=(PLAIN_TEMPLATES if english else {})
        | {kind: texts[0] for (kind, _, _), texts in ranked.items() if kind in TEMPLATES},
        motions={motion: texts[0] for (kind, motion, _), texts in ranked.items() if kind == NAME and motion},
        objects={thing: texts[0] for (kind, _, thing), texts in ranked.items() if kind == NAME and thing},
        doubtful=made | {motion: texts for (kind, motion, _), texts in ranked.items() if kind == DOUBTFUL},
    )


def _commonest_first(said: Counter[str]) -> tuple[str, ...]:
    return tuple(sorted(said, key=lambda text: (-said[text], text)))
