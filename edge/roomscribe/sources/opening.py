"""From a source's name to its frames. OpenCV is loaded only for a camera."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from roomscribe.captures import Capture
from roomscribe.config import CameraSettings
from roomscribe.errors import InputError
from roomscribe.frames import Skeletons
from roomscribe.sources.skeleton_files import read_skeletons
from roomscribe.sources.skipped import Skipped
from roomscribe.system.process import forbid_core_dumps, return_large_blocks

if TYPE_CHECKING:
    from roomscribe.sources.kinect.live import Kinect

Frames = Skeletons | Capture


@dataclass(frozen=True)
class Source:
    name: str  # for people
    blocks: Iterable[Frames]
    end_note: str = "the source has ended"
    recording: str | None = None  # the path as given
    simulated: bool = False
    camera: Kinect | None = None  # live, in place of `blocks`; not yet started
    skipped: Skipped = field(default_factory=Skipped)


def as_text(path: str) -> str:
    """A file's name may hold bytes that are no characters, and that JSON cannot carry."""
    return path.encode(errors="replace").decode()


def open_source(name: str, camera: CameraSettings | None = None) -> Source:
    """`none`, `kinect` or a recording. Reads the first block, so that a wrong file stops the start."""
    if name == "none":
        return Source("none", (), "no source is set: this unit only delivers stored events")
    skipped = Skipped()
    if name == "kinect":
        from roomscribe.sources.kinect.live import Kinect

        _expect_images()
        camera = camera or CameraSettings()
        kinect = Kinect(camera.depth_mode, camera.fps, camera.power_cycle_command, skipped)
        return Source("Azure Kinect", (), camera=kinect, skipped=skipped)
    blocks = read_recording(Path(name), skipped)
    blocks = itertools.chain(list(itertools.islice(blocks, 1)), blocks)
    name = as_text(name)
    return Source(f"recording {name}", blocks, "the recording has ended", name, skipped=skipped)


def holds_images(path: Path) -> bool:
    """Whether a recording is a camera's: a frame folder or a .mkv file."""
    try:
        return path.is_dir() or path.suffix.lower() == ".mkv"
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error


def read_recording(path: Path, skipped: Skipped) -> Iterator[Frames]:
    return read_captures(path, skipped) if holds_images(path) else read_skeletons(path)


def read_captures(path: Path, skipped: Skipped) -> Iterator[Capture]:
    from roomscribe.sources.frame_folder import read_frame_folder
    from roomscribe.sources.kinect.mkv import read_mkv

    _expect_images()
    return (read_frame_folder if path.is_dir() else read_mkv)(path, skipped)


def _expect_images() -> None:
    forbid_core_dumps()
    return_large_blocks()
