"""Follows one person: frames in, recognised actions out."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass

import numpy as np

from roomscribe.events import Posture
from roomscribe.frames import Array, Skeletons
from roomscribe.motion.body import MAX_GAP_S, RATE_HZ, BodyFitter, Movement, in_view
from roomscribe.motion.model import MotionModel, Recognition
from roomscribe.motion.posture import posture
from roomscribe.motion.routines import REMEMBERED, Part
from roomscribe.motion.segmenter import Segment, Segmenter

HOP_S = 1 / 3  # frames are handled in batches of this much source time, however they arrive
_STEADY_HOPS = 3  # that a new posture must last; passing through one is no change of state


@dataclass(frozen=True)
class Action:
    start_s: float  # on the source's clock
    end_s: float
    recognition: Recognition
    movement: Movement  # at most its last minute
    routine: str | None = None  # that this action completes, such as stand_up_and_walk


class Follower:
    """A gap of more than MAX_GAP_S ends the open action; the frames after it start a new stretch."""

    def __init__(self, model: MotionModel) -> None:
        self._model = model
        self._fitter = BodyFitter()
        self._segmenter = Segmenter(model.segmenter)
        self._waiting: list[Skeletons] = []  # the frames of the present hop
        self._checked = 0  # how many of them have been checked for gaps; the others may show nobody
        self._with_object: deque[Skeletons] = deque(maxlen=round(60 / HOP_S))  # recent hops that showed one
        self._start_s = 0.0
        self._seen_s = self._fed_s = -np.inf
        self._postures: deque[Posture] = deque(maxlen=_STEADY_HOPS)
        self._recent: deque[Part] = deque(maxlen=REMEMBERED)
        self.due_s = -np.inf  # the end of the hop: frames before it change nothing yet
        self.latest: Movement | None = None  # the last steps that were fitted; None while out of view
        self.figure: Array | None = None  # their last pose: (14, 3) metres, with the lowest joint at y = 0
        self.posture: Posture = "unknown"
        self.activity: str | None = None  # the motion that is going on, if the segmenter is sure already

    def feed(self, frames: Skeletons) -> list[Action]:
        before_s, self._fed_s = self._fed_s, frames.time_s.item(-1)
        self._waiting.append(frames)
        if before_s <= frames.time_s.item(0) and self._fed_s < self.due_s:
            return []
        return self._catch_up() + self.pass_time(self._fed_s)

    def pass_time(self, now_s: float) -> list[Action]:
        """Tells that the source's clock has come this far, with or without this person."""
        if not self.in_view or now_s - self._seen_s <= MAX_GAP_S:
            return []
        return self._catch_up() + (self.finish() if now_s - self._seen_s > MAX_GAP_S else [])

    def finish(self) -> list[Action]:
        actions = self._catch_up()
        waiting, self._waiting, self._checked = self._waiting, [], 0
        return actions + [action for hop in waiting for action in self._handle(hop)] + self._end_stretch()

    def adopt(self, model: MotionModel) -> list[Action]:
        """Goes on with another model, which also gets the action that is under way."""
        self._model = model
        self._recent.clear()
        self._segmenter, ended = self._segmenter.hand_over(model.segmenter)
        return self._actions(ended)

    @property
    def in_view(self) -> bool:
        return self._seen_s > -np.inf

    def _catch_up(self) -> list[Action]:
        """Handles every whole hop, and leaves at most one block waiting."""
        if not self._waiting:
            return []
        frames = Skeletons.join(self._waiting)
        if not (seen := in_view(frames)).all():
            frames = frames[seen]
        actions, first = [], 0
        for index, time_s in enumerate(frames.time_s[self._checked :].tolist(), self._checked):
            gap = not 0 <= time_s - self._seen_s <= MAX_GAP_S
            if gap or time_s >= self.due_s:
                actions += self._handle(frames[first:index])
                if gap:
                    actions += self._end_stretch()
                    self._start_s = time_s
                first, self.due_s = index, time_s + HOP_S - 1e-3
            self._seen_s = time_s
        self._checked = len(frames) - first
        self._waiting = [frames[first:]] if self._checked else []
        return actions

    def _handle(self, hop: Skeletons) -> list[Action]:
        if not len(hop):
            return []
        if self._model.handling and hop.object_position is not None:
            self._with_object.append(hop)
        movement = self._fitter.fit(hop)
        if not len(movement):
            return []
        self.latest, self.figure = movement, movement[-1:].pose[0]
        self.figure[:, 1] -= min(self.figure[:, 1].tolist())
        self._postures.append(posture(movement.bones[-1]))
        if len(set(self._postures)) == 1:
            self.posture = self._postures[0]
        return self._actions(self._segmenter.push(movement))

    def _end_stretch(self) -> list[Action]:
        actions = self._actions(self._segmenter.finish())
        self._fitter.restart()
        self._with_object.clear()
        self._postures.clear()
        self._recent.clear()
        self._segmenter, self._seen_s, self.due_s = Segmenter(self._model.segmenter), -np.inf, -np.inf
        self.latest, self.figure, self.posture, self.activity = None, None, "unknown", None
        return actions

    def _actions(self, ended: list[Segment]) -> list[Action]:
        ongoing = self._segmenter.ongoing
        self.activity = None if ongoing is None else self._model.glimpse(ongoing)
        return [*map(self._action, ended)]

    def _action(self, segment: Segment) -> Action:
        start_s = self._start_s + segment.start / RATE_HZ
        end_s = max(min(self._start_s + segment.end / RATE_HZ, self._seen_s), start_s)
        frames = Skeletons.join(self._with_object).between(start_s, end_s) if self._with_object else None
        recognition = self._model.recognise(segment.movement, segment.evidence, frames)
        routines, space, (best, _) = self._model.routines, self._model.space, recognition.ranking[0]
        self._recent.append(Part(best, recognition.known, start_s, end_s, segment.movement))
        routine = routines.ended_by(self._recent, space) if routines and space else None
        return Action(start_s, end_s, recognition, segment.movement, routine)
