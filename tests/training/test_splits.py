"""Nothing that is scored has been learnt, in the test split or in training's own folds."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from roomscribe.bundle import Bundle
from roomscribe.motion.body import fit_whole
from roomscribe_export.datasets.labels import read_labels, write_labels
from roomscribe_export.evaluation.protocols import on_test_rows
from roomscribe_export.evaluation.summary import figures, readable
from roomscribe_export.training.examples import Example, emphasised, read_dataset
from roomscribe_export.training.motion import samples
from roomscribe_export.training.rows import overview, training_rows, without_leaks
from tests.puppet import story, write_dataset


@pytest.fixture
def rows(tmp_path):
    """Six spans of one uncut recording. The third is the test split."""
    found = read_labels(write_dataset(tmp_path, subjects=1))
    return [row if n == 2 else replace(row, split="train") for n, row in enumerate(found)]


def test_test_spans_of_a_training_recording_are_not_learnt_even_as_background(rows):
    examples, takes = read_dataset(rows)

    assert (len(examples), [len(take.spans) for take in takes]) == (5, [2, 3])
    assert len(takes[0].movement) / 15 == pytest.approx(rows[2].start_s, abs=0.1)


def test_rows_that_share_frames_with_a_test_span_do_not_train(rows, tmp_path, capsys):
    tested = replace(rows[2], split="train")
    copy = shutil.copy(tested.recording, tmp_path / "copy.npz")
    leaking = [
        replace(tested, sentence="a second sentence"),
        replace(tested, start_s=None, end_s=None),
        replace(tested, recording=copy),
    ]
    touching = replace(tested, start_s=tested.end_s, end_s=tested.end_s + 1)

    kept = without_leaks({tmp_path: rows, tmp_path / "more": [*leaking, touching]})

    assert kept[tmp_path] == rows
    assert [row.split for row in kept[tmp_path / "more"]] == ["test", "test", "test", "train"]
    assert "more/labels.csv: line 4, and 2 more, left out of training" in capsys.readouterr().err


def test_a_misspelt_and_a_forgotten_motion_show_in_the_overview(rows):
    motions = ["walk", "walk", "wave", "wlak", None, "walk"]
    typed = [replace(row, motion=motion) for row, motion in zip(rows, motions, strict=True)]

    told = overview(training_rows({"data": typed}))

    assert "Spans to train on: wlak 1, walk 3\nRows without a motion: 1, the first on line 6." in told


def test_events_of_a_recordings_training_spans_are_neither_right_nor_wrong(rows, tmp_path):
    write_labels(tmp_path, rows)

    evaluation = on_test_rows(tmp_path, Bundle.read())

    events = figures(evaluation)["events"]
    assert (events["true"], events["named"], events["f1"]) == (1, 1, 1)
    assert "so they are not new: p0" in readable(evaluation)


@pytest.fixture
def folded(monkeypatch):
    """Returns the examples, and the folds that the samples of each lie in."""
    monkeypatch.setattr(samples, "WANTED", 1)
    movement = fit_whole(story(("walk", 1))[0])

    def folded(*datasets):
        examples = emphasised([[Example(movement, *labels) for labels in some] for some in datasets])
        motions = sorted({example.motion for example in examples})
        made = samples.make_samples(examples, [], motions, np.random.default_rng(0))
        folds = made.folds(3, len(motions))
        return examples, [set(folds[made.sources == n].tolist()) for n in range(len(examples))]

    return folded


def test_a_scarce_clip_is_not_judged_by_an_svm_that_learnt_its_repeats(folded):
    examples, folds = folded([("walk", "ann")] * 20 + [("wave", "ann")] * 2)

    assert [example.repeat for example in examples[20:]] == [False, True, True] * 2
    assert folds[20] == folds[21] == folds[22] != folds[23]
    assert folds[23] == folds[24] == folds[25]


def test_a_motion_of_one_resident_is_judged_by_an_svm_that_has_met_it(folded):
    _, folds = folded([("walk", subject) for subject in "aabbcc"], [("beckon", "resident")] * 3)

    assert folds[:6] == [{0}, {0}, {1}, {1}, {2}, {2}]
    assert sorted(map(list, folds[6:])) == [[0], [1], [2]]
