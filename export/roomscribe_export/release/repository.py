"""A TUF repository with consistent snapshots.

The private folder holds the keys and the master copy of all that was signed. Nothing is taken from the
served folder, so whoever can change it cannot get anything signed.
"""

from __future__ import annotations

import fcntl
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

from securesystemslib.exceptions import StorageError
from securesystemslib.signer import Signer
from tuf.api.exceptions import RepositoryError
from tuf.api.metadata import Metadata, MetaFile, Root, Signed, Snapshot, TargetFile, Targets, Timestamp

from roomscribe.errors import InputError
from roomscribe.system.files import reading, replacing, sync_folder
from roomscribe.updates.catalogue import CATALOGUE, Catalogue, target_of
from roomscribe_export.release.keys import Keys

LIFETIME_DAYS = {"root": 3650, "targets": 365, "snapshot": 365, "timestamp": 30}
RENEW_WITHIN = timedelta(days=90)  # of its expiry, `resign` signs a role again
FIRST_CHANNELS = "canary", "stable"


class Repository:
    """Get one from `opened` or `created`. Change `catalogue`, then `commit`."""

    def __init__(self, served: Path, private: Path, now: datetime | None = None) -> None:
        self._served, self._private, self._master = served, private, private / "signed"
        self._keys = Keys(private)
        self._now = (now or datetime.now(timezone.utc)).replace(microsecond=0)
        self.catalogue = Catalogue()
        self._bundles: dict[str, TargetFile] = {}

    @property
    def root_file(self) -> Path:
        """What units are given to trust. They follow every later rotation from it."""
        return self._private / "root.json"

    def add(self, content: bytes) -> str:
        """Serves a bundle, which counts once the catalogue names it. Returns its digest."""
        digest = TargetFile.from_data("", content).hashes["sha256"]
        target = self._bundles[target_of(digest)] = TargetFile.from_data(target_of(digest), content)
        _write(self._served / "targets" / target.get_prefixed_paths()[0], content)
        return digest

    def commit(self) -> None:
        """Signs the catalogue and its bundles."""
        signers = self._signers("targets", "snapshot", "timestamp")
        content = self.catalogue.model_dump_json(indent=1).encode()
        catalogue = TargetFile.from_data(CATALOGUE, content)
        _write(self._master / "targets" / catalogue.get_prefixed_paths()[0], content)
        withdrawn = set(map(target_of, self.catalogue.withdrawn))
        bundles = {name: target for name, target in self._bundles.items() if name not in withdrawn}
        self._sign(Targets(targets={CATALOGUE: catalogue, **bundles}), signers["targets"])
        self._seal(with_snapshot=True)

    def resign(self) -> None:
        """The timestamp always, and other roles when they near their end: most runs need its key alone."""
        due = {role for role, expires in self.expiries().items() if expires - self._now < RENEW_WITHIN}
        self._seal(with_snapshot=False)  # first, so that a key that is offline cannot hold it up
        if "snapshot" in due:
            self._seal(with_snapshot=True)
        if "targets" in due:
            self.commit()
        if "root" in due:
            self._sign(self._latest("root"), self._signers("root")["root"])
            self._seal(with_snapshot=False)

    def rotate(self, roles: Sequence[str]) -> None:
        """New keys for these roles. Units stop trusting the old ones at their next check."""
        root = self._latest("root")
        signers = self._signers("root", *(role for role in LIFETIME_DAYS if role not in roles))
        root_signers, retired = [signers["root"]], []
        for role in roles:
            (old,), new = root.roles[role].keyids, self._keys.create(role)
            root.revoke_key(old, role)
            root.add_key(new.public_key, role)
            root_signers += [new] * (role == "root")
            retired.append(self._keys.path(role, old))
        self._sign(root, *root_signers)
        self.commit()
        for path in retired:
            path.unlink(missing_ok=True)

    def expiries(self) -> dict[str, datetime]:
        return {role: self._latest(role).expires for role in LIFETIME_DAYS}

    def check_up_to_date(self, rotating: Sequence[str] = ()) -> None:
        """Keys from an old backup would undo later withdrawals, and sign what units refuse as old.

        Units forget the versions that they have seen only when both of those roles get new keys.
        """
        served = self._served / "metadata"
        try:
            seen = Metadata[Timestamp].from_file(str(served / "timestamp.json")).signed.snapshot_meta.version
        except (RepositoryError, StorageError):  # it is about to be replaced
            seen = 0
        older = f"{self._private}: is older than what {self._served} serves; restore a newer backup"
        if (served / f"{self._latest('root').version + 1}.root.json").exists():
            raise InputError(f"{older}, as keys have been replaced since this one")
        if seen > self._latest("snapshot").version and not {"snapshot", "timestamp"} <= set(rotating):
            raise InputError(
                f"{older}. Without one, `rotate snapshot timestamp`, "
                "then publish and withdraw again what it lacks"
            )

    def _create(self) -> None:
        root, signers = Root(), {role: self._keys.create(role) for role in LIFETIME_DAYS}
        for role, signer in signers.items():
            root.add_key(signer.public_key, role)
        first_root = self._sign(root, signers["root"])
        self.catalogue = Catalogue(channels={channel: [] for channel in FIRST_CHANNELS})
        self.commit()
        _write(self.root_file, first_root)

    def _load(self) -> None:
        self._bundles = dict(self._latest("targets").targets)
        with reading(self._master / "targets" / self._bundles.pop(CATALOGUE).get_prefixed_paths()[0]) as file:
            self.catalogue = Catalogue.model_validate_json(file.read())

    def _seal(self, with_snapshot: bool) -> None:
        """Signs the timestamp, and serves everything. A run that was cut short is completed on the way."""
        root = self._latest("root")
        if not self._is_signed("targets", root):
            self.commit()
            return
        targets = {"targets.json": self._meta("targets")}
        if with_snapshot or self._latest("snapshot").meta != targets or not self._is_signed("snapshot", root):
            self._sign(Snapshot(meta=targets), self._keys.signer("snapshot", root))
        self._sign(Timestamp(snapshot_meta=self._meta("snapshot")), self._keys.signer("timestamp", root))
        # A unit may ask at any moment, so each file comes after all that it names.
        roots = sorted(self._master.glob("metadata/*.root.json"), key=_version)
        named = [*self._master.glob("targets/*.json"), self._path("targets"), self._path("snapshot"), *roots]
        for path in [*named, self._path("timestamp")]:
            _write(self._served / path.relative_to(self._master), path.read_bytes())

    def _sign(self, signed: Signed, *signers: Signer) -> bytes:
        role = signed.type
        signed.version = self._latest(role).version + 1 if self._path(role).exists() else 1
        if role == "timestamp":  # by the clock, so that it still rises after yesterday's backup is restored
            signed.version = max(signed.version, int(self._now.timestamp()) // 60)
        signed.expires = self._now + timedelta(days=LIFETIME_DAYS[role])
        metadata: Metadata[Any] = Metadata(signed)
        for signer in signers:
            metadata.sign(signer, append=True)
        name = "timestamp.json" if role == "timestamp" else f"{signed.version}.{role}.json"
        _write(self._master / "metadata" / name, content := metadata.to_bytes())
        return content

    def _signers(self, *roles: str) -> dict[str, Signer]:
        """All that a step needs, before it writes anything."""
        root = self._latest("root")
        return {role: self._keys.signer(role, root) for role in roles}

    def _is_signed(self, role: str, root: Root) -> bool:
        metadata = self._read(role)
        return root.get_verification_result(role, metadata.signed_bytes, metadata.signatures).verified

    def _meta(self, role: str) -> MetaFile:
        return MetaFile.from_data(self._latest(role).version, self._path(role).read_bytes(), ["sha256"])

    def _latest(self, role: str) -> Any:
        return self._read(role).signed

    def _read(self, role: str) -> Metadata[Any]:
        path = self._path(role)
        try:
            with reading(path) as file:
                return Metadata.from_bytes(file.read())
        except RepositoryError as error:
            raise InputError(f"{path}: is damaged; restore the keys' folder from its backup") from error

    def _path(self, role: str) -> Path:
        folder = self._master / "metadata"
        return max(folder.glob(f"[0-9]*.{role}.json"), key=_version, default=folder / f"{role}.json")


@contextmanager
def created(served: Path, private: Path) -> Iterator[Repository]:
    _keep_apart(served, private)
    for folder in (served, private):
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise InputError(f"{folder}: a new repository needs a new or empty folder")
    private.mkdir(parents=True, exist_ok=True)
    private.chmod(0o700)
    repository = Repository(served, private)
    try:
        repository._create()
    except BaseException:
        shutil.rmtree(private)  # it was empty, and half a repository would be in the way of the next try
        raise
    yield repository


@contextmanager
def opened(served: Path, private: Path, now: datetime | None = None) -> Iterator[Repository]:
    """For our sole use: another command waits."""
    _keep_apart(served, private)
    repository = Repository(served, private, now)
    if not repository.root_file.is_file():
        raise InputError(f"{private}: holds no repository's keys; see `roomscribe-export repo create`")
    first_root = served / "metadata" / "1.root.json"
    if not first_root.is_file() or first_root.read_bytes() != repository.root_file.read_bytes():
        raise InputError(f"{served}: is not the repository that the keys in {private} belong to")
    with repository.root_file.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        repository._load()
        yield repository


def _keep_apart(served: Path, private: Path) -> None:
    if private.resolve().is_relative_to(served.resolve()):
        raise InputError(f"{private}: the keys must not lie inside {served}, which a web server hands out")


def _version(path: Path) -> int:
    return int(path.name.partition(".")[0])


def _write(path: Path, content: bytes) -> None:
    if not path.is_file() or path.read_bytes() != content:
        with replacing(path) as file:
            file.write(content)
        sync_folder(path.parent)
