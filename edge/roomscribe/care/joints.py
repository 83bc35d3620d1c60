"""Judges skeletons whose floor and tilt are unknown. Both are learnt from how the person stands."""

from __future__ import annotations

import itertools
import math
from collections import deque
from collections.abc import Iterator, Sequence
from statistics import median

import numpy as np

from roomscribe import frames as joint
from roomscribe.care.sightings import Level, Sighting
from roomscribe.frames import Array, Skeletons

LOOKS_HZ = 6  # a fall takes about a second
LOST_S = 0.5  # trackers drop a few frames all the time

# Metres above the floor. Joints lie inside the body.
ANKLE_M = 0.08
LYING_M = 0.15
TRUNK_DOWN_M = 0.34  # sunk into a low sofa, head and trunk are still higher
HIPS_DOWN_M = 0.2  # sitting on the floor; a squat or the lowest stool keeps them higher
SEAT_M = 0.42  # the hips of someone on a chair or a bed
KNEES_UP_M = 0.28  # so not kneeling
HEAD_LOW_M = 1.0  # nobody on the floor holds it higher
STANDING_HIPS_M = 0.9

_STRAIGHT = 0.95  # of the body's length along its bones, from ankles to shoulders
_UPRIGHT = 0.75  # the cosine of 41 degrees, which also bounds the sensor's tilt
_TOPPLE_S = 0.9
_LEAP_M = 0.5  # in one look; free fall from a bed ends slower than this
_STANCES = 120 * LOOKS_HZ  # a knocked sensor is forgotten over this many
_FOOTHOLDS = 2 * LOOKS_HZ

_PAIRS = (
    (joint.HEAD, joint.HEAD),
    (joint.L_SHOULDER, joint.R_SHOULDER),
    (joint.L_HIP, joint.R_HIP),
    (joint.L_KNEE, joint.R_KNEE),
    (joint.L_ANKLE, joint.R_ANKLE),
)
_ROWS = np.indices((len(joint.JOINTS), 3))

Point = Sequence[float]  # plain floats: for three numbers, NumPy takes several times as long


def looks(frames: Skeletons) -> Iterator[Skeletons]:
    """The frames, cut wherever a new look begins. The cuts depend on the timestamps alone."""
    numbers = [*map(_look_number, frames.time_s.tolist())]
    cuts = [index for index in range(1, len(numbers)) if numbers[index] != numbers[index - 1]]
    return (frames[start:end] for start, end in itertools.pairwise([0, *cuts, len(frames)]))


