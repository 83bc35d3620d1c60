"""The page's address, its TLS, and the thread that serves it."""

from __future__ import annotations

import asyncio
import ipaddress
import logging
import socket
import ssl
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from pathlib import Path

import h11
import uvicorn

from roomscribe.errors import InputError
from roomscribe.messages.inbox import Inbox
from roomscribe.web.app import create_app
from roomscribe.web.board import Board
from roomscribe.web.guard import Guard, Login, host_name
from roomscribe.web.listener import Listener

BACKLOG = 64  # connections that are accepted at one go, before any that had to make way is closed
CIPHERS = "ECDHE+AESGCM:ECDHE+CHACHA20"  # for TLS 1.2; left to itself, an older uvicorn offers TLS 1.0's
LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")


class WebServer:
    """Binds when it is made, and serves in a thread inside a `with` block.

    Raises InputError if the address cannot be had, if the certificate or key is unusable, or if the address
    is not loopback and the password or the certificate is missing.
    """

    def __init__(
        self,
        board: Board,
        host: str,
        port: int,
        password: str | None = None,
        certificate: Path | None = None,
        key: Path | None = None,
        allowed_hosts: Sequence[str] = (),
        inbox: Inbox | None = None,
    ) -> None:
        host = host.strip("[]")
        family, address = _resolve(host, port)
        if password == "":
            raise InputError("the status page's password is empty")
        if not address.is_loopback and not (password and certificate):
            raise InputError(
                f"the status page on {host} could be reached from the network, so it needs a password and "
                "TLS (a certificate and its key); without them, use 127.0.0.1"
            )
        if certificate or key:
            _check_tls(certificate, key)

        aliases = {_allowed(name) for name in allowed_hosts}
        own = {*LOOPBACK_NAMES, _allowed(host)}
        if not address.is_loopback:
            own |= {host_name(socket.gethostname() + suffix) for suffix in ("", ".local")}
        config = uvicorn.Config(
            Guard(create_app(board, inbox or Inbox()), own, aliases, Login(password) if password else None),
            http="h11",
            loop="asyncio",
            ws="none",
            lifespan="off",
            ssl_certfile=certificate,
            ssl_keyfile=key,
            ssl_ciphers=CIPHERS,
            backlog=BACKLOG,
            proxy_headers=False,  # or a guesser on loopback could claim any address
            server_header=False,
            log_config=None,
            log_level="error",
            access_log=False,
            timeout_graceful_shutdown=1,
        )
        config.load()
        logging.getLogger("uvicorn.error").addFilter(_is_our_fault)
        self._server = _Server(config)

        try:
            self._socket = Listener(socket.create_server((str(address), port), family=family))
        except OSError as error:
            cause = str(error.strerror).partition(" (")[0].lower()
            raise InputError(f"the status page cannot listen on {host} port {port}: {cause}") from error
        self._thread = threading.Thread(
            target=self._server.run, args=([self._socket],), name="web", daemon=True
        )

        name = socket.gethostname() if address.is_unspecified else f"[{host}]" if ":" in host else host
        self.url = f"{'https' if certificate else 'http'}://{name}:{self._socket.getsockname()[1]}/"

    def __enter__(self) -> WebServer:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._server.stop.set_result(None)
        self._thread.join()
        self._socket.close()


class _Server(uvicorn.Server):
    """Sleeps until it is asked something. uvicorn's own loop wakes ten times a second to look at a flag."""

    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self.stop: Future[None] = Future()
        self.stop.set_running_or_notify_cancel()  # so that a loop that fails cannot cancel it

    async def main_loop(self) -> None:
        await asyncio.wrap_future(self.stop)


def _is_our_fault(record: logging.LogRecord) -> bool:
    """uvicorn answers a garbled body itself, and then logs a traceback because the route answers too."""
    return not (record.exc_info and isinstance(record.exc_info[1], h11.LocalProtocolError))


def _resolve(
    host: str, port: int
) -> tuple[socket.AddressFamily, ipaddress.IPv4Address | ipaddress.IPv6Address]:
    """The address that will be bound, IPv4 first. Safety is judged by it, not by its name."""
    if not 0 <= port <= 65535:
        raise InputError(f"the status page's port must be from 0 to 65535, not {port}")
    try:
        family, _, _, _, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
    except (OSError, UnicodeError) as error:
        raise InputError(f"the status page cannot listen on {host!r}: no such address") from error
    return family, ipaddress.ip_address(address[0])


def _allowed(name: str) -> str:
    """As the guard will see it. An IPv6 address may be written without its brackets."""
    host = host_name(f"[{name}]" if name.count(":") > 1 and "[" not in name else name)
    if not host or "/" in name or "*" in name:
        raise InputError(f"the status page's allowed host {name!r} is not a name like room-12.example.org")
    return host


def _check_tls(certificate: Path | None, key: Path | None) -> None:
    if not (certificate and key):
        raise InputError(f"{certificate or key}: the status page needs both a certificate and its key")
    for path in (certificate, key):
        try:
            path.open("rb").close()
        except OSError as error:
            raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    try:
        # Without a password, OpenSSL would ask on the terminal for that of an encrypted key.
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
    except ssl.SSLError as error:
        if error.reason == "KEY_VALUES_MISMATCH":
            raise InputError(f"{key}: is not the key of the certificate {certificate}") from error
        raise InputError(
            f"{certificate}, {key}: not a PEM certificate and its unencrypted PEM key"
        ) from error
