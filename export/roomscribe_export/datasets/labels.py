"""A data set's labels.csv: what happens when, in which recording."""

from __future__ import annotations

import csv
import io
import math
import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from roomscribe.errors import InputError
from roomscribe.language.phrases import ADDITIONS, SLOT, TEMPLATES
from roomscribe.sources.tables import Table, open_table, plain_name
from roomscribe.system.files import reading, replacing

LABELS = "labels.csv"
COLUMNS = ("recording", "subject", "start_s", "end_s", "motion", "object", "sentence", "split")
_RARE_COLUMNS = ("language", "wording")  # written only where a row has one
_ALL_COLUMNS = COLUMNS + _RARE_COLUMNS
_EMPTY = dict.fromkeys(_ALL_COLUMNS, "")
DOUBTFUL, NAME = "doubtful", "name"
MAX_LINES = 500_000
MAX_BYTES = 64 << 20

# A spreadsheet would run a cell that starts like this, so it is written after an apostrophe.
_FORMULA = ("=", "+", "-", "@")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")  # it would reach a care record, and a terminal


@dataclass(frozen=True)
class Row:
    """One labelled span, or a sentence alone."""

    recording: Path | None  # resolved against the folder; None trains language only
    subject: str  # "" if not given
    start_s: float | None  # on the recording's clock; None is its beginning
    end_s: float | None  # None is its end
    motion: str | None  # such as sit_down
    object: str | None
    sentence: str | None
    split: str  # lower case; only "test" is kept from training
    line: int  # in labels.csv, for messages
    language: str = ""  # the sentence's code, such as de; "" is the bundle's first language
    wording: str = ""  # if the sentence is no description: DOUBTFUL, NAME, or one of the phrases' TEMPLATES

    @property
    def span(self) -> tuple[Path | None, float | None, float | None]:
        """What the rows of one span have in common."""
        return self.recording, self.start_s, self.end_s


class _Record(NamedTuple):
    line: int
    cells: dict[str, str]  # of every known column


def read_labels(folder: Path) -> list[Row]:
    """The rows of a data set folder, at least one. Raises InputError, which names the line."""
    if not (folder / LABELS).exists():
        cause = f"it has no {LABELS}" if folder.is_dir() else "there is no such folder"
        if alike := min(folder.glob("[lL][aA][bB][eE][lL][sS].*"), default=None):
            cause += f"; save {alike.name} under that name, as CSV"
        raise InputError(
            f"{folder}: is not a data set: {'it is a file, not a folder' if folder.is_file() else cause}"
        )
    table, records = _read(folder)
    if not records:
        raise table.error("has no rows below its header")
    mark, recordings = _decimal_mark(table, records), dict[str, Path]()
    return [_row(table, record, mark, recordings) for record in records]


def write_labels(folder: Path, rows: Iterable[Row]) -> None:
    """Replaces the folder's labels.csv, whole or not at all."""
    rows = list(rows)
    header = [*COLUMNS, *(name for name in _RARE_COLUMNS if any(getattr(row, name) for row in rows))]
    text = _csv([header, *(_cells(folder, row, header) for row in rows)])
    with replacing(folder / LABELS) as file:
        file.write(text.encode())


def labelled_recordings(folder: Path) -> set[Path]:
    """The recordings that labels.csv names, if there is one, whether or not its rows are complete."""
    if not (folder / LABELS).exists():
        return set()
    names = {record.cells["recording"] for record in _read(folder)[1]}
    return {Path(os.path.realpath(_recording(folder, name))) for name in names}


