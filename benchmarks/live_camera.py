"""The daemon with a live camera: CPU, memory, and how soon it notices a fault and heals.

    python -m benchmarks.live_camera [BUNDLE]

BUNDLE has the pose networks (default: the starter with them). The camera is the tests' stand-in for pyk4a,
so libk4a's own cost is not in these figures. The people are real footage, redrawn at the Kinect's sizes.
Needs mosquitto.
"""

from __future__ import annotations

import json
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import DATA, table
from benchmarks.vision_common import vision_bundle
from roomscribe.sources.frame_folder import read_frame_folder
from tests.appliance import Running
from tests.mosquitto import Mosquitto, Subscriber, until
from tests.sources import cameras

SETTLE_S, MEASURE_S = 8, 20


def two_people() -> list[tuple[np.ndarray, ...]]:
    """Twelve frames, forth and back, as an undistorted Kinect would give them."""
    frames = []
    for capture in list(read_frame_folder(DATA / "rgbd/realsense-living-room/two_people"))[:12]:
        camera, colour = capture.camera, capture.colour().pixels

        def seen(
            image: np.ndarray, size: tuple[int, int], focal: float, cy: float, camera=camera
        ) -> np.ndarray:
            scale = focal / camera.fx
            shift = (size[0] - 1) / 2 - scale * camera.cx, cy - scale * camera.cy
            return cv2.warpAffine(
                image,
                np.column_stack([scale * np.eye(2), shift]),
                size,
                flags=cv2.INTER_NEAREST,
                borderValue=[128 * (image.ndim == 3)] * 3,
            )

        depth = seen(capture.depth_mm(), (320, 288), 256, 165.5)
        frames.append((depth, depth // 8, cv2.imencode(".jpg", seen(colour, (1280, 720), 640, 359.5))[1]))
    return frames + frames[-2:0:-1]


def plain_calibration() -> bytes:
    document = json.loads(cameras.calibration_json())
    for camera in document["CalibrationInformation"]["Cameras"]:
        camera["Intrinsics"]["ModelParameters"][4] = 0
        camera["Rt"] = {"Rotation": np.eye(3).ravel().tolist(), "Translation": [0, 0, 0]}
    return json.dumps(document).encode()


def empty_room() -> list[tuple[np.ndarray, ...]]:
    """The tests' made-up room, with 5 mm of noise."""
    depth, infrared, jpeg = cameras.raw_frame()
    noise = np.random.default_rng(0).normal(0, 5, (4, *depth.shape))
    return [((depth + each).astype(np.uint16), infrared, jpeg) for each in noise]


@contextmanager
def watching(bundle: str, **scene: object) -> Iterator[tuple[Running, cameras.Bench, Subscriber]]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        bench, broker = cameras.Bench(folder / "bench", **scene), Mosquitto(folder / "broker")
        heard = broker.start().subscribe()
        arguments = ["run", "--source", "kinect", "--bundle", bundle, "--broker", broker.url]
        arguments += ["--state-dir", folder / "state", "--http", "127.0.0.1:0"]
        cameras.consent(folder / "state")
        unit = Running(folder / "log", arguments, env=os.environ | bench.environment)
        try:
            until(lambda: heard.state.get("room") in ("watching", "empty"))
            yield unit, bench, heard
        finally:
            unit.stop()
            broker.close()


def cpu_s(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def megabytes(pid: int, key: str) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(key)) / 1024


def footprint(name: str, bundle: str, **scene: object) -> list[object]:
    with watching(bundle, **scene) as (unit, bench, heard):
        pids = unit.process.pid, bench.pids()[-1]
        time.sleep(SETTLE_S)
        before = [cpu_s(pid) for pid in pids]
        time.sleep(MEASURE_S)
        shares = [100 * (cpu_s(pid) - start) / MEASURE_S for pid, start in zip(pids, before, strict=True)]
        now, peak = ([megabytes(pid, key) for pid in pids] for key in ("VmRSS", "VmHWM"))
        shared = megabytes(pids[1], "RssFile")  # Python's and NumPy's code is the daemon's too
        return [
            name,
            len(heard.state["people"]),
            added(shares, 1),
            added(now, 0),
            added(peak, 0),
            round((sum(peak) - shared) * 2**20 / 1e6),
        ]


def added(parts: list[float], digits: int) -> str:
    return f"{' + '.join(f'{part:.{digits}f}' for part in parts)} = {sum(parts):.{digits}f}"


def faults(bundle: str) -> Iterator[list[object]]:
    with watching(bundle, frames=empty_room()) as (_, bench, heard):
        for trouble in ("crashes", "unplugged", "hangs"):
            row: list[object] = [trouble]
            for change, blind in ((bench.begin, True), (bench.end, False)):
                change(trouble)
                began_s = time.monotonic()
                until(lambda blind=blind: (heard.state["room"] == "blind") == blind)
                row.append(f"{time.monotonic() - began_s:.1f}")
            yield row


def main(bundle: str = "") -> None:
    bundle = bundle or str(vision_bundle())
    real = {"frames": two_people(), "calibration": plain_calibration(), "acceleration": (0, 0, 0)}
    scenes = {"empty and still": {"frames": empty_room()}, "two people who move": real}
    header = (
        "Room",
        "People",
        "% of a core: daemon + camera",
        "Resident MiB",
        "At their peaks",
        "Peaks with shared libraries once, MB",
    )
    table(header, (footprint(name, bundle, **scene) for name, scene in scenes.items()))
    table(("The camera", "Blind after, s", "Healed after, s"), faults(bundle))


if __name__ == "__main__":
    main(*sys.argv[1:])
