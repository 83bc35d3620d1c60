"""Decides where the pose networks look, and keeps each skeleton to the body that depth is following."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from roomscribe.captures import Picture
from roomscribe.frames import BONES, L_HIP, L_WRIST, NECK, R_HIP, R_WRIST, Array
from roomscribe.perception.blobs import Blob, View, distances
from roomscribe.perception.lifting import TRUNK, is_life_size, lift, project, swapped_sides
from roomscribe.perception.pose import Crop, Landmarks, PoseNetworks, brightness

DARK = 35  # mean of 255: below this, infrared shows more than colour
_RECENT_S = 0.25  # left and right are held to a pose no older than this
_MAX_SWAPS = 3  # in a row; after that the network was right, and the earlier pose wrong
_OFF_BODY_M = 0.3  # at most, from the trunk's joints to the surface that depth has for this person
_SEARCHED = (1, 0.5), (0.6, 0.3), (0.6, 0.7)  # squares: side and middle, in widths of the picture
_FLESH_M = 0.17  # around a bone
_SURE = 0.9  # of a body that depth has not proposed


@dataclass(frozen=True)
class Pose:
    joints: Array  # (14, 3) in the room's frame
    seen: Array  # (14,) False: the network's guess
    time_s: float
    next_crop: Crop
    middle: Array  # (2,) pixels: where depth had the body
    swaps: int = 0

    @property
    def hand_raised(self) -> bool:
        """Whether a wrist is in the upper two thirds of an upright trunk, or above it."""
        heights, wrists = self.joints[:, 1], [L_WRIST, R_WRIST]
        hips = heights[[L_HIP, R_HIP]].mean()
        trunk = heights[NECK] - hips
        return bool(trunk > 0.3 and (self.seen[wrists] & (heights[wrists] > hips + trunk / 3)).any())

    def same_body(self, other: Pose) -> bool:
        return bool(np.linalg.norm((self.joints - other.joints)[TRUNK].mean(0)) < _OFF_BODY_M)


@dataclass(frozen=True)
class Shot:
    """A picture, and how it lies in the room."""

    picture: Picture
    view: View

    def to_room(self, points: Array) -> Array:
        if (move := self.picture.to_capture) is not None:
            points = points @ move[:, :3].T + move[:, 3]
        return self.view.floor.to_room(points).astype(np.float32)

    def from_room(self, points: Array) -> Array:
        points = self.view.floor.from_room(points)
        if (move := self.picture.to_capture) is not None:
            points = (points - move[:, 3]) @ move[:, :3]
        return points

    def pixels(self, points: Array) -> Array:
        return project(self.from_room(points), self.picture.camera)


class Poser:
    def __init__(self, networks: PoseNetworks) -> None:
        self._networks = networks
        self._searches = 0

    def pose(
        self, shot: Shot, body: Blob, others: list[Blob], last: Pose | None, now_s: float
    ) -> Pose | None:
        """The pose of `body`, with the `others` painted out so that the network cannot mix them in."""
        image, outline = _set_apart(shot, body, others), shot.pixels(body.samples)
        depths = np.sort(shot.from_room(body.samples)[:, 2])
        depths_m = float(depths[len(depths) // 30] - 0.3), float(depths[-1 - len(depths) // 30] + 0.15)
        middle = outline.mean(0)
        for crop in self._crops(shot, image, body, outline, last):
            found = self._networks.locate(image, crop)
            lifted = lift(found, shot.picture, depths_m) if found else None
            if found is None or lifted is None:
                continue
            joints = shot.to_room(lifted[0])
            joints[:, 1] = joints[:, 1].clip(min=0.03)  # hidden legs are often guessed through the floor
            pose = Pose(joints, lifted[1], now_s, found.next_crop, middle)
            away = distances(pose.joints[TRUNK], body.points)
            if is_life_size(pose.joints) and np.sort(away)[len(TRUNK) // 2] < _OFF_BODY_M:
                return _steadied(pose, last)
        return None

    def search(self, shot: Shot, known: list[Blob]) -> Iterator[Array]:
        """The grid cells of each body that is in the picture but not among the `known`.

        The detector misses small bodies, so the whole picture and its two sides take turns.
        """
        image = _set_apart(shot, None, known)
        rows, columns = image.shape[:2]
        side, x = _SEARCHED[self._searches % len(_SEARCHED)]
        self._searches += 1
        region = Crop(np.array([x * columns, rows / 2]), side * max(rows, columns))
        for crop in self._networks.detect(image, region)[:3]:
            found = self._networks.locate(image, crop)
            if found and found.presence < _SURE:  # the network's own crop is better than the detector's
                found = self._networks.locate(image, found.next_crop)
            if found and found.presence > _SURE and (body := _new_body(found, shot, known)):
                yield body.cells

    def _crops(
        self, shot: Shot, image: Array, body: Blob, outline: Array, last: Pose | None
    ) -> Iterator[Crop]:
        """Cheapest first: where the last pose was, then around the body as depth has it, then by detector."""
        low, high = outline.min(0), outline.max(0)
        if last:
            yield replace(last.next_crop, centre=last.next_crop.centre + outline.mean(0) - last.middle)
        elif body.posture == "standing":
            x, _, z = body.middle
            hips, top = shot.pixels(np.array([[x, 0.54 * body.top_m, z], [x, 1.05 * body.top_m, z]]))
            dx, dy = top - hips
            yield Crop(hips, max(2.6 * math.hypot(dx, dy), 1.2 * (high - low).max()), math.atan2(dx, -dy))
        metre = shot.picture.camera.fx / max(shot.from_room(body.middle)[2], 0.3)
        region = Crop((low + high) / 2, max(1.5 * (high - low).max(), 1.6 * metre))
        yield from self._networks.detect(image, region)[:1]


def _steadied(pose: Pose, last: Pose | None) -> Pose:
    """The network swaps left and right at full confidence when it loses the face. Nobody turns that fast."""
    if last is None or pose.time_s - last.time_s > _RECENT_S or last.swaps >= _MAX_SWAPS:
        return pose
    order = swapped_sides(pose.joints, last.joints)
    if order is None:
        return pose
    return replace(pose, joints=pose.joints[order], seen=pose.seen[order], swaps=last.swaps + 1)


def _set_apart(shot: Shot, body: Blob | None, others: list[Blob]) -> Array:
    """The picture's pixels, with the `others` in a flat grey wherever `body` is not.

    In dim colour, where dark clothes melt into dark furniture, all but the body is also made lighter.
    """
    image = shot.picture.pixels
    dim = body is not None and image.ndim == 3 and brightness(image) < DARK
    if not others and not dim:
        return image
    level, own = float(np.median(image[::16, ::16])), _covered(shot, [body] if body else [], 3)
    image = image.copy()
    if others:
        cv2.copyTo(np.full_like(image, level), cv2.subtract(_covered(shot, others, 5), own), image)
    if dim:
        cv2.copyTo(cv2.add(image, (level,) * 4), 1 - own, image)
    return image


def _covered(shot: Shot, blobs: list[Blob], cells: int) -> Array:
    """(H, W) uint8: 1 where the picture shows these blobs, each point as a square of so many grid cells."""
    size = shot.picture.pixels.shape[1::-1]
    step = shot.picture.camera.fx * math.sqrt(shot.view.grid.cell_m2)  # pixels a cell
    mask = np.zeros((math.ceil(size[1] / step), math.ceil(size[0] / step)), np.uint8)
    for blob in blobs:
        places = np.floor(shot.pixels(blob.points) * mask.shape[::-1] / size).astype(int)
        x, y = places[((places >= 0) & (places < mask.shape[::-1])).all(1)].T
        mask[y, x] = 1
    return cv2.resize(
        cv2.dilate(mask, np.ones((cells, cells), np.uint8)), size, interpolation=cv2.INTER_NEAREST
    )


def _new_body(found: Landmarks, shot: Shot, known: list[Blob]) -> Blob | None:
    """What lies around a skeleton, if it is a solid body of life size and nobody else's."""
    lifted = lift(found, shot.picture, (0.4, 8.0))
    if lifted is None or not is_life_size(lifted[0]):
        return None
    joints, seen = shot.to_room(lifted[0]), lifted[1]
    if any(np.median(distances(joints[TRUNK], blob.samples)) < _OFF_BODY_M for blob in known):
        return None
    return body_around(joints, seen, shot.view)


def body_around(joints: Array, seen: Array, view: View) -> Blob | None:
    """The surface along a skeleton's bones. None unless depth bears the skeleton out, joint by joint."""
    room = view.blob(np.flatnonzero(view.depth))
    nearby = np.linalg.norm(room.points - joints.mean(0), axis=1) < 1.5
    room = view.blob(room.cells[nearby & (room.points[:, 1] > 0.06)])
    bones = np.concatenate([np.linspace(joints[a], joints[b], 5) for a, b in BONES])
    body = view.blob(room.cells[distances(room.points, bones) < _FLESH_M])
    if len(body.cells) < 20 or not body.body_sized:
        return None
    borne_out = distances(joints[seen], body.points) < _FLESH_M  # the network also sees bodies in clutter
    flat = np.linalg.eigvalsh(np.cov(body.points.T))[0] < 0.02**2  # a poster or a screen
    return body if borne_out.sum() >= max(0.85 * len(borne_out), 8) and not flat else None
