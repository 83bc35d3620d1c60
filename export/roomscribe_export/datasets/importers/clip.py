"""What an importer hands back, and the reading that the text formats share."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from roomscribe.errors import InputError
from roomscribe.frames import Array
from roomscribe.sources.skeleton_checks import BLOCK_FRAMES
from roomscribe.sources.text import open_lines

MAX_FILE_BYTES = 512 << 20

Line = tuple[int, str]  # its number, from 1, and its text


class Span(NamedTuple):
    motion: str
    start_s: float | None = None
    end_s: float | None = None


@dataclass(frozen=True)
class Clip:
    """One recording, with what its format or its public name says about it."""

    name: str  # of the recording, without a suffix
    time_s: Array  # (T,)
    positions: Array  # (T, 14, 3) metres, right-handed, y up, in the order of JOINTS
    spans: Sequence[Span] = ()
    subject: str = ""
    split: str = ""
    notes: Sequence[str] = ()  # decisions that the user should hear of


def numbered_lines(path: Path, max_bytes: int = MAX_FILE_BYTES) -> Iterator[Line]:
    """The lines that are not blank, stripped. Only comments may hold anything but ASCII."""
    with open_lines(path, max_bytes, errors="replace") as lines:
        yield from ((number, text) for number, line in enumerate(lines, 1) if (text := line.strip()))


def number_rows(path: Path, lines: Iterable[Line], width: int) -> Array:
    """(lines, width) from lines of numbers with blanks between them."""
    return np.concatenate(list(number_blocks(path, lines, width)))


def number_blocks(path: Path, lines: Iterable[Line], width: int) -> Iterator[Array]:
    """The same, a block at a time."""
    rest = iter(lines)
    if not (block := list(islice(rest, BLOCK_FRAMES))):
        raise InputError(f"{path}: has no frames")
    while block:
        yield _block(path, block, width)
        block = list(islice(rest, BLOCK_FRAMES))


def _block(path: Path, lines: Sequence[Line], width: int) -> Array:
    if (rows := _parsed((text for _, text in lines), width)) is not None:
        return rows
    number, text = next((number, text) for number, text in lines if _parsed([text], width) is None)
    count = len(text.split())
    cause = "holds something that is not a number" if count == width else f"has {count} values, not {width}"
    raise InputError(f"{path}, line {number}: {cause}; the file is truncated, damaged or of another format")


def _parsed(lines: Iterable[str], width: int) -> Array | None:
    try:
        rows = np.loadtxt(lines, ndmin=2, comments=None)
    except ValueError:
        return None
    return rows if rows.shape[1] == width else None
