"""The `update` part of the `state` topic: where the unit stands with its models."""

from __future__ import annotations

from typing import Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

Step = Literal["idle", "checking", "downloading", "testing", "switching", "probation"]


class RejectedModel(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    reason: str


class UpdateStatus(BaseModel):
    """The model that runs is the state's `model`. A fault here never stops the watch over the room."""

    model_config = ConfigDict(frozen=True)

    channel: str | None = Field(default=None, description="Null if the unit asks no server for models")
    step: Step = "idle"
    ok: bool = Field(default=True, description="False if the last check failed, or its model was rejected")
    note: str = Field(default="", description="Why not")
    latest: str | None = Field(default=None, description="The model that the channel offered at `checked`")
    checked: AwareDatetime | None = Field(default=None, description="When the server last answered validly")
    previous: str | None = Field(default=None, description="The model that a rollback would return to")
    probation_left_minutes: int | None = Field(default=None, description="Of someone being in view")
    rejected: tuple[RejectedModel, ...] = Field(default=(), description="The latest few, newest last")
