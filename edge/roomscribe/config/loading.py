"""From a settings file and flags to settings, or to a message that says what to mend."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import tomli
from pydantic import (
    ValidationError,
)

from roomscribe.config.sections import BrokerSettings, Section, Settings
from roomscribe.config.values import Address
from roomscribe.errors import InputError

MAX_FILE_CHARACTERS = 2**20


def load_settings(path: Path | None = None, flags: Mapping[str, object] | None = None) -> Settings:
    """The file's settings, overridden by `flags`: values by dotted key, where None means not given."""
    from_file = _validate(_read_toml(path), path).model_dump(exclude_unset=True) if path else {}
    if "listen" in from_file.get("http", {}):
        from_file["http"]["listen"] = str(Address(*from_file["http"]["listen"]))
    for key, value in (flags or {}).items():
        section, _, name = key.rpartition(".")
        if value is not None:
            (from_file.setdefault(section, {}) if section else from_file)[name] = value
    settings = _validate(from_file, None)
    for conflict in _conflicts(settings.broker):
        raise InputError(f"{path}: {conflict}" if path else conflict)
    return settings


def read_secret(path: Path | None) -> str | None:
    """The one line of a password file. Its spaces count; blank lines around it do not."""
    if path is None:
        return None
    lines = [line for line in _read_text(path, "password").split("\n") if line.strip()]
    if len(lines) != 1:
        raise InputError(f"{path}: the password file {'has more than one line' if lines else 'is empty'}")
    return lines[0]


def _conflicts(broker: BrokerSettings) -> Iterator[str]:
    if not (broker.tls or broker.address.is_loopback or broker.allow_plaintext):
        yield (
            f"{broker.url} would send care records over the network unencrypted; "
            "use mqtts://, or set allow_plaintext = true under [broker] in the settings file"
        )
    if not broker.tls and (broker.ca_file or broker.certificate_file):
        yield f"[broker] names a certificate, but {broker.url} does not use TLS; write mqtts://"
    if broker.key_file and not broker.certificate_file:
        yield "broker.key_file needs broker.certificate_file"
    if broker.password_file and not broker.username:
        yield "broker.password_file needs broker.username"


def _read_text(path: Path, kind: str) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_CHARACTERS + 1)
        if len(text) > MAX_FILE_CHARACTERS:
            raise InputError(f"{path}: a {kind} file holds at most {MAX_FILE_CHARACTERS >> 20} MiB")
        return text
    except OSError as error:
        raise InputError(f"{path}: cannot read the {kind} file: {error.strerror}") from error
    except UnicodeDecodeError:
        raise InputError(f"{path}: the {kind} file is not UTF-8 text; save it as UTF-8") from None


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomli.loads(_read_text(path, "settings"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}") from error


def _validate(values: dict[str, Any], path: Path | None) -> Settings:
    try:
        return Settings.model_validate(values, context=path.parent if path else None)
    except ValidationError as error:
        lines = []
        for problem in error.errors()[:10]:
            key = ".".join(map(str, problem["loc"]))
            if problem["type"] == "extra_forbidden":
                lines.append(f"unknown setting {key!r}{_suggestion(key)}")
            elif problem["type"] == "model_type":
                lines.append(f"{key} is a section: write [{key}] on a line, and its settings below")
            else:
                quoted = problem["type"] != "value_error" and _is_bare_value(problem["input"])
                cause = problem["msg"].removeprefix("Value error, ")
                lines.append(f"{key}: {cause}" + "; write it without quotes" * quoted)
        raise InputError("\n".join(f"{path}: {line}" if path else line for line in lines)) from None


def _is_bare_value(given: object) -> bool:
    """Whether text holds what TOML writes without quotes: a number, true or false."""
    return isinstance(given, str) and bool(re.fullmatch(r"\d[\d_.]*|true|false", given.strip().lower()))


def known_keys() -> Iterator[str]:
    """Every setting and section, by dotted key."""
    for name, field in Settings.model_fields.items():
        yield name
        if isinstance(field.default, Section):
            yield from (f"{name}.{key}" for key in type(field.default).model_fields)


def _suggestion(key: str) -> str:
    """The likely setting: one of a similar name, by preference in the section where `key` stands."""
    section, _, name = key.lower().rpartition(".")

    def likeness(known: str) -> float:
        its_section, _, its_name = known.rpartition(".")
        return difflib.SequenceMatcher(None, name[:100], its_name).ratio() + 0.1 * (its_section == section)

    best = max(known_keys(), key=likeness)
    if likeness(best) < 0.65:
        siblings = (known.rpartition(".") for known in known_keys())
        return "; known here: " + ", ".join(name for within, _, name in siblings if within == section)
    moved = "." in key and "." not in best
    return f"; did you mean {best!r}" + (", above the first [section]?" if moved else "?")
