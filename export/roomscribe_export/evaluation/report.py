"""An evaluation as one HTML file that needs nothing else."""

from __future__ import annotations

import base64
import io
from collections.abc import Iterator, Sequence
from html import escape

from matplotlib import rc_context
from matplotlib.figure import Figure

from roomscribe.motion.body import fit_whole
from roomscribe.motion.model import MotionModel
from roomscribe.sources.skeleton_files import load_skeletons
from roomscribe_export.evaluation import plots
from roomscribe_export.evaluation.events import Replay
from roomscribe_export.evaluation.motion import Guess
from roomscribe_export.evaluation.protocols import Evaluation
from roomscribe_export.evaluation.summary import figures, readable

FEWEST_TIMELINES, MOST_TIMELINES = 3, 12
MOST_WRONG_CLIPS = 30
MAP_PATH_S = 30.0  # a longer path is a tangle

_STYLE = """body{font:16px/1.5 system-ui,sans-serif;max-width:70rem;margin:2rem auto;padding:0 1rem;
color:#222}img{max-width:100%;display:block}pre{background:#f4f4f4;padding:1rem;overflow-x:auto}h2{margin-top:2.5rem}
td,th{padding:.1rem 1.5rem .1rem 0;text-align:left}"""


def report(evaluation: Evaluation) -> str:
    with rc_context({"text.parse_math": False}):  # names are text, whatever signs they hold
        body = "\n".join(_sections(evaluation))
    return (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width,initial-scale=1">'
        f"<title>{escape(evaluation.title)}</title><style>{_STYLE}</style>\n{body}\n</html>\n"
    )


def _sections(evaluation: Evaluation) -> Iterator[str]:
    title, _, summary = readable(evaluation).partition("\n")
    yield f"<h1>{escape(title)}</h1><pre>{escape(summary)}</pre>"
    if guesses := evaluation.motion.guesses:
        yield "<h2>Confusion matrix</h2><p>Cut clips. Shading is the share of the true motion's clips.</p>"
        yield _image(plots.confusion(guesses), "confusion matrix")
        yield from _wrong_clips(guesses)
        yield "<h2>By subject</h2><table><tr><th>Subject<th>Clips<th>Accuracy"
        for subject, one in figures(evaluation)["clips"]["by_subject"].items():
            yield f"<tr><td>{escape(subject)}<td>{one['count']}<td>{one['accuracy']:.1%}"
        yield "</table><h2>Calibration</h2><p>On the diagonal, confidence is the chance of being right. "
        yield "Each point says how many clips it stands for.</p>"
        yield _image(plots.calibration(guesses), "confidence against the share that was right")
    if replays := evaluation.motion.replays:
        ranked = sorted(replays, key=lambda replay: (-len(replay.mistakes()), -len(replay.truth)))
        shown = ranked[:FEWEST_TIMELINES] + [
            one for one in ranked[FEWEST_TIMELINES:MOST_TIMELINES] if one.mistakes()
        ]
        yield f"<h2>Timelines</h2><p>{len(shown)} of {len(replays)} uncut recordings, most mistakes first. "
        yield "Green is right, red is wrong or badly timed, and grey has no known name. "
        yield f"Of a long recording, the worst {plots.TIMELINE_S} s are shown.</p>"
        yield from (_image(plots.timeline(replay), f"timeline of {replay.name}") for replay in shown)
    if evaluation.bundle.has("motion"):
        model = evaluation.bundle.load("motion", MotionModel)
        yield from _map(model, evaluation.motion.replays)
        if model.classifier and len(model.classifier.kernels.parts) > 1:
            yield "<h2>Body parts that MKL chose</h2><p>The body faces you. The darker a joint, the heavier "
            yield "the heaviest part that it is in. The bar is the trunk's own course through the room.</p>"
            yield _image(plots.chosen_parts(model.motions, model.classifier), "a body for each motion")


def _wrong_clips(guesses: Sequence[Guess]) -> Iterator[str]:
    if wrong := sorted((guess for guess in guesses if not guess.right), key=lambda guess: -guess.confidence):
        yield "<h2>Wrong clips</h2><p>The surest first, as there the label may be at fault.</p>"
        yield "<table><tr><th>Line of labels.csv<th>True<th>Said<th>Confidence"
        for one in wrong[:MOST_WRONG_CLIPS]:
            yield f"<tr><td>{one.line}<td>{escape(one.truth)}<td>{escape(one.said)}<td>{one.confidence:.2f}"
        yield "</table>"


def _map(model: MotionModel, replays: Sequence[Replay]) -> Iterator[str]:
    if model.space is None:
        return
    yield "<h2>Map of motions</h2><p>The more two motions' HMMs differ, the further apart they lie. "
    movement = None
    replay = max(replays, key=lambda one: len({span.motion for span in one.truth} - {None}), default=None)
    if replay and replay.truth and replay.path:
        frames = load_skeletons(replay.path)
        spans = sorted(replay.truth, key=lambda span: span.start_s)
        end_s = spans[0].start_s + MAP_PATH_S
        movement = fit_whole(frames.between(spans[0].start_s, end_s))
        story = ", ".join(span.motion or "unknown" for span in spans if span.start_s < end_s)
        yield f"The path is that of {escape(replay.name)}, from its first label on: {escape(story)}."
    yield "</p>" + _image(plots.motion_map(model.motions, model.space, movement), "map of motions")


def _image(figure: Figure, description: str) -> str:
    picture = io.BytesIO()
    figure.savefig(picture, format="svg", metadata={"Date": None})
    encoded = base64.b64encode(picture.getvalue()).decode()
    return f'<img alt="{escape(description)}" src="data:image/svg+xml;base64,{encoded}">'
