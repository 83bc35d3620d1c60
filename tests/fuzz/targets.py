"""Each parser of ours: sound files for it, and a reader that asserts that its result is sound."""

import json
import os
import socket
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from roomscribe.bundle import STARTER, Bundle
from roomscribe.care.wording import WORDS, Wording
from roomscribe.config import load_settings, read_secret
from roomscribe.errors import InputError
from roomscribe.fleet import view
from roomscribe.fleet.link import Message
from roomscribe.fleet.roster import Now, Roster
from roomscribe.fleet.watch import Ticker
from roomscribe.frames import Skeletons
from roomscribe.messages.inbox import MQTT, Inbox
from roomscribe.pipeline import Pipeline
from roomscribe.privacy.consent import ConsentFile
from roomscribe.privacy.mode import Privacy
from roomscribe.sources.kinect.calibration import read_calibration
from roomscribe.sources.kinect.rig import Rig
from roomscribe.sources.opening import read_captures
from roomscribe.sources.simulated import simulated_resident
from roomscribe.sources.skeleton_files import load_skeletons, save_skeletons
from roomscribe.sources.skipped import Skipped
from roomscribe.storage.store import Store
from roomscribe.tools.describe import describe, readable
from roomscribe.updates.slots import Slots
from roomscribe.web.board import Board
from roomscribe.web.server import WebServer
from roomscribe_export.datasets.corrections import add_events
from roomscribe_export.datasets.importers.convert import import_files
from roomscribe_export.datasets.importers.options import Options
from roomscribe_export.datasets.labels import add_labels, read_labels
from tests.datasets import formats
from tests.fleet.parts import state
from tests.fuzz import mutations
from tests.sources import cameras
from tests.sources.recordings import SPREADSHEETS, fidgeting

EXAMPLE = Path(__file__).parents[2] / "firmware_config" / "roomscribe.example.toml"
NOW = Now(1000.0, 1.8e9)
_WAYS = {
    ".json": mutations.json_text,
    ".npz": mutations.archive,
    ".bundle": mutations.archive,
    ".png": mutations.picture,
    ".jpg": mutations.picture,
    ".mkv": mutations.binary,
}


@dataclass(frozen=True)
class Target:
    read: Callable[[Path], None]  # a folder of the files
    files: dict[str, bytes]
    cost: int = 1  # it gets so many times fewer cases

    def spoilt(self, random):
        files = dict(self.files)
        for _ in range(random.choice([1, 1, 1, 2, 4])):
            name = random.choice(sorted(files))
            files[name] = _WAYS.get(Path(name).suffix, mutations.text)(files[name], random)
        return files


@cache
def _pipeline():
    return Pipeline(Bundle.read())


@cache
def _morning():
    blocks = simulated_resident(Bundle.read())
    return Skeletons.join([next(blocks) for _ in range(2)])[::2]


def _told(news):
    for item in news:
        assert item.sentence and readable(item).isprintable()
        assert all(np.isfinite(value) for value in item.model_dump().values() if isinstance(value, float))


def _sound(frames):
    assert frames.positions.shape == (len(frames), 14, 3) and not np.isinf(frames.positions).any()
    assert np.isfinite(frames.time_s).all() and (np.diff(frames.time_s) >= 0).all()


def skeletons(folder):
    for path in sorted(folder.iterdir()):
        for whole in (False, True):
            _told(describe(_pipeline(), str(path), whole))
        _sound(load_skeletons(path))


def images(folder):
    for capture in read_captures(next(folder.glob("*.mkv"), folder), Skipped()):
        assert np.isfinite(capture.time_s) and capture.depth_mm().ndim == 2
        for picture in filter(None, [capture.colour(), capture.infrared()]):
            assert picture.pixels.size and picture.depth_mm.size


def frame_folder(folder):
    images(folder)
    _told(describe(_pipeline(), str(folder)))


def calibration(folder):
    path = folder / "calibration.json"
    rig = Rig(read_calibration(path.read_bytes(), str(path), (320, 288), (1280, 720)))
    rig.feel(cameras.ACCELERATION)
    depth, infrared, _ = cameras.raw_frame(0.0)
    assert rig.capture(0.0, depth, infrared, lambda: np.zeros((720, 1280, 3), np.uint8)).colour()


def bundle(folder):
    with np.errstate(all="ignore"):  # absurd weights give absurd answers, which a unit's trial refuses
        pipeline = Pipeline(Bundle.read(folder / "a.bundle"))
        _told([*pipeline.feed(_morning()), *pipeline.finish(), pipeline.describe_whole(_morning()[:40])])


def wording(folder):
    words = Wording.of(Bundle("", {"wording/de.json": (folder / "de.json").read_bytes()}, str(folder)), "de")
    assert all(words.say(key, count=1).strip() for key in words.templates)


