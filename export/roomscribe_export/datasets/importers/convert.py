"""Files and folders of other formats in, a data set folder out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import numpy as np

from roomscribe.errors import InputError
from roomscribe.frames import Skeletons
from roomscribe.sources.skeleton_checks import RawBlock, checked
from roomscribe.sources.skeleton_files import load_skeletons, save_skeletons
from roomscribe.system.files import reading
from roomscribe_export.datasets.importers import amc, azure_kinect, bvh, kard, kinect_v2, utkinect
from roomscribe_export.datasets.importers.clip import Clip, Span
from roomscribe_export.datasets.importers.options import FORMATS, Options
from roomscribe_export.datasets.labels import Row, add_labels, labelled_recordings
from roomscribe_export.progress import progress

_HEAD_BYTES = 16_384


class Importer(Protocol):
    """What each format's module has."""

    SUFFIX: str

    def recognises(self, path: Path, head: str) -> bool:
        """Whether the file is of this format, by its name and its first lines in lower case."""

    def read(self, path: Path, options: Options) -> list[Clip]:
        """Raises InputError."""


_MODULES: tuple[Importer, ...] = (bvh, amc, utkinect, kard, azure_kinect, kinect_v2)
IMPORTERS = dict(zip(FORMATS, _MODULES, strict=True))


@dataclass
class Report:
    """What an import did."""

    recordings: dict[Path, Path] = field(default_factory=dict)  # each with the file that it came from
    rows_added: int = 0
    unlabelled: list[Path] = field(default_factory=list)  # recordings that no row of labels.csv names
    skipped: list[Path] = field(default_factory=list)  # files in the folders that are not recordings
    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)  # one message for each file that was left out


def import_files(sources: Sequence[Path], folder: Path, options: Options) -> Report:
    """Adds the recordings in `sources` to the data set `folder`. One bad file does not stop the others.

    Raises InputError if a source holds no recordings, or the folder's labels.csv cannot be extended.
    """
    report, rows = Report(), []
    files = {path: importer for source in sources for path, importer in _find(source, options, report)}
    labelled = labelled_recordings(folder)
    for path, importer in progress(files.items(), "importing"):
        try:
            with np.errstate(all="ignore"):  # an infinite angle ends as a missing joint
                clips = importer.read(path, options)
            for clip in clips:
                recording = folder.absolute() / "recordings" / f"{clip.name}.npz"
                _store(path, clip, recording, options.replace, report)
                report.notes += [f"{path}: {note}" for note in clip.notes]
                rows += _rows(clip, recording, options)
        except InputError as error:
            report.failures.append(str(error))
    if report.recordings:
        new = [row for row in rows if row.recording and row.recording.resolve() not in labelled]
        add_labels(folder, new)
        report.rows_added = len(new)
        labelled = labelled_recordings(folder)
        report.unlabelled = [path for path in report.recordings if path.resolve() not in labelled]
    return report


def _find(source: Path, options: Options, report: Report) -> list[tuple[Path, Importer]]:
    """The recordings in a file or anywhere below a folder, each with its importer."""
    named = IMPORTERS[options.format] if options.format else None
    if not source.is_dir():
        if importer := named or _detect(source):
            return [(source, importer)]
        hint = (
            "give the .amc files, and it is found"
            if source.suffix.lower() == ".asf"
            else "name it with --format"
        )
        raise InputError(f"{source}: is not a recording in a known format ({', '.join(FORMATS)}); {hint}")

    files = sorted(path for path in source.rglob("*") if path.is_file() and not path.name.startswith("."))
    found = {path: kind for path in files if (kind := _detect(path)) and named in (None, kind)}
    if named and not found:
        found = {path: named for path in files if path.suffix.lower() == named.SUFFIX}
    if not found:
        raise InputError(f"{source}: holds no recordings in a known format ({', '.join(FORMATS)})")
    report.skipped += [path for path in files if path not in found and path.suffix.lower() != ".asf"]
    return list(found.items())


def _detect(path: Path) -> Importer | None:
    head = ""
    if not path.is_file() or path.stat().st_size:  # an empty file may still be known by its name
        with reading(path) as file:
            head = file.read(_HEAD_BYTES).decode("utf-8-sig", errors="replace").lower()
    return next((importer for importer in IMPORTERS.values() if importer.recognises(path, head)), None)


def _store(source: Path, clip: Clip, recording: Path, replace: bool, report: Report) -> None:
    (skeletons,) = checked(source, [RawBlock(clip.time_s, clip.positions)])
    if recording in report.recordings:
        first = report.recordings[recording]
        raise InputError(f"{source}: would be named {recording.name}, like {first}; rename one of them")
    if replace or not recording.exists():
        save_skeletons(recording, skeletons)
    elif not _same(skeletons, load_skeletons(recording)):
        raise InputError(
            f"{source}: another {recording} exists; rename the file, or overwrite with --replace"
        )
    report.recordings[recording] = source


def _same(a: Skeletons, b: Skeletons) -> bool:
    return np.array_equal(a.time_s, b.time_s) and np.allclose(
        a.positions, b.positions, 0, 1e-5, equal_nan=True
    )


def _rows(clip: Clip, recording: Path, options: Options) -> list[Row]:
    spans = clip.spans or ([Span(options.motion)] if options.motion else [])
    subject, split = options.subject or clip.subject, options.split or clip.split or "train"
    return [Row(recording, subject, s.start_s, s.end_s, s.motion, None, None, split, 0) for s in spans]