class JointGauge:
    """Follows one person. Someone who lies from the first frame on may be in bed, and is never `DOWN`."""

    def __init__(self, person: int) -> None:
        self._person = person
        self._waiting: list[Skeletons] = []
        self._stances: Point = (0.0, 0.0, 0.0)  # a sum of standing bodies' axes
        self._unproven: deque[tuple[float, Point]] = deque(maxlen=2 * LOOKS_HZ)
        self._up: Point = (0.0, 1.0, 0.0)
        self._footholds: deque[Point] = deque(maxlen=_FOOTHOLDS)  # ankles that lately bore weight
        self._highest_hips: Point | None = None  # stands in for them while no ankle has been seen
        self._last = Sighting(person, Level.UNSURE)
        self._parts: list[Point] = []
        self._seen_s, self._was_low = -math.inf, False

    def feed(self, frames: Skeletons) -> tuple[float, Sighting] | None:
        """Takes frames of one look. Returns the look before, and its time, once that is complete."""
        over = self._waiting and _look_number(frames.time_s.item(0)) != _look_number(
            self._waiting[0].time_s.item(0)
        )
        result = self.finish() if over else None
        self._waiting.append(frames)
        return result

    def finish(self) -> tuple[float, Sighting] | None:
        waiting, self._waiting = self._waiting, []
        if not waiting:
            return None
        time_s = float(waiting[-1].time_s[-1])
        joints = _steady(np.concatenate([frames.positions for frames in waiting]))
        parts = [_between(joints[left], joints[right]) for left, right in _PAIRS]
        if math.isnan(parts[1][0]):
            parts[1] = joints[joint.NECK]
        if math.isnan(parts[1][0] + parts[2][0]):
            lost = self._was_low and time_s - self._seen_s > LOST_S
            level = Level.VANISHED if lost else Level.UNSURE
            return time_s, Sighting(self._person, level, self._last.height_m, self._last.place, visible=False)
        if self._has_leapt(time_s, parts):
            self._footholds.clear()
            self._highest_hips = None
        self._learn_up(time_s, parts[1:])
        self._learn_floor(joints, parts)
        self._last, self._parts, self._seen_s = self._judge(parts), parts, time_s
        return time_s, self._last

    def _heights(self, points: Sequence[Point]) -> list[float]:
        """Along `up`, from the origin."""
        a, b, c = self._up
        return [a * x + b * y + c * z for x, y, z in points]

    def _has_leapt(self, time_s: float, parts: list[Point]) -> bool:
        """Whether every part has changed its height at once, as where recordings were joined."""
        if time_s - self._seen_s > 1.7 / LOOKS_HZ:
            return False
        before = self._heights(self._parts)
        if any(abs(now - was) < _LEAP_M for now, was in zip(self._heights(parts), before, strict=False)):
            return False
        floor_m = self._floor_m()  # from higher up, a fall is that fast
        return floor_m is not None and _lowest(before) - floor_m < STANDING_HIPS_M

    def _learn_up(self, time_s: float, chain: list[Point]) -> None:
        """`chain` is shoulders, hips, knees and ankles. A straight body stands, or is toppling."""
        chain = chain[:3] if math.isnan(chain[3][0]) else chain  # the feet are often out of view
        span, axis = math.dist(chain[0], chain[-1]), [a - b for a, b in zip(chain[0], chain[-1], strict=True)]
        if not (span > _STRAIGHT * sum(map(math.dist, chain, chain[1:])) and axis[1] > _UPRIGHT * span):
            return
        # A stance counts once they still stand a second later. Until one does, the first must do.
        while self._unproven and (age_s := time_s - self._unproven[0][0]) > _TOPPLE_S:
            _, stance = self._unproven.popleft()
            if age_s < 2 * _TOPPLE_S:
                self._stances = [s + new - s / _STANCES for s, new in zip(self._stances, stance, strict=True)]
        self._unproven.append((time_s, _unit(axis)))
        if not any(self._stances):
            self._stances = _unit(axis)
        self._up = _unit(self._stances)

    def _learn_floor(self, joints: list[Point], parts: list[Point]) -> None:
        """The floor is under an upright shin that is under the hips, whether standing or seated."""
        heights = self._heights(joints)
        shoulders, hips, knees = self._heights(parts[1:4])
        if shoulders - hips < _UPRIGHT * math.dist(parts[1], parts[2]):
            return
        planted = [
            ankle
            for knee, ankle in ((joint.L_KNEE, joint.L_ANKLE), (joint.R_KNEE, joint.R_ANKLE))
            if heights[knee] - heights[ankle] > _UPRIGHT * math.dist(joints[knee], joints[ankle])
            and hips - heights[ankle] > SEAT_M - ANKLE_M
        ]
        if planted:
            self._footholds.append(joints[min(planted, key=heights.__getitem__)])
        elif not hips - knees < KNEES_UP_M and (
            self._highest_hips is None or hips > self._heights([self._highest_hips])[0]
        ):
            self._highest_hips = parts[2]

    def _floor_m(self) -> float | None:
        """Along `up`. It is taken where they last stood, so that an error in the tilt has little lever."""
        if self._footholds:
            return median(self._heights(self._footholds)) - ANKLE_M
        return self._heights([self._highest_hips])[0] - STANDING_HIPS_M if self._highest_hips else None

    def _judge(self, parts: list[Point]) -> Sighting:
        heights, floor_m = self._heights(parts), self._floor_m()
        ground_m = _lowest(heights) - ANKLE_M if floor_m is None else floor_m
        head, shoulders, hips, knees, ankles = (height - ground_m for height in heights)
        if math.isnan(head):
            head = shoulders + 0.5 * (shoulders - hips)
        level = _level(head, shoulders, hips, knees, ankles)
        if floor_m is None and level in (Level.DOWN, Level.LOW):
            level = Level.FLAT
        self._was_low = floor_m is not None and head < HEAD_LOW_M
        x, _, z = parts[2]
        return Sighting(self._person, level, (head + hips) / 2 - LYING_M, (x, z))


def _level(head: float, shoulders: float, hips: float, knees: float, ankles: float) -> Level:
    """From heights above the floor. Knees and ankles may be NaN, and then speak for nothing."""
    if hips > SEAT_M and shoulders > SEAT_M + ANKLE_M and not knees < KNEES_UP_M:
        return Level.UP
    # Hips well above the feet are on something, wherever we think the floor is.
    if head > HEAD_LOW_M or hips - ankles > SEAT_M - ANKLE_M or hips > SEAT_M + ANKLE_M:
        return Level.BETWEEN
    if hips > KNEES_UP_M - ANKLE_M / 2 and knees - ankles > KNEES_UP_M:  # crouching on upright shins
        return Level.BETWEEN
    lies = (head + shoulders + hips) / 3 < TRUNK_DOWN_M
    sits = hips < HIPS_DOWN_M and not hips - ankles > HIPS_DOWN_M - ANKLE_M
    if lies or sits:
        return Level.DOWN
    legs_raised = knees > KNEES_UP_M and ankles > KNEES_UP_M  # so nothing touches the floor
    return Level.LOW if shoulders < SEAT_M + LYING_M and not legs_raised else Level.BETWEEN


def _look_number(time_s: float) -> float:
    return (time_s * LOOKS_HZ + 1e-3) // 1


def _between(left: Point, right: Point) -> Point:
    """One side will do."""
    if math.isnan(left[0] + right[0]):
        return right if math.isnan(left[0]) else left
    return (left[0] + right[0]) / 2, (left[1] + right[1]) / 2, (left[2] + right[2]) / 2


def _unit(vector: Point) -> Point:
    length = math.hypot(*vector)
    return [part / length for part in vector]


def _lowest(heights: list[float]) -> float:
    return min(itertools.filterfalse(math.isnan, heights), default=math.nan)


def _steady(positions: Array) -> list[Point]:
    """Each joint's median over those of the (T, 14, 3) frames that show it; NaN if none does."""
    ordered = np.sort(positions, axis=0)  # NaN goes last
    joints: list[Point] = ordered[np.isfinite(ordered).sum(0) // 2, _ROWS[0], _ROWS[1]].tolist()
    return joints
