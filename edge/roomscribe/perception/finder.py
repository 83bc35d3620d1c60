"""Finds whoever got onto the floor while the camera was not looking, and keeps too still to be tracked.

A body's shape where the floor was free is a person. A body's shape alone, or something new that is only
partly like one, is a doubt: it pages nobody, but the room is not called empty.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from roomscribe.events import Spot
from roomscribe.frames import Array
from roomscribe.perception.blobs import Blob, View, distances
from roomscribe.perception.grid import grown, tolerance
from roomscribe.perception.layout import Clutter, has_changed, is_new, is_same_room
from roomscribe.perception.tracks import TOUCH_M, Track
from roomscribe.scene import Layout

SEEN_TO_S = 30.0  # whoever is on their feet in the room for this long has seen what lies there
RELEARN_S = 3600.0  # it is written to flash, and matters only after a kill: every other gap is seen to begin
_LOOKS = 3  # after each gap, as noise may break a body up in one
_THICK_M = 0.14, 0.38  # thicker than a mat, and lower than a seat
_LONG_M, _PART_M = (0.9, 2.2), 0.55  # an adult, curled up or stretched out; and a trunk alone
_WIDE_M = 0.7  # a mattress is wider
_UNEVEN_M = 0.05  # a trunk is that much thicker than shins or a neck; furniture is level
_BODY_M2, _PART_M2, _SCRAP_M2 = 0.1, 0.08, 0.03  # in view
_UNDER_M = 0.22  # a low bed has more air under it
_PLACE_M = 0.8  # from where someone is known to be down


class Finder:
    def __init__(self, layout: Layout | None = None, missing: list[Spot] | None = None) -> None:
        """`missing` are the places of people who were down when the unit stopped."""
        self.layout = layout
        self.doubts: list[Blob] = []
        self._missing = missing or []
        self._looks, self._after_gap = 0, True
        self._company_s, self._learnt_s = 0.0, -math.inf

    def look_out(self) -> None:
        """The camera has not been looking."""
        self._looks, self._after_gap, self.doubts = _LOOKS, True, []

    @property
    def is_looking(self) -> bool:
        return bool(self._looks or self.doubts)

    def look(
        self, view: View, people: list[Track], shapes: Callable[[View], list[Blob]], elapsed_s: float
    ) -> list[Blob]:
        """Returns the bodies that are found. `shapes` gives what stands free and is of a person's size."""
        self._review_doubts(view, people, elapsed_s)
        if not self._looks or not view.floor.found:
            return []
        self._looks, self._company_s = self._looks - 1, 0.0
        clutter = Clutter(replace(view, depth=view.depth * ~grown(view.mask(*(t.cells for t in people)), 2)))
        known = self.layout if self.layout and is_same_room(self.layout, clutter.layout) else None
        lying = [mass for mass in clutter.masses(known) if _may_lie(mass, view, new=bool(known))]
        sitting = [shape for shape in shapes(view) if _may_sit(shape) and (not known or is_new(shape, known))]
        bodies: list[Blob] = []
        for mass in sorted(lying, key=lambda mass: -mass.area_m2) + sitting:
            if _belongs(mass, people) or any(_touch(mass, body) for body in bodies):
                continue
            self.doubts = [doubt for doubt in self.doubts if not _touch(doubt, mass)]
            if self._claims_place(mass) or (self._after_gap and known and mass in lying and _lies(mass)):
                bodies.append(mass)
            elif known or mass in lying:  # every room has something of a seated body's size
                self.doubts.append(mass)
        if not self._looks:
            self._missing = []
        return bodies

    def is_due(self, now_s: float, stirred_s: float) -> bool:
        """Whether the layout is to be learnt again."""
        return now_s - self._learnt_s > RELEARN_S and stirred_s >= self._learnt_s

    def learn(self, view: View, now_s: float) -> None:
        """From a view without people. What is in doubt is never learnt."""
        if view.floor.found and not self.is_looking:
            self._learnt_s, now = now_s, Clutter(view).layout
            if not self.layout or has_changed(self.layout, now):
                self.layout = now

    def _review_doubts(self, view: View, people: list[Track], elapsed_s: float) -> None:
        self._company_s += elapsed_s * any(t.person and t.person.posture == "standing" for t in people)
        self.doubts = [doubt for doubt in self.doubts if not _belongs(doubt, people)]
        if self.doubts and self._company_s > SEEN_TO_S:
            self.doubts, self._learnt_s = [], -math.inf
        if moved := [doubt for doubt in self.doubts if _has_moved(doubt, view)]:
            self.doubts = [doubt for doubt in self.doubts if doubt not in moved]
            self._looks, self._after_gap = _LOOKS, False  # a carer may be dragging it, so it stays a doubt

    def _claims_place(self, mass: Blob) -> bool:
        """Whether it is where someone is missing. They are then missing no more."""
        others = [place for place in self._missing if math.dist(place, mass.middle[::2]) > _PLACE_M]
        claims, self._missing = len(others) < len(self._missing), others
        return claims


def _lies(mass: Blob) -> bool:
    """Whether it has a lying body's whole shape."""
    fits = _LONG_M[0] < mass.length_m < _LONG_M[1] and 3.5 * mass.spread_m[0] < _WIDE_M
    return fits and mass.area_m2 > _BODY_M2 and mass.top_m < 0.6 and bool(np.ptp(_profile(mass)) > _UNEVEN_M)


def _may_lie(mass: Blob, view: View, new: bool) -> bool:
    """Whether it may be a lying body, or as much of one as the image's edge leaves."""
    if mass.length_m < _PART_M or mass.area_m2 < _SCRAP_M2 or mass.span_m[0] > _UNDER_M:
        return False
    tops_m = _profile(mass)
    if not _THICK_M[0] < np.median(tops_m) < _THICK_M[1]:
        return False
    if new:
        return view.cuts(mass) or (mass.area_m2 > _PART_M2 and bool(np.ptp(tops_m) > _UNEVEN_M))
    return mass.area_m2 > _PART_M2 and (_lies(mass) or (view.cuts(mass) and mass.length_m < _LONG_M[0]))


def _may_sit(shape: Blob) -> bool:
    """On the floor, where the legs put a quarter of the body."""
    return shape.quartile_m < 0.23 and shape.middle[1] < 0.45 and 0.6 < shape.top_m < 1.0


def _profile(mass: Blob) -> Array:
    """(6,) the height of its top, from end to end."""
    offsets = mass.points[:, ::2] - mass.points[:, ::2].mean(0)
    along = offsets @ np.linalg.eigh(offsets.T @ offsets)[1][:, 1]
    parts = np.array_split(mass.points[np.argsort(along), 1], 6)
    return np.array([np.percentile(part, 95) for part in parts])


def _touch(a: Blob, b: Blob) -> bool:
    return bool(distances(a.samples, b.samples).min() < TOUCH_M)


def _belongs(mass: Blob, people: list[Track]) -> bool:
    """Whether it is a part of someone who is known to be on the floor."""
    return any(track.blob.down and len(track.cells) and _touch(mass, track.blob) for track in people)


def _has_moved(doubt: Blob, view: View) -> bool:
    was = view.floor.from_room(doubt.points)[:, 2]
    return bool((view.depth.flat[doubt.cells] > was + tolerance(was)).mean() > 0.4)
