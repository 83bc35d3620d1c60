"""BlazePose under onnxruntime: a detector that finds bodies, and a network that places their joints."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from roomscribe.bundle import Bundle
from roomscribe.errors import InputError
from roomscribe.frames import Array
from roomscribe.perception.runtime import open_session

FOLDER = "pose"
DETECTOR, LANDMARKS = f"{FOLDER}/detector.onnx", f"{FOLDER}/landmarks.onnx"
BODY_POINTS = 33  # the next two are the middle of the hips and a point above the head, for the next crop
_DETECTOR_PX, _LANDMARKS_PX, _HEAT_PX = 224, 256, 64
_ANCHORS = np.concatenate(
    [
        (np.indices((cells, cells)).T.reshape(-1, 2).repeat(count, axis=0) + 0.5) * _DETECTOR_PX / cells
        for cells, count in ((28, 2), (14, 2), (7, 6))
    ]
)
_WINDOW = np.arange(-3, 4)  # heat map cells around a joint
DIM = 75  # mean of 255: a darker image is brightened

cv2.setNumThreads(1)  # its idle workers spin, which costs more CPU than our small images save


@dataclass(frozen=True)
class PoseSettings:
    """Kept in the bundle beside the networks."""

    least_detection: float = 0.5
    least_presence: float = 0.5
    crop_margin: float = 1.25


@dataclass(frozen=True)
class Crop:
    """A square of an image, turned so that the body in it stands upright."""

    centre: Array  # (2,) pixels, with (0, 0) the middle of the first
    side: float
    angle: float = 0.0  # radians clockwise

    def to_image(self, size: int) -> Array:
        """(2, 3) from pixels of this crop at `size`, to pixels of the image."""
        cos, sin = (turn(self.angle) * self.side / size for turn in (math.cos, math.sin))
        x, y = self.centre.tolist()
        return np.array([[cos, -sin, x - (cos - sin) * size / 2], [sin, cos, y - (sin + cos) * size / 2]])

    def cut(self, image: Array, size: int, border: int = cv2.BORDER_REPLICATE) -> Array:
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(image, self.to_image(size), (size, size), flags=flags, borderMode=border)


@dataclass(frozen=True)
class Landmarks:
    pixels: Array  # (33, 2) in the image
    visibility: Array  # (33,) probability of being in the image and not hidden
    guess: Array  # (33, 3) the network's own metres from the hips, with z along the line of sight
    presence: float
    next_crop: Crop


class PoseNetworks:
    """Images are (H, W, 3) uint8 BGR, or (H, W) uint8 or uint16 infrared."""

    def __init__(self, bundle: Bundle, providers: Sequence[str]) -> None:
        self._settings = bundle.load(FOLDER, PoseSettings)
        if missing := [name for name in (DETECTOR, LANDMARKS) if name not in bundle.members]:
            raise InputError(f"{bundle.origin}: the bundle lacks {missing[0]}; run add-vision again")
        self._detector = open_session(bundle.members[DETECTOR], providers)
        self._landmarks = open_session(bundle.members[LANDMARKS], providers)

    def detect(self, image: Array, region: Crop) -> list[Crop]:
        """A crop for each body in the region, the surest first."""
        tensor = _tensor(region.cut(image, _DETECTOR_PX, cv2.BORDER_CONSTANT), image) * 2 - 1
        boxes, logits = self._detector.run(["boxes", "logits"], {"image": tensor})
        scores = _sigmoid(logits.ravel())
        kept = np.flatnonzero(scores > self._settings.least_detection)
        rows, scores = boxes[0, kept].reshape(-1, 6, 2), scores[kept]  # centre, size, four points
        rows[:, [0, 2, 3]] += _ANCHORS[kept, None]
        crops, to_image = [], region.to_image(_DETECTOR_PX)
        while len(scores):
            same = _overlaps(rows, rows[scores.argmax()]) > 0.3
            same[scores.argmax()] = True
            points = np.average(rows[same, 2:4], axis=0, weights=scores[same])
            crops.append(self._crop_around(points @ to_image[:, :2].T + to_image[:, 2]))
            rows, scores = rows[~same], scores[~same]
        return crops

    def locate(self, image: Array, crop: Crop) -> Landmarks | None:
        """The joints of the body in this crop, or None if there is none."""
        rows, presence, heat, guess = self._landmarks.run(
            ["landmarks", "presence", "heat", "guess"],
            {"image": _tensor(crop.cut(image, _LANDMARKS_PX), image)},
        )
        if not presence.item() > self._settings.least_presence:
            return None
        rows, guess, to_image = rows.reshape(-1, 5), guess.reshape(-1, 3), crop.to_image(_LANDMARKS_PX)
        pixels = _sharpened(rows[:, :2], heat[0]) @ to_image[:, :2].T + to_image[:, 2]
        guess[:, :2] = guess[:, :2] @ to_image[:, :2].T * (_LANDMARKS_PX / crop.side)
        return Landmarks(
            pixels[:BODY_POINTS],
            _sigmoid(rows[:BODY_POINTS, 3:]).min(1),
            guess[:BODY_POINTS],
            presence.item(),
            self._crop_around(pixels[BODY_POINTS : BODY_POINTS + 2]),
        )

    def _crop_around(self, points: Array) -> Crop:
        hips, (dx, dy) = points[0], points[1] - points[0]
        return Crop(hips, max(2 * self._settings.crop_margin * math.hypot(dx, dy), 8), math.atan2(dx, -dy))


def brightness(image: Array) -> float:
    size = [math.ceil(pixels / 16) for pixels in image.shape[1::-1]]
    return float(cv2.resize(image, size, interpolation=cv2.INTER_NEAREST).mean())


def _tensor(crop: Array, image: Array) -> Array:
    """(1, n, n, 3) RGB from 0 to 1. Infrared and dim colour are brought to a lit room's brightness."""
    if image.ndim == 3 and brightness(image) >= DIM:
        levels = cv2.cvtColor(crop, cv2.COLOR_BGR2RGB).astype(np.float32)
        return np.multiply(levels, np.float32(1 / 255), out=levels)[None]
    middle = crop[len(crop) // 8 : -len(crop) // 8 : 4, len(crop) // 4 : -len(crop) // 4 : 4]
    white = max(float(np.percentile(middle, 95)), 8.0)  # not the maximum: reflectors saturate infrared
    levels = np.sqrt(np.minimum(cv2.medianBlur(crop, 3) * np.float32(0.8 / white), 1))
    return cv2.cvtColor(levels, cv2.COLOR_BGR2RGB if crop.ndim == 3 else cv2.COLOR_GRAY2RGB)[None]


def _sharpened(points: Array, heat: Array) -> Array:
    """Moves each of N points to the centre of the (N, 64, 64) heat around it, where there is enough."""
    cells = np.floor(points * (_HEAT_PX / _LANDMARKS_PX)).astype(int)
    x, y = cells[:, 0, None, None] + _WINDOW, cells[:, 1, None, None] + _WINDOW[:, None]
    inside = (x >= 0) & (x < _HEAT_PX) & (y >= 0) & (y < _HEAT_PX)
    weights = _sigmoid(heat[np.arange(len(points))[:, None, None], y % _HEAT_PX, x % _HEAT_PX]) * inside
    centres = np.stack([(weights * x).sum((1, 2)), (weights * y).sum((1, 2))], axis=1)
    centres *= _LANDMARKS_PX / _HEAT_PX / (weights.sum((1, 2))[:, None] + 1e-9)
    return np.where((inside[:, 3, 3] & (weights.max((1, 2)) >= 0.5))[:, None], centres, points)


def _overlaps(rows: Array, row: Array) -> Array:
    """Intersection over union of each detection's box with one of them."""
    low = np.maximum(rows[:, 0] - rows[:, 1] / 2, row[0] - row[1] / 2)
    high = np.minimum(rows[:, 0] + rows[:, 1] / 2, row[0] + row[1] / 2)
    shared = np.maximum(high - low, 0).prod(1)
    return shared / (rows[:, 1].prod(1) + row[1].prod() - shared + 1e-9)


def _sigmoid(logits: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(logits / 2)
