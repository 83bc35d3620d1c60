"""One person's height over time: when they went down, whether they fell, and when they are up again."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass

from roomscribe.care.memory import Waiting
from roomscribe.care.sightings import Level, Sighting
from roomscribe.events import Description, Spot

DOWN_S = 8.0  # until an alert: longer than picking something up; short for someone who is hurt
# A fall covers most of the way to the floor in one second. Whoever lies down stops on a knee or a hand.
FALL_S, FALL_SHARE = 1.1, 2 / 3
SHEER_SHARE = 0.8  # of the whole descent, in that second; a brisk lie-down has a second stage
FALL_M = 0.3  # the least: out of a low bed
BEFORE_S = 6.0  # the way to the floor is measured from the highest point in this time
LANDING_S = 1.5  # from a fast drop to lying still; legs fly up and bounce
DROPPING_M = 0.25  # in the last half of FALL_S before vanishing
SURE_S = 0.4  # on the floor; the bottom of a quick stoop is shorter
SETTLED_S = 2.0  # on the floor; from then on, kneeling or crawling is still being down
UP_S = 1.5  # a failed try at getting up is shorter
LEAP_M, STRIDE_M = 0.7, 1.2  # nobody on the floor gets this much higher, or this far, between two looks


@dataclass
class Spell:
    """A time on the floor. Times are on the source's clock."""

    place: Spot
    began_s: float = 0.0  # the descent
    landed_s: float = 0.0
    last_down_s: float = 0.0
    lasted_s: float = 0.0
    down_s: float = 0.0  # the part of `lasted_s` that was on the floor itself
    fast: bool = False
    hidden: bool = False
    incident: str | None = None  # stays when staff close it, so that it does not open again
    stored: Waiting | None = None  # what a restart must know of it, until it is an incident
    from_m: float = 0.0  # the heights that the descent began and ended at
    to_m: float = math.inf
    drop_m: float = 0.0  # the most in FALL_S

    @staticmethod
    def resumed(down: Waiting) -> Spell:
        """After a restart. Nobody knows how long the unit was off, so the wait is over."""
        fast = down.kind == "fall"
        return Spell(down.place, lasted_s=DOWN_S, down_s=DOWN_S, fast=fast, hidden=down.hidden, stored=down)

    @property
    def sheer(self) -> bool:
        """Whether it came down in one go."""
        return self.drop_m >= SHEER_SHARE * (self.from_m - self.to_m)

    @property
    def fell(self) -> bool:
        return self.fast and self.down_s > SURE_S

    @property
    def eventful(self) -> bool:
        """Whether it goes into the record. A brief time out of sight may be a reach behind the bed."""
        return bool(self.incident) or (self.fell and not self.hidden)

    @property
    def firm(self) -> bool:
        """Whether only being up ends it. Otherwise it may be the low point of a crouch."""
        return bool(self.incident) or self.fell or self.down_s > SETTLED_S

    def covers(self, said: Description) -> bool:
        """Whether it tells of the descent or the time down, and not of what led to it or of getting up."""
        until_s = max(self.landed_s, self.last_down_s - UP_S)
        return said.end_s > (self.began_s + self.landed_s) / 2 and said.start_s <= until_s


