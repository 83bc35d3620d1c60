"""A stand-in for the daemon: a real board on a clock that the test moves."""

from dataclasses import replace
from datetime import datetime

import numpy as np
import trustme

from roomscribe.care.diary import Diary
from roomscribe.events import Description, Event, RoomState
from roomscribe.messages.state import SeenPerson, UnitState
from roomscribe.web.board import Board, Health, today

HEALTHY = Health("kinect", True, "30 frames a second", True, "", True, "", {}, 0, 900)

# Facing +z, in the order of JOINTS.
STANDING = np.array([
    [0, 1.62, 0], [0, 1.42, 0],
    [0.19, 1.38, 0], [0.24, 1.10, -0.02], [0.26, 0.86, 0.06],
    [-0.19, 1.38, 0], [-0.24, 1.10, -0.02], [-0.26, 0.86, 0.06],
    [0.1, 0.88, 0], [0.11, 0.45, 0.02], [0.12, 0, 0],
    [-0.1, 0.88, 0], [-0.11, 0.45, 0.02], [-0.12, 0, 0],
], np.float32)  # fmt: skip
LYING = np.column_stack([STANDING[:, 0], STANDING[:, 2] + 0.02, 0.88 - STANDING[:, 1]])


class Unit:
    def __init__(self, name="room-12", model="starter-1", **kind):
        self.steady_s = 1000.0
        self.wall_s = datetime(2027, 3, 10, 14, 30).timestamp()
        self.diary = Diary([], self.steady_s, self.wall_s)
        self.board = Board(
            name, model, **kind, steady_clock=lambda: self.steady_s, wall_clock=lambda: self.wall_s
        )

    def wait(self, seconds):
        self.steady_s += seconds
        self.wall_s += seconds
        self.diary.pass_time(self.steady_s, RoomState(room="empty"))
        self.board.review(self.diary.totals(*today(self.wall_s)), ())

    def describe(self, sentence="a person walks", motion="walk", ago_s=0, duration_s=3, **fields):
        fields = {"confidence": 0.93, "start_s": 10, "end_s": 10 + duration_s, "model": "starter-1"} | fields
        action = Description(sentence=sentence, motion=motion, **fields)
        self.board.add(
            Event.stamp(action, self.board.unit, datetime.fromtimestamp(self.wall_s - ago_s)), ago_s
        )
        self.diary.add(action)
        self.wait(0)

    def see(self, room="watching", people=(("standing", None, STANDING),), plan=None, state=(), **health):
        """`people` holds each one's posture, activity and pose; `state` has further fields of the room's."""
        people = dict(enumerate(people if room == "watching" else (), 1))
        states = [
            SeenPerson(person=n, posture=posture, activity=doing, since=self.board.now())
            for n, (posture, doing, _) in people.items()
        ]
        figures = {n: pose for n, (_, _, pose) in people.items()}
        self.board.show(
            UnitState(room=room, people=states, since=self.board.now(), model="", version="", **dict(state)),
            figures,
            replace(HEALTHY, **health),
            plan,
        )


def certify(folder):
    """A private CA, and the files of a certificate that it gave to 127.0.0.1."""
    authority = trustme.CA()
    issued = authority.issue_cert("127.0.0.1")
    certificate, key = folder / "page.crt", folder / "page.key"
    issued.cert_chain_pems[0].write_to_path(certificate)
    issued.private_key_pem.write_to_path(key)
    return authority, certificate, key
