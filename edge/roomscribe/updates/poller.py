"""When a unit asks its server for a model, and what the last answer was."""

from __future__ import annotations

import logging
import math
import random
import time
from datetime import datetime

from roomscribe.config import Settings
from roomscribe.messages.update_status import Step
from roomscribe.updates.errand import Errand, Job
from roomscribe.updates.ledger import Model
from roomscribe.updates.slots import Slots

FIRST_CHECK_S = 60.0  # at most; at random, so that a home's units do not all ask at once after a power cut
RETRY_S = 300.0  # after a server that gave no valid answer
LEAST_PAUSE_S = 2.0  # between checks, however many are asked for

log = logging.getLogger(__name__)


class Poller:
    """Any thread may set `asked`. All else belongs to the one that calls `follow`."""

    def __init__(self, settings: Settings, slots: Slots) -> None:
        self.asked = False
        self.checked: datetime | None = None
        self.offer: Model | None = None
        self.fault = ""
        self._settings, self._slots = settings, slots
        self._interval_s = 60 * settings.updates.check_every_minutes
        self._errand: Errand | None = None
        self._started_s = -math.inf
        self._due_s = time.monotonic() + random.uniform(0, min(FIRST_CHECK_S, self._interval_s))

    @property
    def step(self) -> Step | None:
        """Of the check that is under way."""
        return self._errand.step if self._errand else None

    def follow(self) -> None:
        """Starts a check if one is due, or looks at the one that runs. It never waits."""
        url, now_s = self._settings.updates.url, time.monotonic()
        if errand := self._errand:
            errand.follow()
            if errand.answered:
                self.offer = errand.offer
            if errand.step == "idle":
                self._errand = None
                self._conclude(errand)
        elif url and (now_s >= self._due_s or (self.asked and now_s - self._started_s >= LEAST_PAUSE_S)):
            self.asked, self._started_s, self._due_s = False, now_s, now_s + RETRY_S
            job = Job.of(url, self._settings, self._slots)
            self._errand = Errand(job, self._settings.updates.max_seconds)

    def stop(self) -> None:
        if self._errand:
            self._errand.stop()

    def _conclude(self, errand: Errand) -> None:
        if errand.fault and errand.fault != self.fault:
            log.warning("updates: %s", errand.fault)
        self.fault = errand.fault
        pause_s = self._interval_s if errand.answered else min(RETRY_S, self._interval_s)
        self._due_s = time.monotonic() + pause_s * random.uniform(0.9, 1.1)
        if errand.answered:
            self.checked = datetime.now().astimezone().replace(microsecond=0)
        if errand.offer and errand.offer_crashed:
            with self._slots.changing() as ledger:
                ledger.reject(errand.offer, "it crashed in its test", str(errand.job.needs))
