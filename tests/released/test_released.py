"""What each release stored must open whole in this one. `freeze.py` wrote the folders beside this file."""

import contextlib
import json
import shutil
import sqlite3
from pathlib import Path

import pytest

from roomscribe.bundle import Bundle
from roomscribe.care.diary import Tally
from roomscribe.privacy.consent import Consent
from roomscribe.storage import database
from roomscribe.storage.schema import FORMAT
from roomscribe.storage.store import Store
from roomscribe.updates.answers import check_answers
from tests.appliance import launch_fixture  # noqa: F401
from tests.mosquitto import broker_fixture, until  # noqa: F401

RELEASES = sorted(file.parent for file in Path(__file__).parent.glob("*/said.json"))


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def unit(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "unit")


def said(unit):
    return json.loads((unit / "said.json").read_text())


def opened(unit):
    return contextlib.closing(Store(unit / "state", "room-12", 100))


def history(store):
    return [json.loads(each.body) for each in store.history(99)]


def as_stored(events):
    return sorted(
        ({k: v for k, v in event.items() if k != "late"} for event in events), key=lambda e: e["id"]
    )


def test_the_present_format_is_frozen(tmp_path):
    def format_of(release):
        copy = shutil.copytree(release / "state", tmp_path / release.name)
        with contextlib.closing(sqlite3.connect(copy / database.FILE_NAME)) as db:
            return db.execute("PRAGMA user_version").fetchone()[0]

    assert set(map(format_of, RELEASES)) == set(range(1, FORMAT + 1))


def test_its_bundle_gives_the_answers_that_it_gave_then(unit):
    (file,) = unit.glob("state/models/*.bundle")
    bundle = Bundle.read(file)
    assert bundle.has("known_answers")
    check_answers(bundle)


def test_its_history_summaries_and_consent_are_whole(unit):
    events = as_stored(said(unit)["delivered"] + said(unit)["waiting"])
    for _ in ("upgrading", "upgraded"):
        with opened(unit) as store:
            assert (as_stored(history(store)), store.set_aside) == (events, [])
            tallies = list(map(Tally.model_validate_json, store.notes("tally")))
    counted = sum(total.count for tally in tallies for total in tally.motions.values())
    assert counted == sum(event["type"] == "roomscribe.description" for event in events)
    # It is bound to its board, and so is not in force here.
    assert Consent.model_validate_json((unit / "state" / "consent.json").read_bytes()).by == "form 12"


def test_an_upgrade_that_cannot_be_written_loses_nothing(unit, monkeypatch):
    def full(_):
        raise OSError("No space left on device")

    monkeypatch.setattr(database.os, "fsync", full)
    with opened(unit) as store:
        meanwhile = history(store)
    monkeypatch.undo()
    with opened(unit) as store:
        assert history(store) == meanwhile
        assert store.counts.total() == len(said(unit)["waiting"])


def test_the_daemon_goes_on_where_it_was_killed(unit, broker, launch):
    heard, then = broker.start().subscribe(), said(unit)
    launch("run", "--config", unit / "roomscribe.toml", "--broker", broker.url, "--http", "127.0.0.1:0")

    def late():
        events = [json.loads(message.payload) for message in heard.on("alerts")] + heard.events
        return [event for event in events if event["time"] <= max(e["time"] for e in then["waiting"])]

    until(lambda: len(late()) >= len(then["waiting"]) and heard.state)
    assert late() == then["waiting"]
    assert [each["incident"] for each in heard.state["incidents"]] == then["incidents"]
    assert (heard.state["privacy"]["reason"], heard.state["model"]) == ("privacy_mode", "frozen")
    assert heard.state["storage"]["ok"]
