"""What depth alone tells: the floor, who is there, and whether the camera still shows the room."""

from __future__ import annotations

from dataclasses import replace

import cv2
import numpy as np

from roomscribe.events import Fault
from roomscribe.frames import Array
from roomscribe.perception.background import Background
from roomscribe.perception.blobs import Blob, View, distances, rim
from roomscribe.perception.finder import Finder
from roomscribe.perception.floor import Floor, degrees_between, find_floor
from roomscribe.perception.grid import Grid, grown, solid, surfaces, tolerance
from roomscribe.perception.plan import outline
from roomscribe.perception.tracks import SLIVER_M2, TOUCH_M, Tracker

FROZEN_S = 5.0  # a live sensor's noise never repeats, however still the room is
COVERED_S = 1.0
FLOOR_CHECK_S = 30.0
_NEAREST_M = 0.4  # anything nearer is on the lens
_CLEAR_M = 0.06  # above the floor; a rug or the floor's own noise is lower
_MOVING_OVER_S = 0.25  # movement is measured against a look at least this old, so that slow limbs show
_SETTLES_S = 2.0  # at most, after a knock
_MAX_BLOB_M2 = 4.0  # larger than any group of people
_MAX_BLOBS = 40
_CURLED_M = 0.6  # no adult on the floor is shorter
_SEAT_M = 0.35  # from a seated body's middle, along the floor
_HAIR_CELLS = 8  # a head's height at 4 m


