"""Judges a body's outline in depth. Heights are in metres, of the surface that the camera sees."""

from __future__ import annotations

from roomscribe.care.sightings import Level, Sighting
from roomscribe.scene import Person

LYING_M = 0.3  # the thickness of a body
SEAT_M = 0.36  # most of a body on the floor is below this, and most of one on the lowest bed is above
CLEAR_M = 0.23  # a seat on the floor puts a quarter of the body below this; a squat, only the feet
FLAT_TOP_M = 0.75  # raised knees, or a head propped on an elbow
FLOOR_SITTER_M = 1.0  # the top of a tall adult who sits on the floor; on a chair, a short one is higher
KNEELER_M, TALL_KNEELER_M = 1.25, 1.4  # the top of someone who kneels upright
STRETCHED_M = 0.75  # along the floor; longer than any squat
SCRAP_M2, SCRAP_M = 0.15, 0.5  # smaller and shorter than this may be a leaver's foot, or a bag


def sight(seen: Person, floor_found: bool) -> Sighting:
    # Where the lower body is hidden the median is too high, and the top alone must do.
    upper_m = min((seen.median_height_m + seen.top_height_m) / 2, 0.8 * seen.top_height_m)
    level = _level(seen) if floor_found else Level.UNSURE
    screened = seen.occluded and level is Level.LOW
    may_kneel = seen.top_height_m < TALL_KNEELER_M and seen.posture != "lying" and not seen.seat_under
    return Sighting(seen.person, level, upper_m - LYING_M, seen.position, seen.visible, screened, may_kneel)


def _level(seen: Person) -> Level:
    median, top = seen.median_height_m, seen.top_height_m
    if not seen.visible:
        if seen.sank:
            return Level.DOWN if top < FLOOR_SITTER_M else Level.VANISHED
        return Level.UNSURE
    if seen.quartile_height_m > SEAT_M and top > (KNEELER_M if seen.occluded else FLOOR_SITTER_M):
        return Level.UP
    scrap = seen.area_m2 < SCRAP_M2 and seen.length_m < SCRAP_M and not seen.occluded
    if scrap or not seen.top_in_view:
        return Level.UNSURE
    lies = median < SEAT_M and top < (FLAT_TOP_M if seen.length_m > STRETCHED_M else 2 * LYING_M)
    sits = seen.quartile_height_m < CLEAR_M and median < 1.5 * LYING_M and top < FLOOR_SITTER_M
    if lies or sits:
        return Level.DOWN
    raised = seen.bottom_height_m > CLEAR_M
    if raised and seen.posture == "lying" and seen.length_m > STRETCHED_M:  # on a bed or a sofa
        return Level.UP
    low = top < FLOOR_SITTER_M if seen.occluded else top < 2 * LYING_M and not raised
    return Level.LOW if low else Level.BETWEEN
