"""Objects named in real footage, with wrists from our own pose networks. Run by benchmarks.objects."""

from __future__ import annotations

import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import astuple, replace
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import cv2
import numpy as np

from benchmarks.common import DATA, table
from benchmarks.vision_common import clips, frame_folder, vision_bundle
from roomscribe.bundle import Bundle
from roomscribe.captures import Picture, Pinhole
from roomscribe.frames import Array
from roomscribe.perception.objects.hands import grip_of, handful
from roomscribe.perception.objects.watcher import LOOK_EVERY_S, ObjectWatcher
from roomscribe.perception.observer import Observer
from roomscribe.perception.pose import Crop, PoseNetworks
from roomscribe.perception.runtime import CPU, open_session
from roomscribe.sources.frame_folder import read_frame_folder
from roomscribe_export.training.objects.lesson import Lesson

HOME = DATA / "rgbd" / "gmdcsa24"
SEGMENT_S = 2.0
# Model-labelled from the frames and the authors' sentences. In all other clips the hands are empty.
BUSY_HANDS = "s1_adl_10 s1_adl_16 s2_adl_23 s2_fall_12 s3_adl_15 s3_adl_18 s3_adl_19 s3_adl_20 s3_fall_15"
# Clip: the object, and the seconds in which it is held. The first half of them teaches it.
HELD = {"s1_adl_10": ("book", 0.0, 3.9), "s2_fall_12": ("bottle", 2.0, 6.8), "s3_adl_20": ("phone", 0.5, 8.0)}


class Sight(NamedTuple):
    """The arguments of `ObjectWatcher.look`."""

    person: int
    time_s: float
    picture: Picture
    wrists: Array
    elbows: Array


def with_depth(observer: Observer, folder: Path) -> list[Sight]:
    """What the appliance's own perception shows to the watcher."""
    observer.restart()
    with mock.patch.object(ObjectWatcher, "look", return_value=None) as look:
        for capture in read_frame_folder(folder):
            observer.see(capture)
    return [Sight(*call.args) for call in look.call_args_list]


def colour_only(networks: PoseNetworks, clip: str) -> Iterator[Sight]:
    """Depth is simulated: a disc at each hand, as far away as the trunk's size says. It hides no clutter."""
    video, slot, found = cv2.VideoCapture(str(HOME / f"{clip}.mp4")), -1.0, None
    while video.grab():
        time_s = video.get(cv2.CAP_PROP_POS_MSEC) / 1000
        if time_s // LOOK_EVERY_S == slot:
            continue
        slot, image = time_s // LOOK_EVERY_S, video.retrieve()[1]
        middle = np.array(image.shape[1::-1]) / 2
        crops = [found.next_crop] if found else networks.detect(image, Crop(middle, max(image.shape)))
        if not (found := networks.locate(image, crops[0]) if crops else None):
            continue
        at, camera = found.pixels, Pinhole(500, 500, *middle)
        trunk, shoulders = at[[11, 12]].mean(0) - at[[23, 24]].mean(0), at[11] - at[12]
        metre = max(np.linalg.norm(trunk) / 0.48, np.linalg.norm(shoulders) / 0.34)  # in pixels
        joints = np.column_stack([at - middle, np.full(len(at), camera.fx)]) / metre
        joints[found.visibility < 0.5] = np.nan
        depth_mm = np.zeros(image.shape[:2], np.uint16)
        for grip in map(grip_of, joints[15:17], joints[13:15]):
            if np.isfinite(grip).all():
                centre = (grip[:2] * metre + middle).astype(int).tolist()
                cv2.circle(depth_mm, centre, int(0.14 * metre), int(grip[2] * 1000), -1)
        yield Sight(1, time_s, Picture(image, depth_mm, camera), joints[15:17], joints[13:15])


def enlarged(picture: Picture) -> Picture:
    """To about the pixels a metre of a 720p Kinect, so that no hand is passed over as too small."""
    pixels = cv2.resize(picture.pixels, None, fx=2.5, fy=2.5, interpolation=cv2.INTER_CUBIC)
    return replace(picture, pixels=pixels, camera=Pinhole(*(2.5 * x for x in astuple(picture.camera))))


