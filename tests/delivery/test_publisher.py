"""Against a real Mosquitto."""

import contextlib
import signal

import pytest
import trustme

from roomscribe.config import BrokerSettings
from roomscribe.delivery import connection
from roomscribe.delivery import publisher as module
from roomscribe.delivery.connection import Connection, Login
from roomscribe.delivery.outbox import Outbox
from roomscribe.delivery.publisher import Publisher
from roomscribe.errors import InputError
from roomscribe.messages.inbox import Inbox
from roomscribe.tools.demo import embedded_broker
from tests.delivery.parts import ALERT, TYPE, FlakyStore, event
from tests.mosquitto import broker_fixture, until  # noqa: F401

STATE = '{"room": "empty"}'


@pytest.fixture
def outbox(tmp_path):
    with Outbox(FlakyStore(tmp_path / "state")) as outbox:
        yield outbox


@pytest.fixture
def publish(broker, outbox, monkeypatch):
    """Starts a publisher with the given broker settings."""
    monkeypatch.setattr(module, "LAST_RETRY_S", 0.2)
    monkeypatch.setattr(module, "STALE_AFTER_S", 999)
    with contextlib.ExitStack() as running:

        def start(unit="room-12", **settings):
            publisher = Publisher(
                Login(BrokerSettings(**{"url": broker.url} | settings)), unit, outbox, Inbox()
            )
            publisher.show(STATE)
            return running.enter_context(publisher)

        start.stop = running.close
        yield start


def put(outbox, count):
    events = [event(number) for number in range(count)]
    for each in events:
        outbox.put(each)
    return [each.id for each in events]


def ids(heard):
    return [each["id"] for each in heard.events]


@pytest.mark.parametrize("protocol", ["auto", "5", "3.1.1"])
def test_an_event_arrives_as_made_and_is_then_deleted(broker, outbox, publish, protocol):
    heard = broker.start().subscribe()
    publish("Zimmer 12 ü $x", protocol=protocol)
    until(lambda: heard.availability == "online")
    outbox.put(sent := event())
    assert until(lambda: heard.events) == [sent.model_dump(mode="json") | {"late": False}]
    (message,) = heard.on("descriptions")
    assert (message.topic, message.qos) == ("roomscribe/Zimmer 12 ü $x/descriptions", 1)
    until(lambda: outbox.is_empty)
    assert "as roomscribe-Zimmer 12 ü $x " in broker.log
    newcomer = broker.subscribe()
    until(lambda: newcomer.state and newcomer.availability)
    assert newcomer.events == []


def test_what_waited_for_the_broker_arrives_once_and_in_order(broker, outbox, publish):
    heard = broker.start().subscribe()
    publisher = publish()
    until(lambda: heard.availability == "online")
    broker.stop()
    sent = put(outbox, 1200)
    until(lambda: "Connection refused" in publisher.fault and outbox.status.stored == {TYPE: 1200, ALERT: 0})
    broker.start()
    until(lambda: outbox.is_empty and len(heard.on("descriptions")) >= 1200)
    assert (ids(heard), publisher.fault) == (sent, "")


def test_a_broker_that_hangs_gets_one_window_and_later_everything(broker, outbox, publish, monkeypatch):
    monkeypatch.setattr(connection, "ACK_TIMEOUT_S", 1.0)
    heard = broker.start().subscribe()
    publisher = publish(protocol="5")
    until(lambda: heard.availability == "online")
    published, real = [], Connection.publish
    monkeypatch.setattr(Connection, "publish", lambda *a, **k: (published.append(a), real(*a, **k)))
    broker.process.send_signal(signal.SIGSTOP)
    sent = put(outbox, 500)
    until(lambda: publisher.fault and outbox.status.stored == {TYPE: 500, ALERT: 0})
    assert 0 < len(published) <= connection.WINDOW
    broker.process.send_signal(signal.SIGCONT)
    until(lambda: set(ids(heard)) == set(sent))


def test_a_broker_that_hangs_at_the_login_is_not_taken_for_an_old_one(broker, monkeypatch):
    monkeypatch.setattr(connection, "LOGIN_TIMEOUT_S", 2.0)
    broker.start().process.send_signal(signal.SIGSTOP)
    login, real = Login(BrokerSettings(url=broker.url)), Login.client

    def client(self, name, version):
        if version != "5":
            broker.process.send_signal(signal.SIGCONT)
        return real(self, name, version)

    monkeypatch.setattr(Login, "client", client)
    link = login.connect("test")
    link.leave()
    assert link.version == "5"


def test_an_exception_in_a_callback_is_reported_and_survived(broker, outbox, publish, monkeypatch, caplog):
    heard = broker.start().subscribe()
    with monkeypatch.context() as patch:
        patch.setattr(Connection, "_on_connect", lambda *_: 1 / 0)
        publish()
        until(lambda: "ZeroDivisionError" in caplog.text)
    sent = put(outbox, 1)
    until(lambda: ids(heard) == sent)


def test_state_goes_out_on_change_and_on_every_connection(broker, publish):
    heard = broker.start().subscribe()
    publisher = publish()
    until(lambda: heard.availability == "online")
    assert [message.topic.split("/")[-1] for message in heard.messages] == ["state", "availability"]
    for _ in range(100):
        publisher.show(STATE)
    publisher.show('{"room": "watching"}')
    until(lambda: heard.state == {"room": "watching"})
    assert len(heard.on("state")) == 2

    broker.stop()
    broker.forget()
    heard = broker.start().subscribe()
    until(lambda: heard.state == {"room": "watching"} and heard.availability == "online")


