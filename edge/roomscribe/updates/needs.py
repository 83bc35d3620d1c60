"""What a unit asks of a bundle."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from roomscribe import __version__
from roomscribe.config import Settings
from roomscribe.perception.runtime import CPU
from roomscribe.sources.opening import holds_images
from roomscribe.updates.slots import Slots

POSE = "pose"


@dataclass(frozen=True)
class Needs:
    language: str = "en"
    providers: tuple[str, ...] = (CPU,)
    pose: bool = False  # it has a camera, and describes what that sees

    def __str__(self) -> str:
        return f"{__version__} {self.language} {','.join(self.providers)} pose={self.pose}"


def needs_of(settings: Settings, slots: Slots) -> Needs:
    """A camera that gets descriptions from its current model, or from its fallback, must keep them."""
    camera = settings.source == "kinect" or (
        settings.source != "none" and holds_images(Path(settings.source))
    )
    pose = camera and any(slots.holds(model, POSE) for model in (slots.read().current, None))
    return Needs(settings.language, tuple(settings.providers), pose)
