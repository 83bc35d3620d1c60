"""`roomscribe-export generate`: a sentence to a recording and an animation."""

from __future__ import annotations

import argparse
from pathlib import Path

from roomscribe.errors import InputError
from roomscribe_export.commands.arguments import check_output


def add_parser(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    summary = "act out a sentence, as a recording and an animation"
    parser = subparsers.add_parser("generate", help=summary, description=summary)
    parser.add_argument("sentence", metavar="SENTENCE", help='such as "a person stands up and walks"')
    parser.add_argument(
        "-o", "--output", metavar="FILE", type=Path, default=Path("generated.npz"),
        help="the recording, .npz or .csv; the animation goes beside it as .gif (default: generated.npz)",
    )  # fmt: skip
    parser.add_argument("--bundle", metavar="B", type=Path, help="default: the starter")
    parser.add_argument("--blend", metavar="SENTENCE", help="a second motion to mix in")
    parser.add_argument("--share", type=float, metavar="X", help="of that motion, 0 to 1 (default: 0.5)")
    parser.add_argument("--seed", type=int, default=0, help="another number gives another performance")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    import numpy as np

    from roomscribe.bundle import STARTER, Bundle
    from roomscribe.language.model import LanguageModel
    from roomscribe.language.narrator import Narrator
    from roomscribe.motion.model import MotionModel
    from roomscribe.sources.skeleton_files import save_skeletons
    from roomscribe.system.files import replacing
    from roomscribe_export.space.acting import act
    from roomscribe_export.space.drawing import animation
    from roomscribe_export.space.meaning import Meanings

    output, share = arguments.output, 0.5 if arguments.share is None else arguments.share
    check_output(output, [arguments.bundle])
    if not 0 <= share <= 1 or (arguments.share is not None and arguments.blend is None):
        raise InputError("--share goes with --blend, and lies between 0 and 1")
    bundle = Bundle.read(arguments.bundle or STARTER)
    model = bundle.load("motion", MotionModel)
    space = model.space_of(bundle.origin)
    meanings = Meanings(Narrator(bundle.load("language", LanguageModel)), model.motions)
    names = meanings.motions(arguments.sentence)
    points, told = [{model.motions.index(name): 1.0} for name in names], ", then ".join(names)
    if arguments.blend is not None:
        names += meanings.motions(arguments.blend)
        if len(names) != 2 or names[0] == names[1]:
            raise InputError(f"--blend mixes two different motions, but these are: {', '.join(names)}")
        points = [dict(zip(map(model.motions.index, names), (1 - share, share), strict=True))]
        told = f"{1 - share:.0%} {names[0]} with {share:.0%} {names[1]}"

    frames = act(space, points, np.random.default_rng(abs(arguments.seed)))
    recording = output.with_suffix(".npz") if output.suffix.lower() in ("", ".gif") else output
    save_skeletons(recording, frames)
    with replacing(picture := output.with_suffix(".gif")) as file:
        file.write(animation(frames))
    print(f"Wrote {told} ({frames.time_s[-1]:.1f} s) to {recording} and {picture}")
