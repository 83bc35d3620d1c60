"""Stories of units, told in messages and with the time in hand."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomscribe.fleet.link import Message
from roomscribe.fleet.roster import Now, Roster
from roomscribe.fleet.terminal import plain
from roomscribe.fleet.view import lines
from roomscribe.fleet.watch import Ticker
from roomscribe.messages.heartbeat import Heart, board_identity
from roomscribe.messages.state import Part
from roomscribe.messages.update_status import UpdateStatus
from tests.delivery.parts import alert, event
from tests.fleet.parts import incident, state

EPOCH_S = 1_800_000_000


def at(seconds):
    return Now(seconds, EPOCH_S + seconds)


def tell(roster, seconds, unit="room-12", stored=False, availability="online", made_s=None, **changes):
    payload = state(EPOCH_S + (seconds if made_s is None else made_s), **changes)
    roster.take(Message(unit, "state", payload.encode(), stored), at(seconds))
    roster.take(Message(unit, "availability", availability.encode(), stored), at(seconds))
    return roster


def flags(roster, seconds):
    (unit,) = roster.units
    return list(unit.flags(at(seconds)))


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, []),
        ({"room": "private"}, []),
        ({"room": "blind"}, ["sensor"]),
        ({"room": "private", "sensor": Part.of("no consent")}, ["sensor"]),
        ({"floor_found": False}, ["no_floor"]),
        ({"floor_clear": False}, ["on_floor"]),
        (
            {"storage": Part.of("full"), "dropped_events": 3, "backlog": 100},
            ["storage", "dropped", "backlog"],
        ),
        ({"update": UpdateStatus(ok=False, note="expired")}, ["update"]),
        ({"replay": True}, ["rehearsal"]),
        ({"made_s": -3600}, ["clock"]),
        ({"availability": "offline", "incidents": [incident()]}, ["incident", "offline"]),
        ({"availability": ""}, ["offline"]),
        ({"availability": "?"}, ["unknown"]),
    ],
)
def test_what_needs_attention(changes, expected):
    assert flags(tell(Roster(), 0, **changes), 1) == expected


def test_a_unit_is_silent_after_three_missed_heartbeats_and_until_the_next():
    roster = tell(Roster(), 0)
    assert (flags(roster, 89), flags(roster, 91)) == ([], ["silent"])
    assert flags(tell(roster, 95), 96) == []


def test_an_online_that_a_restarted_broker_kept_is_not_believed():
    assert flags(tell(Roster(), 0, stored=True, made_s=-600), 0) == ["silent"]


def test_our_own_reconnection_does_not_revive_a_dead_unit_whose_clock_was_ahead():
    roster = tell(Roster(), 0, made_s=9000)
    assert flags(tell(roster, 100, stored=True, made_s=9000), 100) == ["silent"]


@pytest.mark.parametrize(
    ("story", "cloned"),
    [
        ([(0, "b1", "r1"), (4, "b2", "r2")], True),
        ([(0, "b1", "r1"), (4, "b1", "r2"), (8, "b1", "r1")], True),  # even the hardware looks alike
        ([(0, "b1", "r1"), (4, "b1", "r2"), (8, "b1", "r2"), (9, "b1", "r3")], False),  # restarts
        ([(0, "b1", "r1"), (600, "b2", "r2")], False),  # the board was replaced
        ([(0, "b1", "r1"), (4, "b2", "r2"), (400, "b2", "r2")], False),  # the clone was switched off
    ],
)
def test_a_clone_is_told_from_a_restart_and_a_new_board(story, cloned):
    roster = Roster()
    for seconds, board, run in story:
        tell(roster, seconds, board=board, run=run)
    assert flags(roster, story[-1][0]) == ["cloned"] * cloned


def test_a_named_unit_that_never_spoke_is_listed_and_an_erased_one_goes():
    roster = Roster(["room-3", "east-*"])
    for name in ("east-10", "east-2", "east-7", "west-1"):
        tell(roster, 0, name)
    for name in ("state", "availability"):
        roster.take(Message("east-7", name, b"", False), at(0))
    assert [(unit.name, unit.status(at(0))) for unit in roster.units] == [
        ("east-2", "empty"),
        ("east-10", "empty"),
        ("room-3", "missing"),
    ]


def test_a_later_release_is_read_and_garbage_hides_no_incident():
    roster, later = tell(Roster(), 0), json.loads(state(EPOCH_S, incidents=[incident()]))
    later |= {"room": "dozing", "new": 1}
    roster.take(Message("room-12", "state", json.dumps(later).encode(), False), at(0))
    assert roster.units[0].status(at(0)) == "dozing"
    roster.take(Message("room-12", "state", b"\xff{", False), at(0))
    assert flags(roster, 0) == ["incident", "unknown"]


@given(st.text('a "\\\0\x1b\x07\r\n\x7f\x9b\u202e\u2028ü', min_size=1))
def test_what_a_unit_sends_stays_text(text):
    roster = tell(Roster(), 0, text, model=text, sensor=Part.of(text), incidents=[incident(text)])
    sent = alert().model_dump()
    sent["data"] |= {"sentence": text, "incident": text, "status": text}
    message = Message(text, "alerts", json.dumps(sent, indent=1).encode(), False)
    for as_json in (False, True):
        printed = [*lines(roster.units, at(0), as_json), Ticker(roster, as_json).event(message)]
        assert all(line.isprintable() for line in printed)


def test_ordinary_text_is_left_alone():
    assert plain("Zimmer 12 Süd: eine Person grüßt") == "Zimmer 12 Süd: eine Person grüßt"


def test_the_ticker_prints_an_event_once_and_marks_a_late_one():
    ticker, sent = Ticker(Roster()), event().model_dump() | {"late": True}
    message = Message("room-13", "descriptions", json.dumps(sent).encode(), False)
    assert "  room-13  (late, from " in ticker.event(message)  # not the room-12 that it claims to be
    assert ticker.event(message) is None


def test_the_ticker_says_once_that_a_room_is_not_seen_and_when_it_is_again():
    ticker = Ticker(roster := tell(Roster(), 0))
    assert not list(ticker.notices(at(0)))
    assert [*ticker.notices(at(100)), *ticker.notices(at(101))] == ["room-12  NOT SEEN: silent"]
    tell(roster, 102)
    assert list(ticker.notices(at(102))) == ["room-12  is seen again"]
    tell(roster, 103, floor_found=False)
    assert list(ticker.notices(at(103))) == ["room-12  NOT SEEN: it finds no floor, so it sees no fall"]


def test_the_heartbeat_changes_every_30_s_and_with_the_backlog():
    heart = Heart()
    first = heart.beat(0, 0)
    assert heart.beat(1, 1) is heart.beat(29, 0) is first
    assert heart.beat(31, 0) is not first
    assert heart.beat(33, 7).backlog == 7


def test_copies_of_one_image_on_two_boards_differ(tmp_path):
    for board in "ab":
        for name, text in (("etc/machine-id", "same"), ("sys/class/net/eth0/device/net/eth0/address", board)):
            (tmp_path / board / name).parent.mkdir(parents=True)
            (tmp_path / board / name).write_text(text)
    assert board_identity(tmp_path / "a") == board_identity(tmp_path / "a") != board_identity(tmp_path / "b")
