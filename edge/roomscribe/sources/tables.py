"""CSV as people and spreadsheets save it: any usual separator, decimal commas, titles, empty rows."""

from __future__ import annotations

import csv
import re
import unicodedata
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from roomscribe.errors import InputError
from roomscribe.frames import Array
from roomscribe.sources.text import open_lines

SEPARATORS = ",;\t|"
MAX_COLUMNS = 4096  # that are not empty
MAX_TITLE_LINES = 50

_NO_VALUE = {"", "-", "na", "n/a", "#n/a", "null", "none"}
_SECONDS = ("s", "sec", "seconds")
_UNITS = {"", "m", "metres", "meters", *_SECONDS}  # as a row below the header may give them
_IN_SECONDS = re.compile(rf"(?<=\d) ?({'|'.join(_SECONDS)})$")
_THOUSANDS_OR_DECIMAL = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # 1,250
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,'\s])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")  # 1.250,5


class Record(NamedTuple):
    """One row of a table."""

    line: int  # where it starts, from 1
    cells: list[str]


def plain_name(text: str) -> str:
    """One spelling for "Left Wrist", "left-wrist" and "LEFT_WRIST"."""
    return re.sub(r"[\s_()\[\]-]+", "_", unicodedata.normalize("NFKC", text).lower()).strip("_")


