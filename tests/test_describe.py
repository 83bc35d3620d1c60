"""What `describe` says besides its events."""

from roomscribe.pipeline import Pipeline
from roomscribe.tools import describe
from tests.care.acting import starter
from tests.care.test_depth_stories import MIDDLE
from tests.perception.rooms import Stage, lying


def test_a_recording_with_a_body_on_the_floor_throughout_is_not_passed_in_silence(monkeypatch, caplog):
    captures = []
    Stage(see=captures.append).play(10, lying(*MIDDLE))
    monkeypatch.setattr(describe, "read_recording", lambda *_: captures)

    assert list(describe.describe(Pipeline(starter()), "night")) == []
    assert "night: something lies on the floor" in caplog.text
