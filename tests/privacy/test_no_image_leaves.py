"""No image reaches the disk, the log, MQTT or HTTP.

The real daemon watches a visit by day and in the dark, meets a corrupt image, and has its camera's process
crash. Then all that it has written or answered is searched, and its processes' own record of the files and
connections that they opened shows that there was no other way out.
"""

import base64
import contextlib
import json
import os
import re
import sqlite3
import sys
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest

from roomscribe.messages.inbox import Inbox
from roomscribe.storage.schema import unpack
from roomscribe.web.app import create_app
from roomscribe.web.board import Board
from roomscribe.web.files import STATIC
from tests.appliance import launch_fixture  # noqa: F401
from tests.mosquitto import broker_fixture, until  # noqa: F401
from tests.sources import cameras
from tests.sources.networks import seeing_bundle_fixture  # noqa: F401

NOTES = {"consent.json", "incidents.json", "events.seq"}
MOST_NUMBERS = 60  # in a row; a thumbnail of 8x8 has more. A stick figure has just so many.
WITNESS = """
import json, os, sys
record = os.open(os.environ["WITNESS"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)

def note(event, arguments):
    if event == "open" and not isinstance(arguments[0], int) and arguments[2] & (os.O_WRONLY | os.O_RDWR):
        os.write(record, json.dumps(["file", os.path.abspath(arguments[0])]).encode() + b"\\n")
    elif event in ("socket.connect", "socket.sendto"):
        if sys._getframe(1).f_code.co_name == "_socketpair_compat":  # by which paho wakes itself
            return
        os.write(record, json.dumps(["peer", arguments[1]]).encode() + b"\\n")

sys.addaudithook(note)
"""


def may_hold_an_image(data):
    """Whether it is anything but words and a few numbers: binary, an encoded run, or a long list."""
    try:
        text = data.decode()
    except UnicodeDecodeError:
        return True
    binary, encoded = r"[\0-\x08\x0e-\x1f]", r"[A-Za-z0-9+/=]{80}|(\\[xu]\w+.{0,4}){12}"
    numbers = rf"((?<![\d.])\d+(\.\d*)?[-\s,;\[\]()]+){{{MOST_NUMBERS + 1}}}"
    return bool(re.search(f"{binary}|{encoded}|{numbers}", text))


def test_the_search_would_find_even_a_thumbnail():
    depth, _, jpeg = cameras.raw_frame(0.0)
    for image in (depth, cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE)):
        tiny = cv2.resize(image, (9, 9))
        stored = [tiny.tobytes(), zlib.compress(tiny.tobytes()), cv2.imencode(".png", tiny)[1].tobytes()]
        written = [
            tiny.tolist(),
            tiny,
            (tiny / 255).tolist(),
            stored[2],
            stored[0].hex(),
            base64.b64encode(stored[0]),
        ]
        assert all(map(may_hold_an_image, stored[1:] + [f"image: {form}".encode() for form in written]))


@pytest.mark.skipif(sys.platform != "linux", reason="the live camera needs Linux")
def test_no_image_leaves_the_daemon(tmp_path, seeing_bundle, launch, broker):
    night = cv2.imencode(".jpg", np.zeros((720, 1280, 3), np.uint8))[1]
    frames = [cameras.raw_frame(place) for place in cameras.visit(15)]
    frames[40:] = [(depth, infrared, night) for depth, infrared, _ in frames[40:]]
    bench, heard = cameras.Bench(tmp_path / "bench", frames), broker.start().subscribe()
    home, witness = tmp_path / "home", tmp_path / "witness"
    home.mkdir()
    (bench.folder / "sitecustomize.py").write_text(WITNESS)
    environment = os.environ | bench.environment | {"WITNESS": str(witness), "PYTHONDONTWRITEBYTECODE": "1"}
    environment |= dict.fromkeys(("HOME", "TMPDIR", "XDG_STATE_HOME", "XDG_CACHE_HOME"), str(home))
    environment["PYTHONPATH"] += f"{os.pathsep}{bench.folder}"
    arguments = (
        "--source",
        "kinect",
        "--bundle",
        seeing_bundle,
        "--broker",
        broker.url,
        "--http",
        "127.0.0.1:0",
    )
    cameras.consent(home)
    unit = launch("run", *arguments, "--state-dir", home, env=environment, cwd=home)

    routes = {route.path for route in create_app(Board("", ""), Inbox()).routes} - {"/static/{name}"}
    answers = []

    def browse(condition):
        answers.extend(unit.get(path[1:]).content for path in routes)
        return condition(unit.get("api/now").json())

    until(lambda: browse(lambda now: any(person["figure"] for person in now.get("people", ()))))
    until(lambda: browse(lambda _: heard.events))
    bench.begin("bad_jpeg")
    until(lambda: browse(lambda now: now["health"]["skipped_images"]))
    bench.begin("crashes")
    unit.said("crashed")
    for path in set(STATIC.iterdir()) - {STATIC / "index.html"}:  # that is "/", and searched with the answers
        assert unit.get(f"static/{path.name}").content == path.read_bytes()
    assert unit.stop() == 0

    database = home / "events.sqlite"
    notes = [path for path in home.rglob("*") if path.is_file() and path != database]
    assert {path.name for path in notes} <= NOTES  # no dump, no cache, nothing temporary
    assert database.stat().st_size < 64_000  # so no image is in its free pages either: one has 180,000 bytes
    with contextlib.closing(sqlite3.connect(database)) as db:
        tables = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        cells = [cell for (table,) in tables for row in db.execute(f"SELECT * FROM {table}") for cell in row]
    rows = "\n".join(unpack(cell, True) if isinstance(cell, bytes) else str(cell) for cell in cells)
    assert heard.events[0]["id"] in rows
    stored, sent = (path.read_bytes() for path in notes), (message.payload for message in heard.messages)
    for data in (rows.encode(), *stored, unit.output.encode(), *answers, *sent):
        assert not may_hold_an_image(data), data[:300]

    opened = [json.loads(line) for line in witness.read_text().splitlines()]
    assert {tuple(peer) for kind, peer in opened if kind == "peer"} == {("127.0.0.1", broker.port)}
    files = {Path(path) for kind, path in opened if kind == "file"}
    assert {path for path in files if home not in path.parents} <= {Path(os.devnull), bench.folder / "calls"}
    drafted = {re.sub(r"^\.|\.\d+\.part$|\.draft$", "", path.name) for path in files if home in path.parents}
    assert drafted <= {database.name, f"{database.name}-wal", *NOTES}
