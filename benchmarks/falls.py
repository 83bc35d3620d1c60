"""Incidents on staged falls and on ordinary life, through the pipeline with the plain starter.

python -m benchmarks.falls [depth] [unseen] [unseen_vision] [skeletons] [ordinary] [speed]
"""

from __future__ import annotations

import csv
import functools
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from scipy.stats import chi2

from benchmarks.common import DATA, cpu_s, table
from benchmarks.vision_common import clips, frame_folder, vision_bundle
from roomscribe.bundle import Bundle
from roomscribe.captures import Capture
from roomscribe.care.joints import JointGauge, looks
from roomscribe.care.memory import CareState
from roomscribe.care.sightings import Level
from roomscribe.care.vigil import DOWN_S
from roomscribe.care.watch import News, Watch
from roomscribe.care.wording import Wording
from roomscribe.events import FALL, Alert, Description
from roomscribe.frames import Skeletons
from roomscribe.pipeline import Pipeline
from roomscribe.sources.frame_folder import read_frame_folder
from roomscribe.sources.skeleton_files import load_skeletons

HOLD_S, FPS = 15, 30
MOTION = DATA / "motion"
ENDS_KNEELING = "adl-31", "adl-32", "adl-34"
_WORDING = Wording.of(Bundle.read())


@functools.cache
def _pipeline() -> Pipeline:
    return Pipeline(Bundle.read())


def play(name: str, blocks: Iterable[Skeletons | Capture]) -> News:
    pipeline = _pipeline()
    pipeline.restart(name)
    pipeline.restore(CareState())
    return [item for block in blocks for item in pipeline.feed(block)] + pipeline.finish()


def opened(news: News) -> list[Alert]:
    return [item for item in news if isinstance(item, Alert) and item.status == "open"]


def verdict(news: News) -> str:
    told = any(isinstance(item, Description) and item.motion == FALL for item in news)
    return " + ".join(alert.kind for alert in opened(news)) or ("fall described" if told else "nothing")


def held(count: int) -> Iterator[tuple[int, float]]:
    """The frames that follow a clip, back and forth over its last five, and how long after it each comes."""
    return ((count - 1 - abs((n + 4) % 8 - 4), n / FPS) for n in range(1, HOLD_S * FPS + 1))


def held_captures(clip: str) -> list[Capture]:
    captures = list(read_frame_folder(frame_folder(clip)))
    end_s = captures[-1].time_s
    return captures + [replace(captures[n], time_s=end_s + after_s) for n, after_s in held(len(captures))]


def held_skeletons(frames: Skeletons) -> Skeletons:
    rows, after_s = map(np.array, zip(*held(len(frames)), strict=True))
    return Skeletons.join([frames, Skeletons(frames.time_s[-1] + after_s, frames.positions[rows])])


def depth() -> None:
    groups, delays_s = defaultdict(list), []
    for clip, row in clips().items():
        news = play(clip, held_captures(clip))
        group = "falls" if row["is_fall"] == "1" else "end kneeling" if clip in ENDS_KNEELING else "daily"
        groups[group, verdict(news)].append(clip)
        if group == "falls":
            delays_s += [alert.at_s - (int(row["first_lying_frame"]) - 1) / FPS for alert in opened(news)]
    table(
        ["UR Fall, held", "Result", "Clips", "Which"],
        ([*key, len(names), " ".join(names) * (len(names) < 5)] for key, names in sorted(groups.items())),
    )
    print(f"\nAlerts came {min(delays_s):.1f} to {max(delays_s):.1f} s after the first lying frame.")


def _still(captures: list[Capture], start_s: float, seconds: int) -> list[Capture]:
    """Back and forth over these captures, as often as a still room is looked at."""
    cycle = captures + captures[-2:0:-1]
    return [replace(cycle[n % len(cycle)], time_s=start_s + n / 2) for n in range(2 * seconds)]


def _after_gap(pipeline: Pipeline, gap: str, before: list[Capture], after: list[Capture]) -> str:
    pipeline.restart()
    pipeline.restore(CareState())
    for capture in _still(before, 0, 2) if gap != "first start" else ():
        pipeline.feed(capture)
    pipeline.pause()
    if gap == "restart":
        pipeline.restart()
        pipeline.restore(CareState.model_validate_json(pipeline.care_state.model_dump_json()))
    news = [item for capture in _still(after, 100, 11) for item in pipeline.feed(capture)]
    state = pipeline.state
    return "alert" if opened(news) else "doubt" if not state.floor_clear else "no alert"


