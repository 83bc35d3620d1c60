"""The proto-symbol space of the starter: `python -m benchmarks.space`."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.spatial.distance import pdist, squareform
from scipy.stats import spearmanr

from benchmarks.common import DATA, cpu_s, table
from roomscribe.bundle import Bundle
from roomscribe.frames import L_ANKLE, L_HIP, L_KNEE, R_ELBOW, R_SHOULDER, R_WRIST, length
from roomscribe.motion.body import Movement
from roomscribe.motion.features import trunk_features
from roomscribe.motion.follower import Action, Follower
from roomscribe.motion.generation import generate
from roomscribe.motion.model import MotionModel
from roomscribe.motion.routines import Part
from roomscribe.pipeline import Pipeline
from roomscribe.sources.simulated import simulated_day, simulated_resident
from roomscribe_export.datasets.labels import read_labels
from roomscribe_export.space.acting import act
from roomscribe_export.space.discovery import grouped
from roomscribe_export.training.examples import Example, read_dataset
from roomscribe_export.training.motion.embedding import arrange, hmm_distances
from roomscribe_export.training.motion.space import train_space

SEEDS = 20
UNKNOWN = {  # motions to which the starter gives no name
    "kard": "throw draw_x draw_tick kick_forward kick_sideways put_on_cap take_umbrella toss_paper",
    "hdm05": "throw elbow_to_knee hop jog kick_forward rotate_arms",
    "utkinect": "throw push pull",
}
LIMBS = np.array([(L_HIP, L_KNEE), (L_KNEE, L_ANKLE), (R_SHOULDER, R_ELBOW), (R_ELBOW, R_WRIST)])

bundle = Bundle.read()
model = bundle.load("motion", MotionModel)
space, count = model.space_of("starter"), len(model.motions)
random = np.random.default_rng(1)  # training drew with 0
Row = tuple[str, str]


def embedding() -> Iterator[Row]:
    distances = squareform(hmm_distances(space.symbols, np.arange(count), random, draws=20), checks=False)
    for points in space.points, arrange(space.symbols, 2, random):
        yield (
            f"rank correlation, {points.shape[1]} dimensions",
            f"{spearmanr(distances, pdist(points))[0]:.3f}",
        )


def generated() -> Iterator[Row]:
    pipeline, right, drift = Pipeline(bundle), Counter[str](), 0.0
    for (index, name), _ in itertools.product(enumerate(model.motions), range(SEEDS)):
        frames = act(space, [{index: 1}], random)
        right["`describe --whole`"] += pipeline.describe_whole(frames).motion == name
        pipeline.restart()
        said = [getattr(item, "motion", "alert") for item in pipeline.feed(frames) + pipeline.finish()]
        right["`describe`, as the only event"] += said == [name]
        plain = model.primitives.log_likelihoods(trunk_features(generate(space, {index: 1}, random)))
        right["the plain HMMs, which had no say in training the symbols"] += int(plain.argmax() == index)
        limbs = length(frames.positions[:, LIMBS[:, 0]] - frames.positions[:, LIMBS[:, 1]])
        drift = max(drift, np.ptp(limbs, axis=0).max())
    yield from ((f"recognised by {judge}", f"{hits} of {count * SEEDS}") for judge, hits in right.items())
    yield "largest change in a limb's length", f"{drift * 1000:.4f} mm"


def blends() -> Iterator[Row]:
    between = ordered = 0
    pairs = list(itertools.combinations(range(count), 2))
    for a, b in pairs:
        places = space.place(
            [generate(space, {a: 1 - share, b: share}, random) for share in (0.25, 0.5, 0.75)]
        )
        axis = space.points[b] - space.points[a]
        ordered += bool((np.diff([0, *((places - space.points[a]) @ axis / (axis @ axis)), 1]) > 0).all())
        between += bool(length(places[1] - space.points[[a, b]]).max() < length(axis))
    yield "even blends nearer to both parents than those are to each other", f"{between} of {len(pairs)}"
    yield "blends of 25, 50 and 75 % in that order between their parents", f"{ordered} of {len(pairs)}"


def resident() -> Iterator[Row]:
    follower, actions = Follower(model), list[Action]()
    blocks = list(itertools.islice(simulated_resident(bundle, 1), 200))
    for block in blocks:
        actions += follower.feed(block)
    names = [
        a.recognition.ranking[0][0] if a.recognition.known else None for a in actions + follower.finish()
    ]
    middles = [(action.start_s + action.end_s) / 2 for action in actions] + [blocks[-1].time_s[-1]] * 9
    right = sum(
        [n for n, at_s in zip(names, middles, strict=False) if b.time_s[0] <= at_s <= b.time_s[-1]] == [name]
        for b, (name, _) in zip(blocks, simulated_day(model, np.random.default_rng(1)), strict=False)
    )
    yield "simulated resident: actions with exactly one event, the right one", f"{right} of {len(blocks)}"


def clips(name: str, motions: str) -> list[Example]:
    rows = [replace(row, split="") for row in read_labels(DATA / "motion" / name)]
    return read_dataset([row for row in rows if row.motion in motions.split()])[0]


def unknown() -> Iterator[Row]:
    for name, motions in UNKNOWN.items():
        examples = clips(name, motions)
        groups = [g for g in grouped([example.movement for example in examples]) if len(g) >= 3]
        pure = sum(Counter(examples[i].motion for i in group).most_common(1)[0][1] for group in groups)
        yield (
            f"{name}, {len(examples)} clips of {len(motions.split())} unknown motions",
            f"{len(groups)} groups hold {sum(map(len, groups))}; {pure} are of their group's main motion",
        )
        near = Counter((e.motion, n) for e in examples for n in model.recognise(e.movement).neighbours)
        yield (
            "their neighbours",
            ", ".join(f"{m} near {n} ({k})" for (m, n), k in near.most_common()) or "none",
        )


def new_room() -> Iterator[Row]:
    """utkinect has no part in the starter. Every clip is treated as if it had been rejected."""
    examples = clips("utkinect", "walk sit_down stand_up pick_up wave clap")
    doubting = replace(model, doubt=replace(model.doubt, least_score=np.inf))
    found = [(example.motion, doubting.recognise(example.movement).neighbours) for example in examples]
    yield (
        f"utkinect, {len(found)} clips of known motions",
        f"{sum(bool(near) for _, near in found)} have neighbours; "
        f"the true motion is among them in {sum(motion in near for motion, near in found)}",
    )
    assert model.routines
    parts = [Part("stand_up", False, 0, 1, e.movement) for e in examples]
    walks = itertools.cycle(Part("walk", True, 1, 2, e.movement) for e in examples if e.motion == "walk")
    said = [bool(model.routines.ended_by([part, next(walks)], space)) for part in parts]
    for what, true in ("truly standing up", True), ("another motion", False):
        some = [s for s, e in zip(said, examples, strict=True) if (e.motion == "stand_up") == true]
        yield (
            f"routine vouched for: a doubtful `stand_up` that is {what}, then a walk",
            f"{sum(some)} of {len(some)}",
        )


def speed() -> Iterator[Row]:
    movements = [generate(space, {index: 1}, random) for index in range(count)]
    yield "neighbours of one action", f"{cpu_s(lambda: space.neighbours(movements[0], [0, 1])) * 1000:.1f} ms"
    for motions in 50, 500:
        some: dict[str, list[Movement]] = {str(n): [movements[n % count]] * 10 for n in range(motions)}
        seconds = cpu_s(lambda some=some: train_space(some, None, random), repeats=1)
        yield f"training the space of {motions} motions, 10 examples each", f"{seconds:.1f} s"


if __name__ == "__main__":
    measures = embedding, generated, blends, resident, unknown, new_room, speed
    table(("Measure", "Result"), (row for measure in measures for row in measure()))
