"""JSON Schemas and an AsyncAPI file, from the models that write and read the messages.

`python -m roomscribe.fleet.schemas docs/api` renews the published ones.
"""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import Field, TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode

from roomscribe import __version__
from roomscribe.care.summary import Handover
from roomscribe.delivery.home_assistant import LIVE_TOPICS
from roomscribe.delivery.publisher import RETAINED_TOPICS, topic
from roomscribe.events import Alert, Description, Event
from roomscribe.messages.commands import COMMANDS, Result
from roomscribe.messages.state import UnitState

_DESCRIPTION, _ALERT = "roomscribe.description", "roomscribe.alert"


class _Sent(Event):
    time: str = Field(json_schema_extra={"format": "date-time"}, description="In UTC, by the unit's clock")
    late: bool = Field(default=False, description="It waited to be sent: a record, not news. Only over MQTT")


class DescriptionEvent(_Sent):
    """A CloudEvents 1.0 event: one finished action. A redelivery has the same id."""

    type: Literal["roomscribe.description"] = Field()
    data: Description


class AlertEvent(_Sent):
    """A CloudEvents 1.0 event: news of an incident. A redelivery has the same id, a repeat a new one."""

    type: Literal["roomscribe.alert"] = Field()
    data: Alert


PAYLOADS: dict[str, TypeAdapter[Any]] = {
    "description": TypeAdapter(DescriptionEvent),
    "alert": TypeAdapter(AlertEvent),
    "state": TypeAdapter(UnitState),
    "summary": TypeAdapter(Handover),
    "command": COMMANDS,
    "result": TypeAdapter(Result),
}


class _Channel(NamedTuple):
    payload: str
    summary: str
    qos: int = 1


_CHANNELS = {
    "descriptions": _Channel("description", "Each finished action, at least once"),
    "alerts": _Channel("alert", "News of each incident, at least once"),
    "state": _Channel("state", "The present. It holds only while availability is online"),
    "availability": _Channel("availability", "Whether the unit is there. Also its last will"),
    "summary": _Channel("summary", "This shift and the last"),
    "command": _Channel("command", "Orders from staff. Retained or expired ones are ignored"),
    "result": _Channel("result", "The answer to each command"),
    LIVE_TOPICS[_DESCRIPTION]: _Channel("description", "With home_assistant on: at once or never", qos=0),
    LIVE_TOPICS[_ALERT]: _Channel("alert", "With home_assistant on: at once or never", qos=0),
}


class _Portable(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def tagged_union_schema(self, schema: Any) -> dict[str, Any]:
        """Without OpenAPI's `discriminator`, which AsyncAPI defines differently."""
        return {"oneOf": super().tagged_union_schema(schema)["oneOf"]}


def documents() -> dict[str, str]:
    """The text of each file, by name."""
    files = {
        f"{name}.schema.json": {
            "$schema": _Portable.schema_dialect,
            **adapter.json_schema(schema_generator=_Portable),
        }
        for name, adapter in PAYLOADS.items()
    }
    files["asyncapi.json"] = _asyncapi()
    return {name: json.dumps(content, indent=2) + "\n" for name, content in files.items()}


def _asyncapi() -> dict[str, Any]:
    mode: JsonSchemaMode = "validation"
    payloads, shared = TypeAdapter.json_schemas(
        [(name, mode, adapter) for name, adapter in PAYLOADS.items()],
        ref_template="#/components/schemas/{model}",
        schema_generator=_Portable,
    )
    messages: dict[str, Any] = {name: {"payload": schema} for (name, _), schema in payloads.items()}
    messages["availability"] = {
        "contentType": "text/plain",
        "payload": {"type": "string", "enum": ["online", "offline"]},
    }
    return {
        "asyncapi": "3.0.0",
        "info": {
            "title": "Roomscribe unit",
            "version": __version__,
            "description": "What one unit sends and receives over MQTT. Later releases may add keys.",
        },
        "defaultContentType": "application/json",
        "channels": {
            name: {
                "address": topic("{unit}", name),
                "summary": channel.summary,
                "parameters": {"unit": {"description": "The unit's name, such as room-12"}},
                "messages": {channel.payload: {"$ref": f"#/components/messages/{channel.payload}"}},
            }
            for name, channel in _CHANNELS.items()
        },
        "operations": {
            name: {
                "action": "receive" if name == "command" else "send",
                "channel": {"$ref": f"#/channels/{name}"},
                "bindings": {"mqtt": {"qos": channel.qos, "retain": name in RETAINED_TOPICS}},
            }
            for name, channel in _CHANNELS.items()
        },
        "components": {"messages": messages, "schemas": shared["$defs"]},
    }


if __name__ == "__main__":
    (folder,) = map(Path, sys.argv[1:])
    folder.mkdir(parents=True, exist_ok=True)
    for file_name, text in documents().items():
        (folder / file_name).write_text(text)
