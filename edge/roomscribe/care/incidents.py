"""The life of an incident: open, raised again, acknowledged, closed."""

from __future__ import annotations

import math
import uuid
from collections.abc import Callable

from roomscribe.care.memory import CareState, Case, Waiting
from roomscribe.events import Alert, Incident, Spot

REPEAT_S = 30.0  # until acknowledged
REMIND_S = 300.0  # from an acknowledgement, if nobody has got the person up
_CRAWLED_M = 0.6  # a stored place is rewritten once it is this far out


class Incidents:
    """Those that are not closed. A command for any other, or one given twice, does nothing."""

    def __init__(self, say: Callable[[str], str]) -> None:
        self._say = say
        self.restore(CareState())

    def restore(self, state: CareState) -> None:
        """Nobody knows how long the unit was off, so whatever is unacknowledged is due at once."""
        self._cases = {case.incident.incident: case for case in state.cases}
        self.opened = state.opened
        self._due_s = {
            key: 0.0 if case.incident.status == "open" else REMIND_S for key, case in self._cases.items()
        }

    @property
    def cases(self) -> tuple[Case, ...]:
        return tuple(self._cases.values())

    @property
    def current(self) -> tuple[Incident, ...]:
        return tuple(case.incident for case in self._cases.values())

    def __contains__(self, key: str | None) -> bool:
        return key in self._cases

    def open(self, down: Waiting, person: int, at_s: float, recording: str | None) -> Alert:
        """A replay's ids follow from the recording, so that it gives the same events every time."""
        name = f"{recording} {self.opened} {at_s:.3f}"
        incident = Incident(
            incident=str(uuid.uuid5(uuid.NAMESPACE_URL, name) if recording else uuid.uuid4()),
            kind=down.kind,
            status="open",
            at_s=round(at_s, 3),
            sentence=self._say("hidden" if down.hidden else down.kind),
            person=person,
            recording=recording,
        )
        return self._add(Case(incident=incident, place=down.place))

    def follow(self, key: str, place: Spot) -> None:
        """Notes where they are down now."""
        case = self._cases[key]
        if not case.place or math.dist(case.place, place) > _CRAWLED_M:
            self._cases[key] = Case(incident=case.incident, place=rounded(place))

    def test(self, at_s: float) -> list[Alert]:
        """There is one test at a time: asking again raises it again."""
        if running := [incident for incident in self.current if incident.test]:
            return self.raise_again(running[0].incident)
        incident = Incident(
            incident=str(uuid.uuid4()),
            kind="fall",
            status="open",
            at_s=round(at_s, 3),
            sentence=self._say("test"),
            person=0,
            test=True,
        )
        return [self._add(Case(incident=incident))]

    def pass_time(self, elapsed_s: float) -> list[Alert]:
        self._due_s = {key: due_s - max(elapsed_s, 0) for key, due_s in self._due_s.items()}
        due = [key for key, due_s in self._due_s.items() if due_s <= 0]
        return [alert for key in due for alert in self.raise_again(key)]

    def raise_again(self, key: str) -> list[Alert]:
        """It is open again, even if it was acknowledged."""
        self._due_s[key] = REPEAT_S
        incident = self._change(key, status="open", repeat=self._cases[key].incident.repeat + 1)
        return [Alert(**dict(incident))]

    def acknowledge(self, key: str) -> list[Alert]:
        """A test has then proved the chain, and is closed as well."""
        if key not in self or self._cases[key].incident.status != "open":
            return []
        self._due_s[key] = REMIND_S
        incident = self._change(key, status="acknowledged")
        alerts = [self._news(incident, "acknowledged")]
        return alerts + self.close(key, by_staff=True) if incident.test else alerts

    def close(self, key: str, by_staff: bool) -> list[Alert]:
        if key not in self:
            return []
        incident = self._change(key, status="closed")
        del self._cases[key], self._due_s[key]
        return [self._news(incident, "closed_by_staff" if by_staff else "closed_up")]

    def _add(self, case: Case) -> Alert:
        self.opened += 1
        self._cases[case.incident.incident] = case
        self._due_s[case.incident.incident] = REPEAT_S
        return Alert(**dict(case.incident))

    def _change(self, key: str, **changes: object) -> Incident:
        incident = self._cases[key].incident.model_copy(update=changes)
        self._cases[key] = Case(incident=incident, place=self._cases[key].place)
        return incident

    def _news(self, incident: Incident, wording: str) -> Alert:
        sentence = self._say("test" if incident.test else wording)
        return Alert.model_validate(dict(incident, sentence=sentence))


def rounded(place: Spot) -> Spot:
    return round(place[0], 1), round(place[1], 1)
