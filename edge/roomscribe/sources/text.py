"""Users' text files, line by line."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TextIO

from roomscribe.errors import InputError
from roomscribe.system.files import reading

MAX_LINE_CHARS = 65_536
_FENCE = "```"


@contextmanager
def open_lines(path: Path, max_bytes: int | None = None, errors: str = "strict") -> Iterator[Iterator[str]]:
    """The lines of a UTF-8 file, with their ends. A Markdown fence, copied with the text, is a blank line."""
    with reading(path) as file, io.TextIOWrapper(file, "utf-8-sig", errors, newline="") as text:
        if max_bytes and path.stat().st_size > max_bytes:
            raise InputError(f"{path}: is too large: the limit is {max_bytes >> 20} MiB")
        yield _lines(path, text)


def _lines(path: Path, text: TextIO) -> Iterator[str]:
    try:
        for line in iter(partial(text.readline, MAX_LINE_CHARS + 1), ""):
            if "\0" in line:
                raise InputError(f"{path}: is damaged, or not UTF-8 text: it holds a zero byte")
            if len(line) > MAX_LINE_CHARS:
                raise InputError(f"{path}: has a line of more than {MAX_LINE_CHARS:,} characters")
            yield "\n" if line.startswith(_FENCE) else line
    except UnicodeError:
        raise InputError(f'{path}: is not UTF-8 text; in a spreadsheet, save it as "CSV UTF-8"') from None