class Vigil:
    def __init__(self, person: int, spell: Spell | None = None) -> None:
        self.person, self.spell = person, spell
        self.level = Level.DOWN if spell else Level.UNSURE  # the last that was known
        self.age_s = 0.0
        self._now_s: float | None = None
        self._heights: deque[tuple[float, float]] = deque()  # (time, height) over BEFORE_S
        self._last: Sighting | None = None  # the last that showed them
        self._falling_s = -math.inf  # when they last came down as fast as in a fall
        self._fall_m = 0.0  # and how far, in FALL_S
        self._up_s = self._off_floor_s = 0.0

    def is_displaced_by(self, seen: Sighting) -> bool:
        """Whether the track has jumped from someone who is down to someone else, such as a carer."""
        if not (self.spell and self._last and seen.visible) or seen.level not in (Level.UP, Level.BETWEEN):
            return False
        if self.spell.incident and seen.height_m - self._last.height_m > LEAP_M:
            return True
        return self.spell.firm and math.dist(seen.place, self._last.place) > STRIDE_M

    @property
    def is_rising(self) -> bool:
        """Last seen up, though perhaps not yet for long enough to be sure."""
        return self.level is Level.UP

    def pass_time(self, now_s: float) -> float:
        """Returns the seconds since the last call. A camera that reopens may set its clock back."""
        elapsed_s = 0.0 if self._now_s is None else max(now_s - self._now_s, 0.0)
        self._now_s = now_s
        self.wait(elapsed_s)
        return elapsed_s

    def wait(self, elapsed_s: float) -> None:
        """Whoever was last seen down stays down."""
        self.age_s += elapsed_s
        if self.spell:
            self.spell.lasted_s += elapsed_s
            self.spell.down_s += elapsed_s * (self.level is Level.DOWN)

    def see(self, now_s: float, seen: Sighting, dismissed: bool = False) -> Spell | None:
        """Returns the spell that this look ends. One that staff have `dismissed` ends off the floor."""
        if seen.visible and seen.level is not Level.UNSURE:
            self._note_height(now_s, seen)
        before, level = self.level, self._settle(now_s, seen)
        if level not in (Level.DOWN, Level.UNSURE):
            self.level = level  # so that a gap before this look does not count as time on the floor
        elapsed_s = self.pass_time(now_s)
        if level is Level.DOWN:
            self._note_down(now_s, seen)
        # Being up must be seen: time out of sight does not count.
        elapsed_s = min(elapsed_s, UP_S / 2)
        if level is not Level.UNSURE:
            up = before is level is Level.UP and not self._may_still_kneel(seen)
            self._up_s = self._up_s + elapsed_s if up else 0.0
            self._off_floor_s = 0.0 if Level.DOWN in (before, level) else self._off_floor_s + elapsed_s
        spell = self.spell
        if spell and (self._up_s if spell.firm and not dismissed else self._off_floor_s) >= UP_S:
            self.spell = None
            return spell
        return None

    def is_due(self) -> bool:
        """Whether they have been down for DOWN_S, with no incident yet."""
        spell = self.spell
        if not spell or spell.incident or spell.lasted_s < DOWN_S:
            return False
        return spell.firm and not self.is_rising

    def _may_still_kneel(self, seen: Sighting) -> bool:
        """Kneeling upright is as tall as sitting. It closes no incident, unless they move off like that."""
        spell = self.spell
        return bool(
            seen.may_kneel and spell and spell.incident and math.dist(seen.place, spell.place) < STRIDE_M
        )

    def _note_height(self, now_s: float, seen: Sighting) -> None:
        self._last = seen
        self._heights.append((now_s, seen.height_m))
        while not 0 <= now_s - self._heights[0][0] <= BEFORE_S:
            self._heights.popleft()
        drop_m = self._drop_m(FALL_S)
        if drop_m > FALL_M and drop_m > FALL_SHARE * self._highest_m:
            self._fall_m = max(drop_m, self._fall_m * self._just_fell(now_s))
            self._falling_s = now_s

    def _settle(self, now_s: float, seen: Sighting) -> Level:
        """The level, with those that depend on what went before made plain."""
        if seen.level is Level.VANISHED:
            return Level.DOWN if self._drop_m(FALL_S / 2) > DROPPING_M else Level.UNSURE
        if seen.level is Level.LOW and ((self.spell and self.spell.fast) or self._just_fell(now_s)):
            return Level.DOWN
        return seen.level

    def _note_down(self, now_s: float, seen: Sighting) -> None:
        hidden = seen.screened or not seen.visible
        if not self.spell:
            self.spell = Spell(seen.place, self._descent_began_s(now_s), now_s, hidden=hidden)
            self.spell.from_m = self._highest_m
            # The end of a hidden descent is not seen, so its speed must tell.
            self.spell.fast = not seen.visible and self._drop_m(FALL_S / 2) > 1.5 * DROPPING_M
        self.level, spell = Level.DOWN, self.spell
        spell.last_down_s, spell.place = now_s, seen.place
        spell.hidden = spell.hidden and hidden
        spell.to_m = min(spell.to_m, seen.height_m)
        if spell.lasted_s < LANDING_S and self._just_fell(now_s):
            spell.fast, spell.drop_m = True, max(spell.drop_m, self._fall_m)

    def _just_fell(self, now_s: float) -> bool:
        return 0 <= now_s - self._falling_s < LANDING_S

    @property
    def _highest_m(self) -> float:
        return max((height for _, height in self._heights), default=0.0)

    def _drop_m(self, within_s: float) -> float:
        """How far they came down in this time before they were last seen."""
        if not self._heights:
            return 0.0
        last_s, last_m = self._heights[-1]
        highest_m = last_m
        for time_s, height_m in reversed(self._heights):
            if last_s - time_s >= within_s:
                break
            highest_m = max(highest_m, height_m)
        return highest_m - last_m

    def _descent_began_s(self, now_s: float) -> float:
        """When they were last near the height that they came down from."""
        near_m = self._highest_m - FALL_M / 2
        return max((time_s for time_s, height in self._heights if height > near_m), default=now_s)
