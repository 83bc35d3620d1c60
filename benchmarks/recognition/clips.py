"""Cut clips of people who were not seen in training."""

from __future__ import annotations

import time
from collections.abc import Callable

import numpy as np

from benchmarks.common import table
from benchmarks.recognition.data import SETS, Clips, clips, errors, rows, trained
from roomscribe.frames import Skeletons
from roomscribe.pipeline import Pipeline
from roomscribe_export.training.motion.model import Options


def against_peers() -> None:
    from benchmarks.recognition.peers import PEERS

    sizes, results = [], []
    for name in SETS:
        train, test, pipeline = clips(rows(name, "train")), clips(rows(name, "test")), Pipeline(trained(name))
        ours = _scored(lambda clip, pipeline=pipeline: pipeline.describe_whole(clip).motion, test)
        sizes.append(len(test))
        results.append([ours, *(_scored(fit(train), test) for fit in PEERS.values())])
    wrong, seconds = np.moveaxis(results, 2, 0)
    table(
        ["Errors", "Test clips", "Roomscribe", *PEERS],
        [
            *([name, size, *row.astype(int)] for name, size, row in zip(SETS, sizes, wrong, strict=True)),
            ["All", sum(sizes), *wrong.sum(axis=0).astype(int)],
            ["CPU a clip", "", *(f"{1e3 * total / sum(sizes):.2f} ms" for total in seconds.sum(axis=0))],
        ],
    )


def ablation() -> None:
    """These methods do not use the segmenter on cut clips, so it is hardly trained."""
    tests = {name: clips(rows(name, "test")) for name in SETS}

    def row(method: str) -> list[object]:
        options = Options(method, effort=0.001)
        wrong = [errors(Pipeline(trained(name, options=options)), tests[name]) for name in SETS]
        return [method, *wrong, sum(wrong)]

    table(["Errors by --method", *SETS, "All"], map(row, ("hmm", "whole-body", "parts")))


def _scored(classify: Callable[[Skeletons], str], test: Clips) -> tuple[int, float]:
    """Errors and CPU seconds, one clip at a time as on the appliance, from raw joints to the answer."""
    classify(test[0][1])
    start = time.process_time()
    return sum(classify(clip) != motion for motion, clip in test), time.process_time() - start
