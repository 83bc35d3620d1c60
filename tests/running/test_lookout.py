"""Whatever fails, the room is never reported as calm."""

import threading

import pytest

from roomscribe.bundle import Bundle
from roomscribe.errors import InputError
from roomscribe.pipeline import Pipeline
from roomscribe.running import lookout as module
from roomscribe.running.lookout import Lookout
from roomscribe.sources.opening import Source
from roomscribe.sources.simulated import simulated_resident
from tests.appliance import fall
from tests.mosquitto import until


@pytest.fixture(scope="module")
def bundle():
    return Bundle.read()


def watch(lookout, until_room):
    """Steps until the room has that state. Returns the descriptions so far and the fault."""
    descriptions = []
    until(lambda: descriptions.extend(lookout.step()) or lookout.view()[0].room == until_room)
    return descriptions, lookout.view()[2]


@pytest.mark.parametrize("error", [InputError("cut short"), EOFError("cut short")])
def test_a_source_that_fails_leaves_the_room_blind_and_its_last_action_told(bundle, error):
    block = next(simulated_resident(bundle))

    def blocks():
        yield block
        raise error

    lookout, pipeline = Lookout(bundle, Source("test", blocks()), 0), Pipeline(bundle)
    assert lookout.view()[0].room == "blind"
    before, _ = watch(lookout, "watching")
    after, fault = watch(lookout, "blind")
    assert (fault, lookout.view()[1]) == ("the source failed: cut short", {})
    assert before + after == pipeline.feed(block) + pipeline.finish() != []


def test_a_source_that_hangs_leaves_the_room_blind_until_it_returns(bundle, monkeypatch):
    monkeypatch.setattr(module, "BLIND_AFTER_S", 0.5)
    resident, returns = simulated_resident(bundle), threading.Event()

    def blocks():
        yield next(resident)
        returns.wait()
        yield from resident

    lookout = Lookout(bundle, Source("test", blocks()), 0)
    watch(lookout, "watching")
    assert watch(lookout, "blind")[1] == "no frames are arriving"
    returns.set()
    watch(lookout, "watching")
    lookout.end("done")


def test_a_pipeline_that_fails_is_distrusted_until_it_has_worked_for_a_while(bundle, monkeypatch, caplog):
    lookout = Lookout(bundle, Source("test", simulated_resident(bundle)), 0)
    watch(lookout, "watching")
    monkeypatch.setattr(module, "DISTRUST_S", 999)
    with monkeypatch.context() as patch:
        patch.setattr(Pipeline, "feed", lambda *_: 1 / 0)
        watch(lookout, "blind")
        lookout.step()
    lookout.step()
    assert "ZeroDivisionError" in lookout.view()[2]
    assert len(caplog.records) == 1
    monkeypatch.setattr(module, "DISTRUST_S", 0.01)
    watch(lookout, "watching")
    lookout.end("done")


def test_a_replay_is_not_read_while_private(bundle):
    lookout = Lookout(bundle, Source("test", simulated_resident(bundle)), 50)
    watch(lookout, "watching")
    lookout.look_away()
    frames = lookout.frames
    assert (lookout.step(), lookout.frames, lookout.view().room.room) == ([], frames, "private")
    lookout.look_again()
    watch(lookout, "watching")
    lookout.end("done")


def test_a_pipeline_that_fails_keeps_its_incidents(bundle):
    lookout = Lookout(bundle, Source("test", ()), 0)
    (alert,) = lookout.tell(Pipeline.test_alert)
    lookout.tell(lambda _: 1 / 0)
    assert [each.incident for each in lookout.view().room.incidents] == [alert.incident]


@pytest.mark.parametrize("interrupt", [Lookout.look_away, lambda each: each.end("stopped", goes_on=True)])
def test_privacy_or_a_stop_does_not_talk_a_fresh_fall_away(bundle, interrupt):
    lookout = Lookout(bundle, Source("test", [fall(60, end_s=9)]), 0)
    watch(lookout, "watching")
    assert [news for news in interrupt(lookout) if news.motion == "fall"] == []
    assert len(lookout.care_state.waiting) == 1


def test_a_replay_goes_on_after_privacy_and_a_stop_ends_it_with_its_fresh_fall_told(bundle):
    lookout = Lookout(bundle, Source("test", [fall(60, end_s=9)], recording="night.npz"), 0)
    watch(lookout, "watching")
    assert "fall" not in [news.motion for news in lookout.look_away()]
    assert "fall" in [news.motion for news in lookout.end("stopped", goes_on=True)]
