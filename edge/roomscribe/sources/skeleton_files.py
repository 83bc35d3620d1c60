"""Skeleton recordings on disk: .npz and .csv."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from roomscribe.errors import InputError
from roomscribe.frames import Skeletons
from roomscribe.sources import skeleton_csv, skeleton_npz
from roomscribe.sources.skeleton_checks import checked
from roomscribe.system.files import reading, replacing

_READERS = {".npz": skeleton_npz.read, ".csv": skeleton_csv.read, ".tsv": skeleton_csv.read}
_WRITERS = {".npz": skeleton_npz.write, ".csv": skeleton_csv.write}


def read_skeletons(path: Path) -> Iterator[Skeletons]:
    """The recording's core joints and object, block by block, in memory that does not grow with its length.

    Raises InputError while iterating: for the file's kind, layout and units before the first block,
    and for a fault further down in place of the block that has it.
    """
    read = _READERS.get(path.suffix.lower())
    if read is None:
        with reading(path):  # a folder, or a file that is not there, is the better explanation
            raise InputError(
                f"{path}: is not a skeleton recording, which is a .npz or .csv file; "
                "`roomscribe-export import` converts other formats"
            )
    yield from checked(path, read(path))


def load_skeletons(path: Path) -> Skeletons:
    """The whole recording as one block. Raises InputError."""
    return Skeletons.join(list(read_skeletons(path)))


def save_skeletons(path: Path, skeletons: Skeletons) -> None:
    """Writes the format that the suffix names, whole or not at all. Raises InputError."""
    write = _WRITERS.get(path.suffix.lower())
    if write is None:
        raise InputError(f"{path}: a recording's name must end in .npz or .csv")
    with replacing(path) as file:
        write(file, skeletons)
