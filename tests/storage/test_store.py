import contextlib
import os
import sqlite3

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomscribe.errors import InputError
from roomscribe.storage import store as module
from roomscribe.storage.database import FILE_NAME
from roomscribe.storage.schema import Note, pack
from roomscribe.storage.store import HISTORY_S
from tests.storage.parts import history, opened, parcel


@given(st.lists(st.tuples(st.lists(st.integers(0, 1), max_size=6), st.sets(st.integers(1, 30))), max_size=8))
def test_the_outbox_agrees_with_a_plain_list_through_restarts(tmp_path_factory, steps):
    folder, expected, dropped, seq = tmp_path_factory.mktemp("state"), [], 0, 0
    for priorities, delivered in steps:
        new = [parcel(seq := seq + 1, priority) for priority in priorities]
        expected = sorted(
            (p for p in expected + new if p.seq not in delivered), key=lambda p: (p.priority, p.seq)
        )
        excess = sum(not p.priority for p in expected[:-5])
        dropped, expected = dropped + excess, expected[excess:]
        with opened(folder, max_events=5) as store:
            store.commit(new, delivered, 0)
            assert store.waiting(0, 0, 99) + store.waiting(1, 0, 99) == expected
            assert (store.counts.total(), store.dropped, store.set_aside) == (len(expected), dropped, [])


def test_history_outlives_delivery_for_72_hours_and_undelivered_events_outlive_history(tmp_path):
    with opened(tmp_path) as store:
        store.commit([parcel(1, made_s=0), parcel(2, made_s=0), parcel(3, made_s=100)], [2, 3], 0)
        store.sweep(100)
        assert history(store) == ["1", "2", "3"]
        store.sweep(HISTORY_S + 50)
        assert history(store) == ["1", "3"]
        store.sweep(HISTORY_S + 3650)
        assert (history(store), [p.seq for p in store.waiting(0, 0, 9)]) == (["1"], [1])
    with opened(tmp_path) as store:
        assert (store.last_seq, store.set_aside) == (3, [])


def test_history_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "MAX_HISTORY_EVENTS", 3)
    with opened(tmp_path) as store:
        store.sweep(0)
        store.commit([parcel(seq) for seq in range(1, 9)], range(1, 9), 0)
        store.sweep(1)
        assert history(store) == ["6", "7", "8"]


def test_a_write_that_meets_a_full_database_changes_nothing(tmp_path):
    with opened(tmp_path) as store:
        store.commit([parcel(1)], [], 0)
        store._db.execute("PRAGMA max_page_count = 1")  # no more than it has now
        with pytest.raises(sqlite3.OperationalError, match="full"):
            store.commit([parcel(2), parcel(3, body=os.urandom(9999).hex())], [1], 4)
        assert (store.waiting(0, 0, 9), history(store)) == ([parcel(1)], ["1"])
        assert (store.counts.total(), store.dropped, store.set_aside) == (1, 0, [])


def test_elapsed_time_never_goes_back_behind_an_event(tmp_path):
    with opened(tmp_path) as store:
        store.commit([parcel(1, made_s=5000.0)], [], 0)
        assert store.clock().started_s > 5000


def test_one_daemon_per_folder(tmp_path):
    with opened(tmp_path), pytest.raises(InputError, match="another Roomscribe daemon"):
        opened(tmp_path)
    with opened(tmp_path) as store:
        assert store.last_seq == 0


def test_another_units_events_are_never_taken_over(tmp_path):
    with opened(tmp_path, "misnamed"):
        pass
    with opened(tmp_path) as store:
        store.commit([parcel(1)], [], 0)
    with pytest.raises(InputError, match="events of unit 'room-12'"):
        opened(tmp_path, "room-13")


def test_a_newer_format_is_refused_and_left_alone(tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / FILE_NAME)) as db:
        db.execute("PRAGMA user_version = 99")
    before = (tmp_path / FILE_NAME).read_bytes()
    with pytest.raises(InputError, match="format 99 is newer"):
        opened(tmp_path)
    assert (tmp_path / FILE_NAME).read_bytes() == before


def test_care_records_are_private_to_the_daemons_user(tmp_path):
    with opened(tmp_path / "state") as store:
        store.commit([parcel(1)], [], 0, [Note("care", "", "{}", None)])
        store.sweep(HISTORY_S)
        assert not [path for path in tmp_path.rglob("*") if path.stat().st_mode & 0o077]


def test_a_file_is_no_state_folder(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="file: cannot use it as the state folder"):
        opened(tmp_path / "file")


def test_what_has_expired_is_in_no_file(tmp_path):
    bodies = {n: f"<{n}>" + os.urandom(n % 70).hex() for n in range(2001)}

    def on_disk():
        content = b"".join(file.read_bytes() for file in tmp_path.iterdir())
        return {n for n, body in bodies.items() if pack(body) in content}

    (tmp_path / "damaged-1.sqlite").write_bytes(pack(bodies[0]))
    with opened(tmp_path) as store:
        store.sweep(0)
        for start in range(1, 2000, 50):
            new = [parcel(n, made_s=n, body=bodies[n]) for n in range(start, start + 50)]
            new = [each._replace(incident={5: "open", 6: "closed"}.get(each.seq, "")) for each in new]
            notes = [Note("tally", str(start), bodies[start], start)]
            store.commit(new, [each.seq for each in new if each.seq != 7], 0, notes)
        assert on_disk() == set(range(2001))
        store.sweep(HISTORY_S + 777, spared=["open"])
        assert on_disk() == {5, 7, *range(777, 2001)}


def test_erasing_leaves_nothing(tmp_path):
    with opened(tmp_path) as store:
        store.commit([parcel(1)], [], 0, [Note("care", "", "{}", None)])
        store.erase()
    assert list(tmp_path.iterdir()) == []
