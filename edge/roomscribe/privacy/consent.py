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
from roomscribe.system.files import replacing, sync_folder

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
        self.path = folder / FILE_NAME
        place = [unit, os.path.realpath(folder), *map(_content, IDENTITY_FILES)]
        self._seal = hashlib.sha256(json.dumps(place).encode()).hexdigest()

    def read(self) -> Consent | None:
        """None if there is no record, an unreadable one, or one that was made elsewhere."""
        with suppress(OSError, ValueError):
            consent = Consent.model_validate_json(self.path.read_bytes())
            if consent.seal == self._seal:
                return consent
        return None

    def give(self, by: str) -> None:
        now = datetime.now(timezone.utc).replace(microsecond=0)
        save_state(self.path, Consent(by=by, time=now, seal=self._seal))

    def withdraw(self) -> None:
        try:
            self.path.unlink()
            sync_folder(self.path.parent)
        except FileNotFoundError:
            pass
        except OSError as error:
            raise InputError(f"{self.path}: cannot be removed: {error.strerror}") from error


def save_state(path: Path, record: BaseModel) -> None:
    """Whole, safe from a power cut, and readable by the state folder's owner alone, even when root writes."""
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with replacing(path) as file:
            os.fchmod(file.fileno(), 0o600)
            if os.geteuid() == 0:
                os.fchown(file.fileno(), path.parent.stat().st_uid, -1)
            file.write(record.model_dump_json().encode())
        sync_folder(path.parent)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from error


def _content(path: Path) -> str:
    try:
        return path.read_bytes().hex()
    except OSError:
        return ""
