"""Every setting, with its default and its range."""

from __future__ import annotations

import os
import socket
from datetime import time
from pathlib import Path
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    model_validator,
)

from roomscribe.bundle import STARTER
from roomscribe.config.values import (
    Address,
    BrokerUrl,
    DigitsAsText,
    File,
    Language,
    Listen,
    Provider,
    SourceName,
    TimeOfDay,
    UnitName,
    WebUrl,
    broker_address,
)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, validate_default=True)


class BrokerSettings(Section):
    url: BrokerUrl = "mqtt://127.0.0.1:1883"
    allow_plaintext: bool = False
    protocol: Annotated[Literal["auto", "5", "3.1.1"], DigitsAsText] = "auto"
    ca_file: File | None = None
    certificate_file: File | None = None
    key_file: File | None = None
    username: str | None = None
    password_file: File | None = None
    home_assistant: bool = False

    @property
    def address(self) -> Address:
        return broker_address(self.url)

    @property
    def tls(self) -> bool:
        return self.url.startswith("mqtts:")


class HttpSettings(Section):
    listen: Listen = Address("127.0.0.1", 8080)
    password_file: File | None = None
    certificate_file: File | None = None
    key_file: File | None = None
    allowed_hosts: list[str] = []


class OutboxSettings(Section):
    max_events: int = Field(default=100_000, ge=1, le=1_000_000)


class HistorySettings(Section):
    keep_hours: float = Field(default=72, ge=1, le=720)
    shift_starts: list[TimeOfDay] = Field(default=[time(6), time(14), time(22)], min_length=1, max_length=24)

    @property
    def keep_s(self) -> float:
        return 3600 * self.keep_hours


class UpdateSettings(Section):
    url: WebUrl | None = None
    root_file: File | None = None
    channel: Annotated[str, DigitsAsText, AfterValidator(lambda name: name.strip().lower())] = "stable"
    check_every_minutes: float = Field(default=60, ge=1, le=10_080)
    max_megabytes: float = Field(default=100, gt=0, le=256)
    max_seconds: float = Field(default=900, ge=1, le=86_400)
    probation_minutes: float = Field(default=10, gt=0, le=1440)

    @model_validator(mode="after")
    def _a_server_needs_a_root(self) -> UpdateSettings:
        if self.url and not self.root_file:
            raise ValueError("url needs root_file, the repository's root.json")
        return self


class CameraSettings(Section):
    depth_mode: Annotated[
        Literal["far", "sharp", "wide"], BeforeValidator(lambda mode: str(mode).lower())
    ] = "far"
    fps: Literal[5, 15, 30] = 15
    power_cycle_command: list[str] = []


class Settings(Section):
    unit: UnitName = Field(default_factory=socket.gethostname)
    source: SourceName = "none"
    speed: float = Field(default=1.0, ge=0, allow_inf_nan=False)
    bundle: File = STARTER
    language: Language = "en"
    state_dir: File | None = None
    providers: list[Provider] = ["CPUExecutionProvider"]
    camera: CameraSettings = CameraSettings()
    broker: BrokerSettings = BrokerSettings()
    http: HttpSettings = HttpSettings()
    outbox: OutboxSettings = OutboxSettings()
    history: HistorySettings = HistorySettings()
    updates: UpdateSettings = UpdateSettings()

    @property
    def state_folder(self) -> Path:
        home = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state"
        return self.state_dir or Path(home, "roomscribe", self.unit)
