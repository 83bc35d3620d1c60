"""Kills, power cuts and the ledger's rules."""

import itertools
import os
import shutil
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roomscribe.errors import InputError
from roomscribe.running.effort import Effort
from roomscribe.running.probation import Probation
from roomscribe.updates.ledger import POWER_CUTS, Ledger, Model
from roomscribe.updates.slots import KEPT_DAMAGED
from tests.updates.parts import variant

MODELS = [Model(digest=digit * 64, name=f"v{digit}") for digit in "123"]

# Forks a check for n = 1, 2, ..., each in a copy of the state folder, and kills it just before its n-th
# change to the slots or the kept metadata. Ends when one gets through.
KILLER = """
import itertools, os, shutil, signal, sys
from roomscribe.updates.check import Job, check
sys.modules[check.__module__].try_out = lambda *_: None  # it changes nothing on disk, and takes long
job = Job.model_validate_json(sys.argv[1])
for n in itertools.count(1):
    folder = shutil.copytree(job.state_folder, job.state_folder.with_name(f"killed-{n}"))
    if not (child := os.fork()):
        steps = itertools.count(1)
        def hook(event, arguments):
            changes = event in ("os.rename", "os.remove") or (event == "open" and "w" in str(arguments[1]))
            ours = str(folder) in str(arguments[0])
            if changes and ours and next(steps) == n:
                os.kill(os.getpid(), signal.SIGKILL)
        sys.addaudithook(hook)
        check(job.model_copy(update={"state_folder": folder}), lambda _: None)
        os._exit(0)
    if not os.WIFSIGNALED(status := os.waitpid(child, 0)[1]):
        sys.exit(os.WEXITSTATUS(status))
"""


def test_a_kill_at_every_step_leaves_a_working_model_and_the_next_check_completes(home, monkeypatch):
    monkeypatch.setattr("roomscribe.updates.check.try_out", lambda *_: None)
    home.install(variant("v0"))
    home.install(variant("v1"))
    home.sign(variant("v2"))
    subprocess.run([sys.executable, "-c", KILLER, home.job.model_dump_json()], check=True, timeout=300)
    outcomes = []
    for n in range(1, len(list(home.folder.glob("killed-*"))) + 1):
        shutil.rmtree(home.job.state_folder)
        (home.folder / f"killed-{n}").rename(home.job.state_folder)
        outcomes.append((home.current, home.slots.bundle(home.slots.read().previous).name))
        assert home.check() == "v2"
        assert {path.suffix for path in home.slots.folder.iterdir()} == {"", ".bundle", ".json", ".lock"}
        assert len(list(home.slots.folder.glob("*.bundle"))) == 2
    assert len(outcomes) > 10
    assert [outcome for outcome, _ in itertools.groupby(outcomes)] == [("v1", "v0"), ("v2", "v1")]


def test_everything_is_synced_before_the_ledger_names_it(home, monkeypatch):
    """A power cut keeps only what was synced: a file's content, and then its name in its folder."""
    home.sign(variant("v1"))
    calls, fsync, rename = [], os.fsync, os.replace

    def syncing(descriptor):
        calls.append(("sync", os.fstat(descriptor).st_ino))
        fsync(descriptor)

    def renaming(source, target):
        rename(source, target)
        calls.append(("rename", str(target)))

    monkeypatch.setattr(os, "fsync", syncing)
    monkeypatch.setattr(type(home.folder), "replace", renaming)
    home.check()
    folder = home.slots.folder
    (bundle,) = folder.glob("*.bundle")
    remaining = iter(calls)
    for path in (folder / "trusted/timestamp.json", bundle, folder / "ledger.json"):
        for call in [
            ("sync", path.stat().st_ino),
            ("rename", str(path)),
            ("sync", path.parent.stat().st_ino),
        ]:
            assert call in remaining


def test_two_updates_do_not_run_at_once_and_a_damaged_ledger_means_the_fallback(home):
    home.sign(variant("v1"))
    with home.slots.receiving(), pytest.raises(InputError, match="another update is under way"):
        home.check()
    home.check()
    (home.slots.folder / "ledger.json").write_text('{"current": {"digest": "../../x", "name": "x"}}')
    assert home.slots.read().current is None
    assert home.check() == "v1"
    assert [path.suffix for path in home.slots.damaged()] == [".bundle", ".json"]


def test_a_disk_that_keeps_failing_does_not_fill_up_with_what_is_set_aside(home):
    home.check()
    for count in range(KEPT_DAMAGED + 3):
        (home.slots.folder / "ledger.json").write_text(f"damage {count}")
        with home.slots.changing():
            pass
    assert [int(path.read_text()[-1]) for path in home.slots.damaged()] == list(range(3, KEPT_DAMAGED + 3))


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(
        st.tuples(st.sampled_from(["install", "approve", "reject", "withdraw"]), st.sampled_from(MODELS))
    )
)
def test_the_way_back_is_always_a_model_that_has_proved_itself(steps):
    ledger, proved = Ledger(), {None}
    for action, model in steps:
        if action == "withdraw":
            ledger.withdraw([*ledger.withdrawn, model.digest])
        elif action == "reject":
            ledger.reject(model, "bad")
        elif action == "approve":
            proved |= {model} & {ledger.current}
            ledger.approve(model)
        elif model.digest not in ledger.withdrawn:
            ledger.install(model)
            assert ledger.current == model
        assert ledger.previous in proved and (ledger.on_probation or ledger.current in proved)
        for kept in filter(None, (ledger.current, ledger.previous)):
            assert kept.digest not in ledger.withdrawn and not ledger.rejection(kept.digest, "")


def test_a_crash_ends_a_probation_at_once_and_power_cuts_only_when_they_repeat():
    for boots in (["same"], ["other"] * POWER_CUTS):
        ledger = Ledger()
        ledger.install(MODELS[0])
        for boot in boots:
            assert ledger.current
            ledger.running_in = "same"
            ledger.recover(boot)
        assert ledger.current is None and ledger.rejection(MODELS[0].digest, "")


def served(probation, loads, watched=True):
    """A second of 15 frames for each load."""
    for second, busy_s in enumerate(itertools.accumulate(loads), 1):
        probation.note(Effort(15 * second, second, second * watched, busy_s), "")
    return probation


def test_a_probation_needs_someone_in_view_and_fails_on_lasting_slowness_alone():
    assert served(Probation(120, Effort()), [0.3] * 120).passed
    assert not served(Probation(120, Effort()), [0.3] * 999, watched=False).passed
    assert served(Probation(120, Effort()), [2.0] * 30 + [0.3] * 90).passed
    assert "too slow" in served(Probation(120, Effort()), [0.9] * 60).fault
    overloaded = served(Probation(0, Effort()), [0.9] * 30).usual_frame_s
    assert served(Probation(120, Effort(), overloaded), [1.0] * 120).passed
