"""Training and scoring on spans that have sentences, but no motion."""

import json
from dataclasses import replace

import numpy as np
import pytest
from sacrebleu.metrics.bleu import BLEU

from roomscribe.bundle import CARD, Bundle
from roomscribe.errors import InputError
from roomscribe.pipeline import Pipeline
from roomscribe.sources.skeleton_files import load_skeletons
from roomscribe_export.cli import main
from roomscribe_export.datasets.labels import read_labels, write_labels
from roomscribe_export.datasets.spans import cut
from roomscribe_export.evaluation.language import bleu
from roomscribe_export.training.clustering import discover, read_spans
from roomscribe_export.training.language.agreement import Agreement
from roomscribe_export.training.rows import training_rows
from tests.puppet import MOTIONS, write_dataset

WRITTEN = dict(
    zip(
        MOTIONS,
        [
            "Someone does the first thing.",
            "a second one",
            "A person's third way of moving is very much longer.",
        ],
        strict=True,
    )
)


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    labelled = read_labels(write_dataset(tmp_path_factory.mktemp("free")))
    return [replace(row, motion=None, sentence=WRITTEN[row.motion]) for row in labelled]


def test_train_finds_the_motions_and_words_a_new_persons(rows, tmp_path, capsys):
    write_labels(tmp_path, rows)
    path = tmp_path / "model"
    assert not main(["train", str(tmp_path), "-o", str(path), "--effort", "0.01", "--jobs", "1"])
    bundle = Bundle.read(path)

    pipeline, tests = Pipeline(bundle), [row for row in rows if row.split == "test"]
    said = [pipeline.describe_whole(cut(load_skeletons(row.recording), row)) for row in tests]
    assert [one.sentence for one in said] == [row.sentence for row in tests]
    assert len({one.motion for one in said}) == len({(one.motion, one.sentence) for one in said}) == 3
    assert b"found by clustering" in bundle.members[CARD]

    capsys.readouterr()
    assert not main(["eval", str(tmp_path), "--bundle", str(path), "--json"])
    figures = json.loads(capsys.readouterr().out)["bleu"]
    assert (figures["spans"], figures["distinct"], figures["bleu_4"]) == (6, 3, pytest.approx(100))


@pytest.mark.parametrize("count", [1, 2])
def test_the_smallest_data_sets_work(rows, count):
    discovery = discover(read_spans(rows[:count]))
    assert len(discovery.phrasebook.motions) == 1
    assert set(discovery.phrasebook.sentences) == {row.sentence for row in rows[:count]}


def test_a_sentence_without_a_word_is_refused(rows):
    with pytest.raises(InputError, match=r"line 2 of labels\.csv has no word"):
        read_spans([replace(rows[0], sentence="...")])


def test_a_further_sentence_of_a_labelled_span_is_not_clustered(rows):
    joined = training_rows({"data": [rows[0], replace(rows[0], motion="wave"), rows[1]]})
    assert [row.motion for row in joined] == ["wave", "wave", None]


def test_the_bleu_that_training_tunes_is_sacrebleus():
    random = np.random.default_rng(0)

    def text(longest):
        return tuple(random.choice(list("abc"), random.integers(4, longest)).tolist())

    references, candidates = [[text(14), text(14)] for _ in range(200)], [text(9) for _ in range(200)]
    expected = BLEU().corpus_score(
        [" ".join(words) for words in candidates],
        [[" ".join(texts[n]) for texts in references] for n in range(2)],
    )
    assert expected.bp < 1
    assert 100 * Agreement(references, candidates).bleu(np.arange(200))[0] == pytest.approx(
        expected.score, 0.01
    )


def test_the_m_best_figure_takes_the_closest_and_ignores_case_and_punctuation():
    score = bleu([["it rains all day long", "A person walks, then sits."]], [["a person walks then sits"]])
    assert score.m_best == pytest.approx((0, 100, 100, 100, 100))
