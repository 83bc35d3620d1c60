"""The model bundle: one zip file of data, with a manifest that holds a hash of every member."""

from __future__ import annotations

import dataclasses
import hashlib
import io
import json
import typing
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import TypeAdapter

from roomscribe.archives import DAMAGE, StoredArray, open_archive
from roomscribe.bundle_layout import check_layout
from roomscribe.errors import InputError
from roomscribe.frames import Array
from roomscribe.system.files import replacing

FORMAT = 1
STARTER = Path(__file__).with_name("starter.bundle")
CARD = "MODEL_CARD.md"
MAX_UNPACKED_BYTES = 256 * 2**20
MAX_MEMBERS = 1000
MAX_JSON_BYTES = 16 * 2**20  # of one member; it takes twenty times as much in memory

_MANIFEST = "manifest.json"
_Model = TypeVar("_Model")


@dataclasses.dataclass(frozen=True)
class Bundle:
    """A named set of files. Each model is a dataclass, kept in a folder of its own by `pack`."""

    name: str
    members: Mapping[str, bytes]
    origin: str = "bundle"  # where it was read from, for messages

    def has(self, folder: str) -> bool:
        return f"{folder}/settings.json" in self.members

    def load(self, folder: str, kind: type[_Model]) -> _Model:
        """The reverse of `pack`. A field that has a default may be absent, so that older bundles open."""
        try:
            check_layout(model := self._unpack(folder, kind))
        except (KeyError, *DAMAGE) as error:
            raise InputError(
                f"{self.origin}: the bundle's {folder} model is missing or damaged: {error}"
            ) from error
        return model

    def _unpack(self, folder: str, kind: type[_Model]) -> _Model:
        settings = dict(json.loads(self.members[f"{folder}/settings.json"]))
        values: dict[str, Any] = {}
        for field, hint in typing.get_type_hints(kind).items():
            path = f"{folder}/{field}"
            optional = type(None) in typing.get_args(hint)
            wanted = typing.get_args(hint)[0] if optional else hint
            if wanted == Array:
                if content := self.members.get(f"{path}.npy"):
                    values[field] = _array(content, field)
            elif dataclasses.is_dataclass(wanted) and self.has(path):
                values[field] = self._unpack(path, typing.cast("type[Any]", wanted))
            elif settings.get(field) is not None:
                values[field] = TypeAdapter(hint).validate_python(settings[field])
            if optional and field in settings:
                values.setdefault(field, None)
        return kind(**values)

    @staticmethod
    def read(path: Path = STARTER) -> Bundle:
        try:
            with path.open("rb") as file, open_archive(file) as archive:
                _check_sizes(path, archive)
                if _MANIFEST not in archive.namelist():
                    raise InputError(f"{path}: not a Roomscribe bundle: it has no {_MANIFEST}")
                manifest = json.loads(_member(archive, _MANIFEST))
                if manifest["format"] > FORMAT:
                    raise InputError(
                        f"{path}: bundle format {manifest['format']} is newer than this software, "
                        f"which reads up to format {FORMAT}; upgrade Roomscribe"
                    )
                members = {name: _member(archive, name) for name in dict(manifest["sha256"])}
            for name, content in members.items():
                if hashlib.sha256(content).hexdigest() != manifest["sha256"][name]:
                    raise InputError(f"{path}: damaged bundle: {name} does not match its hash")
            return Bundle(str(manifest["name"]), members, str(path))
        except OSError as error:
            raise InputError(f"{path}: cannot read the bundle: {error.strerror or error}") from error
        except (KeyError, *DAMAGE) as error:
            raise InputError(f"{path}: damaged, or not a Roomscribe bundle: {error}") from error

    def write(self, path: Path) -> None:
        """Replaces `path` whole or not at all. The same content gives the same bytes."""
        hashes = {name: hashlib.sha256(content).hexdigest() for name, content in sorted(self.members.items())}
        manifest = json.dumps({"format": FORMAT, "name": self.name, "sha256": hashes}, indent=1).encode()
        with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
            for name, content in [(_MANIFEST, manifest), *sorted(self.members.items())]:
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def _check_sizes(path: Path, archive: zipfile.ZipFile) -> None:
    entries = archive.infolist()
    if len(entries) > MAX_MEMBERS or sum(entry.file_size for entry in entries) > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{path}: a bundle holds at most {MAX_MEMBERS} files and {MAX_UNPACKED_BYTES >> 20} MiB"
        )
    if any(entry.filename.endswith(".json") and entry.file_size > MAX_JSON_BYTES for entry in entries):
        raise InputError(f"{path}: a JSON file in a bundle holds at most {MAX_JSON_BYTES >> 20} MiB")


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    with archive.open(name) as stream:
        return stream.read(archive.getinfo(name).file_size)


def _array(content: bytes, name: str) -> Array:
    stored = StoredArray.open(io.BytesIO(content), len(content), name)
    if stored.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, not {stored.dtype.name}")
    return stored.whole()


def pack(folder: str, model: Any) -> dict[str, bytes]:
    """A dataclass as bundle members: arrays as .npy, nested dataclasses as folders, the rest as JSON."""
    members, settings = {}, {}
    for field in dataclasses.fields(model):
        path, value = f"{folder}/{field.name}", getattr(model, field.name)
        if isinstance(value, np.ndarray):
            buffer = io.BytesIO()
            np.save(buffer, value, allow_pickle=False)
            members[f"{path}.npy"] = buffer.getvalue()
        elif dataclasses.is_dataclass(value):
            members |= pack(path, value)
        else:
            settings[field.name] = value
    return members | {f"{folder}/settings.json": json.dumps(settings, ensure_ascii=False).encode()}
