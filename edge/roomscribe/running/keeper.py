"""Keeps the daemon on the model that the ledger names. Its thread does all that could make a frame wait."""

from __future__ import annotations

import contextlib
import logging
import math
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from roomscribe.care.wording import Wording
from roomscribe.config import Settings
from roomscribe.errors import InputError
from roomscribe.events import Alert, Description
from roomscribe.messages.inbox import Refused
from roomscribe.messages.update_status import RejectedModel, Step, UpdateStatus
from roomscribe.pipeline import Pipeline
from roomscribe.running.lookout import Lookout
from roomscribe.running.probation import Probation
from roomscribe.system.process import returning_all_blocks
from roomscribe.updates.ledger import Ledger, Model
from roomscribe.updates.needs import needs_of
from roomscribe.updates.poller import Poller
from roomscribe.updates.slots import UNREADABLE, Slots

TURN_S = 0.5  # between looks at the ledger and the check, while an update is under way
IDLE_TURNS = 10  # that are slept through otherwise
SHOWN_REJECTIONS = 3
BOOT_ID = Path("/proc/sys/kernel/random/boot_id")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Successor:
    """A model that is loaded, and waits for the moment between two frames."""

    model: Model | None
    name: str
    pipeline: Pipeline
    wording: Wording


class Keeper:
    """Make it once the state folder is ours alone, and use it as a context.

    `step` and `check_now` belong to the frame loop, which `on_switch` is called from.
    """

    def __init__(
        self, settings: Settings, lookout: Lookout, name: str, on_switch: Callable[[str, Wording], None]
    ) -> None:
        """`lookout` runs the settings' bundle, which is called `name`."""
        self._settings, self._lookout, self._on_switch = settings, lookout, on_switch
        self._slots = Slots(settings.state_folder, settings.bundle)
        self._poller = Poller(settings, self._slots)
        self._boot = BOOT_ID.read_text().strip() if BOOT_ID.exists() else "unknown"
        self._fallback_name = name
        self._ledger = Ledger()
        self._failed: dict[Model, Callable[[], None]] = {}  # not on disk yet, and what puts it there
        self._fault = ""
        self._stopping, self._bell = False, threading.Event()
        self._thread = threading.Thread(target=self._keep, name="updates", daemon=True)

        # The thread hands over a successor, and leaves `_running` alone until the frame loop has taken it.
        self._successor: Successor | None = None
        self._running: tuple[Model | None, Probation] = None, self._probation(0.0)

        self.status = UpdateStatus()

    def __enter__(self) -> Keeper:
        """Returns with the installed model in place, so that no frame meets another."""
        self._guarded(self._recover)
        for _ in range(3):  # the current model, the previous one, the fallback
            self._guarded(self._follow_ledger)
        self.step()
        self._show()
        self._thread.start()
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self._stopping = True
        self._bell.set()
        self._thread.join(10)
        crashed = error and issubclass(error, Exception) and not issubclass(error, InputError)
        if self._ledger.running_in and not crashed:
            with contextlib.suppress(InputError), self._slots.changing() as ledger:
                ledger.running_in = None

    def step(self) -> list[Description | Alert]:
        """Between two frames. Returns any action that the new model finds to have ended already."""
        probation = self._running[1]
        probation.note(self._lookout.effort, self._lookout.failure)
        if (successor := self._successor) is None:
            return []
        news = self._lookout.tell(lambda pipeline: pipeline.adopt(successor.pipeline))
        self._on_switch(successor.name, successor.wording)
        self._running = successor.model, self._probation(probation.usual_frame_s)
        self._successor = None
        log.info("the model is now %s", successor.name)
        return news

    def check_now(self) -> None:
        if not self._settings.updates.url:
            raise Refused("no update server is set on this unit; see url under [updates] in its settings")
        self._poller.asked = True
        self._bell.set()

    def _keep(self) -> None:
        while not self._stopping:
            busy = self.status.step != "idle" or self._poller.asked or self._failed
            self._bell.wait(TURN_S * (1 if busy else IDLE_TURNS))
            self._bell.clear()
            if not self._stopping:
                self._guarded(self._poller.follow, self._follow_ledger)
                self._show()
        self._poller.stop()
        self._guarded(self._judge)

    def _guarded(self, *tasks: Callable[[], None]) -> None:
        fault = ""
        for task in tasks:
            try:
                task()
            except Exception as error:
                fault = str(error) if isinstance(error, InputError) else f"updates have failed: {error!r}"
                if fault != self._fault:
                    log.error("%s", fault, exc_info=not isinstance(error, InputError))
        self._fault = fault

    def _recover(self) -> None:
        if self._slots.read().running_in:
            with self._slots.changing() as ledger:
                ledger.recover(self._boot)

    def _follow_ledger(self) -> None:
        if self._successor:
            return
        try:
            self._judge()
        finally:  # a model that has failed is left even if the disk cannot record it
            wanted = next(
                m for m in (self._ledger.current, self._ledger.previous, None) if m not in self._failed
            )
            if wanted != self._running[0]:
                self._prepare(wanted)

    def _judge(self) -> None:
        self._read_ledger()
        model, probation = self._running
        if model and self._is_on_probation(model):
            if probation.fault:
                self._reject(model, probation.fault)
            elif probation.passed:
                self._change(lambda ledger: ledger.approve(model))
                log.info("the model %s has passed its probation", model.name)
            elif not self._ledger.running_in:
                self._mark(model)
        for failed, record in list(self._failed.items()):
            record()
            self._read_ledger()
            del self._failed[failed]

    def _read_ledger(self) -> None:
        known, self._ledger = self._ledger, self._slots.read()
        if self._ledger.setback == UNREADABLE:
            self._change(lambda _: None)  # sets it aside
        for rejection in self._ledger.rejected[-1:]:
            if rejection not in known.rejected:
                log.warning("the model %s was rejected: %s", rejection.model.name, rejection.reason)

    def _prepare(self, model: Model | None) -> None:
        if model and self._is_on_probation(model):
            self._mark(model)
        self._show("switching")
        settings, bundle = self._settings, None
        try:
            bundle = self._slots.bundle(model)
            pipeline = Pipeline(bundle, None, settings.providers, settings.language)
            if self._lookout.has_seen_images:
                with returning_all_blocks():
                    pipeline.open_eyes()
            self._successor = Successor(model, bundle.name, pipeline, Wording.of(bundle, settings.language))
        except Exception as error:
            if model is None:
                raise
            if bundle is None:
                log.error("%s", error)
                self._failed[model] = partial(self._slots.lose, model)
            else:
                reason = f"it cannot be loaded: {str(error).removeprefix(f'{bundle.origin}: ')}"
                self._reject(model, reason, str(needs_of(settings, self._slots)))

    def _reject(self, model: Model, reason: str, needs: str | None = None) -> None:
        def record() -> None:
            with self._slots.changing() as ledger:
                ledger.reject(model, reason, needs)

        self._failed[model] = record

    def _is_on_probation(self, model: Model | None) -> bool:
        return self._ledger.on_probation and model == self._ledger.current

    def _mark(self, model: Model) -> None:
        """On disk before the model can crash us, so that the next start knows what did."""

        def mark(ledger: Ledger) -> None:
            if ledger.current == model and ledger.on_probation:
                ledger.running_in = self._boot

        self._change(mark)

    def _change(self, change: Callable[[Ledger], None]) -> None:
        with self._slots.changing() as ledger:
            change(ledger)
        self._ledger = ledger

    def _show(self, step: Step | None = None) -> None:
        ledger, poller, (model, probation) = self._ledger, self._poller, self._running
        on_probation = self._is_on_probation(model)
        note = self._fault or poller.fault or ledger.setback
        previous = ledger.previous.name if ledger.previous else self._fallback_name
        idle: Step = "switching" if self._successor else "probation" if on_probation else "idle"
        self.status = UpdateStatus(
            channel=self._settings.updates.channel if self._settings.updates.url else None,
            step=step or poller.step or idle,
            ok=not note,
            note=note,
            latest=poller.offer.name if poller.offer else None,
            checked=poller.checked,
            previous=previous if ledger.current else None,
            probation_left_minutes=math.ceil(probation.left_s / 60) if on_probation else None,
            rejected=tuple(
                RejectedModel(name=each.model.name, reason=each.reason)
                for each in ledger.rejected[-SHOWN_REJECTIONS:]
            ),
        )

    def _probation(self, usual_frame_s: float) -> Probation:
        return Probation(60 * self._settings.updates.probation_minutes, self._lookout.effort, usual_frame_s)
