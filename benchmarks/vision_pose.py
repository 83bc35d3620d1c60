"""Our pose beside mediapipe's, clip by clip in one run on one core: agreement, time a pose, and CPU in all.

MEDIAPIPE_PYTHON names an interpreter that has mediapipe 0.10.21; `make benchmark` installs one under build/.
"""

from __future__ import annotations

import json
import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import WORK, table
from benchmarks.vision_common import clips, frame_folder, vision_bundle
from roomscribe.bundle import Bundle
from roomscribe.frames import Array
from roomscribe.perception.pose import Crop, PoseNetworks
from roomscribe.perception.runtime import CPU
from roomscribe.pipeline import Pipeline
from roomscribe.sources.frame_folder import read_frame_folder

COMPARED = ("adl-04", "adl-25", "adl-26")  # lit, so that both get the same pixels
_JOINTS = [7, 8, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28]  # the ones that we use
Peer = Callable[[Path], list]


def start_peer() -> Peer:
    python = Path(os.environ.get("MEDIAPIPE_PYTHON", WORK.parent / "mediapipe/bin/python"))
    if not python.exists():
        raise SystemExit(f"{python}: not there; run `make benchmark`, or set MEDIAPIPE_PYTHON")
    script, pipe = Path(__file__).with_name("vision_peer.py"), subprocess.PIPE
    child = subprocess.Popen([python, script], stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True)

    def run(folder: Path) -> list:
        print(json.dumps([str(path) for path in _images(folder)]), file=child.stdin, flush=True)
        return json.loads(child.stdout.readline())

    return run


def track(networks: PoseNetworks, folder: Path, change: Callable[[Array], Array]) -> list:
    """As mediapipe does: every frame, with the detector only on loss."""
    results, found = [], None
    for path in _images(folder):
        image = change(cv2.imread(str(path)))
        start, whole = time.process_time(), Crop(np.array(image.shape[1::-1]) / 2, image.shape[1])
        crops = [found.next_crop] if found else networks.detect(image, whole)
        found = networks.locate(image, crops[0]) if crops else None
        results.append([time.process_time() - start, found and found.pixels])
    return results


def as_infrared(image: Array) -> Array:
    """Grey, 16 bits, about as dark as a Kinect's infrared, with saturated specks."""
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY).astype(np.uint16) * 3
    grey[::37, ::41] = 65535
    return grey


def agreement(networks: PoseNetworks, peer: Peer) -> None:
    variants = {"colour": lambda image: image, "grey": as_infrared, "dimmed to 1/8": lambda image: image // 8}
    rows = []
    for scale in (1, 3):
        pairs: dict[str, list] = {name: [] for name in variants}
        for clip in COMPARED:
            theirs = peer(frame_folder(clip, scale))
            for name in list(variants)[: 3 if scale == 1 else 1]:
                ours = track(networks, frame_folder(clip, scale), variants[name])
                pairs[name] += [(a, b) for a, b in zip(ours, theirs, strict=True) if b[1]]
        rows += [[f"{240 * scale}p {name}", *_compared(found)] for name, found in pairs.items() if found]
    table(
        ["Our input", "Poses", "Median, % of body", "Within 5 %", "Ours, ms", "mediapipe, ms", "Ratio"], rows
    )


def _compared(pairs: list) -> list[str]:
    both = [(ours, theirs) for ours, theirs in pairs if ours[1] is not None]
    errors = []
    for (_, ours), (_, theirs) in both:
        joints = np.array(theirs)[_JOINTS]
        away = np.linalg.norm(ours[_JOINTS] - joints[:, :2], axis=1) / np.ptp(joints[:, :2], axis=0).max()
        errors += away[joints[:, 2] > 0.5].tolist()
    ours_ms, theirs_ms = 1000 * np.median([(ours[0], theirs[0]) for ours, theirs in both], axis=0)
    shares = [f"{100 * np.median(errors):.1f}", f"{np.mean(np.array(errors) < 0.05):.0%}"]
    return [
        f"{len(both)} of {len(pairs)}",
        *shares,
        f"{ours_ms:.1f}",
        f"{theirs_ms:.1f}",
        f"{theirs_ms / ours_ms:.2f}",
    ]


def whole_pipeline(bundle: Bundle, peer: Peer) -> None:
    """Ours includes reading and decoding the files; mediapipe's is `process` alone."""
    pipeline, rows = Pipeline(bundle), []
    pipeline.feed(next(read_frame_folder(frame_folder(COMPARED[0]))))  # loads the networks
    for name, folders in (
        ("all daily clips, 240p", [frame_folder(clip) for clip in clips("adl")]),
        ("three clips, 720p", [frame_folder(clip, 3) for clip in COMPARED]),
    ):
        ours_s = theirs_s = footage_s = 0.0
        for folder in folders:
            theirs_s += sum(spent for spent, _ in peer(folder))
            footage_s += len(_images(folder)) / 30
            pipeline.restart()
            start = time.process_time()
            for capture in read_frame_folder(folder):
                pipeline.feed(capture)
            pipeline.finish()
            ours_s += time.process_time() - start
        rows.append(
            [name, f"{ours_s / footage_s:.0%}", f"{theirs_s / footage_s:.0%}", f"{ours_s / theirs_s:.2f}"]
        )
    table(["Footage", "Whole pipeline, of a core", "mediapipe's pose", "Share"], rows)


def _images(folder: Path) -> list[Path]:
    return sorted((folder / "color").iterdir())


def main() -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    bundle, peer = Bundle.read(vision_bundle()), start_peer()
    agreement(PoseNetworks(bundle, [CPU]), peer)
    whole_pipeline(bundle, peer)


if __name__ == "__main__":
    main()
