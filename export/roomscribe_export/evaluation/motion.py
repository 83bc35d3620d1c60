"""Runs labelled recordings through the appliance's pipeline, cut and uncut."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from roomscribe.bundle import Bundle
from roomscribe.care.memory import CareState
from roomscribe.events import BACKGROUND, Description
from roomscribe.frames import Skeletons
from roomscribe.motion.model import MotionModel
from roomscribe.pipeline import Pipeline
from roomscribe.sources.skeleton_files import load_skeletons
from roomscribe_export.datasets.labels import Row
from roomscribe_export.datasets.spans import bounds, cut, spans_by_recording
from roomscribe_export.evaluation.events import Interval, Replay
from roomscribe_export.progress import progress


@dataclass(frozen=True)
class Guess:
    """The best guess for one cut clip."""

    truth: str
    said: str
    confidence: float
    subject: str
    line: int  # in labels.csv

    @property
    def right(self) -> bool:
        return self.said == self.truth


@dataclass
class Results:
    guesses: list[Guess] = field(default_factory=list)  # for clips of the motions that the bundle knows
    replays: list[Replay] = field(default_factory=list)

    @property
    def errors(self) -> int:
        return sum(not guess.right for guess in self.guesses)


def evaluate(bundle: Bundle, rows: Sequence[Row]) -> Results:
    """Each test span by itself, as `describe --whole` sees it; and its recording whole, as `run` sees it.

    What is said of the recording's other spans is neither right nor wrong.
    """
    pipeline, results = Pipeline(bundle), Results()
    known = bundle.load("motion", MotionModel).motions
    tested = spans_by_recording(row for row in rows if row.split == "test")
    trained = spans_by_recording(row for row in rows if row.split != "test")
    for path, spans in progress(tested.items(), "scoring"):
        frames, truth = load_skeletons(path), []
        for row in spans:
            if row.motion in known:
                said = pipeline.describe_whole(cut(frames, row))
                guess = Guess(str(row.motion), str(said.motion), said.confidence, row.subject, row.line)
                results.guesses.append(guess)
            if row.motion != BACKGROUND:
                truth.append(Interval(row.motion if row.motion in known else None, *bounds(frames, row)))
        others = [Interval(row.motion, *bounds(frames, row)) for row in trained.get(path, ())]
        whole = replay(pipeline, path.name, frames, truth).ignoring(others)
        results.replays.append(replace(whole, path=path))
    return results


def replay(pipeline: Pipeline, name: str, frames: Skeletons, truth: Sequence[Interval]) -> Replay:
    """Feeds one frame at a time, to learn when each event comes out."""
    pipeline.restart()
    pipeline.restore(CareState())  # an incident of the recording before would silence this one
    news = [
        (item, time_s)
        for index, time_s in enumerate(frames.time_s.tolist())
        for item in pipeline.feed(frames[index : index + 1])
    ]
    news += [(item, float(frames.time_s[-1])) for item in pipeline.finish()]
    said = [(item, at_s) for item, at_s in news if isinstance(item, Description)]
    intervals = [Interval(item.motion, item.start_s, item.end_s) for item, _ in said]
    return Replay(name, truth, intervals, [at_s for _, at_s in said], float(frames.time_s[-1]))
