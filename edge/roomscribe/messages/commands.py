"""What staff can tell a unit, from the page or over MQTT, and what it answers.

To add a command: write its model, name it in `Command`, and give it a case in `Ward.obey`.
"""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import (
    AwareDatetime,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    TypeAdapter,
    model_validator,
)

MAX_BYTES = 4096
LONGEST_PAUSE_MINUTES = 240

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


class _Command(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    id: Name | None = Field(default=None, description="Comes back in the result. The same id is obeyed once")
    expires: AwareDatetime | None = Field(
        default=None, description="By the unit's clock. Ignored after this time"
    )


class Acknowledge(_Command):
    """Someone is on the way: the alert stops repeating."""

    command: Literal["acknowledge"]
    incident: Name


class Close(_Command):
    """Staff have dealt with the incident."""

    command: Literal["close"]
    incident: Name


class RaiseTestAlert(_Command):
    """Opens an incident that is marked as a test."""

    command: Literal["test_alert"]


class SetPrivacy(_Command):
    """Switches privacy mode on or off. With `minutes` it is a pause, which ends by itself."""

    command: Literal["privacy"]
    on: bool
    minutes: float | None = Field(default=None, gt=0, le=LONGEST_PAUSE_MINUTES)

    @model_validator(mode="after")
    def _only_a_pause_has_a_length(self) -> SetPrivacy:
        if self.minutes and not self.on:
            raise ValueError("minutes goes only with on = true")
        return self


class GiveConsent(_Command):
    """Records consent to the camera. Taken on the unit's own page only, never over MQTT."""

    command: Literal["consent"]
    by: Name = Field(description="Who recorded it, or where the signed form is kept")


class WithdrawConsent(_Command):
    """Switches the camera off until consent is recorded again."""

    command: Literal["withdraw_consent"]


class CheckForModel(_Command):
    """Asks the update server now. The outcome shows in the state's `update`."""

    command: Literal["check_for_model"]


Command = Acknowledge | Close | RaiseTestAlert | SetPrivacy | GiveConsent | WithdrawConsent | CheckForModel
COMMANDS: TypeAdapter[Command] = TypeAdapter(Annotated[Command, Field(discriminator="command")])


class Result(BaseModel):
    """The answer to one command."""

    id: str | None = None
    command: str | None = Field(default=None, description="Null if it could not be read")
    ok: bool
    note: str = Field(default="", description="Why it was not obeyed")
