import json
import os
import socket
import subprocess
import sys

import pytest

from roomscribe.sources.skeleton_files import load_skeletons, save_skeletons
from tests.appliance import COMMAND, described, recording_fixture, roomscribe  # noqa: F401


def test_describe_prints_the_same_sentences_readably_and_as_events(recording):
    lines = roomscribe("describe", recording).stdout.splitlines()
    events = [json.loads(line) for line in roomscribe("describe", "--json", recording).stdout.splitlines()]
    assert lines[0] == str(recording)
    assert len(lines) - 1 == len(events) == len({event["id"] for event in events}) > 2
    for line, event in zip(lines[1:], events, strict=True):
        assert event["data"]["sentence"] in line
        assert (event["specversion"], event["type"]) == ("1.0", "roomscribe.description")


def test_each_recording_starts_afresh_and_keeps_its_path_as_given(recording):
    events = described(recording, other := f"{recording.parent}/./{recording.name}")
    half = len(events) // 2
    assert [data | {"recording": other} for data in events[:half]] == events[half:] != []


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_file_name_that_is_not_text_still_gives_events(recording):
    recording = recording.rename(recording.with_name(os.fsdecode(b"fr\xfch.npz")))
    assert described(recording)[0]["recording"].endswith("fr?h.npz")


def test_whole_gives_one_description_a_recording(recording):
    assert [bool(data["motion"]) for data in described("--whole", recording, recording)] == [True, True]


def test_a_bad_recording_is_named_and_the_others_are_still_described(recording, tmp_path):
    (tmp_path / "empty.npz").touch()
    result = roomscribe("describe", "--json", tmp_path / "empty.npz", tmp_path / "absent.csv", recording)
    assert result.returncode == 1
    assert [line.split(": ")[1] for line in result.stderr.splitlines()] == [
        str(tmp_path / "empty.npz"),
        str(tmp_path / "absent.csv"),
    ]
    assert [json.loads(line)["data"] for line in result.stdout.splitlines()] == described(recording)


def test_a_recording_without_action_says_so(recording):
    save_skeletons(recording, load_skeletons(recording)[:2])
    assert "no action was seen" in roomscribe("describe", recording).stdout
    assert described(recording) == []


def test_a_closed_pipe_ends_describe_quietly(recording):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([*COMMAND, "describe", recording], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--source", "kinect"], "roomscribe[kinect]"),
        (["--source", "absent.npz"], "absent.npz: "),
        (["--bundle", "absent.bundle"], "absent.bundle: cannot read the bundle"),
        (["--config", "absent.toml"], "absent.toml: cannot read the settings file"),
        (["--unit", "a/b"], "cannot be part of an MQTT topic"),
        (["--broker", "mqtt://broker.invalid"], "unencrypted"),
        (["--http", "0.0.0.0:0"], "needs a password and TLS"),
        ([], "address already in use"),
    ],
)
def test_run_names_what_stops_it(tmp_path, flags, message):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        usual = ["--state-dir", "state", "--http", address, "--broker", f"mqtt://{address}"]
        result = roomscribe("run", *usual, *flags, cwd=tmp_path)
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert message in line


def test_nothing_heavy_is_imported_before_it_is_needed_and_blas_has_one_thread(recording):
    script = f"""
import os, sys
from roomscribe.cli import main
assert not {{"numpy", "pydantic"}} & set(sys.modules)
assert main(["describe", {str(recording)!r}]) == 0
assert not {{"starlette", "paho", "scipy", "sklearn", "hmmlearn"}} & set(sys.modules)
import threadpoolctl
assert {{pool["num_threads"] for pool in threadpoolctl.threadpool_info()}} <= {{1}}
"""
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_THREADS")}
    result = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
