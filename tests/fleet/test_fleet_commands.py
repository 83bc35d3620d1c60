"""`watch`, `fleet` and the example subscriber, against a real Mosquitto."""

import contextlib
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import trustme

from roomscribe.cli import main
from roomscribe.fleet import orders
from roomscribe.messages.inbox import Refused
from tests.appliance import Running
from tests.delivery.parts import alert, event
from tests.fleet.parts import incident, start_unit_fixture  # noqa: F401
from tests.mosquitto import broker_fixture, until  # noqa: F401


def online(heard, count):
    until(lambda: len({m.topic for m in heard.on("availability") if m.payload == b"online"}) == count)


def fleet(broker, *arguments):
    return main(["fleet", "--broker", broker.url, *arguments])


def test_the_table_has_every_unit_and_the_status_tells_of_trouble(broker, start_unit, capsys):
    heard = broker.start().subscribe()
    start_unit("room-2", backlog=4)
    start_unit("room-10", room="watching", incidents=[incident()])
    online(heard, 2)
    assert fleet(broker, "--listen", "1") == 3
    _, first, second, *totals = capsys.readouterr().out.splitlines()
    assert first.split() == ["room-2", "empty", "m-1", "-", "-", "1.0", "4"]
    assert second.startswith("room-10  watching") and second.endswith("INCIDENT: fall open (i-1)")
    assert "Models: m-1 (2)" in totals
    assert fleet(broker, "room-2", "--listen", "1", "--json") == 0
    assert json.loads(capsys.readouterr().out)["backlog"] == 4


def test_two_boards_of_one_name_are_flagged(broker, start_unit, capsys):
    heard = broker.start().subscribe()
    for board in "ab":
        start_unit(folder=board, board=board, run=board)
    until(lambda: len({json.loads(m.payload)["heartbeat"]["board"] for m in heard.on("state")}) == 2)
    assert fleet(broker, "--listen", "2") == 3
    assert "CLONED: two units use this name (boards a, b)" in capsys.readouterr().out


def test_commands_reach_the_named_units_and_each_answer_is_told(broker, start_unit, capsys, monkeypatch):
    monkeypatch.setattr(orders, "ANSWER_WITHIN_S", 2)
    heard, obeyed = broker.start().subscribe(), []
    units = [start_unit(name, incidents=[incident(f"i-{name}")]) for name in ("a", "b", "mute", "other")]
    start_unit("calm")
    online(heard, 5)

    def refuse(_command):
        raise Refused("no \x1b[2J")

    def serve():
        for unit, obey in ((units[0], obeyed.append), (units[1], refuse), (units[3], obeyed.append)):
            unit.inbox.serve(obey)
        return sending.done()

    with ThreadPoolExecutor() as pool:
        sending = pool.submit(fleet, broker, "a", "b", "mute", "calm", "gone", "--send", "acknowledge")
        until(serve)
    assert sending.result() == 1
    assert [(command.incident, bool(command.expires)) for command in obeyed] == [("i-a", True)]
    assert sorted(capsys.readouterr().out.splitlines()) == [
        "a: done",
        r"b: FAILED: no \x1b[2J",
        "calm: FAILED: not sent: no incident is open",
        "gone: FAILED: not sent: the unit is missing",
        "mute: FAILED: no answer; it may or may not have obeyed",
    ]


def test_a_commands_values_are_read_as_typed():
    command = orders.parse(["Privacy", "on=true", "minutes=20"])
    assert (command.on, command.minutes) == (True, 20)
    assert orders.parse(["close", "incident=12"]).incident == "12"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--send test-alert", "name the units before --send"),
        ("--send test_alert room-1", "name the units before --send"),
        ("room-* --send close", "name each unit in full"),
        ("a --send reboot", "no such command; use 'acknowledge'"),
        ("a --send privacy on=perhaps", "on: Input should be a valid boolean"),
        ("a --send privacy", "on: Field required"),
        ("", "cannot connect"),
    ],
)
def test_a_mistake_is_named(broker, capsys, arguments, message):
    assert fleet(broker, *arguments.split()) == 1
    assert message in capsys.readouterr().err


def test_tls_and_the_login_come_from_the_settings_file(broker, start_unit, tmp_path, capsys):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem := tmp_path / "b.pem")
    heard = broker.start(f"certfile {pem}", f"keyfile {pem}", broker.passwords("nurse", "secret")).subscribe()
    (config := tmp_path / "staff.toml").write_text(
        f'[broker]\nurl = "mqtts://127.0.0.1:{broker.port}"\nca_file = "ca.pem"\n'
        'username = "nurse"\npassword_file = "password"\n'
    )

    def attempt(password):
        (tmp_path / "password").write_text(password)
        return main(["fleet", "--config", str(config), "--listen", "1"]), capsys.readouterr().err

    assert "refused the login" in attempt("wrong")[1]
    assert "no unit was found" in attempt("secret")[1]
    start_unit(url=f"mqtt://127.0.0.1:{broker.side_port}")
    online(heard, 1)
    assert attempt("secret") == (0, "")


def test_watch_and_follow_go_through_a_broker_restart(broker, start_unit, tmp_path):
    broker.start()
    mine, other = start_unit("east-1"), start_unit("west-1")
    with contextlib.ExitStack() as running:
        watch = Running(tmp_path / "watch", ["watch", "east-*", "--broker", broker.url])
        follow = Running(tmp_path / "follow", ["fleet", "--follow", "--broker", broker.url])
        running.callback(watch.stop), running.callback(follow.stop)
        watch.said("listening"), follow.said("west-1 +empty")
        other.outbox.put(event())
        mine.outbox.put(event())
        watch.said("east-1  a person waves")
        broker.stop()
        watch.said("NO ROOM IS SEEN"), follow.said("NOTHING IS KNOWN")
        broker.start()
        watch.said("back; events may have been missed")
        mine.outbox.put(alert())
        watch.said(r"east-1  ALERT open: a person has fallen \(a\)")
        mine.close()
        watch.said("east-1  NOT SEEN: offline"), follow.said("east-1 +offline")
    assert "west-1" not in watch.output


def test_the_example_subscriber_prints_each_event_once(broker):
    example = Path(__file__).parents[2] / "examples" / "subscriber.py"
    client = broker.start().subscribe().client
    twice, last = event().model_dump_json(), alert().model_dump_json()
    client.publish("roomscribe/room-12/descriptions", twice, qos=1, retain=True)  # greets the subscription
    command = [sys.executable, example, "127.0.0.1", str(broker.port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline().endswith(" roomscribe/room-12 'a person waves'\n")
            client.publish("roomscribe/room-12/descriptions", twice, qos=1)
            client.publish("roomscribe/room-12/descriptions", last, qos=1)
            assert process.stdout.readline().endswith("'a person has fallen'\n")
        finally:
            process.kill()
