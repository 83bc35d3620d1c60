"""The repository, through python-tuf. The daemon's own process never imports this."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta, timezone
from pathlib import Path
from urllib.parse import unquote

from tuf.api import exceptions
from tuf.api.metadata import Metadata, TargetFile
from tuf.ngclient import FetcherInterface, Updater
from urllib3.exceptions import HTTPError

from roomscribe.errors import InputError
from roomscribe.system.files import reading, replacing, sync_folder
from roomscribe.updates.catalogue import CATALOGUE, MAX_CATALOGUE_BYTES, Catalogue, target_of

WARN_WITHIN = timedelta(days=7)  # of an expiry

_KEPT = "root_history/*.root.json", "timestamp.json", "snapshot.json", "targets.json"
_CAUSES = {
    exceptions.UnsignedMetadataError: "its metadata is not signed by the keys that this unit trusts",
    exceptions.BadVersionNumberError: "its metadata is older than what this unit has seen",
    exceptions.LengthOrHashMismatchError: "a file is not the one that was signed",
    exceptions.DownloadLengthMismatchError: "a file is longer than it may be",
    exceptions.SlowRetrievalError: "the server does not answer",
    exceptions.RepositoryError: "its metadata is invalid",
}


class Client:
    def __init__(self, updater: Updater, scratch: Path) -> None:
        self._updater, self._scratch = updater, scratch

    def catalogue(self) -> Catalogue:
        path = self._scratch / CATALOGUE
        self._updater.download_target(self._target(CATALOGUE, MAX_CATALOGUE_BYTES), str(path))
        try:
            return Catalogue.model_validate_json(path.read_bytes())
        except ValueError:
            raise InputError("the repository's catalogue is invalid, or needs newer software") from None

    def download(self, digest: str, to: Path, max_bytes: int) -> None:
        target = self._target(target_of(digest), max_bytes)
        if target.hashes.get("sha256") != digest:
            raise InputError("the repository's catalogue and its metadata name different bundles")
        self._updater.download_target(target, str(to))
        with to.open("rb") as file:
            os.fsync(file.fileno())

    def warning(self) -> str:
        """A daily `resign` that has stopped shows nowhere else."""
        roles = "root", "timestamp", "snapshot", "targets"
        expires, role = min(
            (Metadata.from_file(str(self._scratch / f"{role}.json")).signed.expires, role) for role in roles
        )
        if expires - datetime.now(timezone.utc) > WARN_WITHIN:
            return ""
        return f"the repository's {role} expires on {expires:%Y-%m-%d}; run `roomscribe-export repo resign`"

    def _target(self, name: str, max_bytes: int) -> TargetFile:
        target = self._updater.get_targetinfo(name)
        if target is None:
            raise InputError(f"the repository has no signed {name}")
        if target.length > max_bytes:
            raise InputError(
                f"{name} has {target.length / 2**20:.1f} MB; this unit takes at most {max_bytes / 2**20:g}"
            )
        return target


class _FolderFetcher(FetcherInterface):
    """For a copy of the repository at a `file://` address."""

    def _fetch(self, url: str) -> Iterator[bytes]:
        path = Path(unquote(url.removeprefix("file://")))
        if path.name.endswith(".root.json") and not path.exists():  # the end of the chain of roots
            raise exceptions.DownloadHTTPError(url, 404)
        with reading(path) as file:
            yield from iter(lambda: file.read(2**18), b"")


@contextmanager
def connect(url: str, root_file: Path, folder: Path) -> Iterator[Client]:
    """With fresh, verified metadata. Whatever fails in the context becomes an InputError.

    python-tuf never syncs, and rewrites its root each time. So it works on a temporary copy of
    `folder`/trusted, and we store what it has newly accepted.
    """
    trusted, url = folder / "trusted", url.rstrip("/")
    fetcher = _FolderFetcher() if url.startswith("file://") else None
    with reading(root_file) as file:
        root = file.read(MAX_CATALOGUE_BYTES)
    trusted.mkdir(exist_ok=True)
    for draft in trusted.rglob(".*.part"):
        draft.unlink()
    scratch = Path(tempfile.mkdtemp())
    try:
        shutil.copytree(trusted, scratch, dirs_exist_ok=True)
        try:
            updater = Updater(
                str(scratch), f"{url}/metadata", None, f"{url}/targets", fetcher, bootstrap=root
            )
        except exceptions.RepositoryError as error:
            raise InputError(f"{root_file}: not a repository's root.json: {error}") from error
        try:
            updater.refresh()
        finally:  # a new root revokes keys even if the rest has failed
            _keep(scratch, trusted)
        yield Client(updater, scratch)
    except (exceptions.RepositoryError, exceptions.DownloadError, HTTPError) as error:
        raise InputError(f"{url}: {_cause(error)}") from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _keep(scratch: Path, trusted: Path) -> None:
    for path in (path for pattern in _KEPT for path in sorted(scratch.glob(pattern))):
        kept, content = trusted / path.relative_to(scratch), path.read_bytes()
        if not kept.exists() or kept.read_bytes() != content:
            with replacing(kept) as file:
                file.write(content)
            sync_folder(kept.parent)


def _cause(error: Exception) -> str:
    if isinstance(error, exceptions.ExpiredMetadataError):
        return (
            f"{error} by this unit's clock, which says {datetime.now(timezone.utc):%Y-%m-%d} UTC; "
            "set the clock, or run `roomscribe-export repo resign`"
        )
    if isinstance(error, exceptions.DownloadHTTPError):
        return f"the server answers with HTTP status {error.status_code}"
    detail = getattr(error.__cause__, "reason", None) or error
    cause = next((text for kind, text in _CAUSES.items() if isinstance(error, kind)), "the download failed")
    return f"{cause} ({detail})" if str(detail) else cause
