import contextlib
import json
import time

import pytest

from roomscribe.delivery import outbox as module
from roomscribe.delivery.outbox import Outbox
from roomscribe.storage.schema import Note
from tests.delivery.parts import ALERT, TYPE, FlakyStore, alert, event
from tests.mosquitto import until


@pytest.fixture
def store(tmp_path):
    return FlakyStore(tmp_path)


def fill(outbox, numbers):
    for number in numbers:
        outbox.put(event(number))


def drain(outbox, count):
    """The numbers of the next events, which it acknowledges."""
    numbers = []
    while len(numbers) < count:
        for parcel in until(lambda: outbox.due(50, ())):
            numbers.append(json.loads(parcel.body)["data"]["start_s"])
            outbox.acknowledge(parcel)
    return numbers


def test_an_event_is_on_disk_before_it_is_offered_or_counted(store):
    store.answers.clear()
    with Outbox(store) as outbox:
        outbox.put(event())
        assert (outbox.due(9, ()), outbox.status.stored, outbox.status.held) == ([], {TYPE: 0, ALERT: 0}, 1)
        store.answers.set()
        until(lambda: outbox.due(9, ()))
        assert (outbox.status.stored, outbox.status.held) == ({TYPE: 1, ALERT: 0}, 0)


def test_a_long_backlog_leaves_once_and_in_order(store, tmp_path):
    with Outbox(store) as outbox:
        fill(outbox, range(2500))
        assert drain(outbox, 2500) == list(range(2500))
    with Outbox(FlakyStore(tmp_path)) as outbox:
        assert outbox.is_empty


def test_only_a_lone_description_waits_to_be_written_off(store):
    with Outbox(store) as outbox:
        for events, left_on_disk in (([event()], 1), ([alert()], 0), ([event(), event()], 0)):
            outbox.put(*events)
            until(lambda events=events: len(outbox.due(9, ())) == len(events))
            for parcel in outbox.due(9, ()):
                outbox.acknowledge(parcel)
            assert outbox.is_empty
            until(lambda left=left_on_disk: store.counts.total() == left)


def test_an_alert_overtakes_the_backlog(store):
    with Outbox(store) as outbox:
        fill(outbox, range(1500))
        until(lambda: outbox.status.stored[TYPE] == 1500)
        outbox.put(alert())
        until(lambda: [parcel.type for parcel in outbox.due(2, ())] == [ALERT, TYPE])


def test_an_overfull_outbox_drops_the_oldest_and_remembers_how_many(tmp_path):
    with Outbox(FlakyStore(tmp_path, max_events=3)) as outbox:
        fill(outbox, range(3))
        until(lambda: len(outbox.due(9, ())) == 3)
        fill(outbox, range(3, 10))
        until(lambda: outbox.status.dropped == 7)
        assert drain(outbox, 3) == [7, 8, 9]
    with Outbox(FlakyStore(tmp_path)) as outbox:
        assert outbox.status.dropped == 7


def test_a_full_disk_holds_the_newest_in_bounded_memory_until_there_is_room(store, monkeypatch):
    monkeypatch.setattr(module, "MAX_HELD_EVENTS", 10)
    store.full = True
    with Outbox(store) as outbox:
        fill(outbox, range(25))
        until(lambda: "disk is full" in outbox.status.fault)
        assert (outbox.status.stored, outbox.status.held, outbox.status.dropped) == (
            {TYPE: 0, ALERT: 0},
            10,
            15,
        )
        store.full = False
        until(lambda: outbox.status.stored == {TYPE: 10, ALERT: 0} and not outbox.status.fault)
        assert (outbox.status.held, outbox.status.dropped) == (0, 15)
        assert drain(outbox, 10)[-5:] == [20, 21, 22, 23, 24]


def test_a_full_disk_stops_neither_the_backlog_nor_new_events(store, tmp_path):
    with Outbox(store) as outbox:
        fill(outbox, range(1500))
        until(lambda: outbox.status.stored == {TYPE: 1500, ALERT: 0})
        store.full = True
        fill(outbox, range(1500, 1510))
        assert sorted(drain(outbox, 1510)) == list(range(1510))
        until(lambda: outbox.is_empty)
        store.full = False
        until(lambda: not outbox.status.fault)
        assert outbox.due(9, ()) == []
    outbox = Outbox(FlakyStore(tmp_path))
    assert len(list(outbox.history(9999))) == 1510
    with outbox:
        assert outbox.is_empty


def test_a_disk_that_hangs_blocks_nobody_and_is_reported(store, monkeypatch):
    monkeypatch.setattr(module, "STALLED_AFTER_S", 0.2)
    store.answers.clear()
    with Outbox(store) as outbox:
        fill(outbox, range(3))
        until(lambda: outbox.status.fault == "the disk does not answer")
        assert drain(outbox, 3) == [0, 1, 2]
        store.answers.set()
        until(lambda: not outbox.status.fault and outbox.is_empty)
        assert outbox.due(9, ()) == []


@pytest.mark.parametrize("jump_s", [0, -1.7e9, 1e9])
def test_lateness_ignores_the_wall_clock_and_counts_a_restart(store, tmp_path, monkeypatch, jump_s):
    wall = time.time
    with Outbox(store) as outbox:
        outbox.put(event())
        monkeypatch.setattr(time, "time", lambda: wall() + jump_s)
        assert not outbox.is_late(until(lambda: outbox.due(1, ()))[0])
    with Outbox(FlakyStore(tmp_path)) as outbox:
        outbox.put(event())
        until(lambda: len(outbox.due(2, ())) == 2)
        old, new = outbox.due(2, ())
        assert (outbox.is_late(old), outbox.is_late(new)) == (True, False)
        monkeypatch.setattr(module, "LATE_AFTER_S", 0.05)
        until(lambda: outbox.is_late(new))


def test_a_boot_in_1970_keeps_the_history(store, tmp_path, monkeypatch):
    with Outbox(store) as outbox:
        outbox.put(first := event())
    monkeypatch.setattr(time, "time", lambda: 5.0)
    with Outbox(FlakyStore(tmp_path)) as outbox:
        outbox.put(second := event())
    outbox = Outbox(FlakyStore(tmp_path))
    assert [each for _, each in outbox.history(9)] == [first, second]
    with outbox:
        assert outbox.status.stored == {TYPE: 2, ALERT: 0}


def test_alerts_go_first_and_are_never_dropped_from_a_failing_disk_or_a_full_outbox(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "MAX_HELD_EVENTS", 4)
    store, alerts = FlakyStore(tmp_path, max_events=2), [alert() for _ in range(6)]
    store.full = True
    with Outbox(store) as outbox:
        outbox.put(event(), alerts[0], notes=[Note("care", "", "first", None)])
        until(lambda: [parcel.type for parcel in outbox.due(9, ())] == [ALERT, TYPE])
        outbox.put(*alerts[1:], event(), notes=[Note("care", "", "last", None)])
        store.full = False
    with contextlib.closing(FlakyStore(tmp_path)) as store:
        assert [json.loads(parcel.body)["id"] for parcel in store.waiting(1, 0, 9)] == [a.id for a in alerts]
        assert (store.dropped, store.notes("care")) == (2, ["last"])
