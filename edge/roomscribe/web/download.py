"""The shift summaries as a spreadsheet."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Sequence

from roomscribe.care.summary import Summary

# Also after a semicolon, tab or line break: that is where a spreadsheet set to another separator cuts a cell.
_FORMULA_START = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[\s"]*[=+\-@])""")


def summaries_csv(unit: str, summaries: Sequence[Summary]) -> bytes:
    """A row for each shift, oldest first. The byte order mark tells Excel that it is UTF-8."""
    rows = [_row(unit, summary) for summary in reversed(summaries)]
    text = io.StringIO()
    csv.writer(text).writerows([*map(list, rows[:1]), *(map(_as_text, row.values()) for row in rows)])
    return text.getvalue().encode("utf-8-sig")


def _row(unit: str, summary: Summary) -> dict[str, object]:
    kinds = [each.kind for each in summary.incidents]
    return {
        "unit": unit,
        "start": f"{summary.start:%Y-%m-%d %H:%M}",
        "end": f"{summary.end:%Y-%m-%d %H:%M}",
        "falls_alerted": kinds.count("fall"),
        "on_floor_alerted": kinds.count("on_floor"),
        "fell_and_got_up": len(summary.got_up),
        **summary.model_dump(exclude={"start", "end", "sentences", "incidents", "got_up", "routines"}),
        "routines": ", ".join(f"{name}: {count}" for name, count in summary.routines.items()),
        "summary": " ".join(summary.sentences),
    }


def _as_text(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    return _FORMULA_START.sub("'", cell) if isinstance(cell, str) else cell
