"""Whether the unit may look: consent, privacy mode and the timed pause. In doubt it may not."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable
from pathlib import Path

from roomscribe.errors import InputError
from roomscribe.messages.state import PrivacyReason
from roomscribe.privacy.consent import ConsentFile
from roomscribe.privacy.setting import Mode, SettingFile
from roomscribe.system.worker import Worker

__all__ = ["Mode", "Privacy"]

LOOK_EVERY_S = 3.0  # for damage, and to try a failed write again
LOOK_FOR_CONSENT_EVERY_S = 1.0  # for a change by `roomscribe consent`
STORING_S = 3.0  # the longest wait for the disk; the frame loop counts as stalled after 5 s
FAREWELL_S = 5.0
_NOT_STORED = "a privacy setting is not stored, and may not survive a restart"

log = logging.getLogger(__name__)


class Privacy:
    """A change holds at once. While this is entered as a context, its own thread stores it."""

    def __init__(self, folder: Path, unit: str, needs_consent: bool) -> None:
        self.needs_consent = needs_consent
        self._file, self._consent_file = SettingFile(folder), ConsentFile(folder, unit)
        self._mode = self._file.loaded
        self._lock = threading.Lock()
        self._consent = self._consent_file.read()
        self._consent_change: Callable[[], None] | None = None  # not on disk yet
        self._withdrawn = False  # by that change
        self._failure = self._consent_damage = ""
        self._tried = threading.Event()  # set when the thread has tried to store the last change
        self._tried.set()
        self._due_s = 0.0  # for that
        every_s = LOOK_FOR_CONSENT_EVERY_S if needs_consent else LOOK_EVERY_S
        self._worker = Worker("privacy", self._store, every_s)

    def __enter__(self) -> Privacy:
        self._worker.wake()
        self._worker.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._worker.stop(FAREWELL_S)

    @property
    def fault(self) -> str:
        """Why the last change is not on disk, or which file was damaged."""
        if not self._tried.is_set() and time.monotonic() >= self._due_s:
            return f"{_NOT_STORED}: the disk does not answer"
        return self._failure or self._file.damage or self._consent_damage

    @property
    def consented(self) -> bool:
        return bool(self._consent) and not self._withdrawn

    @property
    def mode(self) -> Mode:
        """Why the unit may not look now, if so."""
        if self.needs_consent and not self.consented:
            return Mode("no_consent", time.monotonic())
        return self._chosen()

    @property
    def is_on_for_good(self) -> bool:
        return self._mode.reason in ("privacy_mode", "unreadable")

    def switch(self, on: bool, pause_s: float | None = None) -> None:
        now_s, before = time.monotonic(), self._chosen()
        reason: PrivacyReason | None = None if not on else "pause" if pause_s else "privacy_mode"
        since_s = before.since_s if on == bool(before.reason) else now_s
        self._mode = Mode(reason, since_s, now_s + pause_s if pause_s else None)
        self._file.damage = ""  # staff have chosen anew
        self._changed()

    def give_consent(self, by: str) -> None:
        """Holds only once it is on disk."""
        with self._lock:
            self._consent_change = lambda: self._consent_file.give(by)
        self._changed()

    def withdraw_consent(self) -> None:
        with self._lock:
            self._consent_change, self._withdrawn = self._consent_file.withdraw, True
        self._changed()

    def wait_for_disk(self) -> None:
        """Until the last change would survive a kill, or `fault` says why not."""
        self._tried.wait(max(0.0, self._due_s - time.monotonic()))

    def _changed(self) -> None:
        if self._tried.is_set():  # or a disk that hangs would be waited for again with every command
            self._due_s = time.monotonic() + STORING_S
        self._tried = threading.Event()
        self._worker.wake()

    def _chosen(self) -> Mode:
        mode = self._mode
        return Mode(None, mode.until_s) if mode.until_s and mode.until_s <= time.monotonic() else mode

    def _store(self) -> None:
        tried, failure = self._tried, ""
        for step in (self._keep_mode, self._follow_consent):
            try:
                step()
            except InputError as error:
                failure = f"{_NOT_STORED}: {error}"
        if failure and failure != self._failure:
            log.error("%s", failure)
        self._failure = failure
        tried.set()

    def _keep_mode(self) -> None:
        self._file.keep(self._chosen())

    def _follow_consent(self) -> None:
        if change := self._consent_change:
            change()
        consent = self._consent_file.read()
        with self._lock:
            if self._consent_change is change:
                self._consent, self._consent_change, self._withdrawn = consent, None, False
        damage = ""
        if not consent and self._consent_file.set_aside_if_damaged():
            damage = f"the record of consent was damaged (see {self._consent_file.damaged}); record it again"
            if not self._consent_damage:
                log.error("%s", damage)
        self._consent_damage = damage
