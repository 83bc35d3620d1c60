"""Frame folders: `color/*.jpg`, `depth/*.png`, perhaps `ir/*.png`, and `camera.json`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
from pydantic import BaseModel, ConfigDict, Field

from roomscribe.captures import Capture, Picture, Pinhole
from roomscribe.errors import InputError
from roomscribe.frames import Array
from roomscribe.sources.images import BadImage, decode, depth_png_shape
from roomscribe.sources.json_files import MAX_JSON_BYTES, parse_json
from roomscribe.sources.skipped import Skipped
from roomscribe.system.files import reading

MAX_IMAGE_BYTES = 64 << 20
_STREAMS: tuple[str, ...] = ("depth", "color", "ir")
_SUFFIXES = (".jpg", ".jpeg", ".png")
_LAYOUT = "a frame folder holds color/*.jpg, depth/*.png and camera.json"


class _CameraFile(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    fx: float = Field(ge=10, le=100_000)  # pixels; less would be millimetres, or a share of the width
    fy: float = Field(ge=10, le=100_000)
    cx: float
    cy: float
    fps: float = Field(ge=0.1, le=1000)


def read_frame_folder(path: Path, skipped: Skipped | None = None) -> Iterator[Capture]:
    """One capture a depth image, at 1 / fps. Unusable images are left out and counted in `skipped`.

    Raises InputError before the first capture if the folder as a whole is unusable.
    """
    folder = _Folder(path, skipped or Skipped())
    for index in range(len(folder.names["depth"])):
        if capture := folder.capture(index):
            yield capture


class _Folder:
    def __init__(self, path: Path, skipped: Skipped) -> None:
        entries = {name.lower().replace("colour", "color"): path / name for name in _list(path)}
        if missing := [name for name in ("color", "depth", "camera.json") if name not in entries]:
            raise InputError(f"{path}: has no {', '.join(missing)}; {_LAYOUT}")
        self._skipped = skipped
        self._streams = {name: entries[name] for name in _STREAMS if name in entries}
        self.names = {name: _images(folder) for name, folder in self._streams.items()}
        if not self.names.get("ir"):
            self.names.pop("ir", None)
        for stream in self.names:
            self._check_pairs(stream)
        self._shape = self._first_shape()

        with reading(entries["camera.json"]) as file:
            given = parse_json(file.read(MAX_JSON_BYTES + 1), _CameraFile, str(entries["camera.json"]))
        rows, columns = self._shape
        if not (0.25 < given.cx / columns < 0.75 and 0.25 < given.cy / rows < 0.75):
            raise InputError(
                f"{entries['camera.json']}: cx {given.cx:g} and cy {given.cy:g} are far from the middle "
                f"of the {columns}x{rows} images; is it for another image size?"
            )
        self._camera, self._fps = Pinhole(given.fx, given.fy, given.cx, given.cy), given.fps

    def capture(self, index: int) -> Capture | None:
        try:
            png = self._read("depth", index)
            if depth_png_shape(png) != self._shape:
                raise BadImage("has another size than the first frame")
        except BadImage as cause:
            self._skipped.add(f"{self._file('depth', index)}: {cause}")
            return None
        frame = _Frame(self, index, png)
        return Capture(
            index / self._fps,
            self._camera,
            lambda: frame.depth_mm,
            lambda: frame.colour,
            lambda: frame.infrared,
        )

    def depth_mm(self, index: int, png: bytes) -> Array:
        try:
            return decode(png, cv2.IMREAD_ANYDEPTH)
        except BadImage as cause:
            raise InputError(f"{self._file('depth', index)}: {cause}") from None

    def picture(self, stream: str, frame: _Frame) -> Picture | None:
        if stream not in self.names:
            return None
        try:
            return Picture(self._pixels(stream, frame.index, self._shape), frame.depth_mm, self._camera)
        except BadImage as cause:
            self._skipped.add(f"{self._file(stream, frame.index)}: {cause}")
            return None

    def _file(self, stream: str, index: int) -> Path:
        return self._streams[stream] / self.names[stream][index]

    def _read(self, stream: str, index: int) -> bytes:
        path = self._file(stream, index)
        try:
            with reading(path) as file:
                if path.stat().st_size > MAX_IMAGE_BYTES:
                    raise BadImage(f"is larger than {MAX_IMAGE_BYTES >> 20} MiB")
                return file.read()
        except InputError as error:
            raise BadImage(str(error).removeprefix(f"{path}: ")) from None

    def _pixels(self, stream: str, index: int, shape: tuple[int, int] | None) -> Array:
        flags = cv2.IMREAD_COLOR if stream == "color" else cv2.IMREAD_ANYDEPTH
        return decode(self._read(stream, index), flags, shape)

    def _first_shape(self) -> tuple[int, int]:
        """Of the first frame that is whole. If none of the first ten is, the fault is the folder's."""
        faults = []
        for index in range(min(10, len(self.names["depth"]))):
            stream = "depth"
            try:
                shape = depth_png_shape(self._read(stream, index))
                for stream in list(self.names)[1:]:
                    rows, columns = self._pixels(stream, index, None).shape[:2]
                    if (rows, columns) != shape:
                        raise BadImage(
                            f"is {columns}x{rows} pixels, but its depth image is {shape[1]}x{shape[0]}; "
                            "they must be registered, and of one size"
                        )
                return shape
            except BadImage as cause:
                faults.append(f"{self._file(stream, index)}: {cause}")
        raise InputError(faults[0])

    def _check_pairs(self, stream: str) -> None:
        """A missing file would pair every later image with the depth of another moment."""
        if not self.names[stream]:
            raise InputError(f"{self._streams[stream]}: holds no images; {_LAYOUT}")
        own, depth = (
            {n.rpartition(".")[0]: i for i, n in enumerate(self.names[s])} for s in (stream, "depth")
        )
        counts = len(self.names[stream]), len(self.names["depth"])
        shifts = {index - depth[stem] for stem, index in own.items() if stem in depth}
        if counts[0] != counts[1] or len(shifts) > 1:
            alone = [self._file(stream, index) for stem, index in own.items() if stem not in depth]
            alone += [self._file("depth", index) for stem, index in depth.items() if stem not in own]
            raise InputError(
                f"{self._streams[stream]}: its {counts[0]} images do not pair with the {counts[1]} of depth"
                + (f"; {alone[0]} has no partner" if shifts and alone else "")
            )


@dataclass
class _Frame:
    """Decodes each of its images once, and only on demand."""

    folder: _Folder
    index: int
    depth_png: bytes

    @cached_property
    def depth_mm(self) -> Array:
        return self.folder.depth_mm(self.index, self.depth_png)

    @cached_property
    def colour(self) -> Picture | None:
        return self.folder.picture("color", self)

    @cached_property
    def infrared(self) -> Picture | None:
        return self.folder.picture("ir", self)


def _list(folder: Path) -> list[str]:
    try:
        return [name for name in os.listdir(folder) if not name.startswith(".")]  # noqa: PTH208 (many names)
    except OSError as error:
        raise InputError(f"{folder}: cannot be read as a folder: {error.strerror}") from error


def _images(folder: Path) -> list[str]:
    """In name order, where frame9 comes before frame10."""
    names = (name for name in _list(folder) if name.lower().endswith(_SUFFIXES))
    return sorted(names, key=lambda name: re.sub(r"(?<![\d.])\d+", lambda n: n[0].zfill(24), name.lower()))
