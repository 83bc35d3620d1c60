"""Which rows training may see."""

from __future__ import annotations

import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from roomscribe.system.files import reading
from roomscribe_export.datasets.labels import LABELS, Row
from roomscribe_export.datasets.spans import spans_by_recording
from roomscribe_export.intervals import Intervals
from roomscribe_export.progress import note

_COMPARED_BYTES = 2**20
_MOST_LISTED = 30


def without_leaks(datasets: Mapping[Path, Sequence[Row]]) -> Mapping[Path, Sequence[Row]]:
    """Moves to the test split each row that shares frames with a test span, even through a copied file."""
    fingerprint, tested = cache(_fingerprint), defaultdict(list)
    for rows in datasets.values():
        for row in rows:
            if row.recording and row.split == "test":
                tested[fingerprint(row.recording)].append(_bounds(row))
    tests = {recording: Intervals(spans) for recording, spans in tested.items()}

    def leaks(row: Row) -> bool:
        spans = tests.get(fingerprint(row.recording)) if row.recording and row.split != "test" else None
        return bool(spans and spans.overlapping(*_bounds(row)))

    for folder, rows in datasets.items():
        if lines := [row.line for row in rows if leaks(row)]:
            more = f", and {len(lines) - 1} more," if lines[1:] else ""
            note(f"{folder / LABELS}: line {lines[0]}{more} left out of training for overlapping a test span")
    return {
        folder: [replace(row, split="test") if leaks(row) else row for row in rows]
        for folder, rows in datasets.items()
    }


def training_rows(datasets: Mapping[Path, Sequence[Row]]) -> list[Row]:
    """Those outside the test split. One without a motion takes what another row gives the same span."""
    rows = [row for rows in datasets.values() for row in rows if row.split != "test"]
    named = {row.span: row for row in reversed(rows) if row.recording and row.motion}
    twins = [None if row.motion else named.get(row.span) for row in rows]
    return [
        replace(row, motion=twin.motion, object=row.object or twin.object) if twin else row
        for row, twin in zip(rows, twins, strict=True)
    ]


def overview(rows: Sequence[Row]) -> str:
    """What will be learnt, the rarest motions first, so that a misspelt or forgotten one shows."""
    counts = Counter(row.motion for spans in spans_by_recording(rows).values() for row in spans)
    rarest = [f"{motion} {count}" for motion, count in counts.most_common()[::-1]]
    listed = ", ".join(rarest[:_MOST_LISTED] + ["..."] * (len(rarest) > _MOST_LISTED))
    lines = [f"Spans to train on: {listed or 'none with a motion'}"]
    if free := [row for row in rows if row.recording and not row.motion]:
        lines.append(
            f"Rows without a motion: {len(free)}, the first on line {free[0].line}. "
            "They are clustered, and their sentences are not fit for a care record."
        )
    return "\n".join(lines)


def _fingerprint(recording: Path) -> tuple[int, bytes]:
    with reading(recording) as file:
        return recording.stat().st_size, hashlib.sha256(file.read(_COMPARED_BYTES)).digest()


def _bounds(row: Row) -> tuple[float, float]:
    return -math.inf if row.start_s is None else row.start_s, math.inf if row.end_s is None else row.end_s
