"""The installer in a scratch root, from a real folder of wheels. The cases share one installation."""

import contextlib
import json
import os
import shutil
import socket
import sqlite3
import subprocess
import sys

import pytest
import tomli

from tests.appliance import recording_fixture  # noqa: F401
from tests.install.parts import FIRMWARE, certify, run, succeed
from tests.mosquitto import broker_fixture, until  # noqa: F401
from tests.needs import _missing, program

# Compiling every dependency to bytecode would take most of the time. pip reads "0" here as --no-compile.
ENVIRONMENT = os.environ | {"PYTHON": sys.executable, "PIP_COMPILE": "0", "PYTHONPATH": ""}
SERIAL = "sys/firmware/devicetree/base/serial-number"


class Board:
    def __init__(self, root, wheels):
        self.root, self.wheels = root, wheels

    def install(self, *options, check=succeed):
        return check(
            FIRMWARE / "install.sh", "--root", self.root, "--wheels", self.wheels, *options, env=ENVIRONMENT
        )

    def identity(self, verb):
        script = self.root / "opt/roomscribe/libexec/identity.sh"
        return run(script, verb, env=ENVIRONMENT | {"ROOMSCRIBE_ROOT": str(self.root)})

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    @property
    def settings(self):
        return tomli.loads((self.root / "etc/roomscribe/roomscribe.toml").read_text())

    def files(self):
        """Each file's and link's identity, which any write or replacement changes."""
        listing = succeed("find", self.root, "!", "-type", "d", "-printf", "%P %i %m %T@\n")
        return dict(line.split(" ", 1) for line in listing.splitlines())


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    program("systemctl"), program("systemd-sysusers")
    folder = tmp_path_factory.mktemp("wheels")
    if (result := run(FIRMWARE / "fetch-wheels.sh", folder, env=ENVIRONMENT)).returncode:
        _missing(f"needs a package index: {result.stderr[-500:]}")
    return folder


@pytest.fixture(scope="module")
def installed(tmp_path_factory, wheels):
    board = Board(tmp_path_factory.mktemp("board"), wheels)
    board.write(SERIAL, "1421\0")
    board.write("etc/machine-id", "1" * 32 + "\n")
    board.write("etc/hostname", "ubuntu\n")
    board.write("etc/hosts", "127.0.0.1 localhost\n127.0.1.1 ubuntu\n")
    board.install("--source", "none")
    yield board
    shutil.rmtree(board.root)


@pytest.fixture
def board(installed, tmp_path):
    """A copy to change, whose release is a link to the original's."""
    shutil.copytree(
        installed.root, tmp_path / "root", symlinks=True, ignore=shutil.ignore_patterns("releases")
    )
    (tmp_path / "root/opt/roomscribe/releases").symlink_to(installed.root / "opt/roomscribe/releases")
    return Board(tmp_path / "root", installed.wheels)


def test_a_dry_run_on_a_fresh_board_tells_all_and_writes_nothing(tmp_path, wheels):
    said = Board(tmp_path / "root", wheels).install("--dry-run", "--source=none", "--unit", "room-12")
    assert all(
        word in said for word in ("would build", "udev/rules.d", "add the user", "unit=room-12", "at boot")
    )
    assert not (tmp_path / "root").exists()


def test_a_second_run_changes_nothing(installed):
    before = installed.files()
    assert "Nothing to change" in installed.install("--source", "none")
    assert installed.files() == before
    assert "etc/systemd/system/multi-user.target.wants/roomscribe.service" in before
    groups = (installed.root / "etc/group").read_text().splitlines()
    assert {line.split(":")[0] for line in groups if line.endswith(":roomscribe")} == {"video", "render"}


def test_the_installed_daemon_starts_as_the_unit_starts_it(board, broker, tmp_path):
    heard = broker.start().subscribe()
    board.install("--unit", "room-12", "--broker", broker.url)
    unit = (board.root / "usr/local/lib/systemd/system/roomscribe.service").read_text()
    words = unit.partition("\nExecStart=")[2].splitlines()[0].split()
    command = [f"{board.root}{word}" if word[0] == "/" else word for word in words]
    command += ["--http", "127.0.0.1:0", "--state-dir", tmp_path / "state"]
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0roomscribe-test-{os.getpid()}")
        systemd.settimeout(60)
        with subprocess.Popen(
            command, cwd="/", env={"NOTIFY_SOCKET": f"@roomscribe-test-{os.getpid()}"}
        ) as daemon:
            try:
                assert b"READY=1" in systemd.recv(4096)
                until(lambda: heard.availability == "online")
            finally:
                daemon.terminate()
    assert daemon.returncode == 0 and heard.on("state")[0].topic == "roomscribe/room-12/state"


def test_the_wheel_describes_outside_the_checkout_without_the_workstations_libraries(installed, recording):
    programs = installed.root / "opt/roomscribe/current/bin"
    found = "from importlib.util import find_spec as f; print([*map(f, ['scipy', 'sklearn', 'hmmlearn'])])"
    assert succeed(programs / "python", "-I", "-c", found).strip() == "[None, None, None]"
    lines = succeed(programs / "roomscribe", "describe", "--json", recording, cwd="/", env={}).splitlines()
    assert lines and all(json.loads(line)["data"]["sentence"].startswith("a person") for line in lines)


