"""Finds the unrecognised movements that recur in recordings."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist, squareform

from roomscribe.errors import InputError
from roomscribe.motion.body import RATE_HZ, Movement
from roomscribe.motion.follower import Action, Follower
from roomscribe.motion.model import MotionModel
from roomscribe.motion.space import outline, own_symbols
from roomscribe.sources.skeleton_files import load_skeletons, read_skeletons, save_skeletons
from roomscribe_export.datasets.labels import LABELS, Row, write_labels
from roomscribe_export.progress import progress
from roomscribe_export.training.motion.embedding import DIMENSIONS, arrange

MAX_ACTIONS = 5000
MOST_GROUPS = 20
MOST_CLIPS = 30  # of a group: enough to teach it, and few enough to check
_SHORTEST_STEPS = RATE_HZ  # anything shorter is a twitch, or the end of another action
_LEAST_SIZE = 0.5  # of a movement, as a distance from its own mean pose; a smaller one is keeping still
_ALIKE = 0.45  # the distance within a group, as a share of the movements' size


@dataclass(frozen=True)
class Find:
    recording: Path
    action: Action


@dataclass(frozen=True)
class Group:
    name: str
    finds: list[Find]  # the most typical first

    def __str__(self) -> str:
        actions, count = [find.action for find in self.finds], len({find.recording for find in self.finds})
        seconds = np.median([action.end_s - action.start_s for action in actions])
        votes = Counter(motion for action in actions for motion in action.recognition.neighbours)
        near = " and ".join(motion for motion, times in votes.most_common(2) if 2 * times >= len(actions))
        return (
            f"{self.name}: {len(actions)} times in {count} recording{'s' * (count > 1)}, "
            f"about {seconds:.1f} s each, near {near or 'no known motion'}"
        )


def recordings_in(paths: Sequence[Path]) -> list[Path]:
    """These files, and the recordings in these folders, each once."""
    found: dict[Path, Path] = {}
    for path in paths:
        inside = [p for p in sorted(path.rglob("*")) if _is_recording(p)] if path.is_dir() else [path]
        if not inside:
            raise InputError(f"{path}: holds no recording; `roomscribe record` makes them")
        found |= {recording.resolve(): recording for recording in inside}
    return list(found.values())


def unrecognised(model: MotionModel, recordings: Sequence[Path]) -> list[Find]:
    finds: list[Find] = []
    for path in progress(recordings, "watching"):
        for action in _actions(model, path):
            if not action.recognition.known and len(action.movement) >= _SHORTEST_STEPS:
                finds.append(Find(path, action))
            if len(finds) > MAX_ACTIONS:
                raise InputError(
                    f"{path}: over {MAX_ACTIONS} unrecognised actions by here; give fewer recordings"
                )
    return finds


def recurring(finds: Sequence[Find], fewest: int) -> list[Group]:
    """The MOST_GROUPS largest groups of at least `fewest`, largest first."""
    groups = [g for g in grouped([find.action.movement for find in finds]) if len(g) >= fewest]
    return [Group(f"new_{n}", [finds[i] for i in g]) for n, g in enumerate(groups[:MOST_GROUPS], 1)]


def grouped(movements: Sequence[Movement]) -> list[list[int]]:
    """Indices of alike movements: the largest group first, and in each the most typical.

    Each movement becomes a symbol in a space of their own, as that of the known motions has no direction in
    which two unknown ones must differ.
    """
    if len(movements) < 2:
        return []
    symbols = own_symbols(np.stack([outline(movement) for movement in movements]))
    sizes = np.sqrt((symbols.means.var(axis=1) / symbols.variances[:, 0])[:, :-1].sum(axis=1) / 2)
    points = arrange(symbols, DIMENSIONS, np.random.default_rng(0))
    distances = cdist(points, points) / np.sqrt(np.outer(sizes + 1, sizes + 1))
    numbers = fcluster(linkage(squareform(distances, checks=False), "average"), _ALIKE, "distance")
    groups = [np.flatnonzero((numbers == number) & (sizes >= _LEAST_SIZE)) for number in np.unique(numbers)]
    ordered = [group[distances[np.ix_(group, group)].sum(axis=1).argsort()].tolist() for group in groups]
    return sorted(filter(None, ordered), key=len, reverse=True)


def write_clips(groups: Sequence[Group], folder: Path, subject: str) -> None:
    """A data set in which each clip's motion is its group's name."""
    load, rows = lru_cache(maxsize=1)(load_skeletons), []
    clips = [(g.name, n, find) for g in groups for n, find in enumerate(g.finds[:MOST_CLIPS], 1)]
    for name, number, find in sorted(clips, key=lambda clip: clip[2].recording):
        start_s, end_s = find.action.start_s, find.action.end_s
        path = folder / name / f"{number:02}_{find.recording.stem}_{start_s:.1f}s.npz"
        save_skeletons(path, load(find.recording).between(start_s, end_s))
        rows.append(Row(path, subject, None, None, name, None, None, "train", 0))
    write_labels(folder, sorted(rows, key=lambda row: str(row.recording)))


def _is_recording(path: Path) -> bool:
    named = path.suffix.lower() in (".npz", ".csv") and path.name.lower() != LABELS
    # `record` leaves an empty file if it is killed just as someone comes in.
    return named and not path.name.startswith(".") and path.is_file() and path.stat().st_size > 0


def _actions(model: MotionModel, path: Path) -> Iterator[Action]:
    follower = Follower(model)
    for block in read_skeletons(path):
        yield from follower.feed(block)
    yield from follower.finish()
