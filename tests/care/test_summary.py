import csv
import io
import json
import time
from dataclasses import replace
from datetime import datetime
from datetime import time as of_day
from string import Template

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roomscribe.bundle import Bundle
from roomscribe.care.diary import Account, Diary, Tally
from roomscribe.care.summary import Shifts, shifts
from roomscribe.care.wording import WORDS, Wording
from roomscribe.errors import InputError
from roomscribe.events import Alert, Description, PersonState, RoomState
from roomscribe.web.download import summaries_csv

BARE = Bundle("bare", {})
STARTS = [of_day(6), of_day(14), of_day(22)]
FALL = Alert(incident="a", kind="fall", status="open", at_s=0, sentence="")


class Night:
    """From the unit's first start, at 22:00."""

    def __init__(self, minute=0):
        self.now_s, self.start_s = 0.0, datetime(2027, 3, 10, 22, minute).timestamp()
        self.diary = Diary([], 0.0, self.start_s)

    def spend(self, minutes, state, incidents=(), describing=True):
        """`state` is a room's, a posture, or offline."""
        if state == "offline":
            self.now_s += 60 * minutes
            stored = [Tally.model_validate_json(tally.model_dump_json()) for tally in self.diary.tallies]
            self.diary = Diary(stored, self.now_s, self.start_s + self.now_s)
            return
        people = [PersonState(person=1, posture=state)] if state in ("standing", "lying") else []
        room = RoomState(
            room="watching" if people else state, people=people, incidents=incidents, describing=describing
        )
        for _ in range(15 * minutes):
            self.now_s += 4
            self.diary.pass_time(self.now_s, room)

    def see(self, motion, **more):
        fields = {"sentence": "", "confidence": 1, "start_s": 0, "end_s": 2, "model": ""}
        self.diary.add(Description(motion=motion, **fields).model_copy(update=more))

    def summaries(self, language="en", keep_s=72 * 3600, starts=STARTS):
        return Shifts(self.diary, starts, keep_s).summaries(
            self.start_s + self.now_s, Wording.of(BARE, language)
        )


def test_a_night_in_plain_sentences():
    night = Night()
    night.spend(20, "private")
    night.spend(160, "lying")
    night.see("stand_up")
    night.see("walk", routine="stand_up_and_walk")
    night.see("fall")
    night.spend(7, "standing")
    night.see("drink")
    night.see("drink")
    night.spend(65, "offline")
    night.spend(225, "empty")
    night.diary.add(FALL)
    night.spend(2, "lying", [FALL])
    night.diary.add(FALL.model_copy(update={"repeat": 1}))
    night.diary.add(FALL.model_copy(update={"status": "acknowledged"}))
    night.spend(9, "blind", [FALL])
    night.diary.add(FALL.model_copy(update={"status": "closed"}))

    morning, whole = night.summaries()
    assert whole.sentences == [
        "At 05:57 a fall was alerted. Staff acknowledged it at 05:59. It has not been closed.",
        "At 01:00 a person fell and got up again.",
        "For 1 h 26 min the unit could not see the room (no picture: 1 min, privacy mode: 20 min, "
        "not running: 1 h 5 min); what happened then is not known.",
        "Someone was in view for 2 h 49 min.",
        "Someone was on their feet for 7 min.",
        "Someone stood up once.",
        "2 drinking motions were seen; they do not show how much was drunk.",
        "Seen once: standing up and walking off.",
    ]
    assert morning.sentences == [
        "An alert from before this shift went on into it. It was closed at 06:08.",
        "The unit could not see the room at all (no picture: 8 min), so nothing is known about this time.",
    ]
    assert "Einmal ist jemand aufgestanden." in night.summaries("de")[1].sentences


STATES = ["standing", "lying", "empty", "blind", "private", "offline"]


@given(
    st.lists(st.tuples(st.integers(1, 90), st.sampled_from(STATES), st.booleans()), min_size=1, max_size=9)
)
def test_every_second_and_every_drink_is_counted_once(spells):
    night = Night()
    for minutes, state, drinks in spells:
        night.spend(minutes, state)
        if drinks:
            night.see("drink")
    night.spend(1, "empty")

    def told(*fields):
        return sum(getattr(summary, field) for summary in night.summaries() for field in fields)

    def spent(*states):
        return pytest.approx(60 * sum(minutes for minutes, state, _ in spells if state in states), abs=1)

    assert (told("on_feet_s"), told("in_view_s")) == (spent("standing"), spent("standing", "lying"))
    assert [told(f"{state}_s") for state in STATES[3:]] == [spent(state) for state in STATES[3:]]
    assert told("drinks") == sum(drinks for *_, drinks in spells)


def test_what_could_not_be_counted_is_not_told_as_none():
    night = Night()
    night.spend(10, "lying", describing=False)
    night.now_s += 600  # the frame loop hangs
    night.spend(1, "lying", describing=False)
    told = " ".join(night.summaries()[0].sentences)
    assert (
        "For 10 min the unit could not see the room (no picture)" in told
        and "not described" in told
        and "drinking" not in told
    )


def test_a_camera_without_a_floor_is_not_told_as_a_night_without_falls():
    night = Night()
    night.diary.pass_time(4, RoomState(room="empty", floor_found=False))
    night.now_s = 4
    assert "For 4 s no floor was in view" in " ".join(night.summaries()[0].sentences)


def test_something_on_the_floor_is_told_and_is_not_someone_in_view():
    night = Night()
    night.diary.pass_time(4, RoomState(room="watching", floor_clear=False))
    night.now_s = 4
    (summary,) = night.summaries()
    assert (summary.in_view_s, summary.empty_s, summary.floor_unclear_s) == (0, 4, 4)
    assert "For 4 s something the size of a person lay on the floor" in " ".join(summary.sentences)


