"""Is this a person, in metres and seconds? Turns the numbers of any recording format into Skeletons."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from roomscribe.errors import InputError
from roomscribe.frames import JOINTS, OBJECT, Array, Skeletons

BLOCK_FRAMES = 1024
MAX_FRAMES = 20_000_000  # over a week at 30 frames a second
MAX_RATE_HZ = 1000
MAX_STEP_S = 2.0  # of the usual step between frames; a single gap may have any length
MAX_TIME_S = 1e11
LIMB_RANGE_M = (0.1, 0.8)  # the median limb is 0.20 to 0.44 m in the public sets
USUAL_LIMB_M = 0.33
ORIGIN_GRID_M = 100.0  # float32 resolves 4 micrometres within half of this
MAX_REACH_M = 1e5  # a coordinate beyond it is a tracker's marker for "no value"
MAX_RESOLUTION_M = 0.05

_BEYOND_ANY_ORIGIN_M = 1e30  # such as infinity; sums of smaller numbers cannot overflow
_MIN_STEPS = 5  # fewer say nothing about the rate
_UNITS_M = {"millimetres": 0.001, "centimetres": 0.01, "inches": 0.0254, "decimetres": 0.1, "feet": 0.3048}
_LIMBS = np.array(
    [
        (JOINTS.index(f"{side}_{upper}"), JOINTS.index(f"{side}_{lower}"))
        for side in ("left", "right")
        for upper, lower in (("shoulder", "elbow"), ("elbow", "wrist"), ("hip", "knee"), ("knee", "ankle"))
    ]
)


@dataclass(frozen=True)
class RawBlock:
    """Frames as a file has them."""

    time_s: Array  # (T,) of any real type
    positions: Array  # (T, 14, 3) of any real type, in the order of JOINTS; (T, 15, 3) with the object
    lines: Sequence[int] | None = None  # each frame's line, in a text file


def stored(skeletons: Skeletons) -> tuple[tuple[str, ...], Array]:
    """The joints that a file gets, and their (T, J, 3) positions."""
    if skeletons.object_position is None:
        return JOINTS, skeletons.positions
    return (*JOINTS, OBJECT), np.concatenate([skeletons.positions, skeletons.object_position[:, None]], 1)


def limb_lengths(positions: Array) -> Array:
    """The lengths of the upper and lower arms and legs that (T, 14, 3) shows, flat, in its own unit."""
    with np.errstate(over="ignore", invalid="ignore"):
        lengths = np.linalg.norm(positions[:, _LIMBS[:, 0]] - positions[:, _LIMBS[:, 1]], axis=-1)
    return lengths[np.isfinite(lengths) & (lengths > 0)]


def checked(path: Path, blocks: Iterable[RawBlock]) -> Iterator[Skeletons]:
    """Skeletons from the blocks of the recording `path`. Raises InputError in place of a bad block."""
    frames, last_s = 0, -np.inf
    origin: Array | None = None
    size_known = step_known = False
    for block in blocks:
        with np.errstate(over="ignore", invalid="ignore"):
            time_s = block.time_s.astype(np.float64)
            points = block.positions.astype(np.float64, order="C")
        points[np.abs(points) > _BEYOND_ANY_ORIGIN_M] = np.nan
        positions, held = points[:, : len(JOINTS)], points[:, len(JOINTS) :]  # views
        held[~held.any(axis=2)] = np.nan
        positions[~positions.any(axis=(1, 2))] = np.nan  # trackers write zeros when they see nobody
        seen: Array = ~np.isnan(positions.sum(axis=2))  # (T, 14)

        _check_order(path, block, np.append(last_s, time_s), frames)
        with np.errstate(over="ignore"):  # absurd times are refused below, if their unit is not named here
            if len(time_s) > (BLOCK_FRAMES // 2 if frames else _MIN_STEPS):
                _check_rate(path, time_s)
            step_known = step_known or _check_step(path, time_s[seen.any(axis=1)])
        if np.abs(time_s).max() > MAX_TIME_S:
            raise InputError(f"{path}: time_s reaches {np.abs(time_s).max():.3g}, which cannot be seconds")
        # Once the unit is known, a few stray frames must not condemn a recording.
        limbs = limb_lengths(positions[::8] if size_known else positions)
        if len(limbs) > (BLOCK_FRAMES // 2 if size_known else 0):
            _check_size(path, float(np.median(limbs)))
            size_known = True

        if origin is None and seen.any():
            origin = _origin(path, np.median(positions[seen], axis=0), block.positions.dtype)
        if origin is not None and origin.any():
            points -= origin
        points[np.abs(points) > MAX_REACH_M] = np.nan

        frames, last_s = frames + len(time_s), time_s[-1]
        if frames > MAX_FRAMES:
            raise InputError(f"{path}: has more than {MAX_FRAMES:,} frames; split it")
        object_position = held[:, 0].astype(np.float32) if held.shape[1] else None
        yield Skeletons(time_s, positions.astype(np.float32), object_position=object_position)
    if not frames:
        raise InputError(f"{path}: the recording is empty: it has no frames")


def _check_order(path: Path, block: RawBlock, times: Array, frames_before: int) -> None:
    """`times` is the block's, after the last time of the block before."""
    bad = np.flatnonzero(~np.isfinite(times[1:]) | (times[1:] < times[:-1]))
    if not len(bad):
        return
    index = int(bad[0])
    place = f"line {block.lines[index]}" if block.lines else f"frame {frames_before + index + 1}"
    if not np.isfinite(times[index + 1]):
        raise InputError(f"{path}, {place}: time_s is missing or not finite")
    raise InputError(f"{path}, {place}: time runs backwards, from {times[index]} to {times[index + 1]} s")


