"""train, eval, card and from-events, as a model maintainer runs them."""

import json
from dataclasses import replace

import numpy as np
import pytest
from distributed import LocalCluster

from roomscribe import frames as joint
from roomscribe.bundle import Bundle
from roomscribe.care.wording import Wording
from roomscribe.pipeline import Pipeline
from roomscribe.sources.skeleton_files import load_skeletons, save_skeletons
from roomscribe_export.cli import main
from roomscribe_export.datasets.labels import Row, read_labels, write_labels
from tests.appliance import roomscribe
from tests.browser import browser, page  # noqa: F401
from tests.puppet import MOTIONS, story, write_dataset

QUICK = ("--effort", "0.01", "--jobs", "1")


def export(*arguments):
    return main([str(argument) for argument in arguments])


def scored(capsys, *arguments):
    capsys.readouterr()
    assert export("eval", "--json", *arguments) == 0
    return json.loads(capsys.readouterr().out)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder = write_dataset(tmp_path_factory.mktemp("puppets"))
    (folder / "SOURCE.md").write_text("# Puppets\nFree for any use.")
    return folder


@pytest.fixture(scope="module")
def bundle(dataset):
    assert export("train", dataset, "-o", dataset / "model", "--effort", "0.3", "--jobs", "1") == 0
    return dataset / "model"


def test_a_trained_bundle_describes_a_new_person_cut_and_uncut(dataset, bundle, capsys):
    figures = scored(capsys, dataset, "--bundle", bundle)

    assert (figures["clips"]["count"], figures["clips"]["errors"]) == (6, 0)
    assert figures["events"]["f1"] == 1


def test_the_card_gives_data_terms_and_figures(bundle, capsys):
    assert export("card", "--bundle", bundle) == 0

    card = capsys.readouterr().out
    assert "Free for any use." in card
    assert "Training rows: 12. Recordings: 2." in card
    assert "| wave | 4 | 2 | 100% | 100% |" in card


def test_the_report_shows_its_plots_and_names_stay_text(dataset, bundle, tmp_path, page):  # noqa: F811
    odd = [replace(row, subject="<i>$\\x$") for row in read_labels(dataset)]
    write_labels(tmp_path, odd)

    assert export("eval", tmp_path, "--bundle", bundle, "--report", tmp_path / "report.html") == 0

    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator("td").first.inner_text() == "<i>$\\x$"
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth > 100).length") >= 4


@pytest.mark.parametrize("method", ["hmm", "whole-body", "parts"])
def test_the_papers_variants_stay_selectable(dataset, tmp_path, capsys, method):
    assert export("train", dataset, "-o", tmp_path / "model", "--method", method, *QUICK) == 0

    assert scored(capsys, dataset, "--bundle", tmp_path / "model")["clips"]["errors"] == 0


def test_each_subject_is_left_out_in_turn(dataset, capsys):
    figures = scored(capsys, dataset, "--leave-one-subject-out", "--method", "hmm", *QUICK)

    assert {name: one["count"] for name, one in figures["clips"]["by_subject"].items()} == {
        "p0": 6,
        "p1": 6,
        "p2": 6,
    }


def test_one_process_all_cores_and_a_dask_cluster_write_the_same_bytes(dataset, tmp_path):
    with LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None) as cluster:
        ways = [("--jobs", "1"), ("--jobs", "2"), ("--scheduler", cluster.scheduler_address)]
        for number, way in enumerate(ways):
            assert export("train", dataset, "-o", tmp_path / str(number), "--effort", "0.01", *way) == 0
        assert cluster.scheduler.n_tasks > 0

    assert len({(tmp_path / str(number)).read_bytes() for number in range(3)}) == 1


def test_where_the_object_is_tells_identical_movements_apart(tmp_path):
    """Synthetic: no recorded data set has an `object` joint."""

    def stooping(holding, seed):
        frames, _ = story(("pick_up", 2.5 + seed / 10), seed=seed)
        wrist = frames.positions[:, joint.R_WRIST]
        held = (np.arange(len(frames)) > len(frames) / 2) == (holding == "pick_up")
        return replace(frames, object_position=np.where(held[:, None], wrist, wrist[len(frames) // 2]))

    rows = []
    for seed in range(4):
        for motion in "pick_up", "put_down":
            save_skeletons(path := tmp_path / f"{motion}{seed}.npz", stooping(motion, seed))
            rows.append(Row(path, str(seed), None, None, motion, None, None, "train", 0))
    write_labels(tmp_path, rows)

    assert export("train", tmp_path, "-o", tmp_path / "model", *QUICK) == 0

    pipeline = Pipeline(Bundle.read(tmp_path / "model"))
    for seed in range(5, 9):
        assert [pipeline.describe_whole(stooping(m, seed)).motion for m in ("pick_up", "put_down")] == [
            "pick_up",
            "put_down",
        ]


def test_corrected_events_become_clips_once(dataset, bundle, tmp_path):
    said = roomscribe("describe", "--json", "--bundle", bundle, dataset / "person2.npz").stdout
    (tmp_path / "events").write_text(said.replace('"motion":"wave"', '"motion":"Call For Help"'))

    for _ in range(2):
        assert export("from-events", tmp_path / "events", "-o", tmp_path / "home") == 0

    rows = read_labels(tmp_path / "home")
    assert sorted(row.motion for row in rows) == sorted(2 * ["call_for_help", *MOTIONS[1:]])
    assert all(2 < np.ptp(load_skeletons(row.recording).time_s) < 5 for row in rows)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"split": "test"}, "nothing to train on"),
        ({"start_s": 500.0, "end_s": 501.0}, "no frame shows a person in the span on line 2"),
    ],
)
def test_labels_that_cannot_train_name_the_cause_and_keep_the_old_bundle(
    dataset, tmp_path, capsys, change, cause
):
    write_labels(tmp_path, [replace(row, **change) for row in read_labels(dataset)])
    (tmp_path / "model").write_text("old")

    assert export("train", tmp_path, "-o", tmp_path / "model", *QUICK) == 1

    assert cause in capsys.readouterr().err
    assert (tmp_path / "model").read_text() == "old"


def test_a_third_language_brings_the_wording_of_its_alerts(tmp_path, capsys):
    (tmp_path / "labels.csv").write_text("motion,sentence,language\nwalk,quelqu'un marche,fr\n")
    key, wording = next(iter(Wording.of(Bundle.read()).templates)), tmp_path / "wording" / "FR.json"

    assert export("train", tmp_path, "-o", tmp_path / "model") == 0
    assert "until a data set has wording/fr.json" in capsys.readouterr().err

    wording.parent.mkdir()
    wording.write_text(json.dumps({key: "au sol depuis $typo"}))
    assert export("train", tmp_path, "-o", tmp_path / "model") == 1
    assert "has no value named 'typo'" in capsys.readouterr().err

    wording.write_text(json.dumps({key: "au sol"}))
    assert export("train", tmp_path, "-o", tmp_path / "model") == 0
    assert Wording.of(Bundle.read(tmp_path / "model"), "fr").say(key) == "au sol"


def test_one_short_clip_is_enough_to_train(tmp_path):
    save_skeletons(tmp_path / "only.npz", story(("wave", 0.4))[0])
    (tmp_path / "labels.csv").write_text("recording,motion\nonly.npz,wave\n")

    assert export("train", tmp_path, "-o", tmp_path / "model", *QUICK) == 0

    assert Pipeline(Bundle.read(tmp_path / "model")).describe_whole(story(("wave", 1))[0]).motion == "wave"
