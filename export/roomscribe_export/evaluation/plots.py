"""The figures of the report."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from roomscribe.frames import BONES, JOINTS, unit
from roomscribe.motion.body import RATE_HZ, REST, Movement
from roomscribe.motion.classifier import PartsClassifier
from roomscribe.motion.space import Space
from roomscribe_export.evaluation.events import Replay
from roomscribe_export.evaluation.motion import Guess
from roomscribe_export.evaluation.summary import reliability
from roomscribe_export.training.motion.embedding import arrange

_BLUE, _GREEN, _RED, _GREY = "#9cc3e6", "#9fd6a5", "#f0a3a0", "#d5d5d5"
_BODIES_A_ROW = 7
_MOST_NAMES = 60
TIMELINE_S = 120  # more cannot be read


def confusion(guesses: Sequence[Guess]) -> Figure:
    names, numbers = np.unique(
        [name for one in guesses for name in (one.truth, one.said)], return_inverse=True
    )
    counts = np.zeros((len(names), len(names)), int)
    np.add.at(counts, (numbers[::2], numbers[1::2]), 1)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    side = 2.5 + 0.3 * len(names)
    figure = Figure((side, side), layout="constrained")
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="none")
    axes.set(xlabel="said", ylabel="true")
    axes.set_xticks(range(len(names)), names, rotation=90)
    axes.set_yticks(range(len(names)), names)
    for row, column in np.argwhere(counts).tolist():
        colour = "white" if shares[row, column] > 0.5 else "black" if row == column else "#b00020"
        axes.text(column, row, str(counts[row, column]), ha="center", va="center", color=colour, size=9)
    return figure


def timeline(replay: Replay) -> Figure:
    """Truth above, output below."""
    figure = Figure((11, 2.3), layout="constrained")
    axes = figure.subplots()
    right = {said for _, said in replay.matches()}
    bars = [(1, span, _BLUE if span.motion else _GREY) for span in replay.truth]
    bars += [(0, s, _GREEN if i in right else _RED if s.motion else _GREY) for i, s in enumerate(replay.said)]
    starts = [span.start_s for _, span, _ in bars] or [0]
    if np.ptp(starts) > TIMELINE_S:
        first_s = _busiest([span.start_s for span in replay.mistakes()] or starts)
        bars = [bar for bar in bars if bar[1].end_s > first_s and bar[1].start_s < first_s + TIMELINE_S]
    times = [time_s for _, span, _ in bars for time_s in span[1:]] or [0]
    for row, (motion, start_s, end_s), colour in bars:
        axes.barh(row, end_s - start_s, 0.9, start_s, color=colour, edgecolor="white")
        narrow = end_s - start_s < 0.008 * len(motion or "?") * (max(times) - min(times))
        axes.text(
            (start_s + end_s) / 2, row, motion or "?", ha="center", va="center", size=8, rotation=90 * narrow
        )
    axes.set(xlabel="seconds", ylim=(-0.5, 1.5), yticks=(0, 1), yticklabels=("said", "true"))
    axes.set_title(replay.name, loc="left", size=10)
    return figure


def _busiest(times_s: Sequence[float]) -> float:
    """The one that most of the others follow within TIMELINE_S."""
    ordered = np.sort(times_s)
    return float(ordered[np.argmax(ordered.searchsorted(ordered + TIMELINE_S) - np.arange(len(ordered)))])


def calibration(guesses: Sequence[Guess]) -> Figure:
    figure = Figure((4.5, 4.5), layout="constrained")
    axes = figure.subplots()
    axes.plot((0, 1), (0, 1), color=_GREY, zorder=0)
    for confidence, right, count in reliability(guesses):
        axes.scatter(confidence, right, 15 + 400 * count / len(guesses), _BLUE, edgecolors="#24557f")
        axes.annotate(
            str(count), (confidence, right), (0, -20), textcoords="offset points", ha="center", size=8
        )
    axes.set(xlabel="confidence", ylabel="share that was right", xlim=(-0.1, 1.1), ylim=(-0.15, 1.1))
    return figure


def motion_map(motions: Sequence[str], space: Space, movement: Movement | None) -> Figure:
    """The space laid out afresh in two dimensions, and the trajectory of a movement across it."""
    flat = replace(space, points=arrange(space.symbols, 2, np.random.default_rng(0)))
    figure = Figure((11, 7.5), layout="constrained")
    axes = figure.subplots()
    axes.scatter(flat.points[:, 0], flat.points[:, 1], 90, _BLUE, edgecolors="#24557f", zorder=3)
    for motion, (x, y) in list(zip(motions, flat.points, strict=True))[:_MOST_NAMES]:
        nearest = flat.points[np.hypot(*(flat.points - (x, y)).T).argsort()[:2][-1]]
        away = (0, 9 if y >= nearest[1] else -17)  # from the nearest, so that their names do not collide
        box = {"facecolor": "white", "edgecolor": "none", "alpha": 0.7, "pad": 1}
        axes.annotate(motion, (x, y), away, textcoords="offset points", ha="center", bbox=box, zorder=4)
    if movement:
        path = flat.trajectory(movement, min(len(movement) // 3 + 2, 150))
        seconds = np.linspace(0, len(movement) / RATE_HZ, len(path))
        axes.plot(path[:, 0], path[:, 1], color="#999", linewidth=1)
        dots = axes.scatter(path[:, 0], path[:, 1], 18, seconds, cmap="plasma", zorder=2)
        figure.colorbar(dots, label="seconds", shrink=0.6)
    axes.margins(0.08)
    axes.set_aspect("equal", "datalim")
    axes.axis("off")  # directions mean nothing, and a frame would cross the names
    return figure


def chosen_parts(motions: Sequence[str], classifier: PartsClassifier) -> Figure:
    """A body for each motion. A joint is as dark as the heaviest part that it belongs to."""
    bones = REST.copy()
    for index, name in enumerate(JOINTS):  # arms and legs a little apart, so that all joints show
        if name.endswith(("elbow", "wrist", "knee", "ankle")):
            bones[index, 0] = (0.35 if name.endswith(("elbow", "wrist")) else 0.1) * (-1) ** ("right" in name)
    body = Movement(unit(bones)[None], np.zeros((1, 3))).pose[0]
    parts = classifier.kernels.parts
    member = np.array([[point in part for part in parts] for point in range(len(JOINTS) + 1)])  # last: course
    rows = -(-len(motions) // _BODIES_A_ROW)
    figure = Figure((11, 2.3 * rows), layout="constrained")
    for number, (motion, weights) in enumerate(zip(motions, classifier.kernel_weights, strict=True), 1):
        weights = weights[: len(parts)]
        scaled = (weights - weights.min()) / (np.ptp(weights) or 1)
        colours = colormaps["OrRd"]((member * scaled).max(axis=1) ** 2)
        axes = figure.add_subplot(
            rows, _BODIES_A_ROW, number, aspect="equal", xlim=(-0.6, 0.6), ylim=(-1.1, 0.8)
        )
        axes.plot(body[np.transpose(BONES), 0], body[np.transpose(BONES), 1], color="#999", zorder=0)
        axes.scatter(body[:, 0], body[:, 1], 70, colours[:-1], edgecolors="#666")
        axes.barh(-1.0, 0.8, 0.08, -0.4, color=colours[-1], edgecolor="#666")
        axes.set_title(motion, size=9)
        axes.axis("off")
    return figure
