"""Commands on their way from the page and the broker to the frame loop. Each is logged, obeyed or not."""

from __future__ import annotations

import logging
import queue
import time
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import Future
from typing import NamedTuple

from pydantic import ValidationError

from roomscribe.messages.commands import COMMANDS, MAX_BYTES, Command, GiveConsent, Result

MAX_WAITING = 100
LONGEST_WAIT_S = 10.0  # for the frame loop; the sender has given up by then
REMEMBERED_IDS = 1000
MQTT = "MQTT"

log = logging.getLogger(__name__)


class Refused(Exception):
    """A command cannot be obeyed. The message tells staff why."""


class _Letter(NamedTuple):
    command: Command
    sender: str
    posted_s: float
    answer: Future[Result]


class Inbox:
    """`post` in any thread, and never waits; `serve` in the frame loop."""

    def __init__(self) -> None:
        self._letters: queue.Queue[_Letter] = queue.Queue(MAX_WAITING)
        self._obeyed: OrderedDict[str, Command] = OrderedDict()  # by id

    def post(self, payload: bytes, sender: str, retained: bool = False) -> Future[Result]:
        """Cancelling the answer withdraws a command that still waits."""
        answer: Future[Result] = Future()
        command = None
        try:
            command = _read(payload)
            if retained:
                raise Refused("it is retained, so it may be of any age")
            if isinstance(command, GiveConsent) and sender == MQTT:
                raise Refused("consent is recorded on the unit: on its page, or with `roomscribe consent`")
            self._letters.put_nowait(_Letter(command, sender, time.monotonic(), answer))
        except Refused as why:
            answer.set_result(_logged(command, sender, str(why)))
        except queue.Full:
            answer.set_result(_logged(command, sender, "too many commands are waiting"))
        return answer

    def serve(self, obey: Callable[[Command], None]) -> None:
        """`obey` may raise Refused."""
        for _ in range(self._letters.qsize()):
            command, sender, posted_s, answer = self._letters.get_nowait()
            if answer.set_running_or_notify_cancel():
                answer.set_result(_logged(command, sender, self._refusal(command, posted_s, obey)))
            else:
                _logged(command, sender, "its sender has stopped waiting")

    def _refusal(self, command: Command, posted_s: float, obey: Callable[[Command], None]) -> str:
        if command.id and self._obeyed.get(command.id) == command:  # QoS 1 may deliver twice
            return ""
        if command.expires and command.expires.timestamp() < time.time():
            return "it has expired, by the unit's clock"
        if time.monotonic() - posted_s > LONGEST_WAIT_S:
            return "it has expired while the unit was busy"
        try:
            obey(command)
        except Refused as why:
            return str(why)
        if command.id:
            self._obeyed[command.id] = command
            if len(self._obeyed) > REMEMBERED_IDS:
                self._obeyed.popitem(last=False)
        return ""


def _read(payload: bytes) -> Command:
    if len(payload) > MAX_BYTES:
        raise Refused(f"a command has at most {MAX_BYTES} bytes")
    try:
        return COMMANDS.validate_json(payload)
    except ValidationError as error:
        problem = error.errors()[0]
        field = "".join(f"{name}: " for name in problem["loc"][1:])
        raise Refused(f"not a command: {field}{problem['msg']}"[:300]) from None


def _logged(command: Command | None, sender: str, refusal: str) -> Result:
    """The log outlives an erasure, so it is not told who consented."""
    text = (
        command.model_dump_json(exclude_none=True, exclude={"by", "expires"}) if command else "(unreadable)"
    )
    if refusal:
        log.warning("command %s from %s: ignored: %r", text, sender, refusal)
    else:
        log.info("command %s from %s: obeyed", text, sender)
    if command is None:
        return Result(ok=False, note=refusal)
    return Result(id=command.id, command=command.command, ok=not refusal, note=refusal)