def test_a_clock_that_is_put_right_keeps_the_fall_in_the_shift():
    night = Night()
    night.diary = Diary([], 0.0, 0.0)  # a boot in 1970
    night.spend(10, "lying")
    night.diary.add(FALL)
    night.diary.follow_jump(night.start_s)
    assert night.summaries()[0].sentences[0].startswith("At 22:10 a fall")


def test_expired_time_is_left_out_and_not_called_offline():
    night = Night()
    night.see("drink")
    night.spend(102, "empty")
    night.diary.forget(night.now_s - 3600)
    (summary,) = night.summaries(keep_s=3600)
    assert (summary.empty_s, summary.offline_s, summary.drinks) == (57 * 60, 0, 0)
    assert "The records begin at 22:45; nothing is known about the shift before that." in summary.sentences


def test_a_new_unit_says_when_its_records_begin_and_an_old_one_that_it_was_off():
    night = Night(minute=42)
    night.spend(10, "empty")
    (summary,) = night.summaries()
    assert (f"{summary.start:%H:%M}", summary.offline_s) == ("22:42", 0)
    assert summary.sentences == [
        "No alert was raised.",
        "The records begin at 22:42; nothing is known about the shift before that.",
        "Nobody was seen.",
    ]

    night.spend(4 * 24 * 60, "offline")  # all that it knew has expired
    night.diary.forget(night.now_s - 72 * 3600)
    night.spend(1, "empty")
    assert night.summaries()[0].sentences[1] == (
        "For 52 min the unit could not see the room (not running); what happened then is not known."
    )


def test_an_open_incident_is_told_from_the_first_minute_of_a_shift_that_begins_within_a_tally():
    night = Night()
    night.diary.add(FALL)
    night.spend(8, "lying", [FALL])
    present, _ = night.summaries(starts=[of_day(22), of_day(22, 7)])
    assert present.sentences[0] == "An alert from before this shift went on into it. It has not been closed."


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(1, 50), st.sampled_from([*STATES[:-1], "jump"])), max_size=9))
def test_what_is_kept_between_calls_is_what_a_fresh_reading_gives(spells):
    night, starts, keep_s = Night(minute=3), [of_day(22), of_day(22, 32), of_day(23), of_day(1)], 5400
    kept, wording = Shifts(night.diary, starts, keep_s), Wording.of(BARE)
    for minutes, state in spells:
        if state == "jump":
            night.start_s += 60 * (minutes - 25)
            night.diary.follow_jump(60 * (minutes - 25))
        else:
            night.spend(minutes, state)
        night.see("drink")
        night.diary.forget(night.now_s - keep_s)
        wall_s = night.start_s + night.now_s
        stored = [Tally.model_validate_json(tally.model_dump_json()) for tally in night.diary.tallies]
        fresh = Shifts(Diary(stored, night.now_s, wall_s), starts, keep_s)
        assert kept.summaries(wall_s, wording) == fresh.summaries(wall_s, wording)


def test_a_review_reads_one_tally_however_long_the_history(monkeypatch):
    night, wording, read = Night(), Wording.of(BARE), []
    night.spend(17 * 60, "lying")
    kept = Shifts(night.diary, STARTS, 72 * 3600)
    kept.summaries(night.start_s + night.now_s, wording)
    night.spend(11, "lying")
    monkeypatch.setattr(Account, "add", lambda _, tally: read.append(tally))
    assert len(kept.summaries(night.start_s + night.now_s, wording)) == 3
    assert read == [night.diary.tallies[-1]]


def test_the_night_on_which_summer_time_begins_has_seven_hours(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        now_s = datetime(2027, 3, 28, 7).timestamp()
        found = shifts(STARTS, now_s - 10 * 3600, now_s)
    time.tzset()
    assert [(end - start) / 3600 for start, end in found] == [8, 7, 8]


@pytest.mark.parametrize(
    ("unit", "cell"),
    [("=1*2", "'=1*2"), ("a; @b", "a;' @b"), ("room-12", "room-12"), ('Süd, "12"', 'Süd, "12"')],
)
def test_text_stays_text_in_the_spreadsheet(unit, cell):
    night = Night()
    night.spend(3, "standing")
    (row,) = csv.DictReader(io.StringIO(summaries_csv(unit, night.summaries()).decode("utf-8-sig")))
    assert (row["unit"], row["start"], row["on_feet_s"]) == (cell, "2027-03-10 22:00", "180")


def test_every_language_has_every_key_with_the_same_values():
    def values(path):
        return {
            key: sorted(Template.pattern.findall(text)) for key, text in json.loads(path.read_bytes()).items()
        }

    assert all(values(path) == values(WORDS / "en.json") for path in WORDS.iterdir())


def test_a_bundle_overrides_the_wording_key_by_key():
    def wording(own, language="de"):
        return Wording.of(replace(BARE, members={f"wording/{language}.json": own.encode()}), language)

    own = wording('{"fall": "Sturz", "summary.drinks": "$count x"}')
    assert [own.say("fall"), own.say("summary.drinks", count=1)] == ["Sturz", "1 x"]
    assert own.say("on_floor") == "eine Person ist am Boden"
    assert Wording.of(BARE, "de-at") == Wording.of(BARE, "de")
    assert wording('{"fall": "chute"}', "fr").say("on_floor") == "a person is on the floor"
    for wrong in ("[", '{"fall": ""}', '{"fall": "$name fell"}'):
        with pytest.raises(InputError, match=r"wording/de\.json"):
            wording(wrong)
    with pytest.raises(InputError, match="worded in de, en"):
        Wording.of(BARE, "xx")
