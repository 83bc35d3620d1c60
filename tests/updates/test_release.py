"""A maintainer's commands, as a unit sees their results."""

import shutil
from datetime import datetime, timedelta, timezone

import pytest

from roomscribe.errors import InputError
from roomscribe.updates.answers import FOLDER
from roomscribe.updates.check import check
from roomscribe_export.cli import main as export
from roomscribe_export.release.repository import LIFETIME_DAYS, opened
from tests.updates.parts import starter, variant


def test_a_bundle_reaches_the_canaries_then_everyone_and_is_left_when_withdrawn(home, capsys):
    canary = {"channel": "canary", "state_folder": home.folder / "canary"}
    home.publish("v1")
    assert home.check() == "v1"
    home.approve()
    home.publish("v2", "canary")
    home.check(**canary)
    assert (home.check(), len(list(home.folder.glob("canary/models/*.bundle")))) == ("v1", 1)
    home.repo("promote")
    assert home.check() == "v2"
    home.repo("withdraw", "v2")
    assert home.check() == "v1"
    assert not home.slots.read().on_probation
    home.repo("withdraw", "v1")
    assert home.check() == starter().name
    home.repo("publish", home.folder / "v2.bundle", status=1)
    assert "has been withdrawn" in capsys.readouterr().err


def test_publishing_adds_known_answers_and_keeps_names_apart(home, capsys):
    home.repo("publish", home.file(variant("v1", without=FOLDER)), "--channel", "Stable")
    home.check()
    assert home.slots.bundle(home.slots.read().current).has(FOLDER)
    other = home.file(variant("v1", {"note": b"retrained"}))
    home.repo("publish", other, status=1)
    assert "another bundle has been published as v1" in capsys.readouterr().err
    home.repo("publish", other, "--name", "v2", "--channel", "stable")
    assert home.check() == "v2"
    home.repo("publish", home.file(variant("v3", without="motion/")), status=1)
    assert "v3.bundle: not published" in capsys.readouterr().err


def test_units_follow_a_rotation_of_every_key_and_the_old_keys_then_sign_nothing(home):
    home.check()
    stolen = shutil.copytree(home.keys, home.folder / "stolen")
    home.repo("rotate", "timestamp")
    home.repo("rotate", *LIFETIME_DAYS)
    home.publish("v1")
    assert home.check() == "v1"
    assert len(list(home.keys.glob("*.pem"))) == 4
    with opened(home.served, stolen) as repository:
        for _ in range(6):
            repository.resign()
    with pytest.raises(InputError, match="not signed by the keys"):
        home.check()


def test_the_daily_signature_needs_one_key_and_the_others_are_renewed_in_time(home, capsys):
    offline = home.folder / "offline"
    offline.mkdir()
    for path in [path for path in home.keys.glob("*.pem") if not path.name.startswith("timestamp")]:
        shutil.move(path, offline)
    home.repo("resign")
    home.repo("promote", status=1)
    home.repo("publish", home.file(variant("v1")), status=1)
    assert "the targets key is missing" in capsys.readouterr().err
    shutil.copytree(offline, home.keys, dirs_exist_ok=True)
    later = datetime.now(timezone.utc) + timedelta(days=3600)
    with opened(home.served, home.keys, later) as repository:
        repository.resign()
        assert min(repository.expiries().values()) > later + timedelta(days=29)
    assert home.check() == starter().name


def test_the_timestamp_is_renewed_while_a_key_that_is_due_is_offline(home):
    next(home.keys.glob("snapshot-*.pem")).unlink()
    later = datetime.now(timezone.utc) + timedelta(days=300)
    with opened(home.served, home.keys, later) as repository:
        with pytest.raises(InputError, match="the snapshot key is missing"):
            repository.resign()
        assert repository.expiries()["timestamp"] > later


def test_units_warn_a_week_before_the_repository_expires_and_still_update(home):
    assert check(home.job, lambda _: None) == ""
    home.sign(variant("v1"))
    with opened(home.served, home.keys, datetime.now(timezone.utc) - timedelta(days=24)) as repository:
        repository.resign()
    assert "timestamp expires on" in check(home.job, lambda _: None) and home.current == "v1"


def test_keys_from_a_backup_go_on_unless_the_repository_has_changed_since(home, capsys):
    now, backup = datetime.now(timezone.utc), shutil.copytree(home.keys, home.folder / "backup")
    for day, keys in enumerate([home.keys] * 3 + [backup]):
        with opened(home.served, keys, now + timedelta(days=day)) as repository:
            repository.resign()
        home.check()
    home.keys = shutil.copytree(backup, home.folder / "restored")
    with opened(home.served, backup, now + timedelta(days=4)) as repository:
        repository.commit()
    home.check()
    home.repo("resign", status=1)
    assert "restore a newer backup" in capsys.readouterr().err
    home.repo("rotate", "snapshot", "timestamp")
    home.sign(variant("v1"))
    assert home.check() == "v1"


def test_no_private_key_is_ever_served_or_readable_by_others(home, capsys):
    assert not any(b"PRIVATE" in path.read_bytes() for path in home.served.rglob("*") if path.is_file())
    assert all(path.stat().st_mode & 0o077 == 0 for path in [home.keys, *home.keys.glob("*.pem")])
    (link := home.folder / "link").symlink_to(served := home.folder / "new")
    assert export(["repo", "create", str(served), "--keys", str(link / "keys")]) == 1
    assert "must not lie inside" in capsys.readouterr().err and not served.exists()
    home.repo("create", status=1)


def test_a_change_to_the_served_folder_is_never_signed(home):
    home.publish("v1")
    for path in home.served.glob("targets/*.json"):
        path.write_text('{"channels": {"stable": []}}')
    home.repo("resign")
    assert home.check() == "v1"
