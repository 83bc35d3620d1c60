"""What is kept beside the database, in case that is damaged. Nothing here may fail a write."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from roomscribe.errors import InputError
from roomscribe.storage.schema import LAST_ROW
from roomscribe.system.files import create_private, drafts_of, save_state

log = logging.getLogger(__name__)


class _Spare(BaseModel):
    care: Sequence[str]  # the bodies of those notes


class Witness:
    """How far the events went, as SQLite drops a damaged log in silence; and the open incidents."""

    def __init__(self, folder: Path) -> None:
        self._seq_file, self._spare_file = folder / "events.seq", folder / "incidents.json"

    @property
    def files(self) -> list[Path]:
        return [self._seq_file, self._spare_file]

    @property
    def litter(self) -> list[Path]:
        """What kills have left half written."""
        return drafts_of(self._spare_file)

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
            create_private(self._seq_file)
            with self._seq_file.open("r+b") as file:
                if file.write(b"%20d\n" % seq) < self._seq_file.stat().st_size:
                    file.truncate()

    @property
    def spare(self) -> Sequence[str]:
        try:
            return _Spare.model_validate_json(self._spare_file.read_bytes()).care
        except (OSError, ValueError):
            return []

    def keep_spare(self, care: Sequence[str]) -> None:
        """Due before the commit, so that the spare is never the older one."""
        try:
            save_state(self._spare_file, _Spare(care=care))
        except InputError as error:
            log.debug("the open incidents have no spare: %s", error)
            with suppress(OSError):
                self._spare_file.unlink()
