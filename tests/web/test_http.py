import base64
import socket
import ssl
from contextlib import ExitStack, contextmanager

import httpx
import pytest
import trustme
from cryptography.hazmat.primitives import serialization
from prometheus_client.parser import text_string_to_metric_families
from starlette.requests import Request

from roomscribe.errors import InputError
from roomscribe.web import guard, listener
from roomscribe.web.server import WebServer
from tests.web.unit import certify

PASSWORD = "grüne: Tür"
PRIVATE_PATHS = (
    "/",
    "/api/now",
    "/api/history",
    "/api/summary.csv",
    "/static/main.js",
    "/healthz/",
    "/not-there",
)


@contextmanager
def serving(unit, host="127.0.0.1", verify=False, **settings):
    with WebServer(unit.board, host, 0, **settings) as web:
        url = httpx.URL(web.url).copy_with(host="127.0.0.1")
        with httpx.Client(base_url=url, verify=verify, trust_env=False, timeout=30) as client:
            yield client


@pytest.fixture
def client(unit):
    with serving(unit, allowed_hosts=["Room-12.example.org", "2001:db8::12"]) as client:
        yield client


@pytest.fixture
def secured(unit, tmp_path):
    """A server on every interface, as on a ward."""
    authority, certificate, key = certify(tmp_path)
    trust = ssl.create_default_context()
    authority.configure_trust(trust)
    unit.see()
    with serving(unit, "0.0.0.0", trust, password=PASSWORD, certificate=certificate, key=key) as client:
        yield client