class Table:
    """The header of a table, and one pass over its rows."""

    def __init__(
        self, path: Path, lines: Iterator[str], score: Callable[[list[str]], int], has_header: bool
    ) -> None:
        self.path = path
        self._unended_line = 0  # the last one, once it is known to have no line break
        top = list(islice(lines, MAX_TITLE_LINES + 1))
        if not any(line.strip() for line in top):
            raise self.error("the file is empty")
        candidates = (
            (number, separator, self._names(line, separator))
            for number, line in enumerate(top, 1)
            for separator in SEPARATORS
        )
        self.header_line, self.separator, self.header = max(candidates, key=lambda found: score(found[2]))
        self.width = max((index + 1 for index, name in enumerate(self.header) if name), default=0)
        above = self.header_line if has_header else self.header_line - 1
        if has_header and top[above:] and self._is_units(top[above]):
            above += 1
        self._body, self._next_line = chain(top[above:], lines), above + 1

    def error(self, cause: str, line: int | None = None) -> InputError:
        return InputError(f"{self.path}, line {line}: {cause}" if line else f"{self.path}: {cause}")

    def column(self, name: str) -> int:
        """The index of a column that the header has."""
        if self.header.count(name) > 1:
            raise self.error(f"there are two columns named {name}", self.header_line)
        return self.header.index(name)

    def rows(self) -> Iterator[Record]:
        """The rows below the header that are not empty. One may be shorter than the header."""
        return self._rows(self._body)

    def number_blocks(
        self, columns: Sequence[int], size: int, may_end_before: Container[int] = ()
    ) -> Iterator[tuple[Sequence[int], Array]]:
        """Line numbers and (rows, columns) float64, up to `size` rows at a time. An empty cell is NaN.

        Spreadsheets may drop a row's last cells if they are empty, so a row may end before the given
        columns. Any other short row has lost data.
        """
        while texts := list(islice(self._body, size)):
            if (values := self._plain_numbers(texts, columns)) is not None:
                self._next_line += len(texts)
                yield range(self._next_line - len(texts), self._next_line), values
            elif rows := list(self._rows(iter(texts))):
                yield [row.line for row in rows], self._numbers(rows, columns, may_end_before)

    def decimal_mark(self, cells: Iterable[str]) -> str:
        """The mark of the first number that leaves no doubt, or else the one that goes with the separator."""
        for cell in cells:
            marks = re.findall("[.,]", cell)
            if marks and marks.count(marks[-1]) == 1 and not _THOUSANDS_OR_DECIMAL.fullmatch(cell.strip()):
                return marks[-1]
        return "," if self.separator == ";" else "."

    def number(self, cell: str, name: str, line: int, mark: str) -> float:
        """One cell of the column `name`, in a table whose decimal mark is `mark`. NaN if it is empty."""
        cell = unicodedata.normalize("NFKC", cell).strip().replace("\N{MINUS SIGN}", "-")
        if name.endswith("_s"):
            cell = _IN_SECONDS.sub("", cell)
        if cell.lower() in _NO_VALUE:
            return np.nan
        what = f"{name} is {cell[:40]!r}"
        if _THOUSANDS_OR_DECIMAL.fullmatch(cell):
            if mark not in cell:
                whole, decimal = re.sub("[.,]", "", cell), re.sub("[.,]", mark, cell)
                raise self.error(f"{what}, which is ambiguous: write {whole} or {decimal}", line)
        elif grouped := _GROUPED.fullmatch(cell):
            cell = cell.replace(grouped[1], "")
        try:
            return float(cell.replace(",", "."))
        except ValueError:
            raise self.error(f"{what}, which is not a number", line) from None

    def _names(self, line: str, separator: str) -> list[str]:
        cells = split_line(line, separator)
        if len(cells) - cells.count("") > MAX_COLUMNS:
            raise self.error(f"has more than {MAX_COLUMNS:,} columns")
        return [cell and plain_name(cell) for cell in cells]

    def _is_units(self, line: str) -> bool:
        cells = self._names(line, self.separator)
        times = [cell for name, cell in zip(self.header, cells, strict=False) if name.endswith("_s")]
        return _UNITS.issuperset(cells) and any(cell in _SECONDS for cell in times)

    def _rows(self, texts: Iterator[str]) -> Iterator[Record]:
        for text in texts:
            line = self._next_line
            if text[-1] not in "\r\n":
                self._unended_line = line
            lines = chain([text], texts, self._body)  # a quoted cell may go on for several
            reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
            try:
                cells = next(reader)
            except csv.Error as error:
                raise self.error(f"a double quote is misplaced or never closed ({error})", line) from error
            self._next_line += reader.line_num
            if any(map(str.strip, cells[self.width :])):
                raise self.error(
                    f"has more cells than the header's {self.width}; "
                    f"a cell that contains {self.separator!r} needs double quotes around it",
                    line,
                )
            if any(map(str.strip, cells)):
                yield Record(line, cells)

    def _plain_numbers(self, texts: list[str], columns: Sequence[int]) -> Array | None:
        """The usual block of full rows with one decimal mark, at NumPy's speed. None for any other."""
        separator, text = self.separator, "".join(texts)
        if '"' in text or any(line.count(separator) != self.width - 1 for line in texts):
            return None
        first = texts[0].split(separator)
        mark = self.decimal_mark([first[column] for column in columns])
        other_mark = "." if mark == "," else ","
        if other_mark != separator and other_mark in text:
            return None
        if mark == ",":
            texts = [line.replace(",", ".") for line in texts]
        gap, filled = separator * 2, f"{separator}nan{separator}"
        holed = (
            (line.rstrip("\r\n") + separator).replace(gap, filled).replace(gap, filled) for line in texts
        )
        for lines in (texts, holed):  # the first try ends at the first empty cell
            with suppress(ValueError):
                values = np.loadtxt(lines, delimiter=separator, usecols=columns, comments=None, ndmin=2)
                return None if np.isnan(values).all(axis=1).any() else values
        return None

    def _numbers(self, rows: list[Record], columns: Sequence[int], may_end_before: Container[int]) -> Array:
        for line, cells in rows:
            if len(cells) < self.width and (len(cells) not in may_end_before or line == self._unended_line):
                raise self.error(f"is truncated: it has {len(cells)} of {self.width} cells", line)
            cells += [""] * (self.width - len(cells))
        picked = [row.cells[column] or "nan" for row in rows for column in columns]
        mark, text = self.decimal_mark(picked), "\0".join(picked)
        if ("." if mark == "," else ",") not in text:
            with suppress(ValueError):
                return np.array(text.replace(",", ".").split("\0"), np.float64).reshape(len(rows), -1)
        return np.array(
            [[self.number(cells[i], self.header[i], line, mark) for i in columns] for line, cells in rows]
        )


@contextmanager
def open_table(path: Path, score: Callable[[list[str]], int], has_header: bool = True) -> Iterator[Table]:
    """Opens a table at its header: the line and separator whose plain names get the highest `score`.

    In a table that has no header, that line is the first row.
    """
    with open_lines(path) as lines:
        yield Table(path, lines, score, has_header)


def split_line(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
