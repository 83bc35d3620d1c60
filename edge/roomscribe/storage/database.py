"""The database's files: opened, replaced whole, set aside when damaged, and shredded."""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from roomscribe.errors import InputError
from roomscribe.storage.salvage import salvage, write_notes
from roomscribe.storage.schema import ALL_TIMES, BELIEVABLE, CONVERSIONS, FORMAT, LAST_SEQ, PAGE_BYTES, unpack
from roomscribe.storage.witness import Witness
from roomscribe.system.files import sync_folder

FILE_NAME = "events.sqlite"
LOG_BYTES = 2**18  # then the log is merged, and written again from its start


def is_damage(error: Exception) -> bool:
    return type(error) is sqlite3.DatabaseError  # its subclasses are about the disk, or about us


class Database:
    """Whoever makes one must hold the folder's lock. A kill at any moment loses nothing."""

    def __init__(self, folder: Path) -> None:
        self.path, self.witness = folder / FILE_NAME, Witness(folder)
        self._log, self._draft, self._ready = (
            Path(f"{self.path}{end}") for end in ("-wal", ".draft", ".ready")
        )

    @property
    def set_aside(self) -> list[Path]:
        return sorted(self.path.parent.glob("damaged-*.sqlite"))

    def connect(self) -> sqlite3.Connection:
        """Creates, upgrades or mends the database first, as it needs."""
        self._swap()
        self.path.touch(0o600)
        with self._reading() as old:
            version, sound = self._examine(old)
            if version != FORMAT or not sound:
                with self._drafting(), closing(sqlite3.connect(self._draft)) as new:
                    if not self._copy(old, version, new, sound):
                        self._link_aside()
        self._swap()
        db = sqlite3.connect(self.path, timeout=0, check_same_thread=False)
        try:
            # Exclusive mode keeps the log's index in memory, so the database also opens on a full disk.
            db.executescript(
                f"""PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
                    PRAGMA secure_delete = ON; PRAGMA cache_size = -256; PRAGMA temp_store = MEMORY;
                    PRAGMA wal_autocheckpoint = {LOG_BYTES // PAGE_BYTES}"""
            )
        except sqlite3.Error:
            db.close()
            raise
        return db

    def in_memory(self) -> sqlite3.Connection:
        """A copy to read from, for a disk that cannot be written."""
        new = sqlite3.connect(":memory:", check_same_thread=False)
        with self._reading() as old:
            version, sound = self._examine(old)
            self._copy(old, version, new, sound)
        return new

    def mend(self, db: sqlite3.Connection) -> None:
        """For damage that shows while it is open. Afterwards, close `db` and connect again."""
        with self._drafting(), closing(sqlite3.connect(self._draft)) as new:
            self._copy(db, FORMAT, new, sound=False)
            self._link_aside()

    def rebuild(self, db: sqlite3.Connection) -> None:
        """Removes the copies that moved rows leave in pages and the log. Afterwards, as for `mend`."""
        with self._drafting():
            db.execute("VACUUM INTO ?", (str(self._draft),))

    def shred(self, database: Path) -> None:
        for file in (Path(f"{database}-wal"), database):
            _shred(file)

    def erase(self) -> None:
        folder = self.path.parent
        for file in (*self.witness.files, *folder.glob(f"{FILE_NAME}*"), *folder.glob("damaged-*.sqlite*")):
            _shred(file)

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection]:
        """A connection that changes no byte, and so works on a read-only disk too."""
        path = self._ready if self._ready.exists() else self.path
        if path.exists() and path.stat().st_size:
            path.open("rb").close()  # for an error that names the cause
            how = "mode=ro&vfs=unix-none" if Path(f"{path}-wal").exists() else "immutable=1"
            address = f"{path.absolute().as_uri()}?{how}"
        else:
            address = ":memory:"
        with closing(sqlite3.connect(address, uri=True)) as db:
            db.execute("PRAGMA locking_mode = EXCLUSIVE")
            yield db

    def _examine(self, db: sqlite3.Connection) -> tuple[int, bool]:
        """Its format, or 0 if it has none; and whether it is sound."""
        version = 0
        try:
            db.execute("PRAGMA writable_schema = ON")  # or a file that was cut short gives no row at all
            (version,) = db.execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                raise InputError(
                    f"its format {version} is newer than this software reads; upgrade Roomscribe"
                )
            if version not in CONVERSIONS:
                is_blank = not db.execute("SELECT 1 FROM sqlite_master").fetchone()
                has_log = self._log.exists() and self._log.stat().st_size
                return 0, is_blank and not (has_log or self.witness.last_seq or self.witness.spare)
            sound = db.execute("PRAGMA quick_check(1)").fetchone() == ("ok",)
            if sound and version == FORMAT:
                for (body,) in db.execute("SELECT body FROM notes"):
                    unpack(body)
                odd_time = db.execute(f"SELECT 1 FROM {ALL_TIMES} WHERE NOT {BELIEVABLE}").fetchone()
                sound = not odd_time and db.execute(LAST_SEQ).fetchone()[0] >= self.witness.last_seq
        except (sqlite3.DatabaseError, UnicodeError, TypeError):
            return version, False
        return version, sound

    def _copy(self, old: sqlite3.Connection, version: int, new: sqlite3.Connection, sound: bool) -> bool:
        """Returns whether all was well."""
        if salvage(old, version, new) and sound:
            return True
        with new:
            write_notes(new, self.witness.spare)
            new.execute("UPDATE facts SET last_seq = max(last_seq, ?)", (self.witness.last_seq,))
        return False

    @contextmanager
    def _drafting(self) -> Iterator[None]:
        """The draft that is written within becomes the database at the next `_swap`."""
        _shred(self._draft)
        try:
            self._draft.touch(0o600)
            yield
            with self._draft.open("rb") as file:
                os.fsync(file.fileno())
            self._draft.rename(self._ready)
            sync_folder(self.path.parent)
        finally:
            with suppress(OSError):
                _shred(self._draft)

    def _link_aside(self) -> None:
        name = self.path.with_name(f"damaged-{time.time_ns()}.sqlite")
        self.path.touch(0o600)  # even if it was deleted, something must tell of it
        os.link(self.path, name)
        if self._log.exists():
            os.link(self._log, f"{name}-wal")

    def _swap(self) -> None:
        if self._ready.exists():
            self.shred(self.path)
            sync_folder(self.path.parent)  # the old log must never meet the new database
            self._ready.rename(self.path)
            sync_folder(self.path.parent)


def _shred(path: Path) -> None:
    """Removes the name, if it is there. With the last name, the content is overwritten too."""
    with suppress(FileNotFoundError), path.open("r+b") as file:
        status = os.fstat(file.fileno())
        if status.st_nlink == 1:
            for start in range(0, status.st_size, 2**16):
                file.write(bytes(min(2**16, status.st_size - start)))
            file.flush()
            os.fsync(file.fileno())
        path.unlink()
