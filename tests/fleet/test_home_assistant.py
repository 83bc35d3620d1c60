"""Discovery, against a real Mosquitto. The templates run in Jinja's sandbox, as in Home Assistant."""

import json
import re

import pytest
from jinja2 import StrictUndefined
from jinja2.sandbox import ImmutableSandboxedEnvironment

from roomscribe.cli import main
from roomscribe.delivery import connection, outbox
from roomscribe.delivery.home_assistant import HomeAssistant, discovery
from roomscribe.messages import heartbeat
from roomscribe.messages.commands import COMMANDS
from roomscribe.messages.update_status import UpdateStatus
from tests.delivery.parts import alert, event
from tests.fleet.parts import incident, start_unit_fixture, state  # noqa: F401
from tests.mosquitto import broker_fixture, until  # noqa: F401

PARTS = discovery("room-12")["components"]


def render(part, payload):
    template = ImmutableSandboxedEnvironment(undefined=StrictUndefined).from_string(part["value_template"])
    return template.render(value_json=json.loads(payload))


def ids(heard, name):
    return [json.loads(message.payload)["id"] for message in heard.on(name)]


def discoveries(broker):
    """What a Home Assistant that starts now would find."""
    newcomer = broker.subscribe()
    newcomer.client.publish("test/end", "", qos=1)
    until(lambda: newcomer.on("end"))
    return [json.loads(message.payload) for message in newcomer.on("config")]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, ("empty", "OFF", "OFF")),
        ({"room": "blind"}, ("blind", "None", "OFF")),
        ({"room": "watching", "floor_found": False}, ("watching", "None", "OFF")),
        ({"room": "watching", "floor_clear": False}, ("watching", "None", "OFF")),
        ({"replay": True}, ("empty", "None", "OFF")),
        ({"room": "private"}, ("private", "None", "ON")),
        ({"room": "private", "incidents": [incident()]}, ("private", "ON", "ON")),
    ],
)
def test_a_room_is_safe_only_while_a_fall_would_be_seen(changes, expected):
    assert (
        tuple(render(PARTS[name], state(**changes)) for name in ("room", "incident", "privacy")) == expected
    )


def test_nothing_stays_calm_when_a_unit_dies_without_its_last_will():
    assert PARTS["incident"]["expire_after"] == PARTS["room"]["expire_after"] > 2 * heartbeat.EVERY_S
    lasting = PARTS["open_incident"]
    assert not {"expire_after", "availability"} & set(lasting)
    seen = incident("i-2").model_copy(update={"status": "acknowledged"})
    shown = [render(lasting, state(incidents=each)) for each in ([], [seen], [seen, incident()])]
    assert shown == ["None", "acknowledged", "open"]


def test_a_sentence_stays_text_and_fits_an_entitys_state():
    sent = event().model_dump()
    sent["data"] |= {"sentence": '"{{ 1 }}' + 300 * "ü", "motion": None}
    assert render(PARTS["sentence"], json.dumps(sent)) == sent["data"]["sentence"][:255]
    activity = json.loads(render(PARTS["activity"], json.dumps(sent)))
    assert (activity["event_type"], activity["sentence"]) == ("unrecognised", sent["data"]["sentence"])
    assert json.loads(render(PARTS["activity"], event().model_dump_json()))["motion"] == "wave"


def test_the_model_entity_follows_an_update():
    idle = json.loads(render(PARTS["model"], state()))
    assert idle["installed_version"] == idle["latest_version"] == "m-1"
    busy = json.loads(render(PARTS["model"], state(update=UpdateStatus(latest="m-2", step="testing"))))
    assert (busy["latest_version"], busy["in_progress"]) == ("m-2", True)


def test_its_commands_are_the_units():
    assert [COMMANDS.validate_json(PARTS["privacy"][f"payload_{to}"]).on for to in ("on", "off")] == [
        True,
        False,
    ]
    assert COMMANDS.validate_json(PARTS["model"]["payload_install"])


def test_any_units_name_gives_a_topic_of_its_own_that_discovery_accepts(tmp_path):
    topics = {HomeAssistant(name, tmp_path, True).topic for name in ("Süd 1", "Söd 1", "S_d_1", "a.b")}
    assert len(topics) == 4
    assert all(re.fullmatch(r"homeassistant/device/roomscribe/[\w-]+/config", t, re.ASCII) for t in topics)


def test_by_default_nothing_is_sent_for_it(broker, start_unit):
    heard = broker.start().subscribe()
    start_unit().outbox.put(event())
    until(lambda: heard.events and heard.availability == "online")
    assert {message.topic.split("/")[-1] for message in heard.messages} == {
        "state",
        "availability",
        "descriptions",
    }


def test_a_backlog_and_a_reconnection_fire_nothing(broker, start_unit):
    heard = broker.start().subscribe()
    broker.stop()
    with start_unit(home_assistant=True) as unit:
        unit.outbox.put(event(), alert())
    broker.start()
    unit = start_unit(home_assistant=True)
    until(lambda: heard.events and heard.on("alerts") and heard.on("config"))
    unit.outbox.put(fresh := event(), alarm := alert())
    until(lambda: heard.on("live_descriptions") and heard.on("live_alerts"))
    assert (ids(heard, "live_descriptions"), ids(heard, "live_alerts")) == ([fresh.id], [alarm.id])
    assert heard.on("live_alerts")[0].qos == 0  # so the broker keeps none for a Home Assistant that is away
    assert not broker.subscribe().on("live_alerts")


def test_a_timely_redelivery_fires_nothing(broker, start_unit, monkeypatch):
    monkeypatch.setattr(outbox, "LATE_AFTER_S", 999)
    heard, unit = broker.start().subscribe(), start_unit(home_assistant=True)
    until(lambda: heard.availability == "online")
    acknowledge = unit.outbox.acknowledge

    def lose_the_connection(_parcel):
        unit.outbox.acknowledge = acknowledge
        raise connection.BrokerError("the acknowledgement was lost")

    unit.outbox.acknowledge = lose_the_connection
    unit.outbox.put(first := event())
    until(lambda: ids(heard, "descriptions") == [first.id] * 2)
    unit.outbox.put(second := event())
    until(lambda: second.id in ids(heard, "live_descriptions"))
    assert ids(heard, "live_descriptions") == [first.id, second.id]


@pytest.mark.parametrize("how", ["switched off", "erased"])
def test_the_discovery_is_removed(broker, start_unit, tmp_path, how):
    heard = broker.start().subscribe()
    with start_unit(home_assistant=True):
        until(lambda: heard.on("config"))
    assert discoveries(broker) == [discovery("room-12")]
    if how == "erased":
        folder = str(tmp_path / "room-12")
        assert main(["erase", "--unit", "room-12", "--state-dir", folder, "--broker", broker.url]) == 0
    else:
        start_unit()
    until(lambda: heard.on("config")[-1].payload == b"")
    assert discoveries(broker) == []


def test_a_broker_that_refuses_the_discovery_still_gets_the_events(broker, start_unit, tmp_path, caplog):
    (tmp_path / "rights").write_text("topic readwrite roomscribe/#\n")
    heard = broker.start("allow_anonymous true", f"acl_file {tmp_path / 'rights'}").subscribe()
    unit = start_unit(home_assistant=True)
    unit.outbox.put(event())
    until(lambda: heard.events and "refused a message on homeassistant/" in caplog.text)
    assert not unit.publisher.fault
