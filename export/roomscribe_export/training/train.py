"""From data set folders to a bundle."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from roomscribe.bundle import CARD, Bundle, pack
from roomscribe.errors import InputError
from roomscribe.events import BACKGROUND, UNRECOGNISED
from roomscribe.language.phrasebook import PHRASEBOOK
from roomscribe.measures import PACES
from roomscribe_export.datasets.labels import Row
from roomscribe_export.training.card import model_card
from roomscribe_export.training.clustering import discover, read_spans
from roomscribe_export.training.examples import Example, emphasised, read_dataset
from roomscribe_export.training.language.narrator import WordOrderKind, first_language, language_members
from roomscribe_export.training.language.paces import fit_paces
from roomscribe_export.training.language.wording import wording_members
from roomscribe_export.training.motion.model import Check, Options, train_motion
from roomscribe_export.training.rows import training_rows, without_leaks

MAX_MOTIONS = 500
CLUSTERED_EFFORT = 0.4  # free spans are loosely cut, so the segmenter has less to learn from them


def train(
    datasets: Mapping[Path, Sequence[Row]],
    options: Options,
    name: str | None = None,
    notes: str = "",
    order: WordOrderKind = "ngram",
) -> Bundle:
    """Trains on the rows whose split is not `test`. Without a name, it is named by a hash of its models."""
    datasets = without_leaks(datasets)
    rows = training_rows(datasets)
    where = ", ".join(map(str, datasets))
    first = first_language(rows)
    free = [row for row in rows if row.recording and not row.motion and (row.language or first) == first]
    if not free and not any(row.motion not in (None, UNRECOGNISED, BACKGROUND) for row in rows):
        raise InputError(
            f"{where}: nothing to train on: no row outside the test split has a motion or a recording"
        )
    recorded = {row.motion for row in rows if row.recording} - {None, UNRECOGNISED, BACKGROUND}
    if len(recorded) > MAX_MOTIONS:
        raise InputError(f"{where}: {len(recorded)} motions, but a bundle holds at most {MAX_MOTIONS}")

    members = wording_members(datasets, sorted({row.language for row in rows if row.language}))
    found: list[Example] = []
    said = [row for row in rows if row.motion or not row.recording]
    if free:
        discovery = discover(read_spans(free))
        members |= pack(PHRASEBOOK, discovery.phrasebook)
        found, said = discovery.examples, said + discovery.rows
    members |= language_members(said, options.seed, order)

    checks: list[Check] = []
    if recorded or found:
        read = [read_dataset(dataset) for dataset in datasets.values()]
        labelled = emphasised([examples for examples, _ in read])
        effort = options.effort * (1 if recorded else CLUSTERED_EFFORT)
        takes = [take for _, takes in read for take in takes]
        motion, checks = train_motion(labelled + found, takes, replace(options, effort=effort))
        members |= pack("motion", motion) | pack(PACES, fit_paces(labelled))
    digest = hashlib.sha256(b"".join(members.values())).hexdigest()
    name = name or f"{next(iter(datasets)).resolve().name}-{digest[:6]}"
    return Bundle(name, members | {CARD: model_card(name, datasets, options, checks, notes).encode()})
