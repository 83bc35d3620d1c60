"""The figures of docs/language.md: python -m benchmarks.language [choice] [epic] [additions] [speed] [cmu]"""

from __future__ import annotations

import statistics
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from benchmarks.common import DATA, WORK, table
from roomscribe.bundle import Bundle, pack
from roomscribe.describer import Describer
from roomscribe.language.narrator import Narrator
from roomscribe.measures import PACES, Paces, measure
from roomscribe.motion.body import RATE_HZ, Movement
from roomscribe.motion.follower import Action
from roomscribe.motion.model import MotionModel, Recognition
from roomscribe.perception.runtime import open_session
from roomscribe_export.datasets.labels import Row, read_labels
from roomscribe_export.evaluation.language import score_language
from roomscribe_export.evaluation.protocols import on_test_rows
from roomscribe_export.evaluation.summary import readable
from roomscribe_export.parallel import workers
from roomscribe_export.training.examples import Example, read_dataset
from roomscribe_export.training.language.narrator import Utterance, train_language
from roomscribe_export.training.motion.augment import replayed
from roomscribe_export.training.motion.model import Options
from roomscribe_export.training.train import train

EPIC, CMU, CMU_BUNDLE = DATA / "language/epic", DATA / "motion/cmu", WORK / "cmu.bundle"
ORDERS = ("ngram", "rnn")
FOLDS = 4


def choice() -> None:
    """N-gram or RNN, on training participants alone."""
    rows = [row for row in read_labels(EPIC) if row.split != "test"]
    people = sorted({row.subject for row in rows})
    folds = [
        [replace(row, split="test" if row.subject in people[fold::FOLDS] else "train") for row in rows]
        for fold in range(FOLDS)
    ]
    table(("Word order", "Best", "Five best"), ((order, *_exact(folds, order)) for order in ORDERS))


def epic() -> None:
    rows = read_labels(EPIC)
    pairs = sorted({(row.motion, row.object) for row in rows})
    left_out = [set(pairs[fold::FOLDS]) for fold in range(FOLDS)]
    tasks = {
        "With the object": [rows],
        "Without the object": [[replace(row, object=None) for row in rows]],
        "Pairs left out": [
            [row for row in rows if ((row.motion, row.object) in out) == (row.split == "test")]
            for out in left_out
        ],
    }
    table(
        ("Task", "Lookup table", *ORDERS),
        (
            (name, *(" / ".join(_exact(folds, order)) for order in (None, *ORDERS)))
            for name, folds in tasks.items()
        ),
    )


def additions() -> None:
    """How often the starter's additions are made, on people and sensors that it has not met."""
    slow_below = Bundle.read().load(PACES, Paces).slow_below
    examples = [example for name in ("utkinect", "msr_daily", "tst_falls") for example in _examples(name)]

    def share(motion: str, speed: float) -> str:
        clips = [_at(example.movement, speed) for example in examples if example.motion == motion]
        return f"{sum(measure(clip, 0, slow_below[motion]).slow for clip in clips)} of {len(clips)}"

    table(
        ('"slowly"', "As recorded", "At half speed"),
        ((m, share(m, 1), share(m, 0.5)) for m in ("walk", "sit_down", "stand_up", "pick_up", "lie_down")),
    )
    seated = defaultdict(list)
    for name in "cad60", "kard":
        for example in _examples(name):
            seated[name, example.motion].append(measure(example.movement, 0).seated)
    table(
        ('"while seated"', "Clips"), ((" ".join(key), f"{sum(s)} of {len(s)}") for key, s in seated.items())
    )


