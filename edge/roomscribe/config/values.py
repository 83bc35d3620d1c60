"""The kinds of value that settings have, each read as people type it."""

from __future__ import annotations

import ipaddress
import os
import re
from datetime import time
from pathlib import Path
from typing import Annotated, NamedTuple
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationInfo,
)

MAX_UNIT_CHARACTERS = 64
_NAMED_SOURCES = ("none", "kinect")

_PROVIDERS = {name.lower(): f"{name}ExecutionProvider" for name in ("CPU", "CUDA", "Tensorrt")}
_MQTT_PORTS = {"mqtt": 1883, "mqtts": 8883}


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"


def _address(url: str, default_port: int | None, form: str) -> Address:
    try:
        parts = urlsplit(url)
        port = default_port if parts.port is None else parts.port
        host = (parts.hostname or "").encode("idna").decode()
    except ValueError:
        raise ValueError(f"must look like {form}") from None
    if "@" in parts.netloc:
        raise ValueError("must not hold a login; use the settings username and password_file")
    if not host or port is None or parts.path.strip("/") or parts.query or parts.fragment:
        raise ValueError(f"must look like {form}")
    return Address(host, port)


def broker_address(url: str) -> Address:
    port, form = _MQTT_PORTS.get(url.partition("://")[0]), "mqtts://HOST:PORT or mqtt://HOST:PORT"
    address = _address(url, port, form)
    if port is None or address.port == 0:
        raise ValueError(f"must look like {form}")
    return address


def _broker_url(url: str) -> str:
    url = url.strip().lower()
    broker_address(url)
    return url


def _web_url(url: str) -> str:
    parts = urlsplit(url := url.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or set(url) & set("@?#"):
        raise ValueError("must look like https://HOST/FOLDER or http://HOST:PORT, without a login")
    return url


def _listen(text: object) -> Address:
    return _address(f"//{str(text).strip()}", None, "HOST:PORT, such as 127.0.0.1:8080")


def _unit(name: str) -> str:
    """A unit's name is one level of a topic, and the name of a folder."""
    if not 0 < len(name) <= MAX_UNIT_CHARACTERS:
        raise ValueError(f"must have 1 to {MAX_UNIT_CHARACTERS} characters")
    if set(name) & set("/+#") or not name.isprintable() or name != name.strip() or name[0] == ".":
        raise ValueError(
            f"{name!r} cannot be part of an MQTT topic: leave out / + #, control characters, "
            "a leading dot and spaces at either end"
        )
    return name


def _language(code: str) -> str:
    if not re.fullmatch(r"[a-z]{2,3}(-[a-z0-9]{2,8})*", code := code.strip().lower().replace("_", "-")):
        raise ValueError("must be a language's code, such as en or de")
    return code


def _time_of_day(value: object) -> time:
    """TOML's own 06:00:00, or text such as 6:00."""
    found = re.fullmatch(r"([01]?\d|2[0-3]):([0-5][05])(:00)?", str(value).strip())
    if not found:
        raise ValueError(f'must be a time on the five minutes, from "00:00" to "23:55", not {str(value)!r}')
    return time(int(found[1]), int(found[2]))


def _path(value: object, info: ValidationInfo) -> Path:
    if not isinstance(value, str | Path) or not str(value) or "\0" in str(value):
        raise ValueError("must be a path, in quotes")
    return (info.context or Path()) / os.path.expanduser(value)  # noqa: PTH111 (pathlib's raises on ~nobody)


def _source(name: str, info: ValidationInfo) -> str:
    if name.lower() in _NAMED_SOURCES:
        return name.lower()
    return str(_path(name, info)) if info.context else name  # a flag's path stays as it was given


def _provider(name: str) -> str:
    """onnxruntime's name for it."""
    if name.lower() in _PROVIDERS:
        return _PROVIDERS[name.lower()]
    if not name.endswith("ExecutionProvider"):
        raise ValueError(
            f"must be cpu, cuda, tensorrt, or a name that ends in ExecutionProvider, not {name!r}"
        )
    return name


DigitsAsText = BeforeValidator(lambda value: str(value) if type(value) is int else value)  # unit = 12
File = Annotated[Path, BeforeValidator(_path)]  # in a settings file, relative to that file
BrokerUrl = Annotated[str, AfterValidator(_broker_url)]
WebUrl = Annotated[str, AfterValidator(_web_url)]
Listen = Annotated[Address, BeforeValidator(_listen)]
UnitName = Annotated[str, DigitsAsText, AfterValidator(_unit)]
Language = Annotated[str, AfterValidator(_language)]
TimeOfDay = Annotated[time, BeforeValidator(_time_of_day)]
SourceName = Annotated[str, Field(min_length=1), AfterValidator(_source)]
Provider = Annotated[str, AfterValidator(_provider)]
