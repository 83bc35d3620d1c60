"""Trains everything that a bundle knows about motions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from joblib import delayed

from roomscribe.events import BACKGROUND, UNRECOGNISED
from roomscribe.motion.classifier import PartsClassifier
from roomscribe.motion.features import trunk_features
from roomscribe.motion.hmm import HmmBank
from roomscribe.motion.model import Doubt, MotionModel
from roomscribe_export.parallel import in_parallel, meanwhile
from roomscribe_export.training.examples import Example, Take
from roomscribe_export.training.motion import parts
from roomscribe_export.training.motion.calibration import calibrate, least_score
from roomscribe_export.training.motion.classifier import train_classifier
from roomscribe_export.training.motion.primitives import joined, train_handling, train_primitive
from roomscribe_export.training.motion.routines import train_routines
from roomscribe_export.training.motion.samples import make_samples
from roomscribe_export.training.motion.segmenter import train_segmenter
from roomscribe_export.training.motion.space import train_space

Method = Literal["fused", "parts", "whole-body", "hmm"]

EVIDENCE_WEIGHT = 0.2


@dataclass(frozen=True)
class Options:
    method: Method = "fused"
    seed: int = 0
    effort: float = 1.0  # scales how long the segmenter trains


class Check(NamedTuple):
    """What a classifier that had not seen the subject said of a training clip. None: no known motion."""

    truth: str | None
    said: str | None
    subject: str


def train_motion(
    examples: Sequence[Example], takes: Sequence[Take], options: Options
) -> tuple[MotionModel, list[Check]]:
    motions = tuple(sorted({example.motion for example in examples} - {UNRECOGNISED, BACKGROUND}))
    classes = (*motions, UNRECOGNISED, BACKGROUND)
    movements = {m: [example.movement for example in examples if example.motion == m] for m in motions}
    with meanwhile(delayed(train_segmenter)(examples, takes, classes, options.effort, options.seed)) as later:
        jobs = [delayed(train_primitive)(some) for some in movements.values()]
        primitives = joined(in_parallel(jobs, "primitives"))
        classifier, doubt, checks = (
            _train_plain(primitives, examples, motions)
            if options.method == "hmm"
            else _train_parts(examples, takes, motions, options)
        )
        (segmenter,) = later
    lengths = [len(example.movement) for example in examples if example.motion in motions]
    model = MotionModel(
        motions,
        primitives,
        segmenter,
        classifier,
        EVIDENCE_WEIGHT if options.method == "fused" else 0.0,
        doubt,
        longest_steps=int(2 * np.quantile(lengths, 0.98)) + 2,
        handling=train_handling(examples, motions),
    )
    random = np.random.default_rng(options.seed)
    space = train_space(movements, model, random)
    return replace(model, space=space, routines=train_routines(space, movements, takes, random)), checks


def _train_parts(
    examples: Sequence[Example], takes: Sequence[Take], motions: Sequence[str], options: Options
) -> tuple[PartsClassifier, Doubt, list[Check]]:
    samples = make_samples(examples, takes, motions, np.random.default_rng(options.seed))
    if options.method == "whole-body":
        kernels = parts.whole_body(samples.values)
    else:
        kernels = parts.body_parts(samples.values, parts.REGIONS if options.method == "fused" else ())
    classifier, scores = train_classifier(samples, kernels, len(motions))
    real = samples.unchanged & (samples.sources < len(examples))
    unknown = np.array([examples[source].motion == UNRECOGNISED for source in samples.sources[real]])
    least = least_score(scores[real], samples.labels[real], unknown)
    doubt = calibrate(scores, samples.labels, len(examples), least)

    names, said = (*motions, None), np.where(doubt.accepts(scores), scores.argmax(axis=1), len(motions))
    checks = [
        Check(names[samples.labels[row]], names[said[row]], examples[source].subject)
        for row, source in enumerate(samples.sources.tolist())
        if real[row] and not examples[source].repeat
    ]
    return classifier, doubt, checks


def _train_plain(
    primitives: HmmBank, examples: Sequence[Example], motions: Sequence[str]
) -> tuple[None, Doubt, list[Check]]:
    """The primitives classify. Their doubt is fitted to their own examples."""
    named = [example for example in examples if example.motion in motions]
    scores = np.stack(
        [primitives.log_likelihoods(trunk_features(e.movement)) / len(e.movement) for e in named]
    )
    labels = np.array([motions.index(example.motion) for example in named])
    least = float(np.quantile(scores.max(axis=1), 0.02))
    return None, calibrate(scores, labels, len(named), least), []
