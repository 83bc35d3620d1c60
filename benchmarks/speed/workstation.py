"""Each `roomscribe-export` command as a process, on a small input and on one ten times as large."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.common import DATA
from benchmarks.results import Row
from benchmarks.speed.bench import Bench, timed
from roomscribe.bundle import STARTER
from roomscribe_export.datasets.labels import read_labels, write_labels

EFFORT = 0.05  # the part `recognition scale` trains with the default


def rows(bench: Bench) -> Iterator[Row]:
    for times in (1, 10):
        dataset, bundle, size = _dataset(bench, times), bench.path(".bundle"), f"{20 * times} clips"
        yield _row(f"{size}, `--effort {EFFORT}`", "train", dataset, "-o", bundle, "--effort", EFFORT)
        yield _row(
            f"{size}, with a report", "eval", dataset, "--bundle", bundle, "--report", bench.path(".html")
        )

        (copies := bench.path()).mkdir()
        files = sorted((DATA / "formats" / "bvh").glob("*.bvh")) * times
        for number, file in enumerate(files):
            shutil.copy(file, copies / f"{number}.bvh")
        yield _row(f"{len(files)} BVH files", "import", copies, "-o", bench.path())

        recording, size = bench.recording(3 * times), f"{3 * times} min"
        yield _row(f"{size}", "discover", recording, "-o", bench.path())
        (events := bench.path(".jsonl")).write_text(
            timed("roomscribe", "describe", "--json", recording).output
        )
        yield _row(f"the events of {size}", "from-events", events, "-o", bench.path())

    yield _row("one routine", "generate", "a person stands up and walks", "-o", bench.path(".csv"))
    yield _row("the starter's", "card")
    yield _row("three public sets", "starter-data", DATA / "motion", "-o", bench.path())
    served, keys = bench.path(), bench.path()
    for action, *more in (["create"], ["publish", STARTER], ["promote"], ["resign"], ["rotate", "timestamp"]):
        yield _row(f"`{action}`", "repo", action, served, *more, "--keys", keys)


def _row(note: str, command: str, *arguments: object) -> Row:
    return timed("roomscribe-export", command, *arguments).row(f"`roomscribe-export {command}`, {note}")


def _dataset(bench: Bench, times: int) -> Path:
    """`times` clips of each of MSR Action3D's 20 motions to train on, and as many to test."""
    labelled, folder, chosen = read_labels(DATA / "motion" / "msr_action3d"), bench.path(), []
    folder.mkdir()
    for kind in sorted({(row.motion, row.split) for row in labelled}):
        for row in [row for row in labelled if (row.motion, row.split) == kind][:times]:
            chosen.append(replace(row, recording=Path(shutil.copy(row.recording, folder))))
    write_labels(folder, chosen)
    return folder
