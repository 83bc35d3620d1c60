"""`describe`, `run` and the daemon with a camera's recordings, and with the stand-in for a live one."""

import os
import sys

import pytest

from roomscribe.config import load_settings
from roomscribe.errors import InputError
from tests.appliance import described, launch_fixture, roomscribe  # noqa: F401
from tests.mosquitto import broker_fixture, until  # noqa: F401
from tests.sources import cameras
from tests.sources.networks import seeing_bundle_fixture  # noqa: F401

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="the live camera needs Linux")


def flags(tmp_path, broker):
    return "--broker", broker.url, "--state-dir", tmp_path / "state", "--http", "127.0.0.1:0"


def test_a_frame_folder_gives_the_same_events_in_run_as_in_describe(tmp_path, seeing_bundle, launch, broker):
    folder = cameras.write_frame_folder(tmp_path / "visit", cameras.visit(10))
    (folder / "depth/0003.png").write_bytes(b"spoilt")
    heard = broker.start().subscribe()
    launch("run", "--source", folder, "--speed", 0, "--bundle", seeing_bundle, *flags(tmp_path, broker))
    expected = described("--bundle", seeing_bundle, folder)
    until(
        lambda: (
            "has ended" in heard.state.get("sensor", {}).get("note", "")
            and len(heard.events) >= len(expected)
        )
    )
    assert [event["data"] for event in heard.events] == expected != []
    assert heard.state["skipped_images"] == 1


def test_whole_gives_one_description_a_recording_and_names_the_bad_ones(tmp_path, seeing_bundle):
    good = cameras.write_mkv(tmp_path / "visit.MKV", [cameras.raw_frame(x) for x in cameras.visit(15)[:39]])
    cut = tmp_path / "cut.mkv"
    cut.write_bytes(good.read_bytes()[:1_000_000])
    result = roomscribe("describe", "--whole", "--json", "--bundle", seeing_bundle, cut, good, tmp_path)
    assert (result.returncode, len(result.stdout.splitlines())) == (1, 1)
    truncated, no_folder = result.stderr.splitlines()
    assert (
        f"{cut}: is truncated" in truncated and f"{tmp_path}: has no color, depth, camera.json" in no_folder
    )


def test_without_the_networks_describe_does_not_claim_that_nothing_happened(tmp_path):
    result = roomscribe("describe", cameras.write_frame_folder(tmp_path / "visit"))
    assert result.stdout == "" and "descriptions are off" in result.stderr


def test_providers_and_camera_settings(tmp_path):
    path = tmp_path / "unit.toml"
    assert load_settings().providers == ["CPUExecutionProvider"]
    path.write_text('providers = ["TensorRT", "cuda"]\n[camera]\ndepth_mode = "Wide"')
    settings = load_settings(path)
    assert settings.providers == ["TensorrtExecutionProvider", "CUDAExecutionProvider"]
    assert (settings.camera.depth_mode, settings.camera.fps) == ("wide", 15)
    path.write_text('providers = ["gpu"]\n[camera]\nfps = 20')
    with pytest.raises(InputError, match=r"must be cpu, cuda.*\n.*camera.fps: .*5, 15 or 30"):
        load_settings(path)


@on_linux
def test_an_unplugged_camera_leaves_the_room_blind_until_it_is_back(tmp_path, launch, broker):
    bench, heard = cameras.Bench(tmp_path / "bench"), broker.start().subscribe()
    cameras.consent(tmp_path / "state")
    unit = launch("run", "--source", "kinect", *flags(tmp_path, broker), env=os.environ | bench.environment)
    plan = until(lambda: unit.get("api/now").json().get("plan"))
    assert plan["camera_height_m"] == pytest.approx(cameras.HEIGHT_M, abs=0.03)
    assert plan["tilt_deg"] == pytest.approx(cameras.TILT_DEG, abs=1)
    until(lambda: heard.state.get("room") == "empty")
    assert not heard.state["describing"] and not heard.state["replay"]

    bench.begin("unplugged")
    until(lambda: "not connected" in heard.state["sensor"]["note"])
    assert heard.state["room"] == "blind" and unit.get("api/now").json()["plan"] is None
    bench.end("unplugged")
    until(lambda: heard.state["room"] == "empty")
    assert "roomscribe_camera_restarts_total 0.0" not in unit.get("metrics").text
    assert unit.stop() == 0 and not any(map(cameras.is_running, bench.pids()))
