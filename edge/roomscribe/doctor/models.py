"""Checks of the bundle, and of whether this board runs it fast enough. Times are CPU time."""

from __future__ import annotations

import statistics
import time
from collections.abc import Iterator

import numpy as np

from roomscribe.bundle import Bundle
from roomscribe.config import Settings
from roomscribe.doctor.findings import Finding, fail, ok, skip, warn
from roomscribe.doctor.patient import Patient
from roomscribe.errors import InputError
from roomscribe.pipeline import Pipeline
from roomscribe.sources.simulated import simulated_resident
from roomscribe.updates.slots import Slots

TRIAL_S = 10.0  # of a simulated resident
POSE_RUNS = 5
MOTION_SHARE = 0.25  # of a core; the rest is for the pose network
_FASTER = "choose the board's highest power mode (sudo nvpmodel -q shows it), and check its cooling"


def bundle(settings: Settings) -> Iterator[Finding]:
    try:
        models = _in_use(settings)
        Pipeline(models, language=settings.language)
    except InputError as error:
        yield fail(str(error), "check bundle and language in the settings, or install the bundle again")
        return
    if settings.source == "kinect" and not models.has("pose"):
        yield warn(
            f"{models.name} has no pose networks: falls are seen, but no sentence is made",
            "make one with roomscribe-export add-vision, and give it to install.sh --bundle",
        )
    else:
        yield ok(f"{models.name} is whole, and loads")


def updates(settings: Settings, patient: Patient) -> Iterator[Finding]:
    if note := patient.now.get("update", {}).get("note"):
        yield warn(note, "see sudo roomscribe model list, and docs/updates.md")
    if damaged := Slots(settings.state_folder, settings.bundle).damaged():
        yield warn(
            f"{damaged[0].parent} holds models that were set aside after damage",
            "look in dmesg for a failing disk, then remove that folder",
        )


def speed(settings: Settings) -> Iterator[Finding]:
    try:
        models = _in_use(settings)
        if models.has("pose"):
            yield _pose_speed(models, settings)
        share = _motion_share(models, settings)
    except InputError as error:
        yield skip(str(error))
        return
    text = f"motion and language take {share:.1%} of a core"
    yield ok(text) if share < MOTION_SHARE else (warn if share < 1 else fail)(text, _FASTER)


def _in_use(settings: Settings) -> Bundle:
    """An installed update, or else the bundle of the settings."""
    slots = Slots(settings.state_folder, settings.bundle)
    return slots.bundle(slots.read().current)


def _motion_share(models: Bundle, settings: Settings) -> float:
    pipeline, spent_s = Pipeline(models, language=settings.language), 0.0
    for block in simulated_resident(models):
        for start in range(0, len(block), 3):  # as a camera brings them: ten times a second
            began_s = time.process_time()
            pipeline.feed(block[start : start + 3])
            spent_s += time.process_time() - began_s
        if block.time_s[-1] >= TRIAL_S:
            break
    return spent_s / float(block.time_s[-1])


def _pose_speed(models: Bundle, settings: Settings) -> Finding:
    from roomscribe.perception.observer import BUSY_LOOK_S, GESTURE_LOOK_S  # these load OpenCV
    from roomscribe.perception.pose import Crop, PoseNetworks

    try:
        networks = PoseNetworks(models, settings.providers)
    except InputError as error:
        return fail(str(error), "make the bundle again with roomscribe-export add-vision")
    image, crop, times_s = np.full((720, 1280, 3), 128, np.uint8), Crop(np.array([640, 360]), 600), []
    for _ in range(POSE_RUNS):
        began_s = time.process_time()
        networks.locate(image, crop)
        times_s.append(time.process_time() - began_s)
    pose_s = statistics.median(times_s)
    text = f"a pose takes {1000 * pose_s:.0f} ms, of the {1000 * GESTURE_LOOK_S:.0f} between two"
    if pose_s < GESTURE_LOOK_S / 2:  # which leaves room for a carer
        return ok(text)
    return (warn if pose_s < BUSY_LOOK_S else fail)(text, _FASTER)
