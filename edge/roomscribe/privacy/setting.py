"""Privacy mode or the pause, as it is stored. Whatever goes wrong with the file, it errs towards private."""

from __future__ import annotations

import logging
import os
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from roomscribe.errors import InputError
from roomscribe.messages.commands import LONGEST_PAUSE_MINUTES
from roomscribe.messages.state import PrivacyReason
from roomscribe.system.clock import Moment
from roomscribe.system.files import drafts_of, replacing, save_state, sync_folder

FILE_NAME = "privacy.json"
SAVE_PAUSE_EVERY_S = 60.0  # the most that a reboot adds to a pause, besides the time without power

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


class SettingFile:
    """Reads the file when it is made. Only the daemon, which holds the state folder, may call `keep`."""

    def __init__(self, folder: Path) -> None:
        self.damage = ""
        self._path = folder / FILE_NAME
        self._content: bytes | None = None  # the sound one that we last read or wrote; None: no file
        self.loaded = self._load()
        self._saved: Mode | None = self.loaded
        self._saved_s = float("-inf")

    def keep(self, mode: Mode) -> None:
        """Sees to it that the file says `mode`, or raises InputError."""
        self._notice_damage()
        now = Moment.now()
        pause_runs = mode.until_s and now.boot_s - self._saved_s > SAVE_PAUSE_EVERY_S
        if mode.reason == "unreadable" or (mode == self._saved and not pause_runs):
            return
        left_s = mode.until_s and min(max(0.0, mode.until_s - now.boot_s), 60 * LONGEST_PAUSE_MINUTES)
        for_s = max(0.0, now.boot_s - mode.since_s)
        stored = _Stored(format=1, on=bool(mode.reason), saved=now, for_s=for_s, left_s=left_s)
        try:
            save_state(self._path, stored)
        except InputError:
            if mode == self._saved or not self._squeeze_in(stored):
                raise
        finally:
            with suppress(OSError):
                self._content = self._read()
                for draft in drafts_of(self._path):
                    draft.unlink()
        self._saved, self._saved_s = mode, now.boot_s

    def _squeeze_in(self, stored: _Stored) -> bool:
        """For a full disk: the old file's space is used again. If that fails, the file is empty: private."""
        try:
            if stored.on:
                with self._path.open("wb") as file:
                    file.write(stored.model_dump_json().encode())
                    file.flush()
                    os.fsync(file.fileno())
            else:
                self._path.unlink(missing_ok=True)
            sync_folder(self._path.parent)
        except OSError:
            return False
        return True

    def _notice_damage(self) -> None:
        try:
            content = self._read()
        except OSError:
            return
        if content == self._content:
            return
        self._content, self._saved = content, None
        damage = f"{self._path} was damaged or removed"
        if content is not None:  # copied, not moved: no file would mean that the unit may look
            with suppress(InputError):
                with replacing(aside := self._path.with_name(f"{FILE_NAME}.damaged")) as file:
                    file.write(content)
                damage = f"a damaged privacy setting was set aside as {aside}"
        log.error("%s", damage)
        self.damage = damage

    def _read(self) -> bytes | None:
        try:
            return self._path.read_bytes()
        except FileNotFoundError:
            return None

    def _load(self) -> Mode:
        now = Moment.now()
        try:
            if (content := self._read()) is None:
                return Mode(None, now.boot_s)
            stored, self._content = _Stored.model_validate_json(content), content
        except (OSError, ValueError):
            log.error("%s: cannot be read, so the room is private until privacy is switched off", self._path)
            return Mode("unreadable", now.boot_s)
        since_s = now.boot_s - now.likely_since(stored.saved) - stored.for_s
        if not stored.on or stored.left_s is None:
            return Mode("privacy_mode" if stored.on else None, since_s)
        # Never by the wall clock: a wrong one would switch the camera on in the middle of personal care.
        return Mode("pause", since_s, now.boot_s + stored.left_s - now.surely_since(stored.saved))
