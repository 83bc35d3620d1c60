"""Which rows training may see."""

from __future__ import annotations

import hashlib
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from roomscribe.system.files import reading
from roomscribe_export.datasets.labels import LABELS, Row
from roomscribe_export.intervals import Intervals
from roomscribe_export.progress import note

_COMPARED_BYTES = 2**20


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


def _fingerprint(recording: Path) -> tuple[int, bytes]:
    with reading(recording) as file:
        return recording.stat().st_size, hashlib.sha256(file.read(_COMPARED_BYTES)).digest()


def _bounds(row: Row) -> tuple[float, float]:
    return -math.inf if row.start_s is None else row.start_s, math.inf if row.end_s is None else row.end_s
