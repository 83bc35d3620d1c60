"""Checks of the daemon, its camera, consent and its broker. A running daemon is asked; nothing is tried."""

from __future__ import annotations

import importlib.util
import re
import secrets
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone

from roomscribe import __version__
from roomscribe.config import Settings
from roomscribe.delivery.connection import BrokerError, Login
from roomscribe.doctor.findings import Finding, fail, ok, skip, warn
from roomscribe.doctor.patient import Patient
from roomscribe.errors import InputError
from roomscribe.privacy.consent import ConsentFile
from roomscribe.sources.opening import open_source

RENEW_WITHIN = timedelta(days=90)
_RESTART = "sudo systemctl restart roomscribe"
_LOG = "see journalctl -u roomscribe -n 50"
_CREDENTIALS = "give this unit's own files to install.sh --credentials"
_BROKER_MENDS = {
    r"expired|not yet valid": "check the clock; if it is right, renew the certificate",
    r"mismatch": "in broker.url, use the name that the broker's certificate was made for",
    r"not trusted": "set broker.ca_file to the CA that signed the broker's certificate",
    r"refused a message": "allow the topic in the broker's rights; unit must be the name that it logs in by",
    r"refused the login": _CREDENTIALS,
    r"TLS failed|no answer": f"check the scheme and port of broker.url, and {_CREDENTIALS}",
    r"": "check broker.url, the network, and that the broker runs",
}


def daemon(settings: Settings, patient: Patient) -> Iterator[Finding]:
    now = patient.now
    if not patient.running:
        yield warn("it is not running, so nobody is watched", f"{_RESTART}; if it stops again, {_LOG}")
    elif not (now or patient.silence):
        yield skip("it runs, but its page has no fixed port at which to ask it")
    elif not now:
        yield fail(f"it runs, but its page at {settings.http.listen} fails: {patient.silence}", _RESTART)
    elif now["pulse"] != "running":
        yield fail(f"its loop is {now['pulse']}", f"wait a minute for the watchdog, then {_LOG}")
    elif (now["unit"], now["version"]) != (settings.unit, __version__):
        yield warn(f"it still runs as {now['unit']}, version {now['version']}", _RESTART)
    else:
        yield ok(f"it runs version {now['version']}, with the model {now['model']}")
    if fault := patient.fault("storage"):
        yield fail(fault, "make room on the disk, or replace it if dmesg shows errors")


def camera(settings: Settings, patient: Patient) -> Iterator[Finding]:
    if settings.source == "none":
        yield warn("no source is set, so nothing is watched", 'set source = "kinect"')
    elif settings.source != "kinect":
        try:
            open_source(settings.source)
            yield warn(f"{settings.source} is replayed, and the room is not watched", 'set source = "kinect"')
        except InputError as error:
            yield fail(str(error), 'set source to "kinect", or to a recording')
    elif not importlib.util.find_spec("pyk4a"):
        yield fail("its driver, pyk4a, is not installed", "give Microsoft's libk4a to install.sh --debs")
    elif (fault := patient.fault("sensor")) is None:
        yield skip("its driver is installed; only the running daemon opens it, so start that and ask again")
    elif patient.now["room"] == "private":
        yield warn("it is off, for privacy or for want of consent", "see the status page")
    elif fault:
        yield fail(fault, f"uncover it, mend what usb and display say below, and {_LOG}")
    elif not patient.now["floor_found"]:
        yield fail("it finds no floor, so it would see no fall", "tilt it down, by the status page's plan")
    elif not patient.now.get("floor_clear", True):
        yield warn("something of a person's size lies on the floor", "go and look, and clear it away")
    else:
        yield ok("it sees the room and its floor")


def consent(settings: Settings) -> Iterator[Finding]:
    if record := ConsentFile(settings.state_folder, settings.unit).read():
        yield ok(f"it was recorded on {record.time.astimezone():%Y-%m-%d}")
    else:
        yield fail(
            "none is recorded for this unit and board, so the camera stays off",
            'once the resident has agreed: sudo roomscribe consent --by "WHO, OR WHERE THE FORM IS"',
        )


def broker(settings: Settings, patient: Patient) -> Iterator[Finding]:
    url = settings.broker.url
    try:
        login = Login(settings.broker)
    except InputError as error:
        yield fail(str(error), _CREDENTIALS)
        return
    # A broker may know a unit by its certificate alone, and then a second login would push the daemon off.
    fault = patient.fault("broker") if patient.running else _try(login)
    if fault is None:
        yield skip("the daemon does not tell, and a second login could disturb it")
    elif fault:
        mend = next(mend for sign, mend in _BROKER_MENDS.items() if re.search(sign, fault))
        yield fail(f"{url}: {fault}", mend)
    else:
        yield ok(f"{url} {'is connected' if patient.running else 'takes the login'}")
    if not (settings.broker.tls or settings.broker.address.is_loopback):
        yield warn("care records cross the network unencrypted", "use mqtts://")


def certificates(settings: Settings) -> Iterator[Finding]:
    """The unit's own. A file of several CAs is as good as the one that lasts longest."""
    from cryptography.x509 import load_pem_x509_certificates

    files = settings.broker.ca_file, settings.broker.certificate_file, settings.http.certificate_file
    for path in filter(None, files):
        try:
            ends = [each.not_valid_after_utc for each in load_pem_x509_certificates(path.read_bytes())]
        except (OSError, ValueError):  # the checks of the broker and the daemon name that
            continue
        end = max(ends) if path == settings.broker.ca_file else min(ends)
        if (left := end - datetime.now(timezone.utc)) < RENEW_WITHIN:
            yield (warn if left > timedelta() else fail)(
                f"{path} is valid only until {end:%Y-%m-%d}", "check the clock; if it is right, renew it"
            )


def _try(login: Login) -> str:
    try:
        login.connect(f"roomscribe-doctor-{secrets.token_hex(4)}").leave()
    except BrokerError as error:
        return str(error)
    return ""
