"""`roomscribe-export train`: data set folders to a bundle."""

from __future__ import annotations

import argparse
import math
from pathlib import Path

from roomscribe.errors import InputError


def add_parser(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    summary = "train a bundle on the rows whose split is not test"
    parser = subparsers.add_parser("train", help=summary, description=summary)
    parser.add_argument(
        "datasets",
        metavar="DATASET",
        type=Path,
        nargs="+",
        help="a folder with labels.csv, or with a subfolder of pictures for each object",
    )
    parser.add_argument(
        "-o", "--output", metavar="BUNDLE", type=Path, required=True, help="the file to write"
    )
    parser.add_argument("--name", help="what events give as their model (default: the data set and a hash)")
    parser.add_argument("--notes", metavar="FILE", type=Path, help="Markdown to add to the model card")
    parser.add_argument(
        "--word-order",
        choices=("ngram", "rnn"),
        default="ngram",
        help="the model that ranks wordings (default: ngram)",
    )
    add_training_options(parser, "training")
    objects = parser.add_argument_group("object pictures")
    objects.add_argument(
        "--bundle", type=Path, help="the bundle to teach if there are only pictures (default: the starter)"
    )
    objects.add_argument(
        "--descriptor",
        choices=("network", "sift", "both"),
        default="network",
        help="what tells objects apart (default: network)",
    )
    objects.add_argument(
        "--weights", metavar="FOLDER", type=Path, help="take the network from here; download nothing"
    )
    parser.set_defaults(run=run)


def add_training_options(parser: argparse.ArgumentParser, title: str) -> None:
    group = parser.add_argument_group(title)
    group.add_argument(
        "--method",
        choices=("fused", "parts", "whole-body", "hmm"),
        default="fused",
        help="the classifier; all but the default are ablations (default: fused)",
    )
    group.add_argument("--seed", type=_seed, default=0, help="the same data and seed give the same bundle")
    group.add_argument(
        "--effort", type=_positive, default=1.0, help="scales how long the segmenter trains (default: 1)"
    )
    group.add_argument(
        "--jobs", type=_workers, default=-1, metavar="N", help="processes (default: one a core)"
    )
    group.add_argument("--scheduler", metavar="ADDRESS", help="train on the Dask cluster at tcp://HOST:PORT")


def run(arguments: argparse.Namespace) -> None:
    from roomscribe.bundle import STARTER, Bundle
    from roomscribe.updates.answers import with_known_answers
    from roomscribe_export.datasets.labels import read_labels
    from roomscribe_export.parallel import workers
    from roomscribe_export.training.motion.model import Options
    from roomscribe_export.training.objects.lesson import Lesson
    from roomscribe_export.training.objects.pictures import holds_pictures
    from roomscribe_export.training.train import train

    check_output(arguments.output)
    albums = [folder for folder in arguments.datasets if holds_pictures(folder)]
    datasets = {folder: read_labels(folder) for folder in arguments.datasets if folder not in albums}
    if datasets and arguments.bundle:
        raise InputError(
            f"{arguments.bundle}: --bundle goes with pictures alone; data sets make a new bundle"
        )
    base = None if datasets else Bundle.read(arguments.bundle or STARTER)
    lesson = (
        Lesson.learn(albums, arguments.descriptor, base, arguments.weights, arguments.seed)
        if albums
        else None
    )
    notes = arguments.notes.read_text("utf-8", "replace") if arguments.notes else ""
    with workers(arguments.jobs, arguments.scheduler):
        options = Options(arguments.method, arguments.seed, arguments.effort)
        bundle = base or train(datasets, options, arguments.name, notes, arguments.word_order)
    if lesson:
        bundle = lesson.teach(bundle, arguments.name, notes if base else "")
    with_known_answers(bundle).write(arguments.output)
    print(f"Wrote {bundle.name} to {arguments.output} ({arguments.output.stat().st_size / 1e6:.1f} MB)")


def check_output(path: Path) -> None:
    """Fails before the long work, not after it."""
    if path.is_dir():
        raise InputError(f"{path}: is a folder; name the file to write")
    if not path.parent.is_dir():
        raise InputError(f"{path}: cannot be written: there is no folder {path.parent}")


def _positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError("must be above 0")
    return float(text)


def _seed(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError("must be a whole number, 0 or more")
    return int(text)


def _workers(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("must be a whole number, 1 or more")
    return int(text)
