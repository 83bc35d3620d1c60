import itertools
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomscribe.motion.decoder import Decoder, Span


def score(path, scores, boundaries, log_ending):
    total, oldest = 0.0, log_ending.shape[1] - 1
    for (label, start, end), following in zip(path, [*path[1:], None], strict=True):
        ending = log_ending[label, np.minimum(np.arange(end - start), oldest)]
        total += scores[start:end, label].sum() + np.log1p(-np.exp(ending[:-1])).sum()
        if following:
            total += ending[-1] + boundaries[end, int(following.label == label)]
    return total


def every_path(steps, classes):
    for cuts in itertools.product([False, True], repeat=steps - 1):
        edges = [0, *(step for step, cut in enumerate(cuts, 1) if cut), steps]
        for labels in itertools.product(range(classes), repeat=len(edges) - 1):
            yield list(map(Span, labels, edges, edges[1:]))


@given(st.integers(0, 999))
def test_the_best_path_equals_brute_force(seed):
    random = np.random.default_rng(seed)
    problem = (
        random.normal(0, 1, (6, 2)),
        random.normal(-1, 2, (6, 2)),
        np.log(random.uniform(0.05, 0.6, (2, 3))),
    )
    decoder = Decoder(problem[2], patience=99)

    assert decoder.push(*problem[:2]) == []
    best = max(score(path, *problem) for path in every_path(6, 2))
    assert score(decoder.best_path, *problem) == pytest.approx(best)


@given(st.integers(0, 999), st.integers(1, 7))
def test_final_spans_tile_the_stream_whatever_the_scores(seed, block):
    random = np.random.default_rng(seed)
    decoder = Decoder(np.log(random.uniform(0.01, 0.3, (3, 5))), patience=3)
    scores = random.normal(0, 1, (30, 3)).repeat(random.integers(1, 30, 30), axis=0)

    spans = []
    for first in range(0, len(scores), block):
        part = scores[first : first + block]
        spans += decoder.push(part, random.normal(-2, 1, (len(part), 2)))
    spans += decoder.best_path

    assert [span.start for span in spans] == [0, *(span.end for span in spans[:-1])]
    assert spans[-1].end == len(scores)


def test_a_span_far_older_than_the_oldest_age_is_one_span_in_flat_memory():
    decoder = Decoder(np.log(np.full((2, 10), 0.05, np.float32)), patience=4)

    def push(label, blocks):
        scores = np.log(np.float32([[0.1, 0.9] if label else [0.9, 0.1]] * 5))
        return [span for _ in range(blocks) for span in decoder.push(scores, np.zeros((5, 2)))]

    spans = push(0, 4) + push(1, 100)
    tracemalloc.start()
    spans += push(1, 900)
    grown, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert spans + push(0, 2) == [Span(0, 0, 20), Span(1, 20, 5020)]
    assert grown < 100_000
