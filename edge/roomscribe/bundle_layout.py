"""The shapes and ranges of a bundle's models. A hash shows that a bundle is whole, not that it is right."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

_TINY, _HUGE = 1e-15, 1e12


def _hmms(path: str, models: str, dimensions: str) -> dict[str, str]:
    states = f"S_{path.replace('.', '_')}"
    table = f"{models} {states} {dimensions}"
    return {f"{path}.means": table, f"{path}.variances": table, f"{path}.stay": f"{models} {states}"}


# By model and field, the sizes of its axes. A name takes the size that it first has; any size is at least 1.
_SHAPES = {
    "MotionModel": {
        "motions": "motions",
        **_hmms("primitives", "motions", "46"),
        "segmenter.log_ending": "motions+2 ages",
        "segmenter.network.entry": "94 width",
        "segmenter.network.entry_bias": "width",
        "segmenter.network.layers": "layers 3*width width",
        "segmenter.network.layer_biases": "layers width",
        "segmenter.network.exit": "width motions+4",
        "segmenter.network.exit_bias": "motions+4",
        "classifier.kernels.projections": "parts 162 features",
        **_hmms("classifier.kernels.hmms", "parts models", "features"),
        "classifier.weights": "2*motions descriptor",
        "classifier.scales": "2*motions",
        "classifier.biases": "2*motions",
        "classifier.kernel_weights": "motions kernels",
        **_hmms("handling.hmms", "motions", "14"),
        **_hmms("space.symbols", "motions", "47"),
        "space.steps": "motions",
        "space.points": "motions axes",
        "space.radii": "motions",
        "routines.chains": "routines",
        **_hmms("routines.hmms", "routines", "axes"),
        "routines.least_fits": "routines",
    },
    "LanguageModel": {
        "words": "words",
        "pairs": "pairs",
        "sentences": "pairs",
        "times_written": "pairs",
        "association.state_given_pair": "pairs states",
        "association.word_given_state": "states words",
        "association.word_prior": "words",
        "ngrams.histories": "histories order",
        "ngrams.rest": "histories",
        "ngrams.grams": "grams order+1",
        "ngrams.share": "grams",
    },
    "Phrasebook": {
        "sentences": "sentences",
        "axes": "rank 12531",
        "loadings": "sentences rank",
        "biases": "sentences",
    },
}
_MOST = {
    "layers": 12,
    "ages": 10_000,
    "order": 3,
    "width": 4096,
}  # each would multiply the memory of a stream

# By a field's name, its least and greatest number. A name stands for the last index of that axis.
_RANGES: dict[str, tuple[float, float | str]] = {
    "variances": (_TINY, _HUGE),
    "stay": (0, 1),
    "log_ending": (-_HUGE, 0),
    "lookahead": (0, 100),
    "patience": (0, 100),
    "temperature": (_TINY, _HUGE),
    "longest_steps": (2, _HUGE),
    "steps": (1, 100_000),
    "parts": (0, 17),
    "regions": (0, 17),
    "sentences": (0, "words"),
    "times_written": (0, _HUGE),
    "state_given_pair": (0, 1.001),
    "word_given_state": (1e-30, 1.001),
    "word_prior": (_TINY, 1.001),
    "histories": (-1, "words"),
    "grams": (-1, "words"),
    "rest": (_TINY, 1.001),
    "share": (0, 1.001),
}
_AXIS = re.compile(r"(?:(\d+)\*)?(\w+)(?:\+(\d+))?")


def check_layout(model: Any) -> None:
    """Raises ValueError for tables that do not fit each other, and for a number that is out of range."""
    shapes = _SHAPES.get(type(model).__name__)
    if shapes is None:
        return
    fields, sizes = _fields(model), dict[str, int]()
    for path, axes in shapes.items():
        if (value := fields.get(path)) is not None:
            _check_shape(
                path, np.shape(value) if isinstance(value, np.ndarray) else (len(value),), axes, sizes
            )
    for path, value in fields.items():
        least, most = _RANGES.get(path.rpartition(".")[2], (-_HUGE, _HUGE))
        most = sizes.get(most, 0) - 1 if isinstance(most, str) else most
        numbers = value if isinstance(value, np.ndarray) else np.array(_numbers(value), float)
        if numbers.size and not least <= float(numbers.min()) <= float(numbers.max()) <= most:
            raise ValueError(f"{path} must hold numbers from {least:g} to {most:g}")
    if "classifier.weights" in fields:
        _check_descriptor(fields, sizes["descriptor"])
    if "times_written" in fields:
        _check_sentences(fields)


def _fields(model: Any, within: str = "") -> dict[str, Any]:
    """By dotted path, through the model's parts. One that is None is left out."""
    fields: dict[str, Any] = {}
    for name, value in vars(model).items():
        if hasattr(value, "__dataclass_fields__"):
            fields |= _fields(value, f"{within}{name}.")
        elif value is not None:
            fields[within + name] = value
    return fields


def _check_shape(path: str, shape: tuple[int, ...], axes: str, sizes: dict[str, int]) -> None:
    wanted = [
        int(times or 1) * (int(name) if name.isdigit() else sizes.setdefault(name, size)) + int(more or 0)
        for (times, name, more), size in zip(_AXIS.findall(axes), shape, strict=False)
    ]
    if list(shape) != wanted or len(shape) != len(axes.split()) or 0 in shape:
        raise ValueError(f"{path} has the shape {shape}, which does not fit ({', '.join(axes.split())})")
    for name, size in sizes.items():
        if size > _MOST.get(name, math.inf):
            raise ValueError(f"{path} has {size:,} as its {name}, and the limit is {_MOST[name]:,}")


def _numbers(value: Any) -> list[float]:
    """All that JSON's value holds, at any depth."""
    if isinstance(value, Mapping | tuple | list):
        return [
            n for part in (value.values() if isinstance(value, Mapping) else value) for n in _numbers(part)
        ]
    return [value] if isinstance(value, int | float) else []


def _check_descriptor(fields: Mapping[str, Any], length: int) -> None:
    """A Fisher vector for each part, then half a covariance for each region."""
    *states, features = fields["classifier.kernels.hmms.means"].shape
    sides = [9 * len(region) + 3 for region in fields["classifier.kernels.regions"]]
    if length != math.prod(states) * (2 * features + 1) + sum(side * (side + 1) // 2 for side in sides):
        raise ValueError("classifier.weights does not fit its parts and regions")


def _check_sentences(fields: Mapping[str, Any]) -> None:
    if not np.allclose(fields["association.state_given_pair"].sum(axis=1), 1, atol=0.01):
        raise ValueError("association.state_given_pair must hold probabilities")
    for sentences, counts in zip(fields["sentences"], fields["times_written"], strict=True):
        if len(sentences) != len(counts) or not all(words and words[-1] == 0 for words in sentences):
            raise ValueError("each sentence must have its count, and end with word 0")
