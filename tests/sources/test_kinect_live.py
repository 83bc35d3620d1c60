"""The supervisor and its real child process, against the stand-in for pyk4a."""

import contextlib
import dataclasses
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from roomscribe.errors import InputError
from roomscribe.sources.kinect import session
from roomscribe.sources.kinect.live import Kinect, Patience, _Clock
from roomscribe.sources.skipped import Skipped
from tests.sources.cameras import UP, Bench, is_running

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the live camera needs Linux")
BRISK = Patience(stall_s=0.7, first_pause_s=0.01, longest_pause_s=0.1)


def until(condition):
    deadline_s = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline_s
        time.sleep(0.01)
    return found


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.setattr(session, "STOP_WAIT_S", 0.5)
    return Bench(tmp_path / "bench").plug_into(monkeypatch)


@contextlib.contextmanager
def running(skipped=None, command=(), **patience):
    kinect = Kinect("far", 30, command, skipped, dataclasses.replace(BRISK, **patience))
    kinect.start()
    try:
        yield kinect
    finally:
        kinect.stop()


def test_frames_arrive_whole_and_only_the_newest_waits(bench):
    with running(stall_s=60) as kinect:
        first = kinect.get(60)
        assert first.up == pytest.approx(UP) and kinect.fault == ""
        until(lambda: kinect._newest and kinect._newest.time_s > first.time_s + 0.3)
        assert kinect.get(60).time_s > first.time_s + 0.3
    assert first.colour().pixels.shape == (720, 1280, 3)  # a capture outlives the shared memory
    assert np.median(first.infrared().pixels) == 250 and 2000 < np.median(first.depth_mm()) < 5000
    assert bench.pids("config synchronized=True indicator=True")


@pytest.mark.parametrize(
    ("trouble", "fault"),
    [
        ("stalls", "has stalled"),
        ("hangs", "has stalled"),
        ("trickles", "has stalled"),
        ("frozen", "has stalled"),
        ("crashes", "crashed"),
        ("unplugged", "not connected"),
    ],
)
def test_trouble_is_named_and_heals_and_time_goes_on(bench, caplog, trouble, fault):
    with running() as kinect:
        before = kinect.get(60)
        bench.begin(trouble)
        until(lambda: fault in caplog.text)
        bench.end(trouble)
        kinect.get(0)
        after = kinect.get(60)
        assert after.time_s > before.time_s and kinect.restarts
        assert not is_running(bench.pids()[0])


@pytest.mark.parametrize(
    ("trouble", "fault"),
    [
        ("no_library", "driver cannot be loaded: Cannot import k4a_module"),
        ("no_display", "does not start: its depth engine needs a graphical session"),
        ("no_depth_engine", "does not start: its depth engine is missing"),
        ("in_use", "does not start: it is in use"),
        ("bad_calibration", "calibration: CalibrationInformation is missing"),
    ],
)
def test_a_failed_start_is_explained(bench, trouble, fault):
    bench.begin(trouble)
    with running(first_pause_s=60, longest_pause_s=60) as kinect:
        until(lambda: fault in kinect.fault)
        until(lambda: trouble == "in_use" or bench.pids("close") == bench.pids())  # none is left open


def test_a_start_that_hangs_is_killed(bench):
    bench.begin("start_hangs")
    with running(start_s=1.0) as kinect:
        until(lambda: "hangs while starting" in kinect.fault and bench.pids())
        until(lambda: not is_running(bench.pids()[0]))


def test_restarts_back_off_with_one_log_line_and_one_power_cycle(bench, caplog, monkeypatch):
    bench.begin("unplugged")
    relay = bench.folder / "relay"
    patience = dataclasses.replace(BRISK, longest_pause_s=0.04, power_cycle_after=2)
    kinect = Kinect(power_cycle_command=["sh", "-c", 'echo cut >> "$0"', str(relay)], patience=patience)
    pauses, wait = [], kinect._stopping.wait
    monkeypatch.setattr(kinect._stopping, "wait", lambda seconds: pauses.append(seconds) or wait(seconds))
    kinect.start()
    until(lambda: kinect.restarts >= 4)
    kinect.stop()
    assert [pause for pause in pauses if pause != 0.1][:4] == [0.01, 0.02, 0.04, 0.04]
    assert relay.read_text() == "cut\n" and caplog.text.count("not connected") == 1


def test_a_leaking_driver_is_renewed_at_once_and_that_is_no_fault(bench, caplog):
    bench.begin("leaks")
    with running(
        proven_s=0.1, growth_bytes=4 << 20, stall_s=60, first_pause_s=600, longest_pause_s=600
    ) as kinect:
        until(lambda: len(bench.pids("start")) > 1)
        assert kinect.get(60) and not is_running(bench.pids()[0])
    assert not kinect.restarts and not [record for record in caplog.records if record.levelname != "INFO"]


