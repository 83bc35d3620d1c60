"""The flags and checks that several commands share."""

from __future__ import annotations

import argparse
import math
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from roomscribe.errors import InputError


def add_training_options(parser: argparse.ArgumentParser, title: str) -> None:
    flag = parser.add_argument_group(title).add_argument
    flag(
        "--method",
        choices=("fused", "parts", "whole-body", "hmm"),
        default="fused",
        help="the classifier; all but the default are ablations (default: fused)",
    )
    flag("--seed", type=at_least(0), default=0, help="the same data and seed give the same bundle")
    flag("--effort", type=_positive, default=1.0, help="scales how long the segmenter trains (default: 1)")
    flag("--jobs", type=at_least(1), default=-1, metavar="N", help="processes (default: one a core)")
    flag("--scheduler", metavar="ADDRESS", help="train on the Dask cluster at tcp://HOST:PORT")


def at_least(least: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f"must be a whole number, {least} or more")
        return int(text)

    return whole_number


def check_output(path: Path, inputs: Iterable[Path | None] = ()) -> None:
    """Fails before the long work, not after it. The file may replace none of the `inputs`."""
    if path.is_dir():
        raise InputError(f"{path}: is a folder; name the file to write")
    if not path.parent.is_dir():
        raise InputError(f"{path}: cannot be written: there is no folder {path.parent}")
    if path.exists() and any(one and one.exists() and path.samefile(one) for one in inputs):
        raise InputError(f"{path}: is an input of this command, and would be lost; name another file")
    check_writable(path)


def check_writable(path: Path) -> None:
    """Tries the nearest folder that exists, as permissions do not tell of a read-only disk."""
    nearest = path if path.is_dir() else next(one for one in path.absolute().parents if one.exists())
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from error


def _positive(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError("must be a number above 0, such as 0.5")