def _check_rate(path: Path, time_s: Array) -> None:
    span_s = time_s[-1] - time_s[0]
    if span_s * MAX_RATE_HZ < len(time_s) - 2:
        raise InputError(
            f"{path}: {len(time_s)} frames lie within {span_s:.3g} s, a rate above {MAX_RATE_HZ} a second; "
            "time_s must be in seconds, with all its digits"
        )


def _check_step(path: Path, time_s: Array) -> bool:
    """Whether there were enough frames to judge the unit of time."""
    steps = np.diff(np.unique(time_s))
    if len(steps) < _MIN_STEPS:
        return False
    step = float(np.median(steps))
    if step > MAX_STEP_S:
        unit = "milliseconds" if step < 2e3 else "microseconds or a finer unit"
        raise InputError(f"{path}: time_s advances by {step:.4g} a frame: it must be in seconds, not {unit}")
    if not (time_s % 1).any():
        raise InputError(
            f"{path}: time_s holds only whole numbers, like frame numbers or rounded times; "
            "it must be in seconds, with their fractions"
        )
    return True


def _check_size(path: Path, limb: float) -> None:
    if LIMB_RANGE_M[0] <= limb <= LIMB_RANGE_M[1]:
        return
    unit = min(_UNITS_M, key=lambda name: abs(np.log(limb * _UNITS_M[name] / USUAL_LIMB_M)))
    fits = LIMB_RANGE_M[0] <= limb * _UNITS_M[unit] <= LIMB_RANGE_M[1]
    raise InputError(
        f"{path}: positions must be in metres, but a forearm or shin is about {limb:.3g} long"
        + (f": they look like {unit}" if fits else ", which fits no person")
    )


def _origin(path: Path, centre: Array, stored_as: np.dtype[np.generic]) -> Array:
    """What to take from every position so that float32 holds it well: zero, unless the person is far away."""
    distance = float(np.abs(centre).max())
    resolution = distance * float(np.finfo(stored_as.name).eps) / 2 if stored_as.kind == "f" else 1.0
    if resolution > MAX_RESOLUTION_M:
        raise InputError(
            f"{path}: {stored_as.name} is too coarse for joints that lie {distance:.3g} m from the origin; "
            "save them as float64"
        )
    return np.round(centre / ORIGIN_GRID_M) * ORIGIN_GRID_M
