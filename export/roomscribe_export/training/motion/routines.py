"""Learns second-level symbols from chains of a bundle's own motions."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from roomscribe.motion.body import RATE_HZ, Movement
from roomscribe.motion.routines import MAX_PAUSE_S, Routines, course
from roomscribe.motion.space import Space
from roomscribe_export.training.examples import Take
from roomscribe_export.training.motion.primitives import fit_hmm, joined

# What a nurse would call one thing. A bundle gets those whose motions it knows.
EVERYDAY = (
    ("stand_up", "walk", "sit_down"),
    ("stand_up", "walk"),
    ("stand_up", "sit_down"),
    ("get_up", "walk"),
    ("walk", "sit_down"),
    ("walk", "lie_down"),
)
MOST_HABITS = 6
_FEWEST_TIMES = 5  # that one motion must follow another in the recordings, to be a habit
_CHAINS = 16  # of examples, for each routine
_STATES = 4
_MISSED = 0.1  # the share of true courses that fit too badly to vouch for a doubtful part


def train_routines(
    space: Space,
    movements: Mapping[str, Sequence[Movement]],
    takes: Sequence[Take],
    random: np.random.Generator,
) -> Routines | None:
    """From the examples of each motion. None if no motions belong together."""
    everyday = [chain for chain in EVERYDAY if set(chain) <= set(movements)]
    chains = tuple(dict.fromkeys([*everyday, *_habits(takes, set(movements))]))
    hmms, least_fits = [], []
    for chain in chains:
        courses = [
            course(
                space, [movements[motion][int(random.integers(len(movements[motion])))] for motion in chain]
            )
            for _ in range(_CHAINS)
        ]
        hmms.append(fit_hmm(courses, _STATES, iterations=3))
        least_fits.append(np.quantile(hmms[-1].log_likelihoods(np.stack(courses)), _MISSED))
    return Routines(chains, joined(hmms), np.array(least_fits)) if chains else None


def _habits(takes: Sequence[Take], motions: set[str]) -> list[tuple[str, ...]]:
    """Pairs of motions of which, in uncut recordings, the second follows the first more often than not."""
    done = Counter(motion for take in takes for motion, _, _ in take.spans)
    pairs = Counter(
        (first, second)
        for take in takes
        for (first, _, end), (second, start, _) in pairwise(take.spans)
        if first != second and {first, second} <= motions and start - end <= MAX_PAUSE_S * RATE_HZ
    )
    usual = [
        pair for pair, times in pairs.most_common() if times >= _FEWEST_TIMES and 2 * times > done[pair[0]]
    ]
    return list(usual[:MOST_HABITS])
