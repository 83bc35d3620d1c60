"""Whatever happens to the files: nothing is lost in silence, nothing changes, and incidents stay."""

import errno
import itertools
import os
import random
import shutil
import types
from pathlib import Path

import pytest

from roomscribe.storage import database
from roomscribe.storage.database import FILE_NAME
from roomscribe.storage.schema import PAGE_BYTES, Note, pack
from roomscribe.storage.store import HISTORY_S
from tests.storage.parts import opened, parcel

CARE = Note("care", "", '{"someone": "is down"}', None)
SENT = [parcel(seq, body=f'"{seq} {random.Random(seq).randbytes(80).hex()}"') for seq in range(1, 401)]
LOG = f"{FILE_NAME}-wal"


def overwritten(content, random, length):
    start = random.randrange(len(content))
    return content[:start] + random.randbytes(length) + content[start + length :]


DAMAGES = {
    "emptied": lambda content, _: b"",
    "zeroed": lambda content, _: bytes(len(content)),
    "cut": lambda content, random: content[: random.randrange(len(content))],
    "noise": lambda content, random: overwritten(content, random, 4096),
    "one byte": lambda content, random: overwritten(content, random, 1),
    "deleted": None,
}


@pytest.fixture(scope="module")
def killed(tmp_path_factory):
    """A state folder as a kill leaves it: half of the events in the database, and half in its log."""
    live, copy = tmp_path_factory.mktemp("live"), tmp_path_factory.mktemp("killed")
    with opened(live) as store:
        store.commit(SENT[:200], [], 0)
    with opened(live) as store:
        for start in range(200, 400, 20):
            store.commit(SENT[start : start + 20], [], 0, [CARE])
        shutil.copytree(live, copy, dirs_exist_ok=True)
    return copy


@pytest.fixture
def folder(killed, tmp_path):
    return shutil.copytree(killed, tmp_path / "state")


def waiting(store):
    return store.waiting(0, 0, 999)


@pytest.mark.parametrize("name", [FILE_NAME, LOG, "events.seq", "incidents.json"])
@pytest.mark.parametrize("kind", DAMAGES)
def test_damage_to_any_file_loses_nothing_in_silence(killed, tmp_path, name, kind):
    for seed in range(6 if kind in ("cut", "noise", "one byte") else 1):
        file = shutil.copytree(killed, tmp_path / str(seed)) / name
        if damage := DAMAGES[kind]:
            file.write_bytes(damage(file.read_bytes(), random.Random(seed)))
        else:
            file.unlink()
        with opened(file.parent) as store:
            kept = [each.body for each in waiting(store)]
            assert set(kept) <= {each.body for each in SENT}
            assert len(kept) == len(SENT) or store.set_aside
            assert store.notes("care") == [CARE.body]
            store.commit([new := parcel(store.last_seq + 1)], [], 0)
            aside = store.set_aside
        with opened(file.parent) as store:
            assert (waiting(store)[-1], store.set_aside) == (new, aside)


def test_a_damaged_database_is_set_aside_whole_and_most_of_it_saved(folder):
    content = (folder / FILE_NAME).read_bytes()
    (folder / FILE_NAME).write_bytes(damaged := content[:9000] + bytes(2000) + content[11000:])
    log = (folder / LOG).read_bytes()
    with opened(folder) as store:
        (aside,) = store.set_aside
        assert (aside.read_bytes(), Path(f"{aside}-wal").read_bytes()) == (damaged, log)
        assert 370 < len(waiting(store)) < 400


def test_one_wrong_bit_costs_one_event_and_never_changes_a_sentence(folder):
    content, body = (folder / FILE_NAME).read_bytes(), pack(SENT[7].body)
    (folder / FILE_NAME).write_bytes(content.replace(body, body[:30] + bytes([body[30] ^ 1]) + body[31:]))
    with opened(folder) as store:
        assert (waiting(store), len(store.set_aside)) == (SENT[:7] + SENT[8:], 1)


