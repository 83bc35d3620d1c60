"""Known answers: what a bundle gave on the workstation, and must give again on a unit's own processor.

The inputs are generated, so a bundle carries no recording of anyone.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from roomscribe.bundle import Bundle, pack
from roomscribe.describer import load_narrator
from roomscribe.errors import InputError
from roomscribe.frames import Array, Skeletons, unit
from roomscribe.language.model import DEFAULT_LANGUAGE
from roomscribe.motion.body import RATE_HZ, REST, Movement, fit_whole
from roomscribe.motion.generation import generate, grounded
from roomscribe.motion.model import MotionModel
from roomscribe.perception.objects.model import NETWORK
from roomscribe.perception.runtime import CPU, open_session

FOLDER = "known_answers"
CLIPS = 4

_POSE_GRAPHS = "pose/detector.onnx", "pose/landmarks.onnx"
_WORDINGS = 5  # the known sentence must be among the best so many, as near ties may change places
_LEAST_LEAD = 0.2  # of a clip's best score: at a tie, the last bit would decide which likeness is added
_SCORE_TOLERANCE, _NETWORK_TOLERANCE = 0.01, 0.05  # the second leaves room for a GPU's half precision
_SAMPLED = 256  # values of each output of a network


@dataclass(frozen=True)
class KnownAnswers:
    clips: Array  # (T, 14, 3) float32 metres at RATE_HZ, one clip after the other
    lengths: tuple[int, ...]  # of the clips
    scores: Array  # (clips, motions) of the classifier
    evidence: Array  # (clips, classes) of the segmenter
    sentences: dict[str, str]  # by motion, in the bundle's first language
    networks: dict[str, tuple[float, ...]]  # by output: a sample of what a test picture gives


def with_known_answers(bundle: Bundle) -> Bundle:
    """The bundle with its present answers, in place of any earlier ones. One without motions gets none."""
    members = {name: content for name, content in bundle.members.items() if not name.startswith(f"{FOLDER}/")}
    if not bundle.has("motion"):
        return replace(bundle, members=members)
    model, narrator = bundle.load("motion", MotionModel), load_narrator(bundle)
    clips = list(_clips(model))
    scores, evidence = _judge(model, clips)
    answers = KnownAnswers(
        clips=np.concatenate(clips) if clips else np.empty((0, len(REST), 3), np.float32),
        lengths=tuple(map(len, clips)),
        scores=scores,
        evidence=evidence,
        sentences={motion: narrator.sentences(motion, None, _WORDINGS)[0] for motion in model.motions},
        networks={name: tuple(values.tolist()) for name, values in _network_outputs(bundle, (CPU,))},
    )
    return replace(bundle, members=members | pack(FOLDER, answers))


def check_answers(bundle: Bundle, providers: Sequence[str] = (CPU,)) -> None:
    """Raises InputError at the first that differs. Without any, the networks must still give numbers."""
    outputs = dict(_network_outputs(bundle, providers))
    if not bundle.has(FOLDER):
        return
    known, model = bundle.load(FOLDER, KnownAnswers), bundle.load("motion", MotionModel)
    scores, evidence = _judge(model, np.split(known.clips, np.cumsum(known.lengths, dtype=int))[:-1])
    _compare("the classifier", scores, known.scores, _SCORE_TOLERANCE)
    _compare("the segmenter", evidence, known.evidence, _SCORE_TOLERANCE)
    for name, values in known.networks.items():
        _compare(name, outputs.get(name, np.empty(0)), np.array(values), _NETWORK_TOLERANCE)
    narrator = load_narrator(bundle, DEFAULT_LANGUAGE)
    for motion, sentence in known.sentences.items():
        if sentence not in narrator.sentences(motion, None, _WORDINGS):
            raise InputError(f"it fails its known answers: for {motion} it does not say {sentence!r}")


def exercise(seconds: float = 4.0) -> Array:
    """(T, 14, 3) metres at RATE_HZ: a standing body whose limbs swing, for when no real motion is at hand."""
    time_s = np.arange(round(seconds * RATE_HZ))[:, None, None] / RATE_HZ
    swing = 0.3 * np.sin(3 * time_s + np.arange(REST.size).reshape(REST.shape))
    bones = unit(REST + swing).astype(np.float32)
    return grounded(Movement(bones, np.zeros((len(bones), 3), np.float32)), False)


def _clips(model: MotionModel) -> Iterator[Array]:
    count, random = len(model.motions), np.random.default_rng(0)
    if model.space:
        chosen = np.unique(np.linspace(0, count - 1, CLIPS).astype(int)).tolist()
        clips = [grounded(generate(model.space, {index: 1}, random), False) for index in chosen]
    else:
        clips = [exercise(seconds) for seconds in range(2, 2 + CLIPS)]
    for clip in (clip.astype(np.float32) for clip in clips):
        best = np.sort(_judge(model, [clip])[0][0])[::-1]
        if count == 1 or best[0] - best[1] > _LEAST_LEAD:
            yield clip


def _judge(model: MotionModel, clips: list[Array]) -> tuple[Array, Array]:
    movements = [fit_whole(Skeletons(np.arange(len(clip)) / RATE_HZ, clip)) for clip in clips]
    evidence = [model.segmenter.evidence(movement) for movement in movements]
    return np.array(list(map(model.scores, movements, evidence))), np.array(evidence)


def _network_outputs(bundle: Bundle, providers: Sequence[str]) -> Iterator[tuple[str, Array]]:
    """One network at a time, to keep the peak of memory low."""
    for name, values in _run_networks(bundle, providers):
        if not np.isfinite(values).all():
            raise InputError(f"its network {name} gives values that are not numbers")
        yield name, values.ravel()[np.linspace(0, values.size - 1, min(values.size, _SAMPLED)).astype(int)]


def _run_networks(bundle: Bundle, providers: Sequence[str]) -> Iterator[tuple[str, Array]]:
    for graph in (graph for graph in _POSE_GRAPHS if graph in bundle.members):
        session = open_session(bundle.members[graph], providers)
        (image,) = session.get_inputs()
        outputs = session.run(None, {image.name: _picture(image.shape[1])[None]})
        yield from zip((f"{graph}:{output.name}" for output in session.get_outputs()), outputs, strict=True)
    if bundle.has(NETWORK):
        from roomscribe.perception.objects.recogniser import Network  # loads OpenCV

        network = Network(bundle, lambda graph: open_session(graph, providers))
        yield NETWORK, network.see((255 * _picture(network.model.side_px)).astype(np.uint8)).features


def _picture(side: int) -> Array:
    """(side, side, 3) float32 from 0 to 1: smooth coloured waves."""
    y, x, colour = np.indices((side, side, 3))
    return (0.5 + 0.5 * np.sin(x / (7 + colour)) * np.cos(y / (13 - colour))).astype(np.float32)


def _compare(part: str, found: Array, known: Array, tolerance: float) -> None:
    """By the length of the difference, as a share of the known answer's length, or of 1 if that is less."""
    if found.shape != known.shape:
        raise InputError(f"it fails its known answers: {part} gives {found.size} values, not {known.size}")
    error = np.linalg.norm(found - known) / max(float(np.linalg.norm(known)), 1)
    if not error <= tolerance:
        raise InputError(f"it fails its known answers: {part} is off by {error:.1%}")
