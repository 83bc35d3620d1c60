"""Raw Kinect images to captures: undistortion, depth as the colour camera sees it, and gravity."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from functools import cache, cached_property

import cv2
import numpy as np
from numpy.typing import ArrayLike

from roomscribe.captures import Capture, Picture, Pinhole
from roomscribe.frames import Array, unit
from roomscribe.sources.kinect.calibration import Calibration, Lens, Size

MAX_SLOPE = 1.74  # tan 60°: the depth lens is calibrated no further from its axis
MAX_DEPTH_COLUMNS = 1024
MAX_COLOUR_COLUMNS = 1280  # larger pictures are shrunk
GRAVITY_FRAMES = 8  # averaged; about half a second
_FAR = np.iinfo(np.uint16).max


class Rig:
    """One device in one mode. A capture's axes are the depth camera's. Tables are made at first need."""

    def __init__(self, calibration: Calibration) -> None:
        self._calibration = calibration
        self.camera, self._size = _spanning(calibration.depth)
        self._accelerations: deque[Array] = deque(maxlen=GRAVITY_FRAMES)
        self._up: Array | None = None

    def feel(self, readings: ArrayLike) -> None:
        """Takes one frame's accelerometer readings, (N, 3) m/s² in its own axes. At rest they point up.

        Frames without a good one use up the earlier ones, or a camera could be turned and keep its old "up".
        """
        readings = np.reshape(readings, (-1, 3))
        mean = readings.sum(0, dtype=float) / max(len(readings), 1)
        if 8.8 < np.linalg.norm(mean) < 10.8:  # else the camera is being moved, or the IMU is broken
            self._accelerations.append(mean)
        elif self._accelerations:
            self._accelerations.popleft()
        to_depth = self._calibration.depth_to_accelerometer
        self._up = unit(sum(self._accelerations) @ to_depth) if self._accelerations else None

    def capture(
        self, time_s: float, depth: Array, infrared: Array | None, colour: Callable[[], Array | None]
    ) -> Capture:
        """From raw images: uint16 of either byte order, and BGR on demand. No work is done until asked."""

        @cache
        def depth_mm() -> Array:
            return cv2.remap(_native(depth), self._depth_map, _NO_MAP, cv2.INTER_NEAREST)

        @cache
        def infrared_picture() -> Picture | None:
            if infrared is None:
                return None
            pixels = cv2.remap(_native(infrared), *self._infrared_maps, cv2.INTER_LINEAR)
            return Picture(pixels, depth_mm(), self.camera)

        @cache
        def colour_picture() -> Picture | None:
            pixels = colour()
            return None if pixels is None else self._colour_view.picture(pixels, _native(depth))

        return Capture(time_s, self.camera, depth_mm, colour_picture, infrared_picture, self._up)

    @cached_property
    def _depth_map(self) -> Array:
        return _maps(self._calibration.depth, self.camera, self._size, nearest=True)[0]

    @cached_property
    def _infrared_maps(self) -> tuple[Array, Array]:
        return _maps(self._calibration.depth, self.camera, self._size)

    @cached_property
    def _colour_view(self) -> _ColourView:
        return _ColourView(self._calibration)


class _ColourView:
    """The colour camera without distortion, with depth at half its resolution.

    Depth is first turned to the colour camera's direction, which one table does for any distance.
    What is left is the parallax of 3 cm, a few pixels.
    """

    def __init__(self, calibration: Calibration) -> None:
        assert calibration.colour
        lens, rotation = calibration.colour, calibration.depth_to_colour[:, :3]
        shift = calibration.depth_to_colour[:, 3]
        self._to_capture = np.column_stack([rotation.T, -shift @ rotation])
        scale = min(1.0, MAX_COLOUR_COLUMNS / lens.size[0])
        self._size = round(lens.size[0] * scale), round(lens.size[1] * scale)
        self._camera = _scaled(lens.pinhole, scale)
        self._maps = _maps(
            Lens(self._size, self._camera, lens.distortion, lens.cross_weight), self._camera, self._size
        )

        half, size = _scaled(self._camera, 0.5), (self._size[0] // 2, self._size[1] // 2)
        self._turned_map = _maps(calibration.depth, half, size, rotation, nearest=True)[0]
        x, y = _rays(half, size)
        self._z_scale = (1 / (x * rotation[0, 2] + y * rotation[1, 2] + rotation[2, 2])).astype(np.float32)
        tx, ty, self._tz_mm = (1000 * shift).tolist()
        self._parallax = half.fx * (tx - x * self._tz_mm), half.fy * (ty - y * self._tz_mm)  # pixels at 1 mm

    def picture(self, pixels: Array, depth: Array) -> Picture:
        if pixels.shape[1] != self._size[0]:
            pixels = cv2.resize(pixels, self._size, interpolation=cv2.INTER_AREA)
        pixels = cv2.remap(pixels, *self._maps, cv2.INTER_LINEAR)
        return Picture(pixels, self._registered(depth), self._camera, self._to_capture)

    def _registered(self, depth: Array) -> Array:
        turned = cv2.remap(depth, self._turned_map, _NO_MAP, cv2.INTER_NEAREST)
        rows, columns = turned.shape
        z = turned * self._z_scale + (self._tz_mm + 0.5)
        z[turned == 0] = _FAR
        z.clip(1, _FAR, out=z)
        # Each point moves by its parallax, into an image with a rim for those that leave. The nearest wins.
        column = self._parallax[0] / z + np.arange(1.5, columns + 1, dtype=np.float32)
        row = self._parallax[1] / z + np.arange(1.5, rows + 1, dtype=np.float32)[:, None]
        index = row.clip(0, rows + 1, out=row).astype(np.intp) * (columns + 2)
        index += column.clip(0, columns + 1, out=column).astype(np.intp)
        nearest = np.full((rows + 2, columns + 2), _FAR, np.uint16)
        np.minimum.at(nearest.reshape(-1), index.reshape(-1), z.astype(np.uint16).reshape(-1))
        seen = nearest[1:-1, 1:-1] * (nearest[1:-1, 1:-1] != _FAR)
        cracks_closed = cv2.morphologyEx(seen, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
        return seen + cracks_closed * (seen == 0)


_NO_MAP = np.empty(0, np.uint16)


def _native(image: Array) -> Array:
    return image.astype(np.uint16, copy=False)


def _scaled(camera: Pinhole, scale: float) -> Pinhole:
    cx, cy = ((centre + 0.5) * scale - 0.5 for centre in (camera.cx, camera.cy))
    return Pinhole(camera.fx * scale, camera.fy * scale, cx, cy)


def _spanning(lens: Lens) -> tuple[Pinhole, Size]:
    """The pinhole camera that is as sharp as the lens in the middle, and sees as far to each side."""
    slopes = np.linspace(-MAX_SLOPE, MAX_SLOPE, 401)
    left, right = np.interp([0, lens.size[0] - 1], lens.project(slopes, 0 * slopes)[0], slopes).tolist()
    top, bottom = np.interp([0, lens.size[1] - 1], lens.project(0 * slopes, slopes)[1], slopes).tolist()
    focal = min(lens.pinhole.fx, MAX_DEPTH_COLUMNS / (right - left))
    columns, rows = (16 * int(np.ceil(focal * span / 16)) for span in (right - left, bottom - top))
    cx, cy = (columns - 1 - focal * (left + right)) / 2, (rows - 1 - focal * (top + bottom)) / 2
    return Pinhole(focal, focal, cx, cy), (columns, rows)


def _rays(camera: Pinhole, size: Size) -> tuple[Array, Array]:
    """x / z by column, (1, W), and y / z by row, (H, 1)."""
    columns, rows = (np.arange(count, dtype=np.float32) for count in size)
    return (columns[None] - camera.cx) / camera.fx, (rows[:, None] - camera.cy) / camera.fy


def _maps(
    lens: Lens, camera: Pinhole, size: Size, rotation: Array | None = None, nearest: bool = False
) -> tuple[Array, Array]:
    """For cv2.remap: where each pixel of `camera`, turned by `rotation`, is in the raw image."""
    x, ys = _rays(camera, size)
    back = (np.eye(3) if rotation is None else rotation.T).tolist()
    raw = np.empty((size[1], size[0], 2), np.float32)
    for top in range(0, size[1], 32):  # in strips, or the intermediate arrays would take 50 MB
        y = ys[top : top + 32]
        ray_x, ray_y, ray_z = (a * x + b * y + c for a, b, c in back)
        ray_x, ray_y = ray_x / ray_z, ray_y / ray_z
        raw[top : top + 32] = np.dstack(lens.project(ray_x, ray_y))
        raw[top : top + 32][np.hypot(ray_x, ray_y) > MAX_SLOPE] = -2
    return cv2.convertMaps(raw, _NO_MAP, cv2.CV_16SC2, nninterpolation=nearest)