def settings(folder):
    loaded = load_settings(folder / "unit.toml")
    assert loaded.state_folder and loaded.broker.address.host and json.dumps(loaded.unit).isascii()
    assert "\n" not in read_secret(folder / "password")


def labels(folder):
    (folder / "a.npz").touch()
    rows = read_labels(folder)
    assert all(
        (row.motion or row.sentence) and np.isfinite([row.start_s or 0, row.end_s or 0]).all() for row in rows
    )
    add_labels(folder, rows[:1])
    assert read_labels(folder)[:-1] == rows


def corrections(folder):
    save_skeletons(folder / "a.npz", fidgeting())
    path = folder / "events.jsonl"
    os.chdir(folder)  # an event's recording is a path as it was given
    if add_events(path, folder / "set", "ann")[0]:
        assert all(row.motion and len(load_skeletons(row.recording)) for row in read_labels(folder / "set"))


def imported(folder):
    report = import_files([folder], folder / "set", Options())
    for recording in report.recordings:
        _sound(load_skeletons(recording))
    assert not report.rows_added or len(read_labels(folder / "set")) == report.rows_added
    if report.failures:
        raise InputError(report.failures[0])


def command(folder):
    inbox = Inbox()
    answers = [inbox.post(path.read_bytes(), MQTT) for path in sorted(folder.iterdir())]
    inbox.serve(lambda _: None)
    assert all(
        json.loads(answer.result(0).model_dump_json())["ok"] or answer.result().note for answer in answers
    )


class _ServedAtOnce(Inbox):
    def post(self, *letter, **options) -> Future:
        answer = super().post(*letter, **options)
        self.serve(lambda _: None)
        return answer


@cache
def _page_port():
    """A server of our own, which ends with this process."""
    threading.stack_size(1 << 20)
    server = WebServer(Board("room-12", "m-1"), "127.0.0.1", 0, "secret", inbox=_ServedAtOnce()).__enter__()
    return int(server.url.rpartition(":")[2].strip("/"))


def request(folder):
    """Any answer will do but a 500, and so will a closed connection. The sandbox watches the log."""
    for path in sorted(folder.iterdir()):
        with socket.create_connection(("127.0.0.1", _page_port())) as link, suppress(ConnectionError):
            link.sendall(path.read_bytes())
            link.shutdown(socket.SHUT_WR)  # or the server might wait for the rest
            status = link.recv(12)[9:]
            assert status != b"500"
            if status == b"400":
                raise InputError(f"{path}: status 400")


def fleet(folder):
    roster, messages = Roster(), {path.stem: path.read_bytes() for path in sorted(folder.iterdir())}
    for stored in (True, False):
        for name, payload in messages.items():
            roster.take(Message("room-12", name, payload, stored), NOW)
        assert all(
            line.isprintable()
            for line in [*view.lines(roster.units, NOW, False), *Ticker(roster).notices(NOW)]
        )
        assert all(json.loads(line) for line in view.lines(roster.units, NOW, True))


def watch(folder):
    for as_json in (False, True):
        with suppress(ValueError, OverflowError):  # `watch` says that it is not an event
            line = Ticker(Roster(), as_json).event(
                Message("a", "alerts", (folder / "a.json").read_bytes(), False)
            )
            assert line.isprintable()


def state_files(folder):
    mode = Privacy(folder, "room-12", needs_consent=False).mode
    stored = (folder / "privacy.json").read_bytes()
    assert mode.reason or b"null" not in stored or json.loads(stored)["on"] in (False, 0)  # off, or a pause
    assert np.isfinite([mode.since_s, mode.until_s or 0]).all()
    assert ConsentFile(folder, "room-12").read() is None  # it was given in another folder
    assert Slots(folder, STARTER).read().power_cuts < np.inf
    with closing(Store(folder, "room-12", 100)) as store:
        assert np.isfinite(store.clock().now_s())


def _written(write):
    """The files that `write(folder)` makes."""
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder))
        paths = filter(Path.is_file, Path(folder).rglob("*"))
        return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def _encoded(texts):
    return {
        name: (text if isinstance(text, str) else json.dumps(text)).encode() for name, text in texts.items()
    }


def _state_files():
    moment = {"boot": "b", "boot_s": 5.0, "wall_s": NOW.wall_s}
    model = {"digest": "0" * 64, "name": "m-1"}
    return {
        "privacy.json": {"format": 1, "on": True, "saved": moment, "for_s": 1.0, "left_s": None},
        "consent.json": {"format": 1, "by": "form 7", "time": "2027-01-02T08:15:04Z", "seal": "0"},
        "models/ledger.json": {
            "current": model,
            "power_cuts": 1,
            "rejected": [{"model": model, "reason": ""}],
        },
        "incidents.json": {"care": ["{}"]},
        "events.sqlite": "ruined, so that the spare incidents are read",
        "events.seq": "7\n",
    }


