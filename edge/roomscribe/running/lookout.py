"""Drives the pipeline from a source, and reports the room as `blind` whenever either of them fails."""

from __future__ import annotations

import contextlib
import logging
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from roomscribe.bundle import Bundle
from roomscribe.captures import Capture
from roomscribe.care.memory import CareState
from roomscribe.errors import InputError
from roomscribe.events import Alert, Description, RoomPlan, RoomState
from roomscribe.frames import Array, Skeletons
from roomscribe.perception.runtime import CPU
from roomscribe.pipeline import BLIND_AFTER_S, Pipeline
from roomscribe.running.effort import Effort
from roomscribe.sources.opening import Source, as_text
from roomscribe.sources.replay import Feed, SourceEnded
from roomscribe.system.process import returning_all_blocks

if TYPE_CHECKING:
    from roomscribe.sources.kinect.live import Kinect

WAIT_S = 0.5  # for frames, in one step; a command waits as long at most
DISTRUST_S = 10.0  # after the pipeline has failed, so that one that keeps failing never looks well
NOT_DESCRIBING = (
    "descriptions are off, as the bundle has no pose networks; see `roomscribe-export add-vision`"
)
_FAULTS = {"covered": "the camera is covered", "frozen": "the camera's picture is frozen"}

log = logging.getLogger(__name__)


class View(NamedTuple):
    room: RoomState
    figures: dict[int, Array]
    fault: str  # why the room is blind; "" if it is not


class Lookout:
    """Starts reading its source at the first `step`."""

    def __init__(
        self,
        bundle: Bundle,
        source: Source,
        speed: float,
        providers: Sequence[str] = (CPU,),
        language: str = "en",
    ) -> None:
        self.effort = Effort()
        self.failure = ""  # the last
        self.has_seen_images = False
        self._source, self._speed = source, speed
        self._pipeline = Pipeline(bundle, source.recording, providers, language=language)
        self._room, self._figures = self._pipeline.state, self._pipeline.figures
        self.care_state = self._pipeline.care_state
        self._feed: Feed | Kinect | None = None
        self._ended = ""  # why
        self._private = False
        self._seen_s = self._failed_s = float("-inf")

    def step(self) -> list[Description | Alert]:
        """Waits briefly for frames. Returns the actions that have ended, and any alerts."""
        if self._private:
            time.sleep(WAIT_S)
            return []
        feed = self._feed = self._feed or self._source.camera or Feed(self._source.blocks, self._speed)
        if self._source.camera and not self._ended:
            self._source.camera.start()
        try:
            block = feed.get(WAIT_S, self._pipeline.due_s) if isinstance(feed, Feed) else feed.get(WAIT_S)
        except SourceEnded:
            log.info("%s", self._source.end_note)
            return self.end(self._source.end_note)
        except Exception as error:
            log.error("the source failed: %s", error, exc_info=not isinstance(error, InputError))
            return self.end(as_text(f"the source failed: {error}"))
        if block is not None:
            return self._see(block)
        # A recording's gaps are in its timestamps. How long we waited for it must not change its events.
        if self.frames and not self._ended and self._source.recording is None:
            return self.tell(lambda pipeline: pipeline.tick(time.monotonic() - self._seen_s))
        return []

    def end(self, why: str, goes_on: bool = False) -> list[Description | Alert]:
        """Stops reading for good, and closes the open segment. If life `goes_on`, who is down stays down."""
        if self._feed:
            self._feed.stop()
        was_open, self._ended = not self._ended, why
        live = self._source.recording is None  # a replay does not go on
        return self.tell(Pipeline.pause if goes_on and live else Pipeline.finish) if was_open else []

    def look_away(self) -> list[Description | Alert]:
        """Ends a live camera's process, or halts a replay, until `look_again`. The room is `private`."""
        if self._private:
            return []
        self._private = True
        if self._source.camera:
            self._source.camera.stop()
        elif isinstance(self._feed, Feed):
            self._feed.pause()
        return self.tell(Pipeline.pause)

    def look_again(self) -> None:
        if self._private and isinstance(self._feed, Feed):
            self._feed.resume()
        self._private = False

    def restore(self, care: CareState) -> None:
        self._pipeline.restore(care)
        self.care_state = self._pipeline.care_state

    @property
    def frames(self) -> int:
        return self.effort.frames

    @property
    def plan(self) -> RoomPlan | None:
        return self._pipeline.plan

    def tell(self, call: Callable[[Pipeline], list[Description | Alert]]) -> list[Description | Alert]:
        """Calls the pipeline. If that fails, it starts afresh, with the incidents that it had."""
        news = []
        try:
            news = call(self._pipeline)
            was_describing = self._room.describing
            self._room, self._figures = self._pipeline.state, self._pipeline.figures
            if was_describing and not self._room.describing:
                log.warning("%s", NOT_DESCRIBING)
        except Exception as error:
            if time.monotonic() - self._failed_s > DISTRUST_S:
                log.exception("recognition failed, and starts afresh")
            self.failure, self._failed_s = f"recognition failed: {error!r}", time.monotonic()
            self.effort = self.effort._replace(failures=self.effort.failures + 1)
            self._pipeline.restart(self._source.recording)
        self.care_state = self._pipeline.care_state
        return news

    def view(self) -> View:
        if self._private:
            return self._unseen("private", "")
        if self.failure and self._seen_s - self._failed_s < DISTRUST_S:
            return self._unseen("blind", self.failure)
        if fault := self._ended or (self._source.camera and self._source.camera.fault):
            return self._unseen("blind", fault)
        if time.monotonic() - self._seen_s > BLIND_AFTER_S:
            return self._unseen("blind", "no frames are arriving")
        if self._room.room == "blind":
            return View(self._room, {}, _FAULTS.get(self._room.fault or "", "the room has not been seen yet"))
        return View(self._room, self._figures, "")

    def _see(self, block: Capture | Skeletons) -> list[Description | Alert]:
        times_s = [block.time_s] if isinstance(block, Capture) else block.time_s.tolist()
        loads_networks = isinstance(block, Capture) and not self.has_seen_images
        self.has_seen_images |= loads_networks
        self._seen_s = time.monotonic()
        with returning_all_blocks() if loads_networks else contextlib.nullcontext():
            news = self.tell(lambda pipeline: pipeline.feed(block))
        self.effort = self.effort.after(
            times_s, time.monotonic() - self._seen_s, self._room.room == "watching"
        )
        return news

    def _unseen(self, room: Literal["blind", "private"], fault: str) -> View:
        incidents = tuple(case.incident for case in self.care_state.cases)
        return View(RoomState(room=room, describing=self._room.describing, incidents=incidents), {}, fault)