class Room:
    """Follows one camera's depth. Its clock is the caller's, in seconds that never go back."""

    def __init__(self, grid: Grid, tracker: Tracker, finder: Finder) -> None:
        self.grid, self.tracker, self.finder = grid, tracker, finder
        self.fault: Fault | None = None
        self.view: View | None = None  # the last that showed the room
        self.stirred_s = -np.inf  # when anything last moved
        self.surveyed_s = -np.inf  # when the background was last started afresh
        self._before = np.zeros(grid.rays.shape[:2], np.float32)
        self._recent: list[tuple[float, Array]] = []
        self._now_s = self._changed_s = self._clear_s = self._completed_s = -np.inf
        self._knocked_s: float | None = None
        self._interrupted = False
        self._in_range = 0  # cells that had depth at the survey

    def look(self, depth: Array, up: Array | None, now_s: float) -> list[int] | None:
        """Updates the tracks, and returns the numbers that ended. None if this image is of no use."""
        before, elapsed_s = self._before, min(now_s - self._now_s, 1.0)
        self._before, self._now_s = depth, now_s
        if not self._shows_room(depth, before):
            self.interrupt()
            return None
        if self.view is None:
            self._survey(depth, up)
            before = depth
        assert self.view is not None
        floor = self.view.floor
        nearer, behind = self._background.compare(depth)
        sudden = float(_differs(depth, before).sum() / self._in_range)
        if self._knocked_s is None and self._was_knocked(depth, up, nearer, behind, sudden):
            self.interrupt()
            self._knocked_s = self.stirred_s = now_s
        if self._knocked_s is not None:
            if now_s - self._knocked_s < (_SETTLES_S if sudden > 0.05 else 0.05):
                return None
            self._survey(depth, up)
            before, floor, (nearer, _) = depth, self.view.floor, self._background.compare(depth)
        elif now_s - self._floor_checked_s > self._floor_pause_s(floor):
            floor = self._checked_floor(floor, depth, up)

        foreground = solid(nearer & (floor.heights(self.grid, depth) > _CLEAR_M), 2)
        filled = self._with_hair(depth, foreground, floor)
        view = self.view = View(self.grid, floor, filled, self._moving(depth), self.view.outside)
        parts = surfaces(foreground | (filled != depth), filled)
        blobs = [view.blob(cells) for cells in sorted(parts, key=len)[-_MAX_BLOBS:]]
        self.tracker.follow(view, [blob for blob in blobs if blob.area_m2 < _MAX_BLOB_M2], now_s, elapsed_s)
        self._complete_slivers(view)
        self._interrupted = False
        if self.finder.is_looking:
            for body in self.finder.look(view, self.tracker.people, _free_standing, elapsed_s):
                self.admit(body)
        self._find_seats(view)
        departures, furniture = self.tracker.retire(now_s)
        for cells in furniture:
            self._background.absorb(cells, depth)
        tracks = self.tracker.tracks
        claimed = view.mask(*(t.cells for t in tracks), *(t.blob.cells for t in tracks if t.person))
        self._background.learn(depth, before, grown(claimed, 2), elapsed_s)
        self.stirred_s = max([self.stirred_s, *(track.moved_s for track in tracks)])
        if self.finder.is_due(now_s, self.stirred_s):
            self.learn_layout()
        return departures

    def interrupt(self) -> None:
        """Time has passed unseen, in which someone may have fallen."""
        if self.view and not self._interrupted:
            self.learn_layout()
            self.finder.look_out()
        self._interrupted = True

    def learn_layout(self) -> None:
        """From the last view, with the background in place of people and of what is half over the lens."""
        assert self.view is not None
        people = grown(self.view.mask(*(track.cells for track in self.tracker.people)), 2)
        hidden = people | (self.view.depth <= _NEAREST_M)
        depth = np.where(hidden, self._background.without_bodies(), self.view.depth)
        self.finder.learn(replace(self.view, depth=depth), self._now_s)

    def admit(self, body: Blob) -> None:
        """Takes a body that lies still on the floor for a person."""
        assert self.view is not None
        self._background.lift(body.cells, self.view.depth)
        self.tracker.find(body, self.view, self._now_s)

    def reveal(self, cells: Array) -> None:
        """Takes a body out of the background, where it has been from the start or has sunk into a sofa."""
        assert self.view is not None
        body = self.view.blob(cells)
        if not body.down or body.length_m > _CURLED_M:  # the networks see bodies in rucksacks too
            self._background.lift(cells, self.view.depth)
            self.tracker.notice(body, self._now_s)

    def _shows_room(self, depth: Array, before: Array) -> bool:
        in_range = int((depth > _NEAREST_M).sum())
        clear = in_range > max(0.03 * depth.size, 0.2 * self._in_range)
        changed = not np.array_equal(depth, before)
        self._clear_s = self._now_s if clear else self._clear_s
        self._changed_s = self._now_s if changed else self._changed_s
        if self._now_s - self._clear_s > COVERED_S:
            self.fault = "covered"
        else:
            self.fault = "frozen" if self._now_s - self._changed_s > FROZEN_S else None
        return clear and not self.fault

    def _was_knocked(
        self, depth: Array, up: Array | None, nearer: Array, behind: Array, sudden: float
    ) -> bool:
        """People only ever come in front of the room. A knock moves gravity, the floor, or the walls."""
        assert self.view is not None
        if up is not None and self._up is not None and degrees_between(up, self._up) > 2:
            return True
        if behind.sum() > 0.15 * self._in_range:
            return True
        if sudden < 0.08:
            return False
        ground = self._ground & (depth > 0)
        if (nearer | behind)[ground].sum() > 0.6 * ground.sum():
            floor = find_floor(self.grid, depth, up)
            return floor.found and not floor.agrees_with(self.view.floor)
        return self.grid.area_m2(depth[solid(nearer | behind)]) > _MAX_BLOB_M2

    def _survey(self, depth: Array, up: Array | None) -> None:
        """Starts the floor and the background afresh, and finds the tracked people again in the new view."""
        floor, self._up = find_floor(self.grid, depth, up), up
        view = self.view = View(self.grid, floor, depth, np.zeros(depth.shape, bool), rim(depth))
        shapes = _free_standing(view)
        self._background = Background(depth, [shape.cells for shape in shapes])
        self._in_range = int((depth > _NEAREST_M).sum())
        self._knocked_s, self._recent, self.surveyed_s = None, [], self._now_s
        self._set_floor(floor)
        self.finder.look_out()
        self.tracker.tracks = self.tracker.people
        for track in self.tracker.tracks:
            cells = _found_again(track.blob, shapes, view.blob(np.flatnonzero(_raised(view))))
            track.cells, track.seen_s, track.lay = cells, self._now_s, None
            if len(cells):
                track.blob = view.blob(cells)
                self._background.lift(cells, depth)
            else:
                track.blob = Blob(cells, track.blob.points, track.blob.area_m2, 0.0)

    def _with_hair(self, depth: Array, foreground: Array, floor: Floor) -> Array:
        """Hair often returns no depth. New holes just above a body, and high up, get that body's depth."""
        if not foreground.any():
            return depth
        body = np.where(foreground, depth, np.float32(np.inf))
        below = cv2.erode(body, np.ones((_HAIR_CELLS, 1), np.uint8), anchor=(0, 0))
        holes = (depth == 0) & (self._background.depth > below + TOUCH_M)
        filled = np.where(holes, below, depth)
        return np.where(holes & (floor.heights(self.grid, filled) < 1.0), depth, filled)

    def _complete_slivers(self, view: View) -> None:
        """Whoever was there from the start and backs away is "farthest" all along, but for a sliver."""
        slivers = [
            track.cells
            for track in self.tracker.tracks
            if track.blob.area_m2 < SLIVER_M2 and track.blob.top_m > 1 and track.moved_s == self._now_s
            if not track.parent
        ]
        if slivers and self._now_s - self._completed_s > _MOVING_OVER_S:
            self._completed_s = self._now_s
            for shape in _free_standing(view):
                if any(np.isin(cells, shape.cells).mean() > 0.5 for cells in slivers):
                    self._background.lift(shape.cells, view.depth)

    def _find_seats(self, view: View) -> None:
        """Whoever sits hides their seat, which the background still has. Whoever kneels hides none."""
        for track in self.tracker.people:
            assert track.person
            if track.person.visible and track.person.posture == "sitting":
                behind = replace(view, depth=self._background.depth).blob(track.cells[::4]).points
                offsets = behind - track.blob.middle
                under = (np.hypot(*offsets[:, ::2].T) < _SEAT_M) & (
                    np.abs(behind[:, 1] - 0.5) < _SEAT_M / 1.5
                )
                track.person = replace(track.person, seat_under=bool(under.any() and under.mean() > 0.05))

    def _floor_pause_s(self, floor: Floor) -> float:
        """Without a floor nobody can be seen to fall, so it is sought at once, and then ever less often."""
        return FLOOR_CHECK_S if floor.found else min((self._now_s - self.surveyed_s) / 4, FLOOR_CHECK_S)

    def _checked_floor(self, floor: Floor, depth: Array, up: Array | None) -> Floor:
        """More of the floor may have come into view, or the mount may have sagged."""
        again = find_floor(self.grid, self._background.depth if floor.found else depth, up)
        lower = again.height_m > floor.height_m + TOUCH_M  # so far, a bed was taken for the floor
        if again.found and (lower or self._on(again).sum() > 1.3 * self._on(floor).sum()):
            floor = again
        self._set_floor(floor)
        return floor

    def _set_floor(self, floor: Floor) -> None:
        self._ground = self._on(floor)
        self.plan = outline(self.grid, floor, self._background.depth, self._ground)
        self._floor_checked_s = self._now_s

    def _on(self, floor: Floor) -> Array:
        """(h, w) where the background lies on this floor."""
        depth = self._background.depth
        return (depth > 0) & (np.abs(floor.heights(self.grid, depth)) < _CLEAR_M) & floor.found

    def _moving(self, depth: Array) -> Array:
        self._recent.append((self._now_s, depth))
        while len(self._recent) > 2 and self._now_s - self._recent[1][0] > _MOVING_OVER_S:
            del self._recent[0]
        earlier = self._recent[0][1]
        return solid(_differs(depth, earlier) & (depth < earlier + 0.5), 2)  # not what is merely uncovered


