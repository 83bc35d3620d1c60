"""Who may ask: the Host check, the same-site rule, the password, and headers that confine a browser."""

from __future__ import annotations

import base64
import logging
import secrets
import time
from collections import deque
from collections.abc import Callable, Collection
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

OPEN_PATHS = ("/healthz", "/metrics")  # every other path is for staff
PROXY_HEADERS = ("forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
WINDOW_S = 60
WRONG_PER_ADDRESS = 5  # wrong passwords in a window
WRONG_IN_ALL = 50
COOKIE = "__Host-roomscribe"

HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "cache-control": "no-store",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
}
_RAW_HEADERS = [(name.encode(), value.encode()) for name, value in HEADERS.items()]

log = logging.getLogger(__name__)


def host_name(authority: str) -> str:
    """The name in a Host header, without port, brackets, capitals or final dot; empty if malformed."""
    try:
        return (urlsplit(f"//{authority}").hostname or "").removesuffix(".")
    except ValueError:
        return ""


def is_own(request: Request) -> bool:
    """Whether a request comes from the unit's own page, or from a program that is no browser.

    Browsers name the asking site; and no browser lets another site send JSON without our leave.
    """
    headers = request.headers
    if site := headers.get("sec-fetch-site"):
        same_site = site == "same-origin"
    else:
        same_site = "origin" not in headers or headers["origin"].partition("://")[2] == headers.get("host")
    return (
        same_site and headers.get("content-type", "").partition(";")[0].strip().lower() == "application/json"
    )


class Login:
    """HTTP Basic with any user name, and a limit on guesses.

    Past the limit no password is looked at, or the limit would slow no guesser. A browser that has signed in
    over TLS holds a cookie instead, so someone else's guesses never take the page from a nurse.
    """

    def __init__(self, password: str, clock: Callable[[], float] = time.monotonic) -> None:
        self._password = password.encode()
        self._clock = clock
        self._token = secrets.token_urlsafe()
        self._wrong: deque[tuple[float, str]] = deque(maxlen=WRONG_IN_ALL)  # when, and from which address
        self.cookie = f"{COOKIE}={self._token}; Path=/; Secure; HttpOnly; SameSite=Strict"

    def knows(self, request: Request) -> bool:
        return secrets.compare_digest(request.cookies.get(COOKIE, "").encode(), self._token.encode())

    def refusal(self, request: Request) -> Response | None:
        """None if the request carries the password."""
        scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "basic":
            now, address = self._clock(), request.client.host if request.client else ""
            recent = [guesser for when, guesser in self._wrong if now - when < WINDOW_S]
            if len(recent) >= WRONG_IN_ALL or recent.count(address) >= WRONG_PER_ADDRESS:
                wait = {"retry-after": str(WINDOW_S)}
                return PlainTextResponse("Too many wrong passwords. Try again in a minute.", 429, wait)
            if secrets.compare_digest(_password_in(credentials), self._password):
                return None
            self._wrong.append((now, address))
        challenge = {"www-authenticate": 'Basic realm="Roomscribe", charset="UTF-8"'}
        return PlainTextResponse("This page needs its password. Any user name will do.", 401, challenge)


def _password_in(credentials: str) -> bytes:
    try:
        return base64.b64decode(credentials).partition(b":")[2]
    except ValueError:
        return b""


class Guard:
    """Wraps the whole application, so that a route added later is protected without asking for it.

    The unit goes by its `own` host names, and by `aliases`. Routes learn `request.state.is_staff`.
    """

    def __init__(
        self, app: ASGIApp, own: Collection[str], aliases: Collection[str], login: Login | None
    ) -> None:
        self._app = app
        self._own, self._aliases = own, aliases
        self._login = login

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        headers = list(_RAW_HEADERS)
        refusal: Response | None = None
        # A foreign name that resolves to this unit would let that site's scripts read the page. The address
        # that the connection came in on is never foreign.
        host = host_name(request.headers.get("host", ""))
        is_direct = host in self._own or host == scope["server"][0]
        if not is_direct and host not in self._aliases:
            refusal = PlainTextResponse("This is not one of the unit's allowed host names.", 400)
        elif request.method not in ("GET", "HEAD") and not is_own(request):
            log.warning("ignored a request to the page from origin %.100r", request.headers.get("origin"))
            refusal = PlainTextResponse(
                "Commands are taken as JSON, and from this unit's own page only.", 403
            )
        else:
            if not self._login:  # then it listens on loopback, which a proxy would open to anyone
                if not is_direct or any(name in request.headers for name in PROXY_HEADERS):
                    refusal = PlainTextResponse("Behind a proxy, this page needs `http.password_file`.", 403)
            elif not self._login.knows(request):
                refusal = self._login.refusal(request)
                if refusal is None and scope["scheme"] == "https":
                    headers.append((b"set-cookie", self._login.cookie.encode()))
            request.state.is_staff = refusal is None
            if scope["path"] in OPEN_PATHS:
                refusal = None

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *headers]
            await send(message)

        await (refusal or self._app)(scope, receive, send_with_headers)
