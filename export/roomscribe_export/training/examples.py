"""Labelled rows as movements of the standard body."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from roomscribe.frames import Array, Skeletons
from roomscribe.motion.body import RATE_HZ, Movement, fit_whole, in_view, without_gaps
from roomscribe.motion.handling import object_distances
from roomscribe.sources.skeleton_files import load_skeletons
from roomscribe_export.datasets.labels import Row
from roomscribe_export.datasets.spans import bounds, cut, spans_by_recording
from roomscribe_export.intervals import Intervals
from roomscribe_export.progress import progress

_MOST_REPEATS = 8


@dataclass(frozen=True)
class Example:
    """One action, cut out."""

    movement: Movement
    motion: str
    subject: str
    object_distances: Array | None = None
    repeat: bool = False  # of the example before it, to give that one more weight


@dataclass(frozen=True)
class Take:
    """An uncut recording. Steps that no span covers are background."""

    movement: Movement
    spans: tuple[tuple[str, int, int], ...]  # motion, first step, one past the last
    subject: str


def read_dataset(rows: Sequence[Row]) -> tuple[list[Example], list[Take]]:
    """The labelled spans outside the test split, and the recordings that they are only part of."""
    withheld = defaultdict(list)
    for row in rows:
        if row.split == "test":
            withheld[row.recording].append(row)
    examples, takes = [], []
    for path, spans in progress(spans_by_recording(r for r in rows if r.split != "test").items(), "reading"):
        frames = load_skeletons(path)
        for row in spans:
            clip = cut(frames, row)
            examples.append(Example(fit_whole(clip), str(row.motion), row.subject, object_distances(clip)))
        if any(row.start_s is not None or row.end_s is not None for row in spans):
            takes += _takes(frames, spans, [bounds(frames, row) for row in withheld[path]])
    return examples, takes


def _takes(frames: Skeletons, rows: Sequence[Row], withheld: Sequence[tuple[float, float]]) -> list[Take]:
    """The stretches between test spans, which must not be learnt as background."""
    takes, start_s, times = [], -np.inf, [bounds(frames, row) for row in rows]
    labelled = Intervals(times)
    for end_s, next_s in [*sorted(withheld), (np.inf, np.inf)]:
        part = frames.between(start_s, end_s)
        part, start_s = part[in_view(part)], max(start_s, next_s)
        if len(part) < 2:
            continue
        inside = labelled.overlapping(part.time_s[0], part.time_s[-1])
        steps = np.interp([times[n] for n in inside], part.time_s, without_gaps(part.time_s) * RATE_HZ)
        spans = [
            (str(rows[n].motion), round(a), round(b) + 1)
            for n, (a, b) in zip(inside, steps, strict=True)
            if a < b
        ]
        if spans:
            takes.append(Take(fit_whole(part), tuple(sorted(spans, key=lambda s: s[1])), rows[0].subject))
    return takes


def emphasised(datasets: Sequence[Sequence[Example]]) -> list[Example]:
    """All examples, with the scarce ones repeated: a home's three then count beside the starter's hundred."""
    sizes = [Counter(example.motion for example in examples) for examples in datasets]
    usual = np.median([size for counts in sizes for size in counts.values() for _ in range(size)] or [0])
    return [
        replace(example, repeat=number > 0)
        for examples, counts in zip(datasets, sizes, strict=True)
        for example in examples
        for number in range(int(np.clip((usual / counts[example.motion]) ** 0.5, 1, _MOST_REPEATS)))
    ]
