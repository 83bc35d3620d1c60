"""The recurrent network: its gradient, what it learns, and its ONNX graph."""

from dataclasses import fields

import numpy as np
import pytest

from roomscribe.bundle import Bundle
from roomscribe.describer import load_narrator
from roomscribe.language.model import END
from roomscribe.language.rnn import RecurrentOrder
from roomscribe.perception.runtime import open_session
from roomscribe_export.cli import main
from roomscribe_export.training.language.rnn import Rnn, fit_rnn, loss_and_gradient, to_onnx

SIZE = 7


def random_rnn(dtype):
    random = np.random.default_rng(0)
    shapes = (SIZE, 4), (4, 4), (4, SIZE), (SIZE,)
    return Rnn(*(random.standard_normal(shape).astype(dtype) for shape in shapes))


def test_back_propagation_through_time_equals_the_numerical_gradient():
    rnn, sentences = random_rnn(float), [(1, 2, 2, 5, 6, END), (3, END), (END,), (2, 1, 4, END)]
    _, gradient = loss_and_gradient(rnn, sentences)
    for field in fields(Rnn):
        table = getattr(rnn, field.name)
        for place in np.ndindex(table.shape):
            losses = []
            for nudge in 1e-6, -2e-6, 1e-6:
                table[place] += nudge
                losses.append(loss_and_gradient(rnn, sentences)[0])
            numerical = (losses[0] - losses[1]) / 2e-6
            assert getattr(gradient, field.name)[place] == pytest.approx(numerical, abs=1e-7)


@pytest.mark.parametrize("prefix", [(), (3,), (1, 2, 2, 5, 6, 4, 3, 1)])
def test_the_onnx_graph_equals_the_training_code(prefix):
    rnn = random_rnn(np.float32)
    order = RecurrentOrder(open_session(to_onnx(rnn)))
    expected = np.exp(rnn.log_probabilities(rnn.states(np.array([(END, *prefix)]).T)[-1, 0]))
    np.testing.assert_allclose([order.probability(prefix, word) for word in range(SIZE)], expected, atol=1e-5)


def test_it_remembers_further_back_than_the_ngram():
    middle = (3,) * 5
    rnn = fit_rnn([{(1, *middle, 4, END): 5, (2, *middle, 5, END): 5}], SIZE, seed=0)
    order = RecurrentOrder(open_session(to_onnx(rnn)))
    assert order.probability((1, *middle), 4) > 0.9 > 0.1 > order.probability((2, *middle), 4)


def test_a_bundle_trained_with_it_ranks_wordings_by_it(tmp_path):
    """The two wordings of `c` tie, but for what sentences without a motion teach of word order."""
    lines = ["c,p x x x x u", "c,p x x x x v", *[",p x x x x v"] * 4, *[",q x x x x u"] * 9]
    (tmp_path / "labels.csv").write_text("\n".join(["motion,sentence", *lines]))
    for order, last in ("ngram", "u"), ("rnn", "v"):
        assert not main(["train", str(tmp_path), "-o", str(tmp_path / "b"), "--word-order", order])
        assert load_narrator(Bundle.read(tmp_path / "b")).sentences("c")[0][-1] == last
