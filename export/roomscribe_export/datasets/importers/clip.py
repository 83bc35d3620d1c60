"""What an importer hands back, and the reading that the text formats share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from roomscribe.errors import InputError
from roomscribe.frames import Array
from roomscribe.system.files import reading

MAX_FILE_BYTES = 512 << 20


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


def numbered_lines(path: Path) -> list[tuple[int, str]]:
    """The lines that are not blank, stripped. Only comments may hold anything but ASCII."""
    with reading(path) as file:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path}: is too large: the limit is {MAX_FILE_BYTES >> 20} MiB")
        lines = file.read().decode("utf-8-sig", errors="replace").splitlines()
    return [(number, text) for number, line in enumerate(lines, 1) if (text := line.strip())]


def number_rows(path: Path, lines: Sequence[tuple[int, str]], width: int) -> Array:
    """(lines, width) from lines of numbers with blanks between them."""
    if not lines:
        raise InputError(f"{path}: has no frames")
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
