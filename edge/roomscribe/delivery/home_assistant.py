"""Home Assistant's device discovery, and the news that its automations start from.

`descriptions` and `alerts` arrive at least once, and perhaps hours late: right for a record, wrong for
a trigger. So Home Assistant gets a copy of each event on a topic of its own, at once or never.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import logging
import re
from pathlib import Path
from typing import Any

from roomscribe import __version__
from roomscribe.delivery.publisher import topic
from roomscribe.messages.commands import SetPrivacy
from roomscribe.storage.schema import Parcel

MARKER_NAME = "home-assistant.announced"  # in the state folder, while the broker may hold a discovery
LIVE_TOPICS = {"roomscribe.description": "live_descriptions", "roomscribe.alert": "live_alerts"}
EXPIRE_S = 120  # four heartbeats: after a power cut, a broker can hold a dead unit's `online` for ever

log = logging.getLogger(__name__)


class HomeAssistant:
    """What one unit owes Home Assistant. If it is off, and never was on, that is nothing."""

    def __init__(self, unit: str, folder: Path, enabled: bool) -> None:
        self.topic = f"homeassistant/device/roomscribe/{_object_id(unit)}/config"
        self._unit, self._marker, self._enabled = unit, folder / MARKER_NAME, enabled
        self._told_up_to: dict[str, int] = {}  # seq, by type of event
        self._announced = enabled or self._marker.exists()
        try:
            if enabled:  # now: later, a disk that hangs would hold up the events
                self._marker.touch()
        except OSError as error:
            log.warning("%s: cannot be written: %s", self._marker, error.strerror)

    def removal(self) -> list[str]:
        """What to retain on `topic`, in turn, to take the device away. Nothing if it was never there.

        Each component is taken out first: Home Assistant 2025.3 ignores the empty payload on such a topic.
        """
        if not self._announced:
            return []
        device = discovery(self._unit)
        bare = {name: {"platform": part["platform"]} for name, part in device["components"].items()}
        return [json.dumps(device | {"components": bare}), ""]

    def announcement(self) -> list[str]:
        """What to retain on `topic` at each connection."""
        return [json.dumps(discovery(self._unit))] if self._enabled else self.removal()

    def settle(self, refusal: str, last: bool) -> None:
        """Takes the broker's answer to a part of the announcement. A refusal must not hold up the events."""
        if refusal:
            log.warning("the broker refused a message on %s: %s", self.topic, refusal)
        elif last and not self._enabled:
            self._announced = False
            with contextlib.suppress(OSError):  # then it is only removed once more
                self._marker.unlink()

    def live_topic(self, parcel: Parcel, late: bool) -> str | None:
        """Where to copy this sending of an event, with QoS 0. Only its first sending, if timely, has one."""
        if not self._enabled or late or parcel.seq <= self._told_up_to.get(parcel.type, 0):
            return None
        self._told_up_to[parcel.type] = parcel.seq
        return topic(self._unit, LIVE_TOPICS[parcel.type])


def _object_id(unit: str) -> str:
    """Discovery topics admit few characters. The hash keeps `Süd 1` and `Söd 1` apart."""
    safe = re.sub(r"[^a-zA-Z0-9_-]", "_", unit)
    return safe if safe == unit else f"{safe}-{hashlib.sha256(unit.encode()).hexdigest()[:8]}"


def discovery(unit: str) -> dict[str, Any]:
    """The unit's name is in no template, so it stays text."""
    key = f"roomscribe_{_object_id(unit)}"
    entities = {name: {**entity, "unique_id": f"{key}_{name}"} for name, entity in _entities(unit).items()}
    return {
        "device": {"identifiers": [key], "name": unit, "model": "Roomscribe", "sw_version": __version__},
        "origin": {"name": "Roomscribe", "sw_version": __version__},
        "components": entities | _triggers(unit),
    }


