"""The limits of docs/limits.md that no other test reaches, and that page against the tests that it names."""

import os
import re
from pathlib import Path

import pytest
from paho.mqtt.publish import single

from roomscribe.bundle import Bundle
from roomscribe.config import BrokerSettings
from roomscribe.delivery.connection import Login
from roomscribe.errors import InputError
from roomscribe.fleet.link import PRESENCE, Link, Message
from roomscribe.fleet.roster import Now, Roster
from roomscribe.motion.model import MotionModel
from roomscribe.sources import skeleton_checks
from roomscribe.sources.simulated import simulated_resident
from roomscribe.sources.skeleton_files import load_skeletons, save_skeletons
from roomscribe.updates.needs import Needs
from roomscribe.updates.trial import try_out
from roomscribe_export import cli
from roomscribe_export.release.repository import opened
from roomscribe_export.space import discovery
from roomscribe_export.training.objects.pictures import read_pictures
from tests.fuzz.hostile import CASES, grown
from tests.fuzz.sandbox import lay_out
from tests.mosquitto import broker_fixture, until  # noqa: F401
from tests.sources.recordings import fidgeting
from tests.updates.parts import home_fixture  # noqa: F401

ROOT = Path(__file__).parents[2]


def test_every_limit_names_a_test_that_exists():
    code = "".join(path.read_text("utf-8") for path in (ROOT / "tests").rglob("test_*.py"))
    rows = re.findall(
        r"(?m)^\| (?!\*\*|What).*\| (.*) \|$",
        (ROOT / "docs/limits.md").read_text("utf-8").partition("\n## ")[0],
    )
    assert len(rows) > 40
    for cell in rows:
        names = re.findall("`(.*?)`", cell)
        assert names and all(name in CASES or f"def test_{name}" in code for name in names), cell


def test_a_table_of_too_many_frames(tmp_path, monkeypatch):
    monkeypatch.setattr(skeleton_checks, "MAX_FRAMES", 39)
    save_skeletons(tmp_path / "a.csv", fidgeting(40))
    with pytest.raises(InputError, match="more than 39 frames"):
        load_skeletons(tmp_path / "a.csv")


def _word(number):
    return "".join("abcdefghij"[int(digit)] for digit in str(number))


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([f"a.npz,m{number},," for number in range(501)], "at most 500"),
        ([f",wave,waves,l{chr(97 + number)}" for number in range(21)], "at most 20"),
        ([f",wave,{'a ' * 201},"], "the limit is 200"),
        (
            [f",wave,{' '.join(_word(100 * row + n) for n in range(100))}," for row in range(500)],
            "limit is 49999",
        ),
    ],
    ids=["motions", "languages", "sentence", "words"],
)
def test_training_past_a_limit(tmp_path, capsys, rows, cause):
    save_skeletons(tmp_path / "a.npz", fidgeting())
    (tmp_path / "labels.csv").write_text("\n".join(["recording,motion,sentence,language", *rows]))
    assert cli.main(["train", str(tmp_path), "-o", str(tmp_path / "a.bundle")]) == 1
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize(
    ("classes", "each", "size", "cause"),
    [(101, 3, 1, "100 objects"), (1, 5001, 1, "5,000"), (1, 3, 65 << 20, "64 M")],
)
def test_pictures_past_a_limit(tmp_path, classes, each, size, cause):
    files = {f"c{number}/{index}.jpg": b"x" for number in range(classes) for index in range(each)}
    lay_out(grown("c0/0.jpg", size)(files), tmp_path)
    with pytest.raises(InputError, match=cause):
        read_pictures([tmp_path])


def test_discovery_past_its_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(discovery, "MAX_ACTIONS", -1)
    save_skeletons(tmp_path / "a.npz", next(simulated_resident(Bundle.read())))
    with pytest.raises(InputError, match="fewer recordings"):
        discovery.unrecognised(Bundle.read().load("motion", MotionModel), [tmp_path / "a.npz"])


def test_a_bundles_long_name(tmp_path):
    Bundle("n" * 201, {}).write(tmp_path / "a.bundle")
    with pytest.raises(InputError, match="1 to 200"):
        try_out(tmp_path / "a.bundle", Needs())


def test_a_fleet_of_too_many_units(monkeypatch):
    monkeypatch.setattr("roomscribe.fleet.roster.MAX_UNITS", 2)
    roster = Roster()
    with pytest.raises(InputError, match="more than 2 units"):
        for name in "abc":
            roster.take(Message(name, "availability", b"online", True), Now.read())


def test_large_messages_are_dropped_or_unreadable(broker):
    """The broker keeps back what is over the packet limit, and the order shows that it has."""
    broker.start()
    link = Link(Login(BrokerSettings(url=broker.url)), PRESENCE)
    try:
        for unit, size in (("packet", 2**20), ("payload", 2**18 + 1), ("sound", 2**18)):
            single(f"roomscribe/{unit}/state", b"x" * size, 1, hostname="127.0.0.1", port=broker.port)
        got = []
        until(lambda: got.extend(filter(None, [link.receive()])) or len(got) >= 2)
    finally:
        link.close()
    assert [(message.unit, len(message.payload)) for message in got] == [("payload", 1), ("sound", 2**18)]


def test_a_large_catalogue_is_not_fetched(home):
    with opened(home.served, home.keys) as repository:
        repository.catalogue.names["0" * 64] = "n" * 2**20
        repository.commit()
    with pytest.raises(InputError, match=r"catalogue\.json has .* takes at most"):
        home.check()


def test_overlong_metadata_is_not_read_to_its_end(home):
    os.truncate(home.served / "metadata/timestamp.json", 16_385)
    with pytest.raises(InputError, match="longer than it may be"):
        home.check()
