import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomscribe.messages import inbox as module
from roomscribe.messages.commands import COMMANDS
from roomscribe.messages.inbox import MAX_WAITING, MQTT, Inbox
from roomscribe.messages.state import UnitState

TEST = b'{"command": "test_alert"}'


def served(inbox):
    obeyed = []
    inbox.serve(obeyed.append)
    return obeyed


@pytest.mark.parametrize(
    ("payload", "cause"),
    [
        (b"privacy", "Invalid JSON"),
        (b'{"command": "reboot"}', "'acknowledge'"),
        (b'{"command": "close"}', "incident: Field required"),
        (b'{"command": "privacy", "on": true, "minute": 5}', "minute: Extra"),  # or it would never end
        (b'{"command": "privacy", "on": true, "minutes": 0}', "greater than 0"),
        (b'{"command": "privacy", "on": true, "minutes": NaN}', "minutes"),
        (b'{"command": "privacy", "on": true, "minutes": 241}', "240"),
        (b'{"command": "privacy", "on": false, "minutes": 5}', "only with"),
        (b'{"command": "test_alert", "expires": "2999-01-01T00:00:00"}', "timezone"),
        (TEST + b" " * 5000, "4096 bytes"),
    ],
)
def test_a_wrong_command_is_answered_with_the_cause(payload, cause):
    inbox = Inbox()
    result = inbox.post(payload, MQTT).result(0)
    assert not result.ok and cause in result.note and served(inbox) == []


@given(st.binary() | st.text().map(lambda text: json.dumps({"command": "close", text: text}).encode()))
def test_any_bytes_get_an_answer(payload):
    answer = (inbox := Inbox()).post(payload, MQTT)
    served(inbox)
    assert answer.result(0).model_dump_json()


def test_a_stalled_loop_obeys_nothing_late_and_its_inbox_is_bounded(monkeypatch):
    inbox = Inbox()
    answers = [inbox.post(TEST, MQTT) for _ in range(MAX_WAITING + 1)]
    assert "too many" in answers[-1].result(0).note
    answers[0].cancel()
    monkeypatch.setattr(module, "LONGEST_WAIT_S", -1)
    assert served(inbox) == [] and "expired" in answers[1].result(0).note


def test_the_log_names_no_person_and_takes_no_forged_line(caplog):
    caplog.set_level("INFO")
    inbox = Inbox()
    inbox.post(json.dumps({"command": "consent", "by": "the ward sister", "id": "a\nb"}).encode(), "page")
    assert len(served(inbox)) == 1
    assert caplog.messages == [r'command {"id":"a\nb","command":"consent"} from page: obeyed']


def test_schemas_can_be_generated():
    assert "privacy" in COMMANDS.json_schema()["discriminator"]["mapping"]
    assert {"room", "since", "incidents"} <= UnitState.model_json_schema()["properties"].keys()
