"""Captures in, scenes out. Depth is looked at several times a second, the picture when someone moves."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from roomscribe import frames as joint
from roomscribe.bundle import Bundle
from roomscribe.captures import Capture, Picture
from roomscribe.events import PlanPerson, Spot
from roomscribe.frames import Array, Skeletons
from roomscribe.perception.blobs import Blob
from roomscribe.perception.finder import Finder
from roomscribe.perception.grid import Grid
from roomscribe.perception.objects.watcher import ObjectWatcher
from roomscribe.perception.plan import spot
from roomscribe.perception.pose import FOLDER, PoseNetworks, brightness
from roomscribe.perception.poser import DARK, Pose, Poser, Shot, body_around
from roomscribe.perception.room import Room
from roomscribe.perception.runtime import CPU, open_session
from roomscribe.perception.tracks import SLIVER_M2, Track, Tracker
from roomscribe.scene import Layout, Scene

# Seconds between looks. Waving and clapping are the only motions with a beat of several hertz.
GESTURE_LOOK_S, BUSY_LOOK_S, STILL_LOOK_S = 1 / 10, 1 / 6, 1 / 2
SETTLE_S = 0.6  # the networks go on for this long after a movement
STILL_POSE_S = 2.0, 10.0  # between poses of someone who keeps still: at first, and in the end
RETRY_S = 0.3  # once the networks have lost someone who moves
SEARCH_S = 5.0, 20.0  # between searches for someone whom depth has missed; likewise
GAP_S = 1.5  # between captures: long enough for a whole fall
_LIGHT_CHECK_S = 2.0
_EARLY_S = 0.02  # so that frames a hair early are not put off for a whole frame


@dataclass
class _Attempts:
    """What the networks have made of one track."""

    pose: Pose | None = None
    tried_s: float = -np.inf
    failures: int = 0  # in a row
    held: Array | None = None  # (3,) the object in hand, in the room's frame


class Observer:
    """Watches one camera. Without the pose networks in the bundle, its scenes have no skeletons."""

    def __init__(self, bundle: Bundle, providers: Sequence[str] = (CPU,)) -> None:
        # The largest network first, which keeps the peak of memory low.
        self._objects = ObjectWatcher(bundle, partial(open_session, providers=providers))
        self._networks = PoseNetworks(bundle, providers) if bundle.has(FOLDER) else None
        self._tracker = Tracker()
        self.restart()

    def restart(self) -> None:
        """Starts afresh on another stream, with the networks still loaded."""
        for track in self._tracker.people:
            assert track.person
            self.forget(track.person.person)
        self._poser = Poser(self._networks) if self._networks else None
        self._tracker, self._finder = Tracker(), Finder()
        self._room: Room | None = None
        self._attempts: dict[Track, _Attempts] = defaultdict(_Attempts)
        self._asked: list[Blob] = []  # the doubts that the networks have been shown
        self._scene: Scene | None = None
        self._pause_s = 0.0
        self._now_s = 0.0  # our own clock, which neither goes back nor leaps when the source's does
        self._looked_s = self._searched_s = self._dark_s = -np.inf

    def adopt(self, successor: Observer) -> None:
        """Goes on with another's networks, in the same room and with the same tracks."""
        self._networks, self._poser = successor._networks, successor._poser
        self._objects.adopt(successor._objects)

    def recall(self, layout: Layout | None, missing: list[Spot]) -> None:
        """Before the first capture: the room as it last was, and where people were down in it."""
        self._finder = Finder(layout, missing)

    def last_layout(self) -> Layout | None:
        """The room as the last look showed it. The next capture may be another process's."""
        if self._room and self._room.view:
            self._room.learn_layout()
        return self._finder.layout

    @property
    def describing(self) -> bool:
        return self._networks is not None

    def held(self, person: int, start_s: float, end_s: float) -> str | None:
        """The object that this person was seen to hold in that time, on the source's clock."""
        return self._objects.held(person, start_s, end_s)

    def forget(self, person: int) -> None:
        """Drops what `held` knows of someone who has left."""
        self._objects.forget(person)

    def see(self, capture: Capture) -> Scene:
        if self._scene:
            elapsed_s = capture.time_s - self._scene.time_s
            self._now_s += min(elapsed_s, 1.0) if elapsed_s >= 0 else STILL_LOOK_S
            if self._room and not 0 <= elapsed_s < GAP_S:
                self._room.interrupt()
        if self._scene and self._now_s - self._looked_s < self._pause_s - _EARLY_S:
            self._scene = replace(
                self._scene, time_s=capture.time_s, fresh=False, skeletons=(), departures=()
            )
        else:
            self._scene, self._looked_s = self._look(capture), self._now_s
            self._pause_s = self._next_pause_s()
        return self._scene

    def _next_pause_s(self) -> float:
        assert self._room
        if self._now_s - max(self._room.stirred_s, self._room.surveyed_s) > 2 * SETTLE_S:
            return STILL_LOOK_S
        poses = [a.pose for a in self._attempts.values() if a.pose and a.pose.time_s == self._now_s]
        return GESTURE_LOOK_S if any(pose.hand_raised for pose in poses) else BUSY_LOOK_S

    def _look(self, capture: Capture) -> Scene:
        depth_mm = capture.depth_mm()
        if self._room is None or self._room.grid.source != (capture.camera, depth_mm.shape):
            self._room = Room(Grid(capture.camera, depth_mm.shape), self._tracker, self._finder)
        room = self._room
        departures = room.look(room.grid.sample(depth_mm), capture.up, self._now_s)
        skeletons = self._skeletons(capture, room) if departures is not None and self._poser else ()
        people = tuple(track.person for track in self._tracker.tracks if track.person)
        placed = tuple(PlanPerson(person=person.person, at=spot(*person.position)) for person in people)
        return Scene(
            time_s=capture.time_s,
            fresh=departures is not None,
            people=people,
            skeletons=skeletons,
            departures=tuple(departures or ()),
            floor_found=bool(room.view and room.view.floor.found),
            floor_clear=not self._finder.doubts,
            fault=room.fault,
            layout=self._finder.layout,
            plan=room.plan.model_copy(update={"people": placed}) if room.view else None,
        )

    def _skeletons(self, capture: Capture, room: Room) -> tuple[Skeletons, ...]:
        assert self._poser and room.view
        # Whoever is there from the start is sought in a quick round of searches.
        starting = self._now_s - room.surveyed_s < 3 * RETRY_S
        pause_s = RETRY_S if starting else self._slackened(SEARCH_S, max(room.stirred_s, room.surveyed_s))
        search = self._now_s - self._searched_s > pause_s - _EARLY_S
        known = self._attempts
        self._attempts = defaultdict(_Attempts, {t: known[t] for t in self._tracker.tracks if t in known})
        # Each only once: asked often enough, the network sees a body in anything.
        doubts = [doubt for doubt in self._finder.doubts if doubt not in self._asked]
        self._asked = list(self._finder.doubts)
        due = search or doubts or any(map(self._is_due, self._tracker.tracks))
        if due and (picture := self._picture(capture)):
            shot = Shot(picture, room.view)
            if search:
                self._searched_s = self._now_s
                for cells in self._poser.search(shot, self._bodies()):
                    room.reveal(cells)
            for doubt in doubts:
                pose = self._poser.pose(shot, doubt, self._bodies(), None, self._now_s)
                if pose and body_around(pose.joints, pose.seen, room.view):
                    room.admit(doubt)
            for track in filter(self._is_due, list(self._tracker.tracks)):
                self._pose(track, shot, capture.time_s)
        return tuple(
            Skeletons(
                np.array([capture.time_s]),
                attempts.pose.joints[None],
                track.person.person,
                None if attempts.held is None else attempts.held[None],
            )
            for track, attempts in self._attempts.items()
            if track.person and attempts.pose and self._still_holds(track, attempts.pose)
        )

    def _bodies(self, but: Track | None = None) -> list[Blob]:
        return [t.blob for t in self._tracker.tracks if t.person and t.person.visible and t is not but]

    def _is_due(self, track: Track) -> bool:
        attempts = self._attempts[track]
        if track.seen_s < self._now_s or not len(track.cells) or not (track.person or track.blob.body_sized):
            return False
        if self._now_s - track.moved_s > SETTLE_S:
            pause_s = self._slackened(STILL_POSE_S, track.moved_s)
        else:
            pause_s = RETRY_S if attempts.failures > 2 or not track.person else 0
        return self._now_s - attempts.tried_s > pause_s - _EARLY_S

    def _slackened(self, pauses_s: tuple[float, float], moved_s: float) -> float:
        """A pause that grows with the time since the last movement."""
        return min(max(pauses_s[0], 0.6 * (self._now_s - moved_s)), pauses_s[1])

    def _still_holds(self, track: Track, last: Pose) -> bool:
        """A pose stands for as long as the body is in sight and has not moved."""
        assert self._room
        return last.time_s >= max(track.moved_s, self._room.surveyed_s) and track.seen_s == self._now_s

    def _pose(self, track: Track, shot: Shot, time_s: float) -> None:
        assert self._poser and self._room
        attempts = self._attempts[track]
        last = attempts.pose if attempts.failures < 2 else None
        found = self._poser.pose(shot, track.blob, self._bodies(but=track), last, self._now_s)
        attempts.tried_s, attempts.failures = self._now_s, 0 if found else attempts.failures + 1
        if not found:
            return
        rivals = [a.pose for t, a in self._attempts.items() if t.person and t is not track and a.pose]
        if not track.person and any(found.same_body(rival) for rival in rivals):
            return
        attempts.pose = found
        self._tracker.vouch(track, shot.view, self._now_s)
        if track.blob.area_m2 < SLIVER_M2 and (body := body_around(found.joints, found.seen, shot.view)):
            self._room.reveal(body.cells)
        if track.person:
            arms = np.where(found.seen[:, None], shot.from_room(found.joints), np.nan)
            wrists, elbows = arms[[joint.L_WRIST, joint.R_WRIST]], arms[[joint.L_ELBOW, joint.R_ELBOW]]
            held = self._objects.look(track.person.person, time_s, shot.picture, wrists, elbows)
            attempts.held = None if held is None else shot.to_room(held)

    def _picture(self, capture: Capture) -> Picture | None:
        """Colour by day and infrared in the dark, where colour is decoded only now and then."""
        if self._now_s - self._dark_s < _LIGHT_CHECK_S and (infrared := capture.infrared()):
            return infrared
        colour = capture.colour()
        if colour and brightness(colour.pixels) >= DARK:
            return colour
        self._dark_s = self._now_s
        return capture.infrared() or colour
