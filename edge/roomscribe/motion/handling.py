"""How an object is handled: the objects paper's distances from each joint to the object."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from roomscribe.frames import Array, Skeletons, length
from roomscribe.motion.hmm import HmmBank

_SAMPLES = 24
_FEWEST_FRAMES = 3


@dataclass(frozen=True)
class Handling:
    hmms: HmmBank  # one a motion, over `object_distances`
    weight: float  # of a sample's mean log likelihood, beside the classifier's scores

    def scores(self, distances: Array) -> Array:
        """(C,) from 0, for the motion that fits best, down to -1."""
        likelihoods = self.hmms.log_likelihoods(distances) / len(distances)
        return np.maximum(self.weight * (likelihoods - likelihoods.max()), -1)


def object_distances(frames: Skeletons) -> Array | None:
    """(24, 14) metres from each joint to the object while it was seen. None if it hardly was."""
    if frames.object_position is None:
        return None
    distances = length(frames.positions - frames.object_position[:, None])
    distances = distances[np.isfinite(distances).any(axis=1)]
    if len(distances) < _FEWEST_FRAMES:
        return None
    distances = distances[np.linspace(0, len(distances) - 1, _SAMPLES).round().astype(int)]
    # A joint that is hidden is taken to be as far off as the farthest one that is not.
    return np.where(np.isfinite(distances), distances, np.nanmax(distances, axis=1, keepdims=True))
