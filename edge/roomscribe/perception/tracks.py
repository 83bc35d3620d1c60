"""Follows blobs from look to look, and tells people from the things that they move.

Only people move by themselves. So a blob is a thing until it does, or until the pose network vouches for it.
A thing at rest goes into the background; a person never does.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from roomscribe.frames import Array
from roomscribe.perception.blobs import STANDING_M, Blob, View, distances
from roomscribe.scene import Person

MAX_PEOPLE, MAX_THINGS = 6, 12
TOUCH_M = 0.25  # pieces of one body lie this close to each other, and to where it just was
REACH_M = 0.9  # someone who was lost may turn up this far away
LEAST_M2 = 0.05  # less of a body than this says nothing about its height
SLIVER_M2 = 0.2  # less than this, and part of the body may be in the background
MOVING_M2 = 0.012  # a hand and its wrist
LOST_S = 2.0
LOST_LOW_S = 600.0  # for someone who sank out of sight inside the view, and so cannot have left
THING_RESTS_S = 20.0
STANDS_STILL_S = 600.0  # nobody stands stock-still for this long
_SEATED_HEAD_M = 0.85  # what hides a body only below this cannot hide someone on a chair
_OWN_MOTION_M2 = 0.03
# Seconds of its own motion that make a person of a body, of a limb, and of what may roll on after a push.
_OWN_MOTION_S, _LIMB_S, _COASTING_S = 0.3, 0.8, 2.0


@dataclass(eq=False)
class Track:
    blob: Blob  # the latest that was large enough to measure
    seen_s: float
    moved_s: float
    cells: Array  # what it covers now; empty while out of sight
    parent: Track | None = None  # the person whom it came away from
    born_s: float = 0.0
    own_motion_s: float = 0.0
    vouched_s: float = -np.inf  # when the pose network last saw a body here
    whole: bool = False  # it has been of a body's size, or the pose network has seen a body in it
    low: bool = False  # last seen lying or sitting low, and so not on the way out
    lay: Blob | None = None  # where they lay before anyone came to them
    person: Person | None = None  # None: a thing


class Tracker:
    def __init__(self) -> None:
        self.tracks: list[Track] = []
        self._numbers = 0

    @property
    def people(self) -> list[Track]:
        return [track for track in self.tracks if track.person]

    def follow(self, view: View, blobs: list[Blob], now_s: float, elapsed_s: float) -> None:
        """Shares out the blobs: to people in sight, then to people out of sight, then to things."""
        people = self.people
        things = [track for track in self.tracks if not track.person]
        was = {track: track.blob for track in people if len(track.cells)}
        pieces: dict[Track, list[Blob]] = {track: [] for track in self.tracks}
        free = []
        for blob in blobs:
            owners = [
                track for track in was if any(b and _continues(b, blob) for b in (track.blob, track.lay))
            ]
            for owner, piece in _divided(view, blob, owners):
                pieces[owner].append(piece)
            if not owners:
                free.append(blob)

        for track in sorted(people, key=lambda track: -track.seen_s):  # last out of sight, first back
            # A fall can leave only a scrap where the body was, and carry the rest further than a step.
            if sum(piece.area_m2 for piece in pieces[track]) < min(2 * LEAST_M2, track.blob.area_m2 / 3):
                reach_m = REACH_M * (
                    1.5 if 1.5 * elapsed_s < now_s - track.seen_s < 1 and not track.low else 1
                )
                pieces[track] += _nearest(
                    track, [b for b in free if not _rests_as_one_of(things, b)], reach_m
                )
            lying = [piece for piece in pieces[track] if piece.down and _still_lies(track, piece)]
            body = _one_body(lying or pieces[track], free)  # however lively whoever walks away from them is
            free = [blob for blob in dict.fromkeys(free + pieces[track]) if blob not in body]
            self._update(track, view, body, now_s)
        for track in things:
            body = _one_body(_nearest(track, free, 2 * TOUCH_M), free)
            free = [blob for blob in free if blob not in body]
            self._update(track, view, body, now_s)
            if not body:
                self.tracks.remove(track)
            elif track.blob.moving_m2 > _OWN_MOTION_M2:
                track.own_motion_s += min(elapsed_s, _OWN_MOTION_S / 1.5)  # so never in one look
                self._consider(track, view)
        for blob in sorted(free, key=lambda blob: -blob.area_m2):
            if blob.area_m2 > LEAST_M2 and len(self.tracks) < len(people) + MAX_THINGS:
                parent = next((t for t in was if _gap(was[t], blob) < TOUCH_M), None)
                self.tracks.append(Track(blob, now_s, now_s, blob.cells, parent, born_s=now_s))

    def notice(self, blob: Blob, now_s: float) -> None:
        """Starts a track on a body that the networks have found, unless it is a tracked person's."""
        if not any(
            _gap(track.blob, blob) < TOUCH_M / 2 and _continues(track.blob, blob) for track in self.people
        ):
            self.tracks = [t for t in self.tracks if t.person or not np.isin(t.cells, blob.cells).any()]
            self.tracks.append(Track(blob, now_s, now_s, blob.cells, born_s=now_s))

    def find(self, blob: Blob, view: View, now_s: float) -> None:
        """Starts a person's track on a body that lies still on the floor."""
        self.notice(blob, now_s)
        if (track := self.tracks[-1]).blob is blob:
            track.low = True
            self.vouch(track, view, now_s)

    def vouch(self, track: Track, view: View, now_s: float) -> None:
        """The pose network has seen a body in this track."""
        track.vouched_s, track.whole = now_s, True
        if not track.person:
            self._admit(track, view)

    def retire(self, now_s: float) -> tuple[list[int], list[Array]]:
        """Ends the tracks that are over. Returns who has gone, and the cells that are furniture."""
        over = [track for track in self.tracks if _is_over(track, now_s) or self._is_double(track, now_s)]
        self.tracks = [track for track in self.tracks if track not in over]
        for track in over:
            track.parent = None  # or a line of ended tracks could grow for ever
        departures = [t.person.person for t in over if t.person]
        return departures, [track.cells for track in over if now_s - track.moved_s > THING_RESTS_S]

    def _update(self, track: Track, view: View, body: list[Blob], now_s: float) -> None:
        track.cells = np.concatenate([piece.cells for piece in body]) if body else np.empty(0, np.intp)
        blob = body[0] if len(body) == 1 else view.blob(track.cells)
        if blob.moving_m2 > MOVING_M2:
            track.moved_s = now_s
        if blob.area_m2 > (LEAST_M2 / 2 if track.low else LEAST_M2):
            track.blob, track.seen_s = blob, now_s
            track.whole = track.whole or blob.body_sized
            if before := track.person:
                seen = track.person = _measured(before.person, view, blob)
                track.low = _is_low(before, seen, blob, track.low)
                if not any(_gap(other.blob, blob) < REACH_M for other in self.people if other is not track):
                    lay = track.lay if _still_lies(track, blob) else None
                    track.lay = blob if seen.posture == "lying" else lay
        elif track.person:
            sank = track.person.sank or (now_s - track.seen_s < LOST_S and _has_sunk(track, view))
            track.person, track.low = replace(track.person, visible=False, sank=sank), track.low or sank
            if any(_in_front(other, track, view) for other in self.people):
                track.seen_s = now_s

    def _consider(self, track: Track, view: View) -> None:
        blob, parent = track.blob, track.parent
        if blob.sheet or (blob.top_m < 0.6 and blob.area_m2 < 0.25):  # a door; a cat or a vacuum cleaner
            return
        if blob.body_sized:
            needed_s = _COASTING_S if parent and blob.top_m < STANDING_M else _OWN_MOTION_S
        elif blob.area_m2 < SLIVER_M2 and blob.top_m < STANDING_M and not parent and not blob.down:
            needed_s = _LIMB_S  # of someone who has been in a bed or on a sofa from the start
        else:
            return
        if track.own_motion_s < needed_s:
            return
        if parent and parent.person and parent in self.tracks and _stayed_behind(parent, track):
            track.person, parent.person = _measured(parent.person.person, view, blob), None
        else:
            self._admit(track, view)
        track.parent = None

    def _admit(self, track: Track, view: View) -> None:
        if len(self.people) < MAX_PEOPLE:
            self._numbers += 1
            track.person = _measured(self._numbers, view, track.blob)

    def _is_double(self, track: Track, now_s: float) -> bool:
        """Whether this new track is only a piece of someone older, parted from them for a moment."""
        return now_s - track.born_s < LOST_S and any(
            other.born_s < track.born_s
            and len(other.cells)
            and not (other.lay and track.blob.top_m > STANDING_M)  # a carer, bending over them
            and _gap(other.blob, track.blob) < TOUCH_M / 2
            and np.linalg.norm((other.blob.middle - track.blob.middle)[::2]) < 1.5 * TOUCH_M
            for other in self.people
        )


