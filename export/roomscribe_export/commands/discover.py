"""`roomscribe-export discover`: what a bundle keeps seeing and cannot name."""

from __future__ import annotations

import argparse
from pathlib import Path

from roomscribe.errors import InputError
from roomscribe_export.commands.arguments import at_least, check_writable

PICTURE = "groups.png"


def add_parser(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    summary = "group the unrecognised motions that recur in recordings, to see what to teach next"
    parser = subparsers.add_parser("discover", help=summary, description=summary)
    parser.add_argument(
        "recordings", metavar="RECORDING", type=Path, nargs="+", help="a skeleton file, or a folder of them"
    )
    parser.add_argument(
        "-o",
        "--output",
        metavar="FOLDER",
        type=Path,
        required=True,
        help="a new folder for clips and picture",
    )
    parser.add_argument("--bundle", metavar="B", type=Path, help="default: the starter")
    parser.add_argument(
        "--fewest", type=at_least(1), default=3, metavar="N", help="times to recur (default: 3)"
    )
    parser.add_argument("--subject", default="resident", help="who is in the recordings (default: resident)")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from roomscribe.bundle import STARTER, Bundle
    from roomscribe.motion.model import MotionModel
    from roomscribe.system.files import replacing
    from roomscribe_export.datasets.labels import LABELS
    from roomscribe_export.space.discovery import recordings_in, recurring, unrecognised, write_clips
    from roomscribe_export.space.drawing import strips

    folder = arguments.output
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder}: is not an empty folder; name a new one, so that no label is lost")
    check_writable(folder)
    model = Bundle.read(arguments.bundle or STARTER).load("motion", MotionModel)
    finds = unrecognised(model, recordings_in(arguments.recordings))
    groups = recurring(finds, arguments.fewest)
    if not groups:
        print(f"Nothing to teach: of {len(finds)} unrecognised actions, no {arguments.fewest} are alike.")
        return
    write_clips(groups, folder, arguments.subject)
    with replacing(folder / PICTURE) as file:
        file.write(strips([(str(group), group.finds[0].action.movement) for group in groups]))
    print(f"{sum(len(group.finds) for group in groups)} of {len(finds)} unrecognised actions recur:")
    print(*(f"  {group}" for group in groups), sep="\n")
    print(f"Look at {folder / PICTURE}. In {folder / LABELS}, replace each group's name with its motion's,")
    print(
        "or with unrecognised if it should get none. Then give the folder to `train`, with your other data."
    )