def speed() -> None:
    movements = [example.movement for example in _examples("utkinect")]
    movements.append(Movement.join(movements)[: 60 * RATE_HZ])

    def cases() -> Iterator[tuple[str, Bundle, Sequence[tuple[str, str | None]]]]:
        starter = Bundle.read()
        motions = starter.load("motion", MotionModel).motions
        yield "Starter", starter, [(m, o) for m in motions for o in (None, "cup", "remote")]
        if CMU_BUNDLE.exists():
            bundle = Bundle.read(CMU_BUNDLE)
            yield "CMU", bundle, [(motion, None) for motion in bundle.load("motion", MotionModel).motions]
        corpora = {
            "EPIC-KITCHENS": _utterances(read_labels(EPIC)),
            "9,000 random sentences, 125 motions": _random(9000, 125),
            "9,000 random sentences, one motion": _random(9000, 1),
        }
        for name, said in corpora.items():
            model = train_language(said, order="rnn")
            for order, kept in zip(ORDERS, (replace(model, rnn=None), model), strict=True):
                pairs = list(dict.fromkeys((str(one.motion), one.object) for one in said))
                yield f"{name}, {order}", Bundle(name, pack("language", kept)), pairs

    def timed(bundle: Bundle, pairs: Sequence[tuple[str, str | None]]) -> Iterator[float]:
        """Each pair once, so that the narrator's cache never answers. The first action lasts a minute."""
        describer = Describer(bundle)
        for index, (motion, thing) in enumerate(pairs):
            movement = movements[(index - 1) % len(movements)]
            action = Action(0, len(movement) / RATE_HZ, Recognition(((motion, 0.9),), True), movement)
            start = time.process_time()
            describer.describe(action, 1, thing, None)
            yield 1000 * (time.process_time() - start)

    results = ((name, list(timed(bundle, pairs))) for name, bundle, pairs in cases())
    table(
        ("Bundle", "Median", "Slowest"),
        ((name, f"{statistics.median(ms):.2f} ms", f"{max(ms):.1f} ms") for name, ms in results),
    )


def cmu() -> None:
    start = time.process_time()
    with workers(1):
        bundle = train({CMU: read_labels(CMU)}, Options())
    print(f"Trained in {time.process_time() - start:.0f} s of CPU time")
    WORK.mkdir(parents=True, exist_ok=True)
    bundle.write(CMU_BUNDLE)
    print(readable(on_test_rows(CMU, Bundle.read(CMU_BUNDLE))))


class _Lookup(Narrator):
    """The peer: a pair's most frequent narrations; for an unseen pair, its verb's and noun's class names."""

    def __init__(self, said: Sequence[Utterance]) -> None:
        super().__init__(train_language([]))
        self._counts = defaultdict(Counter)
        for one in said:
            self._counts[one.motion, one.object][one.sentence] += 1

    def sentences(self, motion, object=None, count=3):
        counts = self._counts[motion, object] or Counter([f"{motion} {object}".replace("_", " ")])
        return tuple(sentence for sentence, _ in counts.most_common(count))


def _exact(folds: Sequence[Sequence[Row]], order: str | None) -> list[str]:
    """Exact match in the best and the five best, over all folds' test rows. Order None is the peer."""
    scores = []
    for rows in folds:
        said = _utterances(rows)
        narrator = Narrator(train_language(said, order=order), open_session) if order else _Lookup(said)
        scores.append(score_language(narrator, rows))
    shares = [(score.exact_best, score.exact_five_best) for score in scores]
    return [f"{share:.3f}" for share in np.average(shares, 0, [score.rows for score in scores])]


def _utterances(rows: Sequence[Row]) -> list[Utterance]:
    return [Utterance(row.motion, row.object, row.sentence) for row in rows if row.split != "test"]


def _random(sentences: int, motions: int) -> list[Utterance]:
    """Of 12 words each, drawn by Zipf's law from 3,000."""
    chances = 1 / np.arange(1, 3001)
    drawn = np.random.default_rng(0).choice(3000, (sentences, 12), p=chances / chances.sum())
    return [Utterance(f"m{i % motions}", None, " ".join(f"w{w}" for w in row)) for i, row in enumerate(drawn)]


def _examples(name: str) -> list[Example]:
    return read_dataset([replace(row, split="") for row in read_labels(DATA / "motion" / name)])[0]


def _at(movement: Movement, speed: float) -> Movement:
    return replayed(movement, np.arange(0, len(movement) - 1, speed))


if __name__ == "__main__":
    PARTS = {part.__name__: part for part in (choice, epic, additions, cmu, speed)}
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