def add_labels(folder: Path, rows: Sequence[Row]) -> None:
    """Appends rows in the file's own separator and column order. What it holds stays as it was typed."""
    path = folder / LABELS
    if not path.exists():
        write_labels(folder, rows)
        return
    if not rows:
        return
    table, records = _read(folder)
    lines = path.read_bytes().splitlines(keepends=True)
    header = lines[table.header_line - 1].rstrip(b"\r\n")
    newline = lines[table.header_line - 1][len(header) :] or b"\n"
    added = [
        name
        for name in _ALL_COLUMNS
        if name not in table.header and any(getattr(row, name) not in (None, "") for row in rows)
    ]
    lines[table.header_line - 1] = table.separator.encode().join([header, *map(str.encode, added)]) + newline
    lines[-1] = lines[-1].rstrip(b"\r\n") + newline
    mark = _decimal_mark(table, records)
    cells = (_cells(folder, row, table.header + added, mark) for row in rows)
    with replacing(path) as file:
        file.write(b"".join(lines) + _csv(cells, table.separator, newline.decode()).encode())


@lru_cache(maxsize=256)
def split_name(text: str) -> str:
    """The split in lower case. Raises ValueError for a near miss of "test", which would be trained on."""
    split = unicodedata.normalize("NFKC", text).strip().lower()
    if split not in ("", "test") and (
        "test" in split or "test".startswith(split) or get_close_matches(split, ["test"], cutoff=0.75)
    ):
        raise ValueError(f"the split {text!r} would be trained on; write test, if that is meant, or train")
    return split


def _read(folder: Path) -> tuple[Table, list[_Record]]:
    with reading(path := folder / LABELS) as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES or max(content.count(b"\n"), content.count(b"\r")) > MAX_LINES:
        raise InputError(f"{path}: is too large: the limit is {MAX_LINES:,} lines and {MAX_BYTES >> 20} MiB")
    with open_table(path, _header_score) as table:
        columns = _columns(table).items()
        return table, [
            _Record(
                line, _EMPTY | {name: _text(cells[index]) for name, index in columns if index < len(cells)}
            )
            for line, cells in table.rows()
        ]


def _decimal_mark(table: Table, records: Sequence[_Record]) -> str:
    return table.decimal_mark(record.cells[name] for record in records for name in ("start_s", "end_s"))


def _likely_column(name: str) -> str | None:
    """The column that a header cell is, or looks like."""
    alike = [column for column in _ALL_COLUMNS if column.split("_")[0] == name.split("_")[0]]
    return next(iter(alike or get_close_matches(name[:40], _ALL_COLUMNS, 1, 0.8)), None)


def _header_score(names: list[str]) -> int:
    return len(set(names) & set(COLUMNS)) + len({_likely_column(name) for name in names[:64]} - {None})


def _columns(table: Table) -> dict[str, int]:
    for name in filter(None, table.header):
        likely = _likely_column(name)
        if likely and likely not in table.header:
            raise table.error(f"unknown column {name!r}; did you mean {likely}?", table.header_line)
    if not {"motion", "sentence"} & set(table.header):
        raise table.error(f"needs a header with a motion or a sentence column, such as {','.join(COLUMNS)}")
    return {name: table.column(name) for name in _ALL_COLUMNS if name in table.header}


def _row(table: Table, record: _Record, mark: str, recordings: dict[str, Path]) -> Row:
    """`recordings` remembers the files that were found, as many rows share one."""
    cell = record.cells
    start_s, end_s = (_seconds(table, record, name, mark) for name in ("start_s", "end_s"))
    if start_s is not None and end_s is not None and end_s <= start_s:
        raise table.error(f"end_s ({end_s}) is not after start_s ({start_s})", record.line)
    motion, thing = plain_name(cell["motion"]) or None, plain_name(cell["object"]) or None
    sentence = " ".join(unicodedata.normalize("NFC", cell["sentence"]).split()) or None
    if not motion and not sentence:
        raise table.error("a row needs a motion or a sentence", record.line)
    if control := _CONTROL.search(f"{motion} {thing} {sentence}"):
        raise table.error(f"holds the control character {control[0]!r}; type the cell again", record.line)
    name = cell["recording"]
    if name and name not in recordings:
        recordings[name] = _recording(table.path.parent, name)
        if not os.path.exists(recordings[name]):  # noqa: PTH110 (Path.exists raises for an overlong name)
            raise table.error(f"the recording {name} does not exist", record.line)
    try:
        split, language = split_name(cell["split"]), _language(cell["language"])
        wording = plain_name(cell["wording"])
        _check_wording(wording, sentence, motion, thing, bool(name))
    except ValueError as error:
        raise table.error(str(error), record.line) from None
    subject = re.sub(r"^(\d+)[.,]0+$", r"\1", cell["subject"])  # a spreadsheet may show 7 as 7.00
    said = motion, thing, sentence
    return Row(recordings.get(name), subject, start_s, end_s, *said, split, record.line, language, wording)