def grey(picture: Picture) -> Picture:
    return replace(picture, pixels=cv2.cvtColor(picture.pixels, cv2.COLOR_BGR2GRAY).astype(np.uint16))


def answers(
    watcher: ObjectWatcher, sights: Iterable[Sight], *changes: Callable[[Picture], Picture]
) -> list[str | None]:
    """What is named in each segment in which a wrist was seen."""
    segments = set()
    for sight in sights:
        for change in changes:
            sight = sight._replace(picture=change(sight.picture))
        watcher.look(*sight)
        if np.isfinite(sight.wrists).any():
            segments.add((sight.person, sight.time_s // SEGMENT_S * SEGMENT_S))
    said = [watcher.held(person, start_s, start_s + SEGMENT_S) for person, start_s in sorted(segments)]
    for person, _ in segments:
        watcher.forget(person)
    return said


def teach_from(bundle: Bundle, sights: dict[str, list[Sight]], descriptor: str) -> Bundle:
    """As a home would, with crops of the busy hand: the higher one."""
    with tempfile.TemporaryDirectory() as folder:
        for clip, (name, start_s, end_s) in HELD.items():
            Path(folder, name).mkdir()
            for _, time_s, picture, wrists, elbows in sights[clip]:
                hand = np.nan_to_num(wrists[:, 1], nan=np.inf).argmin()
                if start_s <= time_s < (start_s + end_s) / 2 and (
                    found := handful(picture, wrists[hand], elbows[hand])
                ):
                    cv2.imwrite(f"{folder}/{name}/{time_s}.png", found.crop)
        return Lesson.learn([Path(folder)], descriptor, bundle).teach(bundle)


def footage() -> None:
    bundle = Bundle.read(vision_bundle())
    networks, observer = PoseNetworks(bundle, [CPU]), Observer(bundle)
    held = {clip: list(colour_only(networks, clip)) for clip in HELD}
    bundles = {"Built in": bundle} | {
        f"Taught, {kind}": teach_from(bundle, held, kind) for kind in ("network", "sift", "both")
    }
    close_ups = Lesson.learn([DATA / "objects/core50-sample"], base=bundle)
    bundles["Taught, ten CORe50 classes"] = close_ups.teach(bundle)
    watchers = {title: ObjectWatcher(own, open_session) for title, own in bundles.items()}

    def later(watcher: ObjectWatcher, clip: str) -> str | None:
        _, start_s, end_s = HELD[clip]
        for sight in held[clip]:
            watcher.look(*sight)
        said = watcher.held(1, (start_s + end_s) / 2, end_s)
        watcher.forget(1)
        return said

    table(
        ["Second half of holding a", *(name for name, _, _ in HELD.values())],
        ([title, *(later(watcher, clip) or "-" for clip in HELD)] for title, watcher in watchers.items()),
    )

    def empty_handed() -> Iterator[tuple[str, list[Sight], Callable[[Picture], Picture]]]:
        for clip in clips():
            yield "UR Fall", with_depth(observer, frame_folder(clip)), enlarged
        for path in sorted((DATA / "rgbd/realsense-living-room").glob("*/camera.json")):
            yield "Living room", with_depth(observer, path.parent), replace
        for path in sorted(HOME.glob("*.mp4")):
            if path.stem not in BUSY_HANDS.split():
                yield "GMDCSA-24", list(colour_only(networks, path.stem)), replace

    segments: Counter[str] = Counter()
    named: Counter[tuple[str, str]] = Counter()
    for source, sights, change in empty_handed():
        for title, watcher in watchers.items():
            said = answers(watcher, sights, change)
            named[title, source] += sum(map(bool, said))
            named[title, "grey"] += sum(map(bool, answers(watcher, sights, change, grey)))
        segments.update({source: len(said), "grey": len(said)})
    columns = sorted(segments)
    table(
        ["Empty-handed segments named", *(f"{column}, of {segments[column]}" for column in columns)],
        ([title, *(named[title, column] for column in columns)] for title in watchers),
    )
