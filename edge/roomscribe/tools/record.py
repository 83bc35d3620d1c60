"""`roomscribe record`: a camera's skeletons into a data set for training. No image is kept."""

from __future__ import annotations

import contextlib
import csv
import io
import itertools
import logging
import math
import os
import signal
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from roomscribe.captures import Capture
from roomscribe.config import Settings
from roomscribe.errors import InputError
from roomscribe.frames import Skeletons
from roomscribe.perception.observer import Observer
from roomscribe.privacy.mode import Privacy
from roomscribe.sources import skeleton_csv
from roomscribe.sources.kinect.live import Kinect
from roomscribe.sources.opening import Source, holds_images, open_source
from roomscribe.system.files import replacing
from roomscribe.updates.slots import Slots

SAVE_EVERY_S = 1.0  # of the source's time: the most that a kill or a power cut loses
NO_CAMERA_S = 30.0  # for the first frame
LABELS_HEADER = b"recording,subject,start_s,end_s,motion,object,sentence,split\n"

log = logging.getLogger(__name__)


@dataclass
class Track:
    """One person's file, which is a whole recording after every `save`."""

    path: Path
    start_s: float
    end_s: float = 0.0
    frames: int = 0
    has_object: bool = False
    unsaved: list[Skeletons] = field(default_factory=list)

    def save(self) -> None:
        block, self.unsaved = Skeletons.join(self.unsaved), []
        if block.object_position is not None and not self.has_object:
            self._add_object_columns()
        text = io.BytesIO()
        skeleton_csv.write(
            text, replace(block, object_position=block.object_or_nan()) if self.has_object else block
        )
        _append(self.path, text.getvalue().partition(b"\n")[2] if self.frames else text.getvalue())
        self.frames, self.end_s = self.frames + len(block), float(block.time_s[-1])

    def _add_object_columns(self) -> None:
        if self.frames:
            with replacing(self.path) as new, self.path.open("rb") as old:
                new.write(b",".join([next(old)[:-1], *map(str.encode, skeleton_csv.OBJECT_COLUMNS)]) + b"\n")
                new.writelines(line[:-1] + b",,,\n" for line in old)
        self.has_object = True


class Take:
    """One run of `record`. Each person gets a new file in `folder`; no recording is ever replaced."""

    def __init__(self, folder: Path) -> None:
        self.tracks: dict[int, Track] = {}
        self._folder, self._name = folder, time.strftime("%Y%m%d-%H%M%S")
        self._unsaved: dict[int, Track] = {}
        self._saved_s = 0.0
        with _writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
            if not os.access(folder, os.W_OK):
                raise InputError(f"{folder}: cannot be written: Permission denied")
            with contextlib.suppress(FileExistsError), (folder / "labels.csv").open("xb") as labels:
                labels.write(LABELS_HEADER)

    def add(self, time_s: float, skeletons: tuple[Skeletons, ...]) -> None:
        for block in skeletons:
            if block.person not in self.tracks:
                self.tracks[block.person] = Track(self._new_file(block.person), time_s)
                log.info("%.1f s: person %d is in view", time_s, block.person)
            self._unsaved.setdefault(block.person, self.tracks[block.person]).unsaved.append(block)
        if time_s - self._saved_s >= SAVE_EVERY_S:
            self._saved_s = time_s
            self.save()

    def save(self) -> None:
        while self._unsaved:
            self._unsaved.popitem()[1].save()

    def label(self, motion: str, subject: str) -> None:
        """Says in labels.csv that whoever was seen longest did `motion` throughout."""
        *others, longest = sorted(self.tracks.values(), key=lambda track: track.frames)
        name, labels, row = longest.path.name, self._folder / "labels.csv", io.StringIO()
        if others and 2 * others[-1].frames > longest.frames:
            raise InputError(f"{labels}: several people were seen, so add the row for {motion} yourself")
        csv.writer(row, lineterminator="\n").writerow([name, subject, "", "", motion, "", "", ""])
        with _writing(labels):
            content = labels.read_bytes().removeprefix(b"\xef\xbb\xbf")
        if content.splitlines()[:1] != LABELS_HEADER.splitlines():
            raise InputError(f"{labels}: its columns were changed, so add the row for {name} yourself")
        _append(labels, b"\n" * (not content.endswith(b"\n")) + row.getvalue().encode(errors="replace"))

    def _new_file(self, person: int) -> Path:
        for attempt in itertools.count(1):
            path = self._folder / f"{self._name}-person-{person}{f'-{attempt}' * (attempt > 1)}.csv"
            with _writing(path), contextlib.suppress(FileExistsError):
                path.touch(exist_ok=False)
                break
        return path


