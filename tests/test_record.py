import os
import shutil
import signal
import subprocess
import sys
import time
import tracemalloc

import numpy as np
import pytest

from roomscribe.bundle import STARTER
from roomscribe.config import load_settings
from roomscribe.errors import InputError
from roomscribe.frames import HEAD, Skeletons
from roomscribe.sources.skeleton_files import load_skeletons
from roomscribe.tools.record import Take, record
from roomscribe.updates.ledger import Model
from roomscribe.updates.slots import Slots, digest_of
from tests.appliance import COMMAND, described, roomscribe
from tests.mosquitto import until
from tests.sources import cameras
from tests.sources.networks import seeing_bundle_fixture  # noqa: F401
from tests.web.unit import STANDING


def seen(time_s, person=1, held=None):
    return Skeletons(np.array([time_s]), STANDING[None], person, held and np.float32([held]))


def take_of(folder, frames, people=(1,)):
    take = Take(folder)
    for index in range(frames):
        take.add(index / 10, tuple(seen(index / 10, person) for person in people))
    take.save()
    return take


def test_each_person_has_a_file_with_the_object_only_if_there_was_one(tmp_path):
    take = Take(tmp_path)
    for index in range(50):
        take.add(index / 10, (seen(index / 10, 1, (0.2, 1, 0) if index == 25 else None), seen(index / 10, 2)))
    take.save()
    first, second = (load_skeletons(track.path) for track in take.tracks.values())
    assert first.time_s.tolist() == second.time_s.tolist() == [index / 10 for index in range(50)]
    assert (first.positions == STANDING).all() and second.object_position is None
    assert np.isfinite(first.object_position).all(1).nonzero()[0].tolist() == [25]


def test_takes_in_the_same_second_replace_nothing_and_add_their_labels(tmp_path, monkeypatch):
    monkeypatch.setattr(time, "strftime", lambda _: "now")
    take_of(tmp_path, 10).label("drink", "ann")
    labels = tmp_path / "labels.csv"
    labels.write_text(labels.read_text().strip(), "utf-8-sig")  # as an editor may save it
    take_of(tmp_path, 20).label("wave, twice", "")
    assert [len(load_skeletons(tmp_path / f"now-person-{n}.csv")) for n in ("1", "1-2")] == [10, 20]
    assert labels.read_text().splitlines()[1:] == [
        "now-person-1.csv,ann,,,drink,,,",
        'now-person-1-2.csv,,,,"wave, twice",,,',
    ]


def test_no_label_is_guessed(tmp_path):
    with pytest.raises(InputError, match="several people"):
        take_of(tmp_path, 10, people=(1, 2)).label("drink", "")
    (tmp_path / "labels.csv").write_text("motion;recording\n")
    with pytest.raises(InputError, match="columns were changed"):
        take_of(tmp_path, 10).label("drink", "")
    assert (tmp_path / "labels.csv").read_text() == "motion;recording\n"


def test_memory_does_not_grow_with_the_session(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    peaks = []
    for frames in (100, 2000):
        tracemalloc.start()
        take_of(tmp_path, frames)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 2000 * STANDING.nbytes / 2


@pytest.fixture(scope="module")
def visit(tmp_path_factory):
    return cameras.write_frame_folder(tmp_path_factory.mktemp("record") / "visit", cameras.visit(10))


def test_a_take_is_a_data_set_and_replays_as_the_camera_saw_it(tmp_path, visit, seeing_bundle):
    from roomscribe_export.datasets.labels import read_labels

    result = roomscribe(
        "record", "--source", visit, "--bundle", seeing_bundle, "-o", tmp_path, "--motion", "walk"
    )
    assert result.returncode == 0, result.stderr
    (path,) = tmp_path.glob("*person*")
    assert load_skeletons(path).positions[:, HEAD, 1] == pytest.approx(1.6, abs=0.2)
    assert [(row.recording, row.motion) for row in read_labels(tmp_path)] == [(path, "walk")]
    from_file, from_camera = (described("--bundle", seeing_bundle, source) for source in (path, visit))
    assert [event["motion"] for event in from_file] == [event["motion"] for event in from_camera] != []


def test_the_installed_model_goes_before_the_bundle_of_the_settings(tmp_path, visit, seeing_bundle):
    slots = Slots(tmp_path / "state", STARTER)
    with slots.receiving():
        shutil.copy(seeing_bundle, slots.incoming)
        slots.install(Model(digest=digest_of(seeing_bundle), name="seeing"))
    result = roomscribe("record", "--source", visit, "--state-dir", tmp_path / "state", "-o", tmp_path)
    assert result.returncode == 0 and list(tmp_path.glob("*person*")), result.stderr
    settings = load_settings(None, {"source": str(visit), "state_dir": str(tmp_path / "state")})
    with pytest.raises(InputError, match="has no pose networks"):
        record(settings, tmp_path, installed=False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--source", "day.npz"], "day.npz: record needs a camera"),
        (["--source", "none.mkv"], "none.mkv: no such file"),
        (["--seconds", "0.5"], "nobody was seen"),
        (["-o", os.devnull], "cannot be written"),
        (["--bundle", STARTER], "has no pose networks"),
    ],
)
def test_what_cannot_be_recorded_is_explained(tmp_path, visit, seeing_bundle, arguments, message):
    result = roomscribe("record", "--source", visit, "--bundle", seeing_bundle, "-o", tmp_path, *arguments)
    assert result.returncode == 1 and message in result.stderr and "Traceback" not in result.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="the live camera needs Linux")
@pytest.mark.parametrize(("how", "status"), [(signal.SIGINT, 0), (signal.SIGKILL, -signal.SIGKILL)])
def test_a_live_take_that_is_interrupted_is_kept(tmp_path, seeing_bundle, how, status):
    bench = cameras.Bench(tmp_path / "bench", [cameras.raw_frame(x) for x in cameras.visit(15)])
    command = [
        *COMMAND,
        "record",
        "--bundle",
        seeing_bundle,
        "-o",
        tmp_path,
        "--state-dir",
        tmp_path / "state",
    ]
    refused = roomscribe(*command[len(COMMAND) :], env=os.environ | bench.environment)
    assert "no consent" in refused.stderr and bench.pids() == []
    cameras.consent(tmp_path / "state")
    with subprocess.Popen(command, env=os.environ | bench.environment) as recorder:
        try:
            path = until(lambda: [p for p in tmp_path.glob("*person*") if p.stat().st_size > 4000])[0]
        finally:
            recorder.send_signal(how)
    assert recorder.returncode == status and len(load_skeletons(path)) > 5
    until(lambda: not any(map(cameras.is_running, bench.pids())))
