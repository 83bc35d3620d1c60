"""Recordings through the pipeline at full speed, and the readable form of what it says."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from pathlib import Path

from roomscribe.care.memory import CareState
from roomscribe.errors import InputError
from roomscribe.events import Alert, Description
from roomscribe.pipeline import Pipeline
from roomscribe.running.lookout import NOT_DESCRIBING
from roomscribe.sources.opening import as_text, holds_images, read_captures, read_recording
from roomscribe.sources.skeleton_files import load_skeletons
from roomscribe.sources.skipped import Skipped

log = logging.getLogger(__name__)


def describe(pipeline: Pipeline, recording: str, whole: bool = False) -> Iterator[Description | Alert]:
    """As the daemon would, without repeats. An InputError halfway first closes the open segment."""
    pipeline.restart(as_text(recording))
    pipeline.restore(CareState())
    path, skipped, last = Path(recording), Skipped(), pipeline.state
    if whole:
        yield pipeline.describe_whole(
            read_captures(path, skipped) if holds_images(path) else load_skeletons(path)
        )
    else:
        try:
            for block in read_recording(path, skipped):
                yield from filter(_is_first, pipeline.feed(block))
        except InputError:
            yield from filter(_is_first, pipeline.finish())
            raise
        last = pipeline.state
        yield from filter(_is_first, pipeline.finish())
    if skipped.count:
        log.warning("%s: bad images skipped in all: %d", recording, skipped.count)
    if not pipeline.state.describing:
        log.warning("%s: %s", recording, NOT_DESCRIBING)
    if not last.floor_clear:
        log.warning("%s: something lies on the floor that cannot be told from a person", recording)
    if not last.floor_found:
        log.warning("%s: no floor was found, so nobody can be seen to fall", recording)


def readable(news: Description | Alert) -> str:
    if isinstance(news, Alert):
        when = f"{news.at_s:17.1f} s  ALERT:" if news.status == "open" else " " * 20
        return f"{when} {news.sentence}  ({news.kind}, {news.status})"
    verdict = f"  ({news.motion}, {min(news.confidence, 0.99):.0%})" if news.motion else ""
    return f"{news.start_s:7.1f} to {news.end_s:6.1f} s  {news.sentence}{verdict}"


def _is_first(news: Description | Alert) -> bool:
    return not (isinstance(news, Alert) and news.status == "open" and news.repeat)
