"""The short form of the fault run: each story once. `make faults` is the long form; see docs/faults.md."""

import os
import sys

import pytest

from tests.faults import damage, kills, troubles
from tests.faults.run import running, tell

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the fault run needs Linux")

SEED = int(os.environ.get("SEED", 1))
STORIES = {
    "kills": kills.STORIES,
    "broker": troubles.BROKER,
    "disk": troubles.DISK,
    "clock": troubles.CLOCK,
    "neighbours": troubles.NEIGHBOURS,
}


@pytest.mark.parametrize("kind", STORIES)
def test_nothing_is_lost_or_forgotten_and_the_state_is_never_falsely_calm(tmp_path, kind):
    with running(tmp_path, SEED, small=kind in ("disk", "clock")) as rig:
        for story in STORIES[kind]:
            tell(rig, story)


def test_damage_to_any_file_is_harmless_or_reported(tmp_path):
    with running(tmp_path, SEED) as rig:
        for title, story in damage.plan(rig, rounds=1):
            tell(rig, story, title)
    assert rig.observer.checked["damaged files"] >= len(damage.SETTINGS) + 1
