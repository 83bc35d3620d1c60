"""The database's files: opened, replaced whole, set aside when damaged, and shredded."""

from __future__ import annotations

import errno
import os
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from roomscribe.errors import InputError
from roomscribe.storage import schema
from roomscribe.storage.salvage import salvage
from roomscribe.storage.schema import CARE, FORMAT, Note, prepared
from roomscribe.storage.witness import Witness
from roomscribe.system.files import create_private, sync_folder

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
        create_private(self.path)
        self.path.touch()  # fails at once on a read-only disk
        with self._reading() as old:
            version, sound = self._examine(old)
            if version != FORMAT or not sound:
                with self._replacing(), closing(prepared(sqlite3.connect(self._draft))) as new:
                    if not self._copy(old, version, new, sound):
                        self._link_aside()
        db = prepared(sqlite3.connect(self.path, timeout=0, check_same_thread=False))
        try:
            # Exclusive mode keeps the log's index in memory, so the database also opens on a full disk.
            db.executescript(
                f"""PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
                    PRAGMA secure_delete = ON; PRAGMA cache_size = -256; PRAGMA temp_store = MEMORY;
                    PRAGMA wal_autocheckpoint = {LOG_BYTES // schema.PAGE_BYTES}"""
            )
        except sqlite3.Error:
            db.close()
            raise
        return db

    def in_memory(self) -> sqlite3.Connection:
        """A copy to read from, for a disk that cannot be written."""
        new = prepared(sqlite3.connect(":memory:", check_same_thread=False))
        with self._reading() as old:
            version, sound = self._examine(old)
            self._copy(old, version, new, sound)
        return new

    def mend(self, db: sqlite3.Connection) -> None:
        """For damage that shows while it is open. Afterwards, close `db` and connect again."""
        with self._replacing(), closing(prepared(sqlite3.connect(self._draft))) as new:
            self._copy(db, FORMAT, new, sound=False)
            self._link_aside()

    def rebuild(self, db: sqlite3.Connection) -> None:
        """Removes the copies that moved rows leave in pages and the log. Afterwards, as for `mend`."""
        with self._replacing():
            db.execute("VACUUM INTO ?", (str(self._draft),))

    def shred(self, database: Path) -> None:
        for file in (Path(f"{database}-wal"), database):
            _shred(file)

    def tidy(self) -> None:
        """Shreds what kills have left, and the logs of set-aside databases that somebody has removed."""
        logs = self.path.parent.glob("damaged-*.sqlite-wal")
        for file in (*self.witness.litter, *(log for log in logs if not log.with_suffix(".sqlite").exists())):
            _shred(file)

    def erase(self) -> None:
        self.tidy()
        folder = self.path.parent
        for file in (*self.witness.files, *folder.glob(f"{FILE_NAME}*"), *folder.glob("damaged-*.sqlite*")):
            _shred(file)

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection]:
        """A connection that changes no byte, and so works on a read-only disk too."""
        path = self._ready if self._ready.exists() else self.path
        if path.exists() and path.stat().st_size:
            has_log = path == self.path and self._log.exists()
            for file in (path, self._log) if has_log else (path,):
                file.open("rb").close()  # so that a lack of rights is not taken for damage
            how = "mode=ro&vfs=unix-none" if has_log else "immutable=1"
            address = f"{path.absolute().as_uri()}?{how}"
        else:
            address = ":memory:"
        with closing(prepared(sqlite3.connect(address, uri=True))) as db:
            db.execute("PRAGMA locking_mode = EXCLUSIVE")
            yield db

    def _examine(self, db: sqlite3.Connection) -> tuple[int, bool]:
        """Its format, or 0 if it has none; and whether it is sound."""
        try:
            db.execute("PRAGMA writable_schema = ON")  # or a file that was cut short gives no row at all
            (version,) = db.execute("PRAGMA user_version").fetchone()
            is_blank = not db.execute("SELECT 1 FROM sqlite_master").fetchone()
        except (sqlite3.DatabaseError, UnicodeError):
            return 0, False
        if version > FORMAT:
            raise InputError(f"its format {version} is newer than this software reads; upgrade Roomscribe")
        if is_blank:
            has_log = self._log.exists() and self._log.stat().st_size
            return 0, not (has_log or self.witness.last_seq or self.witness.spare)
        if version < 1:
            return FORMAT, False
        try:
            db.execute("PRAGMA writable_schema = RESET")
            return version, self._is_sound(db, version)
        except (sqlite3.DatabaseError, UnicodeError):
            return version, False
        finally:
            db.execute("PRAGMA writable_schema = ON")

    def _is_sound(self, db: sqlite3.Connection, version: int) -> bool:
        if db.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
            return False
        unsealed = f"""SELECT 1 FROM events WHERE NOT {schema.EVENT_IS_SOUND}
                       UNION ALL SELECT 1 FROM notes WHERE NOT {schema.NOTE_IS_SOUND}"""
        return version < FORMAT or (
            not db.execute(unsealed).fetchone() and schema.read_facts(db).last_seq >= self.witness.last_seq
        )

    def _copy(self, old: sqlite3.Connection, version: int, new: sqlite3.Connection, sound: bool) -> bool:
        """Returns whether all was well."""
        if salvage(old, version, new) and sound:
            return True
        facts = schema.read_facts(new)
        facts.last_seq = max(facts.last_seq, self.witness.last_seq)
        with new:
            schema.write_facts(new, facts)
            schema.write_notes(new, [Note(CARE, "", body, None) for body in self.witness.spare])
        return False

    @contextmanager
    def _replacing(self) -> Iterator[None]:
        """The draft that is written within takes the database's place.

        A connection to the old one is closed only afterwards, so that it merges nothing into a file that
        is set aside, and does not remove the log before that is overwritten.
        """
        _shred(self._draft)
        if self.path.exists() and shutil.disk_usage(self.path.parent).free < self.path.stat().st_size:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        try:
            create_private(self._draft)
            yield
            with self._draft.open("rb") as file:
                os.fsync(file.fileno())
            self._draft.rename(self._ready)
        finally:
            with suppress(OSError):
                _shred(self._draft)
        self._swap()

    def _link_aside(self) -> None:
        create_private(self.path)  # even if it was deleted, something must tell of it
        new_name = self.path.with_name(f"damaged-{time.time_ns()}.sqlite")
        name = next(filter(self.path.samefile, self.set_aside), new_name)  # of an attempt that failed
        for file, link in ((self.path, name), (self._log, f"{name}-wal")):
            with suppress(FileExistsError, FileNotFoundError):
                os.link(file, link)

    def _swap(self) -> None:
        if self._ready.exists():
            sync_folder(self.path.parent)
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
