"""The installed models on disk. A kill or a power cut at any moment leaves the old state or the new one.

A bundle is on disk, under its hash, before the ledger names it; replacing the ledger is the one step that
installs or rolls back. The daemon, its child and `roomscribe model` all meet here, under locks.
"""

from __future__ import annotations

import fcntl
import hashlib
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from roomscribe.archives import DAMAGE, open_archive
from roomscribe.bundle import Bundle
from roomscribe.errors import InputError
from roomscribe.system.files import drafts_of, reading, save_state, sync_folder
from roomscribe.updates.ledger import Ledger, Model

UNREADABLE = "the list of installed models is damaged"
KEPT_DAMAGED = 6  # files: twice a ledger with its two bundles

log = logging.getLogger(__name__)


class Slots:
    def __init__(self, state_folder: Path, fallback: Path) -> None:
        """`fallback` is the bundle that the settings name."""
        self.folder = state_folder / "models"
        self.incoming = self.folder / "incoming"  # for whoever is `receiving`
        self._fallback = fallback
        self._ledger = self.folder / "ledger.json"

    def read(self) -> Ledger:
        """A damaged ledger counts as an empty one, which names the fallback."""
        try:
            return Ledger.model_validate_json(self._ledger.read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            return Ledger()
        except OSError as error:
            raise InputError(f"{self._ledger}: cannot be read: {error.strerror}") from error
        except ValueError:
            return Ledger(setback=UNREADABLE)

    def damaged(self) -> list[Path]:
        """What has been set aside, oldest first."""
        return sorted(self.folder.glob("damaged/*"), key=lambda path: path.name)

    def bundle(self, model: Model | None) -> Bundle:
        return Bundle.read(self._path(model) if model else self._fallback)

    def holds(self, model: Model | None, folder: str) -> bool:
        """`Bundle.has`, without unpacking."""
        path = self._path(model) if model else self._fallback
        with suppress(OSError, *DAMAGE), path.open("rb") as file, open_archive(file) as archive:
            return f"{folder}/settings.json" in archive.namelist()
        return False

    @contextmanager
    def changing(self) -> Iterator[Ledger]:
        """The ledger, which is stored if it changes. Bundles that it no longer names are then removed."""
        with self._locked("ledger.lock", fcntl.LOCK_EX):
            ledger = self.read()
            before = ledger.model_copy(deep=True)
            if ledger.setback == UNREADABLE:
                self._set_aside(*self.folder.glob("*.bundle"), self._ledger)
                ledger.setback = f"{UNREADABLE}; it was set aside with them"
            yield ledger
            if ledger != before:
                save_state(self._ledger, ledger)
            kept = {self._path(model) for model in (ledger.current, ledger.previous) if model}
            for path in {*self.folder.glob("*.bundle"), *drafts_of(self._ledger)} - kept:
                path.unlink()

    @contextmanager
    def receiving(self) -> Iterator[None]:
        """The sole use of `incoming`, and of the cached metadata."""
        with self._locked("incoming.lock", fcntl.LOCK_EX | fcntl.LOCK_NB):
            for draft in drafts_of(self.incoming):
                draft.unlink()
            try:
                yield
            finally:
                self.incoming.unlink(missing_ok=True)

    def install(self, model: Model) -> None:
        """Makes `incoming`, which must be synced already, the current model."""
        with self.changing() as ledger:
            if model.digest in ledger.withdrawn:
                raise InputError(f"{model.name} has been withdrawn by its publisher")
            self.incoming.replace(self._path(model))
            sync_folder(self.folder)
            ledger.install(model)

    def lose(self, model: Model) -> None:
        """For a bundle that cannot be read."""
        with self.changing() as ledger:
            if self._path(model).exists():
                self._set_aside(self._path(model))
            ledger.lose(model, "its file on this unit is damaged")

    def _set_aside(self, *paths: Path) -> None:
        """Numbered, as the clock may be wrong. A failing disk must not fill up with them."""
        (folder := self.folder / "damaged").mkdir(exist_ok=True)
        last = max((path.name[:6] for path in self.damaged() if path.name[:6].isdecimal()), default=0)
        for path in paths:
            aside = path.rename(folder / f"{int(last) + 1:06}-{path.name}")
            log.error("after damage, %s was set aside as %s", path, aside)
        for old in self.damaged()[:-KEPT_DAMAGED]:
            old.unlink()
            log.warning("%s was removed, to make room", old)

    def _path(self, model: Model) -> Path:
        return self.folder / f"{model.digest}.bundle"

    @contextmanager
    def _locked(self, name: str, how: int) -> Iterator[None]:
        try:
            if not self.folder.is_dir():
                self.folder.parent.mkdir(0o700, parents=True, exist_ok=True)
                self.folder.mkdir(0o700, exist_ok=True)
                sync_folder(self.folder.parent)
            with (self.folder / name).open("a") as lock:
                fcntl.flock(lock, how)
                yield
        except BlockingIOError:
            raise InputError("another update is under way; try again when it has ended") from None
        except OSError as error:
            raise InputError(f"{self.folder}: cannot be written: {error.strerror or error}") from error


def digest_of(path: Path) -> str:
    digest = hashlib.sha256()
    with reading(path) as file:
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()
