"""Whether the unit may look: consent, privacy mode and the timed pause. In doubt it may not."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from roomscribe.errors import InputError
from roomscribe.messages.commands import LONGEST_PAUSE_MINUTES
from roomscribe.messages.state import PrivacyReason
from roomscribe.privacy.consent import ConsentFile, save_state
from roomscribe.system.clock import Moment

FILE_NAME = "privacy.json"
LOOK_EVERY_S = 1.0  # for a change by `roomscribe consent`, and to try a failed write again
SAVE_PAUSE_EVERY_S = 60.0  # the most that a reboot adds to a pause, besides the time without power
FAREWELL_S = 5.0

log = logging.getLogger(__name__)


class _Stored(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    format: Literal[1]
    on: bool
    saved: Moment
    for_s: float = Field(ge=0, le=1e9)  # how long it had been so by then
    left_s: float | None = Field(ge=0, le=60 * LONGEST_PAUSE_MINUTES)  # of a pause


class Mode(NamedTuple):
    """The times are monotonic."""

    reason: PrivacyReason | None  # None: the unit may look
    since_s: float
    until_s: float | None = None


class Privacy:
    """A change holds at once. While this is entered as a context, its own thread stores it."""

    def __init__(self, folder: Path, unit: str, needs_consent: bool) -> None:
        self.fault = ""  # why the last change is not on disk
        self.needs_consent = needs_consent
        self._path, self._consent_file = folder / FILE_NAME, ConsentFile(folder, unit)
        self._mode = self._saved = self._load()
        self._saved_s = float("-inf")
        self._lock = threading.Lock()
        self._consent = self._consent_file.read()
        self._consent_change: Callable[[], None] | None = None  # not on disk yet
        self._withdrawn = False  # by that change
        self._work, self._closing = threading.Event(), False
        self._thread = threading.Thread(target=self._run, name="privacy", daemon=True)

    def __enter__(self) -> Privacy:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing = True
        self._work.set()
        self._thread.join(FAREWELL_S)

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
        self._work.set()

    def give_consent(self, by: str) -> None:
        """Holds only once it is on disk."""
        with self._lock:
            self._consent_change = lambda: self._consent_file.give(by)
        self._work.set()

    def withdraw_consent(self) -> None:
        with self._lock:
            self._consent_change, self._withdrawn = self._consent_file.withdraw, True
        self._work.set()

    def _chosen(self) -> Mode:
        mode = self._mode
        return Mode(None, mode.until_s) if mode.until_s and mode.until_s <= time.monotonic() else mode

    def _load(self) -> Mode:
        now = Moment.now()
        try:
            stored = _Stored.model_validate_json(self._path.read_bytes())
        except FileNotFoundError:
            return Mode(None, now.boot_s)
        except (OSError, ValueError):
            log.error("%s: cannot be read, so the room is private until privacy is switched off", self._path)
            return Mode("unreadable", now.boot_s)
        since_s = now.boot_s - now.likely_since(stored.saved) - stored.for_s
        if not stored.on or stored.left_s is None:
            return Mode("privacy_mode" if stored.on else None, since_s)
        # Never by the wall clock: a wrong one would switch the camera on in the middle of personal care.
        return Mode("pause", since_s, now.boot_s + stored.left_s - now.surely_since(stored.saved))

    def _run(self) -> None:
        closing = False
        while not closing:
            self._work.wait(LOOK_EVERY_S)
            self._work.clear()
            closing, fault = self._closing, ""
            for step in (self._save_mode, self._follow_consent):
                try:
                    step()
                except InputError as error:
                    fault = f"a privacy setting is not stored, and may not survive a restart: {error}"
            if fault and fault != self.fault:
                log.error("%s", fault)
            self.fault = fault

    def _save_mode(self) -> None:
        now, mode = Moment.now(), self._chosen()
        if mode == self._saved and not (mode.until_s and now.boot_s - self._saved_s > SAVE_PAUSE_EVERY_S):
            return
        left_s = mode.until_s and min(max(0.0, mode.until_s - now.boot_s), 60 * LONGEST_PAUSE_MINUTES)
        for_s = max(0.0, now.boot_s - mode.since_s)
        try:
            save_state(
                self._path, _Stored(format=1, on=bool(mode.reason), saved=now, for_s=for_s, left_s=left_s)
            )
        except InputError:
            if mode.reason == "privacy_mode":
                with suppress(OSError):  # an empty file fits on a full disk, and is read as private
                    self._path.write_bytes(b"")
            raise
        self._saved, self._saved_s = mode, now.boot_s

    def _follow_consent(self) -> None:
        if change := self._consent_change:
            change()
        consent = self._consent_file.read()
        with self._lock:
            if self._consent_change is change:
                self._consent, self._consent_change, self._withdrawn = consent, None, False
