"""Learns the proto-symbol space: a symbol for each motion, its point, and how far it reaches."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from roomscribe.frames import Array, unit
from roomscribe.motion.body import RATE_HZ, Movement
from roomscribe.motion.descriptors import log_covariance
from roomscribe.motion.features import POSE_SIZE
from roomscribe.motion.follower import Follower
from roomscribe.motion.generation import generate, grounded, needs_bed
from roomscribe.motion.hmm import HmmBank
from roomscribe.motion.model import MotionModel
from roomscribe.motion.sampling import sample
from roomscribe.motion.segmenter import held
from roomscribe.motion.space import (
    OUTLINE_STEPS,
    Space,
    distances_to,
    either_side,
    fit,
    outline,
    own_symbols,
    stretched,
)
from roomscribe_export.training.motion.embedding import DIMENSIONS, arrange
from roomscribe_export.training.motion.primitives import at_most, joined, right_handed
from roomscribe_export.training.thinning import thinned

_ALIKE = 6  # examples that are averaged into a symbol; all of them would average a stride away
_CANDIDATES = 8  # typical examples that are tried as the start of a symbol
_TRIALS = 3
_MOST_JUDGED = 64  # motions; with more, trials would cost the square of their number
_AWKWARD = 0.3  # a metre of awkwardness, in typicality
_MOST_RESTS = 1000
_WITHIN = 0.6  # the share of a motion's examples that its radius holds
_LEAST_RADIUS = 1.5  # a few examples that agree do not prove that everyone moves so


def train_space(
    movements: Mapping[str, Sequence[Movement]], judge: MotionModel | None, random: np.random.Generator
) -> Space:
    """From the examples of each motion. Of a few symbols for each, the first that `judge` knows is taken."""
    examples = [[right_handed(movement) for movement in at_most(some)] for some in movements.values()]
    outlines = [np.stack([outline(movement) for movement in some]) for some in examples]
    rests = np.concatenate([some[:, [0, -1], :POSE_SIZE] for some in outlines])
    rests = thinned(rests, _MOST_RESTS)
    judge = judge if len(movements) <= _MOST_JUDGED else None

    banks, steps = [], []
    for name, some, theirs in zip(movements, examples, outlines, strict=True):
        order = np.argsort(_AWKWARD * _awkwardness(theirs, rests) - _typicality(some))
        passing = (
            n
            for n in order[:_CANDIDATES]
            if judge is None or _passes(judge, name, _symbol(theirs, n), len(some[n]), random)
        )
        typical = next(passing, order[0])
        banks.append(_symbol(theirs, typical))
        steps.append(len(some[typical]))

    own_fit = float(np.mean([fit(bank, stretched(bank.means[0], OUTLINE_STEPS)) for bank in banks]))
    radii = [
        max(np.quantile(distances_to(bank, some, own_fit), _WITHIN), _LEAST_RADIUS)
        for bank, some in zip(banks, outlines, strict=True)
    ]
    symbols = joined(banks)
    points = arrange(symbols, DIMENSIONS, random)
    # However much a motion's examples vary, what lies as far off as another motion is not near it.
    gaps = KDTree(points).query(points, k=2)[0][:, 1]
    return Space(symbols, np.array(steps), own_fit, points, np.minimum(radii, gaps))


def _typicality(movements: Sequence[Movement]) -> Array:
    """(N,) how like the mean of all each is, both in its shape and in which joints move together."""
    samples = np.stack([sample(movement) for movement in movements])
    views = log_covariance(samples), unit(samples.reshape(len(samples), -1))
    return np.sum([view @ unit(view.mean(axis=0)) for view in views], axis=0)


def _awkwardness(outlines: Array, rests: Array) -> Array:
    """(N,) metres from where each starts to where movements end, and the reverse: how badly it would chain.

    `rests` (R, 2, POSE_SIZE) are first and last poses of all motions.
    """
    gaps = [np.sort(cdist(outlines[:, -end, :POSE_SIZE], rests[:, 1 - end]))[:, :_ALIKE] for end in (0, 1)]
    return np.mean(gaps, axis=(0, 2))


def _symbol(outlines: Array, typical: int) -> HmmBank:
    """Baum-Welch at a fixed variance, from the typical example, on those that are most like it."""
    bank = first = own_symbols(outlines[typical][None])
    sides = either_side(outlines)
    fits = bank.log_likelihoods(sides)[..., 0]
    order = np.argsort(-fits.max(axis=0))[:_ALIKE]
    alike = sides[fits.argmax(axis=0)[order], order]
    for _ in range(2):
        posteriors = bank.posteriors(alike)[:, 0]  # (N, S, T)
        visits = posteriors.sum(axis=2)
        # Each example counts once in each state, or one that lingers there would take it over.
        averages = (posteriors @ alike / visits[..., None]).mean(axis=0)
        stay = np.append(1 - 2 / (visits.mean(axis=0)[:-1] + 2), 1).astype(np.float32)
        bank = HmmBank((first.means + averages) / 2, first.variances, stay[None])
    return bank


def _passes(judge: MotionModel, name: str, symbol: HmmBank, steps: int, random: np.random.Generator) -> bool:
    """Whether what the symbol generates, between rests, is followed as that motion and nothing else."""
    alone = Space(symbol, np.array([steps]), 0.0, np.zeros((1, 1)), np.zeros(1))
    for _ in range(_TRIALS):
        movement = generate(alone, {0: 1}, random)
        whole = Movement.join([held(movement[:1], RATE_HZ)[1:], held(movement, 2 * RATE_HZ)])
        follower = Follower(judge)
        frames = replace(whole.skeletons(), positions=grounded(whole, needs_bed(whole)))
        found = [action.recognition for action in follower.feed(frames) + follower.finish()]
        if [(one.ranking[0][0], one.known) for one in found] != [(name, True)]:
            return False
    return True
