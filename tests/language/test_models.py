"""The word-order and the association model, each against its own mathematics."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomscribe.language.model import END
from roomscribe.language.ngram import WordOrder
from roomscribe_export.training.language import association as language_association
from roomscribe_export.training.language.association import fit_association
from roomscribe_export.training.language.ngram import fit_ngrams

SIZE = 6
beginnings = st.lists(st.integers(1, SIZE - 1), max_size=6).map(tuple)
sentences = st.dictionaries(beginnings.map(lambda words: (*words, END)), st.integers(1, 9), min_size=1)


@given(sentences, beginnings)
def test_word_order_is_a_distribution_after_any_beginning(said, prefix):
    order = WordOrder(fit_ngrams([said]), SIZE)
    probabilities = [order.probability(prefix, word) for word in range(SIZE)]
    assert min(probabilities) > 0
    assert sum(probabilities) == pytest.approx(1, abs=1e-5)


def test_word_order_equals_kneser_ney_worked_out_on_paper():
    order = WordOrder(fit_ngrams([{(1, END): 2, (2, END): 1}]), 3)
    unigram = 0.25 / 4 + (0.75 * 3 / 4) / 3  # word 1 continues one of four distinct bigrams
    bigram = 0.25 / 2 + 0.75 * unigram
    trigram = 0.25 / 2 + 0.75 * bigram
    assert order.probability((), 1) == pytest.approx(1.25 / 3 + 0.5 * trigram)


def test_word_order_remembers_three_words():
    order = WordOrder(fit_ngrams([{(1, 3, 3, 4, END): 5, (2, 3, 3, 5, END): 5}]), SIZE)
    assert order.probability((1, 3, 3), 4) > 0.8 > 0.1 > order.probability((2, 3, 3), 4)


def word_counts(said):
    counts = Counter(word for sentence in Counter(said).elements() for word in sentence)
    return np.array([counts[word] for word in range(SIZE)])


def test_em_recovers_each_pairs_words():
    corpus = [{(1, 2, END): 3, (1, 3, END): 1}, {(1, 4, END): 2}, {(5, END): 7}]
    model = fit_association(corpus, SIZE, seed=0)
    frequencies = [word_counts(said) / word_counts(said).sum() for said in corpus]
    np.testing.assert_allclose(model.state_given_pair @ model.word_given_state, frequencies, atol=0.01)
    assert model.lift(1)[4] > 3 > 0.01 > model.lift(0)[4] > 0


def test_every_em_step_raises_the_likelihood_when_pairs_must_share_states(monkeypatch):
    monkeypatch.setattr(language_association, "MAX_STATES", 3)
    random = np.random.default_rng(0)
    corpus = [{(*random.integers(1, SIZE, 3).tolist(), END): 2} for _ in range(12)]
    counts = np.array([word_counts(said) for said in corpus])
    models = [fit_association(corpus, SIZE, seed=0, iterations=steps) for steps in range(12)]
    likelihoods = [(counts * np.log(m.state_given_pair @ m.word_given_state)).sum() for m in models]
    assert (np.diff(likelihoods) > 0).all()
