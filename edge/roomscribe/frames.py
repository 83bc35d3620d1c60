"""What sources hand to the pipeline, and the vector arithmetic that all stages share."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# The core joints, in the order of every array's joint axis.
JOINTS = (
    "head", "neck",
    "left_shoulder", "left_elbow", "left_wrist",
    "right_shoulder", "right_elbow", "right_wrist",
    "left_hip", "left_knee", "left_ankle",
    "right_hip", "right_knee", "right_ankle",
)  # fmt: skip
(
    HEAD, NECK,
    L_SHOULDER, L_ELBOW, L_WRIST,
    R_SHOULDER, R_ELBOW, R_WRIST,
    L_HIP, L_KNEE, L_ANKLE,
    R_HIP, R_KNEE, R_ANKLE,
) = range(len(JOINTS))  # fmt: skip

OBJECT = "object"  # the optional joint of a recording that holds `Skeletons.object_position`

# The lines of a stick figure.
BONES = (
    (NECK, HEAD),
    (NECK, L_SHOULDER), (L_SHOULDER, L_ELBOW), (L_ELBOW, L_WRIST),
    (NECK, R_SHOULDER), (R_SHOULDER, R_ELBOW), (R_ELBOW, R_WRIST),
    (NECK, L_HIP), (L_HIP, L_KNEE), (L_KNEE, L_ANKLE),
    (NECK, R_HIP), (R_HIP, R_KNEE), (R_KNEE, R_ANKLE),
    (L_HIP, R_HIP),
)  # fmt: skip


@dataclass(frozen=True)
class Skeletons:
    """Consecutive frames of one person: metres, right-handed, y roughly up, any origin, any frame rate."""

    time_s: Array  # (T,) float64 on the source's clock; never decreasing
    positions: Array  # (T, 14, 3) float32 in the order of JOINTS; NaN is missing
    person: int = 1  # a track number, not an identity
    object_position: Array | None = None  # (T, 3) float32: the handled object; NaN is missing

    def __len__(self) -> int:
        return len(self.time_s)

    def __getitem__(self, frames: slice | Array) -> Skeletons:
        held = None if self.object_position is None else self.object_position[frames]
        return Skeletons(self.time_s[frames], self.positions[frames], self.person, held)

    def between(self, start_s: float, end_s: float) -> Skeletons:
        """The frames from `start_s` to `end_s`, both included."""
        return self[self.time_s.searchsorted(start_s) : self.time_s.searchsorted(end_s, "right")]

    def object_or_nan(self) -> Array:
        """(T, 3): `object_position`, all missing where there is none."""
        missing = self.object_position is None
        return np.full((len(self), 3), np.nan, np.float32) if missing else np.asarray(self.object_position)

    @staticmethod
    def join(blocks: Sequence[Skeletons]) -> Skeletons:
        """One block from several that follow each other."""
        held = None
        if any(block.object_position is not None for block in blocks):
            held = np.concatenate([block.object_or_nan() for block in blocks])
        return Skeletons(
            np.concatenate([block.time_s for block in blocks]),
            np.concatenate([block.positions for block in blocks]),
            blocks[0].person,
            held,
        )


def length(vectors: Array) -> Array:
    """Along the last axis. As a product, because NumPy is slow to sum over a short axis."""
    shape = vectors.shape
    return np.sqrt((vectors * vectors).reshape(-1, shape[-1]).dot(_ones(shape[-1]))).reshape(shape[:-1])


def unit(vectors: Array) -> Array:
    """Scaled to length 1 along the last axis. Zero stays zero."""
    return vectors / (length(vectors)[..., None] + 1e-9)


@lru_cache
def _ones(size: int) -> Array:
    return np.ones(size, np.float32)
