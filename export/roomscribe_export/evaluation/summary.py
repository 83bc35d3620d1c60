"""An evaluation's figures, for programs and for people."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from roomscribe_export.evaluation.events import score_events, unknown_spans
from roomscribe_export.evaluation.motion import Guess
from roomscribe_export.evaluation.protocols import Evaluation

_BINS = 10


def figures(evaluation: Evaluation) -> dict[str, Any]:
    found: dict[str, Any] = {"title": evaluation.title}
    if guesses := evaluation.motion.guesses:
        found["clips"] = _accuracy(guesses) | {
            "calibration_error": calibration_error(guesses),
            "by_motion": _grouped(guesses, lambda guess: guess.truth),
            "by_subject": _grouped(guesses, lambda guess: guess.subject),
        }
    if replays := evaluation.motion.replays:
        score, unknown = score_events(replays), unknown_spans(replays)
        found["events"] = {
            "f1": score.f1,
            "precision": score.precision,
            "recall": score.recall,
            "true": score.true,
            "named": score.named,
            "unrecognised": score.unrecognised,
            "median_delay_s": float(np.median(score.delays_s)) if score.delays_s else None,
            "unknown_spans": len(unknown),
            "unknown_spans_named": sum(unknown),
        }
    if evaluation.language:
        found["language"] = asdict(evaluation.language)
    if evaluation.bleu:
        found["bleu"] = asdict(evaluation.bleu)
    if evaluation.subjects_in_both_splits:
        found["subjects_in_both_splits"] = evaluation.subjects_in_both_splits
    return found


def readable(evaluation: Evaluation) -> str:
    found, lines = figures(evaluation), [evaluation.title]
    if clips := found.get("clips"):
        lines.append(
            f"Cut clips: accuracy {clips['accuracy']:.1%}, {clips['errors']} wrong of {clips['count']}; "
            f"calibration error {clips['calibration_error']:.3f}"
        )
        width = max(map(len, clips["by_motion"]))
        lines += [
            f"  {motion:<{width}}  {one['count'] - one['errors']:>4} of {one['count']}"
            for motion, one in clips["by_motion"].items()
        ]
    if events := found.get("events"):
        lines.append(
            f"Uncut recordings: event F1 {events['f1']:.3f}, precision {events['precision']:.3f}, recall "
            f"{events['recall']:.3f}; {events['true']} true, {events['named']} named, "
            f"{events['unrecognised']} unrecognised"
        )
        if events["median_delay_s"] is not None:
            lines.append(
                f"  a right event came {events['median_delay_s']:.2f} s after its action ended (median)"
            )
        if events["unknown_spans"]:
            lines.append(
                f"  {events['unknown_spans']} spans show a motion that the bundle does not know; "
                f"{events['unknown_spans_named']} of them were given a name"
            )
    if language := found.get("language"):
        lines.append(
            f"Sentences: exact match {language['exact_best']:.3f} in the best, "
            f"{language['exact_five_best']:.3f} in the five best, of {language['rows']}"
        )
    if bleu := found.get("bleu"):
        lines += [
            f"Descriptions: BLEU-4 {bleu['bleu_4']:.1f}, BLEU-1 {bleu['bleu_1']:.1f}; "
            f"{bleu['distinct']} distinct sentences for {bleu['spans']} spans, "
            f"with {bleu['references']} written for each",
            f"  BLEU-4 of the closest among the 1 to {len(bleu['m_best'])} best: "
            + ", ".join(f"{score:.1f}" for score in bleu["m_best"]),
        ]
    if both := found.get("subjects_in_both_splits"):
        lines.append(f"These test subjects have training rows too, so they are not new: {', '.join(both)}")
    return "\n".join(lines)


def reliability(guesses: Sequence[Guess]) -> list[tuple[float, float, int]]:
    """(mean confidence, share right, clips) for each tenth of the confidence scale that has clips."""
    bins = defaultdict(list)
    for guess in guesses:
        bins[min(int(guess.confidence * _BINS), _BINS - 1)].append((guess.confidence, guess.right))
    means = [(np.mean(found, axis=0).tolist(), len(found)) for _, found in sorted(bins.items())]
    return [(sure, right, count) for (sure, right), count in means]


def calibration_error(guesses: Sequence[Guess]) -> float:
    """The mean gap between confidence and the share that is right."""
    return sum(abs(sure - right) * count for sure, right, count in reliability(guesses)) / len(guesses)


def _accuracy(guesses: Sequence[Guess]) -> dict[str, Any]:
    errors = sum(not guess.right for guess in guesses)
    return {"count": len(guesses), "errors": errors, "accuracy": 1 - errors / len(guesses)}


def _grouped(guesses: Sequence[Guess], key: Callable[[Guess], str]) -> dict[str, Any]:
    groups = defaultdict(list)
    for guess in guesses:
        groups[key(guess)].append(guess)
    return {name: _accuracy(group) for name, group in sorted(groups.items())}
