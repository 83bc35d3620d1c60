"""What one look tells about one person, whichever sensor looked."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto

from roomscribe.events import Spot


class Level(Enum):
    UP = auto()  # on their feet, or on a seat or a bed
    BETWEEN = auto()  # crouching, kneeling, on all fours
    LOW = auto()  # perhaps on the floor: it is taken so only after a fall
    FLAT = auto()  # lying or sitting on something, at an unknown height
    DOWN = auto()  # lying or sitting on the floor
    VANISHED = auto()  # lost while low, inside the view: down, if they were dropping then
    UNSURE = auto()  # this look says nothing, so what was known still holds


@dataclass(frozen=True)
class Sighting:
    person: int
    level: Level
    height_m: float = 0.0  # of the upper body, above where it would be lying on the floor; about 1 standing
    place: Spot = (0.0, 0.0)
    visible: bool = True  # False: height and place are the last that were seen
    screened: bool = False  # something hides the part of them that may be on the floor
    may_kneel: bool = False  # `UP` at a seated height, but with no seat in sight
