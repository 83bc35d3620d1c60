"""Everyone in the room: who is down, which incident is whose, and what may go into the record."""

from __future__ import annotations

import math
from collections.abc import Iterable

from roomscribe.care.incidents import Incidents, rounded
from roomscribe.care.memory import CareState, Waiting
from roomscribe.care.sightings import Level, Sighting
from roomscribe.care.vigil import SURE_S, Spell, Vigil
from roomscribe.care.wording import Wording
from roomscribe.events import FALL, Alert, Description, Kind, Spot

NEAR_M = 1.5  # someone who is down this close to where a person was lost is that person
SAME_BODY_M = 0.6  # two tracks this close together on the floor are pieces of one body
NEW_S = 1.0  # a track that is down this soon began there, and did not walk in

News = list[Description | Alert]


class Watch:
    """A spell on the floor outlives its track. Only a track that takes it over can end it."""

    def __init__(self, wording: Wording, model: str) -> None:
        self.incidents = Incidents(lambda key: self._wording.say(key))
        self.recording: str | None = None
        self._wording, self._model = wording, model
        self.restore(CareState())

    def adopt(self, successor: Watch) -> None:
        """Speaks as another model's watch does from now on."""
        self._wording, self._model = successor._wording, successor._model

    def restore(self, state: CareState) -> None:
        """Forgets everything else."""
        self.incidents.restore(state)
        self._vigils: dict[int, Vigil] = {}
        self._lost = [Vigil(0, Spell(c.place, incident=c.incident.incident)) for c in state.cases if c.place]
        self._lost += [Vigil(0, Spell.resumed(down)) for down in state.waiting]
        self._withheld: list[Description] = []  # until it is known whether they tell of a fall
        self._ended: dict[int, Spell] = {}  # each person's last fall or incident
        self._now_s = 0.0

    def waiting(self, blind: bool) -> tuple[Waiting, ...]:
        """Whom a restart is to alert. While they are in view, a moment on the floor is not worth a write."""
        return tuple(
            spell.stored
            for vigil in self._everyone
            if (spell := vigil.spell) and spell.stored and not spell.incident
            if (_outlives_track(vigil) if blind else spell.firm)
        )

    @property
    def missing(self) -> list[Spot]:
        """Where people were down who have no track now."""
        return [vigil.spell.place for vigil in self._lost if vigil.spell]

    @property
    def is_busy(self) -> bool:
        """Whether the next look may bring news."""
        return bool(self._withheld) or any(vigil.spell for vigil in self._everyone)

    def restart(self, recording: str | None) -> None:
        """Track numbers start again. Spells go on without their tracks."""
        self._lost = [Vigil(0, v.spell) for v in self._everyone if _outlives_track(v)]
        self._vigils, self._withheld, self._ended, self.recording = {}, [], {}, recording

    def look(self, now_s: float, sightings: Iterable[Sighting]) -> News:
        """People without a sighting are as they last were."""
        self._now_s = now_s
        news = [item for seen in sightings for item in self._see(seen)]
        for vigil in self._everyone:
            vigil.pass_time(now_s)
        return [*news, *self._due()]

    def wait(self, elapsed_s: float) -> list[Alert]:
        """Time in which a live camera gives no frames."""
        for vigil in self._everyone:
            vigil.wait(elapsed_s)
        return self._due()

    def lose(self, person: int) -> News:
        """This track has ended. Unless they were last seen up, their spell goes on without it."""
        news: News = []
        vigil = self._vigils.pop(person, None)
        if vigil and (spell := vigil.spell):
            if _outlives_track(vigil):
                self._lost.append(vigil)
            else:
                news = self._end(vigil, spell)
        self._ended.pop(person, None)
        return news

    def finish(self) -> News:
        """A recording has ended. Nobody knows what came next, so a fall too recent to alert is described."""
        news: News = [*self._due()]
        for vigil in self._everyone:
            if (spell := vigil.spell) and not spell.incident:
                vigil.spell = None
                news += self._end(vigil, spell, got_up=vigil.is_rising)
        return news + self._release()

    def screen(self, descriptions: list[Description]) -> News:
        """Those that may go into the record now. The motion models know no fall, and call it lying down."""
        self._withheld += descriptions
        return self._release()

    def is_down(self, person: int) -> bool:
        vigil = self._vigils.get(person)
        return bool(vigil and vigil.spell and not vigil.is_rising)

    @property
    def _everyone(self) -> list[Vigil]:
        return [*self._vigils.values(), *self._lost]

    def _see(self, seen: Sighting) -> News:
        if seen.person in self._vigils and self._vigils[seen.person].is_displaced_by(seen):
            self._lost.append(self._vigils.pop(seen.person))
        vigil = self._vigils.get(seen.person) or self._vigils.setdefault(seen.person, Vigil(seen.person))
        may_be_down = not vigil.spell and seen.level in (Level.DOWN, Level.LOW, Level.FLAT)
        lost = self._lost_near(seen.place) if may_be_down else None
        if lost and (vigil.age_s < NEW_S or (lost.person == seen.person and seen.level is Level.DOWN)):
            vigil.spell = lost.spell
            self._lost.remove(lost)
        key = vigil.spell.incident if vigil.spell else None
        ended = vigil.see(self._now_s, seen, dismissed=key is not None and key not in self.incidents)
        if key and key in self.incidents and vigil.spell:
            self.incidents.follow(key, vigil.spell.place)
        return self._end(vigil, ended) if ended else []

    def _lost_near(self, place: Spot, alerted: bool = False) -> Vigil | None:
        away = {
            vigil: math.dist(vigil.spell.place, place)
            for vigil in self._lost
            if vigil.spell and (vigil.spell.incident or not alerted)
        }
        return min((vigil for vigil in away if away[vigil] < NEAR_M), key=away.__getitem__, default=None)

    def _due(self) -> list[Alert]:
        self._lost = [
            vigil
            for vigil in self._lost
            if vigil.spell and (not vigil.spell.incident or vigil.spell.incident in self.incidents)
        ]
        for vigil in self._everyone:
            if (spell := vigil.spell) and not spell.incident and spell.down_s > SURE_S:
                spell.stored = _as_stored(spell)
        due = [vigil for vigil in self._everyone if vigil.is_due()]
        return [alert for vigil in due for alert in self._raise(vigil)]

    def _raise(self, vigil: Vigil) -> list[Alert]:
        spell = vigil.spell
        assert spell
        lost = self._lost_near(spell.place, alerted=True)
        if lost and lost.spell and lost.spell.incident:
            # The same person, for all we know. But it may be a new fall, so staff hear of it again.
            spell.incident = lost.spell.incident
            self._lost.remove(lost)
            return self.incidents.raise_again(spell.incident)
        # Whoever gets down beside someone who needs help is giving it, unless they fell too.
        beside_m = SAME_BODY_M if spell.fell else NEAR_M
        if any(
            other.spell.incident in self.incidents and math.dist(other.spell.place, spell.place) < beside_m
            for other in self._vigils.values()
            if other.spell
        ):
            return []
        down = _as_stored(spell).model_copy(update={"place": rounded(spell.place)})
        alert = self.incidents.open(down, max(vigil.person, 1), self._now_s, self.recording)
        spell.incident = alert.incident
        return [alert]

    def _end(self, vigil: Vigil, spell: Spell, got_up: bool = True) -> News:
        news: News = []
        if spell.incident:
            news += self.incidents.close(spell.incident, by_staff=False)
        elif spell.eventful:
            news.append(self._fall(vigil.person, spell, got_up))
        if spell.eventful:
            self._ended[vigil.person] = spell
        return news + self._release()

    def _fall(self, person: int, spell: Spell, got_up: bool) -> Description:
        """Where a recording ends on the floor, a descent in two stages may have been a brisk lie-down."""
        fell = got_up or spell.sheer
        return Description(
            sentence=self._wording.say("fell_and_got_up" if got_up else "fall" if fell else "on_floor"),
            person=person,
            motion=FALL if fell else None,
            confidence=1.0,  # a rule, which has no probability
            start_s=round(spell.began_s, 3),
            end_s=round(self._now_s, 3),
            recording=self.recording,
            model=self._model,
        )

    def _release(self) -> News:
        news: News = []
        withheld, self._withheld = self._withheld, []
        for said in withheld:
            spells = [v.spell for v in self._everyone if v.person == said.person and v.spell]
            spells += [self._ended[said.person]] if said.person in self._ended else []
            covering = [spell for spell in spells if spell.covers(said)]
            if not any(spell.eventful for spell in covering):
                waits = covering or any(earlier.person == said.person for earlier in self._withheld)
                (self._withheld if waits else news).append(said)
        return news


def _outlives_track(vigil: Vigil) -> bool:
    spell = vigil.spell
    return bool(
        spell and (spell.incident or (not vigil.is_rising and (spell.firm or vigil.level is Level.DOWN)))
    )


def _as_stored(spell: Spell) -> Waiting:
    """Its place is the first, so that a restless person does not wear out the flash."""
    kind: Kind = "fall" if spell.fell else "on_floor"
    return Waiting(
        kind=kind, hidden=spell.hidden, place=spell.stored.place if spell.stored else rounded(spell.place)
    )
