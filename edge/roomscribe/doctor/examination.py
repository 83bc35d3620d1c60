"""Runs the checks in order, and prints what they find."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path

from roomscribe.config import Settings, load_settings
from roomscribe.doctor import board, models, service
from roomscribe.doctor.findings import Finding, fail, ok, skip
from roomscribe.doctor.patient import Patient
from roomscribe.errors import InputError


def doctor(config: Path | None, flags: Mapping[str, object]) -> int:
    """The exit status: 1 if a check failed."""
    os.nice(19)  # the daemon goes first
    verdicts: Counter[str] = Counter()
    for name, finding in examine(config, flags):
        verdicts[finding.verdict] += 1
        print(f"{finding.verdict:4}  {name:8}  {finding.text}", flush=True)
        if finding.mend:
            print(f"{'mend:':>14}  {finding.mend}")
    print(f"\nFailures: {verdicts['FAIL']}. Warnings: {verdicts['warn']}.")
    return int(verdicts["FAIL"] > 0)


def examine(config: Path | None, flags: Mapping[str, object]) -> Iterator[tuple[str, Finding]]:
    try:
        settings = load_settings(config, flags)
    except InputError as error:
        for line in str(error).splitlines():
            yield "settings", fail(line, "correct it by docs/settings.md; if it may not be read, use sudo")
        yield "the rest", skip("it depends on the settings")
        return
    yield "settings", ok(f"unit {settings.unit}, from {config or 'the defaults, as no --config was given'}")
    for name, findings in _checks(settings, Path("/")).items():
        try:
            yield from ((name, finding) for finding in findings)
        except Exception as error:  # a sick unit is just where the other checks are needed
            yield name, fail(f"the check itself failed: {error!r}", "mend the other failures, and ask again")


def _checks(settings: Settings, root: Path) -> dict[str, Iterable[Finding]]:
    """Each is a generator, and runs only when it is read."""
    patient = Patient.of(settings)
    of_camera = {
        "consent": service.consent(settings),
        "usb": board.usb(root),
        "display": board.display(root),
        "swap": board.swap(root),
    }
    return {
        "daemon": service.daemon(settings, patient),
        "camera": service.camera(settings, patient),
        **{
            name: check if settings.source == "kinect" else [skip("the source is no live camera")]
            for name, check in of_camera.items()
        },
        "clock": board.clock(),
        "disk": chain(board.disk(settings.state_folder), board.wear(settings.state_folder)),
        "broker": service.broker(settings, patient),
        "tls": service.certificates(settings),
        "updates": models.updates(settings, patient),
        "bundle": models.bundle(settings),
        "speed": models.speed(settings),
    }
