"""generate, discover and the map, as a model maintainer uses them."""

import pytest
from PIL import Image

from roomscribe.bundle import Bundle
from roomscribe.describer import load_narrator
from roomscribe.motion.model import MotionModel
from roomscribe.pipeline import Pipeline
from roomscribe.sources.skeleton_files import load_skeletons, save_skeletons
from roomscribe_export.cli import main
from roomscribe_export.datasets.labels import read_labels, write_labels
from roomscribe_export.evaluation.protocols import on_test_rows
from roomscribe_export.evaluation.report import report
from roomscribe_export.space.discovery import grouped
from roomscribe_export.space.meaning import Meanings
from tests.motion.test_space import puppet
from tests.puppet import moved, story, write_dataset

BUNDLE = Bundle.read()


def export(*arguments):
    return main([str(argument) for argument in arguments])


def test_a_sentence_becomes_a_recording_that_is_described_so_and_an_animation(tmp_path):
    assert export("generate", "The resident stands up, and walks off.", "-o", tmp_path / "off.csv") == 0

    frames, pipeline = load_skeletons(tmp_path / "off.csv"), Pipeline(BUNDLE)
    said = pipeline.feed(frames) + pipeline.finish()
    assert [(one.motion, one.routine) for one in said] == [("stand_up", None), ("walk", "stand_up_and_walk")]
    with Image.open(tmp_path / "off.gif") as animation:
        assert animation.n_frames > 0.8 * len(frames)


def test_a_blend_follows_its_share(tmp_path):
    said = []
    for share in 0.1, 0.9:
        assert export("generate", "squat", "--blend", "clap", "--share", share, "-o", tmp_path / "mix") == 0
        said.append(Pipeline(BUNDLE).describe_whole(load_skeletons(tmp_path / "mix.npz")).motion)

    assert said == ["squat", "clap"]


def test_whatever_the_starter_says_leads_back_to_its_motion():
    narrator, motions = load_narrator(BUNDLE), BUNDLE.load("motion", MotionModel).motions
    meanings = Meanings(narrator, motions)

    for motion in motions:
        for sentence in {*narrator.sentences(motion), *narrator.sentences(motion, "cup", 1)}:
            assert meanings.motions(sentence) == [motion], sentence


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["a person falls to the floor"], "means no one motion"),
        (["a person waves and bakes a cake"], "'bakes a cake' means no one motion"),
        (["a person"], "means no one motion"),
        ([""], "means no one motion"),
        (["a person doesn't wave"], "does not do"),
        (["wave, " * 101], "too long"),
        (["wave", "--blend", "a person waves"], "two different motions"),
        (["wave", "--blend", "walk", "--share", "nan"], "between 0 and 1"),
    ],
)
def test_what_cannot_be_acted_is_refused(tmp_path, capsys, arguments, cause):
    assert export("generate", *arguments, "-o", tmp_path / "no.npz") == 1

    assert cause in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []


def test_alike_movements_are_grouped_and_stillness_is_not():
    movements = [
        puppet(name, 2.5 + n / 10) for n, name in enumerate(["kick", "wave", "still"] * 3 + ["kick"])
    ]

    assert [sorted(group) for group in grouped(movements)] == [[0, 3, 6, 9], [1, 4, 7]]


def test_a_kick_that_recurs_becomes_clips_to_label_which_are_never_overwritten(tmp_path, capsys):
    (tmp_path / "room").mkdir()
    (tmp_path / "room" / "labels.csv").write_text("recording,motion\n")
    for n in range(4):
        frames, _ = story(("still", 2), ("kick", 3), ("still", 3), ("wave", 3), ("still", 2), seed=n)
        save_skeletons(tmp_path / "room" / f"{n}.csv", moved(frames, turn=n))

    assert export("discover", tmp_path / "room", "-o", tmp_path / "new", "--fewest", 99) == 0
    assert "Nothing to teach" in capsys.readouterr().out
    assert export("discover", tmp_path / "room", "-o", tmp_path / "new") == 0

    assert "in 4 recordings" in capsys.readouterr().out
    rows = read_labels(tmp_path / "new")
    assert sum(row.motion == "new_1" for row in rows) >= 4
    assert all(1 < load_skeletons(row.recording).time_s.mean() < 6 for row in rows)
    with Image.open(tmp_path / "new" / "groups.png") as picture:
        assert picture.width == 1000
    assert export("discover", tmp_path / "room", "-o", tmp_path / "new") == 1
    assert read_labels(tmp_path / "new") == rows


def test_the_report_maps_the_motions_with_a_recordings_path_even_if_names_repeat(tmp_path):
    days = [write_dataset(tmp_path / day, subjects=1) for day in ("monday", "tuesday")]
    write_labels(tmp_path, [row for day in days for row in read_labels(day)])

    page = report(on_test_rows(tmp_path, BUNDLE))

    assert "The path is that of person0.npz" in page
    assert 'alt="map of motions"' in page
