import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomscribe.config import known_keys, load_settings, read_secret
from roomscribe.errors import InputError

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "firmware_config" / "roomscribe.example.toml"


@pytest.fixture
def load(tmp_path):
    def load(content, **flags):
        path = tmp_path / "unit.toml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_settings(path, flags)

    return load


def test_the_defaults_stay_on_this_machine(monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", "/state")
    settings = load_settings(None, {"unit": "room-12"})
    assert settings.broker.address == ("127.0.0.1", 1883)
    assert settings.http.listen == ("127.0.0.1", 8080)
    assert settings.state_folder == Path("/state/roomscribe/room-12")


def test_the_example_loads_with_every_line_switched_on(load):
    assert load_settings(EXAMPLE).broker.ca_file == EXAMPLE.with_name("ca.pem")
    assert load(re.sub(r"^# (\w+ = )", r"\1", EXAMPLE.read_text(), flags=re.M)).http.allowed_hosts


@pytest.mark.parametrize("key", list(known_keys()))
def test_every_setting_is_in_the_example_and_the_manual(key):
    name = key.rpartition(".")[2]
    assert re.search(rf"\b{name} = |\[{name}\]", EXAMPLE.read_text())
    assert re.search(rf"`\[?{name}\]?`", (ROOT / "docs" / "settings.md").read_text())


def test_flags_override_the_file_and_keep_their_paths(load, tmp_path):
    text = 'unit = "a"\nsource = "day.npz"\nspeed = 2\n[broker]\nusername = "u"\n[http]\nlisten = "[::1]:81"'
    assert load(text).source == str(tmp_path / "day.npz")
    settings = load(text, unit="b", source="./x.csv", speed=0.0, bundle=None, **{"broker.url": "MQTTS://Hub"})
    assert (settings.unit, settings.source, settings.speed) == ("b", "./x.csv", 0)
    assert (settings.broker.address, settings.broker.username) == (("hub", 8883), "u")
    assert settings.http.listen == ("::1", 81)


def test_a_room_number_needs_no_quotes(load):
    settings = load("unit = 12\n[broker]\nprotocol = 5")
    assert (settings.unit, settings.broker.protocol) == ("12", "5")


def test_a_file_saved_on_windows_reads_the_same(load):
    text = EXAMPLE.read_text()
    assert load(text.replace("\n", "\r\n").encode("utf-8-sig")) == load(text)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('uint = "a"', "unknown setting 'uint'; did you mean 'unit'?"),
        ('State-Dir = "a"', "did you mean 'state_dir'?"),
        ('[brokre]\nurl = "a"', "'brokre'; did you mean 'broker'?"),
        ('[http]\npasword_file = "a"', "'http.pasword_file'; did you mean 'http.password_file'?"),
        ('[broker]\npassword = "secret"', "did you mean 'broker.password_file'?"),
        ('[broker]\nunit = "a"', "did you mean 'unit', above the first [section]?"),
        ("[outbox]\nzzz = 1", "known here: max_events"),
        ('broker = "mqtt://localhost"', "broker is a section"),
        ("speed = -1", "speed: Input should be greater than or equal to 0"),
        ('[camera]\nfps = "15"', "5, 15 or 30; write it without quotes"),
        ("speed = nan", "speed: Input should be a finite number"),
        ('[broker]\nallow_plaintext = "no"', "broker.allow_plaintext: Input should be a valid boolean"),
        ('[broker]\nurl = "localhost:1883"', "must look like mqtts://HOST:PORT"),
        ('[broker]\nurl = "http://localhost:1883"', "must look like mqtts://HOST:PORT"),
        ('[broker]\nurl = "mqtt://localhost:99999"', "must look like mqtts://HOST:PORT"),
        ('[broker]\nurl = "mqtts://me:secret@hub"', "must not hold a login"),
        ('[broker]\nurl = "mqtt://hub.example"', "allow_plaintext = true"),
        ('[broker]\nurl = "mqtt://127.0.0.1.example"', "allow_plaintext = true"),
        ('[broker]\nca_file = "ca.pem"', "does not use TLS"),
        ('[broker]\npassword_file = "p"', "needs broker.username"),
        ("[http]\nlisten = 8080", "must look like HOST:PORT"),
        ('unit = "east/12"', "cannot be part of an MQTT topic"),
        ('[history]\nshift_starts = ["6:07"]', "on the five minutes"),
        ("[history]\nkeep_hours = 0", "greater than or equal to 1"),
        ('language = "../en"', "a language's code"),
        ('unit = "#"', "cannot be part of an MQTT topic"),
        ('unit = ".."', "cannot be part of an MQTT topic"),
        ("unit = room", "not valid TOML: Invalid value (at line 1, column 8)"),
        pytest.param("a = " + "[" * 5000, "not valid TOML", id="nested"),
        pytest.param("#" * (2**20 + 1), "at most 1 MiB", id="huge"),
        ('unit = "a"'.encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_mistake_is_named(load, content, message):
    with pytest.raises(InputError, match=f"unit.toml: .*{re.escape(message)}") as caught:
        load(content)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("host", ["localhost", "127.0.0.2", "[::1]"])
def test_plain_mqtt_on_loopback_needs_no_setting(load, host):
    assert load(f'[broker]\nurl = "mqtt://{host}"').broker.address == (host.strip("[]"), 1883)


def test_shifts_and_language_as_people_type_them(load):
    settings = load('language = "DE"\n[history]\nkeep_hours = 24\nshift_starts = ["7:30", 19:30:00]')
    assert (settings.language, settings.history.keep_s) == ("de", 86400)
    assert list(map(str, settings.history.shift_starts)) == ["07:30:00", "19:30:00"]


def test_plain_mqtt_elsewhere_can_be_allowed(load):
    assert not load("[broker]\nallow_plaintext = true", **{"broker.url": "mqtt://hub.example"}).broker.tls


@given(st.text(max_size=70))
def test_an_accepted_unit_is_one_topic_level_and_one_folder(name):
    try:
        settings = load_settings(None, {"unit": name})
    except InputError:
        return
    assert not re.search(r"[/+#\x00-\x1f]", settings.unit)
    assert settings.state_folder.resolve().name == name


def test_a_password_keeps_its_spaces_but_not_its_line_break(tmp_path):
    (path := tmp_path / "password").write_bytes(b" a b \r\n  \r\n")
    assert read_secret(path) == " a b "
    path.write_text("room-12\nsecret\n")
    with pytest.raises(InputError, match="more than one line"):
        read_secret(path)
    path.write_text("\n")
    with pytest.raises(InputError, match="is empty"):
        read_secret(path)
