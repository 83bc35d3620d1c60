"""Judges a unit by what a ward can know of it: its topics and its outbox gauge.

It imports nothing of the product and opens no file of it. A run is one process of the daemon. Each replays
the same day under a name of its own, so an event's `recording` tells which run made it.
"""

import bisect
import json
import math
import re
import uuid
from collections import Counter, defaultdict
from dataclasses import dataclass

from tests.mosquitto import until

WAVE_EVERY_S = 6  # in the day's recording
TOPICS = {"roomscribe.description": "descriptions", "roomscribe.alert": "alerts"}


@dataclass
class Darkness:
    """The unit cannot or may not see: from a run on, and between two places in the list of messages."""

    why: str
    run: int
    start: int
    end: float = math.inf


class Observer:
    def __init__(self, subscriber):
        self.checked = Counter()
        self.state, self.availability, self.results = {}, None, {}
        self.events = {}  # by id, oldest first
        self.on_message = lambda topic, body: None  # in the subscriber's thread
        self._messages = []  # (topic, body)
        self._starts = []  # by run: its place in the messages
        self._audited = 0
        self._stored = {}  # the gauge at its highest in each run, and the place from which those are due
        self._first_ids = {}  # by what an event says
        self._waves, self._repeats = defaultdict(set), defaultdict(set)  # by run; by incident
        self._interrupted = set()  # runs that looked away, and so missed waves
        self._raised, self._released = {}, {}  # by incident: in which run; from which place
        self._listed = set()  # (run, incident)
        self._darkness, self._has_state = [], False
        self._client = subscriber.client
        self._client.on_message = lambda _client, _data, message: self._hear(message)

    def _hear(self, message):
        topic, text = message.topic.rpartition("/")[2], message.payload.decode()
        body = json.loads(text) if text.startswith("{") else text
        self._messages.append((topic, body))
        if topic == "state":
            self.state = body
        elif topic == "availability":
            self.availability = body
        elif topic == "result":
            self.results[body["id"]] = body
        elif topic == "echo":
            self.results[body] = True
        elif topic in TOPICS.values():
            self.events.setdefault(body["id"], body)
        self.on_message(topic, body)

    def send(self, topic, payload):
        self._client.publish(topic, payload, qos=1)

    def catch_up(self):
        """Returns when we have all that the broker had taken before."""
        self.send("echo", word := uuid.uuid4().hex)
        until(lambda: word in self.results)

    def heard(self, topic):
        return [body for name, body in self._messages[self._starts[-1] :] if name == topic]

    @property
    def run(self):
        return len(self._starts) - 1

    def begin_run(self):
        self._starts.append(len(self._messages))
        self.state = {}

    def note_gauge(self, kind, count, cut_off):
        """Unless the unit is `cut_off` from its broker, some of these may have come a moment ago."""
        key = self.run, TOPICS[kind]
        reading = count, len(self._messages) if cut_off else self._starts[-1]
        self._stored[key, cut_off] = max(self._stored.get((key, cut_off), reading), reading)

    def note_interruption(self):
        self._interrupted.add(self.run)

    def note_closing(self, incident):
        """Before staff close it."""
        self._released.setdefault(incident, len(self._messages))

    def excuse_repeats(self):
        """After damage that was reported: a repeat that it took would be missed only at the next one."""
        for each in self.state["incidents"]:
            self._repeats[each["incident"]].update(range(each["repeat"] + 1))

    def begin_darkness(self, why, from_next_run=False):
        self._darkness.append(Darkness(why, self.run + from_next_run, len(self._messages)))

    def end_darkness(self):
        for darkness in self._darkness:
            darkness.end = min(darkness.end, len(self._messages))

    def audit(self):
        """Due when the gauge has been at 0, and we have caught up. Returns the losses; raises the rest."""
        new = list(enumerate(self._messages[self._audited :], self._audited))
        self._audited += len(new)
        for place, (topic, body) in new:
            if topic in TOPICS.values():
                self._check_event(place, body)
        losses = [*self._short_counts(), *self._gaps()]
        for place, (topic, body) in new:
            if topic == "state":
                self._check_calm(place, body)
                losses += self._forgotten(place, body)
            elif topic == "availability":
                assert self._has_state or body != "online", "`online` vouches for an earlier run's state"
                self._has_state = body == "online"
        return losses

    def _run_at(self, place):
        return bisect.bisect_right(self._starts, place) - 1

    def _check_event(self, place, event):
        first, data = self.events[event["id"]], event["data"]
        assert first | {"late": None} == event | {"late": None}, f"an event has changed: {first}, {event}"
        self.checked["events heard" if first is event else "redeliveries, each the same as the first"] += 1
        incident = data.get("incident")
        said = json.dumps([data, incident and event["time"]], sort_keys=True)
        assert self._first_ids.setdefault(said, event["id"]) == event["id"], f"a new id for {event}"
        if not incident:
            self._waves[_maker(event)].add(int(data["start_s"] // WAVE_EVERY_S))
        elif data["status"] == "closed":
            assert incident in self._released, f"closed, though nobody got up: {event}"
        elif incident not in self._released:
            self._raised.setdefault(incident, _maker(event) if data["recording"] else self._run_at(place))
            self._repeats[incident].add(data["repeat"])

    def _short_counts(self):
        """All that the gauge counted in a run must be sent in that run or a later one."""
        stored, self._stored = self._stored, {}
        for ((run, topic), cut_off), (count, place) in stored.items():
            events = [body for name, body in self._messages[place:] if name == topic]
            came = {each["id"] for each in events if topic == "alerts" or _maker(each) <= run}
            self.checked["events that the gauge counted while the unit was cut off"] += count * cut_off
            if len(came) < count:
                yield f"run {run} had stored {count} {topic}, and {len(came)} came"

    def _gaps(self):
        """A kill may take the events that were not stored yet, but those are the last of their run."""
        for run in [run for run in self._waves if run < self.run]:
            waves = self._waves.pop(run)
            if run not in self._interrupted:
                self._interrupted.add(run)
                self.checked["runs searched for a missing action"] += 1
                if missing := set(range(max(waves))) - waves:
                    yield f"run {run} told of wave {max(waves)}, but not of {sorted(missing)}"
        for incident, repeats in self._repeats.items():
            if missing := set(range(max(repeats))) - repeats:
                repeats |= missing
                yield f"the repeats {sorted(missing)} of incident {incident} never came"

    def _check_calm(self, place, state):
        self._has_state = True
        self.checked["states heard"] += 1
        for darkness in self._darkness:
            if self._run_at(place) >= darkness.run and darkness.start <= place < darkness.end:
                self.checked["states while the unit could not see"] += 1
                assert state["room"] not in ("watching", "empty"), f"calm, though {darkness.why}: {state}"

    def _forgotten(self, place, state):
        run, listed = self._run_at(place), {each["incident"] for each in state["incidents"]}
        self._listed |= {(run, incident) for incident in listed}
        for incident, raised in list(self._raised.items()):
            if place < self._released.get(incident, math.inf) and (
                raised < run or (run, incident) in self._listed
            ):
                self.checked["states that had to list an incident"] += 1
                if incident not in listed:
                    self._released[incident] = place
                    yield f"run {run} has forgotten incident {incident}"


def _maker(event):
    return int(re.search(r"(\d+)\.npz$", event["data"]["recording"])[1])
