"""Each way in which a repository or a bundle can be bad leaves the unit with the model that it had."""

import io
import itertools
import json
import shutil
import zipfile
from datetime import datetime, timedelta, timezone

import numpy as np
import pytest

from roomscribe.bundle import STARTER
from roomscribe.errors import InputError
from roomscribe.updates.answers import FOLDER
from roomscribe.updates.needs import Needs
from roomscribe.updates.trial import try_out
from roomscribe_export.release.repository import opened
from tests.updates.parts import Home, starter, variant

WEIGHTS = "motion/classifier/weights.npy"


def scaled(member, factor):
    buffer = io.BytesIO()
    np.save(buffer, np.load(io.BytesIO(starter().members[member])) * np.float32(factor))
    return {member: buffer.getvalue()}


def newest(home, pattern):
    return max(home.served.glob(pattern), key=lambda path: path.stat().st_mtime_ns)


def tampered(home):
    home.sign(variant("v2"))
    path = newest(home, "targets/bundles/*")
    path.write_bytes(path.read_bytes().replace(b"MODEL_CARD", b"MODEL_CART"))


def unsigned(home):
    home.sign(variant("v2"))
    path = home.served / "metadata/timestamp.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"signatures": []}))


def signed_by_a_stranger(home):
    stranger = Home(home.folder / "stranger")
    stranger.server.shutdown()
    stranger.server.server_close()
    stranger.sign(variant("v2"))
    shutil.copytree(stranger.served, home.served, dirs_exist_ok=True)


def old(home):
    before = (path := home.served / "metadata/timestamp.json").read_bytes()
    home.repo("resign")
    home.check()
    path.write_bytes(before)


def expired(home):
    home.sign(variant("v2"))
    with opened(home.served, home.keys, datetime.now(timezone.utc) - timedelta(days=31)) as repository:
        repository.resign()


def endless(home):
    home.sign(variant("v2"))
    home.server.instead = lambda: itertools.repeat(bytes(2**16))


def cut_short(home):
    home.sign(variant("v2"))
    home.server.instead = lambda: [b"PK"]


def newer_format(home):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("manifest.json", '{"format": 99}')
    home.sign(buffer.getvalue())


def signing(*arguments, **options):
    return lambda home: home.sign(variant("v2", *(make() for make in arguments), **options))


BAD = {
    "tampered": (tampered, "not the one that was signed"),
    "unsigned": (unsigned, "not signed by the keys"),
    "signed by a stranger": (signed_by_a_stranger, "not signed by the keys"),
    "old": (old, "older than what this unit has seen"),
    "expired": (expired, "expired by this unit's clock"),
    "endless": (endless, "longer than it may be"),
    "cut short": (cut_short, "not the one that was signed"),
    "oversized": (lambda home: home.sign(bytes(2**23 + 1)), "takes at most 8"),
    "path-escaping": (signing(lambda: {"../../escaped": b"x"}), "lies outside the bundle"),
    "newer format": (newer_format, "newer than this software"),
    "no bundle": (lambda home: home.sign(b"hello"), "not a Roomscribe bundle"),
    "no motions": (signing(without="motion/"), "knows no motion"),
    "other answers": (signing(lambda: scaled(WEIGHTS, 1.2)), "known answers: the classifier"),
    "no numbers, and no answers": (
        signing(lambda: scaled(WEIGHTS, np.nan), without=FOLDER),
        "must hold numbers",
    ),
}


@pytest.mark.parametrize("case", BAD)
def test_a_bad_update_is_refused_and_the_model_stays(home, case):
    spoil, cause = BAD[case]
    home.install(variant("v1"))
    spoil(home)
    with pytest.raises(InputError, match=cause):
        home.check()
    assert home.current == "v1"
    assert len(list(home.slots.folder.glob("*.bundle"))) == 1 and not home.slots.incoming.exists()
    assert not list(home.folder.parent.rglob("escaped"))


def test_the_starter_as_it_is_shipped_passes_the_test():
    """If this fails, a change to recognition would also make units reject the bundles already published."""
    assert try_out(STARTER, Needs(language="de")).has(FOLDER)


def test_updates_go_on_once_expired_metadata_is_signed_again(home):
    expired(home)
    with pytest.raises(InputError):
        home.check()
    home.repo("resign")
    assert home.check() == "v2"


def test_rounding_as_on_another_processor_passes_and_so_does_a_bundle_without_answers(home):
    home.sign(variant("v1", scaled(WEIGHTS, 1.001)))
    assert home.check() == "v1"
    home.sign(variant("v2", without=FOLDER))
    assert home.check() == "v2"


@pytest.mark.parametrize(
    ("needs", "cause"),
    [(Needs(language="de"), "no sentences in the language 'de'"), (Needs(pose=True), "descriptions off")],
)
def test_what_this_unit_cannot_use_is_fetched_once_and_again_when_the_unit_changes(home, needs, cause):
    home.sign(variant("v1", without="language-de"))
    for _ in range(2):
        with pytest.raises(InputError, match=cause):
            home.check(needs=needs)
    assert sum(path.endswith(".bundle") for path in home.server.requests) == 1
    assert home.check() == "v1"


def test_a_misspelt_channel_a_wrong_address_and_a_wrong_root_are_named(home):
    with pytest.raises(InputError, match="no channel 'stabel', only canary, stable"):
        home.check(channel="stabel")
    with pytest.raises(InputError, match="HTTP status 404"):
        home.check(url=f"{home.job.url}/elsewhere")
    with pytest.raises(InputError, match=r"starter\.bundle: not a repository's root\.json"):
        home.check(root_file=home.job.fallback)