def metrics(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def test_health_follows_the_loop_and_reports_the_parts(unit, client):
    def health():
        response = client.get("/healthz")
        return response.status_code, response.json()

    assert health() == (503, {"status": "starting"})
    unit.see()
    assert health() == (200, {"status": "ok", "sensor": True, "broker": True, "storage": True})
    assert client.head("/healthz").status_code == 200
    unit.see(broker_ok=False)
    assert health() == (200, {"status": "degraded", "sensor": True, "broker": False, "storage": True})
    unit.wait(6)
    assert health() == (503, {"status": "stalled"})
    assert metrics(client)["roomscribe_running",] == metrics(client)["roomscribe_sensor_ok",] == 0
    assert "room" not in client.get("/api/now").json()


def test_the_outbox_gauge_is_there_from_the_start(unit, client):
    gauge = ("roomscribe_outbox_events", "roomscribe.description")
    assert metrics(client)[gauge] == 0
    unit.see(outbox_events={"roomscribe.description": 7}, dropped_events=2)
    assert metrics(client)[gauge] == 7
    assert metrics(client)["roomscribe_dropped_events_total",] == 2
    assert metrics(client)["roomscribe_frames_total",] == 900
    unit.see(outbox_events={})
    assert metrics(client)[gauge] == 0


def test_what_needs_no_login_is_the_same_whatever_the_resident_does(unit, client):
    unit.see("empty")
    empty = client.get("/healthz").text, client.get("/metrics").text
    unit.see("watching", sensor_note="another note")
    unit.describe()
    assert (client.get("/healthz").text, client.get("/metrics").text) == empty


@pytest.mark.parametrize("path", ["/", "/api/now", "/not-there"])
def test_every_answer_carries_the_policy_and_is_not_stored(client, path):
    headers = client.get(path).headers
    assert headers["content-security-policy"].startswith("default-src 'none'")
    assert "unsafe" not in headers["content-security-policy"]
    assert headers["cache-control"] == "no-store"


def test_nothing_but_the_pages_own_files_is_served(client):
    for path in ("/docs", "/openapi.json", "/static/..%2Fboard.py", "/static/board.py"):
        assert client.get(path).status_code == 404


def test_only_the_units_own_names_are_answered(client):
    for host in ("localhost:80", "127.0.0.1", "[::1]:8080", "ROOM-12.example.org.:443", "[2001:db8::12]"):
        assert client.get("/metrics", headers={"host": host}).status_code == 200, host
    for host in ("other.example", "localhost.other.example", "127.0.0.1.example:80", "192.0.2.1", "[::1", ""):
        for path in ("/", "/api/history", "/metrics"):
            assert client.get(path, headers={"host": host}).status_code == 400, host


@pytest.mark.parametrize("headers", [{"host": "room-12.example.org"}, {"x-forwarded-for": "192.0.2.7"}])
def test_a_proxy_does_not_open_a_page_that_has_no_password(unit, client, headers):
    assert {client.get(path, headers=headers).status_code for path in PRIVATE_PATHS} == {403}
    assert client.get("/metrics", headers=headers).status_code == 200
    with serving(unit, password=PASSWORD, allowed_hosts=["room-12.example.org"]) as behind_a_proxy:
        assert behind_a_proxy.get("/", headers=headers, auth=("", PASSWORD)).status_code == 200


def test_without_the_password_nothing_tells_of_a_pause_for_personal_care(unit, secured):
    before = secured.get("/healthz").text, secured.get("/metrics").text
    unit.see(frames=1800)
    assert secured.get("/metrics").text == before[1]
    unit.see("private", frames=1800)
    assert (secured.get("/healthz").text, secured.get("/metrics").text) == before
    assert "roomscribe_frames_total 1800" in secured.get("/metrics", auth=("", PASSWORD)).text


def test_on_the_network_all_but_health_and_metrics_needs_the_password(secured):
    for path in PRIVATE_PATHS:
        response = secured.get(path)
        assert response.status_code == 401
        assert response.headers["www-authenticate"].startswith("Basic")
    for wrong in ("Basic", "Basic a", b"Basic \xff", "Bearer token"):
        assert secured.get("/", headers={"authorization": wrong}).status_code == 401
    assert secured.get("/", headers={"cookie": f"{guard.COOKIE}=".encode() + b"\xff"}).status_code == 401
    assert secured.get("/healthz").status_code == secured.get("/metrics").status_code == 200
    assert secured.get("/", auth=("", PASSWORD), headers={"host": "other.example"}).status_code == 400
    assert secured.get("/api/now", auth=("anyone", PASSWORD)).json()["room"] == "watching"


def test_wrong_passwords_are_limited_but_shut_out_neither_monitoring_nor_a_signed_in_nurse(secured):
    nurse = {"cookie": secured.get("/", auth=("", PASSWORD)).headers["set-cookie"].partition(";")[0]}
    secured.cookies.clear()
    tries = [
        secured.get("/", auth=("", "wrong"), headers={"x-forwarded-for": f"192.0.2.{n}"}) for n in range(7)
    ]
    assert [response.status_code for response in tries] == [401] * 5 + [429] * 2
    assert secured.get("/", auth=("", PASSWORD)).status_code == 429
    assert secured.get("/healthz").status_code == secured.get("/metrics").status_code == 200
    assert secured.get("/api/now", headers=nurse).status_code == 200


def test_the_limit_is_per_address_and_in_all_and_ends_by_itself(unit):
    login = guard.Login(PASSWORD, lambda: unit.steady_s)

    def status(address, password):
        header = (b"authorization", b"Basic " + base64.b64encode(f":{password}".encode()))
        refusal = login.refusal(Request({"type": "http", "client": (address, 1), "headers": [header]}))
        return refusal.status_code if refusal else 200

    assert [status("a", "wrong") for _ in range(6)] == [401] * 5 + [429]
    assert status("b", PASSWORD) == 200
    assert [status(str(n), "wrong") for n in range(46)] == [401] * 45 + [429]
    unit.wait(guard.WINDOW_S)
    assert status("a", PASSWORD) == 200


def test_stuck_browsers_hold_up_neither_others_nor_the_stop(unit, monkeypatch):
    monkeypatch.setattr(listener, "MAX_CONNECTIONS", 8)
    for _ in range(100):
        unit.describe("a long sentence " * 100)
    with ExitStack() as sockets, serving(unit) as client:  # the server stops first
        address = (client.base_url.host, client.base_url.port)
        silent = [sockets.enter_context(socket.create_connection(address, 30)) for _ in range(20)]
        deaf = sockets.enter_context(socket.create_connection(address, 30))
        deaf.sendall(b"GET /api/history HTTP/1.1\r\nHost: localhost\r\n\r\n" * 200)  # 34 MB, never read
        silent[-1].sendall(b"GET / HT")

        unit.see()
        assert client.get("/api/now").json()["room"] == "watching"
        assert silent[0].recv(1) == b""  # it made way


def test_unfinished_handshakes_count_and_a_stuck_device_loses_only_its_own(secured, monkeypatch):
    monkeypatch.setattr(listener, "MAX_CONNECTIONS", 4)
    address = (secured.base_url.host, secured.base_url.port)

    def own_port():
        return secured.get("/healthz").extensions["network_stream"].get_extra_info("client_addr")

    before = own_port()
    with ExitStack() as sockets:
        stuck = [
            sockets.enter_context(socket.create_connection(address, 30, ("127.0.0.2", 0))) for _ in range(6)
        ]
        assert [each.recv(1) for each in stuck[:3]] == [b""] * 3
        assert own_port() == before


@pytest.mark.parametrize("rest", ["Content-Length: 99\r\n\r\n{", "Transfer-Encoding: chunked\r\n\r\nzz\r\n"])
def test_a_command_that_breaks_off_or_is_garbled_does_not_fill_the_log(unit, caplog, rest):
    with serving(unit) as client:
        for path in ("/api/command", "/not-there"):
            with socket.create_connection((client.base_url.host, client.base_url.port), 30) as phone:
                head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
                phone.sendall((head + rest).encode())
        client.get("/")
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


def test_the_port_is_free_again_after_the_stop(unit):
    with serving(unit) as client:
        port = client.get("/").url.port
        with pytest.raises(InputError, match=f"127.0.0.1 port {port}: address already in use$"):
            WebServer(unit.board, "127.0.0.1", port)
    with WebServer(unit.board, "localhost", port) as web:
        assert web.url == f"http://localhost:{port}/"


@pytest.mark.parametrize("host", ["0.0.0.0", "0", "[::]"])
def test_off_loopback_needs_both_a_password_and_tls(unit, tmp_path, host):
    _, certificate, key = certify(tmp_path)
    for settings in ({}, {"password": PASSWORD}, {"certificate": certificate, "key": key}):
        with pytest.raises(InputError, match="needs a password and TLS"):
            WebServer(unit.board, host, 0, **settings)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"password": ""}, "password is empty"),
        ({"port": 70000}, "not 70000"),
        ({"host": "a..b"}, "'a..b': no such address"),
        ({"allowed_hosts": ["*"]}, "allowed host '\\*'"),
        ({"allowed_hosts": ["https://room-12/"]}, "allowed host 'https://room-12/'"),
    ],
)
def test_a_bad_setting_is_named(unit, settings, cause):
    with pytest.raises(InputError, match=cause):
        WebServer(unit.board, **{"host": "127.0.0.1", "port": 0} | settings)


