"""The running unit: the frame loop, and the parts that it hands its results to without waiting for them."""

from __future__ import annotations

import contextlib
import signal
from typing import Any

from roomscribe.bundle import Bundle
from roomscribe.care.wording import Wording
from roomscribe.config import Settings, read_secret
from roomscribe.delivery.connection import Login
from roomscribe.delivery.home_assistant import HomeAssistant
from roomscribe.delivery.outbox import Outbox
from roomscribe.delivery.publisher import Publisher
from roomscribe.events import Alert, Description
from roomscribe.messages.inbox import Inbox
from roomscribe.privacy.mode import Privacy
from roomscribe.running.journal import Journal
from roomscribe.running.keeper import Keeper
from roomscribe.running.lookout import Lookout, View
from roomscribe.running.reporter import Reporter
from roomscribe.running.ward import Ward
from roomscribe.sources.opening import Source
from roomscribe.storage.store import Store
from roomscribe.system.notify import Notifier
from roomscribe.web.board import Board
from roomscribe.web.server import WebServer


class Daemon:
    """Takes its port and its state folder when it is made, or raises InputError. Use it as a context."""

    def __init__(self, settings: Settings, bundle: Bundle, source: Source) -> None:
        self._stopping = False
        self._systemd = Notifier()
        self._lookout = lookout = Lookout(
            bundle, source, settings.speed, settings.providers, settings.language
        )
        board = Board(
            settings.unit,
            bundle.name,
            source.simulated,
            replay=source.recording is not None,
            language=settings.language,
            speed=settings.speed,
        )
        wording, inbox = Wording.of(bundle, settings.language), Inbox()
        login, http = Login(settings.broker), settings.http
        password = read_secret(http.password_file)

        def switched(model: str, its_wording: Wording) -> None:
            board.model, self._journal.wording = model, its_wording

        with contextlib.ExitStack() as parts:
            folder = settings.state_folder
            outbox = Outbox(Store(folder, settings.unit, settings.outbox.max_events, settings.history.keep_s))
            self._journal = journal = Journal(settings, outbox, board, wording)
            lookout.restore(journal.care_state)
            parts.enter_context(outbox)
            privacy = parts.enter_context(Privacy(folder, settings.unit, needs_consent=bool(source.camera)))
            web = WebServer(
                board, *http.listen, password, http.certificate_file, http.key_file, http.allowed_hosts, inbox
            )
            assistant = HomeAssistant(settings.unit, folder, settings.broker.home_assistant)
            publisher = Publisher(login, settings.unit, outbox, inbox, assistant)
            keeper = parts.enter_context(Keeper(settings, lookout, bundle.name, switched))
            self._ward = Ward(lookout, privacy, inbox, keeper)
            self._reporter = Reporter(source, lookout, privacy, journal, outbox, board, publisher, keeper)
            self._report([])  # so that neither the page nor the broker ever meets a unit without a state
            self.url = parts.enter_context(web).url
            parts.enter_context(publisher)
            self._parts = parts.pop_all()

    def __enter__(self) -> Daemon:
        return self

    def __exit__(self, *error: Any) -> None:
        self._parts.__exit__(*error)  # a crash counts against a model on probation

    def run(self) -> None:
        """Until `stop`. The action that is under way then is closed and reported."""
        while not self._stopping:
            view = self._report(self._ward.step())
            self._systemd.progress(view.fault, self._reporter.publisher.fault)
        self._systemd.stopping()
        self._report(self._lookout.end("the unit was stopped", goes_on=True), last=True)

    def stop(self) -> None:
        """Safe in any thread, and in a signal handler."""
        self._stopping = True

    def stop_on_signals(self) -> None:
        """From now on SIGTERM and Ctrl-C call `stop`; a second one cannot cut the last writes short."""
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: self.stop())

    def _report(self, news: list[Description | Alert], last: bool = False) -> View:
        view = self._lookout.view()
        self._journal.write(news, view.room, self._lookout.care_state, flush=last)
        self._reporter.report(view, self._ward.mode)
        return view
