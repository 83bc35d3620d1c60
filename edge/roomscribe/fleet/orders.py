"""`roomscribe fleet --send`: a command to some units, and each one's answer."""

from __future__ import annotations

import time
import uuid
from collections.abc import Iterator, Sequence
from datetime import datetime, timezone

from pydantic import ValidationError

from roomscribe.errors import InputError
from roomscribe.fleet.link import PRESENCE, Link
from roomscribe.fleet.roster import Now, Unit
from roomscribe.messages.commands import COMMANDS, Acknowledge, Close, Command, Result
from roomscribe.messages.inbox import LONGEST_WAIT_S

TOPICS = PRESENCE | {"result": 1}
ANSWER_WITHIN_S = LONGEST_WAIT_S + 2
VALID_S = 120.0  # so that a bridge that was down cannot deliver it hours later
THE_OPEN_ONE = "open"  # in place of an incident's id


def parse(words: Sequence[str]) -> Command:
    """From a command's name and its `key=value` pairs."""
    name, *pairs = words
    values = {"command": name.lower().replace("-", "_")}
    if values["command"] in ("acknowledge", "close"):
        values["incident"] = THE_OPEN_ONE
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"--send {name}: write {pair!r} as KEY=VALUE, and name the units before --send")
        values[key.lower()] = value
    try:
        return COMMANDS.validate_strings(values)
    except ValidationError as error:
        problem = error.errors()[0]
        if problem["type"] == "union_tag_invalid":
            raise InputError(
                f"--send {name}: no such command; use {problem['ctx']['expected_tags']}"
            ) from None
        field = "".join(f"{part}: " for part in problem["loc"][1:])
        raise InputError(f"--send {name}: {field}{problem['msg']}") from None


def send(link: Link, units: Sequence[Unit], command: Command) -> Iterator[tuple[str, Result]]:
    """One result for each unit, as they come. Silence is a failure."""
    awaited: dict[str, str] = {}  # the command's id, by unit

    def failed(why: str) -> Result:
        return Result(command=command.command, ok=False, note=why)

    for unit in units:
        try:
            order = _addressed(command, unit, Now.read())
        except InputError as why:
            yield unit.name, failed(f"not sent: {why}")
        else:
            awaited[unit.name] = order.id or ""
            link.send(unit.name, order.model_dump_json(exclude_none=True))

    deadline_s = time.monotonic() + ANSWER_WITHIN_S
    while awaited and time.monotonic() < deadline_s:
        message = link.receive()
        while link.refusals:
            name, refusal = link.refusals.popitem()
            if awaited.pop(name, None):
                yield name, failed(f"the broker refused it: {refusal}")
        if message and message.name == "result" and message.unit in awaited:
            try:
                result = Result.model_validate_json(message.payload)
            except ValidationError:
                continue
            if result.id == awaited[message.unit]:
                del awaited[message.unit]
                deadline_s = time.monotonic() + ANSWER_WITHIN_S
                yield message.unit, result
    for name in awaited:
        yield name, failed("no answer; it may or may not have obeyed")


def _addressed(command: Command, unit: Unit, now: Now) -> Command:
    if unit.status(now) in ("missing", "offline"):
        raise InputError(f"the unit is {unit.status(now)}")
    if unit.is_cloned(now):
        raise InputError("two units use this name")
    expires = datetime.fromtimestamp(now.wall_s + VALID_S, timezone.utc)
    changes: dict[str, object] = {"id": command.id or str(uuid.uuid4())}
    if unit.clock_ahead_s < VALID_S / 2:  # or its wrong clock would keep staff from commanding it
        changes["expires"] = command.expires or expires
    if isinstance(command, Acknowledge | Close) and command.incident == THE_OPEN_ONE:
        cases = [case.incident for case in unit.report.incidents] if unit.report else []
        if len(cases) != 1:
            raise InputError(
                f"add incident=ID, one of {', '.join(cases)}" if cases else "no incident is open"
            )
        changes["incident"] = cases[0]
    return command.model_copy(update=changes)
