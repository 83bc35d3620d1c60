"""What the status page costs: each route, open browsers, and the frame loop's review of the diary."""

from __future__ import annotations

import contextlib
import heapq
import json
import threading
import time
from collections.abc import Callable, Iterator
from datetime import datetime, timezone
from http.client import HTTPConnection
from socket import IPPROTO_TCP, TCP_NODELAY, create_server
from urllib.parse import urlsplit

import numpy as np
import uvicorn
from starlette.responses import Response

from benchmarks.results import Row
from roomscribe.bundle import Bundle
from roomscribe.care.diary import Diary
from roomscribe.care.summary import Shifts
from roomscribe.care.wording import Wording
from roomscribe.config import HistorySettings
from roomscribe.events import Description, Event
from roomscribe.messages.state import SeenPerson, UnitState
from roomscribe.web.board import Board, Health, today
from roomscribe.web.server import WebServer

EVENT_EVERY_S = 72 * 3600 / 15_000  # a busy room
STEP_S = EVENT_EVERY_S / 4
ROUTES = ("/", "/api/now", "/api/history", "/api/summary.csv", "/metrics", "/healthz")
REQUESTS = 100
BROWSERS, BROWSING_S = 20, 5.0


class Room:
    """A board and a diary, as the daemon keeps them after `hours` of a busy room."""

    def __init__(self, hours: int) -> None:
        self.board, self._now_s, self._first_s = Board("room", "model"), 0.0, time.time() - 3600 * hours
        self._diary, self._wording = Diary([], 0.0, self._first_s), Wording.of(Bundle("bare", {}))
        self._shifts = Shifts(self._diary, HistorySettings().shift_starts, 3600 * hours)
        since = self.board.now()
        person = SeenPerson(person=1, posture="standing", since=since)
        self._state = UnitState(room="watching", people=(person,), since=since, model="", version="")
        self._pose = np.random.default_rng(0).random((14, 3), np.float32)
        self._actions = [
            Description(sentence="a person walks", motion=f"m{n}", confidence=1, start_s=0, end_s=3, model="")
            for n in range(15)
        ]
        for number in range(round(3600 * hours / EVENT_EVERY_S)):
            for _ in range(4):
                self._now_s += STEP_S
                self._diary.pass_time(self._now_s, self._state)
            self._diary.add(self._actions[number % 15])
        for _ in range(100):
            self.act()

    def act(self) -> None:
        """All that an event changes."""
        wall_s, action = self._first_s + self._now_s, self._actions[0]
        self._diary.add(action)
        self.board.add(Event.stamp(action, "room", datetime.now(timezone.utc)))
        self.board.review(self._diary.totals(*today(wall_s)), self._shifts.summaries(wall_s, self._wording))
        self.move()

    def move(self) -> None:
        self._pose += 0.1
        self.board.show(self._state, {1: self._pose}, Health("", True, "", True, "", True, "", {}, 0, 0))


def _server_ms() -> float:
    """The CPU time of the serving thread so far."""
    (ident,) = (thread.ident for thread in threading.enumerate() if thread.name == "web" and thread.ident)
    return 1000 * time.clock_gettime(time.pthread_getcpuclockid(ident))


def _get(connection: HTTPConnection, path: str) -> bytes:
    connection.request("GET", path)
    answer = connection.getresponse()
    assert answer.status == 200, path
    return answer.read()


def _request_ms(address: str, path: str, change: Callable[[], None]) -> float:
    """Each request follows a change, so none is answered from what an earlier one left."""
    with contextlib.closing(HTTPConnection(address)) as connection:
        change()
        _get(connection, path)
        before_ms = _server_ms()
        for _ in range(REQUESTS):
            change()
            _get(connection, path)
        return (_server_ms() - before_ms) / REQUESTS


def _browsing_ms_per_s(address: str, room: Room, browsers: int) -> float:
    """Each asks as the page does. The figure moves all the time, and there is one event."""
    with contextlib.ExitStack() as stack:
        lines = [stack.enter_context(contextlib.closing(HTTPConnection(address))) for _ in range(browsers)]
        revisions = [json.loads(_get(line, "/api/now"))["revision"] for line in lines]
        room.act()
        before_ms, began_s = _server_ms(), time.monotonic()
        due = [(began_s + number / browsers, number) for number in range(browsers)]
        while due and due[0][0] < began_s + BROWSING_S:
            due_s, number = due[0]
            time.sleep(max(0.0, due_s - time.monotonic()))
            room.move()
            now = json.loads(_get(lines[number], "/api/now"))
            if now["revision"] != revisions[number]:
                revisions[number] = json.loads(_get(lines[number], "/api/history"))["revision"]
            heapq.heapreplace(due, (time.monotonic() + now["pause_s"], number))
        return (_server_ms() - before_ms) / BROWSING_S


def _idle_ms_per_s() -> float:
    time.sleep(0.5)  # until its connections have closed
    before_ms = _server_ms()
    time.sleep(2)
    return (_server_ms() - before_ms) / 2


def _bare_server() -> tuple[float, float]:
    """A request, and an idle second, of uvicorn as it comes, with one fixed answer."""
    server = uvicorn.Server(
        uvicorn.Config(Response(b"{}"), lifespan="off", log_config=None, access_log=False)
    )
    with create_server(("127.0.0.1", 0)) as listening:
        listening.setsockopt(IPPROTO_TCP, TCP_NODELAY, 1)
        thread = threading.Thread(target=server.run, args=([listening],), name="web")
        thread.start()
        try:
            return _request_ms(f"127.0.0.1:{listening.getsockname()[1]}", "/", lambda: None), _idle_ms_per_s()
        finally:
            server.should_exit = True
            thread.join()


def rows() -> Iterator[Row]:
    request_ms, idle_ms = _bare_server()
    for hours, size in ((72, "15,000 events"), (720, "150,000 events")):
        room = Room(hours)
        before_s = time.thread_time()
        for _ in range(REQUESTS):
            room.act()
        yield Row(
            f"Diary and summaries after an event, {size}",
            1000 * (time.thread_time() - before_s) / REQUESTS,
            "ms",
        )
        with WebServer(room.board, "127.0.0.1", 0) as web:
            address = urlsplit(web.url).netloc
            for path in ROUTES:
                peer = ("a fixed answer from uvicorn", request_ms)
                yield Row(f"`GET {path}`, {size}", _request_ms(address, path, room.act), "ms", peer)
            if hours == 72:
                yield Row("The page's server, idle", _idle_ms_per_s(), "ms/s", ("uvicorn", idle_ms))
                for browsers in (1, BROWSERS):
                    yield Row(
                        f"The page's server, browsers open: {browsers}",
                        _browsing_ms_per_s(address, room, browsers),
                        "ms/s",
                    )
