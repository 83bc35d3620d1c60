"""Frames and ticks in; descriptions, alerts and the room's state out. No I/O, no clock, no threads."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from roomscribe.bundle import Bundle
from roomscribe.captures import Capture
from roomscribe.care.census import Census
from roomscribe.care.joints import LOOKS_HZ, JointGauge, looks
from roomscribe.care.memory import CareState
from roomscribe.care.outlines import sight
from roomscribe.care.sightings import Sighting
from roomscribe.care.watch import News, Watch
from roomscribe.care.wording import Wording
from roomscribe.describer import Describer
from roomscribe.errors import InputError
from roomscribe.events import Description, Posture, RoomPlan, RoomState
from roomscribe.frames import Array, Skeletons
from roomscribe.motion.body import fit_whole
from roomscribe.motion.follower import HOP_S, Action, Follower
from roomscribe.motion.model import MotionModel
from roomscribe.perception.runtime import CPU
from roomscribe.scene import Layout, Scene

if TYPE_CHECKING:
    from roomscribe.perception.observer import Observer

BLIND_AFTER_S = 5.0
_LEFT_AFTER_S = 2.0  # a skeleton's track is over once others have gone on for this long without it


class Pipeline:
    """Watches one stream. Its events do not depend on how the frames are split into blocks."""

    def __init__(
        self,
        bundle: Bundle,
        recording: str | None = None,
        providers: Sequence[str] = (CPU,),
        language: str = "en",
    ) -> None:
        if not bundle.has("motion"):
            raise InputError(
                f"{bundle.origin}: this bundle was trained without recordings, so it knows no motion"
            )
        self._motion = bundle.load("motion", MotionModel)
        self._describer = Describer(bundle, language)
        self._bundle, self._providers = bundle, providers
        self._observer: Observer | None = None  # from the first capture on
        self._watch = Watch(Wording.of(bundle, language), bundle.name)
        self._care = CareState()
        self.restart(recording)

    def restart(self, recording: str | None = None) -> None:
        """Starts afresh on another stream. Whoever was down stays down, and the layout is kept."""
        self._watch.restart(recording)
        self._recording = recording
        self._followers: dict[int, Follower] = {}
        self._gauges: dict[int, JointGauge] = {}  # of people who come as skeletons alone
        self._fed_s: dict[int, float] = {}  # and when they last came
        self._scene: Scene | None = None
        self._census = Census()
        self._blind, self._now_s = True, 0.0
        if self._observer:
            self._observer.restart()

    def feed(self, frames: Skeletons | Capture) -> News:
        """Takes the next frames, and returns what has happened. All-NaN frames show nobody."""
        if isinstance(frames, Capture):
            return self._see_capture(frames)
        return [item for look in looks(frames) for item in self._see_joints(look)] if len(frames) else []

    def tick(self, silent_s: float) -> News:
        """Tells how long no frame has come. After BLIND_AFTER_S, open actions end and the room is `blind`."""
        return self.pause() if silent_s >= BLIND_AFTER_S and not self._blind else []

    def pause(self) -> News:
        """Ends the open actions. The room is `blind` until the next frame, and whoever is down stays down."""
        news = [item for gauge in self._gauges.values() for item in self._judge(gauge.finish())]
        for person, follower in self._followers.items():
            news += self._tell(follower.finish(), person)
        if not self._blind:
            self._keep(self._eyes.last_layout() if self._scene else None)
            self._note(self._now_s, blind=True)
        return news

    def finish(self) -> News:
        """Ends the stream. A live camera's room goes on without it, so that is only a `pause`."""
        live = self._recording is None and not self._gauges
        return self.pause() + ([] if live else self._watch.finish())

    @property
    def due_s(self) -> float:
        """Frames before this time, on the source's clock, bring no event and may wait."""
        if self._blind or not self._gauges:
            return -math.inf
        ahead_s = 1 / LOOKS_HZ if self._watch.is_busy else HOP_S
        return min([self._now_s + ahead_s, *(f.due_s for f in self._followers.values() if f.in_view)])

    def pass_time(self, elapsed_s: float) -> News:
        """Tells the monotonic seconds since the last call, whether or not frames come.

        Returns the alerts that are due again, and that of someone who was down when a live source went blind.
        """
        live_and_blind = self._blind and self._recording is None
        return [*self._watch.incidents.pass_time(elapsed_s), *self._watch.wait(elapsed_s * live_and_blind)]

    def acknowledge(self, incident: str) -> News:
        return [*self._watch.incidents.acknowledge(incident)]

    def close(self, incident: str) -> News:
        """By staff. It does not open again while the person stays where they are."""
        return [*self._watch.incidents.close(incident, by_staff=True)]

    def test_alert(self) -> News:
        return [*self._watch.incidents.test(self._now_s)]

    @property
    def care_state(self) -> CareState:
        """The same object for as long as nothing in it changes.

        A replay is not this room and starts over at a restart, so it adds no wait and no layout.
        """
        care, incidents = self._care, self._watch.incidents
        waiting = self._watch.waiting(self._blind) if self._recording is None else ()
        now = incidents.cases, incidents.opened, waiting
        if now != (care.cases, care.opened, care.waiting):
            self._care = CareState(cases=now[0], opened=now[1], waiting=now[2], layout=care.layout)
        return self._care

    def restore(self, state: CareState) -> None:
        """Replaces all that is remembered of the room, before the first frame."""
        self._watch.restore(state)
        self._care = state

    def adopt(self, successor: Pipeline) -> News:
        """Goes on with the models of a pipeline that has seen nothing. All that is known of the room stays.

        Returns any action that the new model finds to have ended already.
        """
        self._motion, self._describer = successor._motion, successor._describer
        self._watch.adopt(successor._watch)
        if self._observer:
            self._observer.adopt(successor._eyes)
        else:
            self._observer = successor._observer
        self._bundle = successor._bundle
        actions = {person: follower.adopt(self._motion) for person, follower in self._followers.items()}
        return [item for person, ended in actions.items() for item in self._tell(ended, person)]

    def open_eyes(self) -> None:
        """Loads the camera's networks now, and not at the first capture."""
        _ = self._eyes

    def describe_whole(self, frames: Skeletons | Iterable[Capture]) -> Description:
        """The best guess for frames that hold one action: in captures, that of whoever is seen longest."""
        if not isinstance(frames, Skeletons):
            frames = self._longest_seen(frames)
        movement = fit_whole(frames)
        if not len(movement):
            raise self._nobody()
        recognition = replace(self._motion.recognise(movement, frames=frames), known=True)
        action = Action(float(frames.time_s[0]), float(frames.time_s[-1]), recognition, movement)
        return self._describe(action, frames.person)

    @property
    def state(self) -> RoomState:
        activities = {p: f.activity for p, f in self._followers.items() if not self._watch.is_down(p)}
        describing = self._scene is None or self._eyes.describing
        return self._census.state(activities, describing, self._watch.incidents.current)

    @property
    def plan(self) -> RoomPlan | None:
        """The room from above, while a camera shows it."""
        return self._scene.plan if self._scene and not self._blind and not self._scene.fault else None

    @property
    def figures(self) -> dict[int, Array]:
        """Each person's latest pose: (14, 3) metres, upright, hips over the origin, lowest joint at y = 0."""
        return {person: f.figure for person, f in self._followers.items() if f.figure is not None}

    @property
    def _eyes(self) -> Observer:
        if self._observer is None:
            from roomscribe.perception.observer import Observer  # loads OpenCV, which skeletons do not need

            self._observer = Observer(self._bundle, self._providers)
            self._bundle = replace(self._bundle, members={})  # all is loaded, and the networks are 20 MB
        return self._observer

    def _see_joints(self, look: Skeletons) -> News:
        if look.person not in self._gauges:
            self._gauges[look.person] = JointGauge(look.person)
        news = self._judge(self._gauges[look.person].feed(look)) + self._follow(look)
        now_s = self._fed_s[look.person] = look.time_s.item(-1)
        for person in [person for person, fed_s in self._fed_s.items() if now_s - fed_s > _LEFT_AFTER_S]:
            del self._fed_s[person], self._gauges[person]
            news += self._see_off(person)
        self._note(now_s, blind=False)
        return news

    def _see_capture(self, capture: Capture) -> News:
        if (before := self._scene) is None:
            self._eyes.recall(self._care.layout if self._recording is None else None, self._watch.missing)
        scene = self._eyes.see(capture)
        if before and not (self._blind or scene.fresh or scene.fault or before.fault):
            return []
        self._scene = scene
        self._keep(scene.layout)
        sightings = [sight(seen, scene.floor_found) for seen in scene.people if scene.fresh]
        news = self._watch.look(scene.time_s, sightings)
        news += [item for block in scene.skeletons for item in self._follow(block)]
        present = {seen.person for seen in scene.people}
        for person, follower in self._followers.items():
            news += self._tell(follower.pass_time(scene.time_s), person)
        for person in sorted({seen.person for seen in before.people} - present) if before else ():
            news += self._see_off(person)
            self._eyes.forget(person)
        self._note(scene.time_s, blind=False)
        return news

    def _keep(self, layout: Layout | None) -> None:
        if layout and layout is not self._care.layout and self._recording is None:
            self._care = self._care.model_copy(update={"layout": layout})

    def _see_off(self, person: int) -> News:
        follower = self._followers.pop(person, None)
        return self._tell(follower.finish() if follower else [], person) + self._watch.lose(person)

    def _judge(self, look: tuple[float, Sighting] | None) -> News:
        return self._watch.look(look[0], look[1:]) if look else []

    def _follow(self, frames: Skeletons) -> News:
        if frames.person not in self._followers:
            self._followers[frames.person] = Follower(self._motion)
        return self._tell(self._followers[frames.person].feed(frames), frames.person)

    def _tell(self, actions: list[Action], person: int) -> News:
        return self._watch.screen([self._describe(action, person) for action in actions]) if actions else []

    def _note(self, now_s: float, blind: bool) -> None:
        self._now_s, self._blind = now_s, blind
        self._census.note(now_s, self._postures(), self._scene, blind)

    def _longest_seen(self, captures: Iterable[Capture]) -> Skeletons:
        if not self._eyes.describing:
            raise InputError(
                f"{self._recording or 'the recording'}: camera frames can be described only by a bundle with "
                "the pose networks; make one with: roomscribe-export add-vision"
            )
        blocks = defaultdict(list)
        for capture in captures:
            for block in self._eyes.see(capture).skeletons:
                blocks[block.person].append(block)
        if not blocks:
            raise self._nobody()
        return Skeletons.join(max(blocks.values(), key=len))

    def _nobody(self) -> InputError:
        return InputError(f"{self._recording or 'the recording'}: no frame shows a person's trunk")

    def _postures(self) -> dict[int, Posture]:
        """Of everyone in view: the skeleton's while there is one, and otherwise the outline's."""
        if self._scene is None:
            return {person: f.posture for person, f in self._followers.items() if f.in_view}
        fitted = {person: f.posture for person, f in self._followers.items() if f.latest}
        return {seen.person: fitted.get(seen.person, seen.posture) for seen in self._scene.people}

    def _describe(self, action: Action, person: int) -> Description:
        held = self._observer.held(person, action.start_s, action.end_s) if self._observer else None
        return self._describer.describe(action, person, held, self._recording)