def _language(text: str) -> str:
    """The language's code without its region: de-AT is de."""
    code = re.fullmatch(r"([a-z]{2,3})([-_]\w+)?|", text.lower())
    if not code:
        raise ValueError(f"the language {text!r} is not a code, such as en or de")
    return code[1] or ""


def _check_wording(
    wording: str, sentence: str | None, motion: str | None, thing: str | None, recorded: bool
) -> None:
    """Raises ValueError for a row that would be ignored, or would put a {slot} into a care record."""
    if wording not in ("", DOUBTFUL, NAME, *TEMPLATES):
        raise ValueError(f"unknown wording {wording!r}; use one of {', '.join([DOUBTFUL, NAME, *TEMPLATES])}")
    if wording and (recorded or not sentence):
        raise ValueError(f"a row with the wording {wording} needs a sentence, and no recording")
    if wording == DOUBTFUL and (thing or not motion):
        raise ValueError("a doubtful sentence needs a motion, and no object")
    if wording == NAME and bool(motion) == bool(thing):
        raise ValueError("a name needs either a motion or an object")
    if wording in TEMPLATES and (motion or thing):
        raise ValueError(f"the wording {wording} holds for all motions and objects, so its row may name none")
    slots = set(SLOT.findall(sentence or ""))
    allowed = TEMPLATES.get(wording, ADDITIONS if motion and wording != NAME else ())
    if unknown := slots.difference(allowed):
        raise ValueError(
            f"this sentence cannot have {{{min(unknown)}}}; it may have: {', '.join(allowed) or 'none'}"
        )
    if missing := set(TEMPLATES.get(wording, ())) - slots:
        raise ValueError(f"the wording {wording} needs {{{min(missing)}}} in its sentence")


def _seconds(table: Table, record: _Record, name: str, mark: str) -> float | None:
    value = table.number(record.cells[name], name, record.line, mark)
    if math.isinf(value):
        raise table.error("start_s and end_s must be finite", record.line)
    return None if math.isnan(value) else value


def _recording(folder: Path, name: str) -> Path:
    """Absolute, so that two spellings of one file compare equal. Windows' backslashes are separators."""
    return Path(os.path.abspath(folder / name.replace("\\", "/")))  # noqa: PTH100 (links keep their names)


def _text(cell: str) -> str:
    cell = cell.strip()
    return cell[1:] if cell.startswith("'") and cell.lstrip("'").startswith(_FORMULA) else cell


def _cells(folder: Path, row: Row, header: Sequence[str], mark: str = ".") -> list[str]:
    def cell(value: Path | float | str | None) -> str:
        if isinstance(value, Path):
            value = Path(os.path.relpath(value, folder)).as_posix()
        if isinstance(value, str):
            return f"'{value}" if value.lstrip("'").startswith(_FORMULA) else value
        return "" if value is None else str(float(value)).replace(".", mark)

    return [cell(getattr(row, name)) if name in _ALL_COLUMNS else "" for name in header]


def _csv(rows: Iterable[Sequence[str]], separator: str = ",", newline: str = "\n") -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=newline).writerows(rows)
    return text.getvalue()