def _is_low(before: Person, seen: Person, blob: Blob, was_low: bool) -> bool:
    low = seen.top_in_view and (blob.down or (blob.top_m < 1.1 and not seen.cut_by_edge))
    if blob.area_m2 > 2 * LEAST_M2 or seen.occluded:
        return low
    # So little may be a leaver's trailing foot, unless the body was already on its way down.
    return was_low or (low and before.top_in_view and before.top_height_m < STANDING_M)


def _still_lies(track: Track, blob: Blob) -> bool:
    """Whether the blob fills the place where this person lay on the floor, whoever else is in it."""
    lay = track.lay
    return bool(lay and lay.down and (distances(lay.samples, blob.points) < TOUCH_M / 3).mean() > 0.6)


def _has_sunk(track: Track, view: View) -> bool:
    """Whether a body that has just vanished went down behind something: its upper part was the last to go."""
    assert track.person
    bottom, top = track.blob.span_m
    if not (
        track.whole and track.person.top_in_view and TOUCH_M < bottom < _SEATED_HEAD_M and top < STANDING_M
    ):
        return False
    return not track.person.cut_by_edge and view.is_open_under(track.blob, track.cells)


def _is_over(track: Track, now_s: float) -> bool:
    blob, rested_s = track.blob, now_s - max(track.moved_s, track.vouched_s)
    if not track.person:
        return rested_s > THING_RESTS_S
    if blob.down and not track.whole:  # no limb after all, but a cat that has jumped down
        return True
    if not track.person.visible:
        return now_s - track.seen_s > (LOST_LOW_S if track.low else LOST_S)
    return blob.top_m > STANDING_M + 0.2 and rested_s > (THING_RESTS_S if blob.sheet else STANDS_STILL_S)


