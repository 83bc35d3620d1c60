"""Skeleton streams of people, rooms and sensors that the starter was not trained on."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.common import DATA
from roomscribe.bundle import Bundle
from roomscribe.events import Description
from roomscribe.frames import JOINTS, Skeletons
from roomscribe.motion.body import interpolate
from roomscribe.pipeline import Pipeline
from roomscribe.sources.skeleton_files import load_skeletons

FPS = 30
BUSY_EVENTS_A_DAY = 5000


@functools.cache
def clips() -> list[Skeletons]:
    """UTKinect's uncut takes and MSR Daily's activities at FPS, shuffled, each starting on one floor."""
    folders = (DATA / "motion" / name / "recordings" for name in ("utkinect", "msr_daily"))
    files = [file for folder in folders for file in sorted(folder.glob("*.npz"))]
    if not files:
        raise SystemExit(f"{DATA}: the public data sets are not here; set ROOMSCRIBE_DATA")
    return [_even(load_skeletons(files[index])) for index in np.random.default_rng(0).permutation(len(files))]


def busy_room(minutes: float) -> Skeletons:
    """Someone who never rests."""
    from benchmarks.joining import (
        end_to_end,
    )  # brings the workstation's code, which a staged daemon must not hold

    chosen, endless, frames = [], itertools.cycle(clips()), round(60 * minutes * FPS)
    while sum(len(clip) for _, clip in chosen) < frames:
        chosen.append((None, next(endless)))
    return replace(end_to_end(chosen)[0][:frames], time_s=np.arange(frames) / FPS)


def nobody(seconds: float) -> Skeletons:
    time_s = np.arange(round(seconds * FPS)) / FPS
    return Skeletons(time_s, np.full((len(time_s), len(JOINTS), 3), np.nan, np.float32))


def one_by_one(frames: Skeletons) -> Iterator[Skeletons]:
    return (frames[index : index + 1] for index in range(len(frames)))


@functools.cache
def descriptions() -> list[Description]:
    """What the real pipeline says of a few minutes."""
    return [each for each in Pipeline(Bundle.read()).feed(busy_room(3)) if isinstance(each, Description)]


def _even(clip: Skeletons) -> Skeletons:
    clip = clip[np.isfinite(clip.positions).any(axis=(1, 2))]
    time_s = np.arange(clip.time_s[0], clip.time_s[-1], 1 / FPS)
    positions = interpolate(clip.positions, np.interp(time_s, clip.time_s, np.arange(len(clip))))
    positions[..., 1] -= np.nanmin(positions[0, :, 1])
    return Skeletons(time_s - time_s[0], positions)