def _entities(unit: str) -> dict[str, dict[str, Any]]:
    state, command, live = (topic(unit, name) for name in ("state", "command", "live_descriptions"))
    online = {"topic": topic(unit, "availability")}
    present = {"state_topic": state, "availability": [online]}
    return {
        # These two tell of the past, and have no availability: coming back would look like a new event.
        "sentence": {
            "platform": "sensor",
            "name": "Sentence",
            "icon": "mdi:text",
            "state_topic": live,
            "value_template": "{{ value_json.data.sentence[:255] }}",
        },
        "activity": {
            "platform": "event",
            "name": "Activity",
            "icon": "mdi:walk",
            "state_topic": live,
            "event_types": ["recognised", "unrecognised"],
            "value_template": (
                "{% set d = value_json.data %}"
                "{{ {'event_type': 'recognised' if d.motion else 'unrecognised', 'motion': d.motion,"
                " 'object': d.object, 'sentence': d.sentence, 'confidence': d.confidence} | tojson }}"
            ),
        },
        # "Safe" only while a fall would be seen. An open incident stays on until the state expires.
        "incident": {
            "platform": "binary_sensor",
            "name": "Incident",
            "device_class": "safety",
            "state_topic": state,
            "value_template": (
                "{% set s = value_json %}{{ 'ON' if s.incidents else 'OFF' if s.room in ['watching', 'empty']"
                " and s.floor_found and s.get('floor_clear', true) and not (s.simulated or s.replay)"
                " else 'None' }}"
            ),
            "expire_after": EXPIRE_S,
            "availability_mode": "any",
            "availability": [
                online,
                {"topic": state, "value_template": "{{ 'online' if value_json.incidents else 'offline' }}"},
            ],
        },
        # This one never expires, and so must have no value that reads as calm.
        "open_incident": {
            "platform": "sensor",
            "name": "Open incident",
            "device_class": "enum",
            "options": ["open", "acknowledged"],
            "state_topic": state,
            "value_template": (
                "{% set all = value_json.incidents | map(attribute='status') | list %}"
                "{{ 'open' if 'open' in all else 'acknowledged' if all else 'None' }}"
            ),
        },
        "room": {
            "platform": "sensor",
            "name": "Room",
            "device_class": "enum",
            "options": ["watching", "empty", "blind", "private"],
            "value_template": "{{ value_json.room }}",
            "expire_after": EXPIRE_S,
            **present,
        },
        "privacy": {
            "platform": "switch",
            "name": "Privacy",
            "icon": "mdi:eye-off",
            "command_topic": command,
            "payload_on": SetPrivacy(command="privacy", on=True).model_dump_json(exclude_none=True),
            "payload_off": SetPrivacy(command="privacy", on=False).model_dump_json(exclude_none=True),
            "value_template": "{{ 'ON' if value_json.room == 'private' else 'OFF' }}",
            "state_on": "ON",
            "state_off": "OFF",
            **present,
        },
        "model": {
            "platform": "update",
            "name": "Model",
            "entity_category": "config",
            "command_topic": command,
            "payload_install": json.dumps({"command": "check_for_model"}),
            "value_template": (
                "{% set u = value_json['update'] %}"  # `.update` would be the dictionary's method
                "{{ {'installed_version': value_json.model, 'latest_version': u.latest or value_json.model,"
                " 'in_progress': u.step in ['downloading', 'testing', 'switching'],"
                " 'release_summary': u.note[:255]} | tojson }}"
            ),
            **present,
        },
    }


def _triggers(unit: str) -> dict[str, dict[str, Any]]:
    """Device triggers have no state, so not even Home Assistant's own reconnection fires them."""
    trigger = {"platform": "device_automation", "automation_type": "trigger"}
    return {
        "described": {
            **trigger,
            "type": "activity",
            "subtype": "any",
            "topic": topic(unit, "live_descriptions"),
        },
        "alerted": {
            **trigger,
            "type": "alert",
            "subtype": "open",
            "topic": topic(unit, "live_alerts"),
            "value_template": "{{ value_json.data.status }}",
            "payload": "open",
        },
    }
