"""`roomscribe-export repo`: the signed repository that units take their models from."""

from __future__ import annotations

import argparse
import re
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from roomscribe_export.release.repository import Repository

_ROLES = "root", "targets", "snapshot", "timestamp"


def add_parser(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    summary = "create a signed repository of bundles; publish, promote, withdraw, re-sign, rotate keys"
    actions = subparsers.add_parser("repo", help=summary, description=summary).add_subparsers(
        dest="action", metavar="ACTION", required=True
    )

    def add(name: str, summary: str) -> argparse.ArgumentParser:
        parser = actions.add_parser(name, help=summary, description=summary)
        parser.add_argument("served", type=Path, metavar="REPOSITORY", help="the folder for the web server")
        parser.add_argument("--keys", type=Path, required=True, metavar="FOLDER", help="never to be served")
        parser.set_defaults(run=run)
        return parser

    add("create", "make the keys, and an empty repository with the channels canary and stable")
    flag = add("publish", "test a bundle, and offer it on a channel").add_argument
    flag("bundle", type=Path, metavar="BUNDLE")
    flag("--channel", type=_channel, default="canary", help="default: canary; a new name makes a channel")
    flag("--name", help="publish it under this name, and not its own")
    flag = add("promote", "offer one channel's bundle on another too").add_argument
    flag("--from", dest="source", type=_channel, default="canary", metavar="CHANNEL", help="default: canary")
    flag("--to", dest="channel", type=_channel, default="stable", metavar="CHANNEL", help="default: stable")
    flag = add("withdraw", "make every unit leave a bundle").add_argument
    flag("name", metavar="NAME", help="the bundle's name, or the start of its digest")
    add("resign", "renew the signatures before they expire; run it daily")
    flag = add("rotate", "replace keys; units follow by themselves").add_argument
    flag("roles", nargs="+", choices=_ROLES, metavar="ROLE", help=", ".join(_ROLES))
    add("show", "print what each channel offers, and when signatures expire")


def run(arguments: argparse.Namespace) -> None:
    from roomscribe_export.release.repository import created, opened

    with (created if arguments.action == "create" else opened)(
        arguments.served, arguments.keys
    ) as repository:
        if done := _act(repository, arguments):
            print(done)
        catalogue = repository.catalogue
        for channel in catalogue.channels:
            offer = catalogue.offer(channel)
            print(f"  {channel:10} {f'{catalogue.names[offer]}  ({offer[:12]})' if offer else 'nothing'}")
        for digest in catalogue.withdrawn:
            print(f"  withdrawn: {catalogue.names[digest]}  ({digest[:12]})")
        print("  expiry:", ", ".join(f"{role} {day:%Y-%m-%d}" for role, day in repository.expiries().items()))


def _act(repository: Repository, arguments: argparse.Namespace) -> str:
    if arguments.action != "show":
        repository.check_up_to_date(getattr(arguments, "roles", ()))
    match arguments.action:
        case "create":
            return (
                f"Serve {arguments.served}, give units {repository.root_file}, and back up {arguments.keys}"
            )
        case "resign":
            repository.resign()
            return "Signed again"
        case "rotate":
            repository.rotate(roles := list(dict.fromkeys(arguments.roles)))
            return f"Replaced the key for {', '.join(roles)}; back up {arguments.keys} again"
        case "show":
            return ""

    from roomscribe_export.release import channels  # loads the pipeline

    if arguments.action == "withdraw":
        return f"Withdrew {channels.withdraw(repository, arguments.name)}"
    if arguments.action == "promote":
        name = channels.promote(repository, arguments.source, arguments.channel)
    elif arguments.name:
        name = channels.publish_as(repository, arguments.bundle, arguments.channel, arguments.name)
    else:
        name = channels.publish(repository, arguments.bundle, arguments.channel)
    return f"Offered {name} on {arguments.channel}"


def _channel(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,63}", name := name.strip().lower()):
        raise argparse.ArgumentTypeError("must be up to 64 letters, digits, dots, dashes and underscores")
    return name
