"""Decoding of stored images."""

from __future__ import annotations

import re
import struct
import zlib

import cv2
import numpy as np

from roomscribe.frames import Array

MAX_PIXELS = 4096 * 3072  # the Kinect's largest picture
_JPEG_MARKER = re.compile(rb"\xff[\x02-\xcf\xda-\xfe]")  # of those that a length follows
_JPEG_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_MOST_SEGMENTS = 1000  # before a JPEG's frame
_UNUSABLE = "is truncated, damaged or not a JPEG or PNG image"
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"


class BadImage(Exception):
    """One image is unusable. The message is the cause, worded to follow the file's name."""


def decode(data: bytes | Array, flags: int, shape: tuple[int, ...] | None = None) -> Array:
    """The pixels of a JPEG or PNG, which must have `shape` (rows, columns) if that is given."""
    encoded = np.frombuffer(data, np.uint8)
    rows, columns = _declared_shape(encoded.data)
    if shape and (rows, columns) != shape[:2]:
        raise BadImage(f"is {columns}x{rows} pixels, but must be {shape[1]}x{shape[0]}")
    try:
        pixels = cv2.imdecode(encoded, flags | cv2.IMREAD_IGNORE_ORIENTATION)
    except cv2.error:
        pixels = None
    if pixels is None:
        raise BadImage(_UNUSABLE)
    return pixels


def depth_png_shape(data: bytes) -> tuple[int, int]:
    """Rows and columns of a whole 16-bit grey PNG. Its checksums find damage without the cost of decoding."""
    if not data.startswith(_PNG_SIGNATURE) or data[12:16] != b"IHDR":
        raise BadImage("is not a PNG image")
    view, start, kind = memoryview(data), len(_PNG_SIGNATURE), b""
    while kind != b"IEND":  # a chunk is length, kind, content, and the checksum of the middle two
        end = start + 8 + int.from_bytes(view[start : start + 4], "big")
        if end + 4 > len(data) or zlib.crc32(view[start + 4 : end]) != int.from_bytes(
            view[end : end + 4], "big"
        ):
            raise BadImage("is truncated or damaged")
        kind, start = data[start + 4 : start + 8], end + 4
    bits, colour_type = data[24:26]
    if (bits, colour_type) != (16, 0):
        found = f"{bits}-bit {'grey' if colour_type == 0 else 'colour'}"
        raise BadImage(f"is {found}, but depth must be 16-bit grey, in millimetres")
    return _declared_shape(view)


def _declared_shape(data: memoryview) -> tuple[int, int]:
    """Rows and columns, from the header. OpenCV would take 3 GB for a small file that declares so much."""
    try:
        if bytes(data[:8]) == _PNG_SIGNATURE:
            columns, rows = struct.unpack_from(">II", data, 16)
        else:
            rows, columns = struct.unpack_from(">HH", data, _jpeg_frame(data) + 3)
    except struct.error:
        raise BadImage(_UNUSABLE) from None
    if not 0 < rows * columns <= MAX_PIXELS:
        raise BadImage(f"is {columns}x{rows} pixels, and the limit is 4096x3072")
    return rows, columns


def _jpeg_frame(data: memoryview) -> int:
    """Where the segment that gives the size begins. As in libjpeg, stray bytes between segments pass."""
    start = 2
    for _ in range(_MOST_SEGMENTS if bytes(data[:2]) == b"\xff\xd8" else 0):
        if not (marker := _JPEG_MARKER.search(data, start)):
            break
        if marker[0][1] in _JPEG_FRAMES:
            return marker.end()
        start = marker.end() + int.from_bytes(data[marker.end() : marker.end() + 2], "big")
    raise BadImage(_UNUSABLE)
