"""One unit with its broker and its observer, and the steps that the stories of faults are made of."""

import contextlib
import http.client
import json
import random
import re
import threading
import time
import uuid
from collections import defaultdict

import numpy as np

from roomscribe.frames import JOINTS
from tests.appliance import COMMAND, fall
from tests.faults.observer import TOPICS, WAVE_EVERY_S, Observer
from tests.mosquitto import Mosquitto, until
from tests.puppet import FPS, story

SPEED = 36  # six waves a second
DAY_S = 7200
FRESH_S = 40  # a run that is older gets no new story, so that its day cannot end in one
# Two messages on their way at most, so that a kill can come in the middle of a short backlog.
ADMITS = ("allow_anonymous true", "max_inflight_messages 2")


class Rig:
    """Between two stories the unit is online and watching, and all that it had stored has come."""

    def __init__(self, machine, seed, patient=False):
        """A `patient` rig also sits out the timeouts of half a minute."""
        self.machine, self.patient, self.random = machine, patient, random.Random(seed)
        self.folder = folder = machine.folder
        self.story, self.kills = "start", 0
        self.waits = defaultdict(list)  # seconds, by story and what was expected
        self.process, self.output, self.start_s = None, [], 0.0
        self.broker_listens = self.broker_admits = True
        self._is_cut_off = False  # for so long that the gauge shows the last acknowledgement
        self.broker = Mosquitto(folder / "mosquitto").start(*ADMITS)
        self.observer = Observer(self.broker.subscribe())
        wave, _ = story(("still", 1), ("wave", 2.5), ("still", WAVE_EVERY_S - 3.5))
        _save(folder / "day.npz", np.tile(wave.positions, (DAY_S // WAVE_EVERY_S, 1, 1)))
        _save(folder / "night.npz", fall(60, end_s=20).positions)

    def close(self):
        if self.process:
            self._reap()
        self.broker.close()
        self.machine.close()

    def expect(self, what, condition):
        """Waits for it. The wait is reported, but judged only against the minute that `until` allows."""

        def holds():
            assert not self.process or self.process.poll() is None, "the daemon has ended"
            return condition()

        began_s = time.monotonic()
        try:
            value = until(holds)
        except AssertionError as error:
            raise AssertionError(f"expected: {what}; but: {error}") from None
        self.waits[self.story, what].append(time.monotonic() - began_s)
        return value

    @contextlib.contextmanager
    def telling(self, story):
        self.story = story
        try:
            yield
        except Exception as error:
            told = f"run {self.observer.run}, last state: {self.observer.state}\n{''.join(self.output[-40:])}"
            raise AssertionError(f"{story}: {error}\n{told}") from error

    # The daemon

    def arguments(self, command="run"):
        flags = ["--unit", "room-12", "--state-dir", self.machine.state_dir]
        outward = ["--broker", self.broker.url, "--http", "127.0.0.1:0"] * (command == "run")
        return [*COMMAND, *command.split(), *flags, *outward]

    def launch(self, source="day", environment=None):
        """`day`, `night` (a fall) or `kinect`. It does not wait."""
        self.observer.begin_run()
        self.source, self._launched_s, self.output = source, time.monotonic(), []
        if source != "kinect":
            source = self.folder / f"{source}-{self.observer.run}.npz"
            source.symlink_to(f"{self.source}.npz")
        command = [*self.arguments(), "--source", source, "--speed", SPEED]
        self.process = self.machine.launch(command, environment or {})
        self.machine.runs(self.process.pid)
        self._reader = threading.Thread(target=self.output.extend, args=(self.process.stdout,), daemon=True)
        self._reader.start()

    def start(self, source="day", environment=None):
        if self.process:
            self.kill()
        self.launch(source, environment)
        self.port = int(self.expect("it starts", lambda: self.said(r"status page: \S+:(\d+)/"))[1])
        self.start_s = time.monotonic() - self._launched_s

    def said(self, pattern):
        return re.search(pattern, "".join(self.output))

    def kill(self):
        self._reap()
        self.kills += 1
        assert not self.said("Traceback"), "it has logged a traceback"
        if self.broker_listens:
            self.expect_offline()

    def _reap(self):
        self.process.kill()
        self.process.wait()
        self._reader.join()
        self.process.stdout.close()
        self.process = None
        self.machine.runs(None)

    def kill_on(self, condition, cause=lambda: None):
        """At the very message for which `condition(topic, body)` holds."""
        process = self.process
        self.observer.on_message = lambda topic, body: condition(topic, body) and process.kill()
        cause()
        assert process.wait(60) == -9, "the daemon has ended by itself"
        self.observer.on_message = lambda topic, body: None
        self.kill()

    def expect_offline(self):
        def is_offline():
            self.observer.catch_up()
            return self.observer.availability != "online"

        self.expect("a dead unit is offline", is_offline)
        self.observer.catch_up()

    # HTTP

    def request(self, path, body=None):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as link:
            link.request("POST" if body else "GET", path, body, {"content-type": "application/json"})
            return link.getresponse().read().decode()

    @property
    def health(self):
        return json.loads(self.request("/healthz"))

    def fails(self, part):
        """Whether the loop is alive, and says so of this part."""
        return self.health.get(part) is False

    def works(self, part):
        return self.health.get(part) is True

    @property
    def frames(self):
        return float(re.search(r"^roomscribe_frames_total (.*)", self.request("/metrics"), re.M)[1])

    def stored(self, *topics):
        """The outbox gauge. The observer holds the unit to every reading."""
        lines = re.findall(r'^roomscribe_outbox_events\{type="(.*)"\} (.*)', self.request("/metrics"), re.M)
        assert {kind for kind, _ in lines} == TOPICS.keys()
        for kind, count in lines:
            self.observer.note_gauge(kind, int(float(count)), self._is_cut_off)
        return sum(float(count) for kind, count in lines if not topics or TOPICS[kind] in topics)

    def press(self, command, **fields):
        """On the page."""
        result = json.loads(self.request("/api/command", self._command(command, fields)))
        assert result["ok"], result

    # MQTT

    def command(self, command, then_kill=False, **fields):
        key = uuid.uuid4().hex

        def send():
            self.observer.send("roomscribe/room-12/command", self._command(command, fields | {"id": key}))

        if then_kill:
            self.kill_on(lambda topic, body: topic == "result" and body["id"] == key, send)
        else:
            send()
        result = self.expect("a command is answered", lambda: self.observer.results.get(key))
        assert result["ok"], result

    def _command(self, command, fields):
        if command == "privacy":
            self.observer.note_interruption()
            self.observer.end_darkness()
        elif command == "close":
            self.observer.note_closing(fields["incident"])
        return json.dumps({"command": command, **fields})

    def stop_broker(self):
        self.broker.stop()
        self.broker_listens = self.broker_admits = False

    def start_broker(self, admits=True):
        """Even one that refuses the unit admits the observer."""
        if self.broker_listens:
            self.stop_broker()
        self.broker.start(*(ADMITS if admits else ["allow_anonymous false"]))
        self.broker_listens, self.broker_admits, self._is_cut_off = True, admits, False

    # What is expected time and again

    @property
    def incidents(self):
        return {each["incident"]: each for each in self.observer.state.get("incidents", ())}

    def alerted(self, status):
        """The incidents of which such an alert has come in this run."""
        alerts = (each["data"] for each in self.observer.heard("alerts"))
        return {alert["incident"] for alert in alerts if alert["status"] == status}

    def expect_room(self, *rooms):
        observer = self.observer
        self.expect(
            f"it is online and {' or '.join(rooms)}",
            lambda: observer.availability == "online" and observer.state.get("room") in rooms,
        )

    def expect_backlog(self, more=3):
        before = self.stored("descriptions")
        self.expect("events go on being stored", lambda: self.stored("descriptions") >= before + more)
        self._is_cut_off = not self.broker_admits
        self.stored()

    def expect_events(self):
        before = len(self.observer.events)
        self.expect("events go on coming", lambda: len(self.observer.events) >= before + 2)

    def expect_frames(self):
        before = self.frames
        self.expect("frames go on being read", lambda: self.frames >= before + FPS * WAVE_EVERY_S * 2)

    def losses(self):
        """Lets the unit deliver, and has the observer check all since the last call."""
        if not self.broker_admits:
            self.start_broker()
        if not self.process:
            self.start()
        self.expect_room("watching", "empty", "blind", "private")
        self.expect("the outbox drains", lambda: self.stored() == 0)
        self.observer.catch_up()
        return self.observer.audit()

    def settle(self):
        if self.process and (self.source != "day" or time.monotonic() - self._launched_s > FRESH_S):
            self.kill()
        losses = self.losses()
        assert not losses, "; ".join(losses)
        self.expect_room("watching")

    def open_incident(self):
        """That of a fall; one that is open already will do."""

        def falls():
            return {key for key, each in self.incidents.items() if not each["test"]}

        if not falls():
            self.start("night")
            self.expect("a fall is alerted", lambda: falls() & self.alerted("open"))
            self.settle()
        return min(falls())


def _save(path, positions):
    np.savez(path, time_s=np.arange(len(positions)) / FPS, joints=JOINTS, positions=positions)
