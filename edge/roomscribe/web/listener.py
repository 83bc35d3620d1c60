"""A listening socket that limits its connections."""

from __future__ import annotations

import contextlib
import socket
from collections import Counter
from typing import Any

MAX_CONNECTIONS = 100  # a browser needs one, and six while it loads; with TLS, asyncio gives each 256 KiB


class Listener(socket.socket):
    """uvicorn keeps a silent connection for ever, and learns of one only after its TLS handshake.

    Here each counts from its first packet. Past the limit, the address that holds the most loses its oldest,
    so one stuck device takes neither the page from a nurse nor file handles from the daemon.
    """

    def __init__(self, listening: socket.socket) -> None:
        super().__init__(fileno=listening.detach())
        # Accepted sockets inherit this. Without it, each body waits some 40 ms behind its headers.
        self.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._hosts: dict[socket.socket, str] = {}  # by connection, oldest first

    def accept(self) -> tuple[socket.socket, Any]:
        connection, address = super().accept()
        self._hosts = {each: host for each, host in self._hosts.items() if each.fileno() >= 0}
        if len(self._hosts) >= MAX_CONNECTIONS:
            held = Counter(self._hosts.values())
            self._hang_up(max(self._hosts, key=lambda each: held[self._hosts[each]]))
        self._hosts[connection] = address[0]
        return connection, address

    def close(self) -> None:
        """Also ends every connection: an orderly close would wait for a browser that may never read."""
        for connection in list(self._hosts):
            self._hang_up(connection)
        super().close()

    def _hang_up(self, connection: socket.socket) -> None:
        """The event loop then finds it broken, and closes it."""
        del self._hosts[connection]
        with contextlib.suppress(OSError):  # it has ended already
            connection.shutdown(socket.SHUT_RDWR)
