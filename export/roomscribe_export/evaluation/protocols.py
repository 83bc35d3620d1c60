"""Which rows are scored, and by which bundle."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from joblib import delayed

from roomscribe.bundle import Bundle
from roomscribe.describer import load_narrator
from roomscribe.errors import InputError
from roomscribe_export.datasets.labels import Row, read_labels
from roomscribe_export.evaluation.language import BleuScore, LanguageScore, score_descriptions, score_language
from roomscribe_export.evaluation.motion import Results, evaluate
from roomscribe_export.parallel import in_parallel

if TYPE_CHECKING:
    from roomscribe_export.training.motion.model import Options


@dataclass(frozen=True)
class Evaluation:
    title: str
    bundle: Bundle  # when each subject has its own, the first
    motion: Results
    language: LanguageScore | None = None
    bleu: BleuScore | None = None
    subjects_in_both_splits: tuple[str, ...] = ()


def on_test_rows(folder: Path, bundle: Bundle) -> Evaluation:
    rows = read_labels(folder)
    tests = [row for row in rows if row.split == "test"]
    if not tests:
        raise InputError(f"{folder}: no row has the split test; mark some, or use --leave-one-subject-out")
    recorded = any(row.recording and row.motion for row in tests)
    language = score_language(load_narrator(bundle), rows)
    bleu = score_descriptions(bundle, rows)
    if not recorded and language is None and bleu is None:
        raise InputError(f"{folder}: no test row has a motion or a recording, so there is nothing to score")
    motion = evaluate(bundle, rows) if recorded else Results()
    title = f"{bundle.name} on the test rows of {folder.resolve().name}"
    trained = {row.subject for row in rows if row.recording and row.subject and row.split != "test"}
    both = tuple(sorted(trained & {row.subject for row in tests if row.recording}))
    return Evaluation(title, bundle, motion, language, bleu, both)


def leave_one_subject_out(folder: Path, options: Options) -> Evaluation:
    rows = read_labels(folder)
    recorded = [row for row in rows if row.recording and row.motion]
    if unnamed := [row for row in recorded if not row.subject]:
        raise InputError(f"{folder}: line {unnamed[0].line} of labels.csv has no subject to be left out by")
    subjects = sorted({row.subject for row in recorded})
    if len(subjects) < 2:
        raise InputError(f"{folder}: leaving one subject out needs labelled recordings of two or more")
    folds = in_parallel(
        [delayed(_without)(folder, rows, subject, options) for subject in subjects], "subjects"
    )
    results = Results(
        [guess for _, fold in folds for guess in fold.guesses],
        [replay for _, fold in folds for replay in fold.replays],
    )
    return Evaluation(
        f"{folder.resolve().name}, each of {len(subjects)} subjects left out", folds[0][0], results
    )


def _without(folder: Path, rows: Sequence[Row], subject: str, options: Options) -> tuple[Bundle, Results]:
    from roomscribe_export.training.train import train

    split = [replace(row, split="test" if row.subject == subject else "train") for row in rows]
    bundle = train({folder: split}, options)
    return bundle, evaluate(bundle, split)
