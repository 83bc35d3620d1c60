"""What must outlast the process. It is stored whenever it changes, so nothing in it changes with a frame."""

from __future__ import annotations

from typing import Literal

from pydantic import BaseModel, ConfigDict

from roomscribe.events import Incident, Kind, Spot
from roomscribe.scene import Layout


class Case(BaseModel):
    model_config = ConfigDict(frozen=True)

    incident: Incident
    place: Spot | None = None  # where they are down, to know them again after a restart; None in a test


class Waiting(BaseModel):
    """Someone who is down, but not yet for long enough to alert."""

    model_config = ConfigDict(frozen=True)

    kind: Kind
    hidden: bool
    place: Spot


class CareState(BaseModel):
    model_config = ConfigDict(frozen=True)

    version: Literal[1] = 1
    cases: tuple[Case, ...] = ()
    opened: int = 0  # incidents so far
    waiting: tuple[Waiting, ...] = ()
    layout: Layout | None = None  # None: no camera has seen this room yet
