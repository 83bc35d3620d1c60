"""Description events, as someone has corrected them, become labelled clips."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from pydantic import BaseModel, FiniteFloat, ValidationError

from roomscribe.errors import InputError
from roomscribe.events import UNRECOGNISED
from roomscribe.frames import Skeletons
from roomscribe.motion.body import in_view
from roomscribe.sources.skeleton_files import read_skeletons, save_skeletons
from roomscribe.sources.tables import plain_name
from roomscribe.sources.text import open_lines
from roomscribe_export.datasets.labels import Row, add_labels, labelled_recordings

MAX_BYTES = 64 << 20
_DESCRIPTION = "roomscribe.description"


class _Correction(BaseModel):
    recording: str
    start_s: FiniteFloat
    end_s: FiniteFloat
    motion: str | None


class _Event(BaseModel):
    type: str = _DESCRIPTION
    data: dict[str, object]


def add_events(events: Path, folder: Path, subject: str) -> tuple[int, int]:
    """Returns how many clips were added, and how many the folder had already, whose rows stay as they are.

    Each action gets a recording of its own: in a long one, whatever nobody corrected would count as
    background. The event's sentence is left behind, as it describes the motion before the correction.
    """
    by_recording: dict[Path, dict[int, _Correction]] = defaultdict(dict)
    for line, event in _corrections(events):
        by_recording[Path(event.recording)][line] = event
    labelled, rows, known = labelled_recordings(folder), [], 0
    for source, line, event, clip in _clips(events, by_recording):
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


def _clips(
    events: Path, by_recording: Mapping[Path, Mapping[int, _Correction]]
) -> Iterator[tuple[Path, int, _Correction, Skeletons]]:
    """Each recording is read once, and only the events' frames are kept: it may be a week long."""
    for source, by_line in by_recording.items():
        pieces: dict[int, list[Skeletons]] = {line: [] for line in by_line}
        waiting, begun = sorted(by_line, key=lambda line: -by_line[line].start_s), []
        try:
            for block in read_skeletons(source):
                while waiting and by_line[waiting[-1]].start_s <= block.time_s[-1]:
                    begun.append(waiting.pop())
                for line in begun:
                    pieces[line].append(block.between(by_line[line].start_s, by_line[line].end_s))
                begun = [line for line in begun if by_line[line].end_s >= block.time_s[-1]]
        except InputError as error:
            raise InputError(f"{events}: line {min(by_line)}: {error}") from error
        for line, event in by_line.items():
            yield source, line, event, Skeletons.join(pieces[line] or [block[:0]])


def _corrections(events: Path) -> Iterator[tuple[int, _Correction]]:
    with open_lines(events, MAX_BYTES) as lines:
        for line, text in enumerate(lines, 1):
            try:
                if text.strip() and (event := _Event.model_validate_json(text)).type == _DESCRIPTION:
                    yield line, _Correction.model_validate(event.data)
            except ValidationError as error:
                first = error.errors()[0]
                raise InputError(
                    f"{events}: line {line} is not an event of a recording, as `describe --json` prints it: "
                    + ": ".join([*map(str, first["loc"]), first["msg"]])
                ) from error
