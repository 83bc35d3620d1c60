"""The motion primitives of the objects paper: one left-to-right HMM a motion, fitted with hmmlearn."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from hmmlearn.hmm import GaussianHMM

from roomscribe import frames as joint
from roomscribe.frames import Array
from roomscribe.motion.body import Movement
from roomscribe.motion.features import trunk_features
from roomscribe.motion.handling import Handling
from roomscribe.motion.hmm import HmmBank
from roomscribe_export.training.examples import Example
from roomscribe_export.training.motion.augment import mirrored
from roomscribe_export.training.thinning import thinned

STATES = 12
MOST_SEQUENCES = 60
_PRIOR_STEPS = 5.0  # how strongly a state is held to where an even split of the sequences put it
_HANDLING_WEIGHT = 0.1
_Sequence = TypeVar("_Sequence")

logging.getLogger("hmmlearn").setLevel(logging.ERROR)  # with priors, the plain likelihood may dip


def train_primitive(movements: Sequence[Movement]) -> HmmBank:
    """A bank of one, over `trunk_features`."""
    return fit_hmm(
        [trunk_features(right_handed(movement)) for movement in at_most(movements)], STATES, iterations=10
    )


def fit_hmm(sequences: Sequence[Array], states: int, iterations: int) -> HmmBank:
    """Baum-Welch on (T, D) sequences, from an even split of each among the states."""
    steps = np.concatenate(sequences).astype(np.float64)
    share = np.concatenate([np.arange(len(s)) * states // len(s) for s in sequences])
    means = np.array([steps[share == s].mean(0) if s in share else steps.mean(0) for s in range(states)])
    spread = 0.5 * steps.var(axis=0) + 1e-3
    band = np.eye(states) + np.eye(states, k=1)
    hmm = GaussianHMM(
        states,
        "diag",
        n_iter=iterations,
        init_params="",
        params="tmc",
        transmat_prior=1 + band,
        means_prior=means,
        means_weight=_PRIOR_STEPS,
        covars_prior=_PRIOR_STEPS * spread,
        covars_weight=_PRIOR_STEPS + 1,
    )
    hmm.startprob_, hmm.transmat_ = np.eye(states)[0], band / band.sum(axis=1, keepdims=True)
    hmm.means_, hmm.covars_ = means, np.tile(spread, (states, 1))
    hmm.fit(steps, [len(sequence) for sequence in sequences])
    tables = hmm.means_, np.diagonal(hmm.covars_, axis1=1, axis2=2), np.diag(hmm.transmat_)
    return HmmBank(*(table[None].astype(np.float32) for table in tables))


def joined(banks: Sequence[HmmBank]) -> HmmBank:
    return HmmBank(
        *(np.concatenate([getattr(b, table) for b in banks]) for table in ("means", "variances", "stay"))
    )


def right_handed(movement: Movement) -> Movement:
    """Mirrored if the left hand rises clearly higher, so that a primitive is not half of each."""
    left, right = movement.pose[:, [joint.L_WRIST, joint.R_WRIST], 1].mean(axis=0)
    return mirrored(movement) if left > right + 0.05 else movement


def train_handling(examples: Sequence[Example], motions: Sequence[str]) -> Handling | None:
    """An HMM a motion over joint-to-object distances. One never seen with an object gets all the others'."""
    seen = [(e.motion, e.object_distances) for e in examples if e.object_distances is not None]
    if not seen:
        return None
    hmms = [
        fit_hmm(at_most([d for m, d in seen if m == motion] or [d for _, d in seen]), states=4, iterations=5)
        for motion in motions
    ]
    return Handling(joined(hmms), _HANDLING_WEIGHT)


def at_most(sequences: Sequence[_Sequence]) -> Sequence[_Sequence]:
    return thinned(sequences, MOST_SEQUENCES)
