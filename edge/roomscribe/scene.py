"""What perception hands on: numbers about people, never an image.

The room's frame is right-handed, in metres, with its origin on the floor under the camera: y up, z ahead of
the camera, x to its left.
"""

from __future__ import annotations

from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict

from roomscribe.events import Fault, Posture, RoomPlan
from roomscribe.frames import Skeletons


@dataclass(frozen=True)
class Person:
    """Someone as depth alone shows them. While they are not `visible`, their measures are the last seen."""

    person: int  # a track number, not an identity
    position: tuple[float, float]  # x and z of the middle of the body
    median_height_m: float  # of the surface that is seen
    top_height_m: float
    quartile_height_m: float  # a quarter of that surface is lower
    bottom_height_m: float
    length_m: float  # along the floor
    area_m2: float  # of that surface, facing the camera; a whole adult shows 0.4 to 0.7
    posture: Posture
    visible: bool
    cut_by_edge: bool  # the body goes on outside the image
    top_in_view: bool  # False: it may be taller than both heights say, as when only a leaver's legs show
    occluded: bool  # something nearer hides its lower part, so `median_height_m` is too high
    sank: bool = False  # not `visible`, as they went down behind something, and not onto or into it
    seat_under: bool = False  # the room has a seat or a bed where they are


class Layout(BaseModel):
    """The numbers of the 20 cm squares of floor that have something on them. People are left out."""

    model_config = ConfigDict(frozen=True)

    low: frozenset[int]  # things no higher than a lying body
    tall: frozenset[int]  # walls and furniture, by which the room is known again


@dataclass(frozen=True)
class Scene:
    """One capture. Most are not looked at: their scene repeats the last, without skeletons or departures."""

    time_s: float  # on the source's clock
    fresh: bool = False  # whether this capture was looked at
    people: tuple[Person, ...] = ()
    skeletons: tuple[Skeletons, ...] = ()  # one frame each, of those whose pose is known
    departures: tuple[int, ...] = ()  # the tracks that have ended; their numbers are not used again
    floor_found: bool = False  # False: heights are from a guessed floor, and must not be relied on
    floor_clear: bool = True  # False: something lies there that cannot be told from a person
    fault: Fault | None = None  # with a fault, `people` are the last that were seen
    plan: RoomPlan | None = None
    layout: Layout | None = None  # changes seldom
