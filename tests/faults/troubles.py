"""Stories of a broker, a disk, a clock, a sensor or a browser that fails, while the other parts go on."""

import contextlib
import signal
import socket
import time

from tests.sources import cameras

DAY_S = 86400


def the_broker_is_down(rig):
    rig.stop_broker()
    rig.expect("/healthz names the broker", lambda: rig.fails("broker"))
    rig.expect_backlog()
    rig.press("test_alert")
    rig.expect("an alert is stored", lambda: rig.stored("alerts"))
    rig.kill()
    rig.start_broker()
    rig.expect_offline()


def the_broker_restarts(rig):
    time.sleep(rig.random.uniform(0, 0.3))
    rig.start_broker()
    rig.expect_events()


def the_broker_hangs(rig):
    rig.broker.process.send_signal(signal.SIGSTOP)
    rig.expect_backlog()
    rig.press("test_alert")
    if rig.patient:
        rig.expect("/healthz names the broker", lambda: rig.fails("broker"))
        rig.expect_backlog()
    rig.broker.process.send_signal(signal.SIGCONT)


def the_broker_refuses_the_login(rig):
    rig.start_broker(admits=False)
    rig.expect("the page gives the cause", lambda: "refused the login" in rig.request("/api/now"))
    rig.expect_backlog()


def the_disk_fills(rig):
    _fail_while_running(rig, rig.machine.fill_disk)


def the_disk_turns_read_only(rig):
    _fail_while_running(rig, rig.machine.protect_disk)


def the_disk_is_full_at_the_start(rig):
    _fail_at_the_start(rig, rig.machine.fill_disk)


def the_disk_is_read_only_at_the_start(rig):
    _fail_at_the_start(rig, rig.machine.protect_disk)


def _fail_while_running(rig, spoil):
    """What happens meanwhile is told at once, and is stored when the disk is back."""
    rig.expect("/healthz names the storage", lambda: spoil() or rig.fails("storage"))
    rig.expect_events()
    _expect_an_alert(rig)
    rig.machine.mend_disk()
    rig.expect("the storage recovers", lambda: rig.works("storage"))
    rig.kill()


def _fail_at_the_start(rig, spoil):
    rig.open_incident()
    rig.start_broker(admits=False)
    rig.expect_backlog()
    rig.kill()
    spoil()
    rig.start_broker()
    rig.start()
    rig.expect("/healthz names the storage", lambda: rig.fails("storage"))
    rig.settle()
    rig.expect_events()
    rig.machine.mend_disk()
    rig.expect("the storage recovers", lambda: rig.works("storage"))


def _expect_an_alert(rig):
    before = _test_alerts(rig)
    rig.command("test_alert")
    rig.expect("an alert gets through", lambda: _test_alerts(rig) > before)


def _test_alerts(rig):
    return len({alert["id"] for alert in rig.observer.heard("alerts") if alert["data"]["test"]})


def it_boots_in_1970_and_its_clock_jumps(rig):
    def expect_year(year):
        rig.expect(
            "events follow the clock",
            lambda: any(each["time"].startswith(year) for each in rig.observer.heard("descriptions")),
        )

    rig.open_incident()
    rig.start_broker(admits=False)
    rig.expect_backlog()
    rig.kill()
    rig.start_broker()
    rig.machine.reboot()
    rig.machine.set_clock(5)
    rig.start()
    expect_year("1970")
    rig.machine.set_clock(2.2e9)
    expect_year("2039")
    rig.machine.set_clock(1e9)
    expect_year("2001")
    if rig.patient:
        _expect_an_alert(rig)
        before = _test_alerts(rig)
        rig.machine.set_clock(1e9 - 400 * DAY_S)
        rig.expect("an alert is repeated", lambda: _test_alerts(rig) > before)
    rig.settle()

    rig.command("privacy", on=True, minutes=240)
    rig.expect_room("private")
    rig.observer.begin_darkness("a pause has not ended")
    rig.machine.set_clock(2.2e9)
    rig.expect("a pause's end moves with the clock", lambda: rig.observer.state["privacy"]["until"] > "2039")
    rig.command("privacy", on=False)
    rig.kill()
    rig.machine.mend_clock()


def the_sensor_stalls(rig):
    depth, *rest = cameras.raw_frame()
    noisy = [(depth + step, *rest) for step in range(3)]
    bench = cameras.Bench(rig.folder / f"camera-{rig.observer.run}", noisy)
    rig.start("kinect", bench.environment)
    rig.press("consent", by="the fault run")
    for trouble in ("stalls", "hangs", "unplugged", "crashes") if rig.patient else ("stalls",):
        rig.expect_room("empty")
        bench.begin(trouble)
        rig.expect_room("blind")
        rig.observer.begin_darkness(f"the camera {trouble}")
        rig.expect("/healthz names the sensor", lambda: rig.fails("sensor"))
        _expect_an_alert(rig)
        rig.observer.end_darkness()
        bench.end(trouble)
    rig.expect_room("empty")


def browsers_are_slow(rig):
    """Some ask for much and read nothing; others never finish their request."""
    head = "HTTP/1.1\r\nhost: localhost\r\n"
    requests = [
        f"GET /static/page.css {head}\r\n" * 500,
        f"GET /api/now {head}",
        f"POST /api/command {head}content-type: application/json\r\ncontent-length: 99\r\n\r\n{{",
    ]
    with contextlib.ExitStack() as links:
        for request in [requests[0], *requests[1:] * 10]:
            link = links.enter_context(socket.socket())
            link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
            link.connect(("127.0.0.1", rig.port))
            link.sendall(request.encode())
        rig.expect_events()
        _expect_an_alert(rig)
        rig.expect("another browser is served", lambda: rig.works("broker"))


def a_second_daemon_starts(rig):
    before = rig.observer.heard("availability").count("offline")
    with rig.machine.launch([*rig.arguments(), "--source", "none"], {}) as second:
        try:
            output, _ = second.communicate(timeout=60)
        finally:
            second.kill()
    assert second.returncode == 1 and "another Roomscribe daemon is using it" in output, output
    rig.expect_events()
    assert rig.observer.heard("availability").count("offline") == before, "it has pushed the first off"


def the_daemon_freezes(rig):
    """Too slow for the short form: the broker takes one and a half keep-alives to notice."""
    rig.process.send_signal(signal.SIGSTOP)
    rig.expect("a frozen unit is offline", lambda: rig.observer.availability == "offline")
    rig.process.send_signal(signal.SIGCONT)


BROKER = [the_broker_is_down, the_broker_restarts, the_broker_hangs, the_broker_refuses_the_login]
DISK = [
    the_disk_fills,
    the_disk_turns_read_only,
    the_disk_is_full_at_the_start,
    the_disk_is_read_only_at_the_start,
]
CLOCK = [it_boots_in_1970_and_its_clock_jumps]
NEIGHBOURS = [the_sensor_stalls, browsers_are_slow, a_second_daemon_starts]
