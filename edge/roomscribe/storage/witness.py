"""What is kept beside the database, in case that is damaged. Nothing here may fail a write."""

from __future__ import annotations

import json
import logging
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter

from roomscribe.errors import InputError
from roomscribe.storage.schema import LAST_ROW, Note
from roomscribe.system.files import replacing, sync_folder

_SPARE = TypeAdapter(list[tuple[str, str, str, None]])

log = logging.getLogger(__name__)


class Witness:
    """How far the events went, as SQLite drops a damaged log in silence; and the open incidents."""

    def __init__(self, folder: Path) -> None:
        self.files = self._seq_file, self._spare_file = folder / "events.seq", folder / "incidents.json"

    @property
    def last_seq(self) -> int:
        """The database has reached at least this."""
        try:
            seq = int(self._seq_file.read_bytes())
        except (OSError, ValueError):
            return 0
        return seq if 0 <= seq < LAST_ROW else 0

    def vouch(self, seq: int) -> None:
        """Due after the commit. It is not synced: to lag does no harm, and the kernel merges these writes."""
        with suppress(OSError):
            if not self._seq_file.exists():
                self._seq_file.touch(0o600)
            with self._seq_file.open("r+b") as file:
                file.write(b"%20d\n" % seq)

    @property
    def spare(self) -> list[Note]:
        try:
            return [Note(*each) for each in _SPARE.validate_json(self._spare_file.read_bytes())]
        except (OSError, ValueError):
            return []

    def keep_spare(self, notes: Sequence[Note]) -> None:
        """Due before the commit, so that the spare is never the older one."""
        try:
            with replacing(self._spare_file) as file:
                os.fchmod(file.fileno(), 0o600)
                file.write(json.dumps(notes).encode())
            sync_folder(self._spare_file.parent)
        except (InputError, OSError) as error:
            log.debug("the open incidents have no spare: %s", error)
            with suppress(OSError):
                self._spare_file.unlink()
