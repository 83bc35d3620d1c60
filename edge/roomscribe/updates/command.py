"""`roomscribe model`. It changes the slots alone; a daemon that runs follows them within seconds."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from roomscribe.errors import InputError

if TYPE_CHECKING:
    from roomscribe.config import Settings
    from roomscribe.updates.slots import Slots


def add_parser(commands: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = commands.add_parser(
        "model", help="list, install or roll back this unit's models, also while it runs"
    )
    parser.description = "Lists, installs or rolls back this unit's models, also while the daemon runs."
    parser.set_defaults(command=_run, action="list", config=None, unit=None, state_dir=None)
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    parsers = {
        name: actions.add_parser(name, help=summary, description=summary)
        for name, summary in (
            ("list", "show the current, previous and rejected models (the default)"),
            ("install", "test a model from a copy of the repository, or a file, and put it on probation"),
            ("rollback", "return to the previous model, and do not fetch this one again"),
            ("forgive", "forget all rejections, so that the channel's model is tried again"),
        )
    }
    flag_of_install = parsers["install"].add_argument
    flag_of_install("file", type=Path, metavar="REPOSITORY|BUNDLE")
    flag_of_install("--unsigned", action="store_true", help="take a file, though a repository is trusted")
    for each in (parser, *parsers.values()):
        for flag, kind, metavar in (
            ("--config", Path, "F"),
            ("--unit", str, "NAME"),
            ("--state-dir", str, "D"),
        ):
            each.add_argument(flag, type=kind, metavar=metavar, default=argparse.SUPPRESS, help="as for run")


def _run(arguments: argparse.Namespace) -> int:
    from roomscribe.config import load_settings
    from roomscribe.updates.slots import Slots

    settings = load_settings(arguments.config, {"unit": arguments.unit, "state_dir": arguments.state_dir})
    slots = Slots(settings.state_folder, settings.bundle)
    if arguments.action == "install" and arguments.file.is_dir():
        _install_signed(arguments.file, settings, slots)
    elif arguments.action == "install":
        if settings.updates.root_file and not arguments.unsigned and arguments.file.exists():
            raise InputError(
                f"{arguments.file}: a bundle's file bears no signature, and this unit trusts a repository; "
                "name a copy of the repository's folder, or vouch for the file with --unsigned"
            )
        _install(arguments.file, settings, slots)
    elif arguments.action == "rollback":
        _act_as_owner(settings.state_folder)
        if not slots.read().current:
            raise InputError(f"{settings.state_folder}: no model is installed, so there is none to roll back")
        with slots.changing() as ledger:
            if ledger.current:
                ledger.reject(ledger.current, "it was rolled back by hand")
    elif arguments.action == "forgive":
        _act_as_owner(settings.state_folder)
        with slots.changing() as ledger:
            ledger.rejected, ledger.setback = [], ""
    _list(settings, slots)
    return 0


def _install_signed(folder: Path, settings: Settings, slots: Slots) -> None:
    from roomscribe.updates.check import check
    from roomscribe.updates.errand import Job

    _act_as_owner(settings.state_folder)
    check(Job.of(folder.absolute().as_uri(), settings, slots), lambda _: None)


def _install(path: Path, settings: Settings, slots: Slots) -> None:
    import shutil

    from roomscribe.system.files import reading, replacing
    from roomscribe.updates.ledger import Model
    from roomscribe.updates.needs import needs_of
    from roomscribe.updates.slots import digest_of
    from roomscribe.updates.trial import try_out

    with reading(path) as source:
        if path.stat().st_size > (limit := settings.updates.max_megabytes) * 2**20:
            raise InputError(f"{path}: is larger than the {limit:g} MB that updates.max_megabytes allows")
        _act_as_owner(settings.state_folder)
        with slots.receiving():
            with replacing(slots.incoming) as copy:
                shutil.copyfileobj(source, copy)
            try:
                name = try_out(slots.incoming, needs_of(settings, slots)).name
                slots.install(Model(digest=digest_of(slots.incoming), name=name, origin="file"))
            except InputError as error:
                raise InputError(f"{path}: not installed: {error}") from error


def _list(settings: Settings, slots: Slots) -> None:
    ledger = slots.read()
    installed = [model for model in (ledger.current, ledger.previous) if model]
    rows = [f"{model.name}  ({model.digest[:12]}, from a {model.origin})" for model in installed]
    rows.append(f"{slots.bundle(None).name}  ({settings.bundle})")
    rows[0] += ", on probation" * ledger.on_probation
    print(f"Models of unit {settings.unit} in {settings.state_folder}:")
    for title, row in zip(("current", "previous", "fallback"), rows, strict=False):
        print(f"  {title:9} {row}")
    for each in ledger.rejected:
        print(f"  rejected  {each.model.name}  ({each.model.digest[:12]}): {each.reason}")
    for path in slots.damaged():
        print(f"  set aside {path}")
    if ledger.setback:
        print(f"Note: {ledger.setback}")


def _act_as_owner(folder: Path) -> None:
    """Under sudo, become the daemon's user, who could not replace files that belong to root."""
    import os
    import pwd

    if os.geteuid() == 0 and folder.exists() and (owner := folder.stat()).st_uid:
        names = [user.pw_name for user in pwd.getpwall() if user.pw_uid == owner.st_uid]
        os.setgroups(os.getgrouplist(names[0], owner.st_gid) if names else [])
        os.setgid(owner.st_gid)
        os.setuid(owner.st_uid)
