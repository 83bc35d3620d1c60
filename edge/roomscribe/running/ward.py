"""The watch over one room: looks when privacy allows it, keeps the incidents' timers, and obeys staff."""

from __future__ import annotations

import time

from roomscribe.events import Alert, Description
from roomscribe.messages import commands
from roomscribe.messages.inbox import Inbox, Refused
from roomscribe.privacy.mode import Privacy
from roomscribe.running.keeper import Keeper
from roomscribe.running.lookout import Lookout

TICK_S = 1.0


class Ward:
    def __init__(self, lookout: Lookout, privacy: Privacy, inbox: Inbox, keeper: Keeper) -> None:
        self.mode = privacy.mode  # the one that is in force
        self._lookout, self._privacy, self._inbox, self._keeper = lookout, privacy, inbox, keeper
        self._ticked_s = time.monotonic()
        self._news: list[Description | Alert] = []
        self._apply_privacy()

    def step(self) -> list[Description | Alert]:
        """Waits briefly for frames. Returns what has happened."""
        self._inbox.serve(self.obey)
        self._apply_privacy()
        self._news += self._keeper.step()
        if not self._news:  # which must not wait for a frame
            self._news += self._lookout.step()
        if (elapsed_s := time.monotonic() - self._ticked_s) >= TICK_S:
            self._ticked_s += elapsed_s
            self._news += self._lookout.tell(lambda pipeline: pipeline.pass_time(elapsed_s))
        news, self._news = self._news, []
        return news

    def obey(self, command: commands.Command) -> None:
        """Raises Refused. When it returns, a camera that had to stop has stopped, and privacy is stored."""
        match command:
            case commands.Acknowledge(incident=key):
                self._expect(key)
                self._news += self._lookout.tell(lambda pipeline: pipeline.acknowledge(key))
            case commands.Close(incident=key):
                self._expect(key)
                self._news += self._lookout.tell(lambda pipeline: pipeline.close(key))
            case commands.RaiseTestAlert():
                self._news += self._lookout.tell(lambda pipeline: pipeline.test_alert())
            case commands.SetPrivacy(on=on, minutes=minutes):
                if minutes and self._privacy.is_on_for_good:
                    raise Refused("privacy mode is on, and the end of a pause must not switch it off")
                self._privacy.switch(on, minutes and 60 * minutes)
            case commands.GiveConsent(by=by):
                self._privacy.give_consent(by)
            case commands.WithdrawConsent():
                self._privacy.withdraw_consent()
            case commands.CheckForModel():
                self._keeper.check_now()
        self._apply_privacy()
        self._privacy.wait_for_disk()

    def _expect(self, key: str) -> None:
        if all(case.incident.incident != key for case in self._lookout.care_state.cases):
            raise Refused("no such incident is open; it may have been closed already")

    def _apply_privacy(self) -> None:
        self.mode = self._privacy.mode
        if self.mode.reason:
            self._news += self._lookout.look_away()
        else:
            self._lookout.look_again()
