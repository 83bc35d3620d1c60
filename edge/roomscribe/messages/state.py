"""The payload of the retained `state` topic. Its times are by the unit's clock, in the unit's time zone."""

from __future__ import annotations

from typing import Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from roomscribe.events import Incident, PersonState, RoomState
from roomscribe.messages.heartbeat import Heartbeat
from roomscribe.messages.update_status import UpdateStatus

PrivacyReason = Literal["no_consent", "privacy_mode", "pause", "unreadable"]


class Part(BaseModel):
    """Whether a part of the unit works and, if not, why."""

    model_config = ConfigDict(frozen=True)

    ok: bool = True
    note: str = ""

    @staticmethod
    def of(fault: str) -> Part:
        return Part(ok=not fault, note=fault)


class PrivacyState(BaseModel):
    model_config = ConfigDict(frozen=True)

    reason: PrivacyReason | None = Field(default=None, description="Why the room is `private`")
    until: AwareDatetime | None = Field(default=None, description="When a pause ends")
    consent: bool | None = Field(
        default=None, description="Whether it is recorded. Null without a live camera"
    )


class SeenPerson(PersonState):
    since: AwareDatetime = Field(description="When this posture was first seen")


class OpenIncident(Incident):
    since: AwareDatetime = Field(description="When it was first raised")


class UnitState(RoomState):
    """What the unit can see, and how it is doing. Valid only while `availability` is `online`."""

    people: tuple[SeenPerson, ...] = ()
    incidents: tuple[OpenIncident, ...] = ()
    since: AwareDatetime = Field(description="When `room` took this value")
    privacy: PrivacyState = PrivacyState()
    sensor: Part = Part()
    storage: Part = Part()
    update: UpdateStatus = UpdateStatus()
    dropped_events: int = 0
    skipped_images: int = 0
    simulated: bool = False
    replay: bool = False
    model: str
    version: str
    heartbeat: Heartbeat | None = None
