"""The room's state: who is in view, and since when things have been as they are."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal

from roomscribe.events import Incident, Posture, RoomState
from roomscribe.scene import Scene

Sight = Literal["watching", "empty", "blind"]


class Census:
    def __init__(self) -> None:
        self._scene: Scene | None = None
        self._room: Sight = "blind"
        self._room_s: float | None = None
        self._postures: dict[int, Posture] = {}
        self._began_s: dict[int, float] = {}
        self._now_s = 0.0
        self._facts: object = None  # that `_state` was made from
        self._state = RoomState(room="blind")

    def note(self, now_s: float, postures: dict[int, Posture], scene: Scene | None, blind: bool) -> None:
        """`postures` are of everyone in view. A clock that has gone back starts everything anew."""
        room: Sight = "watching" if postures or (scene and not scene.floor_clear) else "empty"
        if blind or (scene and (scene.fault or not scene.plan)):
            room = "blind"
        anew = now_s < self._now_s or self._room_s is None
        if anew or room != self._room:
            self._room, self._room_s = room, round(now_s, 3)
        if anew or postures != self._postures:
            kept = (
                {}
                if anew
                else {p: s for p, s in self._began_s.items() if postures.get(p) == self._postures[p]}
            )
            self._began_s = dict.fromkeys(postures, round(now_s, 3)) | kept
        self._now_s, self._postures, self._scene = now_s, postures, scene

    def state(
        self, activities: Mapping[int, str | None], describing: bool, incidents: tuple[Incident, ...]
    ) -> RoomState:
        """The same object for as long as nothing changes: it is asked for at every frame."""
        scene, blind = self._scene, self._room == "blind"
        tops_m = (
            {p.person: round(p.top_height_m, 1) for p in scene.people if scene.floor_found} if scene else {}
        )
        people = [
            {
                "person": person,
                "posture": posture,
                "activity": activities.get(person),
                "height_m": tops_m.get(person),
                "since_s": self._began_s[person],
            }
            for person, posture in self._postures.items()
            if not blind
        ]
        facts = {
            "room": self._room,
            "people": people,
            "describing": describing,
            "fault": scene.fault if scene else None,
            "floor_found": blind or not scene or scene.floor_found,
            "floor_clear": blind or not scene or scene.floor_clear,
            "since_s": self._room_s,
            "incidents": incidents,
        }
        if facts != self._facts:
            self._facts, self._state = facts, RoomState.model_validate(facts)
        return self._state