def unseen(
    pipeline: Pipeline | None = None, gaps: tuple[str, ...] = ("restart", "pause", "first start")
) -> None:
    """A clip's first five frames, a gap, and then only its last five, for 11 s.

    Clips are also played the other way round (<), unless the unit would remember someone on the floor.
    """
    results = defaultdict(list)
    for clip, row in clips().items():
        captures = list(read_frame_folder(frame_folder(clip)))
        first, last = captures[:5], captures[-5:]
        end = "fallen" if row["is_fall"] == "1" else "kneeling" if clip in ENDS_KNEELING else "not down"
        for gap in gaps:
            results[end, gap, _after_gap(pipeline or _pipeline(), gap, first, last)].append(clip)
            if end == "not down" or gap == "first start":
                results["not down", gap, _after_gap(pipeline or _pipeline(), gap, last, first)].append(
                    clip + "<"
                )
    table(
        ["After the gap", "Gap", "Result", "Clips", "Which"],
        ([*key, len(names), " ".join(names) * (len(names) < 12)] for key, names in sorted(results.items())),
    )


def unseen_vision() -> None:
    unseen(Pipeline(Bundle.read(vision_bundle())), ("restart", "first start"))


def skeletons() -> None:
    with (MOTION / "tst_falls" / "labels.csv").open() as file:
        rows = list(csv.DictReader(file))
    counts: Counter[tuple[str, str]] = Counter()
    for row in rows:
        frames = held_skeletons(load_skeletons(MOTION / "tst_falls" / row["recording"]))
        gets_up = "s01_lay" in row["recording"]
        counts[row["motion"] + ", up again" * gets_up, verdict(play(row["recording"], [frames]))] += 1
    table(["TST, held", "Result", "Clips"], ([*key, count] for key, count in sorted(counts.items())))


def judged(frames: Skeletons) -> tuple[News, float]:
    """The pipeline's care stage alone, as the motion models have no say in it and take most of the time.

    Also the seconds in which an alert could open: from the wait's length after the person is first up.
    """
    gauge, watch = JointGauge(frames.person), Watch(_WORDING, "rules")
    sightings = [*filter(None, map(gauge.feed, looks(frames))), gauge.finish()]
    news = [item for time_s, seen in sightings for item in watch.look(time_s, [seen])] + watch.finish()
    up_s = next((time_s for time_s, seen in sightings if seen.level is Level.UP), np.inf)
    return news, max(frames.time_s[-1] - up_s - DOWN_S, 0.0)


def ordinary() -> None:
    """Whether someone really was on the floor is judged by reading the list. The bound is for each count."""
    rows, listed, total_h = [], [], 0.0
    for folder in sorted(path for path in MOTION.iterdir() if path.name != "tst_falls"):
        paths, seconds, before = sorted(folder.rglob("*.npz")), np.zeros(2), len(listed)
        for path in paths:
            frames = load_skeletons(path)
            news, exposed_s = judged(frames)
            seconds += np.ptp(frames.time_s), exposed_s
            if (result := verdict(news)) != "nothing":
                times = " ".join(f"{alert.at_s:.0f}" for alert in opened(news))
                listed.append([f"{folder.name}/{path.stem}", result, times])
        alerted = sum(bool(row[2]) for row in listed[before:])
        rows.append([folder.name, len(paths), *(f"{s / 3600:.2f}" for s in seconds), alerted])
        total_h += seconds[1] / 3600
    table(["Set, not held", "Recordings", "Hours", "Hours in which an alert could open", "Alerted"], rows)
    table(["Recording", "Result", "Alerts at, s"], listed)
    table(
        [f"False alarms in {total_h:.2f} h", "Upper bound at 95 %, a day"],
        ([n, f"{24 * chi2.ppf(0.95, 2 * n + 2) / 2 / total_h:.0f}"] for n in range(4)),
    )


def speed() -> None:
    parts = [load_skeletons(path) for path in sorted((MOTION / "cad60").rglob("*.npz"))]
    positions = np.concatenate([part.positions for part in parts])

    def times_real_time(minutes: int) -> str:
        rows = np.arange(minutes * 60 * FPS)
        frames = Skeletons(rows / FPS, positions[rows % len(positions)])
        return f"{60 * minutes / cpu_s(lambda: play('day', [frames]), 1):.0f}"

    table(["Minutes of CAD-60, joined", "Times real time"], ([n, times_real_time(n)] for n in (6, 60)))


if __name__ == "__main__":
    PARTS = {part.__name__: part for part in (depth, unseen, unseen_vision, skeletons, ordinary, speed)}
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
