"""The record of consent to the camera. It holds for one board, one unit name and one state folder."""

from __future__ import annotations

import hashlib
import json
import os
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, BaseModel

from roomscribe.errors import InputError
from roomscribe.system.files import drafts_of, save_state, sync_folder

FILE_NAME = "consent.json"
# A disk image carries the machine id to the next board, but not the board's serial number.
IDENTITY_FILES = (Path("/proc/device-tree/serial-number"), Path("/etc/machine-id"))


class Consent(BaseModel):
    format: Literal[1] = 1
    by: str
    time: AwareDatetime
    seal: str  # of where it was recorded


class ConsentFile:
    def __init__(self, folder: Path, unit: str) -> None:
        self.path, self.damaged = folder / FILE_NAME, folder / f"{FILE_NAME}.damaged"
        place = [unit, os.path.realpath(folder), *map(_content, IDENTITY_FILES)]
        self._seal = hashlib.sha256(json.dumps(place).encode()).hexdigest()

    def read(self) -> Consent | None:
        """None if there is no record, an unreadable one, or one that was made elsewhere."""
        with suppress(OSError, ValueError):
            consent = Consent.model_validate_json(self.path.read_bytes())
            if consent.seal == self._seal:
                return consent
        return None

    def set_aside_if_damaged(self) -> bool:
        """Whether a damaged record lies here, now or from before."""
        try:
            Consent.model_validate_json(self.path.read_bytes())
        except ValueError:
            with suppress(OSError):
                self.path.replace(self.damaged)
            return True
        except OSError:
            pass
        return os.path.lexists(self.damaged)

    def give(self, by: str) -> None:
        now = datetime.now(timezone.utc).replace(microsecond=0)
        save_state(self.path, Consent(by=by, time=now, seal=self._seal))

    def withdraw(self) -> None:
        """Also removes a damaged record, and any that a power cut left half written: they name a person."""
        try:
            for path in filter(os.path.lexists, (self.path, self.damaged, *drafts_of(self.path))):
                path.unlink()
            sync_folder(self.path.parent)
        except FileNotFoundError:
            pass
        except OSError as error:
            raise InputError(f"{self.path}: cannot be removed: {error.strerror}") from error


def _content(path: Path) -> str:
    try:
        return path.read_bytes().hex()
    except OSError:
        return ""