def _stayed_behind(parent: Track, child: Track) -> bool:
    """Whether a person's track kept to the furniture when the two parted. Never so if it is down."""
    return max(parent.moved_s - 0.5, parent.vouched_s) < child.born_s and not parent.blob.down


def _continues(before: Blob, now: Blob) -> bool:
    """Whether a good part of either lies where the other does."""
    if np.abs(before.middle - now.middle).max() > 2.5:
        return False
    shares = [(distances(a.samples, b.samples) < TOUCH_M).mean() for a, b in ((before, now), (now, before))]
    return bool(max(shares) > 0.5)


def _divided(view: View, blob: Blob, owners: list[Track]) -> list[tuple[Track, Blob]]:
    """People who touch make one blob. Each of its points goes to whoever was nearest to it."""
    if len(owners) < 2:
        return [(owner, blob) for owner in owners]
    away = [_remoteness(blob.points, owner) for owner in owners]
    shares = [blob.cells[np.argmin(away, axis=0) == index] for index in range(len(owners))]
    return [(owner, view.blob(cells)) for owner, cells in zip(owners, shares, strict=True) if len(cells)]


def _remoteness(points: Array, track: Track) -> Array:
    away = distances(points, track.blob.samples)
    away += 0.3 * np.linalg.norm((points - track.blob.middle)[:, ::2], axis=1)  # keeps each body compact
    if track.lay:  # what a carer hides and uncovers again is still the resident's
        away[distances(points, track.lay.samples) < TOUCH_M / 2] = 0
    return away


def _one_body(pieces: list[Blob], free: list[Blob]) -> list[Blob]:
    """The liveliest of a track's pieces, with its others that are near, and any scraps of `free` that are."""
    if not pieces:
        return []
    main = max(pieces, key=lambda piece: piece.area_m2 + 2 * piece.moving_m2)
    scraps = [blob for blob in free if blob.area_m2 < LEAST_M2]
    body, rest = [main], [blob for blob in dict.fromkeys(pieces + scraps) if blob is not main]
    for piece in body:  # grows as it goes
        # Holes and the image's edge cut a body on the floor into pieces that lie well apart.
        near = [b for b in rest if _gap(piece, b) < TOUCH_M * (2 if main.down and b.down else 1)]
        body += near
        rest = [blob for blob in rest if blob not in near]
    return body


def _nearest(track: Track, blobs: list[Blob], within_m: float) -> list[Blob]:
    near = [blob for blob in blobs if np.linalg.norm((blob.middle - track.blob.middle)[::2]) < within_m]
    return [blob for blob in near if blob.area_m2 > LEAST_M2 or _gap(track.blob, blob) < TOUCH_M]


def _rests_as_one_of(things: list[Track], blob: Blob) -> bool:
    return blob.moving_m2 < MOVING_M2 and any(_continues(thing.blob, blob) for thing in things)


def _in_front(other: Track, track: Track, view: View) -> bool:
    return other is not track and view.mask(other.cells).flat[track.blob.cells].mean() > 0.3


def _gap(a: Blob, b: Blob) -> float:
    return float(distances(a.samples, b.samples).min())


def _measured(number: int, view: View, blob: Blob) -> Person:
    x, median, z = blob.middle.tolist()
    top_in_view = view.shows_top_of(blob)
    return Person(
        person=number,
        position=(x, z),
        median_height_m=median,
        top_height_m=blob.top_m,
        quartile_height_m=blob.quartile_m,
        bottom_height_m=blob.span_m[0],
        length_m=blob.length_m,
        area_m2=blob.area_m2,
        posture=blob.posture if view.floor.found and (top_in_view or blob.top_m > STANDING_M) else "unknown",
        visible=True,
        cut_by_edge=view.cuts(blob),
        top_in_view=top_in_view,
        occluded=view.hides_foot_of(blob),
    )