def test_a_stop_delivers_the_last_event_and_says_offline(broker, outbox, publish):
    heard = broker.start().subscribe()
    publish()
    until(lambda: heard.availability == "online")
    sent = put(outbox, 1)
    publish.stop()
    until(lambda: heard.availability == "offline")
    assert ids(heard) == sent


def test_a_frame_loop_that_hangs_takes_the_unit_offline(broker, publish, monkeypatch):
    heard = broker.start().subscribe()
    publisher = publish()
    until(lambda: heard.availability == "online")
    monkeypatch.setattr(module, "STALE_AFTER_S", 1)
    until(lambda: heard.availability == "offline")
    until(lambda: publisher.show(STATE) or heard.availability == "online")


def test_online_does_not_outlast_a_power_cut_of_both_broker_and_unit(broker, publish, monkeypatch):
    monkeypatch.setattr(module, "ONLINE_FOR_S", 2)
    monkeypatch.setattr(module, "RENEW_ONLINE_S", 0.5)
    monkeypatch.setattr(module, "IDLE_S", 0.1)
    heard = broker.start().subscribe()
    publish()
    until(lambda: len(heard.on("availability")) >= 3)
    broker.process.send_signal(signal.SIGUSR1)  # it saves its retained messages, as it does now and then
    until((broker.folder / "mosquitto.db").exists)
    broker.process.kill()
    broker.process.wait()
    publish.stop()
    broker.start()

    def is_forgotten():
        newcomer = broker.subscribe()
        until(lambda: newcomer.state)
        newcomer.client.publish("test/done", "", 1)
        until(lambda: newcomer.on("done"))
        return newcomer.availability is None

    until(is_forgotten, 20)


def test_what_the_access_rules_refuse_stays_in_the_outbox(broker, outbox, publish):
    rules = broker.folder / "rules"
    rules.write_text("topic write roomscribe/room-12/state\ntopic write roomscribe/room-12/availability\n")
    heard = broker.start("allow_anonymous true", f"acl_file {rules}").subscribe()
    publisher = publish()
    sent = put(outbox, 3)
    until(lambda: "roomscribe/room-12/descriptions: Not authorized" in publisher.fault)
    assert outbox.status.stored == {TYPE: 3, ALERT: 0}
    rules.write_text("topic write roomscribe/room-12/#\n")
    broker.process.send_signal(signal.SIGHUP)
    until(lambda: sorted(ids(heard)) == sorted(sent) and not publisher.fault)


def test_a_broker_without_mqtt_5_is_served_too(outbox, publish, monkeypatch):
    monkeypatch.setattr(connection, "LOGIN_TIMEOUT_S", 1.0)
    with embedded_broker() as address:
        put(outbox, 3)
        publish(url=f"mqtt://{address}")
        until(lambda: outbox.is_empty)
        publish.stop()


@pytest.fixture
def pem(tmp_path):
    """Writes a private CA, a stranger's, and certificates for the broker and the unit."""
    home, stranger = trustme.CA(), trustme.CA()
    for name, ca in (("ca", home), ("stranger", stranger)):
        ca.cert_pem.write_to_path(tmp_path / name)
    for name, identity in (("broker", "127.0.0.1"), ("other", "other.example"), ("unit", "room-12")):
        issued = home.issue_cert(identity, common_name=identity)
        issued.cert_chain_pems[0].write_to_path(tmp_path / name)
        issued.private_key_pem.write_to_path(tmp_path / f"{name}.key")
    (tmp_path / "password").write_text("sesame ü\n", "utf-8")
    (tmp_path / "wrong").write_text("barley\n")
    return tmp_path


BY_PASSWORD = {"ca_file": "ca", "password_file": "password"}
BY_CERTIFICATE = {"ca_file": "ca", "certificate_file": "unit", "key_file": "unit.key"}


@pytest.mark.parametrize(
    ("presents", "demands", "files", "fault"),
    [
        ("broker", "password", BY_PASSWORD, ""),
        ("broker", "certificate", BY_CERTIFICATE, ""),
        ("broker", "password", BY_PASSWORD | {"password_file": "wrong"}, "refused the login"),
        ("broker", "password", BY_PASSWORD | {"ca_file": "stranger"}, "certificate is not trusted"),
        ("broker", "password", {"password_file": "password"}, "certificate is not trusted"),
        ("other", "password", BY_PASSWORD, "mismatch"),
        ("broker", "certificate", {"ca_file": "ca"}, "client certificate"),
    ],
)
def test_tls_logins(broker, outbox, publish, pem, presents, demands, files, fault):
    demand = {
        "password": [broker.passwords("room-12", "sesame ü")],
        "certificate": ["require_certificate true", "use_identity_as_username true"],
    }[demands]
    broker.start(f"cafile {pem}/ca", f"certfile {pem / presents}", f"keyfile {pem / presents}.key", *demand)
    heard, sent = broker.subscribe(), put(outbox, 300)
    paths = {key: pem / name for key, name in files.items()}
    publisher = publish(url=broker.url.replace("mqtt", "mqtts"), username="room-12", **paths)
    if fault:
        until(lambda: fault in publisher.fault and outbox.status.stored == {TYPE: 300, ALERT: 0})
        assert heard.messages == []
    else:
        until(lambda: ids(heard) == sent)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"ca_file": "absent"}, "absent: cannot load it as a PEM CA"),
        ({"ca_file": "password"}, "password: cannot load it as a PEM CA"),
        ({"certificate_file": "unit", "key_file": "broker.key"}, "broker.key: cannot load a PEM certificate"),
        ({"password_file": "absent"}, "absent: cannot read the password file"),
    ],
)
def test_an_unusable_secret_is_named_at_once(pem, files, message):
    with pytest.raises(InputError, match=message):
        Login(BrokerSettings(url="mqtts://127.0.0.1", **{key: pem / name for key, name in files.items()}))
