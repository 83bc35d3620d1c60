"""`roomscribe-export add-vision`: puts the pose and object networks into a bundle."""

from __future__ import annotations

import argparse
from pathlib import Path

from roomscribe.errors import InputError
from roomscribe_export.commands.arguments import check_output


def add_parser(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    summary = "add the pose and object networks to a bundle, so that it can describe what a camera sees"
    parser = subparsers.add_parser("add-vision", help=summary, description=summary)
    parser.add_argument("--bundle", type=Path, help="the bundle to start from (default: the starter)")
    parser.add_argument(
        "-o", "--output", metavar="BUNDLE", type=Path, required=True, help="the file to write"
    )
    parser.add_argument(
        "--weights",
        metavar="FOLDER",
        type=Path,
        help="take the published weights from here; download nothing",
    )
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from roomscribe.bundle import STARTER, Bundle
    from roomscribe.updates.answers import with_known_answers
    from roomscribe_export.vision.networks import with_vision

    check_output(arguments.output)
    if arguments.weights and not arguments.weights.is_dir():
        raise InputError(
            f"{arguments.weights}: is not a folder; --weights names the folder that holds the files"
        )
    bundle = with_vision(Bundle.read(arguments.bundle or STARTER), arguments.weights)
    with_known_answers(bundle).write(arguments.output)
    print(f"Wrote {bundle.name} to {arguments.output} ({arguments.output.stat().st_size / 1e6:.1f} MB)")
