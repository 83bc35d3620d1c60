"""Small changes of the starter, and a real repository behind a real web server on loopback."""

import contextlib
import functools
import http.server
import threading
import types
import zipfile
from dataclasses import replace
from unittest import mock

import pytest

from roomscribe.bundle import STARTER, Bundle
from roomscribe.updates.answers import with_known_answers
from roomscribe.updates.check import check
from roomscribe.updates.errand import Job
from roomscribe.updates.ledger import Model
from roomscribe.updates.needs import Needs
from roomscribe.updates.slots import Slots, digest_of
from roomscribe_export.cli import main as export
from roomscribe_export.release.repository import opened

UNCOMPRESSED = types.SimpleNamespace(**vars(zipfile) | {"ZIP_DEFLATED": zipfile.ZIP_STORED})  # far quicker


@functools.cache
def starter():
    return with_known_answers(Bundle.read())


def variant(name, members=None, without=()):
    kept = {path: content for path, content in starter().members.items() if not path.startswith(without)}
    return replace(starter(), name=name, members=kept | (members or {}))


class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if not (self.server.instead and self.path.endswith(".bundle")):
            return super().do_GET()
        self.send_response(200)
        self.end_headers()
        with contextlib.suppress(OSError):
            for chunk in self.server.instead():
                self.wfile.write(chunk)
        return None

    def log_message(self, *_):
        pass


class Home:
    """A maintainer's repository, its server, and one unit's state folder."""

    def __init__(self, folder):
        self.folder, self.served, self.keys = folder, folder / "www", folder / "keys"
        self.repo("create")
        handler = functools.partial(Handler, directory=str(self.served))
        self.server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
        self.server.instead, self.server.requests = None, []  # `instead` yields the body of every bundle
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()
        self.job = Job(
            url=f"http://127.0.0.1:{self.server.server_port}",
            root_file=self.keys / "root.json",
            channel="stable",
            max_bytes=2**23,
            state_folder=folder / "state",
            fallback=STARTER,
            needs=Needs(),
        )
        self.slots = Slots(self.job.state_folder, self.job.fallback)

    def repo(self, action, *arguments, status=0):
        assert (
            export(["repo", action, str(self.served), *map(str, arguments), "--keys", str(self.keys)])
            == status
        )

    def file(self, bundle):
        with mock.patch("roomscribe.bundle.zipfile", UNCOMPRESSED):
            bundle.write(path := self.folder / f"{bundle.name}.bundle")
        return path

    def install(self, bundle):
        """As if it had passed its test and its probation long ago."""
        with self.slots.receiving():
            self.file(bundle).rename(self.slots.incoming)
            self.slots.install(Model(digest=digest_of(self.slots.incoming), name=bundle.name))
        self.approve()

    def publish(self, name, channel="stable"):
        self.repo("publish", self.file(variant(name)), "--channel", channel)

    def sign(self, bundle):
        """Offers a bundle without the tests that `publish` makes."""
        with opened(self.served, self.keys) as repository:
            digest = repository.add(bundle if isinstance(bundle, bytes) else self.file(bundle).read_bytes())
            repository.catalogue.names[digest] = getattr(bundle, "name", "bytes")
            repository.catalogue.channels["stable"].append(digest)
            repository.commit()

    def check(self, **changes):
        check(self.job.model_copy(update=changes), lambda _: None)
        return self.current

    @property
    def current(self):
        """The name in the bundle that the unit would start with."""
        return self.slots.bundle(self.slots.read().current).name

    def approve(self):
        with self.slots.changing() as ledger:
            ledger.approve(ledger.current)

    def settings_file(self, more=""):
        (path := self.folder / "unit.toml").write_text(
            f'unit = "room-12"\nstate_dir = "state"\n[updates]\nurl = "{self.job.url}"\n'
            f'root_file = "keys/root.json"\n{more}'
        )
        return path


@pytest.fixture(name="home")
def home_fixture(tmp_path):
    home = Home(tmp_path)
    yield home
    home.server.shutdown()
    home.server.server_close()
