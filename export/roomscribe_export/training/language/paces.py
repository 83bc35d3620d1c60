"""Learns from the examples what "slowly" means for each motion."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from roomscribe.measures import Paces, pace
from roomscribe_export.training.examples import Example

SLOW_SHARE = 0.6  # of the usual pace
RARE_SHARE = 0.1  # ... and slower than all but this share of the examples
FEWEST_EXAMPLES = 5


def fit_paces(examples: Sequence[Example]) -> Paces:
    paces = defaultdict(list)
    for example in examples:
        if len(example.movement) > 1:
            paces[example.motion].append(pace(example.movement))
    return Paces(
        {
            motion: round(float(min(SLOW_SHARE * np.median(own), np.quantile(own, RARE_SHARE))), 4)
            for motion, own in sorted(paces.items())
            if len(own) >= FEWEST_EXAMPLES
        }
    )