def _requests():
    head = "HTTP/1.1\r\nHost: localhost:8080\r\nAuthorization: Basic OnNlY3JldA==\r\nCookie: a=b\r\n"
    body = '{"command": "acknowledge", "incident": "i-1"}'
    post = "Origin: http://localhost:8080\r\nContent-Type: application/json\r\nTransfer-Encoding: chunked\r\n"
    return {
        "get": f"GET /static/page.css?a=1 {head}Accept-Encoding: gzip\r\n\r\n",
        "post": f"POST /api/command {head}{post}\r\n{len(body):x}\r\n{body}\r\n0\r\n\r\n",
    }


LABELS = """recording,subject,start_s,end_s,motion,object,sentence,split,language,wording
a.npz,7,1.25,3.5,drink,tea_cup,"a person sips, {slowly}",train,en,
a.npz,7,,,sit_down,,,test,,
,,,,wave,,jemand winkt vielleicht,,de,doubtful
"""


@cache
def targets():
    clip = fidgeting(24)
    table = _written(lambda folder: save_skeletons(folder / "a.csv", clip))["a.csv"].decode()
    correction = {"recording": "a.npz", "start_s": 0.1, "end_s": 0.9, "motion": "drink"}
    alert = {"sentence": "a person has fallen", "incident": "i-1", "status": "open", "test": False}
    pause = {"command": "privacy", "on": True, "minutes": 5, "id": "c-1", "expires": "2099-01-02T08:15:04Z"}
    unit = json.loads(state(NOW.wall_s))
    unit["incidents"] = [{"incident": "i-1", "kind": "fall", "status": "open"}]
    frames = [cameras.raw_frame(0.0)] * 2
    actions = "s07_e01\nwalk: 1 2\ns08_e01\nwaveHands: 130 142\nsitDown: 106 124\ncarry: NaN NaN\n"
    members = mutations.unzipped(STARTER.read_bytes())
    used = {name: part for name, part in members.items() if not name.startswith(("language-", "known_"))}
    _morning(), _pipeline()  # made once, before any child is forked
    return {
        "csv": Target(skeletons, _encoded({"a.csv": table})),
        "spreadsheet": Target(skeletons, _encoded({"a.csv": SPREADSHEETS["quoted decimal commas"](table)})),
        "npz": Target(skeletons, _written(lambda folder: save_skeletons(folder / "a.npz", clip))),
        "frames": Target(
            frame_folder, _written(lambda f: cameras.write_frame_folder(f, [None, 0.0], True)), 2
        ),
        "mkv": Target(images, _written(lambda folder: cameras.write_mkv(folder / "a.mkv", frames)), 8),
        "calibration": Target(calibration, {"calibration.json": cameras.calibration_json()}, 4),
        "bundle": Target(bundle, {"a.bundle": mutations.zipped(mutations.rehashed(used), 0)}, 3),
        "wording": Target(wording, {"de.json": (WORDS / "de.json").read_bytes()}),
        "settings": Target(
            settings,
            {
                "unit.toml": EXAMPLE.read_bytes().replace(b"\n# ", b"\n").split(b"\n", 2)[2],
                "password": b"secret\n",
            },
        ),
        "labels": Target(labels, _encoded({"labels.csv": LABELS})),
        "corrections": Target(
            corrections, _encoded({"events.jsonl": (json.dumps({"data": correction}) + "\n") * 2})
        ),
        "bvh": Target(imported, _encoded({"a.bvh": formats.bvh(turns=({},) * 4)})),
        "amc": Target(imported, _encoded({"13_11.amc": formats.amc(), "13.asf": formats.asf()})),
        "utkinect": Target(
            imported, _encoded({"joints_s08_e01.txt": formats.utkinect(), "actionLabel.txt": actions})
        ),
        "kard": Target(imported, _encoded({"a17_s02_e01_realworld.txt": formats.kard()})),
        "azure-kinect": Target(imported, _encoded({"a.csv": formats.azure_kinect((1, 2))})),
        "kinect-v2": Target(imported, _encoded({"a.csv": formats.kinect_v2()})),
        "command": Target(
            command, _encoded({"a.json": pause, "b.json": {"command": "close", "incident": "i-1"}})
        ),
        "http": Target(request, _encoded(_requests())),
        "fleet": Target(fleet, _encoded({"state.json": unit, "availability": "online"})),
        "watch": Target(
            watch, _encoded({"a.json": {"id": "e-1", "time": "2027-01-02T08:15:04Z", "data": alert}})
        ),
        "state": Target(state_files, _encoded(_state_files()), 2),
    }
