"""The repository, through python-tuf. Only the child process imports this."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timezone
from pathlib import Path

from tuf.api import exceptions
from tuf.api.metadata import TargetFile
from tuf.ngclient import Updater
from urllib3.exceptions import HTTPError

from roomscribe.errors import InputError
from roomscribe.system.files import reading, replacing, sync_folder
from roomscribe.updates.catalogue import CATALOGUE, MAX_CATALOGUE_BYTES, Catalogue, target_of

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
        path = self._fetch(self._target(CATALOGUE, MAX_CATALOGUE_BYTES))
        try:
            return Catalogue.model_validate_json(path.read_bytes())
        except ValueError:
            raise InputError("the repository's catalogue is invalid, or needs newer software") from None

    def download(self, digest: str, to: Path, max_bytes: int) -> None:
        target = self._target(target_of(digest), max_bytes)
        if target.hashes.get("sha256") != digest:
            raise InputError("the repository's catalogue and its metadata name different bundles")
        with reading(self._fetch(target)) as source, replacing(to) as copy:
            shutil.copyfileobj(source, copy)

    def _target(self, name: str, max_bytes: int) -> TargetFile:
        target = self._updater.get_targetinfo(name)
        if target is None:
            raise InputError(f"the repository has no signed {name}")
        if target.length > max_bytes:
            raise InputError(
                f"{name} has {target.length / 2**20:.1f} MB; this unit takes at most {max_bytes / 2**20:g}"
            )
        return target

    def _fetch(self, target: TargetFile) -> Path:
        return Path(self._updater.download_target(target, str(self._scratch / "target")))


@contextmanager
def connect(url: str, root_file: Path, folder: Path) -> Iterator[Client]:
    """With fresh, verified metadata. Whatever fails in the context becomes an InputError.

    python-tuf never syncs, so it works on a copy of `folder`/trusted, and we store what it has accepted.
    """
    trusted, scratch, url = folder / "trusted", folder / "scratch", url.rstrip("/")
    with reading(root_file) as file:
        root = file.read(MAX_CATALOGUE_BYTES)
    shutil.rmtree(scratch, ignore_errors=True)
    trusted.mkdir(exist_ok=True)
    for draft in trusted.rglob(".*.part"):
        draft.unlink()
    shutil.copytree(trusted, scratch)
    try:
        try:
            updater = Updater(str(scratch), f"{url}/metadata", None, f"{url}/targets", bootstrap=root)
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
