"""What a bundle must pass on the unit itself before it is installed."""

from __future__ import annotations

import math
from pathlib import Path

import numpy as np

from roomscribe.bundle import Bundle
from roomscribe.errors import InputError
from roomscribe.frames import Skeletons
from roomscribe.motion.body import RATE_HZ
from roomscribe.pipeline import Pipeline
from roomscribe.updates.answers import check_answers, exercise
from roomscribe.updates.needs import POSE, Needs

MAX_NAME_CHARACTERS = 200


def try_out(path: Path, needs: Needs) -> Bundle:
    """Raises InputError with the cause alone: the caller knows what the user calls this file."""
    try:
        bundle = Bundle.read(path)
        _check_contents(bundle, needs)
        _run(bundle, needs)
        check_answers(bundle, needs.providers)
    except InputError as error:
        raise InputError(str(error).removeprefix(f"{path}: ").replace(str(path), "it")) from error
    except Exception as error:  # tables of the wrong shape fail in any way that NumPy can
        raise InputError(f"it fails when it is run: {error!r}") from error
    return bundle


def _check_contents(bundle: Bundle, needs: Needs) -> None:
    if not (0 < len(bundle.name) <= MAX_NAME_CHARACTERS and bundle.name.isprintable()):
        raise InputError(f"its name must be 1 to {MAX_NAME_CHARACTERS} printable characters")
    for member in bundle.members:  # never unpacked here, but someone may do so by hand
        if member.startswith("/") or "\\" in member or ".." in member.split("/"):
            raise InputError(f"its member {member[:100]!r} lies outside the bundle")
    if needs.pose and not bundle.has(POSE):
        raise InputError(
            "it has no pose networks, and would turn this camera's descriptions off; "
            "see `roomscribe-export add-vision`"
        )


def _run(bundle: Bundle, needs: Needs) -> None:
    """Through the pipeline, as a stream and as one action, in the unit's language."""
    pipeline = Pipeline(bundle, None, needs.providers, needs.language)
    positions = exercise()
    frames = Skeletons(np.arange(len(positions)) / RATE_HZ, positions)
    pipeline.feed(frames)
    pipeline.finish()
    description = pipeline.describe_whole(frames)
    if not (description.sentence and math.isfinite(description.confidence)):
        raise InputError("it fails when it is run: it gives no sentence, or a confidence that is no number")
    if any(member.endswith(".onnx") for member in bundle.members):
        pipeline.open_eyes()