def test_credentials_name_the_unit_and_settings_that_were_typed_stay(board, tmp_path):
    settings = board.root / "etc/roomscribe/roomscribe.toml"
    settings.write_text(settings.read_text() + "\n[camera] # by the window\nfps = 30\n")
    files = certify(tmp_path / "ca", "unit", "room-12")
    board.install("--credentials", files, "--broker", "mqtts://broker.example.org")
    assert (board.settings["unit"], board.settings["camera"]) == ("room-12", {"fps": 30})
    assert "# by the window" in settings.read_text()
    key = settings.parent / board.settings["broker"]["key_file"]
    assert key.read_bytes() == (files / "unit.key").read_bytes() and key.stat().st_mode & 0o777 == 0o640
    refusal = board.install("--credentials", files, "--unit", "room-13", check=run)
    assert "it is for room-12, not for room-13" in refusal.stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--unit", "a/b"], "cannot be part of an MQTT topic"),
        (["--bundle", __file__], "not a Roomscribe bundle"),
        (["--source", "kinect"], "needs Microsoft's libk4a"),
        (["--credentials", FIRMWARE], "holds neither"),
        (["--purge"], "goes with --uninstall"),
        (["--unit", "--dry-run"], "needs a value"),
    ],
)
def test_a_wrong_option_is_refused_and_changes_nothing(board, options, cause):
    before, result = board.files(), board.install(*options, check=run)
    assert result.returncode == 1 and cause in result.stderr and "Traceback" not in result.stderr
    assert board.files() == before


def test_a_copied_disk_takes_a_new_identity_and_leaves_the_other_rooms_behind(board, tmp_path):
    board.install(
        "--credentials", certify(tmp_path / "ca", "unit", "room-12"), "--broker", "mqtts://example.org"
    )
    board.write("var/lib/roomscribe/consent.json", "room 12's")
    assert board.identity("is-copy").returncode == 1
    first_name = board.identity("name").stdout

    board.write(SERIAL, "1422\0")
    assert board.identity("is-copy").returncode == 0
    assert board.identity("renew").returncode == 0
    name = (board.root / "etc/hostname").read_text()
    assert board.settings["unit"] == name.strip() and name not in (first_name, "ubuntu\n")
    assert (board.root / "etc/hosts").read_text().endswith(f"127.0.1.1 {name}")
    assert (board.root / "etc/machine-id").read_text().strip() != "1" * 32
    assert not any(
        (board.root / gone).exists() for gone in ("var/lib/roomscribe", "etc/roomscribe/credentials")
    )
    assert [file.read_text() for file in board.root.glob("var/lib/*set-aside*/*")] == ["room 12's"]
    assert board.identity("is-copy").returncode == 1

    board.install("--credentials", certify(tmp_path / "ca", "unit", "room-13"))
    assert board.settings["unit"] == "room-13"


def test_the_way_back_never_leads_to_a_release_that_would_refuse_the_records(board):
    assert "no earlier release" in board.install("--back", check=run).stderr
    opt = board.root / "opt/roomscribe"
    (release,) = (opt / "releases").resolve().iterdir()
    (opt / "releases").unlink()
    (opt / "releases").mkdir()
    for name in (release.name, "earlier"):
        (opt / "releases" / name).symlink_to(release)
    (opt / "previous").symlink_to("releases/earlier")
    settings = board.root / "etc/roomscribe/roomscribe.toml"
    settings.write_text(f'state_dir = "{board.root}/records"')
    board.write("records/events.sqlite", "")
    with contextlib.closing(sqlite3.connect(board.root / "records/events.sqlite")) as daemon:
        daemon.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL")
        daemon.execute("PRAGMA user_version = 99")
        assert "has format 99" in board.install("--back", check=run).stderr
    assert (opt / "current").readlink().name == release.name

    board.install("--back", "--set-aside")
    assert [(opt / link).readlink().name for link in ("current", "previous")] == ["earlier", release.name]
    assert [path.match("damaged-*.sqlite") for path in (board.root / "records").iterdir()] == [True]
    board.install()
    assert (opt / "current").readlink().name == release.name


def test_the_homes_certificates_hold_under_any_clock(tmp_path):
    folder = certify(tmp_path, "broker", "broker.example.org")
    for time_s in (1, 9 * 10**9):
        succeed(
            "openssl",
            "verify",
            "-x509_strict",
            "-attime",
            time_s,
            "-CAfile",
            "ca.pem",
            "broker.pem",
            cwd=folder,
        )


def test_uninstall_keeps_the_data_unless_told_otherwise(board):
    board.write("var/lib/roomscribe/events.sqlite", "records")
    before = board.files()
    assert "would remove" in board.install("--uninstall", "--purge", "--dry-run") and board.files() == before
    board.install("--uninstall")
    assert {name for name in board.files() if "roomscribe" in name} == {
        "etc/roomscribe/board",
        "etc/roomscribe/roomscribe.toml",
        "var/lib/roomscribe/events.sqlite",
    }
    board.install("--uninstall", "--purge")
    assert not [name for name in board.files() if "roomscribe" in name]
