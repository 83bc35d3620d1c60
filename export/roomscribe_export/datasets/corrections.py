"""Description events, as someone has corrected them, become labelled clips."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from pydantic import BaseModel, FiniteFloat, ValidationError

from roomscribe.errors import InputError
from roomscribe.events import UNRECOGNISED
from roomscribe.motion.body import in_view
from roomscribe.sources.skeleton_files import load_skeletons, save_skeletons
from roomscribe.sources.tables import plain_name
from roomscribe.system.files import reading
from roomscribe_export.datasets.labels import Row, add_labels, labelled_recordings


class _Correction(BaseModel):
    recording: str
    start_s: FiniteFloat
    end_s: FiniteFloat
    motion: str | None


class _Event(BaseModel):
    type: str = "roomscribe.description"
    data: dict[str, object]


def add_events(events: Path, folder: Path, subject: str) -> tuple[int, int]:
    """Returns how many clips were added, and how many the folder had already, whose rows stay as they are.

    Each action gets a recording of its own: in a long one, whatever nobody corrected would count as
    background. The event's sentence is left behind, as it describes the motion before the correction.
    """
    load = lru_cache(maxsize=1)(load_skeletons)
    labelled, rows, known = labelled_recordings(folder), [], 0
    for line, event in list(_corrections(events)):
        source = Path(event.recording)
        clip = load(source).between(event.start_s, event.end_s)
        if len(clip) < 2 or not in_view(clip).any():
            raise InputError(f"{events}: line {line}: {source} shows nobody from start_s to end_s")
        digest = hashlib.sha256(clip.positions.tobytes()).hexdigest()[:8]
        path = folder / "recordings" / f"{source.stem}_{event.start_s:.1f}s_{digest}.npz"
        if path.resolve() in labelled:
            known += 1
            continue
        labelled.add(path.resolve())
        save_skeletons(path, clip)
        motion = plain_name(event.motion or "") or UNRECOGNISED
        rows.append(Row(path, subject, None, None, motion, None, None, "train", line))
    add_labels(folder, rows)
    return len(rows), known


def _corrections(events: Path) -> Iterator[tuple[int, _Correction]]:
    with reading(events) as file:
        lines = file.read().decode("utf-8-sig", "replace").split("\n")
    for line, text in enumerate(lines, 1):
        try:
            if text.strip() and (event := _Event.model_validate_json(text)).type == "roomscribe.description":
                yield line, _Correction.model_validate(event.data)
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(
                f"{events}: line {line} is not an event of a recording, as `describe --json` prints it: "
                + ": ".join([*map(str, first["loc"]), first["msg"]])
            ) from error