def test_no_wrong_bit_in_a_row_or_an_index_goes_unnoticed(tmp_path):
    sent = [parcel(1, made_s=7.25), parcel(2, 1, 8.25)._replace(incident="abc"), parcel(3, made_s=9.25)]
    with opened(tmp_path / "whole") as store:
        store.commit(sent, [], 0, [CARE])
    content = store.path.read_bytes()
    used = [place for place in range(PAGE_BYTES, len(content)) if any(content[place - 1 : place + 2])]
    for place in random.Random(0).sample(used, 80):
        file = shutil.copytree(tmp_path / "whole", tmp_path / str(place)) / FILE_NAME
        file.write_bytes(content[:place] + bytes([content[place] ^ 1 << place % 8]) + content[place + 1 :])
        with opened(file.parent) as store:
            kept = sorted(waiting(store) + store.waiting(1, 0, 9))
            assert kept == sent or (set(kept) <= set(sent) and store.set_aside)
            assert (store.notes("care"), store.clock().started_s < 10) == ([CARE.body], True)


def test_a_year_old_unit_loses_no_more_than_a_new_one(tmp_path):
    sent = [each._replace(seq=2_000_000 + each.seq) for each in SENT]
    with opened(tmp_path) as store:
        store.commit(sent, [], 0)
    store.path.write_bytes(store.path.read_bytes().replace(body := pack(sent[0].body), bytes(len(body))))
    with opened(tmp_path) as store:
        assert waiting(store) == sent[1:]


def test_damage_on_a_full_disk_holds_up_neither_the_start_nor_the_backlog(folder, monkeypatch):
    file, body = folder / FILE_NAME, pack(SENT[0].body)
    file.write_bytes(file.read_bytes().replace(body, bytes(len(body))))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: types.SimpleNamespace(free=0))
    with opened(folder) as store:
        assert waiting(store) == SENT[1:]
        with pytest.raises(OSError, match="No space"):
            store.commit([parcel(401)], [], 0)


def test_the_log_of_a_removed_database_and_a_half_written_spare_are_swept_up(tmp_path):
    litter = [tmp_path / "damaged-1.sqlite-wal", tmp_path / ".incidents.json.7.part"]
    for file in litter:
        file.write_text("a person falls")
    with opened(tmp_path) as store:
        store.sweep(0)
    assert not any(file.exists() for file in litter)


def test_a_database_that_is_deleted_while_open_is_written_anew(folder):
    with opened(folder) as store:
        store.path.unlink()
        store.commit([parcel(401)], [], 0)
    with opened(folder) as store:
        assert (waiting(store), len(store.set_aside)) == ([*SENT, parcel(401)], 1)


def test_what_was_set_aside_stays_as_long_as_the_history(folder):
    (folder / LOG).unlink()
    with opened(folder) as store:
        for now_s, count in ((9e5, 1), (9e5 + HISTORY_S - 1, 1), (9e5 + HISTORY_S + 3600, 0)):
            store.sweep(now_s)
            assert len(store.set_aside) == count


def test_a_disk_that_cannot_be_written_is_read_and_used_again_when_it_can(folder, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    before = {file: file.read_bytes() for file in folder.iterdir()}
    monkeypatch.setattr(Path, "touch", refuse)
    with opened(folder) as store:
        assert (waiting(store), store.notes("care")) == (SENT, [CARE.body])
        with pytest.raises(OSError, match="Read-only"):
            store.commit([parcel(401)], [1], 0)
        assert {file: file.read_bytes() for file in folder.iterdir()} == before
        monkeypatch.undo()
        store.commit([parcel(401)], [1], 0)
        assert (waiting(store), store.set_aside) == ([*SENT[1:], parcel(401)], [])


def test_a_kill_at_any_step_of_a_rebuild_loses_nothing(killed, tmp_path, monkeypatch):
    for last in itertools.count():
        folder, copy, steps = shutil.copytree(killed, tmp_path / f"{last}"), tmp_path / f"killed-{last}", []

        def watched(real, folder=folder, copy=copy, steps=steps, last=last):
            def step(path):
                if len(steps) == last:
                    shutil.copytree(folder, copy)
                steps.append(path)
                real(path)

            return step

        with opened(folder) as store, monkeypatch.context() as patch:
            for name in ("_shred", "sync_folder"):
                patch.setattr(database, name, watched(getattr(database, name)))
            store.sweep(24 * 3600)
        if not copy.exists():
            break
        with opened(copy) as store:
            assert (waiting(store), store.notes("care"), store.set_aside) == (SENT, [CARE.body], [])
    assert last > 5
