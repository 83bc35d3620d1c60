"""Recordings of the Azure Kinect recorder. PyAV only takes the file apart; images are decoded on demand."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import cv2
import numpy as np

from roomscribe.captures import Capture
from roomscribe.errors import InputError
from roomscribe.frames import Array
from roomscribe.sources.images import BadImage, decode
from roomscribe.sources.kinect.calibration import read_calibration
from roomscribe.sources.kinect.rig import Rig
from roomscribe.sources.skipped import Skipped
from roomscribe.system.files import reading

CALIBRATION = "calibration.json"  # as the recorder always names it
SAME_MOMENT_S = 1 / 60  # half the shortest time between frames
GAP_S = 1.0  # the slowest rate is 5 a second

_IMU_RECORD = np.dtype([("", "<u8"), ("acceleration", "<f4", 3), ("", "<u8"), ("", "<f4", 3)])
_GREY = {"gray16be": ">u2", "gray16le": "<u2"}
# Uncompressed colour: rows stored for each row of pixels, bytes a column, and the way to BGR.
_RAW_COLOUR = {
    "nv12": (1.5, 1, cv2.COLOR_YUV2BGR_NV12),
    "yuyv422": (1, 2, cv2.COLOR_YUV2BGR_YUY2),
    "bgra": (1, 4, cv2.COLOR_BGRA2BGR),
}

Moment = dict[str, tuple[float, Any]]  # by track: the time and the packet


def read_mkv(path: Path, skipped: Skipped | None = None) -> Iterator[Capture]:
    """One capture a depth image. A file that was cut off gives what it has, and then raises InputError."""
    with reading(path) as file:
        declared_bytes = _declared_bytes(path, file)
        try:
            import av
        except ImportError:
            raise InputError(f"{path}: reading .mkv needs PyAV: pip install 'roomscribe[mkv]'") from None
        cut = declared_bytes > path.stat().st_size
        count = 0
        try:
            with av.open(
                file, "r", format="matroska", metadata_errors="replace", buffer_size=1 << 18
            ) as container:
                for capture in _Recording(path, container, skipped or Skipped()).captures():
                    count += 1
                    yield capture
        except (av.FFmpegError, InputError) as error:
            if not cut:
                own = isinstance(error, InputError)
                raise error if own else InputError(f"{path}: is damaged after {count} frames") from None
        if cut:
            raise InputError(
                f"{path}: is truncated after {count} frames: "
                f"it has {path.stat().st_size:,} of its {declared_bytes:,} bytes"
            )
        if not count:
            raise InputError(f"{path}: holds no usable depth image")


def _declared_bytes(path: Path, file: BinaryIO) -> int:
    """How long the file says it is, or 0 if it does not. FFmpeg takes an early end for the proper one."""
    if file.read(4) != b"\x1a\x45\xdf\xa3":
        raise InputError(f"{path}: is not a Matroska (.mkv) file")
    file.seek(min(_ebml_size(file), 1024) + 4, 1)  # past the header, and the segment's id
    size = _ebml_size(file)
    end = size and size + file.tell()
    file.seek(0)
    return end


def _ebml_size(file: BinaryIO) -> int:
    """Its first set bit says how many bytes it has. All ones mean unknown, here 0."""
    first = file.read(1) or b"\xff"
    length = 9 - first[0].bit_length()
    ones = (1 << 7 * length) - 1
    return (int.from_bytes(first + file.read(length - 1), "big") & ones) % ones


class _Recording:
    def __init__(self, path: Path, container: Any, skipped: Skipped) -> None:
        self._path, self._container, self._skipped = path, container, skipped
        self._tracks = {s.metadata.get("title"): s for s in container.streams.video if s.codec_context}
        if "DEPTH" not in self._tracks:
            raise InputError(
                f"{path}: has no DEPTH track; it must be an Azure Kinect recording with depth on"
            )
        self._formats = {
            title: self._format(title) for title in ("COLOR", "DEPTH", "IR") if title in self._tracks
        }
        sizes = {title: (track.width, track.height) for title, track in self._tracks.items()}
        self._shapes = {title: size[::-1] for title, size in sizes.items()}
        if sizes.get("IR", sizes["DEPTH"]) != sizes["DEPTH"]:
            raise InputError(f"{path}: its IR and DEPTH tracks differ in size")
        attached = {stream.name: stream for stream in container.streams.attachments}
        if CALIBRATION not in attached:
            raise InputError(
                f"{path}: has no calibration attached; was it converted? Use the recorder's own file"
            )
        text, origin = attached[CALIBRATION].data, f"{path}: {CALIBRATION}"
        self._rig = Rig(read_calibration(text, origin, sizes["DEPTH"], sizes.get("COLOR")))
        self._imu_records = bytearray()  # since the last capture; they come one by one, 1,600 a second

    def captures(self) -> Iterator[Capture]:
        last_s = None
        for moment in self._moments():
            if "DEPTH" not in moment:  # usual at the start, when colour runs and depth does not yet
                continue
            time_s = moment["DEPTH"][0]
            if last_s is not None and time_s <= last_s:
                self._skip("DEPTH", time_s, "is out of order")
            elif (depth := self._pixels(moment, "DEPTH")) is not None:
                if last_s is not None and time_s - last_s > GAP_S:
                    self._skipped.add(f"{self._path}: has no frames from {last_s:.2f} to {time_s:.2f} s")
                last_s = time_s
                yield self._capture(time_s, depth, moment)

    def _capture(self, time_s: float, depth: Array, moment: Moment) -> Capture:
        records, self._imu_records = self._imu_records, bytearray()
        self._rig.feel(np.frombuffer(records, _IMU_RECORD)["acceleration"])
        return self._rig.capture(
            time_s, depth, self._pixels(moment, "IR"), lambda: self._pixels(moment, "COLOR")
        )

    def _moments(self) -> Iterator[Moment]:
        delay = self._container.metadata.get("K4A_DEPTH_DELAY_NS", "")  # of depth after colour
        delay_s = int(delay) * 1e-9 if delay.removeprefix("-").isdecimal() else 0.0
        moment: Moment = {}
        for packet in self._container.demux():
            title = packet.stream.metadata.get("title")
            if not packet.size or packet.pts is None:
                continue
            if title == "IMU" and packet.size % _IMU_RECORD.itemsize == 0:
                self._imu_records += memoryview(packet)
            elif title in self._formats:
                time_s = float(packet.pts * packet.time_base) + delay_s * (title == "COLOR")
                if title in moment or any(abs(time_s - at) > SAME_MOMENT_S for at, _ in moment.values()):
                    yield moment
                    moment = {}
                moment[title] = time_s, packet
        yield moment

    def _format(self, title: str) -> str:
        codec = self._tracks[title].codec_context
        found: str = codec.pix_fmt if codec.name == "rawvideo" else codec.name
        if found not in (("mjpeg", *_RAW_COLOUR) if title == "COLOR" else _GREY):
            raise InputError(
                f"{self._path}: its {title} track is {found}, which the Azure Kinect recorder does not write"
            )
        return found

    def _pixels(self, moment: Moment, title: str) -> Array | None:
        if title not in moment:
            return None
        (time_s, packet), form = moment[title], self._formats[title]
        try:
            if form == "mjpeg":
                return decode(packet, cv2.IMREAD_COLOR, self._shapes[title])
            rows, columns = self._shapes[title]
            if form in _GREY:
                return np.frombuffer(packet, _GREY[form]).reshape(rows, columns)
            height, channels, conversion = _RAW_COLOUR[form]
            stored = np.frombuffer(packet, np.uint8).reshape(int(rows * height), columns, channels)
            return cv2.cvtColor(stored, conversion)
        except BadImage as cause:
            self._skip(title, time_s, str(cause))
        except ValueError:
            self._skip(title, time_s, "has the wrong number of bytes")
        return None

    def _skip(self, title: str, time_s: float, cause: str) -> None:
        self._skipped.add(f"{self._path}: the {title} image at {time_s:.2f} s {cause}")