def test_restarts_leave_no_descriptor_memory_or_zombie(bench):
    bench.begin("no_library")  # the quickest way round
    descriptors = len(list(Path("/proc/self/fd").iterdir()))
    with running(longest_pause_s=0.01) as kinect:
        until(lambda: kinect.restarts >= 5)
        children = Path(f"/proc/self/task/{kinect._thread.native_id}/children")
        assert not children.exists() or len(children.read_text().split()) <= 1
    assert len(list(Path("/proc/self/fd").iterdir())) <= descriptors
    assert "roomscribe-frame" not in Path("/proc/self/maps").read_text()


def test_time_keeps_to_the_host_though_the_device_runs_slow_and_starts_again():
    """Two hours at 15 frames a second, which arrive up to 50 ms late. Real devices were 0.04 % slow."""
    clock, taken_s = _Clock(), np.arange(108_000) / 15
    device_us = (1e6 * 0.9996 * (taken_s % 5000)).astype(int)
    arrived_s = 3e7 + taken_s + np.random.default_rng(0).uniform(0, 0.05, len(taken_s))
    time_s = np.array(list(map(clock.time_s, device_us.tolist(), arrived_s.tolist())))
    assert abs(time_s - taken_s).max() < 0.1 and np.diff(time_s).min() > 0
    assert np.percentile(abs(np.diff(time_s) - 1 / 15), 99.9) < 0.001


def test_up_is_not_kept_when_the_imu_falls_silent(bench):
    with running(stall_s=60) as kinect:
        assert kinect.get(60).up is not None
        bench.begin("no_imu")
        until(lambda: kinect.get(60).up is None)


def test_depth_goes_on_without_imu_and_colour(bench):
    bench.begin("no_imu")
    bench.begin("bad_jpeg")
    skipped = Skipped()
    with running(skipped, stall_s=60) as kinect:
        capture = kinect.get(60)
        assert capture.up is None and capture.colour() is None and skipped.count == 1
        bench.begin("no_colour")
        assert all(kinect.get(60).depth_mm().any() for _ in range(5)) and not kinect.restarts


def test_the_child_outlives_what_would_make_pyk4a_abort_python(bench):
    """At full speed, with an IMU that never answers. Asking it 20,000 times would use up None."""
    bench.begin("no_imu")
    program = """if True:
        import mmap, sys, time, types, pyk4a
        from roomscribe.sources.kinect import child
        time.sleep = lambda seconds: None
        device = pyk4a.PyK4A(pyk4a.Config(color_format=0, depth_mode=1))
        device.start()
        device._frames = [{name: image[:1] for name, image in device._frames[0].items()}]
        pyk4a._is = "no_imu".__eq__
        answers = iter(range(20_000, -1, -1))
        link = types.SimpleNamespace(send=len, recv=lambda size: next(answers))
        child._stream(device, pyk4a.K4ATimeoutException, link, mmap.mmap(-1, 4096))
        assert not any(name in sys.modules for name in ("cv2", "pydantic", "onnxruntime"))"""
    subprocess.run([sys.executable, "-c", program], env=os.environ | bench.environment, check=True)


def test_stop_switches_the_camera_off_and_start_on_again(bench, monkeypatch):
    monkeypatch.setattr(session, "STOP_WAIT_S", 60)
    descriptors = set(Path("/proc/self/fd").iterdir())
    with running(stall_s=60) as kinect:
        before = kinect.get(60)
        kinect.stop()
        assert bench.pids("close") == bench.pids() and not is_running(bench.pids()[0])
        assert kinect.get(0) is None and "switched off" in kinect.fault
        kinect.start()
        assert kinect.get(60).time_s > before.time_s
    assert "roomscribe-frame" not in Path("/proc/self/maps").read_text()
    assert set(Path("/proc/self/fd").iterdir()) <= descriptors


def test_a_hung_child_dies_with_its_parent_and_could_dump_no_core(bench):
    bench.begin("hangs")
    program = """if True:
        import resource, time
        from roomscribe.sources.kinect.live import Kinect
        resource.setrlimit(resource.RLIMIT_CORE, [resource.getrlimit(resource.RLIMIT_CORE)[1]] * 2)
        Kinect().start()
        time.sleep(600)"""
    with subprocess.Popen([sys.executable, "-c", program], env=os.environ | bench.environment) as parent:
        try:
            child = until(lambda: bench.pids("start"))[0]
            limits = Path(f"/proc/{child}/limits").read_text()
        finally:
            parent.send_signal(signal.SIGKILL)
    assert limits.partition("Max core file size")[2].split()[:2] == ["0", "0"]
    until(lambda: not is_running(child))


def test_without_pyk4a_the_message_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyk4a", None)
    with pytest.raises(InputError, match=r"roomscribe\[kinect\]"):
        Kinect()