def _differs(depth: Array, before: Array) -> Array:
    nearer = np.minimum(depth, before)
    return (nearer > 0) & (np.abs(depth - before) > tolerance(nearer))


def _raised(view: View) -> Array:
    return (view.depth > 0) & (view.floor.heights(view.grid, view.depth) > 2 * _CLEAR_M)


def _free_standing(view: View) -> list[Blob]:
    """Everything of a person's size that touches only the floor."""
    raised = _raised(view)
    blobs = map(view.blob, surfaces(raised, view.depth, 40))
    return [
        blob for blob in blobs if blob.body_sized and _stands_out(view.mask(blob.cells), raised, view.depth)
    ]


def _stands_out(mask: Array, raised: Array, depth: Array) -> bool:
    """Whether most of what surrounds it is behind it. Holes cut pieces of a body's size out of walls too."""
    beside = cv2.dilate(depth * mask, np.ones((7, 7), np.uint8))
    ring = (beside > 0) & raised & ~grown(mask)
    return bool(2 * (depth[ring] > beside[ring] + 0.15).sum() >= ring.sum())


def _found_again(was: Blob, shapes: list[Blob], raised: Blob) -> Array:
    """The cells of a body after the view has changed: a like shape close by, or else what is in its place."""
    alike = [shape for shape in shapes if abs(shape.top_m - was.top_m) < TOUCH_M]
    away = [float(np.linalg.norm(shape.middle - was.middle)) for shape in alike]
    if away and min(away) < 1.5:
        return alike[int(np.argmin(away))].cells
    return raised.cells[distances(raised.points, was.samples) < TOUCH_M / 2]