def test_bad_certificate_files_are_named(unit, tmp_path):
    _, certificate, key = certify(tmp_path)
    trustme.CA().private_key_pem.write_to_path(tmp_path / "other.key")
    (tmp_path / "empty.crt").touch()
    (tmp_path / "locked.key").write_bytes(
        serialization.load_pem_private_key(key.read_bytes(), None).private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.BestAvailableEncryption(b"secret"),
        )
    )
    for files, cause in [
        ((certificate, None), "page.crt: .* both a certificate and its key"),
        ((certificate, tmp_path / "gone.key"), "gone.key: cannot be read: No such file"),
        ((certificate, tmp_path / "other.key"), "other.key: is not the key of"),
        ((certificate, tmp_path / "locked.key"), "locked.key: .* unencrypted"),
        ((tmp_path / "empty.crt", key), "empty.crt.*not a PEM certificate"),
    ]:
        with pytest.raises(InputError, match=cause):
            WebServer(unit.board, "127.0.0.1", 0, PASSWORD, *files)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 400),  # a program: it gets as far as its misspelt command
        ({"sec-fetch-site": "same-origin", "origin": "null"}, 400),
        ({"sec-fetch-site": "cross-site"}, 403),
        ({"sec-fetch-site": "same-site"}, 403),
        ({"origin": "http://127.0.0.1:1"}, 403),
        ({"origin": "null"}, 403),
        ({"content-type": "text/plain"}, 403),  # which any site's form can send
    ],
)
def test_only_the_units_own_page_can_send_a_command(client, headers, status):
    assert client.post("/api/command", json={"command": "misspelt"}, headers=headers).status_code == status


def test_a_command_needs_the_password(secured):
    assert secured.post("/api/command", json={"command": "test_alert"}).status_code == 401
