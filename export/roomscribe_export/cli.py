"""The `roomscribe-export` command."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence

from roomscribe import __version__
from roomscribe.errors import InputError
from roomscribe_export.commands import (
    add_vision,
    card,
    discover,
    eval_,
    from_events,
    generate,
    import_,
    repo,
    starter_data,
    train,
)

_COMMANDS = (import_, from_events, train, add_vision, eval_, card, discover, generate, repo, starter_data)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="roomscribe-export", description="Roomscribe's workstation: trains, scores and ships bundles."
    )
    parser.add_argument("--version", action="version", version=__version__)
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    for command in _COMMANDS:
        command.add_parser(subparsers)
    arguments = parser.parse_args(argv)
    try:
        arguments.run(arguments)
    except (InputError, OSError) as error:
        named = isinstance(error, OSError) and error.filename and f"{error.filename}: {error.strerror}"
        print(f"roomscribe-export: {named or error}", file=sys.stderr)
        return 1
    except ModuleNotFoundError as error:
        print(f'roomscribe-export: {error.name} is missing; run: pip install ".[export]"', file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
