"""What the pipeline hands out: descriptions, alerts, the room's state, and the envelope of events."""

from __future__ import annotations

import uuid
from datetime import datetime, timezone
from typing import Literal
from urllib.parse import quote

from pydantic import BaseModel, ConfigDict

# Two labels that no event carries as its `motion`.
UNRECOGNISED = "unrecognised"  # a movement that must get no name
BACKGROUND = "background"  # time in which there is nothing to report
FALL = "fall"  # the one `motion` that comes from height alone, and not from a model


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Candidate(_Frozen):
    """A motion that was considered, with its probability."""

    motion: str
    confidence: float


class Description(_Frozen):
    """One finished action of one person."""

    sentence: str
    alternatives: tuple[str, ...] = ()  # other wordings of the same motion
    person: int = 1
    motion: str | None  # None: not recognised
    object: str | None = None  # None: none seen
    confidence: float  # that the best guess is right
    candidates: tuple[Candidate, ...] = ()  # runners-up, best first
    routine: str | None = None  # that this action completes, such as stand_up_and_walk
    start_s: float  # on the source's clock
    end_s: float
    recording: str | None = None  # the path as given, for replays only
    model: str


Kind = Literal["fall", "on_floor"]  # down after a fast descent; down with no fall seen


class Incident(_Frozen):
    """Someone is down, and has not been seen up since."""

    incident: str  # the same from open to closed
    kind: Kind
    status: Literal["open", "acknowledged", "closed"]
    at_s: float  # when it was raised, on the source's clock
    sentence: str
    person: int = 1  # 0 in a test
    test: bool = False  # the installer's proof of the chain; nobody is down
    repeat: int = 0  # how often it has been raised again
    recording: str | None = None  # the path as given, for replays only


class Alert(Incident):
    """News of an incident: it has opened, is raised again, was acknowledged or is closed."""


class Event(_Frozen):
    """A CloudEvents 1.0 envelope. Its id is drawn once, and stays through every redelivery."""

    specversion: Literal["1.0"] = "1.0"
    id: str
    source: str
    type: Literal["roomscribe.description", "roomscribe.alert"] = "roomscribe.description"
    time: str  # RFC 3339 in UTC, by the unit's wall clock
    data: Description | Alert

    @staticmethod
    def stamp(data: Description | Alert, unit: str, now: datetime) -> Event:
        time = now.astimezone(timezone.utc).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        return Event(
            id=str(uuid.uuid4()),
            source=f"roomscribe/{quote(unit)}",
            type="roomscribe.alert" if isinstance(data, Alert) else "roomscribe.description",
            time=time,
            data=data,
        )


Posture = Literal["standing", "sitting", "lying", "unknown"]


Fault = Literal["frozen", "covered"]  # frames arrive, but do not show the room


class PersonState(_Frozen):
    """Someone in view now."""

    person: int
    posture: Posture
    activity: str | None = None  # the motion that is going on, before it ends and is described
    height_m: float | None = None  # of their highest point above the floor; None: no floor is known
    since_s: float | None = None  # when this posture began, on the source's clock


class RoomState(_Frozen):
    """What the unit can see: someone (`watching`), nobody (`empty`), or nothing (`blind`, `private`)."""

    room: Literal["watching", "empty", "blind", "private"]
    people: tuple[PersonState, ...] = ()
    describing: bool = True  # False: a camera, but a bundle without the pose networks
    fault: Fault | None = None  # why the room is `blind` although frames arrive
    floor_found: bool = True  # False: the camera finds no floor, and so can raise no incident
    floor_clear: bool = True  # False: something lies there that may be a person; `room` is then `watching`
    since_s: float | None = None  # when `room` began, on the source's clock; None before the first frame
    incidents: tuple[Incident, ...] = ()  # open or acknowledged, oldest first


Spot = tuple[float, float]  # metres on the floor: to the camera's right, and ahead of it


class PlanPerson(_Frozen):
    person: int
    at: Spot


class RoomPlan(_Frozen):
    """The room from above, with the camera at (0, 0). Coarse geometry, never an image."""

    camera_height_m: float | None  # None: no floor was found
    tilt_deg: float  # below the horizontal
    view: tuple[Spot, ...]  # the outline of all that the camera sees
    floor: tuple[Spot, ...]  # the outline of the floor that it sees; empty if none
    people: tuple[PlanPerson, ...] = ()
