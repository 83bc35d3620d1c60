"""The model card that travels in a bundle."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from roomscribe_export.datasets.labels import Row
from roomscribe_export.training.language.narrator import first_language
from roomscribe_export.training.motion.model import Check, Options
from roomscribe_export.training.rows import training_rows

_LIMITS = """\
## Limits
- It knows the motions above and no others. Another motion is usually reported as unrecognised or not at
  all, but one that looks like a known motion can get that motion's name.
- It has been checked only on the kind of people, rooms and sensors in its data.
- Roomscribe is not a medical device, and does not replace the nurse call.
"""
_CLUSTERED = """\
Motions named `p01_...` were found by clustering. Their sentences are taken or composed from free ones, and
may name an object, a side or a sex that was not seen. They are not fit for a care record.
"""


def model_card(
    name: str, datasets: Mapping[Path, Sequence[Row]], options: Options, checks: Sequence[Check], notes: str
) -> str:
    sections = [
        f"# Model card: {name}",
        f"Classifier `{options.method}`, seed {options.seed}, effort {options.effort:g}.",
        *([_figures(checks)] if checks else []),
        _sentences(training_rows(datasets)),
        notes,
        _LIMITS,
        *(_data(folder, rows) for folder, rows in datasets.items()),
    ]
    return "\n\n".join(section.strip() for section in sections if section.strip()) + "\n"


def _figures(checks: Sequence[Check]) -> str:
    true, said = Counter(check.truth for check in checks), Counter(check.said for check in checks)
    right = Counter(check.truth for check in checks if check.truth == check.said)
    lines = [
        "## Motions",
        "Cut clips of the training data, each named by an SVM that was fitted without its subject (or, where "
        "a motion has too few subjects, without the clip, which flatters it). The segmenter's evidence, "
        "which the unit adds, is left out.",
        "",
        "| Motion | Clips | Subjects | Recall | Precision |",
        "|---|---|---|---|---|",
    ]
    for motion in sorted(true, key=lambda motion: (motion is None, motion)):
        subjects = len({check.subject for check in checks if check.truth == motion})
        precision = f"{right[motion] / said[motion]:.0%}" if said[motion] else "-"
        recall = f"{right[motion] / true[motion]:.0%}" if true[motion] > 1 else "-"  # none left to learn from
        lines.append(
            f"| {motion or '(none of them)'} | {true[motion]} | {subjects} | {recall} | {precision} |"
        )
    return "\n".join(lines)


def _sentences(rows: Sequence[Row]) -> str:
    first = first_language(rows)
    written = {(row.language or first, row.sentence) for row in rows}
    counts = Counter(language for language, sentence in written if sentence)
    if not counts:
        return "## Sentences\nThe data has none, so plain English ones were made from the motions' names."
    sizes = ", ".join(f"{count} in `{language}`" for language, count in sorted(counts.items()))
    free = any(row.recording and not row.motion for row in rows)
    return f"## Sentences\nDistinct sentences and phrases in the data: {sizes}.\n{_CLUSTERED if free else ''}"


def _data(folder: Path, rows: Sequence[Row]) -> str:
    """A data set's size, and its own SOURCE.md with the headings moved down."""
    used = [row for row in rows if row.split != "test"]
    source = folder / "SOURCE.md"
    terms = (
        source.read_text("utf-8-sig", "replace")
        if source.is_file()
        else "It has no SOURCE.md: terms unknown."
    )
    return (
        f"## Data: {folder.resolve().name}\n"
        f"Training rows: {len(used)}. Recordings: {len({row.recording for row in used} - {None})}.\n\n"
        + "\n".join(f"##{line}" if line.startswith("#") else line for line in terms.splitlines())
    )
