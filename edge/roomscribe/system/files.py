"""Opening and replacing users' files, with failures that name the file."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from roomscribe.errors import InputError

if TYPE_CHECKING:
    from pydantic import BaseModel


@contextmanager
def reading(path: Path) -> Iterator[BinaryIO]:
    """The bytes of a regular file that is not empty."""
    try:
        if path.is_dir():
            raise InputError(f"{path}: is a folder, not a file")
        if not path.exists():
            raise InputError(f"{path}: no such file")
        if not path.is_file():
            raise InputError(f"{path}: is not a regular file")
        if not path.stat().st_size:
            raise InputError(f"{path}: the file is empty")
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror or error}") from error


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is whole and on disk. A failure leaves the old one."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def drafts_of(path: Path) -> list[Path]:
    """What `replacing` leaves behind when it is killed."""
    return list(path.parent.glob(f".{path.name}.*.part"))


def sync_folder(folder: Path) -> None:
    """A file that was renamed or removed stays so through a power cut only after this."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def create_private(path: Path) -> None:
    """An empty file for the folder's owner alone, unless there is one."""
    with suppress(FileExistsError), path.open("xb") as file:
        _make_private(file, path.parent)


def _make_private(file: BinaryIO, folder: Path) -> None:
    os.fchmod(file.fileno(), 0o600)
    if os.geteuid() == 0:
        os.fchown(file.fileno(), folder.stat().st_uid, -1)


def save_state(path: Path, record: BaseModel) -> None:
    """Whole, safe from a power cut, and readable by the state folder's owner alone, even when root writes."""
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with replacing(path) as file:
            _make_private(file, path.parent)
            file.write(record.model_dump_json().encode())
        sync_folder(path.parent)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from error