def record(
    settings: Settings,
    folder: Path,
    seconds: float = math.inf,
    motion: str = "",
    subject: str = "",
    installed: bool = True,
) -> None:
    """Until the source ends, `seconds` have passed, or Ctrl-C. What was seen is kept, whatever ends it.

    With `installed`, a model that an update has brought goes before the settings' bundle, as in the daemon.
    """
    if settings.source != "kinect" and not holds_images(Path(settings.source)):
        raise InputError(f"{settings.source}: record needs a camera: kinect, a frame folder or a .mkv file")
    slots = Slots(settings.state_folder, settings.bundle)
    model = slots.read().current if installed else None
    observer = Observer(slots.bundle(model), settings.providers)
    if not observer.describing:
        raise InputError(
            f"{model.name if model else settings.bundle}: has no pose networks, so it gives no skeletons; "
            "make a bundle with `roomscribe-export add-vision`, and give it as --bundle"
        )
    source, stops = open_source(settings.source, settings.camera), []
    if source.camera:
        _expect_permission(settings)
    take, recheck_s = Take(folder), 0.0
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: stops.append(number))
    try:
        with contextlib.closing(_captures(source, seconds, lambda: bool(stops))) as captures:
            for capture in captures:
                if source.camera and capture.time_s >= recheck_s:  # consent may be withdrawn meanwhile
                    _expect_permission(settings)
                    recheck_s = capture.time_s + SAVE_EVERY_S
                scene = observer.see(capture)
                take.add(scene.time_s, scene.skeletons)
                for person in scene.departures:
                    observer.forget(person)
    finally:
        take.save()
        for track in take.tracks.values():
            print(f"{track.path}  {track.start_s:.1f} to {track.end_s:.1f} s, {track.frames} frames")
    if not take.tracks:
        raise InputError(f"{settings.source}: nobody was seen, so nothing was saved")
    if motion:
        take.label(motion, subject)
    else:
        print(f"To train on it, say in {folder / 'labels.csv'} what happens when.")


def _expect_permission(settings: Settings) -> None:
    folder = settings.state_folder
    reason = Privacy(folder, settings.unit, needs_consent=True).mode.reason
    if reason == "no_consent":
        raise InputError(
            f"{folder}: no consent to the camera is recorded for unit {settings.unit}; "
            "record it with `roomscribe consent --by NAME`, and the same --config, --unit and --state-dir"
        )
    if reason:
        raise InputError(f"{folder}: the room is private; switch privacy off on the unit's page first")


def _captures(source: Source, seconds: float, stopped: Callable[[], bool]) -> Generator[Capture, None, None]:
    first_s = None
    with contextlib.ExitStack() as running:
        blocks: Iterable[object] = source.blocks
        if source.camera:
            running.callback(source.camera.stop)
            blocks = _live(source.camera, seconds)
        for capture in blocks:
            if stopped():
                return
            if isinstance(capture, Capture):
                if first_s is None:
                    first_s = capture.time_s
                    log.info("recording; Ctrl-C ends it")
                if capture.time_s - first_s > seconds:
                    return
                yield capture


def _live(camera: Kinect, seconds: float) -> Iterator[Capture | None]:
    """None while no frame comes. Once it has worked, a camera that fails is waited for."""
    camera.start()
    deadline_s = time.monotonic() + NO_CAMERA_S
    while not (capture := camera.get(0.25)):
        if time.monotonic() > deadline_s:
            raise InputError(f"source kinect: {camera.fault}")
        yield None
    deadline_s = time.monotonic() + seconds
    yield capture
    while time.monotonic() < deadline_s:
        yield camera.get(0.25)


def _append(path: Path, content: bytes) -> None:
    """All of it or, on a full disk, none: half a row would spoil the file."""
    with _writing(path), path.open("ab", buffering=0) as file:
        length = file.tell()
        try:
            while content:
                content = content[file.write(content) :]
            os.fsync(file.fileno())
        except OSError:
            file.truncate(length)
            raise


@contextlib.contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from error
