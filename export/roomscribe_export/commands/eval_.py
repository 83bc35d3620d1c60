"""`roomscribe-export eval`: scores a bundle on a data set, through the appliance's own code."""

from __future__ import annotations

import argparse
import json
from pathlib import Path

from roomscribe_export.commands.arguments import add_training_options, check_output


def add_parser(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    summary = "score a bundle on a data set's test rows, or the method on each subject in turn"
    parser = subparsers.add_parser("eval", help=summary, description=summary)
    parser.add_argument("dataset", metavar="DATASET", type=Path, help="a folder with labels.csv")
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--bundle", metavar="B", type=Path, help="default: the starter")
    what.add_argument(
        "--leave-one-subject-out",
        "--loso",
        action="store_true",
        help="ignore the split: train without each subject in turn, and score that subject",
    )
    parser.add_argument("--report", metavar="FILE", type=Path, help="also write an HTML report")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    add_training_options(parser, "training, with --leave-one-subject-out")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from roomscribe.bundle import STARTER, Bundle
    from roomscribe.system.files import replacing
    from roomscribe_export.datasets.labels import LABELS
    from roomscribe_export.evaluation.protocols import leave_one_subject_out, on_test_rows
    from roomscribe_export.evaluation.summary import figures, readable
    from roomscribe_export.parallel import workers

    if arguments.report:
        check_output(arguments.report, [arguments.bundle, arguments.dataset / LABELS])
    if arguments.leave_one_subject_out:
        from roomscribe_export.training.motion.model import Options

        with workers(arguments.jobs, arguments.scheduler):
            options = Options(arguments.method, arguments.seed, arguments.effort)
            evaluation = leave_one_subject_out(arguments.dataset, options)
    else:
        evaluation = on_test_rows(arguments.dataset, Bundle.read(arguments.bundle or STARTER))
    print(json.dumps(figures(evaluation), indent=1) if arguments.json else readable(evaluation))
    if arguments.report:
        from roomscribe_export.evaluation.report import report

        page = report(evaluation)
        with replacing(arguments.report) as file:
            file.write(page.encode())
