"""`roomscribe-export train`: data set folders to a bundle."""

from __future__ import annotations

import argparse
from pathlib import Path

from roomscribe.errors import InputError
from roomscribe_export.commands.arguments import add_training_options, check_output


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


def run(arguments: argparse.Namespace) -> None:
    from roomscribe.bundle import STARTER, Bundle
    from roomscribe.updates.answers import with_known_answers
    from roomscribe_export.datasets.labels import LABELS, read_labels
    from roomscribe_export.parallel import workers
    from roomscribe_export.progress import note
    from roomscribe_export.training.motion.model import Options
    from roomscribe_export.training.objects.lesson import Lesson
    from roomscribe_export.training.objects.pictures import holds_pictures
    from roomscribe_export.training.rows import overview, training_rows
    from roomscribe_export.training.train import train

    albums = [folder for folder in arguments.datasets if holds_pictures(folder)]
    datasets = {folder: read_labels(folder) for folder in arguments.datasets if folder not in albums}
    recordings = {row.recording for rows in datasets.values() for row in rows}
    check_output(arguments.output, [arguments.notes, *(folder / LABELS for folder in datasets), *recordings])
    notes = arguments.notes.read_text("utf-8-sig", "replace") if arguments.notes else ""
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
    if datasets:
        note(overview(training_rows(datasets)))
    with workers(arguments.jobs, arguments.scheduler):
        options = Options(arguments.method, arguments.seed, arguments.effort)
        bundle = base or train(datasets, options, arguments.name, notes, arguments.word_order)
    if lesson:
        bundle = lesson.teach(bundle, arguments.name, notes if base else "")
    with_known_answers(bundle).write(arguments.output)
    print(f"Wrote {bundle.name} to {arguments.output} ({arguments.output.stat().st_size / 1e6:.1f} MB)")
